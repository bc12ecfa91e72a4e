package extract

import (
	"encoding/json"
	"regexp"
	"strings"

	"contextbench/evaluator/internal/latex"
	"contextbench/evaluator/internal/numeral"
	"contextbench/internal/boxed"
	"contextbench/internal/text"
)

// These bound the bytes that are read for one statement of an answer, and the statements tried.
const (
	window        = 2000
	maxStatements = 100
)

// A Problem is what reading a reply needs to know of the task.
type Problem struct {
	// A number that the problem gives is less likely to be the answer.
	Context, Question string
	// Verbal is set where the answer is a word, such as "east".
	Verbal bool
	// LocalNumbers reads 2.125 as thousands and 2,5 as a decimal.
	LocalNumbers bool
}

// Value returns the last answer that reply states, as LaTeX or plain text, or "" if it has none. A box comes first,
// then a statement such as "the answer is", then the value that the reply arrives at.
func (q Problem) Value(reply string) string {
	reply = numeral.InSymbols(Plain(fromJSON(reply)))
	if q.LocalNumbers {
		reply = localNumber.ReplaceAllStringFunc(reply, englishNumber)
	}
	boxed, end := boxed.Last(reply)
	p := read(reply[end:])
	if boxed != "" {
		return q.afterBox(p, boxed)
	}
	if value, at := q.lastStatement(p, true); value != "" {
		return q.unlessRetracted(p, at, value)
	}
	if marked := hashLine.FindAllStringSubmatch(suffix(reply, window), -1); marked != nil {
		return marked[len(marked)-1][1]
	}
	if q.Verbal {
		return verbalConclusion(reply)
	}
	return q.conclusion(reply)
}

// hashLine is how GSM8K's own solutions end.
var hashLine = regexp.MustCompile(`(?m)#### *(-?\$?` + latex.Number + `) *$`)

func suffix(s string, n int) string { return s[max(0, len(s)-n):] }

