package extract

import (
	"slices"
	"strings"
	"unicode"

	"contextbench/internal/text"
)

// A stance is how strongly a reply commits to an option where it mentions it.
type stance int

const (
	passing   stance = iota // option B concerns the tides
	concluded               // so it is B
	endorsed                // B is correct; I pick B
	opening                 // the reply starts with B, as its answer
	stated                  // the answer is B
	rejected  stance = -1   // not B; B is wrong
	supposed  stance = -2   // if it is B; is it B?
)

// reach bounds how many words around a mention are read, which keeps the work linear.
const reach = 24

// A leadIn is the small words that lead up to a mention, such as "is clearly option".
type leadIn struct {
	start  int  // its first word
	roles  role // of all its words
	linked bool // by a verb or a colon
}

func (p passage) leadInTo(i int) leadIn {
	in := leadIn{start: i}
	for ; in.start > max(0, i-reach); in.start-- {
		gap, pause := p.gap(in.start), p.at(in.start).pause
		introduced := strings.ContainsAny(gap, ":=>→")
		heading := p.is(in.start-1, answerNoun|link) && !strings.ContainsAny(gap, ".?!") &&
			(pause > noPause || strings.Contains(gap, "{"))
		if pause >= sentenceBreak && !introduced && !heading {
			break
		}
		in.linked = in.linked || introduced || heading
		inserted := p.is(in.start-1, concluding) && p.is(in.start-2, link) // "is therefore"
		if !inserted && !p.is(in.start-1, link|modal|filler|optionNoun|roughly) {
			break
		}
		in.roles |= p.at(in.start - 1).role
		in.linked = in.linked || p.is(in.start-1, link)
	}
	return in
}

// rolesBefore joins the roles of up to n words before word i, back to a pause of the given strength.
func (p passage) rolesBefore(i, n int, limit pause) (roles role) {
	for j := i - 1; j >= max(0, i-n); j-- {
		roles |= p.words[j].role
		if p.words[j].pause >= limit || limit == clauseBreak && p.is(j, concluding) {
			break
		}
	}
	return roles
}

// stanceOn reads the words around m.
func (p passage) stanceOn(m mention) stance {
	in := p.leadInTo(m.from)
	joined := p.at(in.start).pause == noPause && p.at(m.from).pause == noPause
	sentence, clause := p.rolesBefore(in.start, reach, sentenceBreak), p.rolesBefore(in.start, 8, clauseBreak)
	if !in.linked && p.at(in.start).pause > noPause {
		sentence, clause = 0, 0
	}
	verdict := p.verdictAfter(m)
	ends := m.lettered || !p.runsOn(m.to) || p.is(m.to, explaining)
	switch {
	case joined && p.is(in.start-1, excepting) && clause&dismissing != 0:
		return endorsed
	case joined && p.is(in.start-1, negating|faulting), p.dismissed(m),
		p.is(in.start-1, choosing|answerNoun) && p.is(in.start-2, negating|faulting) && p.at(in.start-1).pause == noPause:
		return rejected
	case clause&supposing != 0 || strings.HasPrefix(strings.TrimLeft(p.gap(m.to), ")*"), "?"):
		return supposed
	case in.roles&modal != 0 && p.at(m.to).text == "but": // it seems to be A, but
		return concluded
	case in.linked && sentence&answerNoun != 0 && p.introduces(m, in, clause, verdict):
		if in.roles&modal != 0 || !ends || !m.lettered && p.at(m.from).formula {
			return endorsed
		}
		return stated
	case !in.linked && p.is(m.from-1, answerNoun) && verdict == passing && p.endsSentence(m) && !m.listed:
		return endorsed // "Answer B."
	case verdict == rejected, verdict == endorsed && in.start > 0:
		return verdict
	case in.start == 0 && !m.listed && (verdict == endorsed || !p.isSubject(m)):
		return opening
	case m.listed:
		return verdict
	case p.is(in.start-1, choosing) && ends,
		m.lettered && m.to == len(p.words) && p.at(m.from).pause == lineBreak, // the last line, by itself
		in.linked && clause&approving != 0 && clause&(negating|faulting|reviewing) == 0 && ends:
		return endorsed
	case !in.linked && clause&negating != 0:
		return rejected
	case p.concludes(m, in), in.start == 0 && m.lettered && !p.runsOn(m.to) && m.option > 0: // a list of all options would open with A
		return concluded
	}
	return passing
}

// isSubject reports whether a sentence goes on to say something about m, as in "(A) is dry".
func (p passage) isSubject(m mention) bool {
	gap := p.gap(m.to)
	closed := strings.TrimLeft(gap, ")]*") == " " && unicode.IsLower(text.RuneAt(p.text, p.at(m.to).start))
	return (p.runsOn(m.to) || closed && !p.is(m.to, subject)) && !p.is(m.to, explaining)
}

// dismissed reports whether "none" or "neither" takes m in, with no "but" or "so" between them.
func (p passage) dismissed(m mention) bool {
	for i := m.from - 1; i >= max(0, m.from-2*reach) && p.at(i+1).pause < sentenceBreak; i-- {
		switch {
		case p.is(i, dismissing):
			return true
		case p.is(i, concluding|choosing|explaining) && !p.is(i, alternative), p.is(i, link) && i >= m.from-2,
			strings.Contains(p.gap(i+1), ";"):
			return false
		}
	}
	return false
}

