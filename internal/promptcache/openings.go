package promptcache

import (
	"github.com/zeebo/xxh3"

	"contextbench/prompt"
)

// LeastBytes is about the shortest text that any provider caches.
const LeastBytes = 2048

// Openings returns hashes of ever longer starts of a prompt, from [LeastBytes] on. Two prompts that share one may read
// each other's cache.
func Openings(p prompt.Prompt) (sums []uint64) {
	var sum uint64
	length, next := 0, LeastBytes
	add := func(text string) {
		for ; length+len(text) > next; next += next / 4 {
			sum, text, length = xxh3.HashStringSeed(text[:next-length], sum), text[next-length:], next
			sums = append(sums, sum)
		}
		if sum, length = xxh3.HashStringSeed(text, sum), length+len(text); length >= LeastBytes {
			sums = append(sums, sum)
		}
	}
	add(p.Schemas())
	for _, part := range p.Parts() {
		add(part.Text())
	}
	return sums
}
