package metric

import (
	"cmp"
	"slices"

	"contextbench/core"
)

// Against pairs each system of r with its earlier self, on the examples that have the same id, content and main score in
// both runs. A verdict of [core.WithinMargin] rules out a loss of margin.
func Against(r, earlier *core.Result, margin float64) *core.Against {
	against := &core.Against{Margin: margin, Changes: []core.Change{}}
	after, before := shared(r, earlier), shared(earlier, r)
	if slices.ContainsFunc(before.Config.Systems, func(p core.Profile) bool { return p.Name == after.Config.BaselineName() }) {
		before.Config.Baseline = after.Config.BaselineName() // or the savings would differ by their baselines
	}
	after.Summarize(Standard()...)
	before.Summarize(Standard()...)
	now, then := newEvidence(&after.Config, bySystem(after)), newEvidence(&before.Config, bySystem(before))
	config := core.Config{Settings: r.Config.Settings, Datasets: r.Config.Datasets, Analysis: core.Analysis{MaxDrop: &margin}}
	config.Sequential = r.Config.Sequential || earlier.Config.Sequential
	config.LargestGroup = max(r.Config.LargestGroup, earlier.Config.LargestGroup)
	for _, system := range after.Config.Systems {
		rows, old := now.systems[system.Name], newReference(then.systems[system.Name])
		c := core.Change{Comparison: old.contest(rows, &config).Comparison, Before: before.Summary[system.Name], After: after.Summary[system.Name]}
		c.System, c.Baseline = system.Name, "the earlier run"
		if doubt := cmp.Or(then.doubt(system.Name), tooLow(system.Name, then.systems[system.Name])); doubt != "" {
			c.Doubt = "in the earlier run " + doubt
		} else if system.Kind.Foreign() && system.Name != r.Config.BaselineName() && old.recalled(rows) {
			c.Doubt = system.Name + " has the earlier run's own replies, from the store; run it again with --refresh"
		}
		against.Changes = append(against.Changes, c)
	}
	for _, system := range slices.Concat(r.Config.Systems, earlier.Config.Systems) {
		if now.systems[system.Name] == nil && !slices.Contains(against.Unpaired, system.Name) {
			against.Unpaired = append(against.Unpaired, system.Name)
		}
	}
	return against
}

// shared returns r with only the rows that other has too.
func shared(r, other *core.Result) *core.Result {
	type key struct {
		name
		system, field, digest string
	}
	keyIn := func(r *core.Result) func(*core.Row) key {
		digests := make(map[name]string, len(r.Examples))
		for i := range r.Examples {
			digests[name{r.Examples[i].Dataset, r.Examples[i].ID}] = r.Examples[i].Digest
		}
		return func(row *core.Row) key {
			return key{exampleOf(row), row.System, row.ScoreField, digests[exampleOf(row)]}
		}
	}
	ours, theirs, has := keyIn(r), keyIn(other), make(map[key]bool, len(other.Rows))
	for i := range other.Rows {
		has[theirs(&other.Rows[i])] = true
	}
	return r.Filter(func(row core.Row) bool { return has[ours(&row)] })
}

// recalled reports whether some row is the reference's own reply, which a store gives back with its latency.
func (base reference) recalled(rows []*core.Row) bool {
	ours, theirs := base.pair(rows, timed)
	for i, row := range ours {
		if row.Reused > 0 && *row.Latency == *theirs[i].Latency {
			return true
		}
	}
	return false
}
