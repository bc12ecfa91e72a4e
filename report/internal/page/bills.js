// Plots what each system had paid by each step of one conversation, and opens a step. See conversation.go.

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

const exampleAt = ({ examples, steps }, index) => examples?.get(0) ?? examples?.get(steps[index]);

function transcriptsAt(conversation, index) {
  const example = exampleAt(conversation, index);
  return example?.transcripts?.filter(({ request }) => example.step || request === conversation.steps[index]) ?? [];
}

// link leads to a conversation, or to one of its steps with one system's prompt in view.
function link(node, conversation, index, system) {
  const step = conversation.steps?.[index];
  const changes = { conversation: conversation.key, step, of: systems[system], view: "", at: step ? "step" : "conversation" };
  node.setAttribute("href", `#${new URLSearchParams(Object.entries(changes).filter(([, value]) => value))}`);
  node.onclick = event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
    scrollToChoice();
  };
  return node;
}

const hasText = (conversation, index, system) => transcriptsAt(conversation, index).some(({ forwarded }) => forwarded[system]);
const indexesOf = byStep => Object.keys(byStep).map(Number);
const totalOf = totals => !totals || totals.usd === null ? "n/a" : (totals.estimated ? "~" : "") + dollars(totals.usd);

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
    let soFar = 0;
    return amounts ? [{ system, bill, sums: amounts.map(amount => soFar += amount) }] : [];
  });
  return { priced, curves };
}

// marksOf marks a curve's cache misses and losses, and its end if the task failed. It leaves out a mark that would cover
// its neighbour, unless its step has a full text.
function marksOf(conversation, { system, bill, sums }, x, y) {
  const at = (index, ...children) => svg("svg", { x: `${x(index)}%`, y: `${y(sums[index])}%` }, children);
  const marks = (kind, byStep, shape, describe) => {
    const gap = 2400 / Math.min(innerWidth, 1000); // as a percentage of the plot's width
    let last = -Infinity;
    return indexesOf(byStep).flatMap(index => {
      const solid = hasText(conversation, index, system);
      if (!solid && x(index) - last < gap) return [];
      last = x(index);
      const title = svg("title", {}, `${nameOf(system)}, step ${conversation.steps[index]}: ${describe(byStep[index])}`);
      const mark = svg("a", { class: `${kind}${solid ? " solid" : ""}`, tabindex: -1 }, title, svg("path", { d: shape }));
      return at(index, link(mark, conversation, index, system));
    });
  };
  return [
    ...marks("miss", bill.misses, "M0-5 5 0 0 5-5 0Z", ({ cause }) => cause),
    ...marks("loss", bill.losses, "M0-6 5-15-5-15Z", loss => lossNote(loss).textContent.trim()),
    ...bill.failure ? [at(sums.length - 1, svg("path", { class: "failure", d: "M-6-6 6 6M6-6-6 6" }, svg("title", {}, bill.failure)))] : [],
  ];
}

