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

// maxDistance limits how many words around a mention are read, which keeps the time linear.
const maxDistance = 24

// A leadIn is the small words that lead up to a mention, such as "is clearly option".
type leadIn struct {
	start  int  // its first word
	roles  role // of all its words
	linked bool // by a verb or a colon
}

func (p parsedText) leadInTo(i int) leadIn {
	in := leadIn{start: i}
	for ; in.start > max(0, i-maxDistance); in.start-- {
		gap, breakKind := p.gap(in.start), p.at(in.start).breakKind
		introduced := strings.ContainsAny(gap, ":=>→")
		heading := p.is(in.start-1, answerNoun|link) && !strings.ContainsAny(gap, ".?!") &&
			(breakKind > noBreak || strings.Contains(gap, "{"))
		if breakKind >= sentenceBreak && !introduced && !heading {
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

// rolesBefore combines the roles of up to n words before word i. It stops at a break that is at least as strong as limit.
func (p parsedText) rolesBefore(i, n int, limit breakKind) (roles role) {
	for j := i - 1; j >= max(0, i-n); j-- {
		roles |= p.words[j].role
		if p.words[j].breakKind >= limit || limit == clauseBreak && p.is(j, concluding) {
			break
		}
	}
	return roles
}

// stanceOn decides from the words around m how strongly the reply commits to that option.
func (p parsedText) stanceOn(m mention) stance {
	in := p.leadInTo(m.from)
	joined := p.at(in.start).breakKind == noBreak && p.at(m.from).breakKind == noBreak
	sentence, clause := p.rolesBefore(in.start, maxDistance, sentenceBreak), p.rolesBefore(in.start, 8, clauseBreak)
	if !in.linked && p.at(in.start).breakKind > noBreak {
		sentence, clause = 0, 0
	}
	verdict := p.verdictAfter(m)
	ends := m.lettered || !p.followsDirectly(m.to) || p.is(m.to, explaining)
	switch {
	case joined && p.is(in.start-1, excepting) && clause&dismissing != 0:
		return endorsed
	case joined && p.is(in.start-1, negating|faulting), p.dismissed(m),
		p.is(in.start-1, choosing|answerNoun) && p.is(in.start-2, negating|faulting) && p.at(in.start-1).breakKind == noBreak:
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
		m.lettered && m.to == len(p.words) && p.at(m.from).breakKind == lineBreak, // the last line, by itself
		in.linked && clause&approving != 0 && clause&(negating|faulting|reviewing) == 0 && ends:
		return endorsed
	case !in.linked && clause&negating != 0:
		return rejected
	case p.concludes(m, in), in.start == 0 && m.lettered && !p.followsDirectly(m.to) && m.option > 0: // a list of all options would open with A
		return concluded
	}
	return passing
}

// isSubject reports whether a sentence goes on to say something about m, as in "(A) is dry".
func (p parsedText) isSubject(m mention) bool {
	gap := p.gap(m.to)
	closed := strings.TrimLeft(gap, ")]*") == " " && unicode.IsLower(text.RuneAt(p.text, p.at(m.to).start))
	return (p.followsDirectly(m.to) || closed && !p.is(m.to, subject)) && !p.is(m.to, explaining)
}

// dismissed reports whether an earlier "none" or "neither" applies to m. A word such as "but" or "so" between them ends
// its effect.
func (p parsedText) dismissed(m mention) bool {
	for i := m.from - 1; i >= max(0, m.from-2*maxDistance) && p.at(i+1).breakKind < sentenceBreak; i-- {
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
func (p parsedText) introduces(m mention, in leadIn, clause role, verdict stance) bool {
	direct := p.is(in.start-1, answerNoun)
	switch {
	case clause&reviewing != 0 && (!direct || p.is(in.start-2, reviewing)):
		return false
	case p.at(m.from).breakKind == lineBreak:
		return direct && verdict != rejected || !m.listed && verdict != rejected && clause&faulting == 0
	}
	// In "the answer is B, as the other day is Monday", the first "is" belongs to "answer", so the second gives no
	// answer.
	for i := in.start - 1; !p.is(i, answerNoun); i-- {
		if p.is(i, link) && p.is(i-1, answerNoun) || strings.Contains(p.gap(i), ":") && p.is(i-1, answerNoun) {
			return false
		}
	}
	return true
}

// nextInList checks whether m is one line of a list that goes through the options. It returns the index in later of the
// line for the next option, or -1.
func (p parsedText) nextInList(m mention, later []mention) int {
	if !p.opensLine(m) || m.lettered && p.at(m.from+1).breakKind == lineBreak {
		return -1
	}
	i := slices.IndexFunc(later[:min(len(later), maxDistance)], func(next mention) bool {
		return next.lettered == m.lettered && p.opensLine(next)
	})
	if i < 0 || later[i].option != m.option+1 || p.at(later[i].from).breakKind != p.at(m.from).breakKind {
		return -1
	}
	// An answer may be followed by "Why the others are wrong:", or by the faults of the next option.
	if p.verdictAfter(m) == passing && (strings.Contains(p.gap(later[i].from), ":") || p.verdictAfter(later[i]) == rejected) {
		return -1
	}
	return i
}

func (p parsedText) opensLine(m mention) bool {
	return p.at(m.from).breakKind == lineBreak || p.is(m.from-1, optionNoun) && p.at(m.from-1).breakKind == lineBreak
}

// verdictAfter reads what is said of m: "is correct", "- wrong", or such a word at the end of m's own line.
func (p parsedText) verdictAfter(m mention) stance {
	i, verb := m.to, false
	for ; i < m.to+maxDistance && p.at(i).breakKind < sentenceBreak && p.is(i, link|modal|filler); i++ {
		verb = true
	}
	inClause := p.at(m.to).breakKind == noBreak && p.at(i).breakKind == noBreak
	switch {
	case p.at(i).breakKind == lineBreak:
	case strings.Contains(p.gap(i), ":") && p.at(i+1).breakKind == lineBreak && p.at(i).text == "no":
		return rejected // a checklist: "Entailment: no"
	case inClause && p.is(i, negating) && !p.is(i+1, faulting) && (verb || !p.contrasts(i)):
		return rejected
	case !inClause && !verb && p.followsDirectly(i+1) && !p.is(i+1, explaining), p.at(i).breakKind == sentenceBreak && p.followsDirectly(i+1):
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

func (p parsedText) verdictEndingLine(m mention) stance {
	last := m.to - 1
	for last < m.to+4*maxDistance && p.at(last+1).breakKind < lineBreak {
		last++
	}
	switch {
	case m.from == 0 && p.at(last).breakKind == noBreak: // "B, since the others are wrong"
		return passing
	case p.is(last, faulting) || p.is(last, approving) && p.is(last-1, negating):
		return rejected
	case p.is(last, approving):
		return endorsed
	}
	return passing
}

// contrasts reports whether word i is a negation of what follows it, as in "B not C".
func (p parsedText) contrasts(i int) bool {
	return p.at(i).text == "not" && len(p.at(i+1).text) == 1 || p.at(i).text == "rather" || p.at(i).text == "instead"
}

// concludes reports whether m is the conclusion of a sentence, or stands alone at the end of the reply.
func (p parsedText) concludes(m mention, in leadIn) bool {
	if m.to == len(p.words) && (p.at(in.start).breakKind >= sentenceBreak || m.lettered && p.at(in.start).breakKind > noBreak) {
		return true
	}
	ledTo := in.linked || p.is(in.start-1, concluding)
	endsClause := p.at(m.to).breakKind >= clauseBreak || p.is(m.to, explaining)
	if m.lettered {
		compared := p.isSubject(m) && slices.Contains([]string{"and", "but"}, p.at(in.start-1).text)
		return ledTo && (endsClause || m.marked && !compared)
	}
	inferred := p.rolesBefore(m.from, maxDistance, sentenceBreak)&concluding != 0
	emphasized := strings.HasSuffix(p.gap(m.from), "**") && p.at(m.from).breakKind < lineBreak
	measured := text.IsDigit(text.RuneAt(p.at(m.from).text, 0)) && p.followsDirectly(m.to) && p.at(m.to+1).breakKind >= sentenceBreak // is 7 metres.
	return ledTo && endsClause && inferred || in.linked && (p.endsSentence(m) || measured) || emphasized
}

func (p parsedText) endsSentence(m mention) bool {
	return p.at(m.to).breakKind >= sentenceBreak && !strings.Contains(p.gap(m.to), ":")
}
