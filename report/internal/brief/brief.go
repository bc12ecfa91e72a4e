// Package brief decides what a report says about a result: its decision, tables, sentences and findings. All of it is
// plain text that may quote users and models, so each format must escape it.
package brief

import (
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/metric"
)

// A Brief is a result in words and tables. A table with nothing to show has no rows.
type Brief struct {
	// Decision comes first in every report.
	Decision Decision
	// Advice is the recommendation, if a failed gate or an earlier run has taken its place in Decision.
	Advice string
	// Warnings belong on the first screen. They are the run's caveats, and other reasons to read the figures with care.
	Warnings []string
	// Spend says where the baseline's dollars go. It is empty for a run without conversations.
	Spend     []Split
	Sentences []Sentence
	Findings  []string
	// Extent is as in "50 examples evaluated".
	Extent string
	// Models lists the models that answered each system's calls. Unlike a profile, it never names a default that no call used.
	Models map[string]string

	Summary, Against, Counts, Comparisons, Intervals, Cost, Memory, Streaming, Datasets, Categories, Other Table
}

// A Table has a cell in each row for each heading. The first column names the rows.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
	Notes  []string
	// Keys, if set, replace Header in the terminal, where scripts look for the names of figures. Legend explains them.
	Keys   []string
	Legend string
}

// An Audience decides whether messages about gated examples may be quoted.
type Audience bool

// The audiences.
const (
	Private Audience = false // whoever ran the benchmark, and needs its errors
	Public  Audience = true
)

// run is a result with what its rows say about each system.
type run struct {
	*core.Result
	systems []*system
	caveats []core.Caveat
	agents  []string
	// fields holds each dataset's main scores.
	fields map[string]map[string]bool
	// replay, loop and tasks are set if all the rows are steps of a replay, closed loops, or an outside agent's tasks.
	replay, loop, tasks bool
	// offline is set if the offline model answered for any system.
	offline bool
}

type system struct {
	core.Profile
	figures    core.Figures
	comparison *core.Comparison
	rowCounts
}

// Of makes the brief of result.
func Of(result *core.Result, audience Audience) *Brief {
	r := newRun(result, audience)
	b := &Brief{
		Warnings: r.warnings(), Spend: Splits(result, result.Config.BaselineName()), Sentences: r.sentences(), Findings: r.findings(),
		Extent: r.extent(), Against: r.against(), Summary: r.summary(), Counts: r.counts(), Comparisons: r.comparisons(),
		Intervals: r.intervals(), Cost: r.cost(), Streaming: r.streaming(), Datasets: r.datasets(), Other: r.other(),
		Memory: r.memory(), Categories: r.categories(), Models: map[string]string{},
	}
	for _, s := range r.systems {
		b.Models[s.Name] = s.models.names()
	}
	b.Decision, b.Advice = r.decision()
	b.Decision.Figures, b.Decision.Subject = r.headlines(b.Decision)
	return b
}

func newRun(result *core.Result, audience Audience) *run {
	var withheld map[Key]bool
	if audience == Public {
		withheld = Gated(result)
	}
	all := func(test func(core.DatasetInfo) bool) bool {
		datasets := result.Config.Datasets
		return len(datasets) > 0 && !slices.ContainsFunc(datasets, func(d core.DatasetInfo) bool { return !test(d) })
	}
	r := &run{
		Result: result, caveats: metric.Caveats(result), fields: map[string]map[string]bool{}, replay: result.Replayed(),
		loop: all(func(d core.DatasetInfo) bool { return d.Loop }), tasks: all(func(d core.DatasetInfo) bool { return d.Tasks }),
	}
	r.agents = agentsOf(result)
	r.offline = r.replay || slices.ContainsFunc(r.Config.Systems, core.Profile.Offline)
	rows, leftOut := result.BySystem(), metric.LeftOut(result)
	for _, profile := range Systems(result) {
		r.systems = append(r.systems, &system{
			Profile: profile, figures: r.Summary[profile.Name], comparison: ComparisonOf(result, profile.Name),
			rowCounts: countRows(rows[profile.Name], withheld, leftOut),
		})
	}
	for i := range r.Rows {
		row := &r.Rows[i]
		if row.ScoreField == "" || i > 0 && row.ScoreField == r.Rows[i-1].ScoreField && row.Dataset == r.Rows[i-1].Dataset {
			continue
		}
		if r.fields[row.Dataset] == nil {
			r.fields[row.Dataset] = map[string]bool{}
		}
		r.fields[row.Dataset][row.ScoreField] = true
	}
	return r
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

// CostAxis names the figure that Pareto ranks use as the cost.
func CostAxis(r *core.Result) string {
	if axis := r.CostAxis(); axis != "latency" {
		return axis
	}
	return "latency_median"
}

// system returns the named system, or nil.
func (r *run) system(name string) *system {
	if i := slices.IndexFunc(r.systems, func(s *system) bool { return s.Name == name }); i >= 0 {
		return r.systems[i]
	}
	return nil
}

// baseline is nil in a result without systems.
func (r *run) baseline() *system { return r.system(r.Config.BaselineName()) }

// any reports whether test holds for some system.
func (r *run) any(test func(*system) bool) bool { return slices.ContainsFunc(r.systems, test) }

// blocked reports whether a caveat about the run, the baseline or the system blocks all of the claims.
func (r *run) blocked(system string, claims ...core.Claim) bool {
	return blocks(r.caveats, system, r.Config.BaselineName(), claims...)
}

func blocks(caveats []core.Caveat, system, baseline string, claims ...core.Claim) bool {
	return slices.ContainsFunc(caveats, func(c core.Caveat) bool { return c.About(system, baseline) && c.Blocking(claims...) })
}

// sentenceEnd gives text a full stop, unless it has one.
func sentenceEnd(text string) string {
	return strings.TrimSuffix(strings.TrimSpace(text), ".") + "."
}

// capitalized makes the first letter upper case, in text that starts with our own words.
func capitalized(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// nonEmpty returns the parts that are not empty.
func nonEmpty(parts ...string) []string {
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(nonEmpty(parts...), separator)
}
