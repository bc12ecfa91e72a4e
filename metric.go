package contextbench

import (
	"encoding/json"
	"maps"
	"math"
)

// A Metric adds figures to a result. Metrics run in order, so one may read what an earlier one added.
type Metric interface {
	Summarize(result *Result)
}

// MetricFunc is a Metric that makes one system's figures from that system's rows.
type MetricFunc func(rows []Row) Figures

// Summarize adds the figures of each system to the summary.
func (f MetricFunc) Summarize(result *Result) {
	for system, rows := range result.BySystem() {
		maps.Copy(result.Summary[system], f(rows))
	}
}

// Figures are a system's summary numbers by name. An unknown one is NaN or absent, and never 0.
// In JSON, NaN and infinity are both null.
type Figures map[string]float64

// Get returns the named figure, or NaN if there is none.
func (f Figures) Get(name string) float64 {
	if value, ok := f[name]; ok {
		return value
	}
	return math.NaN()
}

// MarshalJSON writes unknown and infinite figures as null.
func (f Figures) MarshalJSON() ([]byte, error) {
	known := make(map[string]*float64, len(f))
	for name, value := range f {
		known[name] = nil
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			known[name] = &value
		}
	}
	return json.Marshal(known)
}

// UnmarshalJSON reads null as NaN.
func (f *Figures) UnmarshalJSON(data []byte) error {
	var known map[string]*float64
	if err := json.Unmarshal(data, &known); err != nil {
		return err
	}
	*f = make(Figures, len(known))
	for name, value := range known {
		(*f)[name] = math.NaN()
		if value != nil {
			(*f)[name] = *value
		}
	}
	return nil
}

// A Comparison sets a system's main score against the baseline's, example by example.
type Comparison struct {
	System   string `json:"system"`
	Baseline string `json:"baseline"`
	// N counts the examples that both have a score for. With none, the figures are nil.
	N int `json:"n"`
	// Delta is the mean of the system's score less the baseline's. Low and High bound its 95% interval.
	Delta *float64 `json:"delta"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
	// PValue tests for no difference, and is adjusted across systems by Holm's method.
	PValue  *float64 `json:"p_value"`
	Wins    int      `json:"wins"`
	Losses  int      `json:"losses"`
	Verdict Verdict  `json:"verdict"`
	// Needed is about how many examples in all would settle an inconclusive verdict, or 0 if that cannot be said.
	Needed int `json:"examples_needed,omitempty"`
	// Method names how the interval was made.
	Method string `json:"method,omitempty"`
	// TokenSaving and CostSaving are the shares by which the system's prompt tokens and its bill are below the
	// baseline's on the examples that both answered. The bill is in dollars where known, and else in tokens.
	TokenSaving *float64 `json:"token_saving"`
	CostSaving  *float64 `json:"cost_saving"`
}

// A Verdict is the first of these that a comparison's interval supports.
type Verdict string

// The verdicts.
const (
	Better       Verdict = "better"        // low > 0
	WithinMargin Verdict = "within_margin" // low > −margin
	Worse        Verdict = "worse"         // high < 0
	Inconclusive Verdict = "inconclusive"
)

// A Referee ends a run early for the systems whose verdict is settled.
type Referee interface {
	// Begin is called once, before the first request.
	Begin(config Config)
	// Observe takes the rows of the next group of examples, or of one example that has no group. Groups come in a
	// seeded random order, never in order of completion. It returns the systems that need not be asked again.
	Observe(rows []Row) (settled []string)
}
