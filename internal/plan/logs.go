package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/replay"
	"contextbench/internal/words"
	"contextbench/prompt"
)

// A logSurvey gathers what a run needs to know of its logs as a whole.
type logSurvey struct {
	// compactions has the sizes in each agent's own compactions. Every agent that was seen has an entry.
	compactions map[string]*compactionSizes
	// These are set if some request has signed thinking: in a rebuilt prompt, and in one that was logged as it was sent.
	rebuiltThinking, exactThinking bool
}

type compactionSizes struct {
	remaining, summary []int
	typical            replay.Compaction
}

func agentOf(log *core.Logged) string {
	if log == nil || log.Origin == nil {
		return ""
	}
	return log.Origin.Agent
}

func (s *logSurvey) add(e *core.Example) {
	log := e.Logged
	if e.Step == 0 {
		return
	}
	if s.compactions == nil {
		s.compactions = map[string]*compactionSizes{}
	}
	sizes := cmp.Or(s.compactions[agentOf(log)], new(compactionSizes))
	if s.compactions[agentOf(log)] = sizes; log == nil || log.Reply == nil {
		return
	}
	if log.Compaction != nil && log.Reply.Usage.Known() {
		instructions := prompt.Prompt{Tools: e.Tools, Messages: e.Messages[:max(slices.IndexFunc(e.Messages, isTurn), 0)]}
		sizes.remaining = append(sizes.remaining, max(log.Reply.Usage.PromptTokens-log.Hidden-log.Scaled(instructions.Count("")), 1))
		if n := log.Compaction.SummaryTokens; n > 0 {
			sizes.summary = append(sizes.summary, n)
		}
	}
	if e.Envelope != nil && e.Envelope.API == prompt.Messages && slices.ContainsFunc(log.Reply.Messages, hasReasoning) {
		s.rebuiltThinking, s.exactThinking = s.rebuiltThinking || log.Rebuilt, s.exactThinking || !log.Rebuilt
	}
}

func isTurn(m core.Message) bool       { return !m.Instructs() }
func hasReasoning(m core.Message) bool { return m.Has(prompt.Reasoning) }

// Compaction returns the sizes to assume where a system compacts a replayed step.
func (p *Plan) Compaction(log *core.Logged) replay.Compaction {
	return p.logs.compactions[agentOf(log)].typical
}

// describeLogs settles the typical compactions, and tells the user what the run assumes of the logs.
func (p *Plan) describeLogs() {
	median := func(values []int, otherwise int) int {
		if slices.Sort(values); len(values) == 0 {
			return otherwise
		}
		return values[len(values)/2]
	}
	compacts := slices.ContainsFunc(p.Config.Systems, func(s core.Profile) bool {
		return slices.Contains(strings.Split(s.Settings["reducer"], "+"), "compact")
	})
	assume := func(agents string, c replay.Compaction, source string) {
		if compacts && p.Replay {
			p.Notes = append(p.Notes, fmt.Sprintf("For %s, we assume that compact leaves %s of history, which includes a summary of %s. %s.",
				agents, words.Count(c.Remaining, "token"), words.Count(c.Summary, "token"), source))
		}
	}
	var withDefaults []string
	for _, agent := range slices.Sorted(maps.Keys(p.logs.compactions)) {
		sizes := p.logs.compactions[agent]
		c := &sizes.typical
		c.Summary = median(sizes.summary, replay.DefaultCompaction.Summary)
		c.Remaining = max(median(sizes.remaining, replay.DefaultCompaction.Remaining), c.Summary)
		agent, n := cmp.Or(agent, "the logged application"), len(sizes.remaining)
		switch logged := "its own " + words.Count(n, "compaction") + " in these logs"; {
		case n == 0:
			withDefaults = append(withDefaults, agent)
		case len(sizes.summary) == 0:
			assume(agent, *c, "The first number is the median of "+logged+", and the second is our default")
		default:
			assume(agent, *c, "These are the medians of "+logged)
		}
	}
	if withDefaults != nil {
		assume(words.List(withDefaults), replay.DefaultCompaction, "These are our defaults, because those logs show no compaction")
	}
	if p.Replay {
		return
	}
	if p.logs.rebuiltThinking {
		p.Notes = append(p.Notes, "The logged thinking was left out for every system. Claude refuses signed thinking unless all that "+
			"comes before it is unchanged, and these prompts were rebuilt from a log that lacks parts of them.")
	}
	if p.logs.exactThinking && len(p.Systems) > 1 {
		p.Notify("these requests have signed thinking. Current Claude models refuse such a request if anything before the thinking has " +
			"changed, so the requests of a system that rewrites the history will fail")
	}
}

// withoutThinking returns messages without their reasoning, and without those that have nothing else.
func withoutThinking(messages []core.Message) []core.Message {
	kept := make([]core.Message, 0, len(messages))
	for _, m := range messages {
		if m = m.Without(prompt.Reasoning); len(m.Parts) > 0 {
			kept = append(kept, m)
		}
	}
	return kept
}
