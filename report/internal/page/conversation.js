// Plots what each system had paid by each step of one conversation, and opens a step. See conversation.go.

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

// A conversation's key is its dataset and name, with a number if an earlier one has the same.
const byKey = new Map();
for (const conversation of conversations) {
  const name = `${conversation.dataset} · ${conversation.name}`;
  conversation.key = name;
  for (let n = 2; byKey.has(conversation.key); n++) conversation.key = `${name} (${n})`;
  byKey.set(conversation.key, conversation);
}

const exampleAt = ({ examples, steps }, index) => examples?.get(0) ?? examples?.get(steps[index]);

function transcriptsAt(conversation, index) {
  const example = exampleAt(conversation, index);
  return example?.transcripts?.filter(({ request }) => example.step || request === conversation.steps[index]) ?? [];
}

// link leads to a step, with one system's prompt in view.
function link(node, conversation, index, system) {
  const changes = { conversation: conversation.key, step: conversation.steps[index], of: systems[system] };
  node.setAttribute("href", `#${new URLSearchParams(Object.entries(changes).filter(([, value]) => value))}`);
  node.onclick = event => {
    event.preventDefault();
    go(changes);
    $("opened").focus({ preventScroll: true });
    $("opened").scrollIntoView({ block: "start" });
  };
  return node;
}

// ticks returns about n round numbers from 0, of which the last is at least most.
function ticks(most, n) {
  const power = 10 ** Math.floor(Math.log10(most / n));
  const step = power * [1, 2, 5, 10].find(factor => most / (power * factor) <= n + 1e-9);
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, i) => +(i * step).toPrecision(6));
}

// curvesOf has each system's running sum: of dollars, or where no system has a price, of tokens not read from the cache.
function curvesOf({ bills }) {
  const priced = bills.some(bill => bill?.cost);
  const curves = bills.flatMap((bill, system) => {
    const amounts = priced ? bill?.cost : bill?.prompt.map((tokens, i) => tokens - bill.read[i]);
    let sum = 0;
    return amounts ? [{ system, bill, sums: amounts.map(amount => sum += amount) }] : [];
  });
  return { priced, curves };
}

// breakMarks leaves out a mark that would cover its neighbour, unless it is the first or has a full text.
function breakMarks(conversation, { system, bill, sums }, x, y) {
  let last = -Infinity;
  return Object.keys(bill.breaks).map(Number).flatMap((index, nth) => {
    const told = transcriptsAt(conversation, index).some(({ forwarded }) => forwarded[system]);
    if (!told && x(index) - last < 2.5) return [];
    last = x(index);
    const title = `${nameOf(system)}: the cache broke at step ${conversation.steps[index]}`;
    const mark = svg("a", { class: `break${told ? " told" : ""}`, tabindex: nth ? -1 : 0 },
      svg("title", {}, title), svg("circle", { r: 9 }), svg("path", { d: "M0-5 5 0 0 5-5 0Z" }));
    return svg("svg", { x: `${x(index)}%`, y: `${y(sums[index])}%` }, link(mark, conversation, index, system));
  });
}

