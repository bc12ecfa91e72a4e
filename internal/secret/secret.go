// Package secret recognises credentials, and takes them out of text that is shown or saved.
package secret

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// hidden is the text that replaces a secret.
const hidden = "***"

const name = `(?:[\w.-]*(?:key|token|secret|password|passwd|credentials?|authorization|cookie|signature|jwt)(?:_?\d+)?` +
	`|(?:[\w.-]*[_.-])?(?:auth|pat|sig|api[_-]?keys))`

var (
	wholeName = regexp.MustCompile(`(?i)^` + name + `$|api[_-]?key|secret`)
	// These only look like credentials: they choose a cache, a route or a limit.
	lookalike = regexp.MustCompile(`(?i)(cache|idempotency|routing|partition|shard)[_-]?key$|(target|max|min)[_-]?token$`)
	// The first group of each pattern is the part that is not hidden.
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

// Mask hides whatever looks like a credential in a command line or in JSON: the value of a secret [Name], a URL's user
// and password, and keys with a provider's prefix. It may also hide other text, so two different inputs can give the same
// result.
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

var ordinary = regexp.MustCompile(`^([A-Z]?[a-z]{1,17}([_-][a-z]{1,16})?|[A-Z]{1,16}|\d{1,12})$`)

// Ordinary reports whether a value is an English word or two, or a number, such as a right answer might hold.
func Ordinary(value string) bool {
	return ordinary.MatchString(value) && !Name(value) && !Random(value)
}

// Bare returns a credential without a scheme such as Bearer.
func Bare(value string) string {
	value = strings.TrimSpace(value)
	return value[strings.LastIndexByte(value, ' ')+1:]
}

// WithoutURL takes the URL out of an error of a request, because its query may hold a key or a signature.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
