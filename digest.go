package contextbench

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strconv"

	"github.com/segmentio/encoding/json"
)

// A digest is the first half of a SHA-256 sum. Stored keys and saved runs hold digests, so what goes into one is part
// of their formats.
type digest [16]byte

func (d digest) String() string { return hex.EncodeToString(d[:]) }

// A hasher makes digests without copying long texts.
type hasher struct {
	hash   hash.Hash
	writer *bufio.Writer
	buffer []byte
}

func newHasher() *hasher {
	h := sha256.New()
	return &hasher{hash: h, writer: bufio.NewWriter(h)}
}

// sum hashes text together with the JSON of value.
func (h *hasher) sum(text string, value any) (_ digest, err error) {
	if h.buffer, err = json.Append(h.buffer[:0], value, json.SortMapKeys); err != nil {
		return digest{}, err
	}
	h.hash.Reset()
	_, _ = h.writer.WriteString(strconv.Itoa(len(text)) + ":") // Flush reports any error
	_, _ = h.writer.WriteString(text)
	_, _ = h.writer.Write(h.buffer)
	err = h.writer.Flush()
	return digest(h.hash.Sum(nil)), err
}

// example hashes the prompt of e, and the prompt with the references. Neither depends on what e is called.
func (h *hasher) example(e Example) (prompt, whole digest, err error) {
	prompt, err = h.sum(e.Context, &Example{
		Question: e.Question, Messages: e.Messages, Tools: e.Tools, Turns: e.Turns, Replay: e.Replay,
	})
	if err != nil {
		return prompt, whole, err
	}
	whole, err = h.sum(prompt.String(), &Example{
		Answers: e.Answers, Choices: e.Choices, CorrectLetter: e.CorrectLetter,
		Tests: e.Tests, Instructions: e.Instructions, Calls: e.Calls, Detail: e.Detail,
	})
	return prompt, whole, err
}
