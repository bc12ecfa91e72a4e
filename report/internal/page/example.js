// Draws one example: a line that sums it up, and its question, context and replies.

// A first paragraph that several questions share is the dataset's instruction, and would make their titles alike.
const opening = ({ question }) => question.slice(0, Math.max(0, question.indexOf("\n\n")));
const openings = new Map();
for (const text of examples.map(opening)) openings.set(text, (openings.get(text) ?? 0) + 1);

function titleOf(example) {
  const first = opening(example);
  const title = example.question.slice(openings.get(first) > 1 ? first.length : 0).trim().slice(0, 300);
  const action = example.step && example.rows[0]?.reply.split("\n").at(-1).slice(0, 300);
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
  return `${costOf(priced[0])} to ${costOf(priced.at(-1))}`;
}

function summaryOf({ example, rows }) {
  const named = (className, label, test) => {
    const names = rows.filter(test).map(row => nameOf(row.system));
    return names.length && badge(className, `${label}: ${names.length > 3 ? `${names.length} systems` : names.join(", ")}`);
  };
  return el("summary", "",
    el("span", "title", titleOf(example)),
    el("span", "line",
      el("span", "quiet", `${isolated(example.dataset)} #${isolated(example.id)} · ${standing(example.rows)}`),
      named("lost", "lost", row => row.delta < 0 && row.state !== "error"), named("won", "won", row => row.delta > 0),
      named("error", "failed", inState("error")), named("cache_broke", "cache broke", tagged("cache_broke")),
      named("answer_removed", "removed what was needed", row => row.score === null && tagged("answer_removed")(row)),
      example.transcripts && badge("c0", "full context")));
}

function replyOf(row, gated) {
  const facts = row.cost === null ? [] : [costOf(row)];
  for (let i = 0; i < row.scores.length; i += 2) facts.push(`${words[row.scores[i]]} ${row.scores[i + 1]}`);
  facts.push(`${number(row.input)} → ${row.output === null ? "n/a" : number(row.output)} tokens`);
  if (row.milliseconds !== null) facts.push(`${number(row.milliseconds)} ms`);
  const failed = row.state === "error", answered = !failed && row.state !== "overflow";
  return el("div", "reply",
    el("div", "", el("b", "", nameOf(row.system)), el("span", "line",
      (row.score !== null || row.remarks || !answered) && badge(row.state, row.score !== null && answered ? `${row.field} ${row.score.toFixed(3)}` : failed ? "failed" : row.state),
      !failed && row.delta && badge(...row.delta < 0 ? ["lost", "lost"] : ["won", "won"]),
      row.system === baseline && systems.length > 1 && !/^baseline$/i.test(systems[baseline]) && badge("", "baseline"))),
    el("div", "",
      row.sameAs !== undefined ? el("p", "quiet", `The same reply as ${nameOf(row.sameAs)}`)
        : row.reply ? el("div", "text", row.reply) : el("p", "quiet", gated ? "Withheld" : "No reply"),
      row.remarks && el("p", "quiet text", row.remarks),
      el("p", "line", el("span", "quiet", facts.join(" · ")), row.tags.map(tag => badge(words[tag], words[tag].replaceAll("_", " "))))));
}

// absences says why a full context is missing.
const absences = {
  gated: "This example's text is withheld, so only its figures are shown.",
  unseen: "There is no full context, as no reducer, command or meter showed what was forwarded.",
  long: "The full context was chosen as a telling one, but was too long for the room that was left.",
  outranked: "The full context is not kept. A run keeps the 40 most telling, shared out among its datasets and conversations: "
    + "lost scores, first breaks of a cache and removed answers.",
};

const part = (title, ...content) => el("div", "", el("h3", "", title), ...content);
const absenceOf = reason => el("p", "quiet absence", absences[reason]);

// bodyOf first shows the context of the system first, or else of the one among rows that fared worst.
function bodyOf({ example, rows }, first, lead) {
  const { question, references, transcripts, absence } = example;
  const harm = row => -row.delta * 4 + tagged("answer_removed")(row) * 2 + tagged("cache_broke")(row);
  const shown = rows.filter(row => transcripts?.some(({ forwarded }) => forwarded[row.system]));
  return el("div", "body",
    question && part(example.step ? "The user says" : "Question", el("div", "text", question)),
    references.length && part(references.length > 1 ? "References" : "Reference", references.map(text => el("div", "text", text))),
    part("Context", transcripts
      ? contextView(transcripts, references, first ?? shown.sort((a, b) => harm(b) - harm(a))[0]?.system, lead) : absenceOf(absence)),
    part("Replies", example.rows.map(row => replyOf(row, absence === "gated"))));
}

