package metric

import (
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
)

// maxUnpaired is the share of a system's examples that may differ between two runs.
const maxUnpaired = 0.1

// Against compares each system of r with the same system in an earlier run, on the examples that have the same id,
// content and main score in both. A verdict of [core.WithinMargin] rules out a loss of margin.
func Against(r, earlier *core.Result, margin float64) *core.Against {
	against := &core.Against{Margin: margin, Changes: []core.Change{}}
	after, before := shared(r, earlier), shared(earlier, r)
	if slices.ContainsFunc(before.Config.Systems, func(p core.Profile) bool { return p.Name == after.Config.BaselineName() }) {
		before.Config.Baseline = after.Config.BaselineName() // so that both runs' savings are against the same system
	}
	after.Summarize(Standard()...)
	before.Summarize(Standard()...)
	now, then, allNow, allThen := newRun(after), newRun(before), r.BySystem(), earlier.BySystem()
	config := core.Config{Settings: r.Config.Settings, Datasets: r.Config.Datasets, Analysis: core.Analysis{MaxDrop: &margin}}
	config.Sequential = r.Config.Sequential || earlier.Config.Sequential
	config.LargestGroup = max(r.Config.LargestGroup, earlier.Config.LargestGroup)

	l := &caveatList{all: []core.Caveat{}}
	now.checkRun(l)
	for _, system := range after.Config.Systems {
		l.system = system.Name
		rows, old := now.rows[system.Name], then.rows[system.Name]
		c := compare(rows, old, &config)
		c.System, c.Baseline = system.Name, "the earlier run"
		c.addSavings(false)
		examples := max(len(allNow[system.Name]), len(allThen[system.Name]))
		if config.Sequential { // one run may have stopped sooner
			examples = min(len(allNow[system.Name]), len(allThen[system.Name]))
		}
		change := core.Change{
			Comparison: c.Comparison, Before: before.Summary[system.Name], After: after.Summary[system.Name], Unpaired: examples - len(rows),
		}

		now.checkReplies(l)
		l.all = append(l.all, then.earlierCaveats(system.Name, l.all)...)
		if now.tests(system) && hasEarlierReplies(system, c.pairs) {
			l.add(core.CaveatStored, onQuality, "The replies came from the store of the earlier run, so they show nothing new. Run it again with --refresh.")
		} else if now.tests(system) && isCopy(c.pairs) {
			l.add(core.CaveatStored, onQuality, "The results are a copy of the earlier run's, so they show nothing new. Give --against another run.")
		}
		if float64(change.Unpaired) > maxUnpaired*float64(examples) {
			l.add(core.CaveatUnpaired, onQuality, "%s of %s are not the same in both runs, which is more than a tenth. Run both on the same data.",
				words.Whole(float64(change.Unpaired)), words.Count(examples, "example"))
		}
		checkDatasets(l, c.pairs, &config)
		if caveat := blocking(about(l.all, system.Name), core.ClaimQuality); caveat != nil {
			change.Doubt = caveat.Message
		}
		against.Changes = append(against.Changes, change)
	}
	against.Caveats = l.all
	for _, system := range slices.Concat(r.Config.Systems, earlier.Config.Systems) {
		if now.rows[system.Name] == nil && !slices.Contains(against.Unpaired, system.Name) {
			against.Unpaired = append(against.Unpaired, system.Name)
		}
	}
	return against
}

// earlierCaveats returns the reasons why a system's scores in r, the earlier run, cannot be compared with. It leaves out
// the kinds that are already known of the later run.
func (r *run) earlierCaveats(system string, known []core.Caveat) (caveats []core.Caveat) {
	l := &caveatList{system: system}
	if r.offline(r.baseline) {
		l.add(core.CaveatOffline, onQuality, offlineMessage)
	}
	r.checkReplies(l)
	checkBaselineScore(l, r.rows[system])
	for _, c := range l.all {
		if !slices.ContainsFunc(about(known, system), func(other core.Caveat) bool { return other.Code == c.Code }) {
			c.Message = "In the earlier run: " + c.Message
			caveats = append(caveats, c)
		}
	}
	return caveats
}

// tests reports whether the run is there to test a system. The model and our reducers may be there only to compare with.
// In a run of nothing else, the model is what is tested.
func (r *run) tests(system core.Profile) bool {
	return system.Kind.Foreign() || !slices.ContainsFunc(r.Config.Systems, func(other core.Profile) bool { return other.Kind.Foreign() })
}

// sameLatency reports whether two rows have one measurement. No two requests take the same time to the nanosecond.
func sameLatency(a, b *core.Row) bool { return timed(a) && timed(b) && *a.Latency == *b.Latency }

// isCopy reports whether both sides of p are the rows of one run.
func isCopy(p pairs) bool {
	return slices.ContainsFunc(p.ours, timed) && slices.EqualFunc(p.ours, p.theirs, func(a, b *core.Row) bool {
		return a.Reused == b.Reused && (sameLatency(a, b) || !timed(a) && !timed(b))
	})
}

// hasEarlierReplies reports whether the store answered in place of the system, with replies that are no newer than the
// earlier run. It is no fault that the store answers in place of the model, when the system in front of it ran again.
func hasEarlierReplies(system core.Profile, p pairs) bool {
	for i, row := range p.ours {
		ranAgain := system.Kind == core.KindMetered || system.Kind == core.KindCommand && !row.Claims(system.Kind)
		if row.Reused == 0 || ranAgain {
			continue
		}
		old := p.theirs[i]
		storedBefore := !row.Stored.IsZero() && slices.ContainsFunc(old.Metadata.Charges, func(c core.Charge) bool { return c.Time.After(row.Stored) })
		if sameLatency(row, old) || storedBefore { // the store keeps a reply's latency
			return true
		}
	}
	return false
}

// shared returns r with only the rows that other has too.
func shared(r, other *core.Result) *core.Result {
	type rowKey struct {
		example               key
		system, field, digest string
	}
	keyIn := func(r *core.Result) func(*core.Row) rowKey {
		digests := make(map[key]string, len(r.Examples))
		for i := range r.Examples {
			digests[key{r.Examples[i].Dataset, r.Examples[i].ID}] = r.Examples[i].Digest
		}
		return func(row *core.Row) rowKey {
			return rowKey{exampleOf(row), row.System, row.ScoreField, digests[exampleOf(row)]}
		}
	}
	ours, theirs, has := keyIn(r), keyIn(other), make(map[rowKey]bool, len(other.Rows))
	for i := range other.Rows {
		has[theirs(&other.Rows[i])] = true
	}
	return r.Filter(func(row core.Row) bool { return has[ours(&row)] })
}
