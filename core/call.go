package core

import (
	"cmp"
	"encoding/json"
	"time"

	"contextbench/prompt"
)

// A Call is one prompt that reached the model.
type Call struct {
	// Model is the model asked for. Left empty, it is the system's.
	Model    string          `json:"model,omitempty"`
	Messages []Message       `json:"messages"`
	Tools    json.RawMessage `json:"tools,omitempty"`
	// Usage is what the model billed, or nil if it did not say.
	Usage *Usage `json:"usage,omitempty"`
	// Refused is set if the model answered with an error, and so billed nothing.
	Refused bool `json:"refused,omitempty"`
	// API, which is empty for chat completions, and Params are as in [prompt.Prompt].
	API     prompt.API      `json:"api,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Receipt Receipt         `json:"receipt,omitzero"`
	// Mark is a cache mark that is kept beside Messages. [Call.Prompt] sets it as an agent does.
	Mark prompt.Mark `json:"mark,omitempty"`
	// Answered marks the call that the system's reply came from. Where none is marked, that is the last.
	Answered bool `json:"answered,omitempty"`
	// Embedding is set for a call to an embedding model, whose inputs are Messages. It is billed, but is no prompt.
	Embedding bool `json:"embedding,omitempty"`
	// Summary is set for a call that compacts the history.
	Summary bool `json:"summary,omitempty"`
	// Reply is what the model said to a call that we made, and Response is the body that it sent to one through the meter.
	// The store keeps them, to answer the same call again. Reused is set if it did.
	Reply    *Reply `json:"reply,omitempty"`
	Response []byte `json:"response,omitempty"`
	Reused   bool   `json:"-"`
	// Uncounted says why the call's bill cannot be known, as in "a call to /v1/images/generations".
	Uncounted string `json:"uncounted,omitempty"`
}

// NewCall returns a call that sends p.
func NewCall(p prompt.Prompt) Call {
	if p.API == prompt.Chat {
		p.API = ""
	}
	return Call{API: p.API, Messages: p.Messages, Tools: p.Tools, Params: p.Params}
}

// Prompt returns what c sent.
func (c Call) Prompt() prompt.Prompt {
	p := prompt.Prompt{API: cmp.Or(c.API, prompt.Chat), Messages: c.Messages, Tools: c.Tools, Params: c.Params}
	if c.Mark != prompt.Unmarked {
		return p.Marked(c.Mark)
	}
	return p
}

// HasPrompt reports whether the call put a prompt before a model.
func (c Call) HasPrompt() bool { return !c.Embedding && len(c.Messages) > 0 }

// AsCall takes r for the model's own answer to sent, and returns that call with its bill.
func (r Reply) AsCall(sent prompt.Prompt) Call { return r.Answering(NewCall(sent)) }

// Answering is like [Reply.AsCall], for a call that has been made already.
func (r Reply) Answering(call Call) Call {
	call.Usage, call.Receipt = r.Usage, r.Receipt
	call.Refused = r.Outcome == Overflow && !r.Usage.Known()
	return call
}

// A LateCall takes a call that a system caused with a request and made after its reply, until [Settler.Settle] returns.
// The engine gives one to the meter with each request.
type LateCall func(Call)

// LateCallWindow is how long after a system's first reply the meter must listen, before we trust that the system makes
// no late calls that the run has missed.
const LateCallWindow = 30 * time.Second

// MainCall returns the index of the call that the answer came from, or -1 if none had a prompt.
func MainCall(calls []Call) int {
	main := -1
	for i, call := range calls {
		if call.HasPrompt() && (main < 0 || !calls[main].Answered) {
			main = i
		}
	}
	return main
}
