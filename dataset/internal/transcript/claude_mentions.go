package transcript

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/wire"
)

// claudeMentions is what a file tells of calls whose prompts it does not hold.
type claudeMentions struct {
	// progress has the calls of subagents that early versions repeat in their parent's log.
	progress []mention
	// subagents has the last call of each subagent that was started, if its result tells.
	subagents []mention
	// helpers has the calls that the agent made for itself, such as for a summary or a title.
	helpers []mention
	costs   []statedCost
}

// A mention is a call of which only the bill is known.
type mention struct {
	id      string // of the reply, or what the call was for
	agent   string // or the session, for a helper
	line    uint64
	time    time.Time
	usage   *core.Usage
	receipt core.Receipt
}

// A statedCost is the agent's own total for a model, so far in a session.
type statedCost struct {
	session, model string
	usd            float64
	streamed       bool
}

// Why the calls that are only mentioned are skipped.
const (
	progressOnly = "calls of subagents that have no log, known from their progress lines"
	resultOnly   = "subagents that have no log, of which at most the last call is known"
	helping      = "calls that Claude Code made for itself, such as for a title"
)

func usageOf(response string) core.Usage {
	usage, _ := wire.ParseUsage([]byte(gjson.Get(response, "usage").Raw))
	return *cmp.Or(usage, new(core.Usage))
}

func (p *claudeParser) mention(kind string, e *claudeEntry) {
	of := func(id, agent, model string, usage gjson.Result) mention {
		m := mention{id: strings.Clone(id), agent: strings.Clone(agent), time: timeOf(view(e.Timestamp))}
		m.usage, m.receipt = wire.ParseUsage([]byte(usage.Raw))
		m.receipt.Model = strings.Clone(model)
		return m
	}
	switch {
	case kind == "progress" && bytes.Contains(e.Data, []byte(`"usage"`)):
		line := view(e.Data).Get("message")
		if reply := line.Get("message").Map(); line.Get("type").Str == "assistant" && reply["model"].Str != "<synthetic>" {
			id := cmp.Or(reply["id"].Str, line.Get("uuid").Str)
			m := of(id, view(e.Data).Get("agentId").Str, reply["model"].Str, reply["usage"])
			m.line = hashOf(line.Get("uuid"))
			p.progress = append(p.progress, m)
		}
	case kind == "user" && bytes.Contains(e.ToolUseResult, []byte(`"agentId"`)):
		if result := view(e.ToolUseResult).Map(); result["agentId"].Str != "" && result["prompt"].Exists() {
			p.subagents = append(p.subagents, of("", result["agentId"].Str, result["resolvedModel"].Str, result["usage"]))
		}
	case kind == "attachment" && view(e.Attachment).Get("type").Str == "model_call": // one line when it is sent, and one when it ends
		call := view(e.Attachment).Map()
		if model := call["sent"].Get("model").Str; model != "" {
			p.helperModels = append(p.helperModels, [2]string{strings.Clone(call["source"].Str), strings.Clone(model)})
		}
		if usage := call["came"].Get("usage"); usage.IsObject() {
			m := of(call["source"].Str, view(e.SessionID).Str, "", usage)
			if i := slices.IndexFunc(p.helperModels, func(sent [2]string) bool { return sent[0] == m.id }); i >= 0 {
				m.receipt.Model = p.helperModels[i][1]
				p.helperModels = slices.Delete(p.helperModels, i, i+1)
			}
			m.line = hashOf(view(e.UUID))
			p.helpers = append(p.helpers, m)
		}
	case kind == "cost-state" && e.StartTime != nil: // a fork goes on counting, and keeps that time
		p.addCosts(string(e.StartTime), false, view(e.ModelUsage))
	case kind == "result":
		p.addCosts(strings.Clone(view(e.StreamSession).Str), true, view(e.ModelUsage))
	}
}

func (p *claudeParser) addCosts(session string, streamed bool, models gjson.Result) {
	for model, usage := range models.Map() {
		model, _, _ = strings.Cut(model, "[") // as in [1m], for the long context
		p.costs = append(p.costs, statedCost{session, strings.Clone(model), usage.Get("costUSD").Num, streamed})
	}
}

func (r *reader) skipMention(why string, m mention) {
	r.skip(why, core.Reply{Usage: m.usage, Receipt: m.receipt}, m.time)
}

// countSubagents skips the calls of the subagents that have no log among calls.
func (r *reader) countSubagents(calls []*claudeCall) {
	type key struct {
		name string
		size int
	}
	size := func(m mention) int { return cmp.Or(m.usage, new(core.Usage)).PromptTokens }
	logged, models := map[string]bool{}, map[string]string{} // by agent
	for _, call := range calls {
		if call.thread.side {
			logged[call.thread.agent] = true
		}
	}
	var missing []mention
	places, counted := map[key]int{}, map[key]bool{}
	for _, file := range r.claude {
		for _, m := range file.progress {
			if logged[m.agent] {
				continue
			}
			// A reply has a line for each of its blocks. Its id alone may not be unique.
			if k := (key{m.agent + " " + m.id, size(m)}); places[k] == 0 {
				missing = append(missing, m)
				places[k], counted[key{m.agent, size(m)}], models[m.agent] = len(missing), true, m.receipt.Model
			} else if m.usage != nil && m.usage.Total() > missing[places[k]-1].usage.Total() {
				missing[places[k]-1] = m
			}
		}
	}
	for _, m := range missing {
		r.skipMention(progressOnly, m)
	}
	for _, file := range r.claude {
		for _, m := range file.subagents {
			if !logged[m.agent] && !counted[key{m.agent, size(m)}] {
				logged[m.agent], m.receipt.Model = true, cmp.Or(m.receipt.Model, models[m.agent])
				r.skipMention(resultOnly, m)
			}
		}
	}
}

// countHelpers gives each compaction the call that wrote its summary, if that is mentioned, and skips the other calls.
func (r *reader) countHelpers() {
	bySession, seen := map[string][]*compaction{}, map[uint64]bool{}
	for _, file := range r.claude {
		for _, c := range file.compactions { // a fork repeats it under another session
			bySession[c.thread.session] = append(bySession[c.thread.session], r.boundaries[c.line.id])
		}
	}
	for _, file := range r.claude {
		for _, m := range file.helpers {
			if seen[m.line] {
				continue
			}
			seen[m.line] = true
			i := slices.IndexFunc(bySession[m.agent], func(c *compaction) bool {
				return m.id == "compact" && c.usage == nil && fromNanoseconds(c.line.time).Sub(m.time).Abs() < time.Minute
			})
			if i >= 0 {
				bySession[m.agent][i].usage = m.usage
			} else {
				r.skipMention(helping, m)
			}
		}
	}
}

// countCosts sums the agent's own totals. That of a stream counts only if the session has no log of its own.
func (r *reader) countCosts(calls []*claudeCall) {
	streamed, latest := map[string]bool{}, map[[2]string]float64{}
	for _, call := range calls {
		streamed[call.thread.session] = streamed[call.thread.session] || call.thread.streamed
	}
	for _, file := range r.claude {
		for _, cost := range file.costs {
			if key := [2]string{cost.session, cost.model}; cost.usd > latest[key] && (!cost.streamed || streamed[cost.session]) {
				r.Stated[cost.model] += cost.usd - latest[key]
				latest[key] = cost.usd
			}
		}
	}
}
