package core

import (
	"crypto/sha256"
	"fmt"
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
// scores stay, and those of the datasets in public. Ids, groups and other datasets' names and categories become hashes.
//
// It copies only the fields that are known to be safe, so a new one is left out until it is listed here.
func (r *Result) WithoutText(public ...string) *Result {
	if r.Config.NoText {
		return r
	}
	labels := map[string]string{} // what stands for the names of datasets and categories
	for i := range r.Rows {
		for _, name := range []string{r.Rows[i].Dataset, r.Rows[i].Category} {
			if slices.Contains(public, r.Rows[i].Dataset) {
				labels[name] = name
			}
		}
	}
	label := func(name string) string {
		if labels[name] == "" {
			labels[name] = pseudonym(name)
		}
		return labels[name]
	}
	figures := func(all Figures) Figures {
		renamed := make(Figures, len(all))
		for name, value := range all {
			if kind, rest, ok := strings.Cut(name, ":"); ok { // a breakdown, such as dataset:NAME
				name = kind + ":" + label(rest)
			}
			renamed[name] = value
		}
		return renamed
	}
	bare := &Result{
		FormatVersion: r.FormatVersion, Config: r.Config.withoutText(label), Recommendation: r.Recommendation,
		Summary: map[string]Figures{}, Comparisons: r.Comparisons, Timing: r.Timing,
		Caveats: caveatsWithoutText(r.Caveats, label), Spend: spendWithoutText(r.Spend, label),
		Rows: make([]Row, len(r.Rows)), Examples: make([]ExampleInfo, len(r.Examples)),
	}
	for system, all := range r.Summary {
		bare.Summary[system] = figures(all)
	}
	if r.Against != nil {
		bare.Against = &Against{
			Margin: r.Against.Margin, Gated: r.Against.Gated, Unpaired: r.Against.Unpaired, Caveats: caveatsWithoutText(r.Against.Caveats, label),
		}
		for _, c := range r.Against.Changes {
			bare.Against.Changes = append(bare.Against.Changes, Change{c.Comparison, figures(c.Before), figures(c.After), c.Unpaired, c.Doubt})
		}
	}
	for i := range r.Rows {
		bare.Rows[i] = r.Rows[i].withoutText(label)
	}
	for i, e := range r.Examples {
		bare.Examples[i] = ExampleInfo{
			Dataset: label(e.Dataset), ID: pseudonym(e.ID), Position: e.Position, Digest: e.Digest, Tokens: e.Tokens, Depth: e.Depth,
		}
		if e.Origin != nil {
			bare.Examples[i].Origin = &Origin{Agent: e.Origin.Agent, Project: label(e.Origin.Project), Parent: pseudonym(e.Origin.Parent)}
		}
	}
	for _, note := range r.Notes {
		if !slices.Contains(r.OwnNotes(), note) {
			note = "The run has notes that may quote its data " + leftOut + "."
		}
		bare.Notes = lists.Union(bare.Notes, []string{note})
	}
	return bare
}

func pseudonym(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))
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

func (c *Config) withoutText(label func(string) string) Config {
	bare := Config{
		NumExamples: c.NumExamples, Version: c.Version, Sequential: c.Sequential, LargestGroup: c.LargestGroup,
		Incomplete: withheld(c.Incomplete), AsBilled: c.AsBilled, NoText: true, Analysis: c.Analysis,
		Settings: Settings{
			ContextAs: c.ContextAs, MaxExamples: c.MaxExamples, Seed: c.Seed, Shard: c.Shard, Workers: c.Workers, RPM: c.RPM,
			BudgetUSD: c.BudgetUSD, NoiseFloor: c.NoiseFloor, Repeats: c.Repeats, MaxSteps: c.MaxSteps,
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
			DatasetInfo{Name: label(d.Name), Examples: d.Examples, Digest: d.Digest, Size: d.Size, Loop: d.Loop})
	}
	return bare
}

func (r *Row) withoutText(label func(string) string) Row {
	m := &r.Metadata
	return Row{
		System: r.System, Dataset: label(r.Dataset), Category: label(r.Category), ExampleID: pseudonym(r.ExampleID), Group: pseudonym(r.Group),
		Position: r.Position, Step: r.Step, Repeat: r.Repeat,
		Scores: r.Scores, ScoreField: r.ScoreField, Forfeited: r.Forfeited,
		Unscored: withheld(r.Unscored), ScoreError: withheld(r.ScoreError), Error: withheld(r.Error),
		InputTokens: r.InputTokens, OutputTokens: r.OutputTokens, TokenSource: r.TokenSource, Retained: r.Retained,
		CostUSD: r.CostUSD, BilledUSD: r.BilledUSD, LoggedUSD: r.LoggedUSD, IngestUSD: r.IngestUSD, CachedUSD: r.CachedUSD,
		Costs: r.Costs, RefetchUSD: r.RefetchUSD,
		Latency: r.Latency, FirstToken: r.FirstToken,
		Outcome: r.Outcome, Findings: r.Findings, FoundAt: r.FoundAt, Reused: r.Reused, Stored: r.Stored,
		Metadata: Metadata{
			Usage: m.Usage, TotalTokens: m.TotalTokens, OwnCacheReadTokens: m.OwnCacheReadTokens, PeakTokens: m.PeakTokens,
			Charges: bareCharges(m.Charges), Logged: bareCharges(m.Logged), Judge: bareCharges(m.Judge), Refetch: bareCharges(m.Refetch),
			Content:   contentWithoutText(m.Content, label),
			Uncounted: allWithheld(m.Uncounted), Adapted: allWithheld(m.Adapted), Estimated: m.Estimated,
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
