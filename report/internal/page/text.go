package page

import (
	"html/template"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"

	"contextbench/core"
	"contextbench/internal/printable"
	"contextbench/report/internal/brief"
)

// name is a short text on one line.
func name(text string) string { return printable.Line(brief.Clip(text, maxID)) }

// plainOf returns the function that prints a line of r's page. It isolates the names that read from right to left,
// which would else take the numbers and names around them along.
func plainOf(r *core.Result) func(string) string {
	var names, pairs []string
	for _, system := range brief.Systems(r) {
		names = append(names, printable.Line(system.Name))
	}
	for _, dataset := range r.Config.Datasets {
		names = append(names, printable.Line(dataset.Name))
	}
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	for _, name := range names {
		if strings.ContainsFunc(name, rightToLeft) {
			pairs = append(pairs, name, "\u2068"+name+"\u2069")
		}
	}
	isolate := strings.NewReplacer(pairs...)
	return func(text string) string { return isolate.Replace(printable.Line(text)) }
}

func rightToLeft(r rune) bool {
	properties, _ := bidi.LookupRune(r)
	return r > unicode.MaxLatin1 && (properties.Class() == bidi.R || properties.Class() == bidi.AL)
}

// breakPoints are where a name may wrap. A comma before a digit is a part of a number.
var breakPoints = regexp.MustCompile(`([:=_/]+)|(,)(\pL)`)

// breakable lets the names in a text wrap after their punctuation, so that they need not break within a number.
func breakable(text string) template.HTML {
	return template.HTML(breakPoints.ReplaceAllString(template.HTMLEscapeString(text), "$1$2<wbr>$3"))
}

// sheets splits a table that is too wide for paper into several with the same first column. It is nil for one that fits.
func sheets(t brief.Table) (parts []brief.Table) {
	const page, padding, widestName = 100, 2, 26 // in characters
	width := func(column int) (most int) {
		for _, word := range strings.FieldsFunc(t.Header[column], func(r rune) bool { return strings.ContainsRune(" :,=_/", r) }) {
			most = max(most, min(columns(word)+1, widestName))
		}
		for _, row := range t.Rows {
			most = max(most, min(columns(row[column]), widestName))
		}
		return most + padding
	}
	for start := 1; start < len(t.Header); {
		end, used := start+1, width(0)+width(start)
		for ; end < len(t.Header) && used+width(end) <= page; end++ {
			used += width(end)
		}
		cut := func(row []string) []string { return slices.Concat(row[:1], row[start:end]) }
		part := brief.Table{Header: cut(t.Header)}
		for _, row := range t.Rows {
			part.Rows = append(part.Rows, cut(row))
		}
		parts, start = append(parts, part), end
	}
	if len(parts) < 2 {
		return nil
	}
	return parts
}

// shade turns a printed score into a class from s0 to s9. Any other cell has none.
func shade(cell string) string {
	switch {
	case cell == "1.0000":
		return "s9"
	case len(cell) == len("0.0000") && strings.HasPrefix(cell, "0."):
		return "s" + cell[2:3]
	}
	return ""
}

// A grid is a table as the layout draws it. Shaded colours its scores.
type grid struct {
	brief.Table
	Shaded bool
}

// Sheets returns the parts in which g is printed, or nil if it is printed whole.
func (g grid) Sheets() (parts []grid) {
	for _, part := range sheets(g.Table) {
		parts = append(parts, grid{part, g.Shaded})
	}
	return parts
}
