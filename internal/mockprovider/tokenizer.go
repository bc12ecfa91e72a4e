package mockprovider

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	turnTokens = 3 // that open a turn
	idTokens   = 4 // that frame a call or a result
)

// Count returns the number of the provider's tokens in text. On English and code it is some 20 to 35% above o200k's.
func Count(text string) int { return len(split(text)) }

// split cuts text into tokens: an optional space, and then a short run of characters of one class.
func split(text string) (tokens []string) {
	for text != "" {
		start := 0
		if len(text) > 1 && text[0] == ' ' {
			start = 1
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		end, run := start+size, longestRun(text[start])
		for end < len(text) && end-start < run && longestRun(text[end]) == run {
			end++
		}
		tokens, text = append(tokens, text[:end]), text[end:]
	}
	return tokens
}

// longestRun returns how many bytes of c's class fit in a token. Each class has its own number.
func longestRun(c byte) int {
	switch {
	case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
		return 4
	case '0' <= c && c <= '9':
		return 3
	case c <= ' ':
		return 8
	case c < utf8.RuneSelf:
		return 2
	}
	return 1
}

// A tokenized prompt has a hash for each of its prefixes, by length in tokens, and the length at each block's end.
type tokenized struct {
	prefixes []uint64
	ends     []int
}

func (r *request) tokenize(rules Rules) tokenized {
	hash := mix(14695981039346656037, r.Model)
	if rules == EligibleEnds {
		hash = mix(hash, r.Key)
	}
	t := tokenized{prefixes: []uint64{hash}}
	push := func(token string, times int) {
		hash = mix(hash, token)
		for range times {
			hash = mix(hash, "")
			t.prefixes = append(t.prefixes, hash)
		}
	}
	settled := rules == AnyPrefix // where parameters are no part of the key
	for _, b := range r.blocks {
		// Anthropic's parameters count from the messages on, and OpenAI's from the start.
		if !settled && (rules != Marks || b.kind != toolBlock && b.role != "system") {
			push(r.settings, 0)
			settled = true
		}
		if b.opens {
			push(b.role, turnTokens)
		}
		for _, token := range split(b.text) {
			push(token, 1)
		}
		for _, o := range b.opaque {
			push(o.data, o.tokens)
		}
		t.ends = append(t.ends, len(t.prefixes)-1)
	}
	push("assistant", turnTokens)
	return t
}

// mix continues an FNV-1a hash with s and a separator.
func mix(hash uint64, s string) uint64 {
	const prime = 1099511628211
	for i := range len(s) {
		hash = (hash ^ uint64(s[i])) * prime
	}
	return (hash ^ 0x100) * prime
}

// digits writes a hash at a fixed width in tokens.
func digits(hash uint64) string { return fmt.Sprintf("%012d", hash%1e12) }

// canonical rewrites JSON as a provider's template does: spacing and escapes make no difference, but the order of keys
// does. Other text stays as it is.
func canonical(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	var out strings.Builder
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		token, err := decoder.Token()
		if err != nil {
			return out.String()
		}
		if s, ok := token.(string); ok {
			token = `"` + s + `":`
		}
		fmt.Fprint(&out, token)
	}
}
