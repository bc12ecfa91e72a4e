package runner

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"contextbench/core"

	"github.com/tidwall/gjson"

	"contextbench/internal/lists"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A trail is what a system was last sent in a conversation, and what it made of that, as [sums].
type trail struct{ sent, forwarded []uint64 }

// found adds a finding that holds for the row's request with the given index.
func addFinding(r *core.Row, finding core.Finding, request int) {
	if slices.Contains(r.Findings, finding) {
		return
	}
	if r.Findings = append(r.Findings, finding); r.Metadata.Requests > 1 {
		if r.FoundAt == nil {
			r.FoundAt = map[core.Finding]int{}
		}
		r.FoundAt[finding] = request + 1
	}
}

// observe fills in what the system was seen to do: its findings, and whether the answer survived.
func (t *trial) observe(row *core.Row, d *dialogue, last *trail) {
	kind, unchanged := d.profile.Kind, d.err == nil
	var claimed core.Usage
	for request, x := range d.exchanges {
		found := func(finding core.Finding, holds bool) {
			if holds {
				addFinding(row, finding, request)
			}
		}
		calls := x.seen(kind)
		chain, seen := chainOf(calls)
		found(x.reply.Declined, x.reply.Declined != "")
		found(core.FoundUnofferedTool, slices.ContainsFunc(x.reply.ToolCalls, func(call core.ToolCall) bool {
			return !d.profile.Offline() && !x.sent.Chained() && !slices.Contains(x.sent.ToolNames(), call.Function.Name)
		}))
		found(core.FoundPromptCut, slices.ContainsFunc(calls, func(call core.Call) bool { return wasCut(call, x.request.Model) }))
		if seen && !kind.Transparent() && !kind.Remembers() { // a memory layer's prompt is ours
			unchanged = last.follow(x.sent, chain.first.Prompt(), found) && unchanged
		}
		if unchanged = unchanged && seen && !kind.Remembers(); !kind.Foreign() {
			continue
		}
		row.Metadata.Calls, row.Metadata.Rounds = row.Metadata.Calls+len(calls), row.Metadata.Rounds+len(chain.rounds)
		found(core.FoundNoCall, !seen && kind.Watched() && x.reply.Outcome != core.Failed)
		found(core.FoundExtraCalls, len(calls) > 1+len(chain.rounds) && x.reply.Outcome != core.Failed && !kind.Remembers())
		if x.reply.Usage.Known() && kind.Watched() {
			claimed.Add(*x.reply.Usage)
		}
		if seen && !kind.Remembers() {
			compareForm(x.sent, chain.first.Prompt(), found)
			if model := chain.main.Model; model != "" && model != x.request.Model {
				found(core.FoundModelSwapped, true)
				row.Metadata.SwappedModel = model
			}
		}
	}
	if d.err != nil {
		return
	}
	if chain, seen := chainOf(d.last().seen(kind)); seen && !exceeds(chain.main.Prompt().Blobs(), d.last().sent.Blobs(), "") {
		row.Retained = t.retained(d.last(), chain.main.Prompt())
	}
	if unchanged && kind.Foreign() {
		row.Findings = append(row.Findings, core.FoundUnchanged)
	}
	billed := row.Metadata
	if claimed.Known() && !billed.Estimated &&
		(claimed.PromptTokens != billed.PromptTokens || claimed.CompletionTokens != billed.CompletionTokens) {
		row.Findings, row.Metadata.Claimed = append(row.Findings, core.FoundMisreported), &claimed
	}
}

// follow moves t on by a request, and finds what the system did to the cache and to what providers insist on. It reports
// whether the prompt went on unchanged.
func (t *trail) follow(sent, forwarded prompt.Prompt, found func(core.Finding, bool)) (unchanged bool) {
	last := *t
	t.sent, t.forwarded = sums(sent), sums(forwarded)
	continues := last.sent != nil && shared(last.sent, t.sent) == len(last.sent)
	found(core.FoundHistoryRewritten, continues && shared(last.forwarded, t.forwarded) < len(last.forwarded))
	found(core.FoundMarksDropped, forwarded.Marks() < sent.Marks() && !endsMarked(forwarded))
	found(core.FoundMarksAdded, forwarded.Marks() > sent.Marks())
	if slices.Equal(t.sent, t.forwarded) {
		return true
	}
	thinks := func(p prompt.Prompt) int { return countParts(p, prompt.Reasoning) }
	found(core.FoundThinkingRemoved, thinks(forwarded) < thinks(sent))
	found(core.FoundImagesRemoved, exceeds(sent.Blobs(), forwarded.Blobs(), "image"))
	found(core.FoundResultParted, unpaired(forwarded) > unpaired(sent) && !forwarded.Chained())

	// A block is signed for the history that the model saw, which is what the system forwarded at that step.
	seen := t.sent
	if continues {
		seen = last.forwarded
	}
	found(core.FoundSignedChanged, forwarded.API == prompt.Messages && changedBeforeSigned(seen, sent, forwarded))
	return false
}

