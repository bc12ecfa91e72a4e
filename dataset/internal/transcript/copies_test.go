package transcript

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"contextbench/internal/need"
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

func TestACallThatSeveralFormatsHoldCountsOnce(t *testing.T) {
	own := lines(link(1, 0, says("go")), link(2, 1, calls("m", "a", 1)), link(3, 2, result("a", "A")), link(4, 3, words("done")))
	trajectory := func(at time.Time, text string) string {
		step := fmt.Sprintf(`{"source":"agent","timestamp":%q,"metrics":{"prompt_tokens":100,"completion_tokens":1},`, at.Format(time.RFC3339))
		return `{"schema_version":"ATIF-v1.7","steps":[{"source":"user","message":"go"},` +
			step + `"tool_calls":[{"tool_call_id":"a","function_name":"Read"}]},` + step + `"message":"` + text + `"}]}`
	}
	wantSteps(t, folder(t, "s.jsonl", own, "trajectory.json", trajectory(noon, "done")), "go > a", "go | a | a=A > done")
	for other, want := range map[string]int{trajectory(noon, "failed"): 3, trajectory(noon.Add(time.Hour), "done"): 4} {
		if got := len(stepsOf(t, folder(t, "s.jsonl", own, "trajectory.json", other))); got != want {
			t.Errorf("%s: %d steps, want %d", other, got, want)
		}
	}
	recorded := `{"path":"/v1/messages","timestamp":"2026-03-01T12:00:01Z","body":{"system":"rules","messages":[{"role":"user","content":"go"}]},` +
		`"response":{"content":[{"type":"tool_use","id":"a","name":"Read","input":{}}],"usage":{"input_tokens":100,"output_tokens":1}}}`
	wantSteps(t, folder(t, "s.jsonl", own, "calls.jsonl", lines(recorded)), "rules | go > a", "", "go | a | a=A > done")
}

func TestATrialOfHarborHasItsKnownBill(t *testing.T) {
	log := readFolder(t, need.Shared(t, "traffic", "corpus", "lwhere1314+Harness-TrajecDebug", "harbor-trial"))
	if steps, usd := billOf(t, log, true); steps != 10 || math.Abs(usd-0.238383) > 1e-6 || len(log.Skipped) > 0 {
		t.Errorf("%d steps for $%f, and %v skipped", steps, usd, log.Skipped)
	}
}