function plotOf(conversation, { priced, curves }) {
  const { steps } = conversation, height = 300, lineHeight = 13;
  const levels = ticks(Math.max(...curves.map(({ sums }) => sums.at(-1))) || 1, 5);
  const xOf = step => 100 * (step - steps[0]) / (steps.at(-1) - steps[0]);
  const x = index => xOf(steps[index]), y = sum => 100 - 100 * sum / levels.at(-1);
  const level = value => priced ? "$" + value.toLocaleString("en-US", { maximumSignificantDigits: 3 })
    : value.toLocaleString("en-US", { notation: "compact" });
  const plot = svg("svg", { role: "group", "aria-label": "What each system had paid by each step" },
    levels.flatMap(value => [
      svg("line", { class: "grid", x2: "100%", y1: `${y(value)}%`, y2: `${y(value)}%` }),
      svg("text", { class: "end", y: `${y(value)}%`, dx: -10, dy: 4 }, level(value))]),
    ticks(steps.at(-1), 7).filter(step => Number.isInteger(step) && step >= steps[0] && step <= steps.at(-1))
      .map(step => svg("text", { class: "middle", x: `${xOf(step)}%`, y: "100%", dy: 18 }, number(step))),
    svg("line", { class: "margin cursor", y2: "100%" }));
  // Each curve's number stands at the right, as near its end as the others allow.
  const ordered = curves.toSorted((a, b) => b.sums.at(-1) - a.sums.at(-1));
  let above = -lineHeight;
  const groups = ordered.map((curve, i) => {
    const { system, sums } = curve, end = y(sums.at(-1));
    above = Math.max(above + lineHeight, Math.min(end * height / 100, height - (ordered.length - 1 - i) * lineHeight));
    const relatives = colours.slice(0, system).filter(colour => colour === colours[system]).length;
    const group = part => svg("g", { class: colours[system], "data-system": system }, part);
    return [group([
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        svg("polyline", { class: `dashed${relatives % 3}`, points: sums.map((sum, index) => `${x(index).toFixed(2)},${y(sum).toFixed(2)}`).join(" ") })),
      svg("line", { class: "margin", x1: `${x(sums.length - 1)}%`, x2: "100%", y1: `${end}%`, y2: `${end}%` }),
      svg("svg", { x: "100%" }, svg("line", { class: "leader", y1: end * height / 100, x2: 16, y2: above })),
      svg("text", { class: "name", x: "100%", y: above, dx: 19, dy: 4 }, String(system + 1)),
    ]), group(breakMarks(conversation, curve, x, y))];
  });
  plot.append(...groups.map(([curve]) => curve), ...groups.map(([, marks]) => marks));
  plot.point = index => {
    const cursor = plot.querySelector(".cursor");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${index < 0 ? 0 : x(index)}%`);
    cursor.style.display = index < 0 ? "none" : "";
  };
  return plot;
}

// billTable has a row of cells for each system that has any.
function billTable(conversation, header, cells) {
  const rows = conversation.bills.map((bill, system) => {
    const row = bill && cells(bill, system);
    const name = systems[system].split(/(?<=[:,=_/])/).flatMap(joint => [joint, el("wbr")]);
    return row && Object.assign(el("tr", "",
      el("th", "", el("span", "", el("span", `number ${colours[system]}`, String(system + 1)), el("bdi", "", name))),
      row.map(cell => el("td", "", cell))), { system });
  });
  return el("div", "scroll", el("table", "", el("thead", "", el("tr", "", header.map(text => el("th", "", text)))), el("tbody", "", rows)));
}

function billsOf(conversation) {
  const drawn = curvesOf(conversation), plot = plotOf(conversation, drawn);
  const sum = list => list.reduce((a, b) => a + b, 0);
  const table = billTable(conversation, ["System", "Cost", "Cache breaks", "Read from cache", "Steps"], (bill, system) => {
    const breaks = Object.keys(bill.breaks).map(Number), prompt = sum(bill.prompt);
    return [
      bill.total,
      breaks.length ? link(el("a", "", `${number(breaks.length)}, from step ${conversation.steps[breaks[0]]}`), conversation, breaks[0], system) : "0",
      prompt ? `${Math.round(100 * sum(bill.read) / prompt)}%` : "n/a",
      number(bill.prompt.length) + (bill.unanswered ? ` (${number(bill.unanswered)} unanswered)` : ""),
    ];
  });
  table.onpointerover = table.onpointerleave = ({ target }) => {
    const system = target.closest("tr")?.system;
    for (const g of plot.querySelectorAll("g")) g.classList.toggle("faint", system !== undefined && system !== +g.dataset.system);
  };
  return [el("figure", "",
    el("p", "quiet", drawn.priced ? "Dollars so far, had each system run alone" : "Prompt tokens so far that no cache held. The model has no price."),
    plot, el("figcaption", "quiet", `Step of ${isolated(conversation.key)}`)), table];
}

const causes = { history_rewritten: "it changed earlier turns", cache_marks_dropped: "it dropped the cache marks" };

function breakNote(conversation, system, index) {
  const { bills } = conversation, { breaks, prompt, read } = bills[system];
  const shared = system !== baseline && index in (bills[baseline]?.breaks ?? {});
  const diverges = transcriptsAt(conversation, index).some(({ forwarded }) => forwarded[system]?.some(turn => turn.diverges));
  const cause = causes[breaks[index]] ?? (shared ? "the baseline's cache broke here too" : diverges && causes.history_rewritten);
  return el("p", "break-note", badge("cache_broke", "cache broke"), " ", el("b", "", nameOf(system)),
    ` read ${number(read[index])} of the ${number(prompt.slice(0, index).findLast(Boolean))} tokens of its previous prompt${cause ? `: ${cause}` : ""}.`);
}

function stepOf(conversation, index, system) {
  const example = exampleAt(conversation, index), transcripts = transcriptsAt(conversation, index);
  const told = conversation.steps.flatMap((step, i) => transcriptsAt(conversation, i).length ? [" ", link(el("a", "", String(step)), conversation, i, system)] : []);
  system ??= conversation.bills.findIndex((bill, i) => bill && index in bill.breaks && transcripts.some(({ forwarded }) => forwarded[i]));
  const first = system < 0 ? undefined : system;
  let text = el("p", "quiet absence", "This page has no room to list this step. The JSON and CSV reports have its replies.");
  if (example?.step) text = bodyOf({ example, rows: example.rows }, first, ".diverges");
  else if (transcripts.length) text = el("div", "body", part("Context", contextView(transcripts, example.references, first, ".diverges")));
  else if (example) text = absenceOf(example.absence ?? "outranked");
  return [
    el("h3", "", `Step ${conversation.steps[index]} of ${number(conversation.steps.at(-1))}`),
    billTable(conversation, ["System", "Cost", "Prompt tokens", "Read from cache"], (bill, i) => index < bill.prompt.length && [
      bill.cost ? (bill.total[0] === "~" ? "~" : "") + dollars(bill.cost[index]) : "n/a",
      number(bill.prompt[index]), number(bill.read[index]),
    ]),
    ...conversation.bills.map((bill, i) => bill && index in bill.breaks && breakNote(conversation, i, index)),
    !transcripts.length && told.length && el("p", "quiet told", "Steps of this conversation with their full text:", told),
    text,
  ].filter(Boolean);
}

if (conversations.length) {
  const current = choices => byKey.get(choices.get("conversation")) ?? conversations[0];
  for (const { key, steps, bills } of conversations) {
    $("conversation").add(new Option([isolated(key), count(steps.length, "step"), bills[baseline]?.cost && bills[baseline].total].filter(Boolean).join(" · "), key));
  }
  views.push(whenChanged(["conversation"], choices => {
    const conversation = current(choices);
    $("conversation").value = conversation.key;
    $("bills").replaceChildren(...billsOf(conversation));
    $("step").replaceChildren(new Option("Choose a step", ""));
    conversation.steps.forEach((step, i) => $("step").add(new Option([
      `Step ${step}`, conversation.bills.some(bill => bill && i in bill.breaks) && "a cache broke", transcriptsAt(conversation, i).length && "full text",
    ].filter(Boolean).join(" · "), step)));
  }), whenChanged(["conversation", "step", "of"], choices => {
    const conversation = current(choices), index = conversation.steps.indexOf(+choices.get("step")), system = systems.indexOf(choices.get("of"));
    $("step").value = conversation.steps[index] ?? "";
    $("bills").querySelector("svg").point(index);
    $("opened").replaceChildren(...index < 0 ? [] : stepOf(conversation, index, system < 0 ? undefined : system));
  }));
  $("conversation").onchange = () => go({ conversation: $("conversation").value, step: "", of: "" });
  $("step").onchange = () => go({ conversation: $("conversation").value, step: $("step").value, of: "" });
}

