package runs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
)

// settings are values that two runs must agree on, by the name that a message gives them.
type settings map[string]string

// agreed remembers each setting with the run that first gave it.
type agreed map[string]given

type given struct {
	value string
	run   int
}

// add refuses a setting that an earlier run gave another value.
func (a agreed) add(run int, s settings) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		first, ok := a[name]
		if !ok {
			a[name] = given{s[name], run}
		} else if first.value != s[name] {
			return disagreement(name, first, given{s[name], run})
		}
	}
	return nil
}

func disagreement(what string, a, b given) error {
	show := func(value string) string {
		if value == "" {
			return "not set"
		}
		return strconv.Quote(value)
	}
	return fmt.Errorf("%s is %s in run %d and %s in run %d", what, show(a.value), a.run, show(b.value), b.run)
}

// checkSettings refuses runs whose rows would not mean the same.
func checkSettings(parts []part) error {
	names := map[string]settings{} // every setting that any run gives a system, so that an absent one differs too
	var areTasks []bool            // the kinds of loop in any run, since the merged run has one limit for all of them
	for _, p := range parts {
		for _, system := range p.Config.Systems {
			names[system.Name] = mergeMaps(names[system.Name], system.Settings)
		}
		for _, d := range p.Config.Datasets {
			if d.Loop && !slices.Contains(areTasks, d.Tasks) {
				areTasks = append(areTasks, d.Tasks)
			}
		}
	}
	all := agreed{}
	for _, p := range parts {
		c := &p.Config
		s := settings{
			"--context-as":    string(cmp.Or(c.ContextAs, core.AsSystem)),
			"--system-prompt": c.SystemPrompt,
			"--score-field":   c.ScoreField,
			"--stop-early":    strconv.FormatBool(c.Sequential),
			"--no-text":       strconv.FormatBool(c.NoText),
			"--repeats":       strconv.Itoa(max(c.Repeats, 1)),
		}
		if slices.ContainsFunc(c.Datasets, func(d core.DatasetInfo) bool { return d.Loop }) {
			var limits []string
			for _, task := range areTasks {
				limits = append(limits, strconv.Itoa(c.StepLimit(task)))
			}
			s["--max-steps"] = strings.Join(limits, " and ")
		}
		for name, value := range c.Scoring { // a run lacks those of evaluators that its examples did not need
			s["the scoring setting "+name] = value
		}
		if slices.ContainsFunc(p.Rows, func(row core.Row) bool { return row.ScoreField == "agreement" }) {
			s["the baseline that agreement was scored against"] = c.BaselineName()
		}
		for _, system := range c.Systems {
			of := fmt.Sprintf(" of %q", system.Name)
			s["the kind"+of], s["the model"+of], s["the system prompt"+of] = string(system.Kind), system.Model, system.SystemPrompt
			s["the protocol"+of] = string(system.API)
			for name := range names[system.Name] {
				s["the setting "+name+of] = system.Settings[name]
			}
		}
		if err := all.add(p.number, s); err != nil {
			return core.BadInput("cannot merge: %w", err)
		}
	}
	return nil
}

// mergeMaps returns a new map with the entries of both. Where they have the same key, a wins. It returns nil if both are
// empty.
func mergeMaps(a, b map[string]string) map[string]string {
	if len(a)+len(b) == 0 {
		return nil
	}
	both := map[string]string{}
	maps.Copy(both, b)
	maps.Copy(both, a)
	return both
}

// mergeConfigs returns the config of the merged run, and notes on the differences between the parts that do not prevent a
// merge.
func mergeConfigs(parts []part) (merged core.Config, notes []string) {
	merged = parts[0].Config
	merged.Systems, merged.Datasets, merged.Shard = nil, nil, nil
	var versions, prices []string
	for _, p := range parts {
		c := &p.Config
		for _, system := range c.Systems {
			if !slices.ContainsFunc(merged.Systems, func(known core.Profile) bool { return known.Name == system.Name }) {
				merged.Systems = append(merged.Systems, system)
			}
		}
		for _, dataset := range c.Datasets {
			if i := slices.IndexFunc(merged.Datasets, func(known core.DatasetInfo) bool { return sameSample(known, dataset) }); i < 0 {
				merged.Datasets = append(merged.Datasets, dataset)
			} else if dataset.Sensitive {
				merged.Datasets[i].Sensitive = true
			}
		}
		merged.Scoring = mergeMaps(merged.Scoring, c.Scoring)
		merged.Analysis = merged.Or(c.Analysis)
		if c.MaxExamples != merged.MaxExamples {
			merged.MaxExamples = 0
		}
		if c.Seed == nil || merged.Seed != nil && *c.Seed != *merged.Seed {
			merged.Seed = nil
		}
		merged.LargestGroup = max(merged.LargestGroup, c.LargestGroup)
		merged.NoiseFloor, merged.AsBilled = merged.NoiseFloor || c.NoiseFloor, merged.AsBilled || c.AsBilled
		merged.Replay = merged.Replay || c.Replay
		merged.MaxSteps = cmp.Or(merged.MaxSteps, c.MaxSteps)
		merged.Incomplete, merged.Prices = cmp.Or(merged.Incomplete, c.Incomplete), cmp.Or(merged.Prices, c.Prices)
		versions, prices, notes = appendMissing(versions, c.Version), appendMissing(prices, c.Prices), appendMissing(notes, p.Notes...)
	}
	if len(versions) > 1 {
		notes = appendMissing(notes, fmt.Sprintf("The merged runs were made by different versions of context-bench: %q.", versions))
	}
	if len(prices) > 1 {
		notes = appendMissing(notes, fmt.Sprintf("The merged runs took their prices from different sources: %q.", prices))
	}
	return merged, notes
}

// sameSample reports whether two datasets have the same examples. It ignores the source, because the same file may have
// another path on another machine.
func sameSample(a, b core.DatasetInfo) bool {
	return a.Name == b.Name && a.Examples == b.Examples && a.Digest == b.Digest
}

// appendMissing appends the texts that list does not have yet. It skips empty texts.
func appendMissing(list []string, texts ...string) []string {
	for _, text := range texts {
		if text != "" && !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
