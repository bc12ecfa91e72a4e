package core

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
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

// Abridge returns a copy of text, without its middle if it has more than limit bytes.
func Abridge(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:limit/2]+" […] "+text[len(text)-limit/2:], "")
}
