package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/internal/runner"
	"contextbench/internal/spec"
	"contextbench/metric"
)

// arguments are those of Python's evaluate.
type arguments struct {
	Keywords   []spec.Keyword `json:"keywords"`
	Systems    []part         `json:"systems"`
	Upstream   part           `json:"upstream"`   // the settings of one that was given as an object
	Evaluators []part         `json:"evaluators"` // nil for the standard ones
	Episode    bool           `json:"episode"`    // whether Python starts one for each example
	Progress   bool           `json:"progress"`
	// Records counts the records that Python holds and has written to the one dataset. It is 0 for any other dataset.
	Records int `json:"records"`
	// Frame is set if those records are the rows of a data frame.
	Frame bool `json:"frame"`
}

// A part is a system, evaluator or metric: a built-in one with its settings, or else one of Python's own.
type part struct {
	Kind     string `json:"kind"` // the Python class of a built-in part, or "own", or "memory"
	Name     string `json:"name"`
	Connects bool   `json:"connects"` // a memory layer has a method connect

	URL          string                     `json:"base_url"`
	Model        string                     `json:"model"`
	APIKey       string                     `json:"api_key"`
	SystemPrompt string                     `json:"system_prompt"`
	ExtraBody    map[string]json.RawMessage `json:"extra_body"`
	Timeout      float64                    `json:"timeout"`
	Retries      *int                       `json:"max_retries"`

	Unsafe bool `json:"unsafe_no_sandbox"`

	Field     string   `json:"score_field"`
	Threshold *float64 `json:"threshold"`
	Quality   string   `json:"quality_field"`
	Cost      string   `json:"cost_field"`
}

const own = "own"

func (p part) isOwn() bool { return p.Kind == own }

func (p part) endpoint() spec.System {
	return spec.System{
		Kind: spec.Proxy, Target: p.URL, Name: p.Name, SystemPrompt: p.SystemPrompt, KeyHint: "give its key as api_key=",
		Access: spec.Access{
			Model: p.Model, Key: p.APIKey, ExtraBody: p.ExtraBody, Retries: p.Retries,
			Timeout: time.Duration(p.Timeout * float64(time.Second)),
		},
	}
}

// spec returns what the keywords, their config file and the upstream describe.
func (a *arguments) spec() (*spec.Spec, error) {
	s := &spec.Spec{}
	flags := spec.Flags(s.Groups()...)
	if err := spec.SetKeywords(flags, a.Keywords); err != nil {
		return nil, err
	}
	if err := s.ReadConfig(flags); err != nil {
		return nil, err
	}
	if a.Upstream.URL != "" {
		s.Upstream = a.Upstream.endpoint()
	}
	if s.Upstream.Target != "" { // a baseline of another model would spoil every comparison
		s.Model = cmp.Or(s.Model, s.Upstream.Model)
		for _, p := range a.Systems {
			s.Model = cmp.Or(s.Model, p.Model)
		}
	}
	return s, nil
}

func (a *arguments) evaluate(ctx context.Context, l *link, host Host, metrics []part) (any, error) {
	s, err := a.spec()
	if err != nil {
		return nil, err
	}
	s.Cells, s.Records = a.Frame, a.Records > 0
	objects := &objects{link: l, spec: s}
	if err := a.addObjects(s, objects, metrics); err != nil {
		return nil, err
	}
	run, err := s.Start(ctx, host)
	if err != nil {
		return nil, s.ShownError(err)
	}
	defer run.Close()
	if a.Records > 0 {
		run.Datasets[0].Source = "" // a temporary file
		if err := objects.indexRecords(ctx, a.Records, run.Datasets[0].Driver != nil); err != nil {
			return nil, s.ShownError(err)
		}
	}
	if s.DryRun {
		estimates, err := estimate(ctx, run.Run)
		return estimates, s.ShownError(err)
	}
	result, err := host.Evaluate(run)
	if err = s.ShownError(err); result == nil {
		return nil, err
	}
	result.Notes = append(result.Notes, metricNotes(metrics, result.Config.Analysis)...)
	if result = s.Shown(result); len(result.Rows) > 0 || err == nil {
		err = errors.Join(err, s.SaveRun(result, host.Say))
	}
	if err == nil {
		gated := *result
		if metrics != nil { // they may lack the figures that gates read
			gated.Summarize(metric.Standard()...)
		}
		err = spec.Gates(&gated)
	}
	return save(result), err
}

