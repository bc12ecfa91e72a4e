// Package tokens counts tokens as OpenAI's cl100k_base and o200k_base encodings do. It never produces the tokens
// themselves, which is much of why it is fast. Special tokens such as <|endoftext|> count as ordinary text.
package tokens

import (
	"runtime"
	"sync"
	"unicode"
	"unicode/utf8"
)

// An Encoding counts tokens. It loads its vocabulary on first use, and is safe for concurrent use.
type Encoding struct {
	split      splitter
	vocabulary func() *vocabulary
	lent       chan struct{} // has an element for each counter in use

	mu   sync.Mutex
	idle []*counter // unlike a sync.Pool, this keeps its caches warm through garbage collections
}

var (
	cl100k = newEncoding(cl100kTokens, splitCL100K)
	o200k  = newEncoding(o200kTokens, splitO200K)
)

// O200K returns the encoding of GPT-4o and later models.
func O200K() *Encoding { return o200k }

func newEncoding(tokens string, split splitter) *Encoding {
	return &Encoding{
		split: split,
		vocabulary: sync.OnceValue(func() *vocabulary {
			loadClasses()
			return newVocabulary(tokens)
		}),
		lent: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
	}
}

// Count returns the number of tokens in text.
func (e *Encoding) Count(text string) int {
	if text == "" {
		return 0
	}
	c := e.borrow()
	defer e.giveBack(c)
	return c.count(text)
}

// Head returns as much of the start of text as fits in n tokens. It never splits a rune.
func (e *Encoding) Head(text string, n int) string {
	c := e.borrow()
	defer e.giveBack(c)
	// How white space is split depends on what follows it. So the count of a prefix is final only if the prefix does not
	// end in white space.
	settled, left := 0, n
	for end, used := 0, 0; end < len(text); {
		size, tokens := c.next(text[end:])
		end, used = end+size, used+tokens
		if used > n {
			return text[:furthest(text, settled, end, func(i int) bool { return c.count(text[settled:i]) <= left })]
		}
		if last, _ := utf8.DecodeLastRuneInString(text[:end]); !unicode.IsSpace(last) {
			settled, left = end, n-used
		}
	}
	return text
}

// Tail returns as much of the end of text as fits in n tokens. It never splits a rune.
func (e *Encoding) Tail(text string, n int) string {
	c := e.borrow()
	defer e.giveBack(c)
	// Only the end of a long text need be counted. A piece starts at each space that follows a visible character.
	before, start, left := 0, len(text), 0
	for start > 0 && left <= n {
		end := start
		for start = max(start-4*(n-left)-64, 0); start > 0 && (text[start] != ' ' || int8(text[start-1]) <= ' '); start-- {
		}
		before, left = start, left+c.count(text[start:end])
	}
	for left > n && start < len(text) {
		size, tokens := c.next(text[start:])
		before, start, left = start, start+size, left-tokens
	}
	return text[furthest(text, start, before, func(i int) bool { return c.count(text[i:]) <= n }):]
}

// furthest bisects between two rune boundaries of text, of which good fits and bad does not. It returns a boundary
// that fits, next to one that does not.
func furthest(text string, good, bad int, fits func(int) bool) int {
	for {
		low, high := min(good, bad), max(good, bad)
		middle := (low + high) / 2
		for middle > low && !utf8.RuneStart(text[middle]) {
			middle--
		}
		if middle == low {
			_, size := utf8.DecodeRuneInString(text[low:])
			middle += size
		}
		switch {
		case middle >= high:
			return good
		case fits(middle):
			good = middle
		default:
			bad = middle
		}
	}
}

// borrow returns an idle counter, or a new one. It prefers the one that was used last, because its half a megabyte of
// memory is most likely to be in the CPU's cache. Once there are enough counters to keep every core busy, it waits for
// one.
func (e *Encoding) borrow() *counter {
	vocabulary := e.vocabulary()
	e.lent <- struct{}{}
	e.mu.Lock()
	defer e.mu.Unlock()
	last := len(e.idle) - 1
	if last < 0 {
		return &counter{split: e.split, vocabulary: vocabulary, cache: new(cache)}
	}
	c := e.idle[last]
	e.idle = e.idle[:last]
	return c
}

func (e *Encoding) giveBack(c *counter) {
	e.mu.Lock()
	e.idle = append(e.idle, c)
	e.mu.Unlock()
	<-e.lent
}
