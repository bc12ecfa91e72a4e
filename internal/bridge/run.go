package bridge

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	cb "contextbench"
	"contextbench/dataset"
	"contextbench/evaluator"
	"contextbench/system"
)

// A runSpec holds the arguments of Python's evaluate.
type runSpec struct {
	Systems    []part   `json:"systems"`
	Upstream   *part    `json:"upstream"`
	Datasets   []string `json:"datasets"`
	Records    bool     `json:"records"`    // the one dataset is a file of records that the front end also holds
	Evaluators []part   `json:"evaluators"` // nil for the standard ones
	CacheDir   string   `json:"cache_dir"`
	Progress   bool     `json:"progress"`
	Model      string   `json:"model"`
	cb.Settings
}

// A part is a system, evaluator or metric: a built-in one with its settings, or else one of the front end's own.
type part struct {
	Kind string `json:"kind"` // the Python class of a built-in part, or "own"
	Name string `json:"name"`

	URL          string          `json:"base_url"`
	Model        string          `json:"model"`
	APIKey       string          `json:"api_key"`
	SystemPrompt string          `json:"system_prompt"`
	ExtraBody    json.RawMessage `json:"extra_body"`
	Timeout      float64         `json:"timeout"`
	Retries      *int            `json:"max_retries"`

	Unsafe bool `json:"unsafe_no_sandbox"`

	Field     string   `json:"score_field"`
	Threshold *float64 `json:"threshold"`
	Quality   string   `json:"quality_field"`
	Cost      string   `json:"cost_field"`
}

const own = "own"

func (p part) endpoint() system.Endpoint {
	return system.Endpoint{
		URL: p.URL, Model: cmp.Or(p.Model, system.DefaultModel), APIKey: p.APIKey, SystemPrompt: p.SystemPrompt,
		ExtraBody: p.ExtraBody, Timeout: time.Duration(p.Timeout * float64(time.Second)), Retries: p.Retries,
		KeyHint: "give its key as api_key=",
	}
}

func (s *runSpec) evaluate(l *link, host Host, metrics []part) (_ any, err error) {
	s.shareModel()
	objects := &objects{link: l}
	run := cb.Run{Settings: s.Settings, CacheDir: s.CacheDir, Analysis: analysis(metrics, s.Evaluators)}
	if (run.ScoreField == "" || slices.ContainsFunc(metrics, part.readsMainScore)) && slices.ContainsFunc(s.Evaluators, part.isOwn) {
		run.Metrics = []cb.Metric{adoptOwnScore{}}
	}
	run.Metrics = append(run.Metrics, l.metrics(metrics)...)
	for _, spec := range s.Datasets {
		opened, err := host.Open(spec, dataset.Options{Limit: s.MaxExamples})
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		if s.Records {
			opened = objects.number(opened)
		}
		run.Datasets = append(run.Datasets, opened)
	}
	var reader *system.Offline
	if s.Upstream != nil && strings.EqualFold(s.Upstream.URL, "offline") {
		if reader, err = system.StartOffline(""); err != nil {
			return nil, err
		}
		defer reader.Close()
	}
	if run.Systems, err = s.systems(objects, reader); err != nil {
		return nil, err
	}
	if run.Evaluators, err = s.evaluators(objects); err != nil {
		return nil, err
	}
	result, err := host.Evaluate(run)
	if result == nil {
		return nil, err
	}
	result.Notes = append(result.Notes, exceptions(metrics, result.Config.Analysis)...)
	if reader != nil {
		result.Notes = append(result.Notes, system.OfflineNote)
	}
	return save(result), err
}

// shareModel gives the run's model to the endpoints that name none. With an upstream, that is by default the first model
// that is named, since a baseline of another model would spoil every comparison.
func (s *runSpec) shareModel() {
	if s.Upstream != nil {
		s.Model = cmp.Or(s.Model, s.Upstream.Model)
		for _, p := range s.Systems {
			s.Model = cmp.Or(s.Model, p.Model)
		}
		s.Upstream.Model = cmp.Or(s.Upstream.Model, s.Model)
	}
	for i, p := range s.Systems {
		s.Systems[i].Model = cmp.Or(p.Model, s.Model)
	}
}

func (p part) isOwn() bool      { return p.Kind == own }
func (p part) isBaseline() bool { return cb.Profile{Name: p.Name}.NamedBaseline() }

// systems puts the upstream first, as the baseline, unless a system has that name.
func (s *runSpec) systems(objects *objects, reader *system.Offline) (systems []cb.System, err error) {
	upstream := func(name string) (cb.System, error) {
		if s.Upstream == nil {
			return nil, nil
		}
		if reader != nil {
			return system.NewDirect(name, reader.Endpoint(name, s.Upstream.endpoint()))
		}
		return system.NewDirect(name, s.Upstream.endpoint())
	}
	var unnamed []string
	for _, p := range s.Systems {
		if !p.isOwn() && p.Name == "" {
			unnamed = append(unnamed, p.URL)
		}
	}
	derived := system.Names(unnamed)
	for i, p := range s.Systems {
		var next cb.System
		if p.isOwn() {
			next, err = upstream(p.Name)
			next = objects.system(i, p.Name, next)
		} else {
			if p.Name == "" {
				p.Name, derived = derived[0], derived[1:]
			}
			next, err = system.NewProxy(p.Name, p.endpoint())
		}
		if err != nil {
			return nil, err
		}
		systems = append(systems, next)
	}
	if s.Upstream == nil || slices.ContainsFunc(s.Systems, part.isBaseline) {
		return systems, nil
	}
	baseline, err := upstream("baseline")
	return slices.Insert(systems, 0, baseline), err
}

func (s *runSpec) evaluators(objects *objects) (evaluators []cb.Evaluator, err error) {
	if s.Evaluators == nil {
		evaluators = evaluator.Standard(&evaluator.Code{})
		if s.Upstream != nil || slices.ContainsFunc(s.Systems, part.isBaseline) {
			evaluators = append(evaluators, evaluator.Agreement{})
		}
	}
	for i, p := range s.Evaluators {
		next := map[string]cb.Evaluator{
			"AnswerQuality": evaluator.AnswerQuality{}, "SummarizationQuality": evaluator.Summarization{},
			"MultipleChoiceAccuracy": evaluator.MultipleChoice{}, "MathEquivalence": evaluator.Math{},
			"CodeExecution": &evaluator.Code{Unsafe: p.Unsafe}, "NLILabelMatch": evaluator.NLI{},
			"IFEvalChecker": evaluator.IFEval{}, own: ownEvaluator{objects, i},
		}[p.Kind]
		if p.Kind == "LLMJudge" {
			judge, err := system.NewDirect("judge", p.endpoint())
			if err != nil {
				return nil, err
			}
			next = evaluator.Judge{Model: judge}
		}
		evaluators = append(evaluators, next)
	}
	return evaluators, nil
}
