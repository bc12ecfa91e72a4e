package extract

import (
	"slices"
	"strings"

	"contextbench/evaluator/internal/numeral"
	"contextbench/internal/reasoning"
	"contextbench/internal/text"
)

// None is the result of a reply that settles on no single option.
const None = -1

// Choice returns the index of the choice that reply settles on, which it may name by its letter or by its text.
func Choice(reply string, choices []string) int {
	reply = reasoning.ShortAnswer(reply)
	bare := func(s string) string { return strings.Trim(s, " \t\n.*") }
	if whole := bare(reply); len(whole) > 1 { // this keeps apart choices that differ only in their symbols
		if i := slices.IndexFunc(choices, func(choice string) bool { return bare(choice) == whole }); i >= 0 {
			return i
		}
	}
	// Numbers that are written as words are tried second, because ordinary prose has many of them.
	chosen := choose(reply, choices, func(s string) string { return numeral.Canonical(numeral.InSymbols(s)) })
	if chosen == None && slices.ContainsFunc(append([]string{reply}, choices...), func(s string) bool { return numeral.InDigits(s) != s }) {
		chosen = choose(reply, choices, func(s string) string { return numeral.Canonical(numeral.InDigits(numeral.InSymbols(s))) })
	}
	return chosen
}

// choose compares numbers in the form that respell gives them. It does not if that would make two choices equal, such as
// 3.1 and 3.10.
func choose(reply string, choices []string, respell func(string) string) int {
	names, written := make([][]string, len(choices)), map[string]string{}
	numeric := false
	for i, choice := range choices {
		choice = Plain(choice)
		name := respell(choice)
		if other, taken := written[name]; taken && other != choice {
			return choose(reply, choices, func(s string) string { return s })
		}
		names[i], written[name], numeric = []string{name}, choice, numeric || strings.ContainsFunc(name, text.IsDigit)
		if !strings.ContainsFunc(choice, text.IsDigit) { // whether words are respelt depends on their place
			names[i] = append(names[i], choice)
		}
	}
	if numeric {
		reply = respell(Plain(reply))
	}
	return decide(reply, names, min(len(choices), 26))
}

// Label returns the index of the label that reply settles on. Each label is given as its synonyms.
func Label(reply string, labels [][]string) int {
	return decide(reasoning.ShortAnswer(reply), labels, 0)
}

// decide returns the option of the strongest mention, and of the last among equally strong ones. After a correction,
// a weaker mention is enough. If the reply concludes nothing, the answer is the only option that it mentions and does
// not rule out, unless it says that it cannot tell.
func decide(reply string, names [][]string, letters int) int {
	p := read(Plain(reply))
	mentions := p.mentions(names, letters)
	best := mention{option: None}
	mentioned, ruledOut := make(map[int]bool), make(map[int]bool)
	retracted, scanned := false, 0
	for _, m := range mentions {
		retracted, scanned = retracted || p.retracts(scanned, m.from), m.from
		switch {
		case m.stance == rejected:
			ruledOut[m.option] = true
			if retracted && m.option == best.option {
				best = mention{option: None}
			}
		case m.stance == supposed:
		case m.stance <= concluded && !m.lettered && m.from > maxDistance && m.to < len(p.words)-maxDistance:
			// In the middle of a long reply, an option's words often occur by chance.
		case m.stance == passing:
			if m.marked || len(mentioned) > 0 && p.is(m.to, link) { // a bare letter can be a rival: A is dry, B is wet
				mentioned[m.option] = true
			}
		case m.strength() >= best.strength(), retracted && (m.lettered || m.stance > concluded || m.to == len(p.words)):
			best, retracted = m, false
		}
	}
	if best.stance > passing {
		return best.option
	}
	if letters > 0 && slices.ContainsFunc(p.words, func(w word) bool { return w.role&declining != 0 }) {
		return None
	}
	remaining := None
	for option := range mentioned {
		if !ruledOut[option] {
			if remaining != None || option == None {
				return None
			}
			remaining = option
		}
	}
	return remaining
}

// retracts reports whether a clause that starts among the given words takes back what was said.
func (p parsedText) retracts(from, to int) bool {
	for i := from; i < min(to, len(p.words)); i++ {
		apology := p.at(i).text == "sorry" && p.at(i+1).text == "for"
		if p.is(i, retracting) && !apology && (p.at(i).breakKind > noBreak || p.is(i-1, concluding|negating)) {
			return true
		}
	}
	return false
}

// A mention is a run of words that names an option, or None if it offers several.
type mention struct {
	option   int
	from, to int
	lettered bool
	// marked is false for a letter that may be something else, as in "vitamin C".
	marked bool
	// several is set for a list such as "A and B", whose option is the first.
	several bool
	// listed is set where the reply goes through the options, one to a line.
	listed bool
	stance stance
}

// strength ranks a mention. A letter ranks above a choice's text, because explanations often repeat the text of other
// choices. Text that is stated as the answer ranks as high as a letter.
func (m mention) strength() int {
	if m.lettered || m.stance == stated {
		return 2*int(m.stance) + 1
	}
	return 2 * int(m.stance)
}

