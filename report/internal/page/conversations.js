// Lists the conversations in a table that can be sorted, with each subagent under its parent. See conversation.go.

// A column is shown if some conversation has a value for it. Its first click sorts numbers downwards, and text upwards.
const columns = [
  { key: "project", title: "Project", value: c => c.project },
  { key: "date", title: "Date", value: c => c.time, cell: c => c.time && timeOf(c.time) },
  { key: "model", title: "Model", value: c => c.model },
  { key: "prompt", title: conversations.some(c => c.prompt) ? "First prompt" : "Conversation", value: c => c.prompt ?? c.name, cell: promptCell },
  { key: "steps", title: "Steps", value: c => c.length, cell: c => number(c.length) },
  { key: "misses", title: "Cache misses", value: c => c.totals?.missCount ?? undefined, cell: c => c.totals?.missCount?.toLocaleString("en-US") ?? "n/a" },
  { key: "cost", title: "Cost", value: c => c.totals?.usd ?? undefined, cell: costCell },
].filter(({ value }) => conversations.some(c => value(c) !== undefined));

const withSubagents = conversation => [conversation, ...conversation.subagents.flatMap(withSubagents)];

function promptCell(conversation) {
  const failed = conversation.failed?.map(nameOf) ?? [];
  return [
    link(el("a", "title", conversation.prompt ?? conversation.name), conversation),
    !conversation.time && conversation.prompt && el("span", "quiet", `${isolated(conversation.name)} `),
    conversation.parent && el("span", "quiet", "subagent"),
    failed.length && badge("failed", `failed: ${listOfSystems(failed)}`),
  ];
}

function costCell(conversation) {
  const all = withSubagents(conversation).map(c => c.totals), priced = all.every(totals => totals && totals.usd !== null);
  const total = priced && { usd: sum(all.map(({ usd }) => usd)), estimated: all.some(({ estimated }) => estimated) };
  return [totalOf(conversation.totals), all.length > 1 && total && el("span", "quiet", `${totalOf(total)} with subagents`)];
}

// sorted follows a choice such as "cost" or, for the opposite order, "-cost". Those without a value come last.
function sorted(list, choice) {
  const { value } = columns.find(({ key }) => key === choice.replace("-", "")) ?? columns.at(-1), sign = choice[0] === "-" ? -1 : 1;
  return list.toSorted((x, y) => {
    const a = value(x), b = value(y);
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return sign * (typeof a === "string" ? a.localeCompare(b) : b - a);
  }).flatMap(conversation => [conversation, ...sorted(conversation.subagents, choice)]);
}

if (conversations.length) {
  // The page starts with the most expensive log, or else with a task that has a full text.
  const roots = conversations.filter(conversation => !conversation.nested);
  const first = sorted(roots, "cost").find(({ bills, examples }) => bills && (!examples?.has(0) || examples.get(0).transcripts));
  const current = choices => byKey.get(choices.get("conversation")) ?? first ?? conversations[0];
  const header = $("listing").createTHead().insertRow(), body = $("listing").createTBody();
  const order = () => chosen().get("sort") ?? columns.at(-1).key;
  let shown = 10;
  const list = () => {
    const choice = order(), all = sorted(roots, choice), selected = current(chosen());
    body.replaceChildren(...all.slice(0, shown).map(conversation => el("tr",
      [conversation.nested && "subagent", conversation === selected && "selected"].filter(Boolean).join(" "),
      columns.map(({ key, value, cell = value }) => el("td", key, cell(conversation))))));
    columns.forEach(({ key, value }, i) => {
      const text = conversations.some(c => typeof value(c) === "string");
      header.cells[i].ariaSort = choice.replace("-", "") !== key ? null : text === (choice === key) ? "ascending" : "descending";
    });
    $("more-conversations").hidden = shown >= all.length;
    $("more-conversations").textContent = `Show more (${number(all.length - shown)} left)`;
  };
  for (const { key, title } of columns) {
    const button = Object.assign(el("button", "", title), { onclick: () => go({ sort: order() === key ? `-${key}` : key }, header) });
    header.append(el("th", key, button));
  }
  $("more-conversations").onclick = () => {
    shown *= 5;
    list();
  };
  views.push(whenChanged(["sort", "conversation"], list), ...billViews(current));
}
