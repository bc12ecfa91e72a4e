// Draws an example's context: the original with removed text struck out, or the forwarded prompt with added text marked.

// el makes an element. Strings among its children stay text.
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const maxMarks = 200;

// findAnswers returns the [start, end] of references in text, whatever their case and punctuation.
function findAnswers(text, references) {
  const letter = "[[\\p{L}\\p{N}]--[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}]]";
  const isLetter = new RegExp(letter, "v");
  const patterns = references
    .filter(reference => reference.length <= 300 && !/^[A-Z]$/i.test(reference)) // a choice's letter is all over any text
    .sort((a, b) => b.length - a.length)
    .map(reference => reference.replace(/^(the|an?)\s+/i, "").match(/[\p{L}\p{N}\p{M}]+/gu)?.join("[^\\p{L}\\p{N}]{0,4}"))
    .filter(Boolean);
  const found = [];
  if (!patterns.length) return found;
  const joined = at => isLetter.test(text[at - 1] ?? "") && isLetter.test(text[at] ?? "");
  for (const { 0: match, index } of text.matchAll(new RegExp(patterns.join("|"), "giu"))) {
    if (!joined(index) && !joined(index + match.length)) found.push([index, index + match.length]);
    if (found.length === maxMarks) break;
  }
  return found;
}

// removedFrom returns the [start, end] of what the pieces leave out of text, without the space around it.
function removedFrom(text, pieces) {
  const removed = [];
  let done = 0;
  for (const [start, length] of [...pieces.filter(Array.isArray).sort((a, b) => a[0] - b[0]), [text.length, 0]]) {
    const gap = text.slice(done, start);
    if (gap.trim()) removed.push([start - gap.trimStart().length, done + gap.trimEnd().length]);
    done = start + length;
  }
  return removed;
}

// assemble returns the forwarded text, and the [start, end] of what was added to it.
function assemble(original, pieces) {
  let text = "";
  const added = [];
  for (const piece of pieces) {
    if (Array.isArray(piece)) {
      text += original.slice(piece[0], piece[0] + piece[1]);
    } else {
      if (piece.trim()) added.push([text.length, text.length + piece.length]);
      text += piece;
    }
  }
  return { text, added };
}

// markUp wraps each of ranges in tag, and each of answers in a mark.
function markUp(text, tag, ranges, answers) {
  const all = document.createDocumentFragment();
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

// overview is a strip of the whole context, which shows where text was kept and where the answer lies.
function overview(length, removed, answers) {
  const map = el("div", "map");
  const add = (className, start, end, opacity) => {
    const { style } = map.appendChild(el("span", className));
    style.left = `min(${100 * start / length}%, 100% - ${className ? 6 : 1}px)`;
    if (!className) Object.assign(style, { width: `${100 * (end - start) / length}%`, opacity });
  };
  const kept = [[0, 0], ...removed].map(([, end], i) => [end, removed[i]?.[0] ?? length]);
  const stride = Math.ceil(kept.length / 300); // neighbours are drawn as one, as dark as they are dense
  for (let i = 0; i < kept.length; i += stride) {
    const group = kept.slice(i, i + stride), start = group[0][0], end = group.at(-1)[1];
    if (end > start) add("", start, end, group.reduce((sum, [from, to]) => sum + to - from, 0) / (end - start));
  }
  for (const [start] of answers) add("answer", start);
  return map;
}

// contextView shows what each system made of the original. forwarded has its pieces, or null; first is shown first.
function contextView([original, forwarded], references, systems, first) {
  const system = el("select", "", ...forwarded.map((pieces, i) => pieces && new Option(systems[i], i)));
  const side = el("select", "", new Option("Original, removed text struck out", "del"), new Option("Forwarded, added text marked", "ins"));
  const next = el("button", "", "Next answer");
  const caption = el("p", "quiet"), strip = el("div"), box = el("div", "text prompt");
  system.ariaLabel = "System";
  side.ariaLabel = "Text to show";
  box.tabIndex = 0;
  if (forwarded[first]) system.value = first;

  let current = 0;
  const reveal = () => {
    const marks = box.querySelectorAll("mark");
    next.hidden = marks.length < 2;
    box.scrollTop = marks.length ? marks[current++ % marks.length].offsetTop - box.clientHeight / 2 : 0;
  };
  const draw = () => {
    const pieces = forwarded[system.value], removed = removedFrom(original, pieces), answers = findAnswers(original, references);
    const { text, added } = assemble(original, pieces);
    const size = ranges => ranges.reduce((sum, [start, end]) => sum + end - start, 0);
    const characters = ranges => size(ranges).toLocaleString("en-US");
    caption.textContent = [
      `${systems[system.value]} removed ${characters(removed)} of ${characters([[0, original.length]])} characters`
        + (added.length ? ` and added ${characters(added)}.` : "."),
      size(added) > text.length / 10 && "It rewrote the text, so words are traced only roughly: see the forwarded text too.",
      "In the strip, what it kept is solid.",
      answers.length ? "The answer is highlighted." : "No reference occurs in the original.",
    ].filter(Boolean).join(" ");
    strip.replaceChildren(overview(original.length, removed, answers));
    box.replaceChildren(side.value === "del"
      ? markUp(original, "del", removed, answers)
      : markUp(text, "ins", added, findAnswers(text, references)));
    current = 0;
    requestAnimationFrame(reveal);
  };
  system.onchange = side.onchange = draw;
  next.onclick = reveal;
  draw();
  return el("div", "context", el("div", "line controls", system, side, next), caption, strip, box);
}

