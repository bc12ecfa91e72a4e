package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/internal/digest"
	"contextbench/internal/history"
	"contextbench/prompt"
)

// exampleKey is what is hashed of an example. Stores and saved runs hold the hashes, so its JSON must never change.
type exampleKey struct {
	ID            string              `json:"id"` // always empty
	Question      string              `json:"question,omitempty"`
	Messages      []core.Message      `json:"messages,omitempty"`
	Tools         json.RawMessage     `json:"tools,omitempty"`
	Turns         []string            `json:"turns,omitempty"`
	Replay        bool                `json:"replay,omitempty"`
	Envelope      *core.Envelope      `json:"envelope,omitempty"`
	Step          int                 `json:"step,omitempty"`
	Answers       []string            `json:"answers,omitempty"`
	Choices       []string            `json:"choices,omitempty"`
	CorrectLetter string              `json:"correct_letter,omitempty"`
	Tests         *core.Tests         `json:"tests,omitempty"`
	Instructions  []core.Instruction  `json:"instructions,omitempty"`
	Calls         *core.ExpectedCalls `json:"calls,omitempty"`
	Detail        json.RawMessage     `json:"detail,omitempty"`
}

// A hasher hashes the examples of a dataset, in order.
type hasher struct {
	replay bool

	whole       *core.Example // the last conversation that we split into steps, which share its hash
	wholePrompt digest.Sum

	// These belong to the last step of a replay: its messages, the hash up to each of them, and its tools with their hash.
	messages []core.Message
	sums     []uint64
	tools    []byte
	toolSum  uint64
}

// hash returns the hash of the prompt of r, and that of the prompt with the references. Neither depends on what r is called.
func (h *hasher) hash(r *reading) (prompt, whole digest.Sum, err error) {
	switch {
	case r.whole == nil:
		prompt, err = h.prompt(&r.Example)
	case r.whole != h.whole:
		h.whole = r.whole
		h.wholePrompt, err = h.prompt(r.whole)
		fallthrough
	default:
		prompt = h.wholePrompt
	}
	if err != nil {
		return prompt, whole, err
	}
	whole, err = digest.Of(prompt.String(), &exampleKey{
		Step: r.Step, Answers: r.Answers, Choices: r.Choices, CorrectLetter: r.CorrectLetter,
		Tests: r.Tests, Instructions: r.Instructions, Calls: r.Calls, Detail: r.Detail,
	})
	return prompt, whole, err
}

func (h *hasher) prompt(e *core.Example) (digest.Sum, error) {
	text, key := e.Context, exampleKey{Question: e.Question, Turns: e.Turns, Replay: e.Replay, Envelope: e.Envelope}
	switch {
	case e.Step == 0:
		key.Messages, key.Tools = e.Messages, e.Tools
	case h.replay: // a replay has no store, so it is free to hash each message only once
		text += strconv.FormatUint(h.history(e), 16)
	default:
		text += fmt.Sprint(digest.Parts(prompt.Prompt{Messages: e.Messages, Tools: e.Tools}))
	}
	return digest.Of(text, &key)
}

func (h *hasher) history(e *core.Example) (sum uint64) {
	if h.sums, h.messages = h.sums[:history.SharedMessages(h.messages, e.Messages)], e.Messages; len(h.sums) > 0 {
		sum = h.sums[len(h.sums)-1]
	}
	for _, m := range e.Messages[len(h.sums):] {
		sum = history.MixParts(sum, m)
		h.sums = append(h.sums, sum)
	}
	if !bytes.Equal(h.tools, e.Tools) {
		if h.tools, h.toolSum = e.Tools, 0; len(e.Tools) > 0 {
			h.toolSum = xxh3.Hash(e.Tools)
		}
	}
	return history.Mix(sum, h.toolSum)
}

// historyOf hashes what a memory layer is given before r is asked. Only the examples of one group share that.
func historyOf(r *reading) (digest.Sum, error) {
	owner := []any{r.Group, r.repeat}
	if r.Group == "" {
		owner = []any{r.Dataset, r.ID}
	}
	var text []byte
	for _, session := range Sessions(&r.Example) {
		text = fmt.Append(text, session.Time.Unix(), digest.Parts(prompt.Prompt{Messages: session.Messages}))
	}
	return digest.Of(string(text), owner)
}
