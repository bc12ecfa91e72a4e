package mockprovider

import (
	"errors"
	"regexp"
	"strings"
)

// sealPrefix starts the signatures and encrypted contents that this provider makes.
const sealPrefix = "mock-"

// unbound signs thinking that follows a summary, since the history before it is gone.
const unbound = sealPrefix + "unbound"

// newestClaude matches the models that bind thinking to its prefix, and that take system messages among the others.
var newestClaude = regexp.MustCompile(`claude-((opus|sonnet|haiku)-(5-[5-9]|[6-9])|(fable|mythos)-(5-[1-9]|[6-9]))(\D|$)`)

// A binding checks that each thinking block follows the history that it was signed for. Earlier thinking is part of that
// history, unless all of it has been removed.
type binding struct {
	// onMismatch is Anthropic's prefix_mismatch_behavior: "error", "drop_block", or "" if nothing is checked.
	onMismatch   string
	lastThinking string // the first part of the previous block's signature
	mismatched   bool
}

func (p *Provider) bindingFor(model, asked string) binding {
	if asked == "" && (p.options.BindThinking || newestClaude.MatchString(model) && !p.options.OldAccount) {
		asked = "error"
	}
	return binding{onMismatch: asked}
}

func (b *binding) sign(history uint64, thinking string) string {
	return sealPrefix + digits(mix(history, thinking)) + "/" + b.lastThinking
}

// accept reports whether a block stays in the prompt. A signature from anywhere else cannot be right.
func (b *binding) accept(history uint64, thinking, signature string) (bool, error) {
	if b.onMismatch == "" || signature == unbound {
		return true, nil
	}
	own, previous, _ := strings.Cut(signature, "/")
	b.mismatched = b.mismatched || own != sealPrefix+digits(mix(history, thinking)) || b.lastThinking != "" && previous != b.lastThinking
	if b.mismatched && b.onMismatch != "drop_block" {
		return false, errors.New("invalid `signature` in `thinking` block: the block is bound to a different conversation")
	}
	b.lastThinking = own
	return !b.mismatched, nil
}
