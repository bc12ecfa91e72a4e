package tokens

import (
	_ "embed"
	"math/bits"
)

// These are the vocabularies of OpenAI's tiktoken, under its licence. Each has every token's size and then its bytes,
// in order of rank, which is under half the size of tiktoken's files and needs no decoding.
//
//go:generate go test -run TestVocabularies -update
var (
	//go:embed vocabularies/cl100k_base.bin
	cl100kTokens string
	//go:embed vocabularies/o200k_base.bin
	o200kTokens string
)

const (
	rankBits = 21
	rankMask = 1<<rankBits - 1
	noRank   = rankMask // above every rank
	slotBits = 19
	slotMask = 1<<slotBits - 1
)

// A vocabulary maps tokens to ranks. It is a hash table without pointers, which is quick to build and costs the garbage
// collector nothing. Only the order of the ranks matters for a count, so a token's position in tokens is used as its
// rank.
type vocabulary struct {
	tokens string                 // each token's size and then its bytes, the common ones first
	slots  *[1 << slotBits]uint32 // a tag from the token's hash, above its rank; 0 where free
	pairs  *[256][256]uint32      // the rank of each two bytes, xor noRank: a short cut for the start of a merge
}

func newVocabulary(tokens string) *vocabulary {
	v := &vocabulary{tokens, new([1 << slotBits]uint32), new([256][256]uint32)}
	clear(v.slots[:]) // a fresh page that is read before it is written faults twice
	for rank := uint32(0); int(rank) < len(v.tokens); {
		token := v.token(rank)
		if len(token) == 2 {
			v.pairs[token[0]][token[1]] = rank ^ noRank
		}
		slot, tag := hash(token)
		for v.slots[slot] != 0 {
			slot = (slot + 1) & slotMask
		}
		v.slots[slot] = tag | rank
		rank += 1 + uint32(len(token))
	}
	return v
}

func (v *vocabulary) token(rank uint32) string { return v.tokens[rank+1:][:v.tokens[rank]] }

func (v *vocabulary) pairRank(first, second byte) uint32 { return v.pairs[first][second] ^ noRank }

// rank returns the rank of token, or noRank.
func (v *vocabulary) rank(token string) uint32 {
	for slot, tag := hash(token); v.slots[slot] != 0; slot = (slot + 1) & slotMask {
		if rank := v.slots[slot] ^ tag; rank <= rankMask && v.token(rank) == token {
			return rank
		}
	}
	return noRank
}

// hash returns a token's first slot and its tag, which is never 0. It reads only the ends of a long token.
func hash(token string) (slot, tag uint32) {
	var first, last uint64
	switch n := len(token); {
	case n >= 8:
		first, last = load64(token), load64(token[n-8:])
	case n >= 4:
		first, last = load32(token), load32(token[n-4:])
	default:
		first = uint64(token[0]) | uint64(token[n/2])<<8 | uint64(token[n-1])<<16
	}
	h := mix(first, last+uint64(len(token))<<32)
	return uint32(h) & slotMask, uint32(h>>32)&^rankMask | 1<<rankBits
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return high ^ low
}

// load64 and load32 read a little-endian number from the start of s. Each compiles to one load.
func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func load32(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}
