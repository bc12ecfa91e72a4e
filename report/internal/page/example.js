// Draws one example: a line that sums it up, and its question, context and replies.

// A first paragraph that several questions share is the dataset's instruction, and would make their titles alike.
const opening = ({ question }) => question.slice(0, Math.max(0, question.indexOf("\n\n")));
const openings = new Map();
for (const text of examples.map(opening)) openings.set(text, (openings.get(text) ?? 0) + 1);

function titleOf(example) {
  const first = opening(example);
  const title = example.question.slice(openings.get(first) > 1 ? first.length : 0).trim().slice(0, 300);
  const action = example.step && example.rows[0]?.reply.split(/^(?=→ )/m).at(-1).slice(0, 300);
  return [example.step && `Step ${example.step}`, title || action].filter(Boolean).join(": ")
    || (example.absence === "gated" ? "Text withheld" : example.id);
}

const costOf = row => (tagged("usage_estimated")(row) ? "~" : "") + dollars(row.cost);

// standing is how many systems passed, or with no scores what they paid.
function standing(rows) {
  const scored = rows.filter(row => row.score !== null).length, priced = rows.filter(row => row.cost !== null && row.state !== "error");
  if (scored) return `${rows.filter(inState("passed")).length} of ${scored} passed`;
  if (!priced.length) return "unscored";
  if (priced.length <= 3) return priced.map(row => `${nameOf(row.system)} ${costOf(row)}`).join(", ");
  priced.sort((a, b) => a.cost - b.cost);
  return [...new Set([priced[0], priced.at(-1)].map(costOf))].join(" to ");
}

function summaryOf({ example, rows }) {
  const named = (className, label, test) => {
    const names = rows.filter(test).map(row => nameOf(row.system));
    return names.length && badge(className, `${label}: ${listOfSystems(names)}`);
  };
  return el("summary", "",
    el("span", "title", titleOf(example)),
    el("span", "line",
      el("span", "quiet", `${isolated(example.conversation?.project ?? example.dataset)} #${isolated(example.id)} · ${standing(example.rows)}`),
      named("lost", "lower score", row => row.delta < 0 && row.state !== "error"), named("won", "higher score", row => row.delta > 0),
      named("error", "failed", inState("error")), named("cache_miss", "cache miss", tagged("cache_miss")),
      named("answer_removed", "lost something", row => row.score === null && tagged("answer_removed")(row)),
      example.transcripts && badge("c0", "full context")));
}

// lossNote names the values that a system removed and the logged reply used.
function lossNote({ count: all, values = [] }) {
  const more = values.length ? all > values.length && `and ${number(all - values.length)} more` : all ? count(all, "value") : "something";
  return el("span", "loss-note", badge("lost", "lost"), values.flatMap(value => [" ", el("code", "", value)]), " ", more);
}

// taskView shows what an outside agent changed and printed, and what the check then printed.
function taskView({ diff, agent, check, passed }) {
  const classOf = line => /^(diff |index |--- |\+\+\+ |@@)/.test(line) ? "heading" : { "+": "added", "-": "removed" }[line[0]];
  const block = (className, title, content) => Object.assign(el("details", `task ${className}`, el("summary", "", title), el("div", "text", content)), { open: true });
  return [
    diff ? block("diff", "What the agent changed", diff.split(/(?<=\n)/).map(line => el("span", classOf(line), line))) : el("p", "quiet", "The agent changed no file."),
    agent && block("agent", "The end of the agent's output", agent),
    check && block("check", `The end of the check's output (${passed ? "passed" : "failed"})`, check),
  ];
}

const tagNames = { max_steps: "out of steps", time_limit: "out of time", truncated: "reply cut off" };

function replyOf(row, gated) {
  const facts = row.cost === null ? [] : [costOf(row)];
  for (let i = 0; i < row.scores.length; i += 2) facts.push(`${words[row.scores[i]]} ${row.scores[i + 1]}`);
  facts.push(`${number(row.input)} → ${row.output === null ? "n/a" : number(row.output)} tokens`);
  if (row.milliseconds !== null) facts.push(`${number(row.milliseconds)} ms`);
  const failed = row.state === "error", answered = !failed && row.state !== "overflow";
  return el("div", "reply",
    el("div", "", el("b", "", nameOf(row.system)), el("span", "line",
      (row.score !== null || row.remarks || !answered) && badge(row.state, row.score !== null && answered ? `${row.field} ${row.score.toFixed(3)}` : failed ? "failed" : row.state),
      !failed && row.delta && badge(...row.delta < 0 ? ["lost", "lower"] : ["won", "higher"]),
      row.system === baseline && systems.length > 1 && !/^baseline$/i.test(systems[baseline]) && badge("", "baseline"))),
    el("div", "",
      row.sameAs !== undefined ? el("p", "quiet", `The same reply as ${nameOf(row.sameAs)}`)
        : row.reply ? el("div", "text", row.reply) : el("p", "quiet", gated ? "Withheld" : "No reply"),
      row.remarks && el("p", "quiet text", row.remarks),
      row.loss && el("p", "", lossNote(row.loss)),
      row.task && taskView(row.task),
      el("p", "line", el("span", "quiet", facts.join(" · ")),
        row.tags.map(tag => badge(words[tag], tagNames[words[tag]] ?? words[tag].replaceAll("_", " "))))));
}

// absences says why a full context is missing.
const absences = {
  gated: "This example's text is withheld, so only its figures are shown.",
  unseen: "There is no full context, because we could not see what the system sent to the model.",
  long: "The full context was too long for the room that was left on this page.",
  outranked: "The full context was not kept. A run keeps 40, shared among its systems and datasets. "
    + "It prefers those with a lower score, a first cache miss or a lost value.",
};

const part = (title, ...content) => el("div", "", el("h3", "", title), ...content);
const absenceOf = reason => el("p", "quiet absence", absences[reason]);

const repliesOf = example => part("Replies", example.rows.map(row => replyOf(row, example.absence === "gated")));

// bodyOf shows an example with a view of its context. Without eachReply it shows only the first, as all in a replay are the same.
function bodyOf(example, context, eachReply) {
  const { question, references, absence, rows } = example;
  return el("div", "body",
    question && part(example.step ? "The user says" : "Question", el("div", "text", question)),
    references.length && part(references.length > 1 ? "References" : "Reference", references.map(text => el("div", "text", text))),
    (context || !rows.some(row => row.task)) && part("Context", context || absenceOf(absence ?? "outranked")),
    eachReply || rows.some(row => row.reply !== rows[0].reply) ? repliesOf(example) : rows[0]?.reply && part("Reply", el("div", "text", rows[0].reply)));
}
