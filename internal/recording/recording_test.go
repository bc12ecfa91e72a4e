package recording

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"contextbench/core"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func callOf(texts ...string) Call {
	request := wire.Request{Model: "m", Prompt: prompt.Prompt{API: prompt.Messages, Params: []byte(`{"max_tokens":9}`)}}
	for _, text := range texts {
		request.Messages = append(request.Messages, prompt.NewMessage("user", text))
	}
	return Call{
		Time: time.Unix(1e9, 0), Path: "/messages", Headers: map[string]string{"anthropic-beta": "b"}, Request: request,
		Reply: core.Reply{Text: "<ok>", Usage: &core.Usage{PromptTokens: 3}},
	}
}

func record(path string, calls ...Call) []byte {
	w := must(Open(path))
	for _, call := range calls {
		must(0, w.Write(call))
	}
	must(0, w.Close())
	return must(os.ReadFile(path))
}

func differences(data []byte, want ...Call) string {
	var got []Call
	for call, err := range Read(bytes.NewReader(data)) {
		if err != nil {
			return err.Error()
		}
		got = append(got, call)
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty())
}

func TestCallsComeBackAsWritten(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		path := filepath.Join(t.TempDir(), "r")
		texts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b\n", "<c>", "é"}), 0, 8)
		var all []Call
		for range 3 {
			var calls []Call
			for _, texts := range rapid.SliceOfN(texts, 0, 4).Draw(r, "calls") {
				calls = append(calls, callOf(texts...))
			}
			all = append(all, calls...)
			if diff := differences(record(path, calls...), all...); diff != "" {
				r.Fatal(diff)
			}
		}
	})
}

func TestItGrowsWithTheNewText(t *testing.T) {
	size := func(steps int) int {
		var calls []Call
		var histories [2][]string
		for i := range steps { // two conversations by turns, each under a system prompt that changes
			histories[i%2] = append(histories[i%2], fmt.Sprint("result ", i))
			calls = append(calls, callOf(append([]string{fmt.Sprint("time ", i)}, histories[i%2]...)...))
		}
		return len(record(filepath.Join(t.TempDir(), "r"), calls...))
	}
	if short, long := size(100), size(400); long > short*42/10 {
		t.Errorf("100 steps take %d bytes, and 400 take %d", short, long)
	}
}

func TestACutLineIsDropped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r")
	a, b, c := callOf("a"), callOf("a", "b"), callOf("a", "b", "c")
	whole := record(path, a, b)
	for cut, kept := range map[int][]Call{1: {a, b}, 9: {a}} {
		data := whole[:len(whole)-cut]
		must(0, os.WriteFile(path, data, 0o600))
		if diff := differences(data, kept...) + differences(record(path, c), append(kept, c)...); diff != "" {
			t.Errorf("less %d bytes: %s", cut, diff)
		}
	}
}

func TestEditedRecordings(t *testing.T) {
	a, b := callOf("a"), callOf("b", "a")
	one, other := record(filepath.Join(t.TempDir(), "r"), a, b), record(filepath.Join(t.TempDir(), "r"), b)
	joined := bytes.ReplaceAll(slices.Concat([]byte("\ufeff"), one, []byte("\n"), other), []byte("\n"), []byte("\r\n"))
	if diff := differences(joined, a, b, b); diff != "" {
		t.Error(diff)
	}
}

func TestADamagedLineNeverChangesAnotherCall(t *testing.T) {
	sums := regexp.MustCompile(`"sum":\d+,`)
	rapid.Check(t, func(r *rapid.T) {
		var calls []Call
		for _, texts := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 5), 2, 8).Draw(r, "calls") {
			calls = append(calls, callOf(texts...))
		}
		var data bytes.Buffer
		path := filepath.Join(t.TempDir(), "r")
		lost, released := rapid.IntRange(0, len(calls)-1).Draw(r, "lost"), rapid.Bool().Draw(r, "without sums")
		for i, line := range bytes.SplitAfter(record(path, calls...), []byte("\n")) {
			if i == lost+1 {
				line = append(line[:20:20], '\n')
			} else if released {
				line = sums.ReplaceAll(line, nil)
			}
			data.Write(line)
		}
		must(0, os.WriteFile(path, data.Bytes(), 0o600))
		calls = append(calls, callOf("a", "b", "c", "d"))
		i := 0
		for call, err := range Read(bytes.NewReader(record(path, calls[len(calls)-1]))) {
			want := calls[i]
			if i == lost {
				want = Call{}
			} else if call.Incomplete && i > lost && i < len(calls)-1 {
				want.Incomplete, want.Request.Messages, want.Request.Params = true, nil, nil
			}
			if diff := cmp.Diff(want, call, cmpopts.EquateEmpty()); diff != "" || errors.Is(err, ErrDamaged) != (i == lost) {
				r.Fatalf("call %d: %v, %s", i, err, diff)
			}
			i++
		}
		if i != len(calls) {
			r.Fatalf("%d of %d calls were read", i, len(calls))
		}
	})
}

func TestOtherConversationsOutliveADamagedLine(t *testing.T) {
	calls := []Call{callOf("s", "a"), callOf("s", "b"), callOf("s", "a", "a2"), callOf("s", "b", "b2"), callOf("s", "a", "a2", "a3")}
	lines := bytes.SplitAfter(record(filepath.Join(t.TempDir(), "r"), calls...), []byte("\n"))
	calls[3].Incomplete, calls[3].Request.Messages, calls[3].Request.Params = true, nil, nil
	if diff := differences(bytes.Join(slices.Delete(lines, 2, 3), nil), slices.Delete(calls, 1, 2)...); diff != "" {
		t.Error(diff)
	}
}

func TestOpenSparesWhatIsNotItsOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r")
	w := must(Open(path))
	if _, err := Open(path); err == nil {
		t.Error("two writers have one file")
	}
	must(0, w.Close())
	must(0, os.WriteFile(path, []byte("notes"), 0o600))
	if _, err := Open(path); err == nil || string(must(os.ReadFile(path))) != "notes" {
		t.Errorf("another kind of file: %v", err)
	}
}
