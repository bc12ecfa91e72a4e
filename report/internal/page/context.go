package page

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf16"

	"contextbench/core"
	"contextbench/internal/printable"
	"contextbench/internal/text"
	"contextbench/report/internal/diff"
)

const (
	maxMarks = 200 // places of one reference in one turn
	maxNote  = 200 // bytes of a note that stands in for a turn, as in "[the output was removed]"
)

// A transcript is what context.js draws of one request. All its places count UTF-16 units, as JavaScript does.
type transcript struct {
	Request int    `json:"request"`
	Sent    []turn `json:"sent"`
	// Forwarded has an entry for each system, which is nil if its prompt is not known.
	Forwarded [][]turn `json:"forwarded"`
	// Lost has each system's lost values, and Values has them all.
	Lost   [][]string `json:"lost"`
	Values []string   `json:"values"`
}

type turn struct {
	Role string `json:"role,omitempty"`
	Kind string `json:"kind,omitempty"`
	Tool string `json:"tool,omitempty"`
	// Subject is what a call, or the call of a result, is about.
	Subject string `json:"subject,omitempty"`
	// Text is that of a sent turn. A forwarded one has Same, as in [core.Turn], or else Pieces: added text, and for kept
	// text the index of a sent turn with a start and an end.
	Text   string `json:"text,omitempty"`
	Same   int    `json:"same,omitempty"`
	Pieces []any  `json:"pieces,omitempty"`
	// From has the indexes of the sent turns that a changed one stands for.
	From []int `json:"from,omitempty"`
	// Answers has a start and an end, and then 0 for a reference or else a number among the transcript's Values, from 1.
	Answers  [][3]int `json:"answers,omitempty"`
	Diverges bool     `json:"diverges,omitempty"`
}

// contextOf returns an example's transcripts, or nil if it has none or they need more than room bytes.
func contextOf(x example, systems []system, room int) json.RawMessage {
	if x.Gated || len(x.Transcripts) == 0 {
		return nil
	}
	var all []transcript
	find := finderOf(x)
	for _, t := range x.Transcripts {
		shown := transcript{Request: t.Request, Sent: make([]turn, len(t.Sent)), Forwarded: make([][]turn, len(systems))}
		find := find.in(t.Sent)
		find.subjects = map[string]string{}
		for _, sent := range t.Sent {
			if sent.Kind == "call" && sent.ID != "" {
				find.subjects[sent.ID] = subjectOf(sent.Text)
			}
		}
		t.Sent = withReadableCalls(t.Sent)
		for _, s := range systems {
			var lost []string
			for _, value := range t.Lost[s.Name] {
				if lost = append(lost, name(value)); !slices.Contains(find.values, value) {
					find.values, shown.Values = append(find.values, value), append(shown.Values, name(value))
				}
			}
			shown.Lost = append(shown.Lost, lost)
		}
		least := 0
		for i, sent := range t.Sent {
			shown.Sent[i] = find.heading(sent)
			shown.Sent[i].Text, least = printable.Lines(sent.Text), least+len(sent.Text)
		}
		if least > room {
			return nil
		}
		for i, s := range systems {
			if forwarded, ok := t.Forwarded[s.Name]; ok {
				shown.Forwarded[i] = trace(t.Sent, withReadableCalls(forwarded), find)
			}
		}
		all = append(all, shown)
	}
	encoded, _ := json.Marshal(all) // strings and integers cannot fail
	if len(encoded) > room {
		return nil
	}
	return encoded
}

// trace finds where the words of each forwarded turn came from. A call or a result is compared with its own original,
// since agents see the same text many times. The other changed turns are compared together.
func trace(sent, forwarded []core.Turn, find finder) []turn {
	traced, used, byID := make([]turn, len(forwarded)), make([]bool, len(sent)), map[[2]string]int{}
	for j, f := range forwarded {
		if f.Same > 0 && f.Same <= len(sent) {
			traced[j], used[f.Same-1] = turn{Same: f.Same}, true
		} else {
			traced[j] = find.heading(f)
		}
		traced[j].Diverges = f.Diverges
	}
	for i, s := range slices.Backward(sent) {
		if s.ID != "" && !used[i] {
			byID[[2]string{s.Kind, s.ID}] = i
		}
	}
	var from, to []int
	for j, f := range forwarded {
		if i, ok := byID[[2]string{f.Kind, f.ID}]; ok && !used[i] {
			compare(sent, forwarded, []int{i}, []int{j}, traced)
			used[i], traced[j].From = true, []int{i}
		} else if traced[j].Same == 0 {
			to = append(to, j)
		}
	}
	for i := range sent {
		if !used[i] {
			from = append(from, i)
		}
	}
	if len(to) > 0 {
		compare(sent, forwarded, from, to, traced)
	}
	return traced
}

