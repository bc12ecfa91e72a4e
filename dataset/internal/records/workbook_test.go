package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func TestWorkbook(t *testing.T) {
	fill := func(book *excelize.File, sheet string, rows ...[]any) error {
		_, err := book.NewSheet(sheet)
		for i, row := range rows {
			err = cmp.Or(err, book.SetSheetRow(sheet, fmt.Sprint("B", i+1), &row))
		}
		return err
	}
	header := []any{"ID", "text"}
	for name, c := range map[string]struct {
		build func(*excelize.File) error
		want  []string
		fault string
	}{
		"titles, gaps and kinds of cell": {build: func(b *excelize.File) error {
			return fill(b, "Sheet1", []any{"Text"}, nil, header, []any{7, "a\nb", "a note"}, nil, []any{"007"},
				[]any{time.Date(2024, 2, 3, 0, 0, 0, 0, time.UTC), 0.1 + 0.2})
		}, want: []string{`line 4: ="" ID="7" text="a\nb"`, `line 6: ="" ID="007" text=""`, `line 7: ="" ID="2024-02-03" text="0.3"`}},
		"merged cells": {build: func(b *excelize.File) error {
			return errors.Join(fill(b, "Sheet1", header, []any{1, "a"}, []any{2}, []any{"note"}),
				b.MergeCell("Sheet1", "C2", "C3"), b.MergeCell("Sheet1", "B4", "C4"))
		}, want: []string{`line 2: ="" ID="1" text="a"`, `line 3: ="" ID="2" text="a"`, `line 4: ="" ID="note" text=""`}},
		"notes and a hidden sheet": {build: func(b *excelize.File) error {
			return errors.Join(fill(b, "Sheet1", []any{"text", "is the passage"}), fill(b, "Old", header, []any{1, "old"}),
				fill(b, "New", header, []any{1, "new"}), b.SetSheetVisible("Old", false))
		}, want: []string{`line 2: ="" ID="1" text="new"`}},
		"two tables": {build: func(b *excelize.File) error {
			return errors.Join(fill(b, "A", header, []any{1, "a"}), fill(b, "B", header, []any{1, "b"}))
		}, fault: `"A" and "B" both hold a table`},
		"a formula with no value": {build: func(b *excelize.File) error {
			const path = "xl/worksheets/sheet1.xml" // as openpyxl writes it, and this library cannot
			b.Sheet.Delete(path)
			b.Pkg.Store(path, []byte(`<worksheet xmlns="`+excelize.NameSpaceSpreadSheet.Value+`"><sheetData>
				<row r="1"><c r="B1" t="str"><v>text</v></c></row>
				<row r="2"><c r="A2"><v>1</v></c><c r="B2"><f>1+1</f><v/></c></row></sheetData></worksheet>`))
			return nil
		}, fault: "line 2: cell B2 holds the formula =1+1"},
		"other columns": {build: func(b *excelize.File) error { return fill(b, "Sheet1", []any{"a", "b"}) }, fault: "a, b"},
		"nothing":       {build: func(*excelize.File) error { return nil }, fault: "the file is empty"},
	} {
		book := excelize.NewFile()
		var file strings.Builder
		if err := errors.Join(c.build(book), book.Write(&file), book.Close()); err != nil {
			t.Fatal(name, err)
		}
		got, err := list("a.XLSX", strings.NewReader(file.String()), textColumns)
		if !slices.Equal(got, c.want) || (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
