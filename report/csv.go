package report

import (
	"encoding/csv"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/printable"
	"contextbench/report/internal/brief"
)

// maxCell keeps a cell under Excel's 32,767 UTF-16 units. The rest of a longer one would spill into a row of its own.
const maxCell = 32_000

type csvColumn struct {
	name string
	cell func(*core.Row) string
}

func writeCSV(w io.Writer, r *core.Result) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil { // without it, Excel does not read UTF-8
		return err
	}
	columns := csvColumns(r)
	out, record := csv.NewWriter(w), make([]string, len(columns))
	for i, column := range columns {
		record[i] = textCell(column.name)
	}
	if err := out.Write(record); err != nil {
		return err
	}
	gated := brief.Gated(r)
	var row core.Row
	for _, row = range r.Rows {
		if gated[brief.KeyOf(&row)] {
			row = brief.WithoutText(row)
		}
		for i, column := range columns {
			record[i] = column.cell(&row)
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func csvColumns(r *core.Result) []csvColumn {
	first := []csvColumn{
		{"system", func(row *core.Row) string { return textCell(row.System) }},
		{"dataset", func(row *core.Row) string { return textCell(row.Dataset) }},
		{"example_id", func(row *core.Row) string { return textCell(row.ExampleID) }},
		{"group", func(row *core.Row) string { return textCell(row.Group) }},
		{"outcome", func(row *core.Row) string { return textCell(string(row.Outcome)) }},
		{"score_field", func(row *core.Row) string { return textCell(row.ScoreField) }},
		{"score", scoreCell("")},
	}
	last := []csvColumn{
		{"input_tokens", func(row *core.Row) string { return strconv.Itoa(row.InputTokens) }},
		{"output_tokens", func(row *core.Row) string { return optional(row.OutputTokens, strconv.Itoa) }},
		{"token_source", func(row *core.Row) string { return textCell(string(row.TokenSource)) }},
		{"answer_retained", func(row *core.Row) string { return optional(row.Retained, strconv.FormatBool) }},
		{"prompt_tokens", billCell(func(m *core.Metadata) int { return m.PromptTokens })},
		{"completion_tokens", billCell(func(m *core.Metadata) int { return m.CompletionTokens })},
		{"total_tokens", billCell((*core.Metadata).Total)},
		{"cache_read_tokens", billCell(func(m *core.Metadata) int { return m.CacheReadTokens })},
		{"cache_write_tokens", billCell(func(m *core.Metadata) int { return m.CacheWriteTokens })},
		{"usage_estimated", func(row *core.Row) string { return strconv.FormatBool(row.Metadata.Estimated) }},
		{"cost_usd", func(row *core.Row) string { return optional(row.CostUSD, decimal) }},
		{"latency", func(row *core.Row) string { return optional(row.Latency, decimal) }},
		{"ttft", func(row *core.Row) string { return optional(row.FirstToken, decimal) }},
		{"findings", findingsCell},
		{"unscored", func(row *core.Row) string { return textCell(row.Unscored) }},
		{"score_error", func(row *core.Row) string { return textCell(row.ScoreError) }},
		{"error", func(row *core.Row) string { return textCell(row.Error) }},
		{"response", func(row *core.Row) string { return textCell(brief.Reply(row)) }},
		{"category", func(row *core.Row) string { return textCell(row.Category) }},
		{"step", func(row *core.Row) string { return strconv.Itoa(row.Step) }},
		{"repeat", func(row *core.Row) string { return strconv.Itoa(row.Repeat) }},
		{"requests", func(row *core.Row) string { return strconv.Itoa(row.Metadata.Requests) }},
		{"billed_usd", func(row *core.Row) string { return optional(row.BilledUSD, decimal) }},
		{"logged_usd", func(row *core.Row) string { return optional(row.LoggedUSD, decimal) }},
		{"ingest_usd", func(row *core.Row) string { return optional(row.IngestUSD, decimal) }},
		{"own_cache_read_tokens", billCell(func(m *core.Metadata) int { return m.OwnCacheReadTokens })},
		{"peak_tokens", func(row *core.Row) string { return unlessZero(row.Metadata.PeakTokens, strconv.Itoa) }},
		{"retrieval_rounds", func(row *core.Row) string { return strconv.Itoa(row.Metadata.Rounds) }},
		{"retrieval_tokens", func(row *core.Row) string { return strconv.Itoa(row.Metadata.RoundTokens) }},
		{"uncounted", func(row *core.Row) string { return textCell(strings.Join(row.Metadata.Uncounted, "; ")) }},
		{"reused", func(row *core.Row) string { return strconv.Itoa(row.Reused) }},
		{"stored", func(row *core.Row) string { return unlessZero(row.Stored, timestamp) }},
	}
	fixed := slices.Concat(first, last)
	for _, field := range scoreFields(r.Rows) {
		name := field
		if slices.ContainsFunc(fixed, func(c csvColumn) bool { return c.name == field }) {
			name = "scores." + field
		}
		first = append(first, csvColumn{name, scoreCell(field)})
	}
	return append(first, last...)
}

func scoreFields(rows []core.Row) []string {
	fields := map[string]bool{}
	for i := range rows {
		for field := range rows[i].Scores {
			fields[field] = true
		}
		for _, field := range rows[i].Forfeited {
			fields[field] = true
		}
	}
	delete(fields, core.AnyScore)
	return slices.Sorted(maps.Keys(fields))
}

// scoreCell counts a failed request as 0, so that a column's average is the report's mean.
func scoreCell(field string) func(*core.Row) string {
	return func(row *core.Row) string {
		if score, ok := row.Score(field); ok {
			return decimal(score)
		}
		return ""
	}
}

// billCell is empty where no model answered and nothing is known to have been billed.
func billCell(part func(*core.Metadata) int) func(*core.Row) string {
	return func(row *core.Row) string {
		if row.Metadata.Total() == 0 && (row.Outcome == core.Failed || row.Outcome == core.Unanswered) {
			return ""
		}
		return strconv.Itoa(part(&row.Metadata))
	}
}

func findingsCell(row *core.Row) string {
	var names []string
	for _, finding := range row.Findings {
		names = append(names, string(finding))
	}
	return textCell(strings.Join(names, " "))
}

func optional[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func unlessZero[T comparable](value T, format func(T) string) string {
	if value == *new(T) {
		return ""
	}
	return format(value)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

var signedNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+]\d+(\.\d+)?$`) })

// textCell puts an apostrophe before text that a spreadsheet would run as a formula.
func textCell(text string) string {
	text = printable.Lines(brief.Clip(text, maxCell))
	if len(text) > maxCell { // spelling out control characters made it grow
		text = brief.Clip(text, maxCell)
	}
	start := strings.TrimSpace(text)
	if strings.IndexAny(start, "=+-@＝＋－＠") == 0 && !signedNumber().MatchString(text) || strings.HasPrefix(text, "\t") {
		return "'" + text
	}
	return text
}
