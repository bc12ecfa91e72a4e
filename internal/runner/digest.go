package runner

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"

	"contextbench/core"

	"contextbench/prompt"

	"github.com/segmentio/encoding/json"
	"github.com/zeebo/xxh3"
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

	whole       *core.Example // the last replay, whose steps share its digests
	wholePrompt digest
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

// reading hashes the prompt of r, and the prompt with the references. Neither depends on what r is called.
func (h *hasher) reading(r reading) (prompt, whole digest, err error) {
	switch {
	case r.whole == nil:
		prompt, err = h.prompt(r.Example)
	case r.whole != h.whole:
		h.whole = r.whole
		h.wholePrompt, err = h.prompt(*r.whole)
		fallthrough
	default:
		prompt = h.wholePrompt
	}
	if err != nil {
		return prompt, whole, err
	}
	whole, err = h.sum(prompt.String(), &core.Example{
		Step: r.Step, Answers: r.Answers, Choices: r.Choices, CorrectLetter: r.CorrectLetter,
		Tests: r.Tests, Instructions: r.Instructions, Calls: r.Calls, Detail: r.Detail,
	})
	return prompt, whole, err
}

func (h *hasher) prompt(e core.Example) (digest, error) {
	if e.Step > 0 { // the steps of a conversation repeat its history, which is too much to encode each time
		e.Context += fmt.Sprint(sums(prompt.Prompt{Messages: e.Messages, Tools: e.Tools}))
		e.Messages, e.Tools = nil, nil
	}
	return h.sum(e.Context, &core.Example{
		Question: e.Question, Messages: e.Messages, Tools: e.Tools, Turns: e.Turns, Replay: e.Replay,
		Envelope: e.Envelope,
	})
}

// history hashes what a memory layer is given before r is asked. Only the examples of one group share that.
func (h *hasher) history(r reading) (digest, error) {
	owner := []any{r.Group, r.pass}
	if r.Group == "" {
		owner = []any{r.Dataset, r.ID}
	}
	var text []byte
	for _, session := range sessionsOf(&r.Example) {
		text = fmt.Append(text, session.Time.Unix(), sums(prompt.Prompt{Messages: session.Messages}))
	}
	return h.sum(string(text), owner)
}

// fingerprint hashes messages as they are sent, at about the speed of a copy.
func fingerprint(messages []core.Message) string {
	h := xxh3.New()
	var buffer []byte
	for _, m := range messages {
		buffer = m.AppendJSON(buffer[:0])
		_, _ = h.Write(buffer) // it never fails
	}
	return fmt.Sprintf("%x", h.Sum128().Bytes())
}
