package contextbench

import (
	"context"
	"slices"
	"strings"

	"contextbench/internal/promptcache"
)

// An Estimate is what a run would send to one system, before any compression and with no stored reply reused.
// It leaves out the replies, which are not known yet, and so the judge and all but the first step of a closed loop.
type Estimate struct {
	System      string `json:"system"`
	Model       string `json:"model"` // or several, joined by commas
	Requests    int    `json:"requests"`
	InputTokens int    `json:"input_tokens"`
	// CacheReadTokens is the part of InputTokens that the provider's rules would read from the system's own cache.
	CacheReadTokens int `json:"cache_read_tokens"`
	// InputUSD is the price of InputTokens with those reads and their writes, and UncachedUSD with no cache at all, as
	// for a system that breaks it. Both are nil for a model without a price.
	InputUSD    *float64 `json:"input_usd"`
	UncachedUSD *float64 `json:"uncached_usd"`
}

// DryRun checks run as [Evaluate] does, and counts what it would send without sending anything.
func DryRun(ctx context.Context, run Run) ([]Estimate, error) {
	p, err := newPlan(ctx, run)
	if err != nil {
		return nil, err
	}
	defer p.close()
	estimates, byName := make([]Estimate, len(p.Systems)), map[string]*Estimate{}
	for i, profile := range p.config.Systems {
		estimates[i] = Estimate{System: profile.Name, InputUSD: new(0.0), UncachedUSD: new(0.0)}
		byName[profile.Name] = &estimates[i]
	}
	caches := map[caller]*promptcache.Cache{}
	for steps, err := range p.conversations {
		if err != nil {
			return nil, err
		}
		for _, t := range steps {
			for _, d := range t.due() {
				key := caller{d.profile.Name, d.sample, t.pass}
				if caches[key] == nil {
					caches[key] = new(promptcache.Cache)
				}
				add := func(request Request) (*Reply, error) {
					return new(Reply), byName[key.system].add(ctx, request, t.example.Logged.billedBy(d.profile), caches[key], p.Prices)
				}
				if err := play(ctx, t.example, p.opening(t, d), &turns{t.example.Turns}, 0, add); err != nil {
					return nil, err
				}
			}
		}
	}
	return estimates, nil
}

// billedBy returns what a system's model goes by. Only the offline one bills what the log lacks, and keeps its clock.
func (l *Logged) billedBy(profile Profile) Logged {
	switch {
	case l == nil:
		return Logged{}
	case profile.Offline():
		return *l
	}
	return Logged{Scale: l.Scale}
}

func (e *Estimate) add(ctx context.Context, request Request, past Logged, cache *promptcache.Cache, table *Prices) error {
	sent, err := request.Prompt()
	if err != nil {
		return err
	}
	n := past.Size(sent.Count(request.Model))
	split := cache.Use(promptcache.Call{
		Model: request.Model, Prompt: sent, Rules: promptcache.For(request.Model, sent), Time: past.Time,
		Tokens: n, Hidden: past.Hidden, Warm: past.Warm, Lost: past.Lost, Fitted: past.Scale != 0,
	})
	if !slices.Contains(strings.Split(e.Model, ", "), request.Model) {
		e.Model = strings.TrimPrefix(e.Model+", "+request.Model, ", ")
	}
	e.Requests, e.InputTokens, e.CacheReadTokens = e.Requests+1, e.InputTokens+n, e.CacheReadTokens+split.Read
	add := func(sum **float64, usage Usage) {
		if usd := (Charge{Model: request.Model}).listed(table, usage); usd == nil || *sum == nil {
			*sum = nil
		} else {
			**sum += *usd
		}
	}
	add(&e.UncachedUSD, Usage{PromptTokens: n})
	add(&e.InputUSD, Usage{PromptTokens: n, CacheReadTokens: split.Read, CacheWriteTokens: split.Write, LongCacheWriteTokens: split.LongWrite})
	return ctx.Err()
}