// introduces reports whether a sentence that speaks of the answer gives m as that answer.
func (p passage) introduces(m mention, in leadIn, clause role, verdict stance) bool {
	direct := p.is(in.start-1, answerNoun)
	switch {
	case clause&reviewing != 0 && (!direct || p.is(in.start-2, reviewing)):
		return false
	case p.at(m.from).pause == lineBreak:
		return direct && verdict != rejected || !m.listed && verdict != rejected && clause&faulting == 0
	}
	// In "the answer is B, as the other day is Monday" the noun has already had its verb.
	for i := in.start - 1; !p.is(i, answerNoun); i-- {
		if p.is(i, link) && p.is(i-1, answerNoun) || strings.Contains(p.gap(i), ":") && p.is(i-1, answerNoun) {
			return false
		}
	}
	return true
}

// nextInList returns the index among later of a line for the option after m's, if m opens a line like it, or else -1.
func (p passage) nextInList(m mention, later []mention) int {
	if !p.opensLine(m) || m.lettered && p.at(m.from+1).pause == lineBreak {
		return -1
	}
	i := slices.IndexFunc(later[:min(len(later), reach)], func(next mention) bool {
		return next.lettered == m.lettered && p.opensLine(next)
	})
	if i < 0 || later[i].option != m.option+1 || p.at(later[i].from).pause != p.at(m.from).pause {
		return -1
	}
	// An answer may be followed by "Why the others are wrong:", or by the faults of the next option.
	if p.verdictAfter(m) == passing && (strings.Contains(p.gap(later[i].from), ":") || p.verdictAfter(later[i]) == rejected) {
		return -1
	}
	return i
}

func (p passage) opensLine(m mention) bool {
	return p.at(m.from).pause == lineBreak || p.is(m.from-1, optionNoun) && p.at(m.from-1).pause == lineBreak
}

// verdictAfter reads what is said of m: "is correct", "- wrong", or such a word at the end of m's own line.
func (p passage) verdictAfter(m mention) stance {
	i, verb := m.to, false
	for ; i < m.to+reach && p.at(i).pause < sentenceBreak && p.is(i, link|modal|filler); i++ {
		verb = true
	}
	inClause := p.at(m.to).pause == noPause && p.at(i).pause == noPause
	switch {
	case p.at(i).pause == lineBreak:
	case strings.Contains(p.gap(i), ":") && p.at(i+1).pause == lineBreak && p.at(i).text == "no":
		return rejected // a checklist: "Entailment: no"
	case inClause && p.is(i, negating) && !p.is(i+1, faulting) && (verb || !p.contrasts(i)):
		return rejected
	case !inClause && !verb && p.runsOn(i+1) && !p.is(i+1, explaining), p.at(i).pause == sentenceBreak && p.runsOn(i+1):
		// The word starts a phrase of its own: "B. Incorrect wiring caused it."
	case p.is(i, faulting) && (inClause || p.at(i).text != "false"):
		return rejected
	case p.is(i, approving) || p.is(i, answerNoun) && verb:
		return endorsed
	}
	if !p.opensLine(m) || !m.lettered {
		return passing
	}
	return p.verdictEndingLine(m)
}

func (p passage) verdictEndingLine(m mention) stance {
	last := m.to - 1
	for last < m.to+4*reach && p.at(last+1).pause < lineBreak {
		last++
	}
	switch {
	case m.from == 0 && p.at(last).pause == noPause: // "B, since the others are wrong"
		return passing
	case p.is(last, faulting) || p.is(last, approving) && p.is(last-1, negating):
		return rejected
	case p.is(last, approving):
		return endorsed
	}
	return passing
}

// contrasts reports whether word i is a negation of what follows it, as in "B not C".
func (p passage) contrasts(i int) bool {
	return p.at(i).text == "not" && len(p.at(i+1).text) == 1 || p.at(i).text == "rather" || p.at(i).text == "instead"
}

// concludes reports whether m ends a sentence that leads to it, or stands alone at the end of the reply.
func (p passage) concludes(m mention, in leadIn) bool {
	if m.to == len(p.words) && (p.at(in.start).pause >= sentenceBreak || m.lettered && p.at(in.start).pause > noPause) {
		return true
	}
	ledTo := in.linked || p.is(in.start-1, concluding)
	endsClause := p.at(m.to).pause >= clauseBreak || p.is(m.to, explaining)
	if m.lettered {
		compared := p.isSubject(m) && slices.Contains([]string{"and", "but"}, p.at(in.start-1).text)
		return ledTo && (endsClause || m.marked && !compared)
	}
	inferred := p.rolesBefore(m.from, reach, sentenceBreak)&concluding != 0
	emphasized := strings.HasSuffix(p.gap(m.from), "**") && p.at(m.from).pause < lineBreak
	measured := text.IsDigit(text.RuneAt(p.at(m.from).text, 0)) && p.runsOn(m.to) && p.at(m.to+1).pause >= sentenceBreak // is 7 metres.
	return ledTo && endsClause && inferred || in.linked && (p.endsSentence(m) || measured) || emphasized
}

func (p passage) endsSentence(m mention) bool {
	return p.at(m.to).pause >= sentenceBreak && !strings.Contains(p.gap(m.to), ":")
}
