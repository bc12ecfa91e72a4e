package secret

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A Set is a list of known secrets, longest first. It also finds them where they are written with backslash escapes, as
// in JSON, in JSON within a JSON string, or in a shell's quotes.
type Set []string

// NewSet returns a set of those values that have at least minLength bytes, as they are and as escaped in a URL.
func NewSet(minLength int, values ...string) Set {
	var set Set
	for _, value := range values {
		if len(value) >= max(minLength, 1) {
			set = append(set, value, url.QueryEscape(value))
		}
	}
	return set.With(nil)
}

// With returns the union of two sets.
func (s Set) With(other Set) Set {
	set := slices.Concat(s, other)
	slices.SortFunc(set, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(set)
}

// Unusual returns the secrets that are too long or odd to be taken for other text.
func (s Set) Unusual() Set {
	return slices.DeleteFunc(slices.Clone(s), func(value string) bool { return len(value) < 9 || Ordinary(value) })
}

// Beyond returns the secrets to hide in the reply to a prompt. It leaves out those that the prompt holds. They are part
// of the user's data, so a right answer may repeat them, and whoever reads the prompt has them already.
func (s Set) Beyond(prompt []byte) Set {
	return slices.DeleteFunc(slices.Clone(s), func(value string) bool { return bytes.Contains(prompt, []byte(value)) })
}

// In reports whether text holds one of the secrets.
func (s Set) In(text string) bool { return len(s.find(text, maxEscapes)) > 0 }

// Hide hides the secrets in text, and whatever else [Mask] takes for one.
func (s Set) Hide(text string) string { return Mask(s.Scrub(text)) }

// Scrub hides the secrets in text.
func (s Set) Scrub(text string) string { return hide(text, s.find(text, maxEscapes)) }

// ScrubJSON hides the secrets in the strings of a JSON text. Nothing else changes, so valid JSON stays valid.
func (s Set) ScrubJSON(text string) string {
	var found []span
	for start, i := -1, 0; i < len(text) && len(s) > 0; i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] != '"':
		case start < 0:
			start = i + 1
		default:
			for _, at := range s.findUnescaped(text[start:i], maxEscapes) {
				found = append(found, span{start + at.start, start + at.end})
			}
			start = -1
		}
	}
	return hide(text, found)
}

// maxEscapes is how many times a secret may have been escaped.
const maxEscapes = 4

// A span is where a secret stands in a text.
type span struct{ start, end int }

// find returns the places of the secrets, as they are and escaped up to so many times. The places may overlap.
func (s Set) find(text string, escapes int) (found []span) {
	for _, value := range s {
		for end := 0; value != ""; {
			i := strings.Index(text[end:], value)
			if i < 0 {
				break
			}
			end += i + len(value)
			found = append(found, span{end - len(value), end})
		}
	}
	if len(s) > 0 && escapes > 0 && strings.Contains(text, `\`) {
		found = append(found, s.findUnescaped(text, escapes)...)
	}
	return found
}

// findUnescaped looks for the secrets in the unescaped text, and returns their places in the text as it is.
func (s Set) findUnescaped(text string, escapes int) []span {
	found := s.find(unescape(text, nil), escapes-1)
	if len(found) > 0 && strings.Contains(text, `\`) {
		var origins []int
		unescape(text, &origins)
		for i, at := range found {
			found[i] = span{origins[at.start], origins[at.end]}
		}
	}
	return found
}

// unescape undoes one level of backslash escapes. If origins is not nil, it gets the offset in text of each byte of the
// result, and then that of the end.
func unescape(text string, origins *[]int) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		size := 1
		if text[i] != '\\' || i+1 == len(text) {
			plain = append(plain, text[i])
		} else if r, n := unicodeEscape(text[i:]); n > 0 {
			plain, size = utf8.AppendRune(plain, r), n
		} else if control := strings.IndexByte("bfnrt", text[i+1]); control >= 0 {
			plain, size = append(plain, "\b\f\n\r\t"[control]), 2
		} else {
			plain, size = append(plain, text[i+1]), 2
		}
		for origins != nil && len(*origins) < len(plain) {
			*origins = append(*origins, i)
		}
		i += size
	}
	if origins != nil {
		*origins = append(*origins, len(text))
	}
	return string(plain)
}

// unicodeEscape reads \uXXXX, or a surrogate pair of those, at the start of text. The size is 0 if there is none.
func unicodeEscape(text string) (r rune, size int) {
	unit := func(text string) rune {
		if len(text) >= 6 && strings.HasPrefix(text, `\u`) {
			if n, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
				return rune(n)
			}
		}
		return -1
	}
	if r = unit(text); r < 0 {
		return 0, 0
	}
	if pair := utf16.DecodeRune(r, unit(text[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return r, 6
}

func hide(text string, found []span) string {
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, at := range found {
		if at.start >= done {
			out.WriteString(text[done:at.start])
			out.WriteString(hidden)
		}
		done = max(done, at.end)
	}
	out.WriteString(text[done:])
	return out.String()
}