// addObjects gives s the systems, evaluators and metrics that were given as objects.
func (a *arguments) addObjects(s *spec.Spec, objects *objects, metrics []part) (err error) {
	for i, p := range a.Systems {
		system := p.endpoint()
		if p.isOwn() {
			system = objects.system(i, p)
		} else if p.Kind == "memory" {
			system = objects.memory(i, p)
		}
		s.Objects = append(s.Objects, system)
	}
	if a.Episode {
		s.Episode = objects.startEpisode
	}
	if a.Evaluators != nil {
		s.Evaluators = make([]core.Evaluator, len(a.Evaluators))
	}
	for i, p := range a.Evaluators {
		s.Evaluators[i] = map[string]core.Evaluator{
			"AnswerQuality": evaluator.AnswerQuality{}, "SummarizationQuality": evaluator.Summarization{},
			"MultipleChoiceAccuracy": evaluator.MultipleChoice{}, "MathEquivalence": evaluator.Math{},
			"CodeExecution": &evaluator.Code{Unsafe: p.Unsafe || s.Unsafe}, "NLILabelMatch": evaluator.NLI{},
			"IFEvalChecker": evaluator.IFEval{}, own: ownEvaluator{objects, i},
		}[p.Kind]
		if p.Kind == "LLMJudge" {
			if s.Evaluators[i], err = s.Judge(p.endpoint()); err != nil {
				return err
			}
		}
	}
	implied := analysis(metrics, a.Evaluators)
	open := implied.ScoreField == "" || slices.ContainsFunc(metrics, part.readsMainScore)
	if s.ScoreField == "" && open && slices.ContainsFunc(a.Evaluators, part.isOwn) {
		s.Metrics = []core.Metric{adoptOwnScore{}}
	}
	s.Analysis, s.Metrics = s.Or(implied), append(s.Metrics, objects.metrics(metrics)...)
	return nil
}

// estimate returns a result with no rows, whose figures say what run would send.
func estimate(ctx context.Context, run core.Run) (any, error) {
	estimates, err := runner.DryRun(ctx, run)
	if err != nil {
		return nil, err
	}
	result := &core.Result{FormatVersion: core.FormatVersion, Summary: map[string]core.Figures{}}
	for _, e := range estimates {
		result.Config.Systems = append(result.Config.Systems, core.Profile{Name: e.System, Model: e.Model})
		result.Summary[e.System] = core.Figures{
			"requests": float64(e.Requests), "input_tokens": float64(e.InputTokens), "input_usd": *cmp.Or(e.InputUSD, new(math.NaN())),
			"cache_read_tokens": float64(e.CacheReadTokens), "uncached_usd": *cmp.Or(e.UncachedUSD, new(math.NaN())),
		}
	}
	return save(result), nil
}

// A loadArguments holds the arguments of Python's load.
type loadArguments struct {
	Paths    []string       `json:"paths"`
	Keywords []spec.Keyword `json:"keywords"`
}

func (l *loadArguments) load(host Host) (any, error) {
	var r spec.Report
	if err := spec.SetKeywords(spec.Flags(r.Groups()...), l.Keywords); err != nil {
		return nil, err
	}
	result, err := r.Load(l.Paths)
	if err != nil {
		return nil, r.ShownError(err)
	}
	return save(result), cmp.Or(r.Save(result, host.Say), r.Gates(result))
}
