package tokens

import (
	"encoding/binary"
	"math/bits"
)

// A counter is one goroutine's view of an encoding. It counts a span at a time: a run of whole pieces, whose count is
// the same wherever it stands. Most spans are a word with its space and punctuation, and have been seen before.
type counter struct {
	split      splitter
	vocabulary *vocabulary
	cache      *cache
}

// A cache remembers the counts of short spans. For each hash it holds the last four that were added, which together fill
// one CPU cache line.
type cache [1 << 13][4]entry

// An entry is a span's bytes, padded with zeros. Its last byte holds the span's size, and above that its count.
type entry struct{ low, high uint64 }

const (
	maxCached  = 15 // bytes
	sizeShift  = 56
	countShift = 60
)

// masks[n] selects the first n bytes of an entry.
var masks = func() (masks [maxCached + 1]entry) {
	for n := range masks {
		masks[n] = entry{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (c *counter) count(text string) (total int) {
	for text != "" {
		size, tokens := c.next(text)
		text, total = text[size:], total+tokens
	}
	return total
}

// next returns the size and count of the first span of text.
func (c *counter) next(text string) (size, tokens int) {
	var key entry
	if len(text) > maxCached {
		key = entry{load64(text), load64(text[8:])}
	} else {
		var padded [maxCached + 1]byte
		copy(padded[:], text)
		key = entry{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])}
	}
	if size = key.firstGap(); size > maxCached || !endsPiece(text, size) {
		if size = c.split(text); size > maxCached {
			return size, c.vocabulary.merge(text[:size])
		}
	}
	key = entry{key.low & masks[size].low, key.high&masks[size].high | uint64(size)<<sizeShift}
	slots := &c.cache[mix(key.low, key.high)%uint64(len(c.cache))]
	if tokens := slots[0].tokens(key) | slots[1].tokens(key) | slots[2].tokens(key) | slots[3].tokens(key); tokens > 0 {
		return size, tokens
	}
	tokens = c.countNew(text[:size])
	slots[0], slots[1], slots[2], slots[3] = entry{key.low, key.high | uint64(tokens)<<countShift}, slots[0], slots[1], slots[2]
	return size, tokens
}

// tokens returns the count in e if e is the entry for key, and otherwise 0. It avoids branches, which the CPU would often
// predict wrongly.
func (e *entry) tokens(key entry) int {
	count := e.high >> countShift
	if (e.low^key.low)|(e.high^key.high)<<(64-countShift) != 0 {
		count = 0
	}
	return int(count)
}

// countNew counts a span that is not in the cache, though its pieces may be.
func (c *counter) countNew(span string) int {
	first := c.split(span)
	if first == len(span) {
		return c.vocabulary.merge(span)
	}
	return c.count(span[:first]) + c.count(span[first:])
}

// endsPiece is true where a piece surely ends at i, in either encoding: at the end of text, before a space that
// follows a visible ASCII character, and before a line break that follows a small letter.
func endsPiece(text string, i int) bool {
	last := text[i-1]
	return i == len(text) || text[i] == ' ' && int8(last) > ' ' || text[i] == '\n' && 'a' <= last && last <= 'z'
}

// firstGap returns the index of the first space or control character after the first of e's 16 bytes, or 16.
func (e entry) firstGap() int {
	low, high := bits.TrailingZeros64(gaps(e.low|0xff)), bits.TrailingZeros64(gaps(e.high))
	return (low + high&-(low>>6)) >> 3 // high counts only where low found none; a branch here would be mispredicted
}

// gaps sets the top bit of the first byte of word that is a space or less, and no bit before it.
func gaps(word uint64) uint64 {
	const ones = 0x0101010101010101
	return (word - (' '+1)*ones) &^ word & (0x80 * ones)
}
