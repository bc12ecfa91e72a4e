package inspect

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/ledger"
	"contextbench/internal/lists"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A findFunc adds a finding if it holds.
type findFunc func(finding core.Finding, holds bool)

// findChanges adds the findings of one request, and reports whether its prompt was seen to go on unchanged.
func findChanges(row *core.Row, request int, system *core.Profile, s step) (unchanged bool) {
	found := func(finding core.Finding, holds bool) {
		if holds {
			row.AddFinding(finding, request)
		}
	}
	kind, seen, failed := system.Kind, s.Main != nil, s.Reply.Outcome == core.Failed
	found(s.Reply.Declined, s.Reply.Declined != "")
	if !s.Replayed {
		found(core.FoundUnofferedTool, !system.Offline() && callsUnofferedTool(s.Exchange))
		found(core.FoundOffline, !system.Offline() && (s.Reply.Receipt.Offline || seen && s.Main.Receipt.Offline))
		found(core.FoundPromptCut, slices.ContainsFunc(s.Calls, func(c ledger.Call) bool { return wasCut(c, s.Request.Model) }))
	}
	compared := seen && !kind.Transparent() && !kind.Remembers() // a memory layer's prompt is ours
	if compared {
		findBrokenRules(s, found)
	}
	if kind.Foreign() {
		row.Metadata.Calls, row.Metadata.Rounds = row.Metadata.Calls+len(s.Calls), row.Metadata.Rounds+len(s.rounds)
		found(core.FoundNoCall, !seen && kind.Watched() && !failed)
		found(core.FoundExtraCalls, len(s.Calls) > 1+len(s.rounds) && !failed && !kind.Remembers())
	}
	if compared && kind.Foreign() {
		findFormChanges(s.Exchange, s.first, found)
		if model := s.Main.Model; model != "" && s.Request.Model != "" && model != s.Request.Model {
			found(core.FoundModelSwapped, true)
			row.Metadata.SwappedModel = model
		}
	}
	return compared && s.first.Prompt.SaysTheSame(s.Sent)
}

func callsUnofferedTool(x *ledger.Exchange) bool {
	if len(x.Reply.ToolCalls) == 0 || x.Sent.Chained {
		return false
	}
	offered := x.Sent.Flat.ToolNames()
	return slices.ContainsFunc(x.Reply.ToolCalls, func(call core.ToolCall) bool { return !slices.Contains(offered, call.Function.Name) })
}

// findBrokenRules finds what a system did to the cache, and to what providers insist on.
func findBrokenRules(s step, found findFunc) {
	sent, forwarded := s.Sent, s.first.Prompt
	found(core.FoundHistoryRewritten, s.continues && !forwarded.Extends(s.previous.forwarded))
	found(core.FoundMarksDropped, marksDropped(sent, forwarded))
	found(core.FoundMarksAdded, forwarded.MessageMarks() > sent.MessageMarks())
	if forwarded.SaysTheSame(sent) {
		return
	}
	found(core.FoundThinkingRemoved, forwarded.Last.Reasoning < sent.Last.Reasoning)
	found(core.FoundImagesRemoved, sent.Last.Images > forwarded.Last.Images || sent.Last.Images > 0 && history.AddsBlobs(sent, forwarded, "image"))
	found(core.FoundResultParted, forwarded.Last.Unpaired > sent.Last.Unpaired && !forwarded.Chained)

	// Thinking is signed for the history that the model saw, which is what the system forwarded at that step.
	// Leaving out earlier thinking is allowed.
	if signed, saw := forwarded.Last.Signed(), sent; signed != nil && forwarded.API == prompt.Messages {
		if s.continues {
			saw = s.previous.forwarded
		}
		shared := history.SharedVisible(saw.Last, signed)
		found(core.FoundSignedChanged, saw.SchemaSum != forwarded.SchemaSum || shared < min(saw.Last.Visible.Parts, signed.Visible.Parts))
	}
}

