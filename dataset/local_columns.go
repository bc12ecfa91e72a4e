package dataset

import (
	"slices"
	"strings"

	"contextbench/dataset/internal/records"
)

// dataFrameRows returns the rows of a table in the form that pandas' to_json writes by default, as in
// {"context": {"0": …, "1": …}, "question": {"0": …, "1": …}}. It returns nil for any other record.
func dataFrameRows(columns records.Fields) (rows []records.Fields) {
	var index records.Fields
	for _, column := range columns {
		cells := records.Members(column.Value)
		if index == nil {
			index, rows = cells, make([]records.Fields, len(cells))
		}
		sameNumber := func(a, b records.Field) bool { return a.Name == b.Name && strings.Trim(a.Name, "0123456789") == "" }
		if len(cells) == 0 || !slices.EqualFunc(cells, index, sameNumber) {
			return nil
		}
		for i, cell := range cells {
			rows[i] = append(rows[i], records.Field{Name: column.Name, Value: cell.Value})
		}
	}
	return rows
}

// mayBeColumns reports whether a record may be a whole table in some other form, since it has no text or number of its own.
func mayBeColumns(fields records.Fields) bool {
	return len(fields) > 1 && !slices.ContainsFunc(fields, func(f records.Field) bool { return !records.IsList(f.Value) && !records.IsObject(f.Value) })
}

const columnsHint = `if this is a whole table, write one object for each row, as pandas does with to_json(orient="records")`
