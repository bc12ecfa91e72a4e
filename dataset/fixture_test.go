package dataset

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"contextbench/dataset/internal/hub/hubtest"
)

// serveFixture serves contents as the files of spec, in their order. Parquet is given as JSON Lines.
func serveFixture(t *testing.T, spec string, o hubtest.Options, contents ...string) {
	t.Helper()
	b, config, err := Find(spec)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for i, file := range b.files(cmp.Or(config, b.Default)) {
		data := []byte(contents[min(i, len(contents)-1)])
		if strings.HasSuffix(file.Path, ".parquet") {
			data = asParquet(t, data)
		} else if file.member != "" {
			data = asZip(t, file.member, data)
		}
		path := filepath.Join(dir, file.Repo.Name, url.PathEscape(cmp.Or(file.Repo.Branch, "main")), file.Path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	hubtest.Serve(t, dir, o)
}

func asZip(t *testing.T, member string, data []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, err := archive.Create(member)
	if err == nil {
		_, err = w.Write(data)
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// asParquet takes the schema from the first row, and from the first item of each list.
func asParquet(t *testing.T, lines []byte) []byte {
	var out bytes.Buffer
	var writer *parquet.GenericWriter[any]
	for decoder := json.NewDecoder(bytes.NewReader(lines)); decoder.More(); {
		var row map[string]any
		if err := decoder.Decode(&row); err != nil {
			t.Fatal(err)
		}
		if writer == nil {
			writer = parquet.NewGenericWriter[any](&out, parquet.NewSchema("row", nodeFor(row)))
		}
		if _, err := writer.Write([]any{keepZeros(row)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func nodeFor(value any) parquet.Node {
	switch value := value.(type) {
	case map[string]any:
		group := parquet.Group{}
		for name, member := range value {
			group[name] = parquet.Optional(nodeFor(member))
		}
		return group
	case []any:
		return parquet.List(nodeFor(append(value, "")[0]))
	case float64:
		return parquet.Int(64)
	case bool:
		return parquet.Leaf(parquet.BooleanType)
	}
	return parquet.String()
}

// keepZeros puts a row's numbers behind pointers, since the writer takes a plain 0 for null.
func keepZeros(row map[string]any) any {
	for name, value := range row {
		if number, ok := value.(float64); ok {
			row[name] = new(int64(number))
		}
	}
	return row
}
