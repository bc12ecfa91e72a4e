// Lists the examples that the filters accept. The arrays are laid out by explorer.go.

const $ = id => document.getElementById(id);
const { systems, baseline, words, examples: packed } = JSON.parse($("data").textContent);
const pageSize = 20;
const number = n => n.toLocaleString("en-US");

const examples = packed.map(([dataset, id, question, references, rows, gated, context]) => ({
  dataset: words[dataset], id, question, references, gated, context,
  rows: rows.map((row, system) => row && unpack(system, row)).filter(Boolean),
}));

function unpack(system, [state, field, score, delta, scores, input, output, milliseconds, tags, reply, remarks]) {
  return { system, state: words[state], field: words[field], score, delta, scores, input, output, milliseconds, tags, reply, remarks };
}

const tagged = tag => row => row.tags.some(word => words[word] === tag);
const inState = state => row => row.state === state;
const outcomes = {
  lost: ["Lost against the baseline", row => row.delta < 0],
  won: ["Won against the baseline", row => row.delta > 0],
  answer_removed: ["Answer removed", tagged("answer_removed")],
  passed: ["Passed", inState("passed")],
  missed: ["Below the threshold", inState("missed")],
  error: ["Request failed", inState("error")],
  overflow: ["Prompt did not fit", inState("overflow")],
  truncated: ["Reply cut off", tagged("truncated")],
  unscored: ["Unscored", inState("unscored")],
  context: ["With the full context", (row, example) => example.context?.[1][row.system]],
};

// matching returns the examples that pass the filters, each with the rows that do: the greatest losses first.
function matching() {
  const dataset = $("dataset").value, system = $("system").value, query = $("search").value.trim().toLowerCase();
  const accepts = outcomes[$("outcome").value]?.[1] ?? (() => true);
  const has = text => text?.toLowerCase().includes(query);
  const found = [];
  for (const example of examples) {
    if (dataset && example.dataset !== dataset) continue;
    const anyRow = !query || has(example.id) || has(example.question) || example.references.some(has);
    const rows = example.rows.filter(row =>
      (!system || row.system === +system) && accepts(row, example) && (anyRow || has(row.reply) || has(row.remarks)));
    if (rows.length) found.push({ example, rows, loss: rows.reduce((most, row) => Math.max(most, -row.delta), 0) });
  }
  return found.sort((a, b) => (b.loss > 0) - (a.loss > 0) || !!b.example.context - !!a.example.context || b.loss - a.loss);
}

const badge = (className, text) => el("span", `badge ${className}`, text);

// A first paragraph that several questions share is the dataset's instruction, and would make their titles alike.
const opening = ({ question }) => question.slice(0, Math.max(0, question.indexOf("\n\n")));
const openings = new Map();
for (const text of examples.map(opening)) openings.set(text, (openings.get(text) ?? 0) + 1);

function titleOf(example) {
  const first = opening(example);
  return example.question.slice(openings.get(first) > 1 ? first.length : 0).trim().slice(0, 300);
}

function summaryOf({ example, rows }) {
  const named = (className, label, test) => {
    const names = rows.filter(test).map(row => systems[row.system]);
    return names.length && badge(className, `${label}: ${names.length > 3 ? `${names.length} systems` : names.join(", ")}`);
  };
  const passed = example.rows.filter(inState("passed")).length, scored = example.rows.filter(row => row.score !== null).length;
  return el("summary", "",
    el("span", "title", titleOf(example) || (example.gated ? "Text withheld" : example.id)),
    el("span", "line",
      el("span", "quiet", `${example.dataset} #${example.id} · ${scored ? `${passed} of ${scored} passed` : "unscored"}`),
      named("lost", "lost", row => row.delta < 0), named("won", "won", row => row.delta > 0),
      named("error", "failed", inState("error")), example.context && badge("c0", "full context")));
}

function replyOf(row, gated) {
  const facts = [];
  for (let i = 0; i < row.scores.length; i += 2) facts.push(`${words[row.scores[i]]} ${row.scores[i + 1]}`);
  facts.push(`${number(row.input)} → ${row.output === null ? "n/a" : number(row.output)} tokens`);
  if (row.milliseconds !== null) facts.push(`${number(row.milliseconds)} ms`);
  const answered = row.state !== "error" && row.state !== "overflow";
  return el("div", "reply",
    el("div", "", el("b", "", systems[row.system]), el("span", "line",
      badge(row.state, row.score !== null && answered ? `${row.field} ${row.score.toFixed(3)}` : row.state),
      row.delta && badge(...row.delta < 0 ? ["lost", "lost"] : ["won", "won"]),
      row.system === baseline && systems.length > 1 && !/^baseline$/i.test(systems[baseline]) && badge("", "baseline"))),
    el("div", "",
      row.reply ? el("div", "text", row.reply) : el("p", "quiet", gated ? "Withheld" : "No reply"),
      row.remarks && el("p", "quiet text", row.remarks),
      el("p", "line", el("span", "quiet", facts.join(" · ")), ...row.tags.map(tag => badge(words[tag], words[tag].replaceAll("_", " "))))));
}

function bodyOf({ example, rows }) {
  const { question, references, context, gated } = example;
  const part = (title, ...content) => el("div", "", el("h3", "", title), ...content);
  const worst = context && rows.filter(row => context[1][row.system]).sort((a, b) => a.delta - b.delta)[0];
  return el("div", "body",
    gated && el("p", "quiet", "This dataset's terms forbid publishing its text, so only scores are shown."),
    question && part("Question", el("div", "text", question)),
    references.length && part(references.length > 1 ? "References" : "Reference", ...references.map(text => el("div", "text", text))),
    context && part("Context", contextView(context, references, systems, worst?.system)),
    part("Replies", ...example.rows.map(row => replyOf(row, gated))));
}

let found = [];

function showMore() {
  const list = $("examples");
  for (const match of found.slice(list.childElementCount, list.childElementCount + pageSize)) {
    const details = list.appendChild(el("details", "example", summaryOf(match)));
    details.addEventListener("toggle", () => details.append(bodyOf(match)), { once: true });
  }
  $("more").hidden = list.childElementCount === found.length;
  $("count").textContent = `${number(found.length)} of ${number(examples.length)} match. Showing ${number(list.childElementCount)}.`;
}

function refresh() {
  found = matching();
  $("examples").replaceChildren();
  showMore();
}

for (const name of [...new Set(examples.map(example => example.dataset))].slice(0, 1000).sort()) $("dataset").add(new Option(name, name));
systems.forEach((name, i) => $("system").add(new Option(name, i)));
for (const [name, [label, accepts]] of Object.entries(outcomes)) {
  if (examples.some(example => example.rows.some(row => accepts(row, example)))) $("outcome").add(new Option(label, name));
}
$("dataset").onchange = $("system").onchange = $("outcome").onchange = $("search").oninput = refresh;
$("more").onclick = showMore;
refresh();
