package records

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/xuri/excelize/v2"
)

// maxWorkbook is the most bytes that a workbook may unpack to. The library holds much of one in memory.
const maxWorkbook = 256 << 20

// readWorkbook reads the one sheet of an .xlsx file that holds a table. Cells are text, as the sheet shows them.
func readWorkbook(s *stream, r io.Reader) error {
	book, err := excelize.OpenReader(io.LimitReader(r, maxWorkbook),
		excelize.Options{UnzipSizeLimit: maxWorkbook, ShortDatePattern: "yyyy-mm-dd"})
	if book != nil {
		defer book.Close()
	}
	if err != nil {
		return fmt.Errorf("cannot be read as an .xlsx workbook of up to %d MB unpacked, with no password (%w): "+
			"save its sheet as CSV UTF-8", maxWorkbook>>20, err)
	}
	sheet, err := findSheet(book, s.columns)
	if err != nil {
		return err
	}
	s.cells = true
	var above []string
	for cells, err := range sheet.rows() {
		if s.Line++; err != nil {
			return err
		}
		// Cells to the right of the table are only notes. Unlike in CSV, a cell's text cannot spill into the next cell.
		cells = append(cells, make([]string, len(sheet.header))...)[:len(sheet.header)]
		if s.Line <= sheet.headerRow || len(withoutBlankEnd(cells)) == 0 {
			continue
		}
		for i, name := range sheet.header {
			if _, chosen := s.columns.choose(name); chosen && cells[i] == "" {
				if cells[i], err = sheet.shownInEmptyCell(i, s.Line, above); err != nil {
					return err
				}
			}
		}
		if err := sendRow(s, sheet.header, cells); err != nil {
			return err
		}
		above = cells
	}
	return nil
}

type sheet struct {
	book      *excelize.File
	name      string
	header    []string
	headerRow int // from 1
	known     int // how many chosen columns the header has
}

// findSheet returns the visible sheet whose header fits best, so that a sheet of notes does no harm.
func findSheet(book *excelize.File, columns Columns) (best sheet, err error) {
	var tied string
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		next := sheet{book: book, name: name}
		if err := next.findHeader(columns); err != nil {
			return best, fmt.Errorf("sheet %q: %w", name, err)
		}
		if known := min(next.known, enoughColumns); known > min(best.known, enoughColumns) || best.header == nil {
			best, tied = next, ""
		} else if known == min(best.known, enoughColumns) {
			tied = name
		}
	}
	switch {
	case best.header == nil:
		return best, errors.New("the file is empty")
	case best.known == 0:
		return best, noColumns(best.header)
	case tied != "":
		return best, fmt.Errorf("the sheets %q and %q both hold a table: hide all but one, or give each a file", best.name, tied)
	}
	return best, nil
}

// findHeader takes the row with the most chosen columns, or else the first that is not blank.
func (t *sheet) findHeader(columns Columns) error {
	row := 0
	for cells, err := range t.rows() {
		if row++; err != nil || row > maxTitleLines+1 || t.known >= enoughColumns {
			return err
		}
		cells = withoutBlankEnd(cells)
		if known := columns.count(cells); known > t.known || t.header == nil && len(cells) > 0 {
			t.header, t.headerRow, t.known = cells, row, known
		}
	}
	return nil
}

// rows streams every row, blank ones too.
func (t sheet) rows() iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		rows, err := t.book.Rows(t.name)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			if !yield(rows.Columns()) {
				return
			}
		}
		if err := rows.Error(); err != nil {
			yield(nil, err)
		}
	}
}

// shownInEmptyCell returns what a spreadsheet shows in a cell that is stored as empty. If the cell is merged with the one
// above, that is the text above. A formula whose value has not been calculated is an error. column counts from 0.
func (t sheet) shownInEmptyCell(column, row int, above []string) (string, error) {
	cell, err := excelize.CoordinatesToCellName(column+1, row)
	if err != nil {
		return "", err
	}
	shown, err := t.book.GetCellValue(t.name, cell)
	if err != nil || shown != "" && above != nil && shown == above[column] {
		return shown, err
	}
	formula, _ := t.book.GetCellFormula(t.name, cell) // GetCellValue has found the sheet and the cell
	if kind, _ := t.book.GetCellType(t.name, cell); shown == "" && formula != "" && kind != excelize.CellTypeFormula {
		return "", fmt.Errorf("cell %s holds the formula =%.40s and no value: open the file in a spreadsheet and save it, "+
			"or store the cell as text", cell, formula)
	}
	return "", nil
}
