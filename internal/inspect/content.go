package inspect

import (
	"math"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/ledger"
	"contextbench/internal/replay"
)

// contentTotals has a conversation's prompt tokens by the kind of content, and by how they were billed.
type contentTotals map[string]*[3]float64

// The ways in which a prompt's tokens are billed, in the order in which they lie in it.
const read, written, plain = 0, 1, 2

func (t *contentTotals) add(x *ledger.Exchange) {
	for _, c := range x.Billed() {
		if c.HasPrompt() && x.Replayed && (c == x.Main || c.Summary) {
			t.addCall(c, x.Log)
		} else if c.HasPrompt() {
			t.addCall(c, nil)
		}
	}
	if x.Compaction != nil {
		t.addCall(x.Compaction, x.Log)
	}
}

// addCall shares out one call. Its reads cover the front of the prompt, its writes what follows, and plain input the rest.
func (t *contentTotals) addCall(c *ledger.Call, log *core.Logged) {
	u, p := c.Entry.Alone, c.Prompt
	hidden, unlogged := 0, 0
	if log != nil {
		hidden = min(log.Hidden, u.PromptTokens)
		unlogged = min(replay.Added(log, p.Last), u.PromptTokens-hidden)
	}
	// What the log lacks within the history is taken to be spread evenly over what it shows.
	rest, count := float64(max(u.PromptTokens-hidden, 1)), float64(max(p.SchemaTokens+p.Last.Tokens+p.Last.Attached, 1))
	scale := (rest - float64(unlogged)) / count
	// front adds sign times the first tokens of the prompt.
	front := func(tokens, way int, sign float64) {
		share := float64(max(tokens-hidden, 0)) / rest
		ours := share * count
		t.addTo(core.ContentInstructions, way, sign*(float64(min(tokens, hidden))+scale*min(ours, float64(p.SchemaTokens))))
		t.addTo(core.ContentUnlogged, way, sign*share*float64(unlogged))
		ours -= float64(p.SchemaTokens)
		size := func(n *history.Node) float64 { return float64(n.Tokens + n.Attached) }
		end := p.Last.First(func(n *history.Node) bool { return size(n) >= ours })
		if end == history.Empty {
			return
		}
		part := min((ours-size(end.Parent))/max(size(end)-size(end.Parent), 1), 1)
		for kind, after := range end.ByContent {
			var before int32
			if kind < len(end.Parent.ByContent) {
				before = end.Parent.ByContent[kind]
			}
			t.addTo(c.Kinds[kind], way, sign*scale*(float64(before)+part*float64(after-before)))
		}
	}
	start := 0
	for way, end := range [...]int{read: u.CacheReadTokens, written: u.CacheReadTokens + u.CacheWriteTokens, plain: u.PromptTokens} {
		if end > start {
			if front(end, way, 1); start > 0 {
				front(start, way, -1)
			}
			start = end
		}
	}
}

func (t *contentTotals) addTo(kind string, way int, tokens float64) {
	if *t == nil {
		*t = contentTotals{}
	}
	totals := (*t)[kind]
	if totals == nil {
		totals = new([3]float64)
		(*t)[kind] = totals
	}
	totals[way] += tokens
}

func (t contentTotals) rounded() (content map[string]core.ContentTokens) {
	for kind, totals := range t {
		whole := func(way int) int { return max(int(math.Round(totals[way])), 0) }
		if tokens := (core.ContentTokens{CacheRead: whole(read), CacheWrite: whole(written), Input: whole(plain)}); tokens != (core.ContentTokens{}) {
			if content == nil {
				content = map[string]core.ContentTokens{}
			}
			content[kind] = tokens
		}
	}
	return content
}
