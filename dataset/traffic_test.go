package dataset

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/internal/recording"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// session is a log of Claude Code with two steps, on a day of March.
func session(day int) (log string) {
	for i, role := range []string{"user", "assistant", "user", "assistant"} {
		log += fmt.Sprintf(`{"type":%q,"uuid":"%[2]d-%[3]d","parentUuid":"%[2]d-%[4]d","sessionId":"%[2]d","timestamp":"2026-03-%02[2]dT12:00:0%[3]dZ",`+
			`"message":{"id":"m%[2]d-%[3]d","model":"claude-sonnet-4-6","content":[{"type":"text","text":"day %[2]d"}]}}`+"\n", role, day, i, i-1)
	}
	return log
}

func TestLogsAreTakenAWholeConversationAtATime(t *testing.T) {
	dir := filepath.Dir(writeLocal(t, "notes.txt", "not a log"))
	for day := 1; day <= 6; day++ {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(7-day, ".jsonl")), []byte(session(day)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	days := func(o Options) (days []int) {
		steps, err := readTwice(t, dir, o)
		for i, step := range steps {
			if step.Step != i%2+1 || step.Group != steps[i-i%2].Group {
				t.Errorf("%+v: example %d is step %d of %s", o, i, step.Step, step.Group)
			} else if step.Step == 2 {
				days = append(days, step.Logged.Time.Day())
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		return days
	}
	var said string
	if got := days(Options{Limit: 2, Since: time.Date(2026, 3, 3, 12, 0, 1, 0, time.UTC), Notify: func(s string) { said = s }}); !slices.Equal(got, []int{3, 4}) {
		t.Errorf("took the days %v", got)
	}
	if want := "found 6 conversations with 12 steps in 6 Claude Code files, and skipped 1 other file; taking 2 conversations with 4 steps"; !strings.HasSuffix(said, want) {
		t.Errorf("said %q", said)
	}
	if all, few := days(Options{Seed: new(int64(1))}), days(Options{Seed: new(int64(1)), Limit: 3}); slices.IsSorted(all) || !slices.Equal(all[:3], few) {
		t.Errorf("shuffled the days to %v, and took %v", all, few)
	}
}

func TestALogMayChangeOnceItIsOpen(t *testing.T) {
	path := writeLocal(t, "s.jsonl", session(1))
	d, err := Open(t.Context(), path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for _, text := range []string{session(1) + session(2), ""} {
		steps := 0
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, err := range d.Examples {
			if steps++; err != nil {
				t.Fatal(err)
			}
		}
		if steps != 2 || !d.Sensitive {
			t.Errorf("%d steps, sensitive: %v", steps, d.Sensitive)
		}
	}
}

func TestARequestBodyIsARecord(t *testing.T) {
	const hi = `"messages":[{"role":"user","content":"hi"}]`
	for _, c := range []struct {
		record string
		api    prompt.API
		sent   string
	}{
		{`{` + hi + `,"user":"a column","tools":[{"type":"function"}]}`, "", ""},
		{`{"model":"m",` + hi + `,"seed":1,"rating":5,"text":"a column"}`, prompt.Chat, `{` + hi + `,"seed":1}`},
		{`{"system":"s",` + hi + `,"answer":"a","id":7,"group":"g"}`, prompt.Messages, `{"system":"s",` + hi + `}`},
		{`{"model":"claude-haiku-4-5","max_tokens":9,` + hi + `}`, prompt.Messages, `{` + hi + `,"max_tokens":9}`},
		{`{"messages":[{"role":"user","content":[{"type":"tool_result"}]}]}`, prompt.Messages, `{"messages":[{"content":[{"type":"tool_result"}],"role":"user"}]}`},
		{`{"model":"m","input":"hi","text":{"verbosity":"low"},"answer":"a"}`, prompt.Responses, `{"input":"hi","text":{"verbosity":"low"}}`},
		{`{"path":"/v1/messages?beta=true","body":{` + hi + `,"novel":1},"answer":"a"}`, prompt.Messages, `{` + hi + `,"novel":1}`},
	} {
		got, err := readTwice(t, writeLocal(t, "a.jsonl", c.record), Options{})
		if err != nil {
			t.Fatalf("%s: %v", c.record, err)
		}
		var api prompt.API
		e, sent := got[0], ""
		if e.Envelope != nil {
			api = e.Envelope.API
			sent = string(wire.EncodeRequest(prompt.Prompt{API: api, Messages: e.Messages, Params: e.Envelope.Params}, nil))
		}
		sent = strings.Replace(sent, `"content":"hi","role":"user"`, `"role":"user","content":"hi"`, 1)
		if api != c.api || sent != c.sent || strings.Contains(c.record, `"answer"`) != (len(e.Answers) == 1) {
			t.Errorf("%s: sent %s on %q, with the answers %q", c.record, sent, api, e.Answers)
		}
	}
}

func TestALoneRequestIsAStepAmongCallsThatWereMade(t *testing.T) {
	const (
		lone   = `{"model":"m","messages":[{"role":"user","content":"title"}]`
		billed = `,"response":{"choices":[{"message":{"content":"T"}}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`
		talk   = `{"model":"m","messages":[{"role":"user","content":"a"}]}
			{"model":"m","messages":[{"role":"user","content":"a"},{"role":"assistant","content":"A"},{"role":"user","content":"b"}]}`
	)
	for log, want := range map[string]int{lone + "}": 0, lone + billed + "}": 1, lone + "}\n" + talk: 1} {
		if got, err := readTwice(t, writeLocal(t, "a.jsonl", log), Options{}); err != nil || got[0].Step != want {
			t.Errorf("%s: %+v, %v; want step %d", log, got, err, want)
		}
	}
}

func TestOnlyMeaningfulHeadersAreKept(t *testing.T) {
	record := `{"method":"POST","path":"/v1/messages","headers":{"X-Api-Key":"made-up","Anthropic-Beta":["a","b"]},"body":{"messages":[{"role":"user","content":"hi"}]}}`
	got, err := readTwice(t, writeLocal(t, "a.jsonl", record), Options{})
	if err != nil || fmt.Sprint(got[0].Envelope.Headers) != "map[anthropic-beta:a,b]" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestNotesOnASampleSayWhatTheyCount(t *testing.T) {
	folder := t.TempDir()
	w, err := recording.Open(filepath.Join(folder, "calls.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for text, failure := range map[string]string{"one": "", "two": "", "three": "the stream was cut"} {
		request := wire.Request{Prompt: prompt.Prompt{API: prompt.Chat, Messages: []prompt.Message{prompt.NewMessage("user", text)}}, Model: "m"}
		err = errors.Join(err, w.Write(recording.Call{Time: time.Now(), Path: "/chat/completions", Request: request, Error: failure}))
	}
	err = errors.Join(err, w.Close())
	for limit, says := range map[int]bool{1: true, 2: false} {
		d, opening := OpenLogs(t.Context(), []string{folder}, Options{Limit: limit})
		if err := errors.Join(err, opening); err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(d.Notes[0], "for all the logs, and not only for the 1 conversation in this run.") != says {
			t.Errorf("with -n %d the notes are %q", limit, d.Notes)
		}
		d.Close()
	}
}

func TestARecordingIsALog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "traffic")
	w, err := recording.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	turns := []prompt.Message{prompt.NewMessage("user", "hi"), prompt.NewReply("hello"), prompt.NewMessage("user", "bye")}
	reply := core.Reply{Text: "hello", Usage: &core.Usage{PromptTokens: 1_000_000}, Receipt: core.Receipt{USD: new(1.5)}}
	for i, failure := range []string{"", "the stream was cut", ""} {
		request := wire.Request{Prompt: prompt.Prompt{API: prompt.Chat, Messages: turns[:i+1]}, Model: "m"}
		err = errors.Join(err, w.Write(recording.Call{Time: time.Now(), Path: "/chat/completions", Request: request, Reply: reply, Error: failure}))
	}
	d, opening := Open(t.Context(), path, Options{})
	if err := errors.Join(err, w.Close(), opening); err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if want := []string{"traffic: The figures leave out failed calls. We found 1 of those (about $1.50)."}; !slices.Equal(d.Notes, want) {
		t.Errorf("notes %q", d.Notes)
	}
	if steps, err := readTwice(t, path, Options{}); err != nil || len(steps) != 2 || steps[1].Step != 2 || steps[1].Logged.Reply.Text != "hello" {
		t.Errorf("%+v, %v", steps, err)
	}
}

func TestLogsThatCannotBeUsedSayWhy(t *testing.T) {
	const body = `{"model":"m","messages":[{"role":"user","content":"hi"}]}` + "\n"
	later := Options{Since: time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)}
	for _, c := range []struct {
		text string
		o    Options
		want string
	}{
		{session(1), later, "no conversation since 2026-04-01"},
		{body, later, "--since needs logs with times"},
		{`{"context":"c"}`, later, "--since needs logs with times"},
		{body + "{'model': 'm'}\n" + body, Options{}, "line 2: broken JSON"},
		{`{"method":"WS","path":"/v1/responses","body":{"previous_response_id":"r"}}`, Options{}, "WebSocket frames"},
		{`{"schema_version":"ATIF-v1.7","steps":[{"step_id":1,"source":"Agent"}]}`, Options{}, `step 1 has the source "Agent"`},
		{`{"custom_id":"1","result":{"type":"expired"}}`, Options{}, "1 batch result file"},
	} {
		if _, err := readTwice(t, writeLocal(t, "a.jsonl", c.text), c.o); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestNotesGiveTheAgentsOwnCostOfAModelWithNoPrice(t *testing.T) {
	const stated = `{"type":"cost-state","startTime":1,"modelUsage":{"unheard-of":{"costUSD":1.25},"claude-sonnet-4-6":{"costUSD":9}}}` + "\n"
	d, err := Open(t.Context(), writeLocal(t, "s.jsonl", stated+session(1)), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if notes := strings.Join(d.Notes, "\n"); !strings.Contains(notes, "unheard-of has no list price") || !strings.Contains(notes, "$1.25") || strings.Contains(notes, "$9") {
		t.Errorf("notes %q", d.Notes)
	}
}

func TestSeveralPlacesAreOneDataset(t *testing.T) {
	first, second := writeLocal(t, "a.jsonl", session(1)), writeLocal(t, "b.jsonl", session(1)+session(2))
	alone, err := readTwice(t, second, Options{})
	d, opening := OpenLogs(t.Context(), []string{first, filepath.Dir(second), second}, Options{})
	if err := errors.Join(err, opening); err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if d.Size() != len(alone) {
		t.Errorf("%d steps, want %d", d.Size(), len(alone))
	}
}
