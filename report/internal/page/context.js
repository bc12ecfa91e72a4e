// Draws a prompt turn by turn: as sent with removed text struck out, or as forwarded with added text marked.

const total = ranges => ranges.reduce((sum, [start, end]) => sum + end - start, 0);

// gapsIn returns the [start, end] of what the kept ranges leave out of text, without the space around it.
function gapsIn(text, kept) {
  const gaps = [];
  let done = 0;
  for (const [start, end] of [...kept.sort((a, b) => a[0] - b[0]), [text.length, text.length]]) {
    const gap = text.slice(done, start);
    if (gap.trim()) gaps.push([start - gap.trimStart().length, done + gap.trimEnd().length]);
    done = end;
  }
  return gaps;
}

// sides returns both sides of one system's request. A turn's ranges are what was removed from it, or added to it, and
// its partners are the turns of the other side that it stands for.
function sides(transcript, system) {
  const sent = transcript.sent.map(turn => ({ text: "", answers: [], ...turn, kept: [], partners: [] }));
  const forwarded = transcript.forwarded[system].map(turn => {
    const made = { text: "", answers: [], ...turn.same && transcript.sent[turn.same - 1], ...turn, ranges: [] };
    if (turn.same) sent[turn.same - 1].kept.push([0, made.text.length]);
    for (const piece of turn.pieces ?? []) {
      if (Array.isArray(piece)) {
        const [from, start, end] = piece;
        sent[from].kept.push([start, end]);
        made.text += sent[from].text.slice(start, end);
      } else {
        if (piece.trim()) made.ranges.push([made.text.length, made.text.length + piece.length]);
        made.text += piece;
      }
    }
    made.partners = (turn.same ? [turn.same - 1] : turn.from ?? []).map(i => sent[i]);
    for (const partner of made.partners) partner.partners.push(made);
    return made;
  });
  for (const turn of sent) turn.ranges = gapsIn(turn.text, turn.kept);
  const lost = transcript.lost[system] ?? [];
  for (const turn of [...sent, ...forwarded]) {
    turn.answers = turn.answers.filter(([, , value]) => !value || lost.includes(transcript.values[value - 1]));
  }
  // The cache ends at the turn that diverges, or at the first of those that were dropped just before it.
  const at = forwarded.findIndex(turn => turn.diverges);
  if (at >= 0) {
    const before = forwarded.slice(0, at).findLast(turn => turn.partners.length);
    const first = sent[sent.indexOf(before?.partners.at(-1)) + 1];
    if (first) first.diverges = true;
  }
  return { del: sent, ins: forwarded, lost };
}

// markUp wraps each of ranges in tag, and each of answers in a mark.
function markUp({ text, ranges, answers }, tag) {
  const all = el("div", "text");
  let done = 0, next = 0;
  const fill = (parent, end) => {
    for (; next < answers.length && answers[next][0] < end; next++) {
      const from = Math.max(answers[next][0], done), to = Math.min(answers[next][1], end);
      parent.append(text.slice(done, from), el("mark", "", text.slice(from, to)));
      done = to;
      if (to < answers[next][1]) break;
    }
    parent.append(text.slice(done, end));
    done = end;
  };
  for (const [start, end] of ranges) {
    if (start > done) fill(all, start);
    fill(all.appendChild(el(tag)), end);
  }
  fill(all, text.length);
  return all;
}

const kinds = new Map([["tools", "tool schemas"], ["call", "tool call"], ["result", "tool result"]]);

// turnView starts open if the turn is short, one of few, or has something to point at.
function turnView(turn, tag, few) {
  const removing = tag === "del", size = total(turn.ranges);
  const whole = !turn.partners.length && size >= turn.text.trim().length;
  const roles = [...new Set(turn.partners.map(other => other.role))].filter(role => role !== turn.role).join(", ");
  const style = kinds.has(turn.kind) ? turn.kind : ["user", "assistant"].includes(turn.role) ? turn.role : "";
  const view = el("details", `turn ${style}${turn.diverges ? " diverges" : ""}`,
    el("summary", "",
      el("b", "", [!kinds.has(turn.kind) && turn.role, kinds.get(turn.kind) ?? turn.kind, turn.tool].filter(Boolean).map(isolated).join(" · ") || "prompt"),
      turn.subject && el("code", "title", turn.subject),
      (whole || size > 0) && badge(removing ? "lost" : "won",
        (removing ? "removed" : "added") + (whole ? "" : ` ${number(size)} of ${count(turn.text.length, "character")}`)),
      roles && badge("inconclusive", removing ? `forwarded as ${roles}` : `was ${roles}`),
      turn.diverges && badge("cache_miss", "first change since the previous step"),
      !turn.subject && el("span", "title preview", turn.text.slice(0, 200))),
    turn.text && markUp(turn, tag));
  view.open = few || Boolean(turn.answers.length || roles || turn.diverges) || size > 0 && turn.text.length < 300;
  return view;
}

