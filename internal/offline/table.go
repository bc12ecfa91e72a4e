package offline

import (
	"regexp"
	"slices"
	"strings"
)

// Some proxies turn JSON into a table. A model reads that as well, so the offline model must not count it as a loss.

var cellBreak = regexp.MustCompile(`[,|\t]`)

func cells(line string) []string { return cellBreak.Split(strings.TrimSpace(line), -1) }

// tableAround returns the range of the lines next to lines[at] that have as many cells as it has.
func tableAround(lines []string, at int) (top, bottom int) {
	width := len(cells(lines[at]))
	joined := func(i int) bool { // lines i-1 and i
		return width > 1 && strings.HasSuffix(lines[i-1], "\n") && len(cells(lines[i-1])) == len(cells(lines[i]))
	}
	for top = at; top > 0 && joined(top); top-- {
	}
	for bottom = at + 1; bottom < len(lines) && joined(bottom); bottom++ {
	}
	return top, bottom
}

// askedCell returns the cell of the best-scored row in a column that the question names without giving its value.
func askedCell(table []string, scores []float64, asked terms) string {
	if len(table) < 2 || slices.Max(scores[1:]) == 0 {
		return ""
	}
	row := cells(table[1+slices.Index(scores[1:], slices.Max(scores[1:]))])
	for i, heading := range cells(table[0]) {
		name, _, _ := strings.Cut(heading[strings.LastIndex(heading, "{")+1:], ":") // as in [3]{id:int,town:string}
		if name = strings.ReplaceAll(name, "_", " "); !commonWords.covers(name) && asked.covers(name) && !asked.covers(row[i]) {
			return strings.TrimSpace(row[i])
		}
	}
	return ""
}
