package reasoning

import (
	"regexp"
	"strings"
)

const (
	openTag, closeTag = `(?i:<(?:final[_ -]?)?answer\b[^<>]*>)`, `(?i:</(?:final[_ -]?)?answer *>)`
	openBox, closeBox = `<\|begin_of_box\|>`, `<\|end_of_box\|>` // GLM's special tokens
)

var (
	answerTag = regexp.MustCompile(`(` + openTag + `)|` + closeTag)
	boxToken  = regexp.MustCompile(`(` + openBox + `)|` + closeBox)
	lastTag   = regexp.MustCompile(closeTag + `\s*$|^\s*` + openTag)
	joining   = regexp.MustCompile(`^ *(?:,|,? *(?:and|or)) *$`)
)

// ShortAnswer returns the text that a reply marks as its answer, with <answer> tags or GLM's box tokens.
// A reply without such marks is returned whole.
func ShortAnswer(reply string) string { return lastMarked(boxToken, lastMarked(answerTag, reply)) }

// LongAnswer is [ShortAnswer] for a summary, a program or a chat reply, where marks in the middle hold only a detail.
// Tags count only if they open or close the reply, and box tokens are just removed.
func LongAnswer(reply string) string {
	if !strings.Contains(reply, "<") {
		return reply
	}
	if lastTag.MatchString(reply) {
		reply = lastMarked(answerTag, reply)
	}
	return boxToken.ReplaceAllString(reply, "")
}

// lastMarked returns the text in the last pair of marks. Pairs that are joined by a comma, "and" or "or" make one list.
// The first group of pattern is the opening mark.
func lastMarked(pattern *regexp.Regexp, s string) string {
	if !strings.Contains(s, "<") {
		return s
	}
	marks := pattern.FindAllStringSubmatchIndex(s, -1)
	var parts []string
	end := 0
	for i := 1; i < len(marks); i++ {
		opening, closing := marks[i-1], marks[i]
		if opening[2] < 0 || closing[2] >= 0 || strings.TrimSpace(s[opening[1]:closing[0]]) == "" {
			continue
		}
		if between := s[end:opening[0]]; parts != nil && joining.MatchString(between) {
			parts = append(parts, between)
		} else {
			parts = nil
		}
		parts, end = append(parts, s[opening[1]:closing[0]]), closing[1]
	}
	switch {
	case parts != nil:
		return strings.Trim(strings.Join(parts, ""), "\r\n")
	case len(marks) == 1 && marks[0][2] >= 0 && strings.HasSuffix("\n"+strings.TrimRight(s[:marks[0][0]], " "), "\n"):
		return strings.Trim(s[marks[0][1]:], "\r\n") // a stop sequence took the closing mark
	}
	return pattern.ReplaceAllString(s, "")
}
