// Package boxed reads LaTeX's \boxed answers, in solutions and in replies.
package boxed

import (
	"regexp"
	"slices"
	"strings"
)

const spacing = `[\s$]|\\[()]|\\q?quad`

var betweenBoxes = regexp.MustCompile(
	`^(?:` + spacing + `)*(?:,|and|or|\\text\{ *(?:and|or) *\})(?:` + spacing + `|and|or|[a-z] ?=)*$`)

// Last returns the contents of the last box that is closed and not empty, and the offset of its end. Boxes that
// only "and", "or" or a comma separates make one list.
func Last(s string) (contents string, end int) {
	var list []string
	for i := 0; i < len(s); i++ {
		if s[i] != '\\' {
			continue
		}
		rest, found := strings.CutPrefix(s[i:], `\boxed`)
		if !found {
			if rest, found = strings.CutPrefix(s[i:], `\fbox`); !found {
				continue
			}
		}
		inside, after := boxArgument(strings.TrimLeft(rest, " "))
		if inside = strings.TrimSpace(inside); inside != "" {
			if i-end > 40 || !betweenBoxes.MatchString(s[end:i]) {
				list = list[:0]
			}
			list, end = append(list, inside), len(s)-len(after)
		}
		i = len(s) - len(after) - 1
	}
	return strings.Join(slices.Compact(list), ", "), end
}

// boxArgument splits off a group in braces, or else a word. An unclosed group is empty, and ends at the next box.
func boxArgument(s string) (inside, rest string) {
	if !strings.HasPrefix(s, "{") {
		rest = strings.TrimLeftFunc(s, func(r rune) bool { return !strings.ContainsRune(" $\n", r) })
		return s[:len(s)-len(rest)], rest
	}
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			if strings.HasPrefix(s[i:], `\boxed`) {
				return "", s[i:]
			}
			i++
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return s[1:i], s[i+1:]
			}
		}
	}
	return "", ""
}
