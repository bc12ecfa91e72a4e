package core

import (
	"maps"
	"slices"
	"strings"

	"contextbench/internal/lists"
)

// Private reports whether r holds text from logs, so that only its owner should be able to read its files.
func (r *Result) Private() bool {
	return slices.ContainsFunc(r.Config.Datasets, func(d DatasetInfo) bool { return d.Sensitive })
}

// leftOut stands for a message that may quote a user or a model.
const leftOut = "(left out by --no-text)"

// WithoutText returns r with its figures, and none of the user's or the models' text. The names of systems, models and
// scores stay, and those of the datasets in public. Ids, groups, projects, tools, the other datasets and their
// categories, and any path that a sweep put into a system's name become hashes. See also [Result.Numbered].
//
// It copies only the fields that are known to be safe, so a new one is left out until it is listed here.
func (r *Result) WithoutText(public ...string) *Result {
	if r.Config.NoText {
		return r
	}
	bare := &Result{
		FormatVersion: r.FormatVersion, Config: r.Config.withoutText(), Recommendation: r.Recommendation,
		Summary: r.Summary, Comparisons: r.Comparisons, Timing: r.Timing, Caveats: r.Caveats, Expenses: r.Expenses,
		Spend: maps.Clone(r.Spend), Rows: make([]Row, len(r.Rows)), Examples: make([]ExampleInfo, len(r.Examples)),
	}
	for system, spend := range r.Spend {
		byModel := map[string]float64{}
		for model, usd := range spend.ByModel {
			byModel[modelName(model)] += usd
		}
		spend.ByModel = byModel
		bare.Spend[system] = spend
	}
	if a := r.Against; a != nil {
		bare.Against = &Against{Margin: a.Margin, Gated: a.Gated, Unpaired: a.Unpaired, Caveats: a.Caveats, Changes: a.Changes}
	}
	for i := range r.Rows {
		bare.Rows[i] = r.Rows[i].withoutText()
	}
	for i, e := range r.Examples {
		bare.Examples[i] = ExampleInfo{
			Dataset: e.Dataset, ID: e.ID, Position: e.Position, Digest: e.Digest, Tokens: e.Tokens, Depth: e.Depth,
			Time: e.Time, Origin: e.Origin, Compaction: e.Compaction,
		}
	}
	for _, note := range r.Notes {
		if !slices.Contains(r.OwnNotes(), note) {
			note = "The run has notes that may quote its data " + leftOut + "."
		}
		bare.Notes = lists.Union(bare.Notes, []string{note})
	}
	return bare.relabel(bare.Rows, r.hashes(public))
}

// hashes returns the labels of [Result.WithoutText].
func (r *Result) hashes(public []string) labelFunc {
	labels := map[[2]string]string{}
	for _, p := range r.Config.Systems {
		labels[[2]string{"system", p.Name}] = p.nameWithoutPaths()
	}
	for i := range r.Rows {
		if row := &r.Rows[i]; slices.Contains(public, row.Dataset) {
			labels[[2]string{"dataset", row.Dataset}], labels[[2]string{"category", row.Category}] = row.Dataset, row.Category
		}
	}
	return func(kind, name string) string {
		key := [2]string{kind, name}
		switch {
		case labels[key] != "":
		case kind == "system" && !pathPattern.MatchString(name): // a system of an earlier run, whose series we do not know
			labels[key] = name
		default:
			labels[key] = hashOf(name)
		}
		return labels[key]
	}
}

func withheld(message string) string {
	if message == "" {
		return message
	}
	return leftOut
}

func allWithheld(messages []string) []string {
	if len(messages) == 0 {
		return nil
	}
	return []string{leftOut}
}

