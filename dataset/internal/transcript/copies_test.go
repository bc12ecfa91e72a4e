package transcript

import (
	"fmt"
	"strings"
	"testing"
)

func TestCopiesOfALogCountOnce(t *testing.T) {
	recorded := func(second int, text, failure string) string {
		return fmt.Sprintf(`{"format":"context-bench recording","version":1}`+"\n"+`{"time":"2026-03-01T12:00:0%dZ","path":"/chat/completions",`+
			`"api":"chat","error":%q,"known":0,"prompt":[{"new":null},{"new":{}},{"new":{"role":"user","content":%q}}]}`, second, failure, text)
	}
	turn := func(text string, calls int) string {
		return fmt.Sprintf(`{"source":"user","message":%q},{"source":"agent","message":"ok","llm_call_count":%d}`, text, calls)
	}
	trajectory := func(turns ...string) string {
		return lines(`{"schema_version":"ATIF-v1.7","steps":[` + strings.Join(turns, ",") + `]}`)
	}
	const unknown = `{"model":"m","prompt":"an older protocol"}`
	for name, test := range map[string]struct {
		write   func(...string) string
		entries []string // a step, a skipped call, the first again, and another
		steps   int
	}{
		"recording": {lines, []string{recorded(1, "a", ""), recorded(2, "b", "cut"), recorded(3, "a", ""), recorded(4, "c", "")}, 3},
		"bodies":    {lines, []string{chat("a"), unknown, chat("a"), chat("a", "A", "b")}, 3},
		"ATIF":      {trajectory, []string{turn("a", 1), turn("b", 2), turn("a", 1), turn("c", 1)}, 4},
	} {
		whole := test.write(test.entries...)
		want := stepsOf(t, folder(t, "log.jsonl", whole))
		for n := range test.entries {
			for _, other := range []string{"backup/log.jsonl", "old/log.jsonl"} { // before and after
				log := folder(t, "log.jsonl", whole, other, test.write(test.entries[:n+1]...))
				got := stepsOf(t, log)
				if len(got) != test.steps || len(log.Skipped) != 1 || got[len(got)-1].Group != want[len(want)-1].Group {
					t.Errorf("%s with %d entries in %s: %d steps, %d skipped", name, n+1, other, len(got), len(log.Skipped))
				}
			}
		}
	}
}

func TestRequestsAreCopiesOnlyWhereTheLogShowsIt(t *testing.T) {
	with := func(member string) string { return "{" + member + "," + chat("a")[1:] }
	trajectory := func(id string) string {
		return `{"schema_version":"ATIF-v1.7","session_id":"` + id + `","steps":[{"source":"agent","message":"ok"}]}`
	}
	for name, test := range map[string]struct {
		a, b  string
		steps int
	}{
		"other times":         {with(`"time":1`), with(`"time":2`), 2},
		"other ids":           {with(`"id":"1"`), with(`"id":"2"`), 2},
		"other sessions":      {trajectory("1"), trajectory("2"), 2},
		"twice in each file":  {lines(trajectory("1"), trajectory("1")), lines(trajectory("1"), trajectory("1")), 2},
		"twice in one file":   {with(`"time":1`), lines(with(`"time":1`), with(`"time":1`)), 2},
		"files that overlap":  {lines(with(`"time":1`), with(`"time":2`)), lines(with(`"time":2`), with(`"time":3`)), 3},
		"files that go apart": {lines(chat("a"), chat("b")), lines(chat("a"), chat("c")), 4},
	} {
		if got := len(stepsOf(t, folder(t, "a.jsonl", test.a, "b.jsonl", test.b))); got != test.steps {
			t.Errorf("%s: %d steps, want %d", name, got, test.steps)
		}
	}
}

func TestCodexSkipsACopiedCallOnce(t *testing.T) {
	text := lines(codexHead, spoken("user", "go"), spoken("assistant", "one"), tokenCount(10, 10), tokenCount(20, 30))
	log := folder(t, "r.jsonl", text, "old/r.jsonl", text)
	wantSteps(t, log, "rules | go > one")
	wantSkipped(t, log, "calls whose reply the log lacks")
}