function plotOf(conversation, { priced, curves }) {
  const { steps } = conversation, height = 300, lineHeight = 13;
  const levels = ticks(Math.max(...curves.map(({ sums }) => sums.at(-1))) || 1, 6);
  const xOf = step => 100 * (step - steps[0]) / (steps.at(-1) - steps[0] || 1);
  const x = index => xOf(steps[index]), y = amount => 100 - 100 * amount / levels.at(-1);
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
    const { system, bill, sums } = curve, end = y(sums.at(-1));
    above = Math.max(above + lineHeight, Math.min(end * height / 100, height - (ordered.length - 1 - i) * lineHeight));
    const relatives = colours.slice(0, system).filter(colour => colour === colours[system]).length;
    const group = part => svg("g", { class: colours[system], "data-system": system }, part);
    return [group([
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        svg("polyline", { class: `dashed${relatives % 3}`, points: sums.map((amount, index) => `${x(index).toFixed(2)},${y(amount).toFixed(2)}`).join(" ") })),
      svg("line", { class: "margin", x1: `${x(sums.length - 1)}%`, x2: "100%", y1: `${end}%`, y2: `${end}%` }),
      svg("svg", { x: "100%" }, svg("line", { class: "leader", y1: end * height / 100, x2: 16, y2: above })),
      svg("text", { class: "name", x: "100%", y: above, dx: 19, dy: 4 }, `#${system + 1}${bill.failure ? " failed" : ""}`),
    ]), group(marksOf(conversation, curve, x, y))];
  });
  plot.append(...groups.map(([curve]) => curve), ...groups.map(([, marks]) => marks));
  plot.point = index => {
    const cursor = plot.querySelector(".cursor");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${index < 0 ? 0 : x(index)}%`);
    cursor.style.display = index < 0 ? "none" : "";
  };
  return plot;
}

const tableOf = (className, header, rows) =>
  el("div", `scroll ${className}`, el("table", "", el("thead", "", el("tr", "", header.map(text => el("th", "", text)))), el("tbody", "", rows)));

// billTable has a row of cells for each system that has any. A column whose heading is false is left out.
function billTable(conversation, header, cells) {
  return tableOf("", ["System", ...header.filter(Boolean)], conversation.bills.map((bill, system) => {
    const row = bill && cells(bill, system);
    const name = systems[system].split(/(?<=[:,=_/])/).flatMap(part => [part, el("wbr")]);
    return row && Object.assign(el("tr", "",
      el("th", "", el("span", "", el("span", `number ${colours[system]}`, String(system + 1)), el("bdi", "", name))),
      row.filter((_, i) => header[i]).map(cell => el("td", "", cell))), { system });
  }));
}

function billsOf(conversation) {
  const { bills, steps } = conversation, drawn = curvesOf(conversation), plot = plotOf(conversation, drawn);
  const anyLoss = bills.some(bill => indexesOf(bill?.losses ?? {}).length);
  const header = [conversation.failed && "Result", "Cost", bills.some(bill => bill?.refetchUSD) && "Refetching", "Cache misses",
    anyLoss && "Steps that lost something", "Read from cache", "Steps"];
  const table = billTable(conversation, header, (bill, system) => {
    const counted = ([first, ...rest]) => first === undefined ? "0"
      : link(el("a", "", `${number(rest.length + 1)}, from step ${steps[first]}`), conversation, first, system);
    return [
      bill.failure && badge("failed", `✕ ${bill.failure}`), totalOf(bill), dollars(bill.refetchUSD ?? 0),
      bill.missCount === null ? "n/a" : counted(indexesOf(bill.misses)), counted(indexesOf(bill.losses)),
      sum(bill.prompt) ? `${Math.round(100 * sum(bill.read) / sum(bill.prompt))}%` : "n/a",
      number(bill.prompt.length) + (bill.unanswered ? ` (${number(bill.unanswered)} unanswered)` : ""),
    ];
  });
  table.onpointerover = table.onpointerleave = ({ target }) => {
    const system = target.closest("tr")?.system;
    for (const g of plot.querySelectorAll("g")) g.classList.toggle("faint", system !== undefined && system !== +g.dataset.system);
  };
  const key = ["◇ cache miss", anyLoss && "▽ lost something that the agent used", conversation.failed && "✕ failed the task"];
  return [el("figure", "",
    el("p", "quiet", drawn.priced ? "Cost so far, by step" : "Prompt tokens so far that were not read from the cache, by step. The model has no price."),
    plot, el("figcaption", "quiet", `${key.filter(Boolean).join(" · ")}. Choose a mark to open its step. A solid mark has the full text.`)), table];
}

const duration = seconds => seconds < 7200 ? count(Math.round(seconds / 60), "minute") : count(Math.round(seconds / 3600), "hour");

const missText = ({ cause, tokens, pause }) =>
  `${cause[0].toUpperCase()}${cause.slice(1)}${pause ? ` after a pause of ${duration(pause)}` : ""}. ${number(tokens)} tokens were paid for again.`;

// eventsOf lists one system's cache misses and losses.
function eventsOf(conversation, system) {
  const { misses, losses, missCount } = conversation.bills[system], timed = Object.values(misses).some(({ time }) => time);
  const row = (index, time, what, usd) => [index, el("tr", "",
    el("td", "", link(el("a", "", `Step ${conversation.steps[index]}`), conversation, index, system)),
    timed && el("td", "", time && timeOf(time)), el("td", "what", what), el("td", "", usd))];
  const rows = [
    ...indexesOf(misses).map(i => row(i, misses[i].time, [badge("cache_miss", "cache miss"), " ", missText(misses[i])], totalOf(misses[i]))),
    ...indexesOf(losses).map(i => row(i, 0, lossNote(losses[i]))),
  ].sort(([a], [b]) => a - b).map(([, tr]) => tr);
  if (rows.length) return tableOf("events", ["Step", timed && "Time", "What happened", "Extra cost"].filter(Boolean), rows);
  return el("p", "quiet", missCount === null ? "This run was saved without its cache misses." : `${nameOf(system)} had no cache miss in this conversation.`);
}

function stepOf(conversation, index) {
  const { bills, steps } = conversation, example = exampleAt(conversation, index), transcripts = transcriptsAt(conversation, index);
  const withText = steps.flatMap((step, i) => {
    const system = mostAffected(conversation, i);
    return system === undefined ? [] : [" ", link(el("a", "", String(step)), conversation, i, system)];
  });
  const context = transcripts.length && contextView(example, transcripts, "", mostAffected(conversation, index));
  let text = el("p", "quiet absence", "This page has no room for the text of this step. The JSON and CSV reports have its replies.");
  if (example?.step) text = bodyOf(example, context, example.rows.some(row => row.score !== null || row.remarks));
  else if (example) text = el("div", "body", part("Context", context || absenceOf(example.absence ?? "outranked")));
  const note = (system, ...what) => el("p", "step-note", el("b", "", nameOf(system)), " ", ...what);
  return [
    el("h3", "", `Step ${steps[index]} of ${number(steps.at(-1))}`),
    billTable(conversation, ["Cost", "Prompt tokens", "Read from cache"], bill => index < bill.prompt.length && [
      totalOf({ ...bill, usd: bill.cost?.[index] ?? null }), number(bill.prompt[index]), number(bill.read[index]),
    ]),
    ...bills.flatMap((bill, system) => {
      const miss = bill?.misses[index], loss = bill?.losses[index];
      return [
        miss && note(system, badge("cache_miss", "cache miss"), " ", miss.time && `${timeOf(miss.time)}. `, missText(miss)),
        loss && note(system, lossNote(loss)),
      ];
    }),
    !transcripts.length && withText.length && el("p", "quiet with-text", "These steps have their full text:", withText),
    text,
  ].filter(Boolean);
}

// mostAffected returns, of the systems whose text is kept for a step, one that lost something, or else missed the cache.
function mostAffected(conversation, index) {
  const harm = system => 2 * !!conversation.bills[system]?.losses[index] + !!conversation.bills[system]?.misses[index];
  return [...systems.keys()].filter(system => hasText(conversation, index, system)).sort((a, b) => harm(b) - harm(a))[0];
}

// billViews returns the views that draw the conversation that current finds in the address.
function billViews(current) {
  const choose = (control, changes) => () => go({ conversation: current(chosen()).key, ...changes() }, control);
  $("step").onchange = choose($("step"), () => ({ step: $("step").value, at: "step" }));
  $("of").onchange = choose($("of"), () => ({ of: systems[$("of").value], at: "conversation" }));
  const eventful = bill => bill && indexesOf({ ...bill.misses, ...bill.losses }).length > 0;
  return [
    whenChanged(["conversation"], choices => {
      const conversation = current(choices), { prompt, name, project, time, model, bills = [], steps = [] } = conversation;
      $("bills").replaceChildren(el("h3", "title", prompt ?? name),
        el("p", "quiet", [project, time && timeOf(time), model, conversation.key].filter(Boolean).map(isolated).join(" · ")),
        ...bills.some(Boolean) ? billsOf(conversation) : [el("p", "quiet absence", "This page does not have the steps of this conversation. The JSON report has all that is known.")]);
      const task = conversation.examples?.get(0);
      if (task?.rows.some(row => row.task)) $("bills").append(repliesOf(task));
      $("of").replaceChildren(...bills.flatMap((bill, system) => bill ? new Option(nameOf(system), system) : []));
      $("step").replaceChildren(new Option("Choose a step", ""));
      steps.forEach((step, i) => $("step").add(new Option([
        `Step ${step}`, bills.some(bill => bill?.misses[i]) && "cache miss", bills.some(bill => bill?.losses[i]) && "lost something",
        transcriptsAt(conversation, i).length && "full text",
      ].filter(Boolean).join(" · "), step)));
      $("steps").hidden = !bills.some(Boolean);
    }),
    whenChanged(["conversation", "of"], choices => {
      const conversation = current(choices), { bills = [] } = conversation;
      const system = [systems.indexOf(choices.get("of")), eventful(bills[baseline]) ? baseline : bills.findIndex(eventful), bills.findIndex(Boolean)].find(i => bills[i]);
      $("of").value = system;
      $("events").replaceChildren(system === undefined ? "" : eventsOf(conversation, system));
    }),
    whenChanged(["conversation", "step"], choices => {
      const conversation = current(choices), index = conversation.steps?.indexOf(+choices.get("step")) ?? -1;
      $("step").value = index < 0 ? "" : conversation.steps[index];
      $("bills").querySelector("svg")?.point(index);
      $("opened").replaceChildren(...index < 0 ? [] : stepOf(conversation, index));
    }),
  ];
}
