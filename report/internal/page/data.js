// The page's data, whose arrays are laid out by encode.go, and the address, which holds all that the reader chose.

const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { systems, colours, baseline, words } = data, conversations = data.conversations ?? [];

const examples = data.examples.map(([dataset, id, question, references, rows, text, conversation, step]) => {
  const example = {
    dataset: words[dataset], id, question, references, step, conversation: conversations[conversation - 1],
    rows: rows.map((row, system) => row && unpack(system, row)).filter(Boolean),
    ...Array.isArray(text) ? { transcripts: text } : { absence: words[text] },
  };
  for (const row of example.rows) {
    if (typeof row.reply === "number") [row.sameAs, row.reply] = [row.reply, example.rows.find(({ system }) => system === row.reply).reply];
  }
  if (example.conversation) (example.conversation.examples ??= new Map()).set(step, example);
  return example;
});

function unpack(system, [state, field, score, delta, scores, input, output, milliseconds, cost, tags, reply, more]) {
  return { system, state: words[state], field: words[field], score, delta, scores, input, output, milliseconds, cost, tags, reply, ...more };
}

// A conversation's key is its dataset and name, with a number if an earlier one has the same.
const byKey = new Map();
for (const conversation of conversations) {
  const name = `${conversation.dataset} · ${conversation.name}`;
  Object.assign(conversation, { key: name, subagents: [] });
  for (let n = 2; byKey.has(conversation.key); n++) conversation.key = `${name} (${n})`;
  byKey.set(conversation.key, conversation);
}
for (const conversation of conversations) {
  const parent = conversation.parent && byKey.get(`${conversation.dataset} · ${conversation.parent}`);
  let root = parent;
  while (root?.nested) root = root.nested;
  if (!parent || root === conversation) continue; // a damaged log can make a conversation its own ancestor
  conversation.nested = parent;
  parent.subagents.push(conversation);
}

const tagged = tag => row => row.tags.some(word => words[word] === tag);
const inState = state => row => row.state === state;

// el makes an element. Strings among its children stay text.
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const badge = (className, text) => el("span", `badge ${className}`.trim(), text);
const number = n => n.toLocaleString("en-US");
const sum = list => list.reduce((a, b) => a + b, 0);
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const dollars = n => "$" + n.toLocaleString("en-US", n > 0 && n < 1
  ? { minimumSignificantDigits: 3, maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const timeOf = seconds => new Date(seconds * 1000).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" }); // 2026-01-31 14:05

// isolated keeps a name that may read from right to left from reordering its neighbours.
const isolated = name => /[\u0590-\u08ff\ufb1d-\ufefc]/.test(name) ? `\u2068${name}\u2069` : name;
const nameOf = system => isolated(systems[system]);
const listOfSystems = names => names.length > 3 ? `${names.length} systems` : names.join(", ");

// The choices are in the fragment, which no server sees and which leaves a signed link whole.
const chosen = () => new URLSearchParams(location.hash.slice(1));

// addressWith returns the address after changes, each a value or a list of them.
function addressWith(changes) {
  const choices = chosen();
  for (const [name, values] of Object.entries(changes)) {
    choices.delete(name);
    for (const value of [values].flat()) if (value) choices.append(name, value);
  }
  return `#${choices}`;
}

// A view redraws a part of the page from the address.
const views = [];
const render = () => views.forEach(view => view(chosen()));

// amend changes the address without adding to the history.
function amend(changes) {
  history.replaceState(null, "", addressWith(changes));
  render();
}

// go makes changes that Back undoes. Those that one control makes in a row count as one, since each arrow key in a list
// and each letter in a search is a change.
let lastControl;
function go(changes, control) {
  if (!control || control !== lastControl) history.pushState(null, "", location.href);
  lastControl = control;
  amend(changes);
}

// scrollToChoice shows what the reader opened last, which the address names as "at": a step, a conversation or an example.
function scrollToChoice() {
  const at = chosen().get("at"), open = [...document.querySelectorAll(".example[open]")], step = $("opened")?.firstChild && $("opened");
  const conversation = chosen().has("conversation") && $("chosen");
  const target = at === "conversation" && conversation || open.find(({ key }) => key === at) || step || open[0] || conversation;
  if (!target) return;
  (target.key ? target.firstChild : target).focus({ preventScroll: true });
  target.scrollIntoView();
}

// whenChanged returns a view that draws only once one of the named choices has changed.
function whenChanged(names, draw) {
  let last;
  return choices => {
    const now = JSON.stringify(names.map(name => choices.get(name)));
    if (now !== last) draw(choices);
    last = now;
  };
}

