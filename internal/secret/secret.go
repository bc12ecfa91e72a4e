// Package secret recognises credentials, and takes them out of text that is shown or saved.
package secret

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// hidden stands where a secret was.
const hidden = "***"

const name = `(?:[\w.-]*(?:key|token|secret|password|passwd|credentials?|authorization|cookie|signature|jwt)(?:_?\d+)?` +
	`|(?:[\w.-]*[_.-])?(?:auth|pat|sig|api[_-]?keys))`

var (
	wholeName = regexp.MustCompile(`(?i)^` + name + `$|api[_-]?key|secret`)
	// These only look like credentials: they choose a cache, a route or a limit.
	lookalike = regexp.MustCompile(`(?i)(cache|idempotency|routing|partition|shard)[_-]?key$|(target|max|min)[_-]?token$`)
	// Each pattern's first group is the part that stays.
	patterns = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(\b` + name + `\\?["']?(?:=|: *)\\?["']?(?:(?:bearer|basic) +)?)[^\s"'\\&,]+`),
		regexp.MustCompile(`(?i)((?:^|\s)--?` + name + `\s+["']?)[^\s"'-][^\s"']*`),
		regexp.MustCompile(`(?i)(\bbearer +)[^\s"'\\]{8,}`),
		regexp.MustCompile(`(://)[^/\s"']+(@)`),
		regexp.MustCompile(`()\b(?:sk-|gsk_|hf_|xai-|AIza)[\w*.-]{8,}`),
	}
)

// Name reports whether a variable, header, flag or field of this name would hold a credential.
func Name(name string) bool { return wholeName.MatchString(name) }

// Credential is like [Name], but leaves out the names whose values may decide a reply, such as X-Cache-Key.
func Credential(name string) bool { return Name(name) && !lookalike.MatchString(name) }

// Mask hides whatever looks like a credential in a command line or in JSON: the value of a secret [Name], a URL's
// user and password, and keys with a provider's prefix. It may hide more, so its result identifies nothing.
func Mask(text string) string {
	for _, pattern := range patterns {
		text = pattern.ReplaceAllString(text, "${1}"+hidden+"${2}")
	}
	return text
}

var longRun = regexp.MustCompile(`[[:alnum:]]{20,}`)

// Random reports whether a value looks like a key, whatever its name: it has a provider's prefix, or a long run of
// letters and digits.
func Random(value string) bool {
	run := longRun.FindString(value)
	mixed := strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	return !strings.ContainsAny(value, " /") && (mixed || Mask(value) == hidden)
}

var ordinary = regexp.MustCompile(`^(\pL?\p{Ll}{1,16}([_-]\p{Ll}{1,16})?|\p{Lu}{1,16}|\d{1,12})$`)

// Ordinary reports whether a value is a word or two, or a number, such as a right answer might hold.
func Ordinary(value string) bool {
	return ordinary.MatchString(value) && !Name(value) && !Random(value)
}

// Bare returns a credential without a scheme such as Bearer.
func Bare(value string) string {
	value = strings.TrimSpace(value)
	return value[strings.LastIndexByte(value, ' ')+1:]
}

// A Set is a list of known secrets, longest first.
type Set []string

// NewSet returns a set of those values that have at least minLength bytes, as they are and as escaped in a URL or JSON.
func NewSet(minLength int, values ...string) Set {
	var set Set
	for _, value := range values {
		if len(value) >= minLength {
			set = append(set, value, url.QueryEscape(value), strings.ReplaceAll(value, "/", `\/`))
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

// Beyond returns the secrets to hide in the reply to a prompt. It leaves out those that the prompt holds, which a right
// answer may repeat, unless they look [Random].
func (s Set) Beyond(prompt []byte) Set {
	return slices.DeleteFunc(slices.Clone(s), func(value string) bool { return !Random(value) && bytes.Contains(prompt, []byte(value)) })
}

// In reports whether text holds one of the secrets.
func (s Set) In(text string) bool {
	return slices.ContainsFunc(s, func(value string) bool { return strings.Contains(text, value) })
}

// Hide hides the secrets in text, and whatever else [Mask] takes for one.
func (s Set) Hide(text string) string { return Mask(s.Scrub(text)) }

// Scrub hides the secrets in text.
func (s Set) Scrub(text string) string {
	for _, value := range s {
		text = strings.ReplaceAll(text, value, hidden)
	}
	return text
}
