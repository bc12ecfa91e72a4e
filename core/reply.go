package core

import (
	"encoding/json"
	"strings"
	"time"

	"contextbench/internal/reasoning"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// An Outcome says how a request ended.
type Outcome string

// The outcomes. In a [Reply], the zero value means Answered.
const (
	Answered   Outcome = "answered"   // the model replied, even if with nothing
	Truncated  Outcome = "truncated"  // the reply was cut off, or ended for an unknown reason; it is scored as it stands
	Overflow   Outcome = "overflow"   // the prompt did not fit the model; it scores 0
	Unanswered Outcome = "unanswered" // the prompt was rewritten, and there was no model to ask
	OutOfSteps Outcome = "max_steps"  // a closed loop reached its limit of steps with no answer; it scores 0
	OutOfTime  Outcome = "time_limit" // an agent reached its time limit; it scores 0
	Failed     Outcome = "error"      // the request failed after its retries; a system returns an error instead
)

// A Reply is a system's answer to one request. Replies are stored as JSON, so the field names are a file format.
type Reply struct {
	Text      string     `json:"text,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Outcome   Outcome    `json:"outcome,omitempty"`
	// Usage is what the system says was billed, or nil if it did not say.
	Usage *Usage `json:"usage,omitempty"`
	// Forwarded lists the calls that the system was seen to make to the model. They replace Usage.
	Forwarded []Call `json:"forwarded,omitempty"`
	// Latency is the time of the attempt that answered. Left 0, it becomes the time that Process took.
	Latency time.Duration `json:"latency,omitempty"`
	// FirstToken is the time to the first streamed token, or 0 if the reply was not streamed.
	FirstToken time.Duration `json:"first_token,omitempty"`
	// Adapted names changes made to the request because the endpoint refused it as the user set it.
	Adapted []string `json:"adapted,omitempty"`
	// Extra is any JSON that the system wants evaluators to see.
	Extra json.RawMessage `json:"extra,omitempty"`
	// Receipt goes with Usage.
	Receipt Receipt `json:"receipt,omitzero"`
	// Messages is the reply as it must go back in a later request, where Text and ToolCalls do not say all of that:
	// with its thinking and signatures, in its own protocol.
	Messages []Message `json:"messages,omitempty"`
	// Declined is [FoundFiltered] or [FoundRefused] for a reply that a filter stopped or the model refused to give. It
	// is [FoundKeyHidden] if we took a credential out of the reply.
	Declined Finding `json:"declined,omitempty"`
	// StoredNothing says whether a memory layer kept nothing of a session. It is nil if the layer does not tell.
	StoredNothing *bool `json:"stored_nothing,omitempty"`
}

// Turn returns the reply as the history of a later request holds it.
func (r Reply) Turn() []Message {
	if r.Messages != nil {
		return r.Messages
	}
	return []Message{prompt.NewReply(reasoning.Strip(r.Text), r.ToolCalls...)}
}

// Count counts the tokens of the reply's text and calls, with the tokenizer that [prompt.Prompt.Count] uses.
func (r Reply) Count(model string) int {
	encoding, _ := tokens.ForModel(model)
	n := encoding.Count(r.Text)
	for _, call := range r.ToolCalls {
		n += encoding.Count(call.Function.Name) + encoding.Count(call.Function.Arguments)
	}
	return n
}

// A Receipt is what decides the price of a call, besides its [Usage].
type Receipt struct {
	// Model is the one that the reply names.
	Model string `json:"model,omitempty"`
	// Tier is the reply's service tier, such as flex, priority or batch.
	Tier string `json:"tier,omitempty"`
	// Region is where the model ran, if the provider says. Anthropic charges more for "us".
	Region string `json:"region,omitempty"`
	// WebSearches counts the searches that the provider ran for the model. Each has a fee.
	WebSearches int `json:"web_searches,omitempty"`
	// Unbilled is set if the provider reports the tokens but does not charge for them, as for some refusals.
	Unbilled bool `json:"unbilled,omitempty"`
	// USD is the price, where the provider states it.
	USD *float64 `json:"usd,omitempty"`
	// Time is when the call began.
	Time time.Time `json:"time,omitzero"`
	// Writes is set if the usage has a field for cache writes, even one that is 0.
	Writes bool `json:"writes,omitempty"`
	// Offline is set if the response's id shows that the offline model wrote it.
	Offline bool `json:"offline,omitempty"`
	// Passes splits the usage where the provider ran a model several times, as it does to compact a history.
	Passes []Pass `json:"passes,omitempty"`
}

// Terms returns the part of r that would also hold if the call had sent another prompt, as it does in a replay.
func (r Receipt) Terms() Receipt {
	return Receipt{Model: r.Model, Tier: r.Tier, Region: r.Region, WebSearches: r.WebSearches, Unbilled: r.Unbilled, Time: r.Time}
}

// FirstPass returns the usage of the pass that read the prompt, given that of the whole call.
func (r Receipt) FirstPass(whole Usage) Usage {
	if len(r.Passes) > 0 {
		return r.Passes[0].Usage
	}
	return whole
}

// A Pass is one run of a model within a call. Its Model is empty if it is the call's.
type Pass struct {
	Model string `json:"model,omitempty"`
	Usage
	// Unbilled is as in [Receipt], for this pass alone.
	Unbilled bool `json:"unbilled,omitempty"`
}

// Usage counts billed tokens.
type Usage struct {
	// PromptTokens is all input, cache reads and writes included.
	PromptTokens int `json:"prompt_tokens"`
	// CompletionTokens is all output, reasoning included.
	CompletionTokens int `json:"completion_tokens"`
	CacheReadTokens  int `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
	// LongCacheWriteTokens is the part of CacheWriteTokens that is kept for an hour, at a higher price.
	LongCacheWriteTokens int `json:"long_cache_write_tokens,omitempty"`
}

// Total is the number of prompt and completion tokens.
func (u Usage) Total() int { return u.PromptTokens + u.CompletionTokens }

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.LongCacheWriteTokens += other.LongCacheWriteTokens
}

// ReplyOf returns the reply that a model's turn in a history was.
func ReplyOf(turn ...Message) Reply {
	reply := Reply{Messages: turn}
	for _, m := range turn {
		reply.Text, reply.ToolCalls = paragraphs(reply.Text, m.Text()), append(reply.ToolCalls, m.ToolCalls()...)
	}
	// A row keeps these, and they would keep the JSON that they were read from.
	reply.Text = strings.Clone(reply.Text)
	for i, call := range reply.ToolCalls {
		reply.ToolCalls[i].ID, reply.ToolCalls[i].Function.Name = strings.Clone(call.ID), strings.Clone(call.Function.Name)
	}
	return reply
}

// Known is false for nil, and for the zeros that some servers send in place of no usage.
func (u *Usage) Known() bool { return u != nil && u.PromptTokens > 0 }
