package records

import "io"

// ParquetColumns returns the names of a Parquet file's columns, so that a caller can choose among them. It returns
// nil for another format, and for a damaged file, whose fault [All] reports.
func ParquetColumns(name string, data *io.SectionReader) (columns []string) {
	if _, extension := Split(name); extension != ".parquet" {
		return nil
	}
	_ = guard(func() error {
		file, err := openParquet(io.NewSectionReader(data, 0, data.Size()))
		if err != nil {
			return err
		}
		for _, column := range file.Root().Columns() {
			columns = append(columns, column.Name())
		}
		return nil
	})
	return columns
}
