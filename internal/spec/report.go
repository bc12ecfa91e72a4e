package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"contextbench/core"
	"contextbench/metric"
	"contextbench/runs"
)

// A Report says what to make of saved runs: the flags of the report command, and the keywords of Python's load.
type Report struct {
	Output
	pricing
	model   string
	against []string
}

// Groups are a report's flags.
func (r *Report) Groups() []Group {
	return []Group{
		{"Verdicts and gates", func(flags *pflag.FlagSet) {
			r.analysisFlags(flags)
			flags.StringArrayVar(&r.against, "against", nil,
				"compare each system with the system of the same name in the earlier run `FILE`, "+
					"and apply --max-drop to that change; repeatable")
		}},
		{"Money", func(flags *pflag.FlagSet) {
			r.priceFlags(flags)
			flags.StringVar(&r.model, "model", "", "`NAME` of the model for a --price that names none (default: the baseline's)")
		}},
		{"Output", r.outputFlags},
	}
}

// Load merges and summarizes saved runs. Settings that r lacks stay as the runs had them.
func (r *Report) Load(paths []string) (*core.Result, error) {
	if r.model != "" && r.price == nil {
		return nil, core.BadInput("--model only says which model --price is for")
	}
	if err := r.checkOutput(slices.Concat(paths, r.against, []string{r.priceFile})); err != nil {
		return nil, err
	}
	result, err := r.merge(paths)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, system := range result.Config.Systems {
		names = append(names, system.Name)
	}
	asked := r.Analysis
	if r.against != nil { // --max-drop is then the margin of the change, which a single system has too
		asked.MaxDrop = nil
		if err := (core.Analysis{MaxDrop: r.MaxDrop}).Check([]string{"now", "before"}); err != nil {
			return nil, err
		}
	}
	inForce := Output{Analysis: asked.Or(result.Config.Analysis)}
	if err := inForce.checkAnalysis(names); err != nil {
		return nil, err
	}
	result.Config.Analysis = inForce.Analysis
	result.Summarize(metric.Standard()...)
	if result = r.Shown(result); r.against != nil {
		if result.Against, err = r.setAgainst(result); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// merge joins saved runs, with the main score and the prices that r asks for.
func (r *Report) merge(paths []string) (_ *core.Result, err error) {
	saved := make([]*core.Result, len(paths))
	for i, path := range paths {
		if saved[i], err = runs.Load(path); err != nil {
			return nil, err
		}
		if r.ScoreField != "" {
			if err := runs.Rescore(saved[i], r.ScoreField); err != nil {
				return nil, err
			}
		}
		if r.price != nil || r.priceFile != "" {
			if err := r.reprice(saved[i]); err != nil {
				return nil, err
			}
		}
	}
	return runs.Merge(saved...)
}

func (r *Report) reprice(result *core.Result) error {
	table, err := r.prices(r.model)
	if err != nil {
		return err
	}
	if err := table.Name(askedFor(result, result.Config.BaselineName())...); err != nil {
		return core.BadInput("%w", err)
	}
	result.Price(table)
	return nil
}

// askedFor lists the models that a system's calls asked for, or else the one of its profile.
func askedFor(result *core.Result, system string) (models []string) {
	for _, row := range result.BySystem()[system] {
		for _, charge := range row.Metadata.Charges {
			if !slices.Contains(models, charge.Model) {
				models = append(models, charge.Model)
			}
		}
	}
	if models == nil {
		systems := result.Config.Systems
		return []string{systems[max(0, slices.IndexFunc(systems, func(p core.Profile) bool { return p.Name == system }))].Model}
	}
	return models
}

func (r *Report) setAgainst(result *core.Result) (*core.Against, error) {
	earlier, err := r.merge(r.against)
	if err != nil {
		return nil, err
	}
	if result.Config.NoText || earlier.Config.NoText { // their ids are hashes
		result, earlier = withoutText(result), withoutText(earlier)
	}
	against := metric.Against(result, earlier, *cmp.Or(r.MaxDrop, new(result.Config.Margin())))
	if len(against.Changes) == 0 {
		return nil, core.BadInput("--against: the runs have no system of the same name with the same example and main score; " +
			"were --name, the datasets, --seed and --score-field the same?")
	}
	if against.Gated = r.MaxDrop != nil; !result.Config.NoText {
		against.Earlier = strings.Join(r.against, ", ")
	}
	return against, nil
}

// Gates applies the gates that r asks for. One that the run had still sets the margin, but decides nothing now.
func (r *Report) Gates(result *core.Result) error {
	gated := *result
	gated.Config.MaxDrop, gated.Config.MinCompression, gated.Config.MinSaving = r.MaxDrop, r.MinCompression, r.MinSaving
	return Gates(&gated)
}
