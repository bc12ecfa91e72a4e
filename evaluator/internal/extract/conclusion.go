package extract

import (
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/evaluator/internal/numeral"
	"contextbench/evaluator/internal/porter"
	"contextbench/internal/text"
)

// A rank says how likely a value is to be the answer, from the words next to it. A lower rank is more likely.
type rank int

const (
	emphasized rank = iota // it is in bold, or is a sentence by itself
	computed               // it follows an equals sign
	novel                  // the problem does not give it
	predicate              // the problem gives it, but it follows a verb such as "is"
	given                  // the problem gives it, or it is written in words
	aside                  // it is in brackets, or given and after a preposition: "$64 for the 16 glasses"
)

// A candidate is a value in a reply that has no statement of its answer.
type candidate struct {
	value    string
	rank     rank
	clause   string
	sentence string
	line     int // the position of the sentence in the reply, from 0
	// sharedWords has a bit for each of the question's words that the value's clause repeats.
	sharedWords uint64
	// answers is set if the clause restates the question. It must consist mostly of the question's words, and either have
	// most of those words or have no others.
	answers bool
}

// These limit how far back from the end of a reply we look, and how many values of a sentence.
const maxSentences, maxValues = 8, 8

const figures = "0123456789π∞½⅓⅔¼¾"

// conclusion returns the value that a reply arrives at. That is its last value, unless an earlier one outranks it.
func (q Problem) conclusion(s string) string {
	s = strings.TrimSpace(s)
	if value := soleValue(s); value != "" && (!strings.Contains(value, "\n") || !strings.ContainsAny(s, figures)) {
		return value
	}
	q.Question = numeral.InDigits(suffix(q.Question, window))
	questionSentence := q.Question
	for _, sentence := range sentences(q.Question) {
		if strings.Contains(sentence, "?") {
			questionSentence = sentence
		}
	}
	if last := strings.LastIndexAny(s, figures); len(s) > 2*window {
		s = sentence.FindString(s[:window]) + "\n" + suffix(prefix(s, last+window/4), window)
	}
	var all []candidate
	lines := sentences(withoutDates(strings.ReplaceAll(s, "i.e.", "that is"), questionSentence))
	for i, line := range lines {
		if i > 0 && i < len(lines)-maxSentences {
			continue
		}
		if at := inference.FindStringSubmatchIndex(line); at != nil {
			// The values before this inference were only steps towards it, unless the reply opened with its answer.
			line, all = line[at[2]:], slices.DeleteFunc(all, func(c candidate) bool { return c.line > 0 || c.rank > emphasized })
		}
		all = append(all, q.candidates(line, i, questionSentence)...)
	}
	if len(all) == 0 {
		return ""
	}
	rest := strings.Join(lines[1:], " ")
	corrected := read(rest).retracts(0, window)
	best := len(all) - 1
	for i := best - 1; i >= 0; i-- {
		c, later := all[i], all[best]
		if c.rank < aside && (c.outranks(later) || !corrected && (c.answersFirst(later, rest) || isBreakdown(all[i:], best-i))) {
			best = i
		}
	}
	return all[best].value
}

// compare is positive if c repeats more of the question's words than other does.
func (c candidate) compare(other candidate) int {
	return bits.OnesCount64(c.sharedWords) - bits.OnesCount64(other.sharedWords)
}

// outranks reports whether c is more likely to be the answer than a later value.
func (c candidate) outranks(later candidate) bool {
	switch {
	case c.line == later.line:
		return c.rank < later.rank && (later.rank > predicate || c.rank == emphasized)
	case later.rank <= novel:
		return false
	case c.compare(later) != 0 && (c.answers || later.answers && later.rank < aside):
		return c.compare(later) > 0
	}
	return c.rank <= novel || later.rank == aside
}

// answersFirst reports whether c opens the reply as its answer, so that the rest only explains it.
func (c candidate) answersFirst(later candidate, rest string) bool {
	standsOut := c.rank == emphasized && (!strings.Contains(c.sentence, "**") || !strings.Contains(rest, "**"))
	return c.line == 0 && later.line > 0 && later.rank > emphasized && (standsOut || explanation.MatchString(rest) ||
		c.answers && c.compare(later) > 0 && c.rank == novel && later.rank != computed && !text.Occurs(rest, c.value))
}

