package metric

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	cb "contextbench"
)

// Gates returns a sentence for each way in which a result, summarized by [Standard], fails its MaxDrop and
// MinCompression. An unknown or estimated figure fails, and so does a gate that has no system to check. An incomplete
// run passes no gate, since it may have ended before whole datasets.
func Gates(r *cb.Result) (failures []string) {
	if why := r.Config.Incomplete; why != "" && cmp.Or(r.Config.MaxDrop, r.Config.MinCompression) != nil {
		failures = append(failures, fmt.Sprintf("the run is incomplete (%s); finish it first", why))
	}
	if r.Config.MaxDrop != nil {
		failures = append(failures, dropFailures(r, *r.Config.MaxDrop)...)
	}
	if r.Config.MinCompression != nil {
		failures = append(failures, compressionFailures(r, *r.Config.MinCompression)...)
	}
	return failures
}

func dropFailures(r *cb.Result, margin float64) (failures []string) {
	if len(r.Comparisons) == 0 {
		return []string{"--max-drop has nothing to compare: it needs a baseline and another system"}
	}
	for _, c := range r.Comparisons {
		if c.Verdict == cb.Better || c.Verdict == cb.WithinMargin {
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

func compressionFailures(r *cb.Result, least float64) (failures []string) {
	checked := slices.DeleteFunc(slices.Clone(r.Config.Systems), func(p cb.Profile) bool { return exempt(&r.Config, p) })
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

// exempt reports whether a system need not compress, because it is meant as the baseline and does not merely come first.
func exempt(config *cb.Config, system cb.Profile) bool {
	meant := config.Baseline != "" || system.NamedBaseline() || system.Kind == cb.KindDirect ||
		config.MaxDrop != nil && len(config.Systems) > 1
	return meant && system.Name == config.BaselineName()
}
