package dataset

import (
	"strings"
	"testing"
)

func TestATableAsPandasWritesIt(t *testing.T) {
	const columns = `{"context":{"0":"c","7":["d","e"]},"question":{"0":"q","7":"r"},"answer":{"0":1,"7":null}}`
	got, err := readTwice(t, writeLocal(t, "frame.json", columns), Options{})
	if err != nil || len(got) != 2 || got[0].Answers[0] != "1" || got[1].Question != "r" || len(got[1].Passages) != 2 || got[1].Answers != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, other := range []string{
		strings.NewReplacer(`"0"`, `"a"`, `"7"`, `"b"`).Replace(columns),
		`{"context":["c","d"],"question":["q","r"]}`,
		`{"columns":["context","question"],"index":[0],"data":[["c","q"]]}`,
		`{"0":{"context":"c","question":"q"},"1":{"context":"d","question":"r"}}`,
	} {
		if _, err := readTwice(t, writeLocal(t, "frame.json", other), Options{}); err == nil || !strings.Contains(err.Error(), `orient="records"`) {
			t.Errorf("%s: %v", other, err)
		}
	}
}
