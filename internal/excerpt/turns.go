package excerpt

import (
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/inspect"
	"contextbench/prompt"
)

// A request is one request of an example, as each system passed it on.
type request struct {
	position, index int
	versions        []version // nil once they are too long for its place
	bytes           int       // the least that its transcripts take
}

// A version is what one system was sent, and what it made of that.
type version struct {
	system                    string
	number                    int // as in [core.Transcript.Request]
	sent, forwarded, previous *history.Prompt
	lost                      []string
}

// collect takes the request from each system that was seen to forward it.
func (r *request) collect(e *inspect.Example, rows []*core.Row) {
	for _, run := range e.Runs {
		at := r.index
		if at == lastRequest {
			at = len(run.Exchanges) - 1
		}
		if !run.Ended || at < 0 || at >= len(run.Exchanges) || run.Exchanges[at].Main == nil || run.Profile.Kind.Transparent() {
			continue
		}
		x := run.Exchanges[at]
		v := version{system: run.Profile.Name, sent: chainOf(x.Sent), forwarded: chainOf(x.Main.Prompt), previous: chainOf(run.Previous[at])}
		if len(run.Exchanges) > 1 {
			v.number = at + 1
		}
		if at == len(run.Exchanges)-1 {
			v.lost = rows[slices.IndexFunc(rows, func(row *core.Row) bool { return row.System == v.system })].Lost
		}
		r.versions, r.bytes = append(r.versions, v), max(r.bytes, len(x.Sent.Schemas)+x.Sent.Last.Bytes)
	}
}

// chainOf returns p without its list of messages, whose array would keep all the later steps in memory too.
func chainOf(p *history.Prompt) *history.Prompt {
	if p == nil {
		return nil
	}
	return &history.Prompt{Settings: p.Settings, Last: p.Last}
}

// transcripts returns the texts of r, and about their size in a saved run.
func (r *request) transcripts() (_ []core.Transcript, bytes int) {
	var all core.ExampleInfo
	for _, v := range r.versions {
		sent, forwarded := turnsOf(v.sent), turnsOf(v.forwarded)
		referBack(sent, forwarded)
		if i := divergence(v.previous, v.forwarded); i >= 0 && i < len(forwarded) {
			forwarded[i].Diverges = true
		}
		one := core.Transcript{Request: v.number, Sent: sent, Forwarded: map[string][]core.Turn{v.system: forwarded}}
		if v.lost != nil {
			one.Lost = map[string][]string{v.system: v.lost}
		}
		all.AddTranscript(one)
	}
	for _, t := range all.Transcripts {
		bytes += size(t.Sent)
		for _, turns := range t.Forwarded {
			bytes += size(turns)
		}
	}
	return all.Transcripts, bytes
}

// divergence is the first turn of next that departs from previous, or -1 if next only adds to that or previous is nil.
func divergence(previous, next *history.Prompt) int {
	switch {
	case previous == nil || next.Chained || next.Extends(previous):
		return -1
	case previous.SchemaSum != next.SchemaSum:
		return 0
	case next.Schemas != "":
		return 1 + history.SharedSaid(previous.Last, next.Last)
	}
	return history.SharedSaid(previous.Last, next.Last)
}

// turnsOf has a turn for the tool schemas of p, if it has any, and one for each part that says something. It copies no text.
func turnsOf(p *history.Prompt) (turns []core.Turn) {
	if p.Schemas != "" {
		turns = append(turns, core.Turn{Kind: "tools", Text: p.Schemas})
	}
	for _, n := range p.Last.After(0) {
		part := n.Part
		turn := core.Turn{Role: n.Role, Text: part.Text()}
		switch part.Kind() {
		case prompt.Text:
			if turn.Text == "" {
				continue
			}
		case prompt.Call:
			turn.Kind, turn.Tool, turn.ID = "call", part.Name(), part.ID()
		case prompt.Result:
			if turn.Kind, turn.ID = "result", part.ID(); n.Call != nil {
				turn.Tool = n.Call.Part.Name()
			}
		case prompt.Reasoning:
			turn.Kind = "reasoning"
		case prompt.Opaque:
			if turn.Kind = "block"; len(part.Blobs()) > 0 {
				turn.Kind = part.Blobs()[0].Type
			}
		}
		turns = append(turns, turn)
	}
	return turns
}

// referBack replaces each forwarded turn that was sent so with its number. Of equal turns it takes the next in order.
func referBack(sent, forwarded []core.Turn) {
	unused, last := map[core.Turn][]int{}, 0
	for i, turn := range sent {
		unused[turn] = append(unused[turn], i+1)
	}
	for i, turn := range forwarded {
		if numbers := unused[turn]; len(numbers) > 0 {
			at, _ := slices.BinarySearch(numbers, last)
			at = min(at, len(numbers)-1)
			last = numbers[at]
			forwarded[i], unused[turn] = core.Turn{Same: last}, slices.Delete(numbers, at, at+1)
		}
	}
}

// size is about the bytes of turns in a saved run.
func size(turns []core.Turn) (bytes int) {
	for _, t := range turns {
		bytes += len(`{"same":100},`) + len(t.Role) + len(t.Kind) + len(t.Tool) + len(t.ID) + len(t.Text)
	}
	return bytes
}

// detach copies the texts of turns, so that they do not keep a whole request in memory.
func detach(turns []core.Turn) {
	for i := range turns {
		t := &turns[i]
		for _, text := range []*string{&t.Role, &t.Kind, &t.Tool, &t.ID, &t.Text} {
			*text = strings.Clone(*text)
		}
	}
}
