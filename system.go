package contextbench

import (
	"context"
	"encoding/json"
	"time"
)

// A System answers requests: a proxy, a compressor in front of a model, or the model itself.
type System interface {
	// Name is the system's row in the report.
	Name() string
	// Process is called from several goroutines at once. An error fails that one example, unless it is [ErrFatal].
	// Beside an error only the reply's Forwarded counts, for calls that were billed all the same.
	Process(ctx context.Context, request Request) (Reply, error)
}

// SystemFunc makes a System from a function.
func SystemFunc(name string, process func(context.Context, Request) (Reply, error)) System {
	return systemFunc{name, process}
}

type systemFunc struct {
	name    string
	process func(context.Context, Request) (Reply, error)
}

func (s systemFunc) Name() string { return s.name }

func (s systemFunc) Process(ctx context.Context, request Request) (Reply, error) {
	return s.process(ctx, request)
}

// A Profile is a system's identity. It is saved with results, and a stored reply is reused only for an equal one.
// A System gives its own with a method Profile() Profile; without that, only its name identifies it.
type Profile struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind,omitempty"`
	// Model chooses the tokenizer and the prices.
	Model string `json:"model,omitempty"`
	// SystemPrompt replaces the run's for this system.
	SystemPrompt string `json:"system_prompt,omitempty"`
	// Settings is whatever else decides the replies, such as url, command and temperature. It holds no secret.
	Settings map[string]string `json:"settings,omitempty"`
	// Private is the part of the identity that may be secret, such as a URL's query. It is only ever hashed.
	Private string `json:"-"`
}

// ProfileOf returns the identity of s.
func ProfileOf(s System) Profile {
	var profile Profile
	if profiled, ok := s.(interface{ Profile() Profile }); ok {
		profile = profiled.Profile()
	}
	profile.Name = s.Name()
	return profile
}

// A Kind says how a system stands to the model.
type Kind string

// The kinds of built-in system.
const (
	KindDirect  Kind = "direct"  // the model itself
	KindProxy   Kind = "proxy"   // an endpoint whose upstream calls are not seen
	KindMetered Kind = "metered" // an endpoint whose upstream calls pass through the meter
	KindReducer Kind = "reducer" // a yardstick; Settings has "reducer" (its method) and "keep" (its share)
	KindCommand Kind = "command" // a program or function that rewrites or answers the request
)

// An Outcome says how a request ended.
type Outcome string

// The outcomes. In a [Reply], the zero value means Answered.
const (
	Answered   Outcome = "answered"   // the model replied, even if with nothing
	Truncated  Outcome = "truncated"  // the reply was cut off by length; it is scored as it stands
	Overflow   Outcome = "overflow"   // the prompt did not fit the model; it scores 0
	Unanswered Outcome = "unanswered" // the prompt was rewritten, and there was no model to ask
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
}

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

func (u *Usage) add(other Usage) {
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.LongCacheWriteTokens += other.LongCacheWriteTokens
}
