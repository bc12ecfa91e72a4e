package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"contextbench/core"
	"contextbench/report/internal/brief"
)

// Widths in columns: past maxWidth a further table is split, and past textWidth a sentence is wrapped.
const maxWidth, textWidth = 120, 100

func table(r *core.Result) string {
	w, b := &strings.Builder{}, brief.Of(r, brief.Private)
	w.WriteString("# Evaluation Results\n\n")
	writeNotes(w, strings.TrimSpace(b.Decision.Title+" "+b.Decision.Reason))
	writeList(w, b.Decision.Details)
	writeNotes(w, b.Advice)
	for _, warning := range b.Warnings {
		writeNotes(w, warning)
	}
	if writeSection(w, b.Against); len(b.Against.Rows) > 0 {
		w.WriteString("## This run\n\n")
	}
	summary := b.Summary
	summary.Header = summary.Keys
	layOut(summary).write(w)

	var splits, sentences []string
	for _, split := range b.Spend {
		splits = append(splits, split.Title+": "+split.Text)
	}
	for _, sentence := range b.Sentences {
		sentences = append(sentences, sentence.System+": "+sentence.Text)
	}
	if writeListSection(w, "Where the baseline's money goes", splits); len(splits) > 0 {
		w.WriteString("## Systems\n\n")
	}
	writeList(w, sentences)
	writeNotes(w, append([]string{summary.Legend}, summary.Notes...)...)
	writeListSection(w, "Findings", b.Findings)
	for _, t := range []brief.Table{b.Counts, b.Comparisons, b.Intervals, b.Cost, b.Memory, b.Streaming, b.Datasets, b.Categories, b.Other} {
		writeSection(w, t)
	}
	fmt.Fprintf(w, "*%s*\n", b.Extent)
	return w.String()
}

func writeListSection(w *strings.Builder, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "## %s\n\n", markdown(title))
		writeList(w, lines)
	}
}

func writeSection(w *strings.Builder, t brief.Table) {
	if len(t.Rows) == 0 {
		return
	}
	fmt.Fprintf(w, "## %s\n\n", markdown(t.Title))
	for _, part := range layOut(t).split() {
		part.write(w)
	}
	writeNotes(w, t.Notes...)
}

func writeList(w *strings.Builder, lines []string) { writeLines(w, "- ", lines) }

func writeNotes(w *strings.Builder, notes ...string) {
	writeLines(w, "", slices.DeleteFunc(slices.Clone(notes), func(note string) bool { return note == "" }))
}

// writeLines wraps each line after its bullet, though never before a word that would open a Markdown block.
func writeLines(w *strings.Builder, bullet string, lines []string) {
	for _, line := range lines {
		used := 0
		for i, word := range strings.Split(markdownLine(line), " ") {
			gap, width := " ", cells.StringWidth(word)
			if i == 0 {
				gap = bullet
			} else if used+1+width > textWidth && word != "" && !opensBlock(word+" ") {
				gap, used = "\n"+strings.Repeat(" ", len(bullet)), -1
			}
			w.WriteString(gap + word)
			used += len(gap) + width
		}
		w.WriteByte('\n')
	}
	if len(lines) > 0 {
		w.WriteByte('\n')
	}
}

// A grid is a table's columns. Each holds its heading, its rule and its cells, all padded to one width.
type grid [][]string

// cells measures text in the same way under every locale.
var cells = runewidth.Condition{StrictEmojiNeutral: true}

func layOut(t brief.Table) grid {
	var g grid
	for i, heading := range t.Header {
		column := []string{markdown(heading), "---"}
		for _, row := range t.Rows {
			column = append(column, markdown(row[i]))
		}
		width := 0
		for _, cell := range column {
			width = max(width, cells.StringWidth(cell))
		}
		fill, end := cells.FillLeft, ":"
		if i == 0 {
			fill, end = cells.FillRight, "-"
		}
		for j, cell := range column {
			column[j] = " " + fill(cell, width) + " "
		}
		column[1] = strings.Repeat("-", width+1) + end
		g = append(g, column)
	}
	return g
}

// split divides the columns among grids that fit maxWidth, each led by the first column.
func (g grid) split() []grid {
	var parts []grid
	used := maxWidth
	for _, column := range g[1:] {
		width := len(column[1]) + 1
		if used+width > maxWidth {
			parts, used = append(parts, grid{g[0]}), len(g[0][1])+2
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], column)
		used += width
	}
	return parts
}

func (g grid) write(w *strings.Builder) {
	for line := range g[0] {
		for _, column := range g {
			w.WriteString("|" + column[line])
		}
		w.WriteString("|\n")
	}
	w.WriteByte('\n')
}
