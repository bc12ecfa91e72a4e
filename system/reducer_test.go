package system_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/internal/tokens"
	"contextbench/prompt"
	"contextbench/system"
)

func TestParseReducers(t *testing.T) {
	for spec, want := range map[string]string{
		"bm25:0.1,0.25, .5":            "[bm25:0.1 bm25:0.25 bm25:0.5]",
		"none":                         "[none]",
		"Truncate:1.0,none,middle:0.5": "[truncate:1 none middle:0.5]",
	} {
		if got, err := system.ParseReducers(spec); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v", spec, got, err)
		}
	}
	for _, spec := range []string{
		"", "bm25", "bm25:", "bm25:0", "bm25:50", "bm25:-1", "bm25:NaN", "bm25:0.1,", "bm25:0,5", "bm25:0.1,0.10",
		"none:0.5", "none,0.5", "zip:0.5", "0.5",
	} {
		if got, err := system.ParseReducers(spec); !errors.Is(err, core.ErrBadInput) {
			t.Errorf("%q: got %v, %v", spec, got, err)
		}
	}
}

// reduced returns the prompt that a reducer forwards.
func reduced(t testing.TB, method string, keep float64, request core.Request) []core.Message {
	t.Helper()
	reply, err := system.NewReducer(system.Reduction{Method: method, Keep: keep}, nil).Process(t.Context(), request)
	if err != nil || reply.Outcome != core.Unanswered {
		t.Fatalf("got %+v, %v", reply, err)
	}
	return reply.Forwarded[0].Messages
}

// haystacks are texts of several kinds, each with the word "zebra" or "斑马" near a code in its middle.
func haystacks(items int) map[string]string {
	texts := map[string]string{}
	for kind, item := range map[string]string{
		"prose":    "The %s by the river was counted %d times. ",
		"wrapped":  "Some say that a %s\nwas seen there in %d.\r\n\r\n",
		"json":     `{"kind":"%s","id":%d},`,
		"logs":     "2026-01-02T10:11:12Z INFO job=%s took=%dms\n",
		"code":     "def feed_%s():\n    return %d\n\n",
		"unmarked": "and then a %s with %d ",
		"chinese":  "那只%s的编号是%d号😀",
	} {
		random := rand.New(rand.NewPCG(1, 1))
		words, needle := []string{"heron", "otter", "mill", "Bridge", "willow"}, "zebra"
		if kind == "chinese" {
			words, needle = []string{"老虎", "熊猫", "孔雀"}, "斑马"
		}
		var text strings.Builder
		for i := range items {
			if i == items/2 {
				fmt.Fprintf(&text, item, needle, 4821377)
			}
			fmt.Fprintf(&text, item, words[random.IntN(len(words))], random.IntN(9999))
		}
		texts[kind] = text.String()
	}
	return texts
}

func TestReducersKeepTheirShare(t *testing.T) {
	count := tokens.O200K().Count
	for _, items := range []int{20, 400} {
		for kind, text := range haystacks(items) {
			for _, method := range []string{"truncate", "middle", "bm25"} {
				for _, keep := range []float64{0.1, 0.25, 0.9, 0.999, 1} {
					kept := reduced(t, method, keep, core.Request{Context: text, Question: "Which zebra, or 斑马?"})[0].Text()
					name := fmt.Sprintf("%s:%v of %d %s", method, keep, items, kind)
					got, want := float64(count(kept)), math.Round(keep*float64(count(text)))
					if got > want || got < want*0.99-3 || !utf8.ValidString(kept) || keep == 1 && kept != text {
						t.Errorf("%s: kept %v tokens, want %v", name, got, want)
					}
					if items < 400 || keep > 0.25 {
						continue
					}
					found := strings.Contains(kept, "4821377")
					start, end := strings.HasPrefix(kept, text[:50]), strings.HasSuffix(kept, text[len(text)-50:])
					if !map[string]bool{
						"truncate": strings.HasPrefix(text, kept), "middle": start && end && !found, "bm25": found,
					}[method] {
						t.Errorf("%s: has the start %t, the answer %t, the end %t", name, start, found, end)
					}
				}
			}
		}
	}
}

func TestBM25KeepsOrder(t *testing.T) {
	filler := strings.Repeat("Nothing much happened on that day at all.\n\n", 100)
	text := filler + "One zebra came first.\n\n" + filler + "A zebra met a zebra and a lion.\n\n" + filler
	kept := reduced(t, "bm25", 0.2, core.Request{Context: text, Question: "zebra lion"})[0].Text()
	if first := strings.Index(kept, "One zebra"); first < 0 || first > strings.Index(kept, "a lion") {
		t.Errorf("kept %q", kept)
	}
}

