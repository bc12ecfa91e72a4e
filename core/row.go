package core

import (
	"cmp"
	"slices"
	"time"
)

// A Row is what one system made of one example. A nil field is unknown.
type Row struct {
	System    string `json:"system"`
	Dataset   string `json:"dataset"`
	ExampleID string `json:"example_id"`
	Group     string `json:"group"`
	Category  string `json:"category,omitempty"`
	// Position is the example's place in the order of the run, from 0. All shards of a run count in the same way.
	Position int `json:"position"`
	// Step is [Example.Step], and Repeat counts how often the example was asked before, under [Settings.Repeats].
	Step   int `json:"step,omitempty"`
	Repeat int `json:"repeat,omitempty"`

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
	// Lost has the first values that a logged reply took from tool results and that the system had removed. LostCount
	// counts them all.
	Lost      []string `json:"lost,omitempty"`
	LostCount int      `json:"lost_count,omitempty"`
	// CostUSD is what the system would have paid had it run alone, on a cold cache. BilledUSD is the price of the usage
	// as the provider reported it, and LoggedUSD that of the usage in the user's log.
	CostUSD   *float64 `json:"cost_usd"`
	BilledUSD *float64 `json:"billed_usd,omitempty"`
	LoggedUSD *float64 `json:"logged_usd,omitempty"`
	// Costs splits CostUSD by the type of token.
	Costs TokenCosts `json:"costs,omitzero"`
	// RefetchUSD is the price of Metadata.Refetch.
	RefetchUSD float64 `json:"refetch_usd,omitempty"`
	// IngestUSD is the part of CostUSD that built a memory.
	IngestUSD *float64 `json:"ingest_usd,omitempty"`
	// CachedUSD is what the row would cost with its Metadata.HistoryTokens read from the provider's cache.
	CachedUSD *float64 `json:"cached_usd,omitempty"`
	// Latency is in seconds, summed over the turns. FirstToken is that of the last turn.
	Latency    *float64 `json:"latency"`
	FirstToken *float64 `json:"ttft,omitempty"`

	Response  string     `json:"response"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Task is set if an outside agent worked on the example.
	Task     *Task     `json:"task,omitempty"`
	Outcome  Outcome   `json:"outcome"`
	Error    string    `json:"error,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// FoundAt has the request, counted from 1, at which each finding first held, in a row of several requests.
	FoundAt map[Finding]int `json:"found_at,omitempty"`
	// Reused counts the row's replies that came from the store. Stored is when the oldest was stored, if that is known.
	Reused   int       `json:"reused,omitempty"`
	Stored   time.Time `json:"stored,omitzero"`
	Metadata Metadata  `json:"metadata"`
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

// Claims reports whether the row's bill is only the word of its system, which is of the given kind.
func (r *Row) Claims(kind Kind) bool {
	return r.Metadata.Total() > 0 && (kind.SelfReported() || kind == KindCommand && r.Metadata.Calls == 0 && !r.Metadata.Estimated)
}

// Metadata is the bill for a row, summed over its turns and calls.
type Metadata struct {
	Usage
	TotalTokens int `json:"total_tokens"`
	// OwnCacheReadTokens is the part of CacheReadTokens that the system's own earlier calls explain.
	OwnCacheReadTokens int `json:"own_cache_read_tokens,omitempty"`
	// PeakTokens is the largest prompt that was billed.
	PeakTokens int `json:"peak_tokens,omitempty"`
	// Charges has an entry for each billed call, from which [Result.Price] works out the dollars. Logged has the log's,
	// and Judge those for scoring.
	Charges []Charge `json:"charges,omitempty"`
	Logged  []Charge `json:"logged,omitempty"`
	Judge   []Charge `json:"judge,omitempty"`
	// Refetch estimates, in a replay, what the agent would have paid at this step for the tool results that the system
	// removed and that it has needed so far: a call to fetch each, and its place in later prompts.
	Refetch []Charge `json:"refetch,omitempty"`
	// Content has the prompt tokens of a whole conversation, by the kind of content, such as [ContentUser]. It is set
	// on the last row of each conversation, closed loop or task.
	Content map[string]ContentTokens `json:"content,omitempty"`
	// Uncounted says why some of the bill cannot be known. The row's figures are then too low.
	Uncounted []string `json:"uncounted,omitempty"`
	// Estimated is set where some of the usage was not reported or not seen, and our own count or the system's
	// unchecked claim stands in for it; where there is Uncounted; and where a cache read was judged by what we sent a
	// proxy that we cannot see behind.
	Estimated bool `json:"usage_estimated,omitempty"`
	// LateCallsUnchecked is set if the meter stopped listening to the system before [LateCallWindow] had passed.
	LateCallsUnchecked bool `json:"late_calls_unchecked,omitempty"`
	// Requests counts the turns sent to the system, and Calls the calls that it was seen to make for them.
	Requests int `json:"requests"`
	Calls    int `json:"upstream_calls,omitempty"`
	// Rounds counts the calls that only continued an earlier one, as a proxy's retrieval does. RoundTokens is their part
	// of the row's OutputTokens.
	Rounds      int `json:"retrieval_rounds,omitempty"`
	RoundTokens int `json:"retrieval_tokens,omitempty"`
	// HistoryTokens is the part of the prompt that a memory layer would stand in for, in a row of the model itself.
	// It is 0 where that is too short for the provider's cache.
	HistoryTokens *int `json:"history_tokens,omitempty"`
	// Ingest is set on the one row of each history that bears the cost of building its memory.
	Ingest *Ingest `json:"ingest,omitempty"`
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

// A Charge is one billed run of a model. [Charges] makes those of a call.
type Charge struct {
	// Model is the one asked for, and Assumed is set if that was only our default. Served is the one that the reply
	// names, if that is another.
	Model   string `json:"model"`
	Served  string `json:"served,omitempty"`
	Assumed bool   `json:"assumed,omitempty"`
	// These fields come from the [Receipt].
	Unbilled    bool      `json:"unbilled,omitempty"`
	Tier        string    `json:"tier,omitempty"`
	Region      string    `json:"region,omitempty"`
	WebSearches int       `json:"web_searches,omitempty"`
	USD         *float64  `json:"usd,omitempty"`
	Time        time.Time `json:"time,omitzero"`
	// Usage is as billed. Alone is what it would have been with no other caller, if that differs.
	Usage
	Alone *Usage `json:"alone,omitempty"`
	// Request counts the row's earlier requests.
	Request int `json:"request,omitempty"`
	// Ingest is set if the call built a memory.
	Ingest bool `json:"ingest,omitempty"`
	// Summary is set if the call compacted a history.
	Summary bool `json:"summary,omitempty"`
	// Miss is set if the call should have read more from the cache.
	Miss *Miss `json:"miss,omitempty"`
	// CostUSD is the price of [Charge.UsageAlone].
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// UsageAlone returns Alone, or Usage where the two are the same.
func (c *Charge) UsageAlone() Usage { return *cmp.Or(c.Alone, &c.Usage) }

// A TokenSource says how both sides of a row's compression were counted. Where OutputTokens is unknown, it is empty
// or [SourceNoContext].
type TokenSource string

// The token sources, best first.
const (
	SourceMeasured  TokenSource = "measured"  // we saw the forwarded prompt and counted both sides
	SourceBaseline  TokenSource = "baseline"  // the provider's count for the baseline, against its count for the system
	SourceUsage     TokenSource = "usage"     // our count against the provider's, with the model's own tokenizer
	SourceEstimated TokenSource = "estimated" // the same with another tokenizer
)

// SourceNoContext marks a row that has no compression, because the example had no context to compress.
const SourceNoContext TokenSource = "no_context"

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
	FoundSharedCache  Finding = "shared_cache"      // it read what others had cached: its cost leaves that out, its latency not

	FoundMarksDropped     Finding = "cache_marks_dropped"    // fewer cache marks were forwarded than sent
	FoundMarksAdded       Finding = "cache_marks_added"      // more were
	FoundHistoryRewritten Finding = "history_rewritten"      // turns that it had forwarded before went out changed, which breaks the cache
	FoundThinkingRemoved  Finding = "thinking_removed"       // reasoning of the request was not forwarded
	FoundImagesRemoved    Finding = "images_removed"         // nor were its images
	FoundResultParted     Finding = "tool_result_parted"     // a result lost its call, or a call its result; providers refuse that
	FoundSignedChanged    Finding = "signed_history_changed" // history changed before a signed thinking block; new models refuse that

	FoundPromptCut     Finding = "prompt_cut"     // far fewer tokens were billed than any tokenizer would count
	FoundFiltered      Finding = "filtered"       // a content filter stopped the reply
	FoundRefused       Finding = "refused"        // the model refused
	FoundKeyHidden     Finding = "key_hidden"     // the reply held a credential that the prompt did not, and was scored with *** in its place
	FoundUnofferedTool Finding = "unoffered_tool" // the reply calls a tool that the request does not offer
	FoundOffline       Finding = "offline_model"  // the offline model answered, at an address that was given as a real model's
)

// Replayed is what [Row.Unscored] says of a step in a replay. It is only for people to read: see [Settings.Replay].
const Replayed = "a replay without a model has no score"

// AddFinding adds a finding that holds for the row's request with the given index.
func (r *Row) AddFinding(finding Finding, request int) {
	if slices.Contains(r.Findings, finding) {
		return
	}
	if r.Findings = append(r.Findings, finding); r.Metadata.Requests > 1 {
		if r.FoundAt == nil {
			r.FoundAt = map[Finding]int{}
		}
		r.FoundAt[finding] = request + 1
	}
}