// endsMarked says whether the last turn of p is cached, so that its other marks hardly matter.
func endsMarked(p prompt.Prompt) bool {
	return p.AutoMark() != prompt.Unmarked || prompt.Prompt{Messages: p.Messages[len(p.Messages)-1:]}.Marks() > 0
}

func countParts(p prompt.Prompt, kind prompt.Kind) (n int) {
	for _, part := range p.Parts() {
		if part.Kind() == kind {
			n++
		}
	}
	return n
}

// unpaired counts the results that follow no call, and the calls that no result follows.
func unpaired(p prompt.Prompt) (n int) {
	open := map[string]bool{}
	for _, part := range p.Parts() {
		switch id := part.ID(); {
		case part.Kind() == prompt.Call:
			open[id] = true
		case part.Kind() == prompt.Result && open[id]:
			delete(open, id)
		case part.Kind() == prompt.Result:
			n++
		}
	}
	return n + len(open)
}

// changedBeforeSigned says whether forwarded departs from what the model has seen before its last signed block.
// Leaving out thinking itself is allowed.
func changedBeforeSigned(seen []uint64, sent, forwarded prompt.Prompt) bool {
	thought, signed := map[uint64]bool{}, uint64(0)
	for _, part := range sent.Parts() {
		if part.Kind() == prompt.Reasoning {
			thought[part.Sum()] = true
		}
	}
	for _, part := range forwarded.Parts() {
		if part.Kind() == prompt.Reasoning && len(part.Blobs()) > 0 {
			signed = part.Sum()
		}
	}
	now := sums(forwarded)
	thinking := func(sum uint64) bool { return thought[sum] }
	now = slices.DeleteFunc(now[:max(slices.Index(now, signed), 0)], thinking)
	seen = slices.DeleteFunc(slices.Clone(seen), thinking)
	return shared(seen, now) < min(len(seen), len(now))
}

// compareForm finds what a system did to the roles and the tools.
func compareForm(sent, forwarded prompt.Prompt, found func(core.Finding, bool)) {
	offered, kept := sent.ToolNames(), forwarded.ToolNames()
	found(core.FoundToolsAdded, !lists.Subset(kept, offered))
	found(core.FoundToolsDropped, !lists.Subset(offered, kept))
	found(core.FoundRolesChanged, sent.API == forwarded.API && rolesChanged(sent.Messages, forwarded.Messages))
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

// wasCut says whether the model was billed for so little that the server has dropped some of the prompt, as Ollama does
// past its window: under half of our count, which no tokenizer beats by that much, or well under a token for each word.
// A server that only estimates its usage, by words or at four characters to a token, has cut nothing.
func wasCut(c core.Call, model string) bool {
	const least = 256 // tokens
	if !c.HasPrompt() || !c.Usage.Known() {
		return false
	}
	encoding, _ := tokens.ForModel(cmp.Or(c.Model, model))
	var texts []string
	ours, billed := 0, c.Usage.PromptTokens
	for _, part := range c.Prompt().Parts() {
		if kind := part.Kind(); kind == prompt.Opaque && part.Text() != "" {
			return false // it may be a summary, before which the provider reads nothing
		} else if kind == prompt.Text || kind == prompt.Result {
			texts, ours = append(texts, part.Text()), ours+encoding.CountOnce(part.Text())
		}
	}
	if ours < least || billed >= ours*4/5 {
		return false
	}
	words, quarters := 0, 0
	for _, text := range texts {
		for range strings.FieldsSeq(text) {
			words++
		}
		quarters += utf8.RuneCountInString(text) / 4
	}
	rest := c.Prompt().Count(cmp.Or(c.Model, model)) - ours // the framing, tools and calls
	estimates := func(n int) bool { return billed >= n-n/20 && billed <= n+n/20+rest }
	asked := gjson.GetManyBytes(c.Params, "context_management", "truncation")
	return (billed < ours/2 || billed < min(words, quarters)*4/5) && !estimates(words) && !estimates(quarters) &&
		!asked[0].Exists() && asked[1].Str != "auto"
}
