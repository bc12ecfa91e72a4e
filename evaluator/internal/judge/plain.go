package judge

import (
	"regexp"
	"strings"

	"contextbench/internal/text"
)

var typography = strings.NewReplacer("*", "", "#", "", "$", "", "~", "", "\r", "", "_", " ", "\t", " ", "\u00a0", " ",
	"“", `"`, "”", `"`, "‘", "'", "’", "'", "–", "-", "—", " - ", "−", "-", "：", ":", "```json", "", "```", "")

const parenthesis = `(?: \([^()\n]*\))?`

// rewrites turn the many ways to write a rating into one form. They are applied in order.
var rewrites = []struct {
	pattern func() *regexp.Regexp
	with    string
}{
	{lazy(` {2,}`), " "},
	{lazy(`(?m)^ | $`), ""},
	{lazy(`["']((?:final |overall )?` + label + `)["']\s*:\s*["']?(-?[\d.]+(?:/\d+)?)["']?`), "\n$1: $2\n"},
	{lazy(`<` + label + `>\s*([^<>]{1,20}?)\s*</\w+>`), "\nrating: $1\n"},
	{lazy(`(?:` + label + `: ?)?(?:\[\[ ?([\d./]+) ?\]\]|\[result\]:? ?([\d./]+))`), "\nrating: $1$2\n"},
	{lazy(`\\(?:boxed|textbf)\{([\d./]+)\}`), "$1"},
	// The numbers that describe the scale are not ratings: "on a scale of 1 (poor) to 5 (good)", "(1-5)", "where 5 is
	// best".
	{lazy(`\(?(?:(?:on|using) (?:a|the) )?(?:scale )?(?:of |from |between )?\b(?:1|one)` + parenthesis +
		`(?: ?- ?|[ -]to[ -]| and | through )(?:5|five)\b` + parenthesis + `(?: scale)?\)?|(?:on a )?\b(?:5|five)-point scale`), "~"},
	{lazy(`~,? (?:where|with) [15] (?:is|being|means|=) [a-z ]+(?:,? (?:and )?[15] (?:is|being|means|=) [a-z ]+)?`), "~"},
	{lazy(`(?m)(` + label + `(?: ?~)?(?: is)?|overall|~):?\n+(\d[\d./]*(?: out of \d+)?)$`), "$1: $2"},
}

// plain is s in lower case, without Markdown, and with JSON fields, tags and brackets written as "rating: N".
func plain(s string) string {
	s = typography.Replace(strings.ToLower(text.ASCIIDigits(s)))
	for _, rewrite := range rewrites {
		s = rewrite.pattern().ReplaceAllString(s, rewrite.with)
	}
	return strings.TrimSpace(s)
}
