package inspect

import (
	"cmp"
	"slices"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/ledger"
	"contextbench/internal/promptcache"
	"contextbench/internal/replay"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// countTokens fills in both sides of the row's compression, from the best source that the run has.
func countTokens(row *core.Row, e *Example, run *Run) {
	if row.InputTokens = run.sent(); !run.Completed() {
		return
	}
	kind := run.Profile.Kind
	forwarded, rounds, seen := run.forwarded()
	differs, adds := run.blobs()
	supplied := kind == core.KindCommand && e.Context == "" && len(e.Messages) == 0 && !e.Loop && forwarded > row.InputTokens
	if e.NeedsContext || supplied {
		row.TokenSource = core.SourceNoContext
		return
	}
	// Where some system is counted by the provider, the baseline is too, so that the two stay comparable.
	byProvider := kind.Transparent() && slices.ContainsFunc(e.Runs, func(r *Run) bool { return r.Profile.Kind.SelfReported() })
	if seen && !differs && !byProvider {
		row.OutputTokens, row.TokenSource, row.Metadata.RoundTokens = &forwarded, core.SourceMeasured, rounds
		return
	}
	reported, ok := run.reported()
	if !ok || kind.Watched() && !seen || adds && run.Profile.Offline() { // that model cannot count them either
		return
	}
	source := core.SourceEstimated
	if run.countable() {
		source = core.SourceUsage
	}
	if base := e.countedBaseline(run); base != nil {
		if whole, ok := base.reported(); ok && (len(base.Exchanges) == len(run.Exchanges) || e.Loop) {
			// The two differ only by a system's own earlier replies or its own system prompt.
			row.InputTokens, source = rescale(whole, base, run), core.SourceBaseline
		} else if source == core.SourceEstimated && !base.Completed() {
			return // a chance failure of the baseline should not turn an exact ratio into an estimate
		}
	}
	switch {
	case differs && source != core.SourceBaseline && run.Last().Sent.Last.HasBlobs():
		return // nobody has counted what the system was sent
	case differs && run.Profile.Offline():
		source = core.SourceEstimated
	}
	row.OutputTokens, row.TokenSource = &reported, source
}

// countedBaseline returns the run whose prompts the provider counted whole with the tokenizer of run's, or nil.
func (e *Example) countedBaseline(run *Run) *Run {
	i := slices.IndexFunc(e.Runs, func(r *Run) bool { return r.Profile.NamedBaseline() })
	if i < 0 || e.Runs[i].Profile.Model != run.Profile.Model {
		return nil
	}
	return e.Runs[i]
}

// rescale returns the provider's count of all that run was sent, given its count for base.
func rescale(whole int, base, run *Run) int {
	if len(base.Exchanges) == len(run.Exchanges) {
		return whole + run.sent() - base.sent()
	}
	return int(float64(whole) * float64(run.sent()) / float64(base.sent()))
}

// sent is our count of all that was handed to the system, with what its log lacks.
func (r *Run) sent() (n int) {
	for _, x := range r.Exchanges {
		n += replay.Size(x.Log, x.Sent)
	}
	return n
}

// forwarded is our count of all that reached the model, and of the part in retrieval rounds, if all of it was seen.
func (r *Run) forwarded() (n, inRounds int, ok bool) {
	for _, x := range r.Exchanges {
		if x.Main == nil {
			return 0, 0, false
		}
		// A call that the provider turned away and the proxy repeated says nothing about compression.
		answered := slices.ContainsFunc(x.Calls, func(c ledger.Call) bool { return c.HasPrompt() && !c.Refused })
		for _, c := range x.Calls {
			if c.HasPrompt() && (!c.Refused || !answered) {
				n += replay.Size(x.Log, c.Prompt)
			} else if !c.Embedding && c.Usage.Known() && c.Uncounted == "" { // its prompt could not be read
				n += c.Usage.PromptTokens
			}
		}
		_, rounds := roundsOf(x)
		for _, round := range rounds {
			inRounds += replay.Size(x.Log, round.Prompt)
		}
	}
	return n, inRounds, true
}

// blobs says whether what was forwarded differs from what was sent in anything that we cannot count, and whether it adds
// such a thing. A replay counts all that its log has.
func (r *Run) blobs() (differs, adds bool) {
	for _, x := range r.Exchanges {
		if first, _ := roundsOf(x); first != nil {
			adds = adds || history.AddsBlobs(first.Prompt, x.Sent, "") || first.Prompt.Chained && !x.Sent.Chained
			differs = differs || adds || first.Prompt.Last.BlobSum != x.Sent.Last.BlobSum && (!x.Replayed || x.Log.Scale == 0)
		}
	}
	return differs, adds
}

// reported is the provider's count of the prompts, if it gave one for each.
func (r *Run) reported() (n int, ok bool) {
	for _, x := range r.Exchanges {
		billed := x.Billed()
		if !slices.ContainsFunc(billed, (*ledger.Call).HasPrompt) {
			return 0, false
		}
		for _, c := range billed {
			if c.Entry.Counted {
				return 0, false
			}
			if c.HasPrompt() {
				n += c.Entry.Usage.PromptTokens
			}
		}
	}
	return n, r.Completed()
}

// countable says whether our count can stand against the provider's. Providers do not publish how they count tool
// schemas, images or sound, so with those even the right tokenizer gives an estimate.
func (r *Run) countable() bool {
	last := r.Last()
	_, exact := tokens.ForModel(last.Request.Model)
	return exact && last.Sent.Schemas == "" && !last.Sent.Last.HasBlobs() && !last.Sent.Chained
}

// historyTokens is the provider's count of the part of a request that a memory layer would be given beforehand,
// as far as the provider would cache it.
func historyTokens(e *core.Example, x *ledger.Exchange) *int {
	billed, r := x.Billed(), x.Request
	if len(billed) == 0 {
		return nil
	}
	u := billed[0].Entry.Usage
	oneMark := r.Shared && r.Mark == prompt.Unmarked && (r.Context == "" || cmp.Or(r.ContextAs, core.AsSystem) == core.AsSystem)
	if oneMark && u.CacheReadTokens+u.CacheWriteTokens > 0 { // that mark ends the history
		return new(u.CacheReadTokens + u.CacheWriteTokens)
	}
	asked := prompt.Prompt{Messages: e.Messages[e.Past():]}
	if e.Question != "" {
		asked.Messages = []core.Message{prompt.NewMessage("user", e.Question)}
	}
	share := 1 - float64(asked.Count(r.Model))/float64(x.Sent.Count())
	return new(promptcache.For(r.Model, x.Sent).Round(int(share * float64(u.PromptTokens))))
}
