package extract

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"contextbench/evaluator/internal/latex"
	"contextbench/internal/text"
)

// A run is a piece of mathematics in prose, such as "3 + 4 = 7".
type run struct {
	text       string
	start, end int
}

var (
	number    = regexp.MustCompile(`(?:(?:^|[^\w)])(-)\\?\$?)?(` + latex.Number + `)`)
	bullet    = regexp.MustCompile(`(?m)^[ \t]*[-*•] +`)
	bold      = regexp.MustCompile(`\*\*([^*\n]+)\*\*`)
	scaleWord = regexp.MustCompile(`^ ?(?:thousand|million|billion|trillion|percent|万|萬|亿|億)`)
	delimited = regexp.MustCompile(`^(?s:\\\(.*?\\\)|\\\[.*?\\\]|\$\$.*?\$\$|\$(?:[^$\\\n]|\\.)+\$)`)
	proseWord = regexp.MustCompile(`\pL{3}|[^\x00-\x7f]`)
)

func unformatted(s string) string {
	return strings.NewReplacer("**", "", "__", "", "`", "", `"`, "").Replace(bullet.ReplaceAllString(s, ""))
}

// value returns the whole run if it is valid mathematics. Otherwise it returns what follows the last equals sign, or else
// the last number.
func (r run) value() string {
	for _, s := range []string{r.text, lastSide(r.text)} {
		if latex.Valid(s) {
			return strings.TrimSpace(s)
		}
	}
	numbers := number.FindAllStringSubmatch(r.text, -1)
	if numbers == nil || strings.Contains(r.text, `\`) {
		return r.text
	}
	return numbers[len(numbers)-1][1] + numbers[len(numbers)-1][2]
}

func lastSide(equation string) string { return equation[strings.LastIndexByte(equation, '=')+1:] }

// mathRuns returns the runs of s that hold a value.
func mathRuns(s string) []run {
	var runs []run
	start, depth := 0, 0
	for i := 0; i <= len(s); {
		n, isMath := 1, false
		if i < len(s) {
			n, isMath = stepAt(s, i, depth > 0)
		}
		switch {
		case !isMath:
			if r, ok := newRun(s, start, i); ok {
				runs = append(runs, r)
			}
			start, depth = i+n, 0
		case n == 1 && strings.IndexByte("([{", s[i]) >= 0:
			depth++
		case n == 1 && strings.IndexByte(")]}", s[i]) >= 0:
			depth--
		}
		i += n
	}
	return runs
}

// stepAt measures the piece of s at i, and says whether it is mathematics.
func stepAt(s string, i int, bracketed bool) (n int, isMath bool) {
	rest := s[i:]
	if n := delimitedLength(rest); n > 0 {
		return n, true
	}
	r, size := utf8.DecodeRuneInString(rest)
	before := strings.TrimSuffix(s[:i], " ")
	afterNumber := text.IsDigit(text.RuneBefore(before, len(before)))
	switch {
	case r == '\\':
		n = len(rest) - len(strings.TrimLeftFunc(rest[1:], unicode.IsLetter))
		if closing := strings.IndexByte(prefix(rest, 80), '}'); closing > n && rest[n] == '{' {
			return closing + 1, true // the argument may be words
		}
		return min(max(n, 2), len(rest)), true
	case afterNumber && scaleWord.MatchString(rest):
		return len(scaleWord.FindString(rest)), true
	case unicode.IsLetter(r) && r != 'π':
		n = len(rest) - len(strings.TrimLeftFunc(rest, func(r rune) bool { return unicode.IsLetter(r) && r != 'π' }))
		return n, latex.IsName(rest[:n]) || n == 1 && isVariable(s, i, afterNumber)
	case r == ' ':
		return 1, bracketed || !afterNumber || !strings.HasPrefix(rest, " (") // an aside: 42 (6 rows of 7)
	case r == ',':
		return 1, bracketed || text.IsDigit(text.RuneAt(rest, 1)) || strings.HasPrefix(rest, `,\!`)
	case r == '.' || r == ':':
		return 1, text.IsDigit(text.RuneAt(rest, 1)) && (afterNumber || r == '.' && !inWord(text.RuneBefore(s, i)) && text.RuneBefore(s, i) != '.')
	}
	return size, text.IsDigit(r) || strings.ContainsRune("+-*/^=<>()[]{}_%$€£¥₹°×÷·±√π∞≈≤≥²³½⅓⅔¼¾\u00a0\u2009\u202f", r)
}

// delimitedLength measures the LaTeX maths that s starts with. The dollars of "$5 and $6" delimit nothing.
func delimitedLength(s string) int {
	if s[0] != '$' && !strings.HasPrefix(s, `\(`) && !strings.HasPrefix(s, `\[`) {
		return 0
	}
	math := delimited.FindString(prefix(s, window/4))
	if s[0] == '$' && (text.IsDigit(text.RuneAt(s, len(math))) || !strings.Contains(math, `\`) && proseWord.MatchString(math)) {
		return 0
	}
	return len(math)
}

// isVariable reports whether the single letter at i is a variable, and not a word or a unit.
func isVariable(s string, i int, afterNumber bool) bool {
	before, after := strings.TrimRight(s[:i], " "), strings.TrimLeft(s[i+1:], " ")
	operated := strings.ContainsRune("+-*=<>", text.RuneAt(after, 0))
	switch {
	case !afterNumber:
		return operated || strings.ContainsRune("^_/", text.RuneAt(after, 0)) ||
			strings.ContainsRune("+*/^=({", text.RuneBefore(before, len(before)))
	case s[i] == 'x' && text.IsDigit(text.RuneAt(after, 0)):
		return true
	}
	return len(before) == i && (operated || !strings.ContainsRune("mgshLCF", rune(s[i])))
}

// newRun trims what belongs to the prose on either side: a dash, an equals sign, half of a bracket.
func newRun(s string, start, end int) (run, bool) {
	if inWord(text.RuneBefore(s, start)) && start < end && s[start] == '-' {
		start++
	}
	math := strings.TrimLeft(s[start:end], " =≈*/>)]}_%")
	math = strings.TrimPrefix(math, "- ")
	start = end - len(math)
	math = strings.TrimRight(math, " +-*/=≈<([{_,")
	opened := strings.Count(math, "(") + strings.Count(math, "[") - strings.Count(math, ")") - strings.Count(math, "]")
	switch {
	case opened > 0 && math[0] == '(':
		math, start = math[1:], start+1
	case opened < 0:
		math = strings.TrimSuffix(math, ")")
	}
	holdsValue := strings.ContainsAny(math, figures+`\`) || strings.Count(math, "$") > 1
	return run{math, start, start + len(math)}, holdsValue
}

var conjunction = regexp.MustCompile(`^,? *(?:and|or)? *$`)

// conjoined counts how many runs, from the first on, are joined by commas, "and" or "or".
func conjoined(s string, runs []run) int {
	n := 1
	for n < len(runs) && conjunction.MatchString(s[runs[n-1].end:runs[n].start]) {
		n++
	}
	return n
}

// listFrom returns the first run's value. If the sentence ends with a list that starts there, such as "2, 3 or 5", it
// returns the whole list.
func listFrom(s string, runs []run) string {
	n := conjoined(s, runs)
	if rest := strings.TrimLeft(s[runs[n-1].end:], " "); n == 1 || rest != "" && rest[0] != '.' && rest[0] != '\n' {
		return runs[0].value()
	}
	texts := make([]string, n)
	for i := range texts {
		texts[i] = runs[i].text
	}
	return strings.Join(texts, ", ")
}