// compare gives the forwarded turns with the indexes to their pieces of the sent turns with the indexes from.
func compare(sent, forwarded []core.Turn, from, to []int, traced []turn) {
	texts := func(turns []core.Turn, indexes []int) (texts []string) {
		for _, i := range indexes {
			texts = append(texts, printable.Lines(turns[i].Text))
		}
		return texts
	}
	originals, changed, places := texts(sent, from), texts(forwarded, to), make([][]int32, len(from))
	for j, pieces := range diff.Turns(originals, changed) {
		t, kept := &traced[to[j]], make([]int, len(from))
		for _, piece := range pieces {
			if piece.Text != "" {
				t.Pieces = append(t.Pieces, piece.Text)
				continue
			}
			i := piece.Turn
			if places[i] == nil {
				places[i] = unitsAt(originals[i])
			}
			t.Pieces = append(t.Pieces, [3]int32{int32(from[i]), places[i][piece.Start], places[i][piece.End]})
			kept[i] += piece.End - piece.Start
		}
		all := 0
		for i, bytes := range kept { // a few words in common are chance
			if 2*bytes > min(len(originals[i]), len(changed[j])) && bytes > 0 {
				t.From = append(t.From, from[i])
			}
			all += bytes
		}
		if note := changed[j]; len(note) <= maxNote && 2*all < len(note) && t.From == nil && t.Answers == nil {
			t.Pieces = []any{note}
		}
	}
}

// unitsAt has, for the start of each character of s and for its end, the UTF-16 units before it.
func unitsAt(s string) []int32 {
	units, n := make([]int32, len(s)+1), 0
	for i, r := range s {
		units[i], n = int32(n), n+utf16.RuneLen(r)
	}
	units[len(s)] = int32(n)
	return units
}

// A finder marks references where the scorer finds them.
type finder struct {
	references, values []string
	// question is left unmarked, since it often names the answer among others.
	question string
	// subjects has the subject of each call, by its id.
	subjects map[string]string
}

func finderOf(x example) finder {
	references := x.References
	choice := slices.ContainsFunc(x.rows, func(row *core.Row) bool {
		return row != nil && (row.ScoreField == "mc_accuracy" || row.Extracted["mc_accuracy"] != "")
	})
	if choice && len(references) > 0 && len(references[0]) == 1 { // the letter of a choice is no text of the context
		references = references[1:]
	}
	return finder{references: references[:min(len(references), maxReferences)], question: x.Question}
}

// in returns the finder for one prompt. If only the question has a reference, the question is the material.
func (f finder) in(sent []core.Turn) finder {
	if !slices.ContainsFunc(sent, func(t core.Turn) bool { return len(f.places(t)) > 0 }) {
		f.question = ""
	}
	return f
}

func (f finder) places(t core.Turn) (places [][3]int) {
	material := t.Text
	if t.Kind == "" && (t.Role == "user" || t.Role == "") {
		material = strings.TrimSuffix(material, f.question)
	}
	for i, sought := range slices.Concat(f.references, f.values) {
		found := text.Places(material, sought)
		for _, place := range found[:min(len(found), maxMarks)] {
			places = append(places, [3]int{place[0], place[1], max(0, i+1-len(f.references))})
		}
	}
	slices.SortFunc(places, func(a, b [3]int) int { return cmp.Or(a[0]-b[0], b[1]-a[1]) })
	return places
}

// heading returns t without its text, and with the places of its answers once that is printable.
func (f finder) heading(t core.Turn) turn {
	shown := turn{Role: name(t.Role), Kind: name(t.Kind), Tool: name(t.Tool), Subject: f.subjects[t.ID]}
	done, units := 0, 0
	advance := func(to int) int {
		for _, r := range printable.Lines(t.Text[done:to]) {
			units += utf16.RuneLen(r)
		}
		done = to
		return units
	}
	for _, place := range f.places(t) {
		if place[0] >= done {
			shown.Answers = append(shown.Answers, [3]int{advance(place[0]), advance(place[1]), place[2]})
		}
	}
	return shown
}
