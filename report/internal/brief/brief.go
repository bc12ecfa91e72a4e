// Package brief decides what a report says of a result: its tables, sentences and findings. All of it is plain text
// that may quote users and models, so each format escapes it in its own way.
package brief

import (
	"maps"
	"slices"
	"strings"

	"contextbench/core"
)

// A Brief is a result in words and tables. A table with nothing to show has no rows.
type Brief struct {
	// Warnings belong on the first screen: they say that the figures are not what they seem.
	Warnings []string
	// Conclusion is the recommendation. It is empty if there is none.
	Conclusion string
	// Extent is as in "50 examples evaluated".
	Extent    string
	Sentences []Sentence
	Findings  []string

	Summary, Against, Counts, Comparisons, Intervals, Cost, Memory, Streaming, Datasets, Categories, Other Table
}

// A Table has a cell in each row for each heading. The first column names the rows.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
	Notes  []string
}

// An Audience decides whether messages about gated examples may be quoted.
type Audience bool

// The audiences.
const (
	Private Audience = false // whoever ran the benchmark, and needs its errors
	Public  Audience = true
)

// run is a result with what its rows say of each system.
type run struct {
	*core.Result
	systems []*system
	// fields holds each dataset's main scores.
	fields map[string]map[string]bool
	// replay and loop are set if all the rows are a replay's steps, or closed loops.
	replay, loop bool
}

type system struct {
	core.Profile
	figures    core.Figures
	comparison *core.Comparison
	tally
}

// Of makes the brief of r.
func Of(r *core.Result, audience Audience) *Brief {
	var withheld map[Key]bool
	if audience == Public {
		withheld = Gated(r)
	}
	run := &run{Result: r, fields: map[string]map[string]bool{}, replay: r.Replayed()}
	run.loop = len(r.Config.Datasets) > 0 && !slices.ContainsFunc(r.Config.Datasets, func(d core.DatasetInfo) bool { return !d.Loop })
	rows := r.BySystem()
	for _, profile := range Systems(r) {
		s := &system{Profile: profile, figures: r.Summary[profile.Name], tally: tallyOf(profile.Kind, rows[profile.Name], withheld)}
		s.comparison = ComparisonOf(r, profile.Name)
		run.systems = append(run.systems, s)
	}
	for i := range r.Rows {
		row := &r.Rows[i]
		if run.fields[row.Dataset] == nil {
			run.fields[row.Dataset] = map[string]bool{}
		}
		if row.ScoreField != "" {
			run.fields[row.Dataset][row.ScoreField] = true
		}
	}
	return &Brief{
		Warnings: run.warnings(), Conclusion: run.conclusion(), Sentences: run.sentences(), Findings: run.findings(),
		Extent: run.extent(), Against: run.against(), Summary: run.summary(), Counts: run.counts(), Comparisons: run.comparisons(), Intervals: run.intervals(),
		Cost: run.cost(), Streaming: run.streaming(), Datasets: run.datasets(), Other: run.other(),
		Memory: run.memory(), Categories: run.categories(),
	}
}

// Systems lists the run's systems in order, and then any others that the summary names.
func Systems(r *core.Result) []core.Profile {
	systems := slices.Clone(r.Config.Systems)
	for _, name := range slices.Sorted(maps.Keys(r.Summary)) {
		if !slices.ContainsFunc(systems, func(p core.Profile) bool { return p.Name == name }) {
			systems = append(systems, core.Profile{Name: name})
		}
	}
	return systems
}

// ComparisonOf returns a system's comparison with the baseline, or nil.
func ComparisonOf(r *core.Result, system string) *core.Comparison {
	if i := slices.IndexFunc(r.Comparisons, func(c core.Comparison) bool { return c.System == system }); i >= 0 {
		return &r.Comparisons[i]
	}
	return nil
}

// CostAxis names the figure that Pareto ranks set against the score.
func CostAxis(r *core.Result) string {
	if axis := r.CostAxis(); axis != "latency" {
		return axis
	}
	return "latency_median"
}

func (r *run) conclusion() string {
	if r.Recommendation == nil {
		return ""
	}
	verb := "use "
	if r.Recommendation.System == r.Config.BaselineName() {
		verb = "keep "
	}
	return "Recommendation: " + verb + r.Recommendation.System + ". " + r.Recommendation.Reason
}

// baseline is nil in a result without systems.
func (r *run) baseline() *system {
	if i := slices.IndexFunc(r.systems, func(s *system) bool { return s.Name == r.Config.BaselineName() }); i >= 0 {
		return r.systems[i]
	}
	return nil
}

// any reports whether test holds for some system.
func (r *run) any(test func(*system) bool) bool { return slices.ContainsFunc(r.systems, test) }

// sentenceEnd gives text a full stop, unless it has one.
func sentenceEnd(text string) string {
	return strings.TrimSuffix(strings.TrimSpace(text), ".") + "."
}
