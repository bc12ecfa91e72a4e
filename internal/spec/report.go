package spec

import (
	cb "contextbench"
	"contextbench/metric"
	"contextbench/runs"
)

// A Report says what to make of saved runs: the flags of the report command, and the keywords of Python's load.
type Report struct{ Output }

// Groups are a report's flags.
func (r *Report) Groups() []Group {
	return []Group{{"Verdicts and gates", r.analysisFlags}, {"Output", r.outputFlags}}
}

// Load merges and summarizes saved runs. Settings that r lacks stay as the runs had them.
func (r *Report) Load(paths []string) (*cb.Result, error) {
	if err := r.checkOutput(paths); err != nil {
		return nil, err
	}
	saved := make([]*cb.Result, len(paths))
	for i, path := range paths {
		var err error
		if saved[i], err = runs.Load(path); err != nil {
			return nil, err
		}
		if r.ScoreField != "" {
			if err := runs.Rescore(saved[i], r.ScoreField); err != nil {
				return nil, err
			}
		}
	}
	result, err := runs.Merge(saved...)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, system := range result.Config.Systems {
		names = append(names, system.Name)
	}
	inForce := Output{Analysis: r.Or(result.Config.Analysis)}
	if err := inForce.checkAnalysis(names); err != nil {
		return nil, err
	}
	result.Config.Analysis = inForce.Analysis
	result.Summarize(metric.Standard()...)
	return result, nil
}

// Gates applies the gates that r asks for. One that the run had still sets the margin, but decides nothing now.
func (r *Report) Gates(result *cb.Result) error {
	gated := *result
	gated.Config.MaxDrop, gated.Config.MinCompression = r.MaxDrop, r.MinCompression
	return Gates(&gated)
}
