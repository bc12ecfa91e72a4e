package plan

import (
	"cmp"
	"context"

	"contextbench/core"
	"contextbench/internal/lists"
)

// UntilDrained is like [context.WithCancelCause]. Its context also ends when the run is drained, with [core.ErrInterrupted].
func (p *Plan) UntilDrained(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-p.Drain:
			cancel(core.ErrInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// CheckTasks has each driver check those of its tasks that are in this shard, and that are not finished. That may take
// hours, so it stops as soon as the run is drained.
func (p *Plan) CheckTasks(ctx context.Context, finished func(Entry) bool) error {
	ctx, cancel := p.UntilDrained(ctx)
	defer cancel(nil)
	ids := make([][]string, len(p.Datasets))
	for _, e := range p.Entries {
		if e.InShard && p.Datasets[e.Source].Driver != nil && !finished(e) {
			ids[e.Source] = lists.Union(ids[e.Source], []string{e.name})
		}
	}
	for source, dataset := range p.Datasets {
		if len(ids[source]) == 0 {
			continue
		}
		if err := dataset.Driver.Check(ctx, ids[source]); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}
