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
	maxData     = 11_000_000 // all the explorer's JSON
	maxContexts = 5_000_000  // the full contexts within it
	maxPlotted  = 4_000_000  // and the conversations
	// One reply or question is cut to an equal share of maxData, within these.
	minText, maxText = 400, 20_000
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
	// Extent says how much of the run's examples it holds, and Plotted how many of its conversations, if it has any.
	Extent, Plotted string
}

// An encoder writes examples and rows as arrays, whose layout data.js repeats. Names that recur become indexes
// into words. That takes a third of the room of objects.
type encoder struct {
	systems  []system
	noText   bool
	passMark float64
	baseline int // or -1
	limit    int // of one text
	clipped  bool
	words    []string
	indexes  map[string]int
	size     int
}

// explorerOf takes the most telling examples that fit. It returns nil if there are none.
func explorerOf(r *core.Result, systems []system, examples []example) (*explorer, error) {
	if len(r.Rows) == 0 {
		return nil, nil
	}
	e := &encoder{
		systems: systems, noText: r.Config.NoText, passMark: r.Config.PassMark(), indexes: map[string]int{},
		baseline: slices.IndexFunc(systems, func(s system) bool { return s.baseline }),
		limit:    min(max(maxData/2/(len(r.Rows)+len(examples)), minText), maxText),
	}
	conversations := conversationsOf(examples)
	plots, size, err := plotted(conversations, maxPlotted)
	if e.size = size; err != nil {
		return nil, err
	}
	var listed []json.RawMessage
	contexts, contextBytes := 0, 0
	for _, x := range e.byInterest(examples) {
		context := contextOf(x, systems, maxContexts-contextBytes)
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
		"systems": names, "colours": colours, "baseline": e.baseline, "words": e.words, "examples": listed, "conversations": plots,
	})
	x := &explorer{Data: template.JS(data), Extent: e.extent(len(listed), len(examples), contexts)}
	if len(plots) > 0 {
		x.Plotted = "The run has " + brief.Count(len(conversations), "conversation") + "."
	}
	if len(plots) > 0 && len(plots) < len(conversations) {
		x.Plotted += " The page has room for " + brief.Whole(float64(len(plots))) + ", the dearest and those with a full text."
	}
	return x, err
}

func (e *encoder) extent(listed, all, contexts int) string {
	extent := "This page lists " + brief.Count(all, "example") + "."
	if listed < all {
		extent = fmt.Sprintf("This page lists %s of %s, chosen for their losses and failures, so they are no fair sample. "+
			"The JSON and CSV reports have all.", brief.Whole(float64(listed)), brief.Count(all, "example"))
	}
	if contexts > 0 {
		extent += fmt.Sprintf(" The full context is kept for %d, the most telling.", contexts)
	}
	if e.clipped {
		extent += " The middle of a long text is left out at […]."
	}
	return extent
}

// byInterest puts first the examples with a context, then those lost against the baseline, then those where a
// cache broke, an answer was removed or some system did not pass.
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
			case slices.Contains(x.broke, true), row.Retained != nil && !*row.Retained,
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
