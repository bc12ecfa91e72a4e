package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"

	"contextbench/core"
	"contextbench/internal/printable"
	"contextbench/report/internal/brief"
)

// Bounds in bytes, which keep the page under 15 MB whatever the run.
const (
	maxData          = 11_000_000 // all the explorer's JSON
	maxContexts      = 6_500_000  // the full contexts within it
	maxConversations = 5_000_000  // the conversations within it
	maxPlotted       = 4_000_000  // those conversations that have their steps
	// One reply or question is cut to an equal share of maxData, within these.
	minText, maxText = 400, 20_000
	textWithContext  = 4000 // the least for an example that has its full context
	maxReferences    = 20
	minRepeated      = 40 // a longer reply that several systems gave is written once
	maxID            = 200
)

// tolerance keeps rounding from deciding whether a score passes or differs, as in the metrics.
const tolerance = 1e-9

// explorer is the data that the scripts draw.
type explorer struct {
	// Data is JSON in which <, > and & are escaped.
	Data template.JS
	// Extent says how much of the run's examples it holds, and Conversations how many of its conversations, if it has any.
	Extent, Conversations string
}

// An encoder writes examples and rows as arrays, whose layout data.js repeats. Names that recur become indexes
// into words. That takes a third of the room of objects.
type encoder struct {
	systems  []system
	noText   bool
	replay   bool
	asBilled bool
	passMark float64
	baseline int // or -1
	limit    int // of one text
	clipped  bool
	words    []string
	indexes  map[string]int
	size     int
}

// explorerOf takes the most useful examples that fit. It returns nil if there are none.
func explorerOf(r *core.Result, systems []system, examples []example) (*explorer, error) {
	if len(r.Rows) == 0 {
		return nil, nil
	}
	e := &encoder{
		systems: systems, noText: r.Config.NoText, replay: r.Config.Replay, asBilled: r.Config.AsBilled,
		passMark: r.Config.PassMark(), indexes: map[string]int{},
		baseline: slices.IndexFunc(systems, func(s system) bool { return s.baseline }),
		limit:    min(max(maxData/2/(len(r.Rows)+len(examples)), minText), maxText),
	}
	conversations := e.conversationsOf(examples)
	shown, size, err := encodeConversations(conversations)
	if e.size = size; err != nil {
		return nil, err
	}
	var listed []json.RawMessage
	contexts, contextBytes := 0, 0
	for _, x := range e.byInterest(examples) {
		context := contextOf(x, systems, min(maxContexts-contextBytes, maxData-e.size-maxData/20))
		encoded, err := json.Marshal(e.example(x, context))
		if err != nil {
			return nil, err
		}
		if e.size += len(encoded) + 1; e.size > maxData {
			break
		}
		if listed = append(listed, encoded); context != nil {
			contexts, contextBytes = contexts+1, contextBytes+len(context)
		}
	}
	var names, colours []string
	for _, s := range systems {
		names, colours = append(names, printable.Line(s.Name)), append(colours, s.Colour)
	}
	data, err := json.Marshal(map[string]any{
		"systems": names, "colours": colours, "baseline": e.baseline, "words": e.words, "examples": listed, "conversations": shown,
	})
	x := &explorer{Data: template.JS(data), Extent: e.extent(len(listed), len(examples), contexts)}
	if len(shown) > 0 {
		x.Conversations = "The run has " + brief.Count(len(conversations), "conversation") + "."
	}
	if len(shown) > 0 && len(shown) < len(conversations) {
		x.Conversations += " The page has room for " + brief.Whole(float64(len(shown))) + ": the most expensive, and those with a full text."
	}
	return x, err
}

func (e *encoder) extent(listed, all, contexts int) string {
	extent := "This page lists " + brief.Count(all, "example") + "."
	if listed < all {
		extent = fmt.Sprintf("This page lists %s of %s, chosen for their losses and failures, so they are not a fair sample. "+
			"The JSON and CSV reports have all.", brief.Whole(float64(listed)), brief.Count(all, "example"))
	}
	if contexts > 0 {
		extent += fmt.Sprintf(" It has the full context of %d of them.", contexts)
	}
	if e.clipped {
		extent += " In a long text, […] marks a part that is left out."
	}
	return extent
}

// byInterest puts first the examples with a context, then those lost against the baseline, then those with a
// cache miss, or where an answer was removed or some system did not pass.
// Within each class the datasets take turns, so that a cut leaves some of each.
func (e *encoder) byInterest(examples []example) []example {
	type ranked struct {
		example
		class, turn int
	}
	type queue struct {
		class   int
		dataset string
	}
	all, turns := make([]ranked, len(examples)), map[queue]int{}
	for i, x := range examples {
		class := 3
		for _, row := range x.rows {
			switch {
			case row == nil:
			case e.delta(x, row) < 0:
				class = 1
			case missedCache(row), row.Retained != nil && !*row.Retained,
				e.state(row) != "passed" && (e.state(row) != "unscored" || row.ScoreError != ""):
				class = min(class, 2)
			}
		}
		if len(x.Transcripts) > 0 {
			class = 0
		}
		all[i] = ranked{x, class, turns[queue{class, x.Dataset}]}
		turns[queue{class, x.Dataset}]++
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(a.class-b.class, a.turn-b.turn) })
	sorted := make([]example, len(all))
	for i := range all {
		sorted[i] = all[i].example
	}
	return sorted
}