func (p parsedText) mentions(names [][]string, letters int) []mention {
	known := indexNames(names)
	var all []mention
	for i := 0; i < len(p.words); {
		m, ok := p.mentionAt(i, known, letters)
		if !ok {
			i++
			continue
		}
		i = m.to
		if n := len(all); n == 0 || !p.merge(&all[n-1], m) {
			all = append(all, m)
		}
	}
	for _, m := range all {
		for i := m.from; i < m.to; i++ {
			p.words[i].role &^= declining | dismissing // "none of the above" may be an option
			if m.lettered {
				p.words[i].role = 0 // the letter A is no article
			}
		}
	}
	nextListed := 0
	for i := range all {
		m := &all[i]
		if ahead := p.nextInList(*m, all[i+1:]); ahead >= 0 {
			m.listed, nextListed = true, i+1+ahead
		} else {
			m.listed = i > 0 && i == nextListed
		}
		// In "the answer is A and B", the first option counts, as it does in MMLU-Pro's scorer.
		if m.stance = p.stanceOn(*m); m.several && m.stance != stated {
			m.option = None
		}
	}
	return all
}

// indexNames maps each name to its option, or to None if two options share it. A leading article may be left out.
func indexNames(names [][]string) *phrases[int] {
	known := new(phrases[int])
	for option, synonyms := range names {
		for _, name := range synonyms {
			words := split(Plain(name)).words
			forms := [][]word{words}
			if len(words) > 1 && slices.Contains([]string{"a", "an", "the"}, words[0].text) {
				forms = append(forms, words[1:])
			}
			for _, form := range forms {
				if held, isNew := known.entry(form); isNew || *held == option {
					*held = option
				} else {
					*held = None
				}
			}
		}
	}
	return known
}

func (p parsedText) mentionAt(i int, known *phrases[int], letters int) (mention, bool) {
	option, n := known.longest(p.words[i:])
	w := p.words[i]
	letter := int(w.text[0]) - 'a'
	if len(w.text) == 1 && 0 <= letter && letter < letters && (n < 2 || p.gap(i+1) != " ") {
		next, length := known.longest(p.words[i+1:])
		labels := length > 0 && next == letter // the letter's own text follows
		if labels && (p.text[w.start] < 'a' || !p.followsDirectly(i+1) && !w.formula) || p.isLetter(i) {
			marked := labels || p.is(i-1, optionNoun) || w.breakKind == lineBreak || strings.ContainsAny(p.gap(i+1), ")]*")
			return mention{option: letter, from: i, to: i + 1, lettered: true, marked: marked}, true
		}
	}
	determiner := n == 1 && w.text == "no" && p.followsDirectly(i+1) && !p.is(i+1, explaining|alternative|subject)
	return mention{option: option, from: i, to: i + n, marked: true}, n > 0 && option != None && !determiner
}

// followsDirectly reports whether only a space or a hyphen comes before word i.
func (p parsedText) followsDirectly(i int) bool {
	return i < len(p.words) && (p.gap(i) == " " || p.gap(i) == "-")
}

// isLetter reports whether a letter names an option, as opposed to being a word, a variable or part of an abbreviation.
func (p parsedText) isLetter(i int) bool {
	w, before, after := p.words[i], p.gap(i), p.gap(i+1)
	switch {
	case w.formula: // only a label, as in \boxed{(D) x = 2} or "Answer = D"
		first := !p.at(i-1).formula || p.at(i-1).text == "boxed"
		return first && strings.IndexAny(after, ").:") == 0 || !first && p.is(i-1, answerNoun|optionNoun)
	case i+1 < len(p.words) && (after == "-" || after == "." && len(p.at(i+1).text) == 1),
		i > 0 && (before == "-" || before == "." && len(p.at(i-1).text) == 1),
		strings.HasSuffix(before, "°"), strings.ContainsAny(prefix(after, 2), "=^+"):
		return false
	case !p.followsDirectly(i+1) || p.is(i-1, optionNoun) && w.breakKind == noBreak && p.text[w.start] < 'a':
		return p.text[w.start] < 'a' || i == 0 || p.is(i-1, link|answerNoun|optionNoun|choosing)
	case p.text[w.start] >= 'a':
		return w.text != "a" && w.text != "i" && p.is(i+1, explaining) && p.is(i-1, link|answerNoun)
	case w.text == "i":
		return p.at(i+1).text == "is" || p.is(i+1, explaining|alternative) || p.contrasts(i+1)
	case w.text == "a" && w.breakKind > noBreak && !strings.HasSuffix(before, ", "):
		verb := strings.HasSuffix(p.at(i+1).text, "s") && p.at(i+1).role != 0 // A seems, A fits
		return verb || p.is(i+1, link|modal|explaining|alternative|negating)
	}
	return true
}

// merge joins next to m where the two are one mention: "B) Paris", "Paris (B)", or a hedge such as "A or B".
func (p parsedText) merge(m *mention, next mention) bool {
	between := p.words[m.to:next.from]
	if n := len(between); n > 0 && between[n-1].role&optionNoun != 0 {
		between = between[:n-1]
	}
	breakKind, gap := p.at(m.to).breakKind, p.gap(m.to)
	adjacent, same := len(between) == 0, m.option == next.option
	listed := adjacent && m.lettered == next.lettered && strings.ContainsAny(gap, ",/&、") ||
		len(between) == 1 && between[0].role&alternative != 0
	switch {
	case breakKind == lineBreak || p.at(next.from).breakKind == lineBreak:
		return false
	case adjacent && m.lettered != next.lettered && (same || m.lettered && breakKind < sentenceBreak):
	case adjacent && next.lettered && !m.lettered && strings.HasSuffix(gap, "("):
		m.option = next.option
	case !listed || breakKind == sentenceBreak || breakKind == clauseBreak && !m.several && p.followsDirectly(next.to) && !p.is(next.to, alternative):
		return false // in "B, and C is wrong" a new clause starts
	case same:
	case strings.Contains(gap, "/") || !adjacent && between[0].role&concluding == 0:
		m.option = None
	default:
		m.several = true
	}
	m.to, m.lettered, m.marked = next.to, m.lettered || next.lettered, true
	return true
}
