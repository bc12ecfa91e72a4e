package contextbench

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"contextbench/prompt"
)

// A Transcript is the full text of one request: as it was sent, and as each system that was sent it passed it on.
type Transcript struct {
	// Request counts from 1 in an example of several requests, and is otherwise 0.
	Request   int               `json:"request,omitempty"`
	Sent      []Turn            `json:"sent"`
	Forwarded map[string][]Turn `json:"forwarded"`
	// Lost has the first few values that a logged reply took from tool results and that each system left out.
	Lost map[string][]string `json:"lost,omitempty"`
}

// A Turn is one part of a prompt.
type Turn struct {
	Role string `json:"role,omitempty"`
	// Kind is empty for words, and else "tools" (their schemas), "call", "result", "reasoning", or the type of a block
	// such as "image".
	Kind string `json:"kind,omitempty"`
	// Tool and ID say which call a call or a result is.
	Tool string `json:"tool,omitempty"`
	ID   string `json:"id,omitempty"`
	Text string `json:"text,omitempty"`
	// Same is set in place of all the above for a turn that was forwarded as it came. It counts the sent turns from 1.
	Same int `json:"same,omitempty"`
	// Diverges marks where a forwarded prompt first departs from the system's previous one. No cache reaches past it.
	Diverges bool `json:"diverges,omitempty"`
}

// UnmarshalJSON also reads version 1, which has one text for a whole prompt.
func (e *ExampleInfo) UnmarshalJSON(data []byte) error {
	type fields ExampleInfo
	saved := struct {
		*fields
		Context   string            `json:"context"`
		Forwarded map[string]string `json:"forwarded"`
	}{fields: (*fields)(e)}
	if err := json.Unmarshal(data, &saved); err != nil || len(saved.Forwarded) == 0 {
		return err
	}
	e.Transcripts = []Transcript{{Sent: []Turn{{Text: saved.Context}}, Forwarded: map[string][]Turn{}}}
	for system, text := range saved.Forwarded {
		e.Transcripts[0].Forwarded[system] = []Turn{{Text: text}}
	}
	return nil
}

// AddTranscript adds what t has of systems that e lacks for that request. It changes no list or map that e had.
func (e *ExampleInfo) AddTranscript(t Transcript) {
	all := slices.Clone(e.Transcripts)
	for _, system := range slices.Sorted(maps.Keys(t.Forwarded)) {
		has := func(known Transcript) bool { _, ok := known.Forwarded[system]; return ok && known.Request == t.Request }
		if slices.ContainsFunc(all, has) {
			continue
		}
		at := slices.IndexFunc(all, func(known Transcript) bool { return known.Request == t.Request && slices.Equal(known.Sent, t.Sent) })
		if at < 0 {
			at, all = len(all), append(all, Transcript{Request: t.Request, Sent: t.Sent})
		}
		all[at].Forwarded = with(all[at].Forwarded, system, t.Forwarded[system])
		if lost := t.Lost[system]; lost != nil {
			all[at].Lost = with(all[at].Lost, system, lost)
		}
	}
	slices.SortStableFunc(all, func(a, b Transcript) int { return cmp.Compare(a.Request, b.Request) })
	e.Transcripts = all
}

// with returns a copy of m that has one more entry.
func with[V any](m map[string]V, key string, value V) map[string]V {
	more := map[string]V{key: value}
	maps.Copy(more, m)
	return more
}

// turnsOf has a turn for each of the [sums] of p, but for tools if there are none. It copies no text.
func turnsOf(p prompt.Prompt) (turns []Turn) {
	if schemas := p.Schemas(); schemas != "" {
		turns = append(turns, Turn{Kind: "tools", Text: schemas})
	}
	tools := map[string]string{}
	for i, part := range p.Parts() {
		turn := Turn{Role: p.Messages[i].Role, Text: part.Text()}
		switch part.Kind() {
		case prompt.Text:
			if turn.Text == "" {
				continue
			}
		case prompt.Call:
			turn.Kind, turn.Tool, turn.ID, tools[part.ID()] = "call", part.Name(), part.ID(), part.Name()
		case prompt.Result:
			turn.Kind, turn.Tool, turn.ID = "result", tools[part.ID()], part.ID()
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
func referBack(sent, forwarded []Turn) {
	unused, last := map[Turn][]int{}, 0
	for i, turn := range sent {
		unused[turn] = append(unused[turn], i+1)
	}
	for i, turn := range forwarded {
		if numbers := unused[turn]; len(numbers) > 0 {
			at, _ := slices.BinarySearch(numbers, last)
			at = min(at, len(numbers)-1)
			last = numbers[at]
			forwarded[i], unused[turn] = Turn{Same: last}, slices.Delete(numbers, at, at+1)
		}
	}
}

// size is about the bytes of turns in a saved run.
func size(turns []Turn) (bytes int) {
	for _, t := range turns {
		bytes += len(`{"same":100},`) + len(t.Role) + len(t.Kind) + len(t.Tool) + len(t.ID) + len(t.Text)
	}
	return bytes
}

// detach copies the texts of turns, so that they do not keep a whole request in memory.
func detach(turns []Turn) {
	for i := range turns {
		t := &turns[i]
		for _, text := range []*string{&t.Role, &t.Kind, &t.Tool, &t.ID, &t.Text} {
			*text = strings.Clone(*text)
		}
	}
}