// isBreakdown reports whether values[part] is only a part of values[0], and not the part that the question asks for.
// Either the reply says so, or the parts add up to the whole. Outside a list, a given value before the part is not
// added, because "50, less 20, is 30" is a subtraction.
func isBreakdown(values []candidate, part int) bool {
	whole, first, c := values[0], values[1], values[part]
	workedOut := c.rank == computed || c.rank < min(whole.rank, novel) || first.line == whole.line && c.line > first.line
	if workedOut || c.sharedWords&^whole.sharedWords != 0 || len(values) > maxValues {
		return false
	}
	// A list of parts has a mark before it. If the whole has the same mark, it is only another line of that list.
	mark := listWords.FindString(first.sentence[:max(0, strings.LastIndex(first.sentence, first.value))])
	listed := mark != "" && (first.line == whole.line || mark != listWords.FindString(whole.sentence)) && !remainder.MatchString(c.clause)
	sums := []float64{c.number()}
	for i, other := range values {
		if i > part || 0 < i && i < part && (other.rank <= novel || listed) {
			for _, sum := range sums {
				sums = append(sums, sum+other.number())
			}
		}
	}
	addsUp := slices.ContainsFunc(sums[1:], func(sum float64) bool { return math.Abs(sum-whole.number()) < 1e-6 })
	return addsUp && listed || whole.compare(c) > 0 && (addsUp || first.line == c.line && partWords.MatchString(c.sentence))
}

