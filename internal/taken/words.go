package taken

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Texts are compared by their words alone, so that spacing, quoting and JSON's escapes make no difference.

// appendHashes appends a hash for each pair of neighbouring words in a text, or for its only word.
func appendHashes(hashes []uint64, text string) []uint64 {
	last, text, ok := nextWord(text)
	if !ok {
		return hashes
	}
	start := len(hashes)
	for hash, rest, ok := nextWord(text); ok; hash, rest, ok = nextWord(rest) {
		hashes, last = append(hashes, pair(last, hash)), hash
	}
	if len(hashes) == start {
		return append(hashes, last)
	}
	return hashes
}

// The constants of the hash FNV-1a.
const offset, prime = 14695981039346656037, 1099511628211

func pair(first, second uint64) uint64 { return (first>>7|first<<57)*prime + second }

func isLetter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// The classes of a byte. Other bytes begin an escape or a longer character.
const other, letter, gap = 0, 1, 2

var classes = func() (classes [256]uint8) {
	for c := range rune(utf8.RuneSelf) {
		if isLetter(c) {
			classes[c] = letter
		} else if c != '\\' {
			classes[c] = gap
		}
	}
	return classes
}()

// nextWord returns the hash of the first word of a text, and what follows it. In scripts without spaces, each character is a word.
func nextWord(text string) (hash uint64, rest string, ok bool) {
	const unspaced = '\u2E80' // where the scripts of East Asia begin
	hash = offset
	for i := 0; i < len(text); {
		for ; hash == offset && i < len(text) && classes[text[i]] == gap; i++ {
		}
		for ; i < len(text) && classes[text[i]] == letter; i++ {
			hash = (hash ^ uint64(text[i])) * prime
		}
		if i == len(text) || classes[text[i]] == gap {
			return hash, text[i:], hash != offset
		}
		r, size := nextRune(text[i:])
		if hash != offset && (!isLetter(r) || r >= unspaced) {
			return hash, text[i:], true
		}
		if i += size; isLetter(r) {
			hash = (hash ^ uint64(r)) * prime
		}
	}
	return hash, "", hash != offset
}

// nextRune returns the first character of text, looking through escapes however often they were applied.
func nextRune(text string) (r rune, size int) {
	if r, size = utf8.DecodeRuneInString(text); r != '\\' {
		return r, size
	}
	rest := strings.TrimLeft(text, `\`)
	if size = len(text) - len(rest); rest != "" && strings.IndexByte("nrt", rest[0]) >= 0 {
		return ' ', size + 1
	}
	if len(rest) >= 5 && rest[0] == 'u' {
		if code, err := strconv.ParseUint(rest[1:5], 16, 16); err == nil && !utf16.IsSurrogate(rune(code)) {
			return rune(code), size + 5
		} else if err == nil {
			return ' ', size + 5
		}
	}
	return ' ', size
}
