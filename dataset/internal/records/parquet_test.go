package records

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

var nested = Columns{"ID": nil, "score": nil, "day": nil, "context": nil, "answers": nil, "counts": nil}

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestParquet(t *testing.T) {
	for _, name := range []string{"element.parquet", "item.parquet"} {
		for _, c := range []struct {
			columns Columns
			want    []string
		}{
			{nested, []string{
				`row 1: id=9223372036854775809 score=5.0 day="2024-03-05" ` +
					`context={"title":["Köln",null],"sentences":[["a","b"],[]]} ` +
					`answers=[{"text":"x","exact":true},null,{"text":null,"exact":false}] counts={"z":1,"a":null}`,
				`row 2: id=2 score=null day=null context=null answers=[] counts={}`,
				`row 3: id=3 score=null day=null context={"title":[null],"sentences":null} answers=null counts=null`,
			}},
			{Columns{"answers": {"exact": nil}}, []string{
				`row 1: answers=[{"exact":true},null,{"exact":false}]`, `row 2: answers=[]`, `row 3: answers=null`,
			}},
		} {
			got, err := list(name, bytes.NewReader(fixture(t, name)), c.columns)
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", name, err, diff)
			}
		}
	}
}

func firstError[T any](t *testing.T) string {
	for _, err := range Read[T]("a.parquet", bytes.NewReader(fixture(t, "item.parquet"))) {
		if err != nil {
			return err.Error()
		}
	}
	return ""
}

func TestParquetColumns(t *testing.T) {
	type misspelt struct {
		Context struct {
			Titles []string `json:"titles"`
		} `json:"context"`
	}
	type foreign struct {
		Passage string `json:"passage"`
	}
	type timed struct {
		Seen int64 `json:"seen"`
	}
	for got, want := range map[string]string{
		firstError[misspelt](t): `a.parquet, row 1: column "context.titles" is missing`,
		firstError[foreign](t):  "the names that are read are passage",
		firstError[timed](t):    `column "seen": the type TIMESTAMP`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDamagedParquet(t *testing.T) {
	data, refused := fixture(t, "element.parquet"), 0
	for i := 0; i < len(data); i += 3 {
		damaged := bytes.Clone(data)
		damaged[i] ^= 0x15
		if _, err := list("a.parquet", bytes.NewReader(damaged), nested); err != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

// prose returns text that has both repeats and stretches of noise.
func prose(r *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "word%d %s%x ", r.IntN(300), strings.Repeat("ab", r.IntN(40)), r.Uint64())
	}
	return text.String()
}

func TestParquetDocuments(t *testing.T) {
	type row struct {
		Plain  *string  `parquet:"plain,plain" json:"plain"`
		Shared string   `parquet:"shared,dict" json:"shared"`
		List   []string `parquet:"list,list" json:"list"` // lengths first, by default
	}
	r := rand.New(rand.NewPCG(1, 2))
	var rows []row
	for i := range 8 {
		text := prose(r, 200_000)
		rows = append(rows, row{&text, text, []string{text, ""}}, row{nil, text, []string{}})
		rows[i].Shared += "."
	}
	for i, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd} {
		var file bytes.Buffer
		if err := parquet.Write(&file, rows, parquet.Compression(codec), parquet.DataPageVersion(1+i%2)); err != nil {
			t.Fatal(err)
		}
		opened, err := openParquet(bytes.NewReader(file.Bytes()))
		if err != nil {
			t.Fatal(err)
		}
		var got []row
		for row, err := range Read[row]("a.parquet", bytes.NewReader(file.Bytes())) {
			if err != nil {
				t.Fatalf("%s: %v", codec, err)
			}
			got = append(got, row)
		}
		if !cmp.Equal(got, rows) {
			t.Errorf("%s: the rows differ", codec)
		}
		first := opened.Metadata().RowGroups[0].Columns[0].MetaData
		file.Bytes()[first.DataPageOffset+first.TotalCompressedSize-100]++
		if _, err := list("a.parquet", bytes.NewReader(file.Bytes()), nil); err == nil {
			t.Errorf("%s: a changed byte was not noticed", codec)
		}
	}
}
