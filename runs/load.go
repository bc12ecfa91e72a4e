// Package runs reads saved runs, merges them and changes their main score, all without a request.
//
// [Merge] and [Rescore] change what the figures rest on, so they leave the summary empty. Fill it with
// result.Summarize(metric.Standard()...).
package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"contextbench/core"
	"contextbench/internal/redact"
)

// Load reads a run that was saved as JSON, in UTF-8 or, with a byte order mark, UTF-16. Its error is [core.ErrBadInput].
// JSON has no infinity, so an infinite figure reads as unknown until the result is summarized again.
func Load(path string) (*core.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, core.BadInput("cannot read the saved run: %w", err)
	}
	defer file.Close()
	result, err := decode(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, core.BadInput("%s: %w", path, err)
	}
	return result, nil
}

func damaged(err error) error {
	return fmt.Errorf("the run is damaged: %w", redact.Errorf("%w", err))
}

func decode(text io.Reader) (*core.Result, error) {
	const notARun = "this is not a saved run; make one with --save RUN.json"
	var result core.Result
	decoder := json.NewDecoder(text)
	err := decoder.Decode(&result)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err)
	_, unreadable := errors.AsType[*os.PathError](err)
	switch {
	case unreadable:
		return nil, err
	case result.FormatVersion > core.FormatVersion:
		return nil, fmt.Errorf("the run has format version %d, and this context-bench reads up to %d; use a newer one",
			result.FormatVersion, core.FormatVersion)
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty; save the run again")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is cut short; copy or save the run again")
	case malformed:
		return nil, fmt.Errorf("%s (it is not JSON at byte %d: %w)", notARun, syntax.Offset, err)
	case result.FormatVersion < 1 && (mistyped == nil || mistyped.Field != "format_version"):
		return nil, fmt.Errorf("%s (it has no format_version)", notARun)
	case err != nil:
		return nil, damaged(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the run; keep each run in a file of its own")
	}
	if err := validate(&result); err != nil {
		return nil, damaged(err)
	}
	if result.FormatVersion < 2 {
		upgradeVersion1(&result)
	}
	if result.FormatVersion < 3 {
		upgradeVersion2(&result)
	}
	result.FormatVersion = core.FormatVersion
	return &result, nil
}

// upgradeVersion1 fills in what format version 1 lacks. That version recorded only the billed usage, so this is also used
// for the cost.
func upgradeVersion1(r *core.Result) {
	r.Config.AsBilled = true
	for i := range r.Rows {
		row := &r.Rows[i]
		row.BilledUSD, row.Metadata.OwnCacheReadTokens = row.CostUSD, row.Metadata.CacheReadTokens
	}
}

// upgradeVersion2 fills in what format version 2 said only in sentences, or not at all.
func upgradeVersion2(r *core.Result) {
	const replayed = "a replay without a model has no score"
	// A caveat now says this.
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return strings.HasPrefix(note, "The offline ") })
	offline := slices.ContainsFunc(r.Config.Systems, core.Profile.Offline)
	r.Config.Replay = slices.ContainsFunc(r.Rows, func(row core.Row) bool { return row.Unscored == replayed || offline && row.Step > 0 })
	inferMisses(r)
	rows := r.BySystem()
	for _, system := range r.Config.Systems {
		unchecked := (system.Kind.Watched() || system.Kind.Remembers()) && callSpan(rows[system.Name]) < core.LateCallWindow
		for i := range r.Rows {
			if r.Rows[i].System == system.Name {
				r.Rows[i].Metadata.LateCallsUnchecked = unchecked
			}
		}
	}
}

// callSpan returns the time from the first call in rows to the last, during which the meter was listening. It leaves out
// the replies that an earlier run stored, unless there are no others.
func callSpan(rows []core.Row) time.Duration {
	asked := slices.ContainsFunc(rows, func(row core.Row) bool { return row.Reused == 0 })
	var times []time.Time
	for i := range rows {
		for _, charge := range rows[i].Metadata.Charges {
			if !charge.Time.IsZero() && (!asked || rows[i].Reused == 0) {
				times = append(times, charge.Time)
			}
		}
	}
	if len(times) == 0 {
		return 0
	}
	return slices.MaxFunc(times, time.Time.Compare).Sub(slices.MinFunc(times, time.Time.Compare))
}

// validate checks what figures and merging rely on.
func validate(r *core.Result) error {
	if len(r.Config.Systems) == 0 {
		return errors.New("its config names no system")
	}
	if shard := r.Config.Shard; shard != nil && (shard.Index < 0 || shard.Index >= shard.Count) {
		return fmt.Errorf("there is no shard %d/%d", shard.Index, shard.Count)
	}
	seen, examples := map[string]map[example]bool{}, map[example]bool{}
	for _, system := range r.Config.Systems {
		if seen[system.Name] != nil {
			return fmt.Errorf("two systems are named %q", system.Name)
		}
		seen[system.Name] = map[example]bool{}
	}
	for i := range r.Rows {
		row := &r.Rows[i]
		e := exampleOf(row)
		switch {
		case seen[row.System] == nil:
			return fmt.Errorf("row %d belongs to %q, which is not among its systems", i+1, row.System)
		case seen[row.System][e]:
			return fmt.Errorf("row %d repeats %s for %q", i+1, e, row.System)
		}
		seen[row.System][e], examples[e] = true, true
	}
	if len(examples) != r.Config.NumExamples {
		return fmt.Errorf("num_examples is %d, but its rows cover %d", r.Config.NumExamples, len(examples))
	}
	return nil
}

type example struct{ dataset, id string }

func exampleOf(row *core.Row) example { return example{row.Dataset, row.ExampleID} }

func (e example) String() string { return fmt.Sprintf("example %q of %s", e.id, e.dataset) }
