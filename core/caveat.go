package core

import (
	"slices"

	"contextbench/internal/lists"
)

// A Caveat is a reason why a run cannot support a claim about a system. A caveat about the baseline holds for every
// comparison with it.
type Caveat struct {
	Code CaveatCode `json:"code"`
	// System is empty if the caveat holds for the whole run.
	System string  `json:"system"`
	Blocks []Claim `json:"blocks"`
	// Message is one or more sentences. It quotes none of the user's data, so a dataset is named in Dataset instead.
	Message string `json:"message"`
	Dataset string `json:"dataset,omitempty"`
}

// About reports whether the caveat holds for the whole run or for one of the systems.
func (c Caveat) About(systems ...string) bool {
	return c.System == "" || slices.Contains(systems, c.System)
}

// Blocking reports whether the caveat blocks all of the claims.
func (c Caveat) Blocking(claims ...Claim) bool { return lists.Subset(claims, c.Blocks) }

// A Claim is something that a run may show about a system.
type Claim string

// The claims.
const (
	ClaimCost    Claim = "cost"    // how much it saves
	ClaimQuality Claim = "quality" // that it keeps the score
)

// A CaveatCode says what kind of [Caveat] it is.
type CaveatCode string

// Caveats that block both claims.
const (
	CaveatIncomplete  CaveatCode = "incomplete"       // the run ended before its last example
	CaveatAllFailed   CaveatCode = "all_failed"       // every request of the system failed
	CaveatLowBaseline CaveatCode = "low_baseline"     // the baseline scores less than [LeastBaseline]
	CaveatNoCall      CaveatCode = "no_upstream_call" // see [FoundNoCall]
	CaveatUncounted   CaveatCode = "uncounted_calls"  // see [Metadata.Uncounted]
	CaveatPromptCut   CaveatCode = "prompt_cut"       // see [FoundPromptCut]
	CaveatRefused     CaveatCode = "invalid_requests" // the offline model accepted requests that providers refuse
)

// Caveats that block a claim about quality. The last two are only found in [Against].
const (
	CaveatOffline     CaveatCode = "offline_model"     // no language model answered
	CaveatDatasetLoss CaveatCode = "dataset_loss"      // on one dataset, the system is shown to lose more than the margin
	CaveatStored      CaveatCode = "stored_replies"    // the replies are those of the earlier run
	CaveatUnpaired    CaveatCode = "unpaired_examples" // over a tenth of the examples differ between the runs
)

// Caveats that block a claim about cost.
const (
	CaveatUnpriced       CaveatCode = "unpriced"             // calls went to a model with no known price
	CaveatUnmetered      CaveatCode = "unmetered"            // the cost depends on what an unmetered proxy forwarded
	CaveatSelfReported   CaveatCode = "self_reported"        // the cost is what the system itself says
	CaveatEstimated      CaveatCode = "estimated_usage"      // see [Metadata.Estimated]
	CaveatLateCalls      CaveatCode = "late_calls_unchecked" // see [Metadata.LateCallsUnchecked]
	CaveatFailedSteps    CaveatCode = "failed_steps"         // requests failed, and no score shows it
	CaveatUncached       CaveatCode = "uncached_history"     // a memory layer's baseline did not read its history from the cache
	CaveatPartialLogs    CaveatCode = "partial_prompts"      // the baseline was billed for less than [LeastReplayed] of the logs
	CaveatSharedCache    CaveatCode = "shared_cache"         // see [Config.AsBilled]
	CaveatLateCompaction CaveatCode = "late_compaction"      // much of a replay's saving would go, because the agent would compact later
	CaveatUnknownLosses  CaveatCode = "refetch_unknown"      // an older release saved the replay, with no estimate of refetching
)
