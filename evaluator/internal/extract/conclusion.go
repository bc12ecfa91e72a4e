package extract

import (
	"regexp"
	"slices"
	"strings"

	"contextbench/evaluator/internal/latex"
	"contextbench/internal/text"
)

// maxSentences bounds how far back a conclusion is sought.
const maxSentences = 8

// conclusion returns the value that a reply with no statement of its answer arrives at. That is its last sentence's,
// unless that only repeats the problem or the first sentence has already answered the question.
func (q Problem) conclusion(s string) string {
	s = strings.TrimSpace(s)
	if value := headline(s); value != "" {
		return value
	}
	if value := soleValue(s); value != "" && (!strings.Contains(value, "\n") || !strings.ContainsAny(s, figures)) {
		return value
	}
	last := strings.LastIndexAny(s, figures)
	if last < 0 {
		last = len(s)
	}
	asked := q.asked()
	var best claim
	tail := sentences(s[max(0, last-window):min(len(s), last+window/4)])
	for _, sentence := range slices.Backward(tail[max(0, len(tail)-maxSentences):]) {
		if c := asked.claimOf(sentence); c.value != "" && (best.value == "" || c.outweighs(best)) {
			best = c
		}
		if best.value != "" && (best.doubt <= fresh || best.inferred) {
			break
		}
	}
	if opening := sentences(prefix(s, window)); len(opening) > 1 && !best.inferred {
		first, rest := asked.claimOf(opening[0]), s[len(opening[0]):]
		answered := (first.answers || first.others == 0) && first.echo > max(best.echo, first.others) && min(first.doubt, best.doubt) > worked &&
			!text.Occurs(rest, first.value)
		if first.value != "" && first.doubt < aside && (answered || explanation.MatchString(prefix(rest, 80))) &&
			!read(prefix(rest, window)).retracts(0, window) {
			return first.value
		}
	}
	return best.value
}

const figures = "0123456789π∞½⅓⅔¼¾"

var (
	sentence   = regexp.MustCompile(`(?s:\\\[.*?\\\]|[^\n])*?(?:[.!?] |\n|$)`)
	stepNumber = regexp.MustCompile(`(?m)^[ #*]*(?:\d\d?\. |Step \d+)`)
	// explanation opens a sentence that gives the grounds for the one before.
	explanation = regexp.MustCompile(`^\W*(?i:(?:this|that|it)(?: \w+)?(?:'s| is| was)? (?:because|\w+ (?:by|from|as))\b|` +
		`(?:i|we) \w+ (?:this|that|it) (?:by|from)\b|here(?:'s| is) (?:how|why|the)|(?:explanation|breakdown|working|check)\W*:)`)
)

// sentences splits s. It keeps a displayed formula whole, and blanks the numbers of steps.
func sentences(s string) []string {
	if strings.Contains(s, "\n2. ") || strings.Contains(s, "Step ") {
		s = stepNumber.ReplaceAllStringFunc(s, func(number string) string { return strings.Repeat(" ", len(number)) })
	}
	return slices.DeleteFunc(sentence.FindAllString(s, -1), func(s string) bool { return strings.TrimSpace(s) == "" })
}

// headline returns the answer of a reply that gives it first, alone or as its only number in bold, and then explains.
func headline(s string) string {
	first, rest, _ := strings.Cut(s, "\n")
	if len(first) > window || read(prefix(rest, window)).retracts(0, window) {
		return ""
	}
	working := strings.ContainsAny(strings.Trim(first, "*"), "=+*") || strings.HasSuffix(first, ".")
	if value := soleValue(first); value != "" && !working && proseWord.MatchString(rest) {
		return value
	}
	marked := bold.FindAllStringSubmatch(first, 2)
	if len(marked) == 1 && !strings.Contains(rest, "**") && !strings.Contains(marked[0][1], ":") {
		if runs := mathRuns(marked[0][1]); len(runs) == 1 && runs[0].start == 0 {
			return runs[0].value()
		}
	}
	return ""
}

// soleValue returns s if it is nothing but mathematics.
func soleValue(s string) string {
	s = strings.TrimLeft(strings.TrimRight(s, " *.\n"), " *")
	if len(s) > window || len(s) > 1 && !strings.ContainsAny(s, `0123456789\^+`) || !latex.Valid(s) {
		return ""
	}
	if runs := mathRuns(s); len(runs) > 0 && (runs[0].start > 0 || runs[conjoined(s, runs)-1].end < len(s)) {
		return ""
	}
	return s
}

// verbalConclusion returns the words in bold on the last line of s, or else those after its last "is".
func verbalConclusion(s string) string {
	s = suffix(strings.TrimSpace(s), window)
	line := s[strings.LastIndexByte(s, '\n')+1:]
	if marked := bold.FindAllStringSubmatch(line, -1); marked != nil {
		return verbal(marked[len(marked)-1][1])
	}
	if i := strings.LastIndex(line, " is "); i >= 0 {
		line = line[i+len(" is "):]
	}
	return verbal(line)
}
