package core

// Version is the version of context-bench. A release build sets it.
var Version = "0.3.0"

// A Run says what [Evaluate] is to do. Only Systems and Datasets are required.
type Run struct {
	Systems    []System
	Datasets   []Dataset
	Evaluators []Evaluator
	Metrics    []Metric
	Settings
	Analysis

	// CacheDir is a folder in which each reply is stored as it arrives, and from which a later run resumes.
	CacheDir string
	// Refresh names systems whose stored replies are asked for again.
	Refresh []string
	// Optional names systems that are left out of the run if they have no effect on any example. See [Checker].
	Optional []string
	// Prices turn usage into dollars. Nil means [ListPrices].
	Prices *Prices
	// Referee, if set, is shown the results as they come and may settle systems early. The examples of all datasets
	// are then shuffled together, group by group.
	Referee Referee
	// Drain, once closed, lets the requests in flight finish and starts no more. To abandon those too, cancel the context.
	Drain <-chan struct{}

	// Progress is told of each system's start, and of each example that it finishes. Calls do not overlap.
	Progress func(Progress)
	// Notify is given sentences for the user, such as how many replies were reused.
	Notify func(message string)
}

// Progress counts one system's examples.
type Progress struct {
	System              string
	Done, Total, Errors int
}

// An Estimate is what a run would send to one system, before any compression and with no stored reply reused.
// It leaves out the replies, which are not known yet, and so the judge and all but the first step of a closed loop.
type Estimate struct {
	System      string `json:"system"`
	Model       string `json:"model"` // or several, joined by commas
	Requests    int    `json:"requests"`
	InputTokens int    `json:"input_tokens"`
	// CacheReadTokens is the part of InputTokens that the provider's rules would read from the system's own cache.
	CacheReadTokens int `json:"cache_read_tokens"`
	// InputUSD is the price of InputTokens with those reads and their writes, and UncachedUSD with no cache at all, as
	// for a system that breaks it. Both are nil for a model without a price.
	InputUSD    *float64 `json:"input_usd"`
	UncachedUSD *float64 `json:"uncached_usd"`
}
