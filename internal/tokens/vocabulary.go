package tokens

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"math/bits"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	rankBits = 18
	rankMask = 1<<rankBits - 1
	noRank   = rankMask // above every rank
	slotBits = 19
	slotMask = 1<<slotBits - 1
)

// A vocabulary maps tokens to ranks. It is a hash table without pointers, which is quick to build and costs the
// garbage collector nothing.
type vocabulary struct {
	slots  *[1 << slotBits]uint32 // a tag from the token's hash, above its rank; 0 where free
	tokens []byte                 // all tokens in order of rank, so that the common ones lie together
	starts []uint32               // where each rank's token starts in tokens
}

// loadVocabulary reads an embedded file that has a line "BASE64 RANK" for each token, in order of rank.
func loadVocabulary(name string) *vocabulary {
	file := must(assets.Assets.Open(name))
	defer file.Close()
	size := must(file.Stat()).Size()
	v := &vocabulary{
		slots:  new([1 << slotBits]uint32),
		tokens: make([]byte, 0, size*2/5),
		starts: make([]uint32, 1, size/16),
	}
	for lines := bufio.NewScanner(file); lines.Scan(); {
		line := lines.Bytes()
		v.tokens = must(base64.StdEncoding.AppendDecode(v.tokens, line[:bytes.IndexByte(line, ' ')]))
		v.starts = append(v.starts, uint32(len(v.tokens)))
	}
	for rank := range uint32(len(v.starts) - 1) {
		slot, tag := hash(v.token(rank))
		for v.slots[slot] != 0 {
			slot = (slot + 1) & slotMask
		}
		v.slots[slot] = tag | rank
	}
	return v
}

func (v *vocabulary) token(rank uint32) []byte { return v.tokens[v.starts[rank]:v.starts[rank+1]] }

// rank returns the rank of token, or noRank.
func (v *vocabulary) rank(token string) uint32 {
	for slot, tag := hash(token); v.slots[slot] != 0; slot = (slot + 1) & slotMask {
		if rank := v.slots[slot] ^ tag; rank <= rankMask && string(v.token(rank)) == token {
			return rank
		}
	}
	return noRank
}

// hash returns a token's first slot and its tag, which is never 0. It reads only the ends of a long token.
func hash[T string | []byte](token T) (slot, tag uint32) {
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
func load64[T string | []byte](s T) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func load32[T string | []byte](s T) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

// must is for reading the embedded files, which cannot fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
