package contextbench

import "slices"

// A Row is what one system made of one example. A nil field is unknown.
type Row struct {
	System    string `json:"system"`
	Dataset   string `json:"dataset"`
	ExampleID string `json:"example_id"`
	Group     string `json:"group"`
	// Position is the example's place in the order of asking, from 0. All shards of a run count in the same way.
	Position int `json:"position"`

	Scores map[string]float64 `json:"scores"`
	// ScoreField names the main score. It is empty if the example has nothing to score against.
	ScoreField string `json:"score_field"`
	// Forfeited names the scores that a failed or overflowed request would have had.
	Forfeited []string `json:"forfeited,omitempty"`
	// Extracted holds what each evaluator took the answer to be, under the name of its first score.
	Extracted map[string]string `json:"extracted,omitempty"`
	// Unscored says why an answer has no main score.
	Unscored string `json:"unscored,omitempty"`
	// ScoreError is the failure of an evaluator, such as the judge.
	ScoreError string `json:"score_error,omitempty"`

	// InputTokens were handed to the system and OutputTokens were passed on to the model, as TokenSource counts them.
	InputTokens  int         `json:"input_tokens"`
	OutputTokens *int        `json:"output_tokens"`
	TokenSource  TokenSource `json:"token_source"`
	// Retained says whether a reference that occurs in the original context still occurs in what was forwarded.
	Retained *bool `json:"answer_retained,omitempty"`
	// CostUSD is the price of Metadata's usage.
	CostUSD *float64 `json:"cost_usd"`
	// Latency is in seconds, summed over the turns. FirstToken is that of the last turn.
	Latency    *float64 `json:"latency"`
	FirstToken *float64 `json:"ttft,omitempty"`

	Response  string     `json:"response"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Outcome   Outcome    `json:"outcome"`
	Error     string     `json:"error,omitempty"`
	Findings  []Finding  `json:"findings,omitempty"`
	Metadata  Metadata   `json:"metadata"`
}

// Score returns the named score, or the main one if field is empty. A failed or overflowed request scores 0, so that
// failing cannot raise a mean. If ok is false the row is unscored, and belongs in no score figure.
func (r *Row) Score(field string) (score float64, ok bool) {
	if field == "" {
		field = r.ScoreField
	}
	if score, ok = r.Scores[field]; ok || field == "" {
		return score, ok
	}
	return 0, slices.Contains(r.Forfeited, field) || slices.Contains(r.Forfeited, AnyScore)
}

// Metadata is the bill for a row, summed over its turns and calls.
type Metadata struct {
	Usage
	TotalTokens int `json:"total_tokens"`
	// Estimated is set where some of the usage was not reported or not seen, and our own count or the system's
	// unchecked claim stands in for it.
	Estimated bool `json:"usage_estimated,omitempty"`
	// Requests counts the turns sent to the system, and Calls the calls that it was seen to make for them.
	Requests int `json:"requests"`
	Calls    int `json:"upstream_calls,omitempty"`
	// Claimed is the usage that the system reported, where that differs from what was measured.
	Claimed *Usage `json:"claimed,omitempty"`
	// SwappedModel is the model that the system called, where that is not the one asked for.
	SwappedModel string `json:"swapped_model,omitempty"`
	// Adapted is [Reply.Adapted].
	Adapted []string `json:"adapted,omitempty"`
	// JudgeTokens and JudgeUSD are the bill for scoring the row, which no other figure includes.
	JudgeTokens int      `json:"judge_tokens,omitempty"`
	JudgeUSD    *float64 `json:"judge_usd,omitempty"`
}

// A TokenSource says how both sides of a row's compression were counted. It is empty where OutputTokens is unknown.
type TokenSource string

// The token sources, best first.
const (
	SourceMeasured  TokenSource = "measured"  // we saw the forwarded prompt and counted both sides
	SourceBaseline  TokenSource = "baseline"  // the provider's count for the baseline, against its count for the system
	SourceUsage     TokenSource = "usage"     // our count against the provider's, with the model's own tokenizer
	SourceEstimated TokenSource = "estimated" // the same with another tokenizer
)

// A Finding is something that a system was seen to do on one example.
type Finding string

// The findings.
const (
	FoundUnchanged    Finding = "unchanged"         // the prompt's text was forwarded as it came
	FoundNoCall       Finding = "no_upstream_call"  // a metered proxy answered without calling the model
	FoundExtraCalls   Finding = "extra_calls"       // one request led to several calls
	FoundRolesChanged Finding = "roles_changed"     // messages were forwarded under other roles
	FoundToolsAdded   Finding = "tools_added"       // the model was offered tools that the request lacked
	FoundToolsDropped Finding = "tools_dropped"     // tools of the request were not offered
	FoundModelSwapped Finding = "model_swapped"     // see Metadata.SwappedModel
	FoundMisreported  Finding = "usage_misreported" // see Metadata.Claimed
	FoundSharedCache  Finding = "shared_cache"      // cache reads that another system's identical prompt paid for
)
