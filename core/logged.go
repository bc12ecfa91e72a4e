package core

import (
	"cmp"
	"math"
	"time"

	"contextbench/prompt"
)

// Logged is what a log knows of a request, besides its prompt. Systems never see it.
type Logged struct {
	// Reply is nil if the log lacks it. Its Usage and Receipt give logged_usd.
	Reply *Reply `json:"reply,omitempty"`
	// Time is when the request was sent, if that is known.
	Time time.Time `json:"time,omitzero"`
	// Hidden is the provider's tokens at the front of the prompt that the log lacks: its system prompt and tools.
	Hidden int `json:"hidden,omitempty"`
	// Added is the provider's tokens within the history that we cannot count, such as reminders and sealed thinking.
	Added int `json:"added,omitempty"`
	// Turns counts the model's turns in the logged prompt. Added belongs to them, and shrinks where a system drops some.
	Turns int `json:"turns,omitempty"`
	// Attachments has the provider's tokens for each image or file, by [prompt.Blob.Sum]. They are no part of Added.
	Attachments map[uint64]int `json:"attachments,omitempty"`
	// Missing is the provider's tokens for the turns that a Partial prompt lacks. Only a summary can remove them.
	Missing int `json:"missing,omitempty"`
	// Scale is the provider's tokens for each of ours. 0 means 1.
	Scale float64 `json:"scale,omitempty"`
	// Warm is the tokens at the front that calls outside this conversation had left in the provider's cache.
	Warm int `json:"warm,omitempty"`
	// Other is the latest call of another conversation that may have left the front of this prompt in the cache. Unlike Warm,
	// that helps only a system whose cache lasts long enough.
	Other OtherCall `json:"other,omitzero"`
	// Lost is the share by which the logged read fell short of what the provider's rules give. It holds for any system.
	Lost float64 `json:"lost,omitempty"`
	// KeptSince is set if the cache outlived its stated lifetime. It is the time of the call whose prompt was still there.
	KeptSince time.Time `json:"kept_since,omitzero"`
	// Unmarked is by how many tokens the logged cache write fell short of what the rules give.
	Unmarked int `json:"unmarked,omitempty"`
	// Unwritten is set if the provider billed no cache write in the whole conversation, although its rules call for some.
	Unwritten bool `json:"unwritten,omitempty"`
	// Mark is the cache mark that the agent set, where the log has lost its marks.
	Mark prompt.Mark `json:"mark,omitempty"`

	// Origin says where the conversation came from. It is nil if the log does not tell.
	Origin *Origin `json:"origin,omitempty"`
	// Rebuilt is set if the prompt was put together from an agent's turns, and is not the request as it was sent.
	Rebuilt bool `json:"rebuilt,omitempty"`
	// Partial is set if the log begins in the middle of the history that this prompt had.
	Partial bool `json:"partial,omitempty"`
	// Compaction is set on the first step after the agent replaced its history with a summary.
	Compaction *Compaction `json:"compaction,omitempty"`
}

// An OtherCall is an earlier call, in another conversation, to the same model with the same tools.
type OtherCall struct {
	Time time.Time `json:"time"`
	// SameInstructions is set if the log shows that both calls have the same system prompt.
	SameInstructions bool `json:"same_instructions,omitempty"`
	// Shared is the tokens at the front that the two prompts have in common.
	Shared int `json:"shared,omitempty"`
}

// Within reports whether the call was at most lifetime before a time.
func (o OtherCall) Within(lifetime time.Duration, of time.Time) bool {
	return !o.Time.IsZero() && of.Sub(o.Time) <= lifetime
}

// An Origin says where a logged conversation came from.
type Origin struct {
	// Agent is the program that wrote the log, such as "Claude Code" or "Codex".
	Agent string `json:"agent,omitempty"`
	// Project is the name of the folder that the agent worked in.
	Project string `json:"project,omitempty"`
	// Parent is the [Example.Group] of the conversation that started this one as a subagent.
	Parent string `json:"parent,omitempty"`
}

// A Compaction is an agent's own summary of its history.
type Compaction struct {
	// PromptTokens is the size of the prompt that was summarised, and SummaryTokens that of the summary. 0 is unknown.
	PromptTokens  int `json:"prompt_tokens,omitempty"`
	SummaryTokens int `json:"summary_tokens,omitempty"`
	// IsStep is set if the call that wrote the summary is itself a step of the log, and so is already billed.
	IsStep bool `json:"is_step,omitempty"`
	// Manual is set if the log says that the user asked for it. Any other is taken to have come when the prompt was full.
	Manual bool `json:"manual,omitempty"`
}

// Scaled turns our count of a text into the provider's. A nil l changes nothing.
func (l *Logged) Scaled(count int) int {
	if l == nil {
		return count
	}
	return int(math.Round(float64(count) * cmp.Or(l.Scale, 1)))
}

// Size turns our count of the logged prompt into the provider's, apart from Attachments and Missing. A nil l changes nothing.
func (l *Logged) Size(count int) int {
	if l == nil {
		return count
	}
	return l.Hidden + l.Added + l.Scaled(count)
}
