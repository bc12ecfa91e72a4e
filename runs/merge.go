package runs

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"contextbench/core"
	"contextbench/internal/redact"
)

// A part is one of the runs being merged.
type part struct {
	*core.Result
	number int // its place among the arguments, from 1
	sample int // the same for parts with the same datasets
}

// Merge joins runs into one, and changes none of them. The runs may have different systems, or different examples for the
// same system. A full set of shards gives the same rows as a single run. If two runs have the same row, with the same
// reply, usage and scores, it is taken from the first. The settings of the Analysis are also taken from the first run
// that has them.
//
// Runs that disagree on a system, the prompt, the scoring or an example are refused, as is a missing or repeated
// shard. The error is [core.ErrBadInput], and numbers the runs from 1.
func Merge(results ...*core.Result) (*core.Result, error) {
	if len(results) == 0 {
		return nil, core.BadInput("there is no run to merge")
	}
	parts := make([]part, len(results))
	for i, r := range results {
		parts[i] = part{r, i + 1, slices.IndexFunc(results, func(other *core.Result) bool {
			return slices.EqualFunc(r.Config.Datasets, other.Config.Datasets, sameSample)
		})}
	}
	if err := cmp.Or(checkSettings(parts), checkShards(parts)); err != nil {
		return nil, err
	}
	merged := &core.Result{FormatVersion: core.FormatVersion}
	merged.Config, merged.Notes = mergeConfigs(parts)
	for _, p := range parts {
		merged.Expenses = append(merged.Expenses, p.Expenses...)
	}
	entries, err := gather(parts)
	if err != nil {
		return nil, core.BadInput("cannot merge: %w", redact.Errorf("%w", err))
	}
	if !number(entries) && merged.Config.Sequential {
		return nil, core.BadInput("cannot merge: runs with --stop-early must have asked the same examples in the same order; " +
			"give them the same datasets, -n and --seed")
	}
	fillRows(merged, entries)
	merged.Summarize()
	return merged, nil
}

// An entry collects the rows and the description of one example from all the parts.
type entry struct {
	example
	position, sample int  // in the first part that has it
	moved            bool // another part has it at another position
	rows             []fromRun[core.Row]
	info             fromRun[core.ExampleInfo]
}

// fromRun is a value with the number of the run that it came from.
type fromRun[T any] struct {
	value *T
	run   int
}

func gather(parts []part) (entries []*entry, err error) {
	byExample := map[example]*entry{}
	for _, p := range parts {
		for i := range p.Rows {
			row := &p.Rows[i]
			e := byExample[exampleOf(row)]
			if e == nil {
				e = &entry{example: exampleOf(row), position: row.Position, sample: p.sample}
				byExample[e.example], entries = e, append(entries, e)
			}
			e.moved = e.moved || row.Position != e.position
		}
		for i, info := range p.Examples { // before the rows, since changed data is the better explanation of a changed row
			if e := byExample[example{info.Dataset, info.ID}]; e != nil {
				if err := e.addInfo(&p.Examples[i], p.number); err != nil {
					return nil, err
				}
			}
		}
		for i := range p.Rows {
			if err := byExample[exampleOf(&p.Rows[i])].addRow(&p.Rows[i], p.number); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

func (e *entry) addInfo(info *core.ExampleInfo, run int) error {
	if e.info.value == nil {
		e.info = fromRun[core.ExampleInfo]{info, run}
		return nil
	}
	both := *e.info.value
	if both.Digest != info.Digest {
		return fmt.Errorf("the data differs, as %s has another prompt or other references in run %d than "+
			"in run %d; if these are different examples, give them different ids or dataset names", e.example, run, e.info.run)
	}
	both.TooLong = both.TooLong || info.TooLong
	for _, transcript := range info.Transcripts {
		both.AddTranscript(transcript)
	}
	e.info.value = &both
	return nil
}

func (e *entry) addRow(row *core.Row, run int) error {
	if len(e.rows) > 0 {
		switch first := e.rows[0]; {
		case first.value.Group != row.Group:
			return disagreement(fmt.Sprint("the group of ", e.example), given{first.value.Group, first.run}, given{row.Group, run})
		case first.value.ScoreField != row.ScoreField:
			return disagreement(fmt.Sprint("the main score of ", e.example),
				given{first.value.ScoreField, first.run}, given{row.ScoreField, run})
		}
	}
	for _, known := range e.rows {
		if known.value.System != row.System {
			continue
		}
		if reflect.DeepEqual(comparablePart(*known.value), comparablePart(*row)) {
			return nil
		}
		return fmt.Errorf("runs %d and %d have different results for %q on %s; "+
			"run with one --cache-dir so that they share replies, or give the systems different names",
			known.run, run, row.System, e.example)
	}
	e.rows = append(e.rows, fromRun[core.Row]{row, run})
	return nil
}

// comparablePart returns the fields of a row that two runs must agree on. It leaves out all that depends on the clock,
// the prices, the store, the provider's cache or the other systems in the run.
func comparablePart(row core.Row) core.Row {
	usage := core.Usage{PromptTokens: row.Metadata.PromptTokens, CompletionTokens: row.Metadata.CompletionTokens}
	return core.Row{
		Outcome: row.Outcome, Response: row.Response, ToolCalls: row.ToolCalls, Scores: row.Scores, Metadata: core.Metadata{Usage: usage},
	}
}

// number sorts entries by position, and reports whether the parts agreed on the positions. If not, the entries are
// numbered afresh, one sample after another.
func number(entries []*entry) (agreed bool) {
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.position, b.position) })
	agreed = true
	for i, e := range entries {
		agreed = agreed && !e.moved && (i == 0 || e.position != entries[i-1].position)
	}
	if !agreed {
		slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.sample, b.sample) })
		for i, e := range entries {
			e.position = i
		}
	}
	return agreed
}

// fillRows copies the entries into r's rows and examples.
func fillRows(r *core.Result, entries []*entry) {
	r.Config.NumExamples, r.Examples = len(entries), make([]core.ExampleInfo, 0, len(entries))
	total := 0
	for _, e := range entries {
		total += len(e.rows)
		if e.info.value != nil {
			info := *e.info.value
			info.Position = e.position
			r.Examples = append(r.Examples, info)
		}
	}
	r.Rows = make([]core.Row, 0, total)
	for _, system := range r.Config.Systems {
		for _, e := range entries {
			for _, row := range e.rows {
				if row.value.System == system.Name {
					r.Rows = append(r.Rows, *row.value)
					r.Rows[len(r.Rows)-1].Position = e.position
				}
			}
		}
	}
}
