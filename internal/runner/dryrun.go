package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/plan"
	"contextbench/internal/promptcache"
	"contextbench/internal/replay"
	"contextbench/internal/store"
)

// DryRun is contextbench.DryRun.
func DryRun(ctx context.Context, run core.Run) ([]core.Estimate, error) {
	p, err := plan.New(ctx, run)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if p.CacheDir != "" { // only opening the store shows whether a run could
		db, err := store.Open(p.CacheDir)
		if err != nil {
			return nil, core.BadInput("%w", err)
		}
		defer db.Close()
	}
	if err := p.CheckTasks(ctx, func(plan.Entry) bool { return false }); err != nil {
		return nil, err
	}
	estimates, byName := make([]core.Estimate, len(p.Systems)), map[string]*core.Estimate{}
	for i, profile := range p.Config.Systems {
		estimates[i] = core.Estimate{System: profile.Name, InputUSD: new(0.0), UncachedUSD: new(0.0)}
		byName[profile.Name] = &estimates[i]
	}
	type caller struct {
		*session
		repeat int
	}
	sessions, caches := sessionsOf(p), map[caller]*promptcache.Cache{}
	for items, err := range p.Conversations {
		if err != nil {
			return nil, err
		}
		var builder history.Builder
		for _, item := range items {
			if p.Datasets[item.Source].Driver != nil { // only the agent knows its requests
				for i := range estimates {
					estimates[i].InputUSD, estimates[i].UncachedUSD = nil, nil
				}
				continue
			}
			log := item.Example.Logged
			if log != nil && p.Replays(&item.Example) {
				builder.Log = log
			} else if log != nil { // a real model is not sent what the log lacks, and has its own clock
				log = &core.Logged{Scale: log.Scale}
			}
			for _, run := range newExampleRun(p, item, sessions).inOrder() {
				key := caller{run.session, item.Repeat}
				if caches[key] == nil {
					caches[key] = new(promptcache.Cache)
				}
				err := play(ctx, &item.Example, p.Request(item, run.Profile), &turns{item.Example.Turns}, 0, func(r core.Request) (*core.Reply, error) {
					call, err := r.Call()
					addEstimate(byName[run.Profile.Name], r.Model, replay.Bill(caches[key], r.Model, builder.Build(r.Model, &call), log), p.Prices)
					return new(core.Reply), cmp.Or(err, ctx.Err())
				})
				if err != nil {
					return nil, err
				}
			}
		}
	}
	return estimates, nil
}

func addEstimate(e *core.Estimate, model string, usage core.Usage, prices *core.Prices) {
	if !slices.Contains(strings.Split(e.Model, ", "), model) {
		e.Model = strings.TrimPrefix(e.Model+", "+model, ", ")
	}
	e.Requests, e.InputTokens, e.CacheReadTokens = e.Requests+1, e.InputTokens+usage.PromptTokens, e.CacheReadTokens+usage.CacheReadTokens
	add := func(sum **float64, usage core.Usage) {
		if usd := (core.Charge{Model: model, Usage: usage}).Billed(prices); usd == nil || *sum == nil {
			*sum = nil
		} else {
			**sum += *usd
		}
	}
	add(&e.UncachedUSD, core.Usage{PromptTokens: usage.PromptTokens})
	add(&e.InputUSD, usage)
}
