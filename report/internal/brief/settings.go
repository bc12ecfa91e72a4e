package brief

import (
	"fmt"
	"maps"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/metric"
)

// Each setting here was confirmed by running the agent against a mock provider: Claude Code 2.1.358, Codex 0.177.4 and
// pi 0.73.1.
var agentSettings = map[string]func(reduction) string{"Claude Code": claudeCodeSetting, "Codex": codexSetting, "pi": piSetting}

func claudeCodeSetting(r reduction) string {
	// Claude Code compacts about this many tokens below its window, and raises a smaller window to the least one.
	const reserve, leastWindow = 33_000, 100_000
	n := int(r.amount)
	read := fmt.Sprintf("CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS=%d", n)
	shell := fmt.Sprintf("BASH_MAX_OUTPUT_LENGTH=%d (which leaves only a short preview of a longer output)", 4*n) // in characters
	switch {
	case r.method == "compact" && n+reserve >= leastWindow:
		return fmt.Sprintf("CLAUDE_CODE_AUTO_COMPACT_WINDOW=%d (it compacts about %s tokens below that)", n+reserve, Whole(reserve))
	case r.method == "cap":
		return map[string]string{"": read + " and " + shell, "Read": read, "Bash": shell}[r.tool]
	case r.method == "ttl":
		return map[int]string{5: "CLAUDE_CODE_PROMPT_CACHE_TTL=5m", 60: "CLAUDE_CODE_PROMPT_CACHE_TTL=1h"}[n]
	}
	return ""
}

func codexSetting(r reduction) string {
	switch {
	case r.method == "compact":
		return fmt.Sprintf("-c model_auto_compact_token_limit=%.0f", r.amount)
	case r.method == "cap" && r.tool == "":
		return fmt.Sprintf("-c tool_output_token_limit=%.0f", r.amount)
	}
	return ""
}

func piSetting(r reduction) string {
	if r.method == "ttl" && r.amount == 60 {
		return "PI_CACHE_RETENTION=long"
	}
	return ""
}

// agentsOf lists the agents that wrote the logs of r.
func agentsOf(r *core.Result) []string {
	agents := map[string]bool{}
	for i := range r.Examples {
		if origin := r.Examples[i].Origin; origin != nil {
			agents[origin.Agent] = true
		}
	}
	return slices.Sorted(maps.Keys(agents))
}

// howToApply names the settings that do what a built-in reducer does, in the agents that wrote the logs. It is empty
// unless the reducer saves money.
func (r *run) howToApply(s *system) string {
	if s == nil || s.comparison == nil || r.blocked(s.Name, core.ClaimCost) {
		return ""
	}
	if saving, _, _ := s.comparison.Saving(); !(Value(saving) > metric.Negligible) {
		return ""
	}
	var sentences []string
	for _, agent := range r.agents {
		var settings []string
		for _, reduction := range reductionsOf(s.Profile) {
			if setting := agentSettings[agent]; setting != nil {
				settings = append(settings, setting(reduction))
			}
		}
		if len(settings) > 0 && !slices.Contains(settings, "") { // a part of a chain would not save the same
			sentences = append(sentences, "In "+agent+", use "+words.List(settings)+".")
		}
	}
	return joined(" ", sentences...)
}