// modelName leaves out the folders of a model that a local server names by its file.
func modelName(model string) string {
	if strings.HasSuffix(model, ".gguf") || strings.IndexAny(model, "/.~") == 0 || strings.Contains(model, `\`) {
		return model[strings.LastIndexAny(model, `/\`)+1:]
	}
	return model
}

func (c *Config) withoutText() Config {
	bare := Config{
		NumExamples: c.NumExamples, Version: c.Version, Sequential: c.Sequential, LargestGroup: c.LargestGroup,
		Incomplete: withheld(c.Incomplete), AsBilled: c.AsBilled, NoText: true, Analysis: c.Analysis,
		Settings: Settings{
			ContextAs: c.ContextAs, MaxExamples: c.MaxExamples, Seed: c.Seed, Shard: c.Shard, Workers: c.Workers, RPM: c.RPM,
			BudgetUSD: c.BudgetUSD, NoiseFloor: c.NoiseFloor, Repeats: c.Repeats, MaxSteps: c.MaxSteps, Replay: c.Replay,
		},
	}
	sources := strings.Split(c.Prices, "; ")
	for i, source := range sources {
		if source != "" && !strings.HasPrefix(source, "list prices") {
			sources[i] = "as given"
		}
	}
	bare.Prices = strings.Join(lists.Union(nil, sources), "; ")
	for _, p := range c.Systems {
		settings := map[string]string{}
		for name, value := range p.Settings {
			if value == "offline" || slices.Contains([]string{"reducer", "keep", "tool", "temperature", "max_tokens", "stream"}, name) {
				settings[name] = value
			}
		}
		bare.Systems = append(bare.Systems,
			Profile{Name: p.Name, Kind: p.Kind, Model: modelName(p.Model), API: p.API, Series: p.Series, Settings: settings})
	}
	for _, d := range c.Datasets {
		bare.Datasets = append(bare.Datasets,
			DatasetInfo{Name: d.Name, Examples: d.Examples, Digest: d.Digest, Size: d.Size, Loop: d.Loop, Tasks: d.Tasks})
	}
	return bare
}

func (r *Row) withoutText() Row {
	m, task := &r.Metadata, r.Task
	if task != nil {
		task = &Task{Outcome: task.Outcome, Passed: task.Passed, Seconds: task.Seconds}
	}
	return Row{
		System: r.System, Dataset: r.Dataset, Category: r.Category, ExampleID: r.ExampleID, Group: r.Group,
		Position: r.Position, Step: r.Step, Repeat: r.Repeat,
		Scores: r.Scores, ScoreField: r.ScoreField, Forfeited: r.Forfeited,
		Unscored: withheld(r.Unscored), ScoreError: withheld(r.ScoreError), Error: withheld(r.Error),
		InputTokens: r.InputTokens, OutputTokens: r.OutputTokens, TokenSource: r.TokenSource, Retained: r.Retained,
		CostUSD: r.CostUSD, BilledUSD: r.BilledUSD, LoggedUSD: r.LoggedUSD, IngestUSD: r.IngestUSD, CachedUSD: r.CachedUSD,
		Costs: r.Costs, RefetchUSD: r.RefetchUSD,
		Latency: r.Latency, FirstToken: r.FirstToken,
		Outcome: r.Outcome, Findings: r.Findings, FoundAt: r.FoundAt, LostCount: r.LostCount, Task: task, Reused: r.Reused, Stored: r.Stored,
		Metadata: Metadata{
			Usage: m.Usage, TotalTokens: m.TotalTokens, OwnCacheReadTokens: m.OwnCacheReadTokens, PeakTokens: m.PeakTokens,
			Charges: bareCharges(m.Charges), Logged: bareCharges(m.Logged), Judge: bareCharges(m.Judge), Refetch: bareCharges(m.Refetch),
			Content:   m.Content,
			Uncounted: allWithheld(m.Uncounted), Adapted: allWithheld(m.Adapted), Estimated: m.Estimated, LateCallsUnchecked: m.LateCallsUnchecked,
			Requests: m.Requests, Calls: m.Calls, Rounds: m.Rounds, RoundTokens: m.RoundTokens, HistoryTokens: m.HistoryTokens, Ingest: m.Ingest,
			Claimed: m.Claimed, SwappedModel: modelName(m.SwappedModel), JudgeTokens: m.JudgeTokens, JudgeUSD: m.JudgeUSD,
		},
	}
}

func bareCharges(charges []Charge) (bare []Charge) {
	for _, c := range charges {
		bare = append(bare, Charge{
			Model: modelName(c.Model), Assumed: c.Assumed, Served: modelName(c.Served), Tier: c.Tier, USD: c.USD, Time: c.Time,
			Region: c.Region, WebSearches: c.WebSearches, Unbilled: c.Unbilled,
			Usage: c.Usage, Alone: c.Alone, Request: c.Request, Ingest: c.Ingest, Summary: c.Summary, Miss: c.Miss, CostUSD: c.CostUSD,
		})
	}
	return bare
}
