package core

import (
	"context"
	"errors"

	"contextbench/prompt"
)

// A System answers requests: a proxy, a compressor in front of a model, or the model itself.
type System interface {
	// Name is the system's row in the report.
	Name() string
	// Process is called from several goroutines at once. An error fails that one example, unless it is [ErrFatal].
	// Beside an error only the reply's Forwarded counts, for calls that were billed all the same.
	Process(ctx context.Context, request Request) (Reply, error)
}

// SystemFunc makes a System from a function. A store knows it only by name, so give a changed function a new one.
func SystemFunc(name string, process func(context.Context, Request) (Reply, error)) System {
	return systemFunc{name, process}
}

type systemFunc struct {
	name    string
	process func(context.Context, Request) (Reply, error)
}

func (s systemFunc) Name() string { return s.name }

func (systemFunc) Profile() Profile { return Profile{} }

func (s systemFunc) Process(ctx context.Context, request Request) (Reply, error) {
	return s.process(ctx, request)
}

// A Profiled system says what decides its replies. Only such a system's replies are stored: one that embeds another
// hides that one's profile, and its name alone would let one model's replies pass for another's.
type Profiled interface {
	System
	Profile() Profile
}

// An Informed system knows more of an example than its request holds. A stored reply is reused only while that stays the same.
type Informed interface {
	// Knows identifies what else the system knows of the request's example. It is empty if that is nothing.
	Knows(Request) string
}

// A Checker is a system that cannot work on every example. Check is called for each before the first request. An error
// refuses the run, unless it is [ErrNoEffect].
type Checker interface {
	Check(Example) error
}

// ErrNoEffect says that a system would leave an example as it is.
var ErrNoEffect = errors.New("the system has no effect")

// A Settler is a system that may cause calls after it has replied. Settle returns when those have been seen.
type Settler interface {
	System
	Settle(ctx context.Context)
}

// A Profile is a system's identity. It is saved with results, and a stored reply is reused only for an equal one.
type Profile struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind,omitempty"`
	// Model chooses the tokenizer and the prices.
	Model string `json:"model,omitempty"`
	// SystemPrompt replaces the run's for this system.
	SystemPrompt string `json:"system_prompt,omitempty"`
	// Settings is whatever else decides the replies, such as url, command and temperature. It holds no secret.
	Settings map[string]string `json:"settings,omitempty"`
	// API is the protocol of the prompts that we write. It is empty for chat completions.
	API prompt.API `json:"api,omitempty"`
	// Series names the family of systems that differ only in a setting. It is no part of the identity.
	Series string `json:"series,omitempty"`

	// Private is the part of the identity that may be secret, such as a URL's query. It is only ever hashed.
	Private string `json:"-"`
	// Recalls is set if the system's calls to the model can be answered from the store. Such a system is run again in every
	// run, so that a change to its code shows, and pays only for the calls that have changed.
	Recalls bool `json:"-"`
	// Fallback is set if the user did not choose Model. A logged request then keeps its own, and a reply that names a
	// model without a price is not priced as Model.
	Fallback bool `json:"-"`
}

// ProfileOf returns the identity of s, which is only its name unless it is [Profiled].
func ProfileOf(s System) Profile {
	var profile Profile
	if profiled, ok := s.(Profiled); ok {
		profile = profiled.Profile()
	}
	profile.Name = s.Name()
	return profile
}

// Offline reports whether the offline model answers for the system.
func (p Profile) Offline() bool {
	return p.Settings["url"] == "offline" || p.Settings["upstream"] == "offline"
}

// A Kind says how a system stands to the model.
type Kind string

// The kinds of built-in system.
const (
	KindDirect  Kind = "direct"  // the model itself
	KindProxy   Kind = "proxy"   // an endpoint whose upstream calls are not seen
	KindMetered Kind = "metered" // an endpoint whose upstream calls pass through the meter
	KindReducer Kind = "reducer" // a built-in way to cut; Settings has "reducer" (its method) and "keep" (its share)
	KindCommand Kind = "command" // a program or function that rewrites or answers the request
	KindMemory  Kind = "memory"  // a memory layer; see [MemoryStep]
)

// Transparent reports whether the request itself is what reaches the model.
func (k Kind) Transparent() bool { return k == KindDirect }

// Watched reports whether every call should be seen, so that a reply without one has gone round the meter.
func (k Kind) Watched() bool { return k == KindMetered }

// SelfReported reports whether the system's bill is its own claim.
func (k Kind) SelfReported() bool { return k == KindProxy }

// Foreign reports whether the system is someone else's code, which may keep state, change, or do more than it says.
func (k Kind) Foreign() bool { return k != KindDirect && k != KindReducer }

// Remembers reports whether the system is given each history once, ahead of its questions.
func (k Kind) Remembers() bool { return k == KindMemory }
