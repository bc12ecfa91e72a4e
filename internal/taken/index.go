package taken

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"contextbench/internal/memo"
)

// Texts are compared by their words alone, so that spacing, quoting and JSON's escapes make no difference.

// An index has the sorted hashes of a text's words, and of each pair of neighbours.
type index []uint64

// A value has the hashes of a text's pairs of neighbours, or of its one word.
type value []uint64

func (v value) in(text index) bool {
	for _, hash := range v {
		if _, found := slices.BinarySearch(text, hash); !found {
			return false
		}
	}
	return true
}

// Each step of a conversation repeats the history, which is indexed once.
var indexes = memo.Cache[index]{Limit: 8 << 20}

func indexOf(text string) index {
	return indexes.Weighed(text, func(text string) (index, int) {
		var hashes index
		var last uint64
		for word := range words(text) {
			hashes, last = append(hashes, word, pair(last, word)), word
		}
		slices.Sort(hashes)
		hashes = slices.Clone(slices.Compact(hashes))
		return hashes, 64 + 8*len(hashes)
	})
}

func valueOf(text string) value {
	hashes := slices.Collect(words(text))
	if len(hashes) < 2 {
		return hashes
	}
	for i, next := range hashes[1:] {
		hashes[i] = pair(hashes[i], next)
	}
	return hashes[:len(hashes)-1]
}

// The constants of the hash FNV-1a.
const offset, prime = 14695981039346656037, 1099511628211

func pair(first, second uint64) uint64 { return (first>>7|first<<57)*prime + second }

func isLetter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// words yields a hash of each word. In scripts without spaces, each character is one.
func words(text string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		const unspaced = '\u2E80' // where the scripts of East Asia begin
		var hash uint64 = offset
		for rest := text; rest != "" || hash != offset; {
			r, size := next(rest)
			rest = rest[size:]
			letter := isLetter(r)
			if hash != offset && (!letter || r >= unspaced) {
				if !yield(hash) {
					return
				}
				hash = offset
			}
			if letter {
				hash = (hash ^ uint64(r)) * prime
			}
		}
	}
}

// next returns the first character of text, looking through escapes however often they were applied.
func next(text string) (r rune, size int) {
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