// afterBox lets the words that follow the last box replace it only if they mean to.
func (q Problem) afterBox(p passage, boxed string) string {
	value, at := q.lastStatement(p, p.retracts(0, len(p.words)))
	rounded := p.is(at+1, roughly) || p.is(at+2, roughly) || strings.Contains(boxed, `\`) && strings.Contains(value, ".")
	if value != "" && (p.retracts(0, at) || p.is(at-1, final) && !rounded) {
		return value
	}
	return boxed
}

// unlessRetracted replaces a value stated at word i by the conclusion of a later correction. A check that comes to
// the value again corrects nothing.
func (q Problem) unlessRetracted(p passage, i int, value string) string {
	for j := len(p.words) - 1; j > i && !q.Verbal; j-- {
		if p.retracts(j, j+1) {
			rest := p.text[p.words[j].start:]
			confirms := p.rolesBefore(min(j+6, len(p.words)), 6, lineBreak)&reviewing != 0 && text.Occurs(rest, value)
			if corrected := q.conclusion(rest); corrected != "" && !confirms {
				return corrected
			}
			break
		}
	}
	return value
}

var answerMember = regexp.MustCompile(`(?i)"(?:final[_ ]?)?answer"\s*:\s*("(?:[^"\\]|\\.)*"|[^\s,}]+)`)

// fromJSON rewrites the last "answer" member of a JSON reply as a statement. The JSON around it may be broken.
func fromJSON(reply string) string {
	if !strings.Contains(reply, `":`) {
		return reply
	}
	members := answerMember.FindAllStringSubmatch(reply, -1)
	if members == nil {
		return reply
	}
	value := members[len(members)-1][1]
	// Models often leave LaTeX unescaped, and JSON would read \frac and \boxed as control characters.
	var decoded string
	if json.Unmarshal([]byte(value), &decoded) != nil || strings.ContainsAny(decoded, "\b\f\t\r") {
		decoded = strings.Trim(value, `"`)
	}
	return "The final answer: " + decoded
}

var (
	localNumber   = regexp.MustCompile(`\d+(?:(?:[.,]|\{,\})\d+)+`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:[.,]\d{3})+|(?:,\d{2})+,\d{3})`)
)

// englishNumber takes a point or comma before three digits to group them, and any other to start the decimals.
func englishNumber(number string) string {
	number = strings.ReplaceAll(number, "{,}", ",")
	whole := groupedDigits.FindString(number)
	if isDigit(runeAt(number, len(whole))) {
		whole = ""
	}
	return strings.NewReplacer(".", "", ",", "").Replace(whole) + strings.Replace(number[len(whole):], ",", ".", 1)
}

// lastStatement returns the value of the last "the answer is" or "Answer:" that has one, and the noun's position.
// With inSentence, the value may be anywhere in the sentence that follows a colon.
func (q Problem) lastStatement(p passage, inSentence bool) (value string, at int) {
	limit, tried := len(p.text), 0
	for i := len(p.words) - 1; i >= 0 && tried < maxStatements; i-- {
		if !p.is(i, answerNoun) || p.is(i+1, answerNoun) && p.gap(i+1) == "" {
			continue
		}
		start, colon := p.statementAfter(i)
		if start >= 0 && start < limit && p.rolesBefore(i, 3, clauseBreak)&(reviewing|supposing|faulting) == 0 {
			if value := q.stated(prefix(p.text[start:limit], window), colon && inSentence, i == 0); value != "" {
				return value, i
			}
		}
		limit, tried = p.words[i].start, tried+1
	}
	return "", 0
}

// statementAfter returns the offset at which the answer starts after the noun at word i, or -1 if nothing links them.
func (p passage) statementAfter(i int) (start int, colon bool) {
	start = -1
	for j := i + 1; j < i+reach/2; j++ {
		gap := p.gap(j)
		k := strings.IndexAny(gap, ":=>\n")
		if k >= 0 && !strings.ContainsAny(gap[:k], `.$\(`) && (gap[k] == ':' || j == i+1 || start >= 0) {
			return p.at(j-1).end + k + 1, true
		}
		leadsOn := p.is(j, link|filler|roughly|concluding) && len(p.at(j).text) > 1 // "a" may be a variable
		switch {
		case p.at(j).pause >= sentenceBreak, start >= 0 && !leadsOn:
			return start, false
		case start >= 0 || p.is(j, link):
			start = p.at(j).end
		case isDigit(runeAt(p.at(j).text, 0)):
			return -1, false
		}
	}
	return start, false
}

var numberedSteps = regexp.MustCompile(`(?s)^1[.)] .*\n2[.)] `)

// stated reads the answer that s starts with. After a colon it may be a sentence, unless the colon opens the reply:
// then it introduces the working.
func (q Problem) stated(s string, colon, opens bool) string {
	s, _, _ = strings.Cut(strings.TrimLeft(s, " \t\n*_`\""), "</")
	if q.Verbal {
		return verbal(s)
	}
	if opens && numberedSteps.MatchString(s) {
		return ""
	}
	marked, _, _ := strings.Cut(s, "\n\n")
	paragraph := numeral.InDigits(unformatted(marked))
	runs := mathRuns(paragraph)
	switch {
	case len(runs) > 0 && !strings.ContainsFunc(paragraph[:runs[0].start], inWord):
		if opens && strings.Contains(runs[0].text, "=") && strings.ContainsFunc(runs[0].text[:1], isDigit) {
			return ""
		}
		return listFrom(paragraph, runs)
	case colon && !opens:
		return q.conclusion(marked)
	}
	return ""
}

// verbal returns the first clause of s without its markup.
func verbal(s string) string {
	s = strings.TrimSpace(prefix(s, window))
	if end := strings.IndexAny(s, ".,\n"); end >= 0 {
		s = s[:end]
	}
	s = strings.Trim(s, " *_`\"!")
	for _, article := range []string{"a ", "an ", "the "} {
		s = strings.TrimPrefix(s, article)
	}
	return s
}
