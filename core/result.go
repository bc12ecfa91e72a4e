package core

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// FormatVersion is the version of a saved [Result]. In version 1, a row's cost is what was billed, and it has no charges.
// Version 2 lacks [Settings.Replay], and all that says where the money goes.
const FormatVersion = 3

// A Result is a run with all that any report needs. Its JSON form is the saved run.
type Result struct {
	FormatVersion int    `json:"format_version"`
	Config        Config `json:"config"`
	// Recommendation is nil without comparisons.
	Recommendation *Recommendation `json:"recommendation,omitempty"`
	// Against is nil unless the run has been set against an earlier one.
	Against *Against `json:"against,omitempty"`
	// Caveats are the reasons why the run cannot support a claim. Gates and the recommendation go by them.
	Caveats []Caveat `json:"caveats"`
	// Spend says where each system's dollars go, in a run that has conversations.
	Spend map[string]Spend `json:"spend,omitempty"`
	// Summary has the figures of each system in Config.Systems.
	Summary     map[string]Figures `json:"summary"`
	Comparisons []Comparison       `json:"comparisons"`
	// Timing is the seconds that each system spent answering: the sum of its latencies.
	Timing map[string]float64 `json:"timing"`
	// Rows are ordered by system, as in Config.Systems, and then by position.
	Rows []Row `json:"rows"`
	// Examples has an entry for each example with a row, ordered by position.
	Examples []ExampleInfo `json:"examples"`
	// Expenses are what was billed for work that has no row.
	Expenses []Expense `json:"expenses,omitempty"`
	// Notes are sentences that a reader of the figures needs and that the rows cannot tell.
	Notes []string `json:"notes,omitempty"`
}

// Config records how a run was made. It holds no secret.
type Config struct {
	// NumExamples counts the examples that have a row.
	NumExamples int           `json:"num_examples"`
	Version     string        `json:"version"`
	Systems     []Profile     `json:"systems"`
	Datasets    []DatasetInfo `json:"datasets"`
	// Scoring joins the settings of the evaluators that ran, such as the judge's model and the sandbox.
	Scoring map[string]string `json:"scoring,omitempty"`
	// Prices says where the prices came from, and their date.
	Prices string `json:"prices,omitempty"`
	// Sequential is set if a [Referee] could end the run early, which makes ordinary intervals invalid.
	Sequential bool `json:"stop_early,omitempty"`
	// LargestGroup is the size of the largest group of a sequential run, whether or not the run got as far.
	LargestGroup int `json:"largest_group,omitempty"`
	// Incomplete says why the run ended before its last example.
	Incomplete string `json:"incomplete,omitempty"`
	// AsBilled is set for rows of format version 1, whose cost counts cache reads that other callers paid for.
	AsBilled bool `json:"cost_as_billed,omitempty"`
	// NoText is set by [Result.WithoutText].
	NoText bool `json:"no_text,omitempty"`
	Settings
	Analysis
}

// DatasetInfo describes a dataset as a run used it.
type DatasetInfo struct {
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
	// Examples is the size of the sample, over all shards, and Digest is a hash of its content.
	Examples int    `json:"examples"`
	Digest   string `json:"digest"`
	// Size is about how many rows a system would have from all of the dataset, asked once. 0 is unknown, or no limit.
	Size int `json:"size,omitempty"`
	// Loop is set for closed loops.
	Loop bool `json:"closed_loop,omitempty"`
	// Tasks is set if an outside agent worked on the examples. Loop is then set too.
	Tasks bool `json:"tasks,omitempty"`
	// Sensitive is [Dataset.Sensitive].
	Sensitive bool `json:"sensitive,omitempty"`
}

// Settings decide which requests a run sends, and how.
type Settings struct {
	ContextAs    Placement `json:"context_as"`
	SystemPrompt string    `json:"system_prompt,omitempty"`
	// MaxExamples limits each dataset. 0 means all.
	MaxExamples int `json:"max_examples,omitempty"`
	// Seed orders the examples of a run with a [Referee]. Datasets are shuffled when opened: give them the same one.
	Seed *int64 `json:"seed,omitempty"`
	// Shard picks a part of the sample. Nil means all of it.
	Shard *Shard `json:"shard,omitempty"`
	// Workers bounds the requests in flight over all systems and the judge. 0 means 1; see also [AutoWorkers].
	Workers int `json:"max_workers"`
	// RPM caps the requests started in a minute, retries included. 0 means no cap.
	RPM float64 `json:"rpm,omitempty"`
	// BudgetUSD stops the run once that much is spent. Stored replies cost nothing. 0 means no budget.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// NoiseFloor asks the baseline twice where the score is agreement with it.
	NoiseFloor bool `json:"noise_floor,omitempty"`
	// Repeats is how often each example is asked. 0 means once. The repeats of an example are one draw.
	Repeats int `json:"repeats,omitempty"`
	// MaxSteps bounds the model's turns in a closed loop or a task. 0 means [DefaultMaxSteps] or [DefaultTaskSteps].
	MaxSteps int `json:"max_steps,omitempty"`
	// Replay gives each logged step its logged reply, and bills it by a simulated cache. Such a step has no score. It is
	// turned on in a run that has logged steps and the offline model.
	Replay bool `json:"replay,omitempty"`
}

// DefaultMaxSteps is the limit of a closed loop.
const DefaultMaxSteps = 50

