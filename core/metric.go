package core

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

// A Comparison compares a system's main score with the baseline's, example by example.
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
	// Needed is roughly how many examples, in total, would decide an inconclusive verdict or confirm the system that
	// the recommendation says to try. It is 0 if that is unknown, or if the datasets have fewer.
	Needed int `json:"examples_needed,omitempty"`
	// Method names how the interval was made.
	Method string `json:"method,omitempty"`
	// TokenSaving is the share by which the prompt tokens that reached the model, in all steps, are below the baseline's.
	TokenSaving     *float64 `json:"token_saving"`
	TokenSavingLow  *float64 `json:"token_saving_low"`
	TokenSavingHigh *float64 `json:"token_saving_high"`
	// CostSaving is the same for cost_usd. The intervals are nil with a single example or group.
	CostSaving     *float64 `json:"cost_saving"`
	CostSavingLow  *float64 `json:"cost_saving_low"`
	CostSavingHigh *float64 `json:"cost_saving_high"`
	// NetSaving is set only in a replay. It is CostSaving with refetch_usd added to the cost.
	NetSaving     *float64 `json:"net_saving,omitempty"`
	NetSavingLow  *float64 `json:"net_saving_low,omitempty"`
	NetSavingHigh *float64 `json:"net_saving_high,omitempty"`
}

// Saving returns the saving that advice and gates use, with its interval: the net saving in a replay, and otherwise
// the cost saving.
func (c *Comparison) Saving() (share, low, high *float64) {
	if c.NetSaving != nil {
		return c.NetSaving, c.NetSavingLow, c.NetSavingHigh
	}
	return c.CostSaving, c.CostSavingLow, c.CostSavingHigh
}

// A Recommendation is the cheapest system that is shown both to keep the score and to cost less, or else the baseline.
type Recommendation struct {
	System string `json:"system"`
	// Reason explains the choice in one or more sentences.
	Reason string `json:"reason"`
	// Try names a system that may do better, but that needs more examples or a real model to show it.
	Try string `json:"try,omitempty"`
}

// Against compares each system of a run with the same system in an earlier run.
type Against struct {
	// Earlier names the earlier run, such as by its file.
	Earlier string `json:"earlier,omitempty"`
	// Margin is the loss of score that is tolerated. Gated is set if a larger loss fails a gate.
	Margin  float64  `json:"margin"`
	Gated   bool     `json:"gated,omitempty"`
	Changes []Change `json:"changes"`
	// Caveats are the reasons why the two runs cannot show that a system has kept its score.
	Caveats []Caveat `json:"caveats"`
	// Unpaired names the systems that only one of the runs has, or that share no example.
	Unpaired []string `json:"unpaired,omitempty"`
}

// A Change is a comparison whose baseline is the same system in an earlier run. Its savings are against that, too.
type Change struct {
	Comparison
	// Before and After have each run's figures, on the examples that the two share.
	Before Figures `json:"before"`
	After  Figures `json:"after"`
	// Unpaired counts the examples that are left out, because they are not the same in both runs.
	Unpaired int `json:"unpaired_examples"`
	// Doubt is the message of the first of [Against.Caveats] that holds for the system.
	Doubt string `json:"doubt,omitempty"`
}

// A Verdict is the first of these that a comparison's interval supports.
type Verdict string

// The verdicts.
const (
	Better       Verdict = "better"        // low > 0
	WithinMargin Verdict = "within_margin" // low > −margin
	Worse        Verdict = "worse"         // high < 0
	Inconclusive Verdict = "inconclusive"  // any other interval, and a good one where a server cut prompts
	AllFailed    Verdict = "failed"        // every request of the system failed, whatever the interval
)

// A Referee ends a run early for each system whose verdict is decided.
type Referee interface {
	// Begin is called once, before the first request.
	Begin(config Config)
	// Observe takes the rows of the next group of examples, or of one example that has no group. Groups come in a
	// seeded random order, never in order of completion. It returns the systems that need not be asked again.
	Observe(rows []Row) (settled []string)
}
