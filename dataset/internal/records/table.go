package records

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// maxTitleLines is how many lines may come before the header.
	maxTitleLines = 30
	// The first line with enoughColumns chosen columns is the header. The search stops there, because a cell further
	// down may itself hold a table.
	enoughColumns = 2
	// maxCells is the most cells in a row. The parser takes some 50 bytes for each, even an empty one.
	maxCells = 100_000
)

// A dialect is how a table is written.
type dialect struct {
	separator rune
	padded    bool // a space follows each separator
}

func (d dialect) reader(r io.Reader) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.TrimLeadingSpace = d.separator, d.padded
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true // for a quote inside a plain cell; checkQuotes refuses the rest
	return reader
}

// readTable reads CSV or TSV.
func readTable(s *stream, r io.Reader) error {
	text, err := OpenText(s.File, r)
	if err != nil {
		return err
	}
	buffered := bufio.NewReaderSize(text, bufferSize)
	head, err := buffered.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return readError(err)
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return nil
	}
	dialect, offset, err := findHeader(s, head)
	if err != nil {
		return err
	}
	w := &window{r: buffered, line: 1 + bytes.Count(head[:offset], []byte("\n"))}
	if _, err := buffered.Discard(offset); err != nil {
		return err
	}
	s.cells = true
	reader := dialect.reader(&cellCounter{Reader: w, dialect: dialect, atStart: true})
	var header []string
	for {
		cells, err := reader.Read()
		w.skip("\r\n")
		s.Line = w.line
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		raw := w.upTo(reader.InputOffset())
		if err := checkRecord(raw); err != nil {
			return err
		}
		if err := dialect.checkQuotes(raw, cells); err != nil {
			return err
		}
		w.drop(len(raw))
		switch {
		case header == nil:
			header = withoutBlankEnd(cells)
		case len(withoutBlankEnd(cells)) == 0:
		default:
			if err := sendRow(s, header, cells); err != nil {
				return err
			}
		}
	}
}

func sendRow(s *stream, header, cells []string) error {
	if len(cells) < len(header) || len(withoutBlankEnd(cells)) > len(header) {
		return fmt.Errorf("the header has %d columns and this row has %d: put double quotes around any cell that "+
			"holds the separator or a line break, and remove notes or a Markdown fence from below the table", len(header), len(cells))
	}
	if slices.Equal(cells[:len(header)], header) {
		return nil // tables joined end to end repeat their header
	}
	for i, name := range header {
		values, err := appendQuoted(s.values, cells[i])
		if err != nil {
			return err
		}
		s.add(strings.TrimSpace(name), values)
	}
	return s.send()
}

func withoutBlankEnd(cells []string) []string {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// findHeader finds the line of head and the separator that give the most chosen columns.
func findHeader(s *stream, head []byte) (best dialect, offset int, err error) {
	separators, most := ",;\t|", 0
	if _, extension := Split(s.File); extension == ".tsv" {
		separators = "\t,;|"
	}
	for start, n := 0, 0; start < len(head) && n <= maxTitleLines && most < enoughColumns; n++ {
		for _, separator := range separators {
			d := dialect{separator: separator}
			cells, _ := d.reader(bytes.NewReader(head[start:])).Read() // a lazy reader of bytes meets no error
			if separator != '\t' && len(cells) > 1 && strings.HasPrefix(cells[1], " ") {
				d.padded = true
				cells, _ = d.reader(bytes.NewReader(head[start:])).Read()
			}
			if found := s.columns.count(cells); found > most {
				most, best, offset = found, d, start
			}
		}
		line, _, _ := bytes.Cut(head[start:], []byte("\n"))
		start += len(line) + 1
	}
	if most > 0 {
		return best, offset, nil
	}
	s.Line = 1
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if !isText(first) {
		return best, 0, errNotText
	}
	return best, 0, noColumns([]string{string(bytes.TrimSpace(first))})
}

// A cellCounter is a reader that stops at a row of over maxCells cells, before the parser has split it.
type cellCounter struct {
	io.Reader
	dialect
	separators int
	// atStart is set where a quote would open a quoted stretch: at the start of a cell, or just after one has closed.
	atStart, quoted bool
}

func (c *cellCounter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for _, b := range p[:n] {
		switch {
		case c.quoted:
			c.quoted = b != '"'
		case b == '"' && c.atStart:
			c.quoted = true
		case b == '\n':
			c.separators, c.atStart = 0, true
		case rune(b) == c.separator:
			if c.separators, c.atStart = c.separators+1, true; c.separators >= maxCells {
				return 0, fmt.Errorf("the row is over the limit of %d cells", maxCells)
			}
		case b != ' ' || !c.padded:
			c.atStart = false
		}
	}
	return n, err
}

// checkQuotes refuses a row in which a cell opens with a quote and is not quoted properly. Such a cell would lose its
// quotes, or swallow the rows below.
func (d dialect) checkQuotes(raw []byte, cells []string) error {
	rest := strings.ReplaceAll(string(raw), "\r\n", "\n")
	for i, cell := range cells {
		if d.padded {
			rest = strings.TrimLeft(rest, " \t")
		}
		if strings.HasPrefix(rest, `"`) {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		after, ok := strings.CutPrefix(rest, cell)
		if !ok {
			return fmt.Errorf("cell %d opens with a double quote that does not close it: put double quotes around "+
				"the whole cell, and write each one inside it twice", i+1)
		}
		rest = strings.TrimPrefix(after, string(d.separator))
	}
	return nil
}
