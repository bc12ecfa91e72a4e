package extract

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"contextbench/evaluator/internal/latex"
	"contextbench/evaluator/internal/numeral"
	"contextbench/internal/boxed"
	"contextbench/internal/reasoning"
	"contextbench/internal/text"
)

// window limits the bytes that are read for one statement of an answer, and maxStatements how many are tried.
const (
	window        = 2000
	maxStatements = 100
)

// A Problem is what we need to know about a task in order to find the answer in a reply.
type Problem struct {
	// A number that the problem gives is less likely to be the answer.
	Context, Question string
	// Verbal is set where the answer is a word, such as "east".
	Verbal bool
	// LocalNumbers reads 2.125 as thousands and 2,5 as a decimal.
	LocalNumbers bool
}

// Value returns the last answer that reply states, as LaTeX or plain text, or "" if it has none. It reads only the
// marked answer if there is one. A box comes first, then a statement such as "the answer is", then the conclusion.
func (q Problem) Value(reply string) string {
	reply = numeral.InSymbols(Plain(fromJSON(reasoning.ShortAnswer(reply))))
	if q.LocalNumbers {
		reply = numeral.FromLocal(reply)
	}
	box, end := boxed.Last(reply)
	p := read(hashLine.ReplaceAllString(reply[end:], "\nFinal answer: $1"))
	value, at := q.lastStatement(p, box == "" || p.retracts(0, len(p.words)))
	switch {
	case box != "":
		// A later statement replaces a box only if it is a correction, or a final answer that does not just round it.
		rounded := p.is(at+1, roughly) || p.is(at+2, roughly) || strings.Contains(box, `\`) && strings.Contains(value, ".")
		if value == "" || !p.retracts(0, at) && (!p.is(at-1, final) || rounded) {
			return box
		}
		return value
	case q.Verbal:
		return cmp.Or(value, verbalConclusion(reply))
	case value == "":
		return q.conclusion(reply)
	}
	return cmp.Or(q.correction(p, at, value), value)
}

// hashLine is how GSM8K's own solutions end.
var hashLine = regexp.MustCompile(`(?m)#### *(-?\$?` + latex.Number + `) *$`)

// correction returns the new value if the reply takes back the one that it stated at word i. If the reply checks its work
// and arrives at the same value, that is not a correction.
func (q Problem) correction(p parsedText, i int, value string) string {
	for j := len(p.words) - 1; j > i; j-- {
		if p.retracts(j, j+1) {
			rest := p.text[p.words[j].start:]
			if p.rolesBefore(min(j+6, len(p.words)), 6, lineBreak)&reviewing != 0 && text.Occurs(rest, value) {
				break
			}
			return q.conclusion(rest)
		}
	}
	return ""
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

// lastStatement returns the value of the last "the answer is" or "Answer:" that has one, and the noun's position.
// With anywhere, the value need not come first after a colon.
func (q Problem) lastStatement(p parsedText, anywhere bool) (value string, at int) {
	limit, tried := len(p.text), 0
	for i := len(p.words) - 1; i >= 0 && tried < maxStatements; i-- {
		if !p.is(i, answerNoun) || p.is(i+1, answerNoun) && p.gap(i+1) == "" {
			continue
		}
		if start, colon := p.statementAfter(i); start >= 0 && start < limit && p.rolesBefore(i, 3, clauseBreak)&(reviewing|supposing|faulting) == 0 {
			if value := q.stated(prefix(p.text[start:limit], window), colon && anywhere, i == 0); value != "" {
				return value, i
			}
		}
		limit, tried = p.words[i].start, tried+1
	}
	return "", 0
}

// statementAfter returns the offset at which the answer starts after the noun at word i, or -1 if nothing links them.
func (p parsedText) statementAfter(i int) (start int, colon bool) {
	start = -1
	for j := i + 1; j < i+maxDistance/2; j++ {
		gap := p.gap(j)
		k := strings.IndexAny(gap, ":=>\n")
		if k >= 0 && !strings.ContainsAny(gap[:k], `.$\(`) && (gap[k] == ':' || j == i+1 || start >= 0) {
			return p.at(j-1).end + k + 1, true
		}
		leadsOn := p.is(j, link|filler|roughly|concluding) && len(p.at(j).text) > 1 // "a" may be a variable
		switch {
		case p.at(j).breakKind >= sentenceBreak, start >= 0 && !leadsOn:
			return start, false
		case start >= 0 || p.is(j, link):
			start = p.at(j).end
		case text.IsDigit(text.RuneAt(p.at(j).text, 0)):
			return -1, false
		}
	}
	return start, false
}

var numberedSteps = regexp.MustCompile(`(?s)^1[.)] .*\n2[.)] `)

// stated reads the answer that s starts with. After a colon, the answer may be a whole sentence. That does not hold for a
// colon at the start of the reply, which introduces the calculation.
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
		if opens && strings.Contains(runs[0].text, "=") && strings.ContainsFunc(runs[0].text[:1], text.IsDigit) {
			return ""
		}
		return listFrom(paragraph, runs)
	case colon && !opens:
		return q.conclusion(marked)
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
	parts := strings.Split(line, " is ")
	return verbal(parts[len(parts)-1])
}

var firstClause = regexp.MustCompile(`^[\s*_"\x60]*(?:(?:an?|the) )?([^.,\n]*)`)

// verbal returns the first clause of s, without its markup and its article.
func verbal(s string) string { return strings.Trim(firstClause.FindStringSubmatch(s)[1], " \t*_`\"!") }
