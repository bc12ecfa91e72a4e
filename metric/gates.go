package metric

import (
	"fmt"
	"math"
	"slices"

	"contextbench/core"
)

// Gates returns a sentence for each way in which a result, summarized by [Standard], fails its MaxDrop, MinCompression
// and MinSaving. An unknown or estimated figure fails, and so does a gate that has no system to check. No gate passes on
// an incomplete run, a baseline that cannot do the task, calls that were not counted, or prompts that a server cut.
//
// In a result that is set against an earlier one, MaxDrop is a gate on that change.
func Gates(r *core.Result) (failures []string) {
	if !r.Config.Gated() {
		return nil
	}
	if why := r.Config.Incomplete; why != "" {
		failures = append(failures, fmt.Sprintf("the run is incomplete (%s); finish it first", why))
	}
	e := newEvidence(&r.Config, bySystem(r))
	for _, system := range r.Config.Systems {
		if doubt := e.doubt(system.Name); doubt != "" {
			failures = append(failures, "no gate passes, as "+doubt)
		}
	}
	switch {
	case r.Config.MaxDrop != nil && r.Against != nil:
		failures = append(failures, changeFailures(r)...)
	case r.Config.MaxDrop != nil:
		failures = append(failures, dropFailures(r.Comparisons, *r.Config.MaxDrop)...)
	}
	if r.Config.MinCompression != nil {
		failures = append(failures, compressionFailures(r, *r.Config.MinCompression)...)
	}
	if r.Config.MinSaving != nil {
		failures = append(failures, savingFailures(r.Comparisons, e, *r.Config.MinSaving)...)
	}
	return failures
}

func dropFailures(comparisons []core.Comparison, margin float64) (failures []string) {
	if len(comparisons) == 0 {
		return []string{"--max-drop has nothing to compare: it needs two sets of scores on the same examples"}
	}
	for _, c := range comparisons {
		if c.Verdict == core.Better || c.Verdict == core.WithinMargin {
			continue
		}
		reason := fmt.Sprintf("its delta is unknown, as it shares no scored example with %s", c.Baseline)
		if c.N > 0 {
			reason = fmt.Sprintf("its delta against %s is %+.3f (%+.3f to %+.3f), %s",
				c.Baseline, *c.Delta, *c.Low, *c.High, c.Verdict)
		}
		if c.Needed > 0 {
			reason += fmt.Sprintf("; about %d examples would settle it", c.Needed)
		}
		failures = append(failures, fmt.Sprintf("%s fails --max-drop %g: %s", c.System, margin, reason))
	}
	return failures
}

func changeFailures(r *core.Result) (failures []string) {
	against := r.Against
	for _, system := range r.Config.Systems {
		if slices.Contains(against.Unpaired, system.Name) {
			failures = append(failures, fmt.Sprintf("%s fails --max-drop %g: the earlier run has no system of that name on its examples; "+
				"give it the earlier --name, or accept a run that has it", system.Name, against.Margin))
		}
	}
	var comparisons []core.Comparison
	for _, c := range against.Changes {
		if c.Doubt != "" {
			failures = append(failures, "no gate passes, as "+c.Doubt)
		}
		if !math.IsNaN(c.Before.Get("mean_score")) || !math.IsNaN(c.After.Get("mean_score")) {
			comparisons = append(comparisons, c.Comparison)
		}
	}
	return append(failures, dropFailures(comparisons, against.Margin)...)
}

func savingFailures(comparisons []core.Comparison, e evidence, least float64) (failures []string) {
	if len(comparisons) == 0 {
		return []string{"--min-saving has nothing to compare: it needs a baseline and another system"}
	}
	for _, c := range comparisons {
		reason := e.costDoubt(c)
		switch {
		case reason != "":
		case c.CostSavingLow == nil:
			reason = "its cost_saving has no interval, which takes two or more examples, groups or conversations"
		case *c.CostSavingLow < least-tolerance:
			reason = fmt.Sprintf("its cost_saving is %.4f (%.4f to %.4f), and the gate is on the low end",
				*c.CostSaving, math.Floor(*c.CostSavingLow*1e4+tolerance)/1e4, *c.CostSavingHigh)
		default:
			continue
		}
		failures = append(failures, fmt.Sprintf("%s fails --min-saving %g: %s", c.System, least, reason))
	}
	return failures
}

func compressionFailures(r *core.Result, least float64) (failures []string) {
	checked := slices.DeleteFunc(slices.Clone(r.Config.Systems), r.Config.MeantAsBaseline)
	if len(checked) == 0 {
		return []string{"--min-compression has nothing to check: it needs a system other than the baseline"}
	}
	for _, system := range checked {
		figures := r.Summary[system.Name]
		counted, replies := figures["compression_n"], figures["n"]-figures["errors"]-figures["overflows"]
		var reason string
		switch ratio := figures.Get("compression_ratio"); {
		case math.IsNaN(ratio):
			reason = "unknown, as no forwarded prompt was counted"
		case counted < replies/2:
			reason = fmt.Sprintf("known for only %.0f of %.0f replies", counted, replies)
		case figures.Get("compression_estimated") > 0:
			reason = fmt.Sprintf("only an estimate (~%.4f); it is exact with the meter, or where a baseline reports usage", ratio)
		case ratio < least-tolerance:
			reason = fmt.Sprintf("%.4f", math.Floor(ratio*1e4+tolerance)/1e4) // never rounded up to the gate itself
		default:
			continue
		}
		failures = append(failures,
			fmt.Sprintf("%s fails --min-compression %g: its compression_ratio is %s", system.Name, least, reason))
	}
	return failures
}
