package extract

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"contextbench/evaluator/internal/latex"
	"contextbench/internal/text"
)

// maxAsides bounds the searches of the problem's text, which may be long.
const maxAsides = 4

// conclusion returns the value that a reply with no statement of its answer arrives at.
func (q Problem) conclusion(s string) string {
	s = strings.TrimSpace(s)
	if value := headline(s); value != "" {
		return value
	}
	last := strings.LastIndexAny(s, "0123456789π∞½⅓⅔¼¾")
	if value := soleValue(s); last < 0 || value != "" && !strings.Contains(value, "\n") {
		return cmp.Or(value, spelledNumber(s))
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
	for n := 0; n < maxAsides && len(runs) > 1 && q.isAside(sentence, runs[len(runs)-1]); n++ {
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
	follows := read(wordBefore(s, r)).is(0, preposition|alternative) || strings.Contains(before, "=")
	return follows && !strings.HasSuffix(strings.TrimRight(before, " "), "=") && text.Occurs(q.Text, r.text)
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