func marksDropped(sent, forwarded *history.Prompt) bool {
	return forwarded.MessageMarks() < sent.MessageMarks() && !forwarded.EndsMarked()
}

// findFormChanges finds what a system did to the roles and the tools.
func findFormChanges(x *ledger.Exchange, first *ledger.Call, found findFunc) {
	sent, forwarded := x.Sent, first.Prompt
	if sent.Last.Key == forwarded.Last.Key && sent.SameTools(forwarded) {
		return
	}
	offered, kept := sent.Flat.ToolNames(), forwarded.Flat.ToolNames()
	found(core.FoundToolsAdded, !lists.Subset(kept, offered))
	found(core.FoundToolsDropped, !lists.Subset(offered, kept))
	found(core.FoundRolesChanged, sent.API == forwarded.API && rolesChanged(sent.Flat.Messages, forwarded.Flat.Messages))
}

// rolesChanged compares messages by place where their number is the same, and else those whose text is the same.
func rolesChanged(sent, forwarded []core.Message) bool {
	if len(sent) == len(forwarded) {
		return !slices.EqualFunc(sent, forwarded, func(a, b core.Message) bool { return a.Role == b.Role })
	}
	roles := map[string][]string{}
	for _, m := range sent {
		roles[m.Text()] = lists.Union(roles[m.Text()], []string{m.Role})
	}
	return slices.ContainsFunc(forwarded, func(m core.Message) bool {
		had := roles[m.Text()]
		return had != nil && m.Text() != "" && !slices.Contains(had, m.Role)
	})
}

// findMisreported compares the usage that a metered proxy reported with what the model told it.
func findMisreported(row *core.Row, run *Run) {
	if !run.Profile.Kind.Watched() {
		return
	}
	var claimed, billed core.Usage
	for _, x := range run.Exchanges {
		if x.Reply.Usage.Known() {
			claimed.Add(*x.Reply.Usage)
		}
		for _, c := range x.Billed() {
			if c == x.Unseen || !c.Usage.Known() || c.Entry.Uncounted != "" {
				return
			}
			billed.Add(*c.Usage)
		}
	}
	if claimed.Known() && (claimed.PromptTokens != billed.PromptTokens || claimed.CompletionTokens != billed.CompletionTokens) {
		row.Findings, row.Metadata.Claimed = append(row.Findings, core.FoundMisreported), &claimed
	}
}

// wasCut says whether the model was billed for so little that the server has dropped some of the prompt, as Ollama does
// past its window: under half of our count, which no tokenizer beats by that much, or well under a token for each word.
// A server that only estimates its usage, by words or at four characters to a token, has cut nothing.
func wasCut(c ledger.Call, model string) bool {
	const least = 256 // tokens
	if !c.HasPrompt() || !c.Usage.Known() || c.Usage.PromptTokens >= c.Prompt.Count()*4/5 {
		return false
	}
	encoding, _ := tokens.ForModel(cmp.Or(c.Model, model))
	ours, words, quarters, billed := 0, 0, 0, c.Usage.PromptTokens
	for n := range c.Prompt.Last.Backward() {
		if kind, text := n.Part.Kind(), n.Part.Text(); kind == prompt.Opaque && text != "" {
			return false // it may be a summary, before which the provider reads nothing
		} else if kind == prompt.Text || kind == prompt.Result {
			ours, quarters = ours+encoding.CountOnce(text), quarters+utf8.RuneCountInString(text)/4
			for range strings.FieldsSeq(text) {
				words++
			}
		}
	}
	rest := c.Prompt.Count() - ours // the framing, tools and calls
	estimates := func(n int) bool { return billed >= n-n/20 && billed <= n+n/20+rest }
	asked := gjson.GetManyBytes(c.Params, "context_management", "truncation")
	return ours >= least && billed < ours*4/5 && (billed < ours/2 || billed < min(words, quarters)*4/5) &&
		!estimates(words) && !estimates(quarters) && !asked[0].Exists() && asked[1].Str != "auto"
}
