package metric

import (
	"fmt"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
)

// Gates returns a message for each system and each of MaxDrop, MinCompression and MinSaving that it fails. An unknown
// figure fails, and so does a gate with no system to check. MaxDrop also fails on a caveat that blocks quality, MinSaving
// on one that blocks cost, and MinCompression on one that blocks both.
//
// In a result that is compared with an earlier one, MaxDrop is a gate on the change between the two.
func Gates(r *core.Result) (failures []string) {
	config := r.Config
	if r.Against != nil && r.Against.Gated {
		config.MaxDrop = &r.Against.Margin
	}
	if !config.Gated() {
		return nil
	}
	r = withStandardFigures(r)
	caveats := Caveats(r)
	switch {
	case config.MaxDrop != nil && r.Against != nil:
		failures = changeFailures(r)
	case config.MaxDrop != nil:
		failures = gate{"--max-drop", *config.MaxDrop, caveats, onQuality}.check(r.Comparisons, scoreShortfall)
	}
	if least := config.MinCompression; least != nil {
		failures = append(failures, compressionFailures(r, gate{"--min-compression", *least, caveats, onBoth})...)
	}
	if least := config.MinSaving; least != nil {
		failures = append(failures, gate{"--min-saving", *least, caveats, onCost}.check(r.Comparisons, savingShortfall)...)
	}
	return failures
}

// withStandardFigures returns r, or a copy with the standard figures if other metrics summarized it.
func withStandardFigures(r *core.Result) *core.Result {
	if _, ok := r.Summary[r.Config.BaselineName()]["compression_n"]; ok && len(r.Comparisons) == len(r.Config.Systems)-1 {
		return r
	}
	standard := *r
	standard.Summarize(Standard()...)
	return &standard
}

// A gate is a flag with its limit. A system passes it only if no caveat blocks the claims.
type gate struct {
	flag    string
	limit   float64
	caveats []core.Caveat
	claims  []core.Claim
}

// judge returns a message if the system fails. The shortfall says how its figure misses the limit, and may be empty.
func (g gate) judge(system, baseline, shortfall string) []string {
	reason := shortfall
	if caveat := blocking(about(g.caveats, system, baseline), g.claims...); caveat != nil {
		if reason = explain(*caveat, system); caveat.Code == core.CaveatOffline && shortfall != "" {
			reason = shortfall + " " + reason
		}
	}
	if reason == "" {
		return nil
	}
	return []string{fmt.Sprintf("%s fails %s %g. %s", system, g.flag, g.limit, reason)}
}

// explain words a caveat in a message about a system. It names the caveat's own system if that is another one.
func explain(c core.Caveat, system string) string {
	if c.System != "" && c.System != system {
		return c.System + ": " + Describe(c)
	}
	return Describe(c)
}

func (g gate) check(comparisons []core.Comparison, shortfall func(c *core.Comparison, limit float64) string) (failures []string) {
	if len(comparisons) == 0 {
		return []string{g.flag + " has nothing to compare. It needs two sets of results on the same examples."}
	}
	for _, c := range comparisons {
		failures = append(failures, g.judge(c.System, c.Baseline, shortfall(&c, g.limit))...)
	}
	return failures
}

func scoreShortfall(c *core.Comparison, margin float64) string {
	switch {
	case c.Verdict == core.Better || c.Verdict == core.WithinMargin:
		return ""
	case c.N == 0:
		return fmt.Sprintf("It has no scored example in common with %s.", c.Baseline)
	}
	text := fmt.Sprintf("Compared with %s, the score changes by %s", c.Baseline, words.WithInterval(words.ScoreChange, *c.Delta, c.Low, c.High))
	if *c.High >= -margin {
		text += fmt.Sprintf(", so a loss of more than %g is possible", margin)
	}
	if c.Needed > 0 {
		text += ". About " + words.Count(c.Needed, "example") + " in total would decide it"
	} else if c.Verdict == core.Inconclusive {
		text += ". There are too few examples to rule that out, so add data or allow a larger --max-drop"
	}
	return text + "."
}

func changeFailures(r *core.Result) (failures []string) {
	g := gate{"--max-drop", r.Against.Margin, r.Against.Caveats, onQuality}
	for _, system := range r.Config.Systems {
		if slices.Contains(r.Against.Unpaired, system.Name) {
			failures = append(failures, g.judge(system.Name, "", "The earlier run has no system of that name on the same examples. "+
				"Give it the earlier --name, or compare with a run that has it.")...)
		}
	}
	var scored []core.Comparison
	for _, c := range r.Against.Changes {
		if !math.IsNaN(c.Before.Get("mean_score")) || !math.IsNaN(c.After.Get("mean_score")) {
			scored = append(scored, c.Comparison)
		}
	}
	return append(failures, g.check(scored, scoreShortfall)...)
}

// roundedDown prints a share that misses a limit, without rounding it up to the limit.
func roundedDown(share float64) string { return words.Percent(math.Floor(share*1000+tolerance) / 1000) }

func savingShortfall(c *core.Comparison, least float64) string {
	share, low, high := c.Saving()
	switch {
	case share == nil:
		return "The saving is unknown."
	case low == nil:
		return "The saving has no interval, which takes at least two independent examples or conversations."
	case *low >= least-tolerance:
		return ""
	}
	text := "The cost changes by " + words.CostChange(share, low, high)
	if c.NetSaving != nil {
		text += ", with refetching included"
	}
	if high != nil && *high <= 0 {
		return text + ", so there is no saving."
	} else if *low < 0 {
		return text + ", so there may be no saving at all."
	}
	return fmt.Sprintf("%s, so the saving may be as low as %s.", text, roundedDown(*low))
}

func compressionFailures(r *core.Result, g gate) (failures []string) {
	checked := slices.DeleteFunc(slices.Clone(r.Config.Systems), r.Config.MeantAsBaseline)
	if len(checked) == 0 {
		return []string{"--min-compression has nothing to check. It needs a system other than the baseline."}
	}
	for _, system := range checked {
		figures := r.Summary[system.Name]
		counted, replies := figures["compression_n"], figures["n"]-figures["errors"]-figures["overflows"]
		var shortfall string
		switch ratio := figures.Get("compression_ratio"); {
		case math.IsNaN(ratio):
			shortfall = "Its compression_ratio is unknown, because no forwarded prompt was counted."
		case counted < replies/2:
			shortfall = fmt.Sprintf("Its compression_ratio is known for only %.0f of %.0f replies.", counted, replies)
		case figures.Get("compression_estimated") > 0:
			shortfall = fmt.Sprintf("Its compression_ratio of %s is only an estimate. To make it exact, use the meter, or add a baseline that reports usage.",
				words.Percent(ratio))
		case ratio < g.limit-tolerance:
			shortfall = "Its compression_ratio is " + roundedDown(ratio) + "."
		}
		failures = append(failures, g.judge(system.Name, r.Config.BaselineName(), shortfall)...)
	}
	return failures
}
