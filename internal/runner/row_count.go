package runner

import (
	"maps"
	"slices"

	"contextbench/core"

	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// count is our count of a prompt of the example, with what its log lacks.
func (t *trial) count(model string, p prompt.Prompt) int {
	return t.example.Logged.Size(p.Count(model))
}

// countTokens fills in both sides of the row's compression, from the best source that the run has.
func (p *plan) countTokens(row *core.Row, t *trial, d *dialogue) {
	row.InputTokens = t.sent(d)
	if d.err != nil {
		return
	}
	kind := d.profile.Kind
	forwarded, rounds, seen := t.forwarded(d)
	differs, adds := d.blobs()
	if seen && !differs && (!kind.Transparent() || !p.leansOnBaseline()) {
		row.OutputTokens, row.TokenSource, row.Metadata.RoundTokens = &forwarded, core.SourceMeasured, rounds
		return
	}
	reported, ok := d.reported()
	if !ok || kind.Watched() && !seen || adds && d.profile.Offline() { // that model cannot count them either
		return
	}
	source := core.SourceEstimated
	if d.countable() {
		source = core.SourceUsage
	}
	if base := p.countedBaseline(t, d); base != nil {
		if whole, ok := base.reported(); ok && (len(base.exchanges) == len(d.exchanges) || p.Datasets[t.source].Start != nil) {
			// The two differ only by a system's own earlier replies or its own system prompt.
			row.InputTokens, source = t.rescale(whole, base, d), core.SourceBaseline
		} else if source == core.SourceEstimated && (!base.ended || base.err != nil) {
			return // a chance failure of the baseline should not turn an exact ratio into an estimate
		}
	}
	switch {
	case differs && source != core.SourceBaseline && len(d.last().sent.Blobs()) > 0:
		return // nobody has counted what the system was sent
	case differs && d.profile.Offline():
		source = core.SourceEstimated
	}
	row.OutputTokens, row.TokenSource = &reported, source
}

// countedBaseline returns the dialogue whose prompts the provider counted whole with the tokenizer of d's, or nil.
func (p *plan) countedBaseline(t *trial, d *dialogue) *dialogue {
	i := slices.IndexFunc(p.config.Systems, core.Profile.NamedBaseline)
	if i < 0 || p.config.Systems[i].Model != d.profile.Model {
		return nil
	}
	return t.dialogues[i]
}

// rescale returns the provider's count of all that d was sent, given its count for base.
func (t *trial) rescale(whole int, base, d *dialogue) int {
	if len(base.exchanges) == len(d.exchanges) {
		return whole + t.sent(d) - t.sent(base)
	}
	return int(float64(whole) * float64(t.sent(d)) / float64(t.sent(base)))
}

// leansOnBaseline says whether some system is counted by the provider. The baseline then is too, to stay comparable.
func (p *plan) leansOnBaseline() bool {
	return slices.ContainsFunc(p.config.Systems, func(s core.Profile) bool { return s.Kind.SelfReported() })
}

// sent is our count of all that was handed to the system.
func (t *trial) sent(d *dialogue) (n int) {
	for _, x := range d.exchanges {
		n += t.count(x.request.Model, x.sent)
	}
	return n
}

// forwarded is our count of all that reached the model, and of the part in retrieval rounds, if all of it was seen.
func (t *trial) forwarded(d *dialogue) (n, rounds int, ok bool) {
	for _, x := range d.exchanges {
		calls, model := x.seen(d.profile.Kind), x.request.Model
		chain, ok := chainOf(calls)
		if !ok {
			return 0, 0, false
		}
		// A call that the provider turned away and the proxy repeated says nothing about compression.
		answered := slices.ContainsFunc(calls, func(call core.Call) bool { return call.HasPrompt() && !call.Refused })
		for _, call := range calls {
			if call.HasPrompt() && (!call.Refused || !answered) {
				n += t.count(model, call.Prompt())
			} else if !call.Embedding && call.Usage.Known() && call.Uncounted == "" { // its prompt could not be read
				n += call.Usage.PromptTokens
			}
		}
		for _, round := range chain.rounds {
			rounds += t.count(model, round.Prompt())
		}
	}
	return n, rounds, true
}

// blobs says whether what was forwarded differs from what was sent in anything that we cannot count, and whether it adds
// such a thing.
func (d *dialogue) blobs() (differs, adds bool) {
	for _, x := range d.exchanges {
		if chain, ok := chainOf(x.reply.Forwarded); ok {
			sent, forwarded := x.sent.Blobs(), chain.first.Prompt().Blobs()
			adds = adds || exceeds(forwarded, sent, "") || chain.first.Prompt().Chained() && !x.sent.Chained()
			differs = differs || adds || !maps.Equal(sent, forwarded)
		}
	}
	return differs, adds
}

// reported is the provider's count of the prompts, if it gave one for each.
func (d *dialogue) reported() (n int, ok bool) {
	for _, x := range d.exchanges {
		if !slices.ContainsFunc(x.billed, func(call billedCall) bool { return call.prompts }) {
			return 0, false
		}
		for _, call := range x.billed {
			if call.counted {
				return 0, false
			}
			if call.prompts {
				n += call.usage.PromptTokens
			}
		}
	}
	return n, d.ended && d.err == nil
}

// countable says whether our count can stand against the provider's. Providers do not publish how they count tool
// schemas, images or sound, so with those even the right tokenizer gives an estimate.
func (d *dialogue) countable() bool {
	last := d.last()
	_, exact := tokens.ForModel(last.request.Model)
	return exact && last.sent.Schemas() == "" && len(last.sent.Blobs()) == 0 && !last.sent.Chained()
}