var nonNumeric = strings.NewReplacer("$", "", "€", "", "£", "", ",", "", "%", "", `\`, "", " ", "")

// number returns NaN if the value is not a plain number.
func (c candidate) number() float64 {
	if n, err := strconv.ParseFloat(nonNumeric.Replace(numeral.Scaled(lastSide(c.value))), 64); err == nil {
		return n
	}
	return math.NaN()
}

var (
	inference = regexp.MustCompile(`(?i)^.*\b(so|therefore|thus|hence|leaving|leaves|giving|gives|making|for a total|` +
		`left with|(?:and|then|s?he|they) end(?:s|ed)? (?:up )?with)\b.*[` + figures + `]`)
	// reason starts a clause that explains the one before it, and explanation a sentence that does.
	reason      = regexp.MustCompile(`(?i)\bbecause\b|\w,? since\b|, (?:as|given|based on|including (?:the )?\$?\d+|which (?:is \w+ |comes )(?:by|from))\b`)
	explanation = regexp.MustCompile(`^\W*(?i:(?:this|that|it)(?: \w+)?(?:'s| is| was)? (?:because|\w+ (?:by|from|as))\b|` +
		`(?:i|we) \w+ (?:this|that|it) (?:by|from)\b|here(?:'s| is) (?:how|why|the)|(?:explanation|breakdown|working|check)\W*:)`)
	partWords    = regexp.MustCompile(`(?i)\b(?:(?:includes?|included|including) (?:the )?\$?\d+|(?:of|among) (?:which|whom|these|those|them)|consist\w+ of|compris\w+|made up of)\b`)
	listWords    = regexp.MustCompile(`(?i)[:—–|]|^\W*[-*•] | - |\b(?:that(?: is|'s| was| means)|these are|namely|split)|, with\b|` + partWords.String())
	remainder    = regexp.MustCompile(`(?i)\b(?:less|minus|left|remain\w*|rest|net|kept|keeps?)\b`)
	endsInResult = regexp.MustCompile(`= ?[^ a-z)]+\s*$`)
	clauseEnd    = regexp.MustCompile(`[,;:] | and | [-–—] `)
)

// candidates returns the values in one sentence. It leaves out those that only give the reason for another value.
func (q Problem) candidates(sentence string, line int, questionSentence string) (found []candidate) {
	s := numeral.InDigits(unformatted(sentence))
	if at := reason.FindStringIndex(s); at != nil && strings.ContainsAny(s[:at[0]+1], figures) && !endsInResult.MatchString(s) {
		s = s[:at[0]+1]
	}
	if !strings.ContainsAny(s, figures) {
		return nil
	}
	asked, runs, start := topic(questionSentence), mathRuns(s), 0
	runs = runs[max(0, len(runs)-maxValues):]
	for i, r := range runs {
		clause := s[start:] // it ends at the first break before the next value
		if i+1 < len(runs) {
			if at := clauseEnd.FindStringIndex(s[r.end:runs[i+1].start]); at != nil {
				clause, start = s[start:r.end+at[0]], r.end+at[1]
			}
		}
		spelled := !strings.Contains(sentence, strings.Trim(r.text, "$")) && !strings.ContainsAny(r.text, ` \`)
		c := candidate{value: r.value(), rank: q.rankOf(s, r, spelled, questionSentence), clause: clause, sentence: sentence, line: line}
		words := topic(clause)
		for bit, stem := range asked {
			if slices.Contains(words, stem) {
				c.sharedWords |= 1 << bit
			}
		}
		shared := bits.OnesCount64(c.sharedWords)
		c.answers = 2*shared > len(words) && (2*shared > len(asked) || shared == len(words))
		if isBold(sentence, c.value) || soleValue(sentence) != "" && !strings.ContainsAny(s, `=+*`) && !strings.HasSuffix(strings.TrimSpace(s), ".") {
			c.rank = emphasized
		} else if !proseWord.MatchString(sentence) {
			c.sharedWords, c.answers = math.MaxUint64, true
		}
		if !strings.HasSuffix(s[:r.start], "not ") && (!spelled || c.rank < aside) {
			found = append(found, c)
		}
	}
	return found
}

// isBold reports whether sentence has value alone in bold, other than in a heading.
func isBold(sentence, value string) bool {
	return slices.ContainsFunc(bold.FindAllStringSubmatch(sentence, -1), func(match []string) bool {
		runs := mathRuns(match[1])
		return len(runs) == 1 && runs[0].value() == value && !strings.HasSuffix(match[1], ":")
	})
}

var outOf = regexp.MustCompile(`\d (?:out )?of (?:the )?$`)

func (q Problem) rankOf(s string, r run, spelled bool, questionSentence string) rank {
	lead := s[:r.start]
	before := read(suffix(lead, 40))
	n := len(before.words)
	previous := before.at(n - 1).text
	repeats := func(problem string) bool { return text.Occurs(problem, r.text) }
	isGiven := spelled || repeats(q.Question) || repeats(q.Context)
	linked := before.is(n-1, link) && before.at(n-2).text != "there" || previous == "of" && before.at(n-3).text == "a" ||
		previous == "to" && slices.Contains([]string{"came", "comes", "up", "amounted", "amounts", "equal"}, before.at(n-2).text)
	switch {
	case strings.Count(lead, "(") > strings.Count(lead, ")"),
		r.text[0] == '(' && !strings.Contains(r.text, ",") && !endsInResult.MatchString(r.text):
		return aside
	case strings.HasSuffix(strings.TrimRight(lead, " "), "=") || strings.Contains(r.text, "="):
		return computed
	case outOf.MatchString(before.text):
		return aside
	case !isGiven && previous != "the":
		return novel
	case linked && !repeats(questionSentence):
		return predicate
	case !linked && (isGiven && before.is(n-1, preposition|alternative) || !spelled && repeats(questionSentence)):
		return aside
	}
	return given
}

var questionWords = strings.Fields("how many much what who did had has have there will his her their its they come comes came")

// topic returns the stems of the words that say what s is about.
func topic(s string) []string {
	var stems []string
	for _, w := range read(s).words {
		if w.role == 0 && len(w.text) > 2 && !text.IsDigit(text.RuneAt(w.text, 0)) && !slices.Contains(questionWords, w.text) {
			stems = append(stems, porter.Stem(w.text))
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

var (
	sentence   = regexp.MustCompile(`(?s:\\\[.*?\\\]|[^\n])*?(?:[.!?] |\n|$)`)
	stepNumber = regexp.MustCompile(`(?m)^[ #*]*(?:\d\d?\. |Step \d+)`)
)

// sentences splits s. It keeps a displayed formula whole, and leaves out the numbers of steps.
func sentences(s string) []string {
	if strings.Contains(s, "\n2. ") || strings.Contains(s, "Step ") {
		s = stepNumber.ReplaceAllString(s, "")
	}
	return slices.DeleteFunc(sentence.FindAllString(s, -1), func(s string) bool { return strings.TrimSpace(s) == "" })
}