// StepLimit returns MaxSteps, or else the default for an outside agent's task or for a closed loop.
func (s *Settings) StepLimit(task bool) int {
	if task {
		return cmp.Or(s.MaxSteps, DefaultTaskSteps)
	}
	return cmp.Or(s.MaxSteps, DefaultMaxSteps)
}

// AutoWorkers as Settings.Workers adds workers until an endpoint pushes back.
const AutoWorkers = -1

// A Shard is the examples, or whole conversations, whose number leaves the remainder Index when divided by Count.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// BaselineName returns Analysis.Baseline, or else the system named baseline in any letter case, or else the first.
func (c *Config) BaselineName() string {
	if c.Baseline != "" || len(c.Systems) == 0 {
		return c.Baseline
	}
	return c.Systems[max(0, slices.IndexFunc(c.Systems, Profile.NamedBaseline))].Name
}

// MeantAsBaseline reports whether a system is the baseline by intent, and does not merely come first. No gate is on it.
func (c *Config) MeantAsBaseline(system Profile) bool {
	meant := c.Baseline != "" || system.NamedBaseline() || system.Kind == KindDirect ||
		cmp.Or(c.MaxDrop, c.MinSaving) != nil && len(c.Systems) > 1
	return meant && system.Name == c.BaselineName()
}

// NamedBaseline reports whether the system's name is baseline, in any letter case.
func (p Profile) NamedBaseline() bool { return strings.EqualFold(p.Name, "baseline") }

// ExampleInfo is what a report shows of an example. A gated example has no text here.
type ExampleInfo struct {
	Dataset  string `json:"dataset"`
	ID       string `json:"id"`
	Position int    `json:"position"`
	// Digest is a hash of the prompt and references.
	Digest string `json:"digest"`
	// Question is the last thing asked, or for a step what the user newly said. The middle of a very long one is left out.
	Question   string   `json:"question,omitempty"`
	References []string `json:"references,omitempty"`
	// Time is when a logged step was sent, and Origin is where its conversation came from.
	Time   time.Time `json:"time,omitzero"`
	Origin *Origin   `json:"origin,omitempty"`
	// Compaction is [Logged.Compaction].
	Compaction *Compaction `json:"compaction,omitempty"`
	// Tokens is our count of the prompt.
	Tokens int      `json:"tokens"`
	Depth  *float64 `json:"depth,omitempty"`
	Gated  bool     `json:"gated,omitempty"`
	// Transcripts are kept for the most telling few requests of a run, in order. TooLong is set if one was chosen and
	// did not fit.
	Transcripts []Transcript `json:"transcripts,omitempty"`
	TooLong     bool         `json:"too_long,omitempty"`
}

// Replayed reports whether the run is a replay and nothing else: all of its rows are logged steps.
func (r *Result) Replayed() bool {
	return r.Config.Replay && !slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Step == 0 })
}

// OwnNotes returns those of Notes that put the Expenses of r into words. They quote no data.
func (r *Result) OwnNotes() (notes []string) {
	for _, expense := range r.Expenses {
		notes = append(notes, expense.String())
	}
	return notes
}

// BySystem returns each system's rows. A system that answered nothing has an empty entry. The rows are not copied.
func (r *Result) BySystem() map[string][]Row {
	bySystem := make(map[string][]Row, len(r.Config.Systems))
	for _, system := range r.Config.Systems {
		bySystem[system.Name] = nil
	}
	for start, end := 0, 0; start < len(r.Rows); start = end {
		system := r.Rows[start].System
		for end < len(r.Rows) && r.Rows[end].System == system {
			end++
		}
		if earlier := bySystem[system]; earlier != nil {
			bySystem[system] = append(earlier, r.Rows[start:end]...)
		} else {
			bySystem[system] = r.Rows[start:end:end]
		}
	}
	return bySystem
}

// Summarize replaces Summary, Comparisons, Recommendation and Timing with what metrics make of the rows.
func (r *Result) Summarize(metrics ...Metric) {
	r.Summary, r.Timing, r.Comparisons = map[string]Figures{}, map[string]float64{}, []Comparison{}
	r.Recommendation, r.Caveats, r.Spend = nil, []Caveat{}, nil
	for system, rows := range r.BySystem() {
		r.Summary[system], r.Timing[system] = Figures{}, 0
		for i := range rows {
			if latency := rows[i].Latency; latency != nil {
				r.Timing[system] += *latency
			}
		}
	}
	for _, metric := range metrics {
		metric.Summarize(r)
	}
}

// Filter returns a result with the rows that keep accepts, summarized afresh by metrics.
func (r *Result) Filter(keep func(Row) bool, metrics ...Metric) *Result {
	part := *r
	part.Against = nil
	part.Rows = slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return !keep(row) })
	systems, examples := map[string]bool{}, map[[2]string]bool{}
	for _, row := range part.Rows {
		systems[row.System], examples[[2]string{row.Dataset, row.ExampleID}] = true, true
	}
	part.Config.Systems = slices.DeleteFunc(slices.Clone(r.Config.Systems), func(p Profile) bool { return !systems[p.Name] })
	part.Examples = slices.DeleteFunc(slices.Clone(r.Examples), func(e ExampleInfo) bool {
		return !examples[[2]string{e.Dataset, e.ID}]
	})
	part.Config.NumExamples = len(examples)
	part.Summarize(metrics...)
	return &part
}
