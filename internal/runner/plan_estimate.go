package runner

import (
	"context"
	"slices"
	"strings"

	"contextbench/core"

	"contextbench/internal/promptcache"
)

// DryRun checks run as [Evaluate] does, and counts what it would send without sending anything.
func DryRun(ctx context.Context, run core.Run) ([]core.Estimate, error) {
	p, err := newPlan(ctx, run)
	if err != nil {
		return nil, err
	}
	defer p.close()
	estimates, byName := make([]core.Estimate, len(p.Systems)), map[string]*core.Estimate{}
	for i, profile := range p.config.Systems {
		estimates[i] = core.Estimate{System: profile.Name, InputUSD: new(0.0), UncachedUSD: new(0.0)}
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
				add := func(request core.Request) (*core.Reply, error) {
					return new(core.Reply), addEstimate(ctx, byName[key.system], request, billedBy(t.example.Logged, d.profile), caches[key], p.Prices)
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
func billedBy(l *core.Logged, profile core.Profile) core.Logged {
	switch {
	case l == nil:
		return core.Logged{}
	case profile.Offline():
		return *l
	}
	return core.Logged{Scale: l.Scale}
}

func addEstimate(ctx context.Context, e *core.Estimate, request core.Request, past core.Logged, cache *promptcache.Cache, table *core.Prices) error {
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
	add := func(sum **float64, usage core.Usage) {
		if usd := (core.Charge{Model: request.Model, Usage: usage}).Billed(table); usd == nil || *sum == nil {
			*sum = nil
		} else {
			**sum += *usd
		}
	}
	add(&e.UncachedUSD, core.Usage{PromptTokens: n})
	add(&e.InputUSD, core.Usage{PromptTokens: n, CacheReadTokens: split.Read, CacheWriteTokens: split.Write, LongCacheWriteTokens: split.LongWrite})
	return ctx.Err()
}
