package ifeval

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"contextbench/internal/text"
)

// space is Python's \s.
const space = `[\s\v\x1c-\x1f\x85\pZ]`

// parts splits s at a divider. A blank piece is dropped at either end, and is a fault anywhere else.
func parts(s, divider string) (pieces []string, ok bool) {
	pieces = strings.Split(s, divider)
	if blank(pieces[0]) {
		pieces = pieces[1:]
	}
	if last := len(pieces) - 1; last >= 0 && blank(pieces[last]) {
		pieces = pieces[:last]
	}
	return pieces, !slices.ContainsFunc(pieces, blank)
}

func placeholders(s string) (n int) {
	open := false
	for _, c := range []byte(s) {
		if c == ']' && open {
			n++
		}
		open = c == '[' || open && c != ']' && c != '\n'
	}
	return n
}

func postscript(marker string) Rule {
	pattern := regexp.QuoteMeta(text.Lower(marker))
	switch marker {
	case "P.S.":
		pattern = `p\.` + space + `?s\.`
	case "P.P.S":
		pattern = `p\.` + space + `?p\.` + space + `?s`
	}
	found := regexp.MustCompile(pattern)
	return func(s string) bool { return found.MatchString(text.Lower(s)) }
}

func bullets(s string) (n int) {
	usedUp := false // by a lone * on the line before, whose bullet runs on into this line
	for line := range strings.Lines(s) {
		line = strings.TrimLeftFunc(line, text.IsSpace)
		star := !usedUp && len(line) > 1 && line[0] == '*' && line[1] != '*'
		if star || strings.HasPrefix(line, "-") {
			n++
		}
		usedUp = star && line == "*\n"
	}
	return n
}

var emphases = []*regexp.Regexp{regexp.MustCompile(`\*[^\n*]*\*`), regexp.MustCompile(`\*\*[^\n*]*\*\*`)}

func highlights(s string) (n int) {
	for _, emphasis := range emphases {
		for _, span := range emphasis.FindAllString(s, -1) {
			if !blank(strings.Trim(span, "*")) {
				n++
			}
		}
	}
	return n
}

func sections(marker string) func(string) int {
	heading := regexp.MustCompile(regexp.QuoteMeta(marker) + space + `?\p{Nd}+`)
	return func(s string) int { return len(heading.FindAllStringIndex(s, -1)) }
}

// Python also reads these three as numbers. Inside a string, the swap changes nothing that matters.
var nonFinite = strings.NewReplacer("-Infinity", " [] ", "Infinity", " [] ", "NaN", " [] ")

func isJSON(s string) bool {
	s = text.Trim(s)
	for _, fence := range []string{"```json", "```Json", "```JSON", "```"} {
		s = strings.TrimPrefix(s, fence)
	}
	return json.Valid([]byte(nonFinite.Replace(text.Trim(strings.TrimSuffix(s, "```")))))
}

func hasTitle(s string) bool {
	for line := range strings.Lines(s) {
		from, to := strings.Index(line, "<<"), strings.LastIndex(line, ">>")
		if from >= 0 && from < to && !blank(strings.TrimRight(strings.TrimLeft(line[from:to], "<"), ">")) {
			return true
		}
	}
	return false
}
