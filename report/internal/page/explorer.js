// Lists the examples that the filters accept, and starts the page.

const pageSize = 20;
const outcomes = new Map(Object.entries({
  lost: ["Lost against the baseline", row => row.delta < 0],
  won: ["Won against the baseline", row => row.delta > 0],
  cache_broke: ["Cache broke", tagged("cache_broke")],
  answer_removed: ["Answer removed", tagged("answer_removed")],
  passed: ["Passed", inState("passed")],
  missed: ["Below the threshold", inState("missed")],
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
    return example.searched.includes(term) || (row.searched ??= folded(`${row.reply}\n${row.remarks ?? ""}`)).includes(term);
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
  const { conversation, step } = match.example;
  details.fill = () => {
    if (!details.open || details.childElementCount > 1) return;
    const body = details.appendChild(bodyOf(match));
    const index = step ? conversation?.steps.indexOf(step) : conversation?.steps.length - 1;
    if (conversation) body.append(el("p", "", link(el("a", "", "See this step's bill in its conversation"), conversation, index)));
  };
  details.ontoggle = () => {
    details.fill();
    if (details.isConnected && details.open !== chosen().getAll("open").includes(details.key)) {
      go({ open: listed().filter(item => item.open).map(item => item.key) }, true);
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
});

for (const name of ["dataset", "outcome"]) $(name).onchange = () => go({ [name]: $(name).value, open: [] });
$("system").onchange = () => go({ system: systems[$("system").value], open: [] });
$("search").oninput = () => go({ search: $("search").value, open: [] }, chosen().has("search"));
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
addEventListener("popstate", render);
render();
(document.querySelector(".example[open]") ?? $("opened")?.firstChild)?.scrollIntoView();