func TestReducersOnConversations(t *testing.T) {
	text := haystacks(100)
	call := func(id string) core.Message {
		return prompt.NewReply("", core.ToolCall{ID: id, Type: "function"})
	}
	history := []core.Message{
		prompt.NewMessage("system", "Be brief."),
		prompt.NewMessage("user", text["chinese"]), prompt.NewMessage("assistant", "Noted."),
		prompt.NewMessage("user", "Read the logs."), call("a"), prompt.NewResult("a", text["logs"]),
		prompt.NewMessage("assistant", "Done."),
		prompt.NewMessage("user", "How long did zebra take?"), call("b"), prompt.NewResult("b", text["chinese"]),
	}
	original := fmt.Sprint(history)
	size := func(messages []core.Message) (n float64) {
		for _, m := range messages {
			n += float64(tokens.O200K().Count(m.Text()))
		}
		return n
	}
	for _, test := range []struct {
		method string
		keep   float64
		roles  string
		answer bool
	}{
		{"none", 0, "s u a t", false},
		{"truncate", 0.2, "s u a u a t", false},
		{"middle", 0.2, "s u a u a t", false},
		{"bm25", 0.2, "s u a u a t a u a t", true},
	} {
		messages := reduced(t, test.method, test.keep, core.Request{History: history})
		var roles []string
		answer := false
		for _, m := range messages {
			roles = append(roles, m.Role[:1])
			answer = answer || strings.Contains(m.Text(), "zebra took=4821377")
			if m.Text() == "" && m.ToolCalls() == nil {
				t.Errorf("%s: an empty %s message", test.method, m.Role)
			}
		}
		if got := strings.Join(roles, " "); got != test.roles || answer != test.answer {
			t.Fatalf("%s: roles %q, answer kept %t", test.method, got, answer)
		}
		if messages[0].Text() != "Be brief." || messages[len(messages)-3].Text() != "How long did zebra take?" {
			t.Errorf("%s changed the instructions or the question", test.method)
		}
		if share := size(messages) / size(history); math.Abs(share-test.keep) > 0.01 {
			t.Errorf("%s kept %v", test.method, share)
		}
	}
	if fmt.Sprint(history) != original {
		t.Error("the shared history was changed")
	}
}

func TestReducerKeepsImagesAndCacheMarks(t *testing.T) {
	var m core.Message
	if err := json.Unmarshal([]byte(`{"role":"user","content":[{"type":"text","text":"one two"},{"type":"image_url"},
		{"type":"text","text":" three four","cache_control":{}}]}`), &m); err != nil {
		t.Fatal(err)
	}
	got := reduced(t, "truncate", 0.75, core.Request{History: []core.Message{m}, Question: "Well?"})[0]
	want := `[{"type":"text","text":"one two"},{"type":"image_url"},{"type":"text","text":" three","cache_control":{}}]`
	if content := string(got.AppendContent(nil)); content != want {
		t.Errorf("got %s", content)
	}
}

func TestNoneLeavesAUserTurn(t *testing.T) {
	for request, want := range map[*core.Request]string{
		{Context: "a text", Question: "Well?", ContextAs: core.AsTool}: "Well?", {Context: "a text"}: "...",
	} {
		if diff := cmp.Diff([]core.Message{prompt.NewMessage("user", want)}, reduced(t, "none", 0, *request)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRewriterReportsTheCall(t *testing.T) {
	usage := &core.Usage{PromptTokens: 9, CompletionTokens: 1}
	shorten := func(_ context.Context, r core.Request) (core.Request, error) {
		time.Sleep(time.Millisecond)
		r.Context = "short"
		return r, nil
	}
	for _, answer := range []core.Reply{
		{Text: "42", Usage: usage, Latency: time.Hour, FirstToken: time.Minute},
		{Outcome: core.Overflow, Latency: time.Hour},
	} {
		var asked []core.Message
		upstream := core.SystemFunc("model", func(_ context.Context, r core.Request) (core.Reply, error) {
			asked = r.Messages()
			return answer, nil
		})
		reply, err := system.Rewriter("mine", shorten, upstream).Process(t.Context(), core.Request{Context: "long", Question: "?"})
		if err != nil || reply.Text != answer.Text || reply.Outcome != answer.Outcome || asked[0].Text() != "short" {
			t.Fatalf("got %+v, %v", reply, err)
		}
		want := []core.Call{{Messages: asked, Usage: answer.Usage, Refused: answer.Outcome == core.Overflow}}
		if diff := cmp.Diff(want, reply.Forwarded); diff != "" {
			t.Error(diff)
		}
		if reply.Latency <= time.Hour || (reply.FirstToken > time.Minute) != (answer.FirstToken > 0) {
			t.Errorf("latency %s and first token %s leave out the rewriting", reply.Latency, reply.FirstToken)
		}
	}
}

func TestReducerProfileIncludesTheUpstream(t *testing.T) {
	upstream, err := system.NewDirect("baseline", system.Endpoint{URL: "http://127.0.0.1:1/v1?route=b", Model: "gpt-4"})
	if err != nil {
		t.Fatal(err)
	}
	got := core.ProfileOf(system.NewReducer(system.Reduction{Method: "bm25", Keep: 0.1}, upstream))
	want := core.Profile{
		Name: "bm25:0.1", Kind: core.KindReducer, Model: "gpt-4", Private: upstream.Profile().Private,
		Settings: map[string]string{"reducer": "bm25", "keep": "0.1", "url": upstream.Profile().Settings["url"]},
	}
	if diff := cmp.Diff(want, got); diff != "" || upstream.Profile().Settings["reducer"] != "" {
		t.Error(diff, upstream.Profile())
	}
}

func BenchmarkReducers(b *testing.B) {
	request := core.Request{Context: haystacks(12_000)["prose"], Question: "How often was the zebra counted?"}
	for _, method := range []string{"truncate", "middle", "bm25"} {
		b.Run(method, func(b *testing.B) {
			b.SetBytes(int64(len(request.Context)))
			for b.Loop() {
				reduced(b, method, 0.25, request)
			}
		})
	}
}
