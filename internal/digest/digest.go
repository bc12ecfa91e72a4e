// Package digest hashes prompts and requests. Stores and saved runs hold these hashes, so what goes into one is part of
// their formats.
package digest

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"
	"sync"

	"github.com/segmentio/encoding/json"
	"github.com/zeebo/xxh3"

	"contextbench/prompt"
)

// A Sum is the first half of a SHA-256 sum.
type Sum [16]byte

func (s Sum) String() string { return hex.EncodeToString(s[:]) }

type hasher struct {
	hash   hash.Hash
	writer *bufio.Writer // spares a long text a copy
	buffer []byte
}

var hashers = sync.Pool{New: func() any {
	h := sha256.New()
	return &hasher{hash: h, writer: bufio.NewWriter(h)}
}}

// Of hashes text together with the JSON of value.
func Of(text string, value any) (_ Sum, err error) {
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	if h.buffer, err = json.Append(h.buffer[:0], value, json.SortMapKeys); err != nil {
		return Sum{}, err
	}
	h.hash.Reset()
	_, _ = h.writer.WriteString(strconv.Itoa(len(text)) + ":") // Flush reports any error
	_, _ = h.writer.WriteString(text)
	_, _ = h.writer.Write(h.buffer)
	err = h.writer.Flush()
	return Sum(h.hash.Sum(nil)), err
}

// Messages hashes messages as they are sent, at about the speed of a copy.
func Messages(messages []prompt.Message) string {
	h := xxh3.New()
	var buffer []byte
	for _, m := range messages {
		buffer = m.AppendJSON(buffer[:0])
		_, _ = h.Write(buffer) // it never fails
	}
	return fmt.Sprintf("%x", h.Sum128().Bytes())
}

// Parts returns a hash of the tool schemas of a prompt, and then one of what each part says.
func Parts(p prompt.Prompt) []uint64 {
	all := append(make([]uint64, 0, 2*len(p.Messages)+1), xxh3.HashString(p.Schemas()))
	for _, part := range p.Parts() {
		if part.Kind() != prompt.Text || part.Text() != "" {
			all = append(all, part.Sum())
		}
	}
	return all
}
