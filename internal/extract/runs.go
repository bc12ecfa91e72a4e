package extract

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"contextbench/internal/latex"
	"contextbench/internal/text"
)

// A run is a stretch of mathematics in prose.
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

// value is the run if it parses, or else its last side or its last number.
func (r run) value() string {
	for _, s := range []string{r.text, r.text[strings.LastIndexByte(r.text, '=')+1:]} {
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
	afterNumber := isDigit(runeBefore(strings.TrimSuffix(s[:i], " "), len(strings.TrimSuffix(s[:i], " "))))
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
		return 1, bracketed || isDigit(runeAt(rest, 1)) || strings.HasPrefix(rest, `,\!`)
	case r == '.' || r == ':':
		return 1, isDigit(runeAt(rest, 1)) && (afterNumber || r == '.' && !inWord(runeBefore(s, i)) && runeBefore(s, i) != '.')
	}
	return size, isDigit(r) || strings.ContainsRune("+-*/^=<>()[]{}_%$€£¥₹°×÷·±√π∞≈≤≥²³½⅓⅔¼¾\u00a0\u2009\u202f", r)
}

// delimitedLength measures the LaTeX maths that s starts with. The dollars of "$5 and $6" delimit nothing.
func delimitedLength(s string) int {
	if s[0] != '$' && !strings.HasPrefix(s, `\(`) && !strings.HasPrefix(s, `\[`) {
		return 0
	}
	math := delimited.FindString(prefix(s, window/4))
	if s[0] == '$' && (isDigit(runeAt(s, len(math))) || !strings.Contains(math, `\`) && proseWord.MatchString(math)) {
		return 0
	}
	return len(math)
}

// isVariable tells the single letter at i from a word or a unit.
func isVariable(s string, i int, afterNumber bool) bool {
	before, after := strings.TrimRight(s[:i], " "), strings.TrimLeft(s[i+1:], " ")
	operated := strings.ContainsRune("+-*=<>", runeAt(after, 0))
	switch {
	case !afterNumber:
		return operated || strings.ContainsRune("^_/", runeAt(after, 0)) || strings.ContainsRune("+*/^=({", runeBefore(before, len(before)))
	case s[i] == 'x' && isDigit(runeAt(after, 0)):
		return true
	}
	return len(before) == i && (operated || !strings.ContainsRune("mgshLCF", rune(s[i])))
}

// newRun trims what belongs to the prose on either side: a dash, an equals sign, half of a bracket.
func newRun(s string, start, end int) (run, bool) {
	if inWord(runeBefore(s, start)) && start < end && s[start] == '-' {
		start++
	}
	text := strings.TrimLeft(s[start:end], " =≈*/>)]}_%")
	text = strings.TrimPrefix(text, "- ")
	start = end - len(text)
	text = strings.TrimRight(text, " +-*/=≈<([{_,")
	switch opened := strings.Count(text, "(") + strings.Count(text, "[") - strings.Count(text, ")") - strings.Count(text, "]"); {
	case opened > 0 && text[0] == '(':
		text, start = text[1:], start+1
	case opened < 0:
		text = strings.TrimSuffix(text, ")")
	}
	holdsValue := strings.ContainsAny(text, `0123456789π∞½⅓⅔¼¾\`) || strings.Count(text, "$") > 1
	return run{text, start, start + len(text)}, holdsValue
}

var conjunction = regexp.MustCompile(`^,? *(?:and|or)? *$`)

// listFrom returns the first run's value, or a list if the sentence is nothing else: "2, 3 or 5".
func listFrom(s string, runs []run) string {
	n := 1
	for n < len(runs) && conjunction.MatchString(s[runs[n-1].end:runs[n].start]) {
		n++
	}
	if rest := strings.TrimLeft(s[runs[n-1].end:], " "); n == 1 || rest != "" && rest[0] != '.' && rest[0] != '\n' {
		return runs[0].value()
	}
	texts := make([]string, n)
	for i := range texts {
		texts[i] = runs[i].text
	}
	return strings.Join(texts, ", ")
}

// conclusion returns the value that a reply with no statement of its answer arrives at.
func (q Problem) conclusion(s string) string {
	s = strings.TrimSpace(s)
	if value := headline(s); value != "" {
		return value
	}
	last := strings.LastIndexAny(s, "0123456789π∞½⅓⅔¼¾")
	if last < 0 {
		return soleValue(s)
	}
	from := max(0, last-window)
	s, last = s[from:min(len(s), last+window/4)], last-from
	// Keep the sentence of the last number, with the whole of a displayed formula.
	start := max(strings.LastIndexByte(s[:last], '\n'), strings.LastIndex(s[:last], ". ")) + 1
	if open := strings.LastIndex(s[:last], `\[`); open >= 0 && !strings.Contains(s[open:last], `\]`) {
		start = open
	}
	sentence := s[start:]
	for _, match := range slices.Backward(bold.FindAllStringSubmatch(sentence, -1)) {
		if runs := mathRuns(match[1]); len(runs) == 1 && !strings.HasSuffix(match[1], ":") {
			return runs[0].value()
		}
	}
	sentence = unformatted(sentence)
	runs := slices.DeleteFunc(mathRuns(sentence), func(r run) bool { return wordBefore(sentence, r) == "not" })
	if len(runs) == 0 {
		return ""
	}
	for len(runs) > 1 && q.isAside(sentence, runs[len(runs)-1]) {
		runs = runs[:len(runs)-1]
	}
	return runs[len(runs)-1].value()
}

// headline returns the answer of a reply that gives it first, alone or as its only number in bold, and then explains.
func headline(s string) string {
	first, rest, _ := strings.Cut(s, "\n")
	if len(first) > window || read(prefix(rest, window)).retracts(0, window) {
		return ""
	}
	if value := soleValue(first); value != "" && !strings.ContainsAny(value, "=+*") && !strings.HasSuffix(first, ".") && proseWord.MatchString(rest) {
		return value
	}
	if marked := bold.FindAllStringSubmatch(first, 2); len(marked) == 1 && !strings.Contains(rest, "**") && !strings.Contains(marked[0][1], ":") {
		if runs := mathRuns(marked[0][1]); len(runs) == 1 && runs[0].start == 0 {
			return runs[0].value()
		}
	}
	return ""
}

// soleValue returns s if it is nothing but mathematics.
func soleValue(s string) string {
	if s = strings.Trim(s, " *.\n"); len(s) > window || !latex.Valid(s) || len(s) > 1 && !strings.ContainsAny(s, `0123456789\^+`) {
		return ""
	}
	if runs := mathRuns(s); len(runs) > 0 && runs[0].end-runs[0].start < len(s) {
		return ""
	}
	return s
}

func wordBefore(s string, r run) string {
	before := strings.TrimRight(s[:r.start], " ")
	return strings.ToLower(before[len(strings.TrimRightFunc(before, unicode.IsLetter)):])
}

// isAside reports whether r is in brackets, or repeats a number of the problem as in "$64 for the 16 glasses".
func (q Problem) isAside(s string, r run) bool {
	before := s[:r.start]
	if strings.Count(before, "(") > strings.Count(before, ")") || r.text[0] == '(' && !strings.Contains(r.text, ",") {
		return true
	}
	return read(wordBefore(s, r)).is(0, preposition) && text.Occurs(q.Text, r.text)
}
