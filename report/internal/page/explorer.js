// Lists the examples that the filters accept, and starts the page.

const pageSize = 20;
const outcomes = new Map(Object.entries({
  lost: ["Lower score than the baseline", row => row.delta < 0],
  won: ["Higher score than the baseline", row => row.delta > 0],
  cache_miss: ["Cache miss", tagged("cache_miss")],
  answer_removed: ["Lost something that was needed", tagged("answer_removed")],
  passed: ["Passed", inState("passed")],
  missed: ["Did not pass", inState("missed")],
  error: ["Request failed", inState("error")],
  overflow: ["Prompt did not fit", inState("overflow")],
  truncated: ["Reply cut off", tagged("truncated")],
  unscored: ["Unscored", inState("unscored")],
  context: ["With the full context", (row, example) => example.transcripts?.some(({ forwarded }) => forwarded[row.system])],
}));

const folded = text => text.normalize("NFKC").toLowerCase();

// finds tests for each of the terms, in any order. One such as #3 is an example's whole id, if any example has that id.
function finds(query) {
  const ids = new Set(query.includes("#") ? examples.map(({ id }) => folded(`#${id}`)) : []);
  const terms = ids.has(folded(query).trim()) ? [folded(query).trim()] : folded(query).split(/\s+/).filter(Boolean);
  return (example, row) => terms.every(term => {
    if (ids.has(term)) return folded(`#${example.id}`) === term;
    example.searched ??= folded([example.dataset, `#${example.id}`, titleOf(example), example.question, ...example.references].join("\n"));
    return example.searched.includes(term) || (row.searched ??= folded([row.reply, row.remarks, ...row.loss?.values ?? []].join("\n"))).includes(term);
  });
}

// matching returns the examples that pass the filters, each with the rows that do: the greatest losses first.
function matching() {
  const dataset = $("dataset").value, system = $("system").value, has = finds($("search").value);
  const accepts = outcomes.get($("outcome").value)?.[1] ?? (() => true);
  const found = [];
  for (const example of examples) {
    if (dataset && example.dataset !== dataset) continue;
    const rows = example.rows.filter(row => (!system || row.system === +system) && accepts(row, example) && has(example, row));
    if (rows.length) found.push({ example, rows, loss: rows.reduce((most, row) => Math.max(most, -row.delta), 0) });
  }
  return found.sort((a, b) => (b.loss > 0) - (a.loss > 0) || !!b.example.transcripts - !!a.example.transcripts || b.loss - a.loss);
}

const keyOf = ({ dataset, id }) => `${dataset}#${id}`;
const listed = () => [...$("examples").children];
let found = [];

function itemOf(match) {
  const details = Object.assign(el("details", "example", summaryOf(match)), { key: keyOf(match.example) });
  const { example, rows } = match, { conversation, step, transcripts } = example;
  details.fill = () => {
    if (!details.open || details.childElementCount > 1) return;
    const harm = row => -row.delta * 4 + tagged("answer_removed")(row) * 2 + tagged("cache_miss")(row);
    const hasContext = row => Boolean(transcripts?.some(({ forwarded }) => forwarded[row.system]));
    const { system } = rows.toSorted((a, b) => hasContext(b) - hasContext(a) || harm(b) - harm(a))[0];
    const context = transcripts && contextView(example, transcripts, `.${details.key}`, rows.some(hasContext) ? system : undefined);
    const body = details.appendChild(bodyOf(example, context, true));
    if (!conversation?.steps) return;
    const toConversation = el("a", "", step ? "See this step in its conversation" : "See the cost of each step");
    const aim = () => link(toConversation, conversation, conversation.steps.indexOf(step), systems.indexOf(chosen().get(`of.${details.key}`) ?? systems[system]));
    body.append(el("p", "", aim()));
    body.onchange = aim;
  };
  details.ontoggle = () => {
    details.fill();
    if (details.isConnected && details.open !== chosen().getAll("open").includes(details.key)) {
      amend({ open: listed().filter(item => item.open).map(item => item.key), at: details.open && details.key });
    }
  };
  return details;
}

// show lists whole pages until there are n examples.
function show(n) {
  const list = $("examples");
  for (const match of found.slice(list.childElementCount, Math.ceil(n / pageSize) * pageSize)) list.append(itemOf(match));
  $("more").hidden = list.childElementCount === found.length;
  $("count").textContent = `${number(found.length)} of ${number(examples.length)} match. Showing ${number(list.childElementCount)}.`;
}

for (const name of [...new Set(examples.map(example => example.dataset))].slice(0, 1000).sort()) $("dataset").add(new Option(name, name));
systems.forEach((name, i) => $("system").add(new Option(name, i)));
for (const [name, [label, accepts]] of outcomes) {
  if (examples.some(example => example.rows.some(row => accepts(row, example)))) $("outcome").add(new Option(label, name));
}

views.push(whenChanged(["dataset", "system", "outcome", "search"], choices => {
  const values = { dataset: choices.get("dataset"), system: systems.indexOf(choices.get("system")), outcome: choices.get("outcome") };
  for (const [name, value] of Object.entries(values)) {
    $(name).value = value;
    if ($(name).selectedIndex < 0) $(name).value = ""; // the address may be that of another report
  }
  if ($("search").value !== (choices.get("search") ?? "")) $("search").value = choices.get("search") ?? "";
  found = matching();
  $("examples").replaceChildren();
}), choices => {
  const open = new Set(choices.getAll("open"));
  show(Math.max(1, open.size && found.findLastIndex(({ example }) => open.has(keyOf(example))) + 1));
  for (const item of listed()) {
    item.open = open.has(item.key);
    item.fill();
  }
  for (const context of document.querySelectorAll(".context")) context.update(choices);
});

for (const name of ["dataset", "outcome"]) $(name).onchange = () => go({ [name]: $(name).value, open: [] }, $(name));
$("system").onchange = () => go({ system: systems[$("system").value], open: [] }, $("system"));
$("search").oninput = () => go({ search: $("search").value, open: [] }, $("search"));
$("more").onclick = () => {
  const shown = $("examples").childElementCount;
  show(shown + 1);
  listed()[shown].firstChild.focus();
};
for (const anchor of document.querySelectorAll("nav a")) {
  anchor.onclick = event => { // following the link would replace the choices
    event.preventDefault();
    Object.assign($(anchor.hash.slice(1)), { tabIndex: -1 }).focus({ preventScroll: true });
    $(anchor.hash.slice(1)).scrollIntoView();
  };
}
addEventListener("popstate", () => {
  lastControl = null;
  render();
});
addEventListener("hashchange", scrollToChoice);
render();
scrollToChoice();
