package report

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"contextbench/core"
	"contextbench/report/internal/brief"
)

// Widths in columns: past maxWidth a further table is split, and past textWidth a sentence is wrapped.
const maxWidth, textWidth = 120, 100

func table(r *core.Result) string {
	w, d := &strings.Builder{}, brief.Of(r, brief.Private)
	w.WriteString("# Evaluation Results\n\n")
	for _, paragraph := range append([]string{d.Conclusion}, d.Warnings...) {
		if paragraph != "" {
			writeNotes(w, paragraph)
		}
	}
	layOut(d.Summary).write(w)
	var sentences []string
	for _, sentence := range d.Sentences {
		sentences = append(sentences, sentence.System+": "+sentence.Text)
	}
	writeList(w, sentences)
	writeNotes(w, d.Summary.Notes...)
	writeSection(w, d.Against)
	if len(d.Findings) > 0 {
		w.WriteString("## Findings\n\n")
		writeList(w, d.Findings)
	}
	for _, t := range []brief.Table{d.Counts, d.Comparisons, d.Intervals, d.Cost, d.Memory, d.Streaming, d.Datasets, d.Categories, d.Other} {
		writeSection(w, t)
	}
	fmt.Fprintf(w, "*%s*\n", d.Extent)
	return w.String()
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

func writeNotes(w *strings.Builder, notes ...string) { writeLines(w, "", notes) }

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

// split deals the columns out to grids that fit maxWidth, each led by the first column.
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