// overview is a strip of the whole prompt, which shows where text was kept and where the answer lies.
function overview(sent) {
  const map = el("div", "map"), removed = [], answers = [];
  let length = 0;
  for (const turn of sent) {
    for (const [start, end] of turn.ranges) removed.push([length + start, length + end]);
    for (const [start] of turn.answers) answers.push(length + start);
    length += turn.text.length;
  }
  const add = (className, start, end, opacity) => {
    const { style } = map.appendChild(el("span", className));
    style.left = `min(${100 * start / length}%, 100% - ${className ? 6 : 1}px)`;
    if (!className) Object.assign(style, { width: `${100 * (end - start) / length}%`, opacity });
  };
  const kept = [[0, 0], ...removed].map(([, end], i) => [end, removed[i]?.[0] ?? length]);
  const stride = Math.ceil(kept.length / 300); // neighbours are drawn as one, as dark as they are dense
  for (let i = 0; i < kept.length; i += stride) {
    const group = kept.slice(i, i + stride), start = group[0][0], end = group.at(-1)[1];
    if (end > start) add("", start, end, total(group) / (end - start));
  }
  for (const start of answers.slice(0, 300)) add("answer", start);
  return map;
}

function captionOf(system, { del: sent, ins: forwarded, lost }, references) {
  const changed = turns => turns.reduce((sum, turn) => sum + total(turn.ranges), 0);
  const length = turns => turns.reduce((sum, turn) => sum + turn.text.length, 0);
  const added = changed(forwarded);
  return [
    `${nameOf(system)} removed ${number(changed(sent))} of ${count(length(sent), "character")}${added ? ` and added ${number(added)}` : ""}.`,
    added > length(forwarded) / 10 && "It rewrote the text, so the comparison is rough. Look at the forwarded text too.",
    "The strip is the whole prompt, and its red parts were removed.",
    lost.length && "The values that it lost are highlighted.",
    references.length && (sent.some(turn => turn.answers.length) ? "The answer is highlighted." : "The original does not contain the reference answer."),
  ].filter(Boolean).join(" ");
}

// contextView shows what each system made of an example's transcripts. The address has the system, the request and the
// view, under names that end with scope. If it names no system, the view starts with the system first.
function contextView({ references, step }, transcripts, scope, first) {
  const options = transcripts.flatMap(transcript => systems.flatMap((_, system) => transcript.forwarded[system] ? [{ transcript, system }] : []));
  if (!options.length) return null;
  const choice = el("select", "", options.map(({ transcript: { request }, system }, i) =>
    new Option(nameOf(system) + (request && scope ? `, step ${request}` : ""), i)), Object.assign(new Option("Choose a system", -1), { hidden: true }));
  const side = el("select", "", new Option("Original, removed text struck out", "del"), new Option("Forwarded, added text marked", "ins"));
  const next = el("button", "", "Next highlight");
  const caption = el("p", "quiet"), strip = el("div"), box = el("div", "prompt");
  choice.ariaLabel = "System";
  side.ariaLabel = "Text to show";
  box.tabIndex = 0;

  let current = 0;
  const reveal = target => {
    if (target) target.closest("details").open = true;
    box.scrollTop = target ? target.offsetTop - box.clientHeight / 3 : 0;
  };
  const draw = ({ transcript, system }) => {
    const both = sides(transcript, system), turns = both[side.value];
    caption.textContent = captionOf(system, both, references);
    strip.replaceChildren(overview(both.del));
    box.replaceChildren(el("div", "", turns.map(turn => turnView(turn, side.value, turns.length <= 4))));
    const marks = [...box.querySelectorAll("mark")];
    const target = [!scope && !step && ".diverges", "del mark", "mark", ".diverges", "del, ins"].map(selector => selector && box.querySelector(selector)).find(Boolean);
    current = marks.indexOf(target);
    next.hidden = marks.length < 2;
    next.onclick = () => reveal(marks[++current % marks.length]);
    requestAnimationFrame(() => reveal(target));
  };
  const [of, request, view] = ["of", "request", "view"].map(name => name + scope);
  const update = whenChanged([of, request, view], choices => {
    const wanted = systems.includes(choices.get(of)) ? systems.indexOf(choices.get(of)) : first ?? options[0].system;
    const own = options.filter(({ system }) => system === wanted);
    const option = own.find(({ transcript }) => transcript.request === +choices.get(request)) ?? own.at(-1);
    choice.value = options.indexOf(option);
    side.value = choices.get(view) === "forwarded" ? "ins" : "del";
    side.hidden = next.hidden = strip.hidden = box.hidden = !option;
    if (option) return draw(option);
    box.replaceChildren();
    caption.textContent = `The page does not have the text that ${nameOf(wanted)} forwarded here. The list has the systems for which it does.`;
  });
  choice.onchange = side.onchange = ({ target }) => {
    const { system, transcript } = options[choice.value];
    go({ [of]: systems[system], [request]: scope && transcript.request, [view]: side.value === "ins" && "forwarded", at: scope.slice(1) || "step" }, target);
  };
  update(chosen());
  return Object.assign(el("div", "context", el("div", "line controls", choice, side, next), caption, strip, box), { update });
}
