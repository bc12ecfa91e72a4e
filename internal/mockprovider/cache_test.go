package mockprovider

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// post sends a body that is JSON text or a value.
func post(p *Provider, path string, body any) *httptest.ResponseRecorder {
	text, ok := body.(string)
	if !ok {
		data, _ := json.Marshal(body)
		text = string(data)
	}
	r := httptest.NewRequest(http.MethodPost, "/v1/"+path, strings.NewReader(text))
	r.Header.Set("Anthropic-Version", "2023-06-01")
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	return w
}

// expect checks the tokens that a call reads, writes, and writes for longer.
func expect(t *testing.T, p *Provider, path string, body any, read, write, long int) {
	t.Helper()
	if w := post(p, path, body); w.Code != http.StatusOK {
		t.Fatal(w.Body)
	}
	ledger := p.Ledger()
	if u := ledger[len(ledger)-1].Usage; u.Read != read || u.Write != write || u.LongWrite != long {
		t.Errorf("%+v; want %d read, %d and %d written", u, read, write, long)
	}
}

// words returns a text of n tokens.
func words(n int) string { return strings.Repeat(" word", n) }

func text(s, ttl string) object {
	if ttl == "" {
		return object{"type": "text", "text": s}
	}
	return object{"type": "text", "text": s, "cache_control": object{"type": "ephemeral", "ttl": ttl}}
}

func claude(blocks ...object) object {
	return object{"model": "claude-sonnet-4-6", "max_tokens": 100, "messages": []any{object{"role": "user", "content": blocks}}}
}

// chat returns a conversation in which the user speaks first.
func chat(model string, texts ...string) object {
	var messages []any
	for i, s := range texts {
		messages = append(messages, object{"role": []string{"user", "assistant"}[i%2], "content": s})
	}
	return object{"model": model, "messages": messages}
}

func TestMarks(t *testing.T) {
	p, long := New(Options{}), words(1997) // 2,000 tokens with the start of the turn
	expect(t, p, "messages", claude(text(long, "")), 0, 0, 0)
	expect(t, p, "messages", claude(text(words(1020), "5m")), 0, 0, 0)
	expect(t, p, "messages", with(claude(text(long, "5m")), object{"model": "claude-haiku-4-5"}), 0, 0, 0)
	expect(t, p, "messages", claude(text(long, "5m")), 0, 2000, 0)
	expect(t, p, "messages", claude(text(long, "")), 0, 0, 0)
	expect(t, p, "messages", claude(text(long+" more", "5m")), 0, 2001, 0)
	expect(t, p, "messages", claude(text(long, ""), text(words(10), "1h"), text(words(5), "5m")), 2000, 5, 10)
	expect(t, p, "messages", with(claude(text(long, "")), object{"cache_control": object{"type": "ephemeral"}}), 2000, 0, 0)
	expect(t, p, "messages", with(claude(text(long, "5m")), object{"tool_choice": object{"type": "any"}}), 0, 2000, 0)
	expect(t, p, "messages", with(claude(text(long, "5m")), object{"model": "claude-sonnet-5"}), 0, 2000, 0)
	p.Flush()
	expect(t, p, "chat/completions", claude(text(long, "5m")), 0, 2000, 0)
}

func TestLookBack(t *testing.T) {
	markedAt := func(n int) object {
		var blocks []object
		for range n - 1 {
			blocks = append(blocks, text(words(100), ""))
		}
		return claude(append(blocks, text(words(100), "5m"))...)
	}
	p := New(Options{})
	expect(t, p, "messages", markedAt(15), 0, 1503, 0)
	expect(t, p, "messages", markedAt(35), 0, 3503, 0)
	expect(t, p, "messages", markedAt(34), 1503, 1900, 0)

	var calls, results []object
	for i := range 30 {
		calls = append(calls, object{"type": "tool_use", "id": fmt.Sprint(i), "name": "f", "input": object{}})
		results = append(results, object{"type": "tool_result", "tool_use_id": fmt.Sprint(i)})
	}
	body := with(markedAt(15), object{"cache_control": object{"type": "ephemeral"}})
	first := body["messages"].([]any)[0].(object)
	first["content"].([]object)[14] = text(words(100), "")
	body["messages"] = []any{first, object{"role": "assistant", "content": calls}, object{"role": "user", "content": results}}
	expect(t, p, "messages", body, 1503, 2*turnTokens+30*(2+2*idTokens), 0)
}

func TestLifetimes(t *testing.T) {
	p := New(Options{})
	body := claude(text(words(1997), "1h"), text(words(10), "5m"))
	expect(t, p, "messages", body, 0, 10, 2000)
	for range 2 { // each read renews the entry
		p.Advance(4 * time.Minute)
		expect(t, p, "messages", body, 2010, 0, 0)
	}
	p.Advance(5 * time.Minute)
	expect(t, p, "messages", body, 2000, 10, 0)
	p.Advance(time.Hour)
	expect(t, p, "messages", body, 0, 10, 2000)
}

func TestEntriesWaitForTheReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(Options{Reply: func(Prompt) Reply { return Reply{Text: "ok", Delay: time.Second} }})
		body := claude(text(words(1997), "5m"))
		var first sync.WaitGroup
		for range 3 {
			first.Go(func() { expect(t, p, "messages", body, 0, 2000, 0) })
		}
		first.Wait()
		expect(t, p, "messages", body, 2000, 0, 0)
	})
}

func TestImplicit(t *testing.T) {
	p := New(Options{})
	expect(t, p, "chat/completions", chat("gpt-4o", words(3000)), 0, 0, 0)
	expect(t, p, "chat/completions", chat("gpt-4o", words(1020)+" other"+words(2000)), 0, 0, 0)
	expect(t, p, "chat/completions", chat("gpt-4o", words(1300)+" other"), 1280, 0, 0)
	expect(t, p, "responses", object{"model": "gpt-4o", "input": words(3000)}, 2944, 0, 0)
	p.Advance(31 * time.Minute)
	expect(t, p, "chat/completions", chat("gpt-4o", words(3000)), 0, 0, 0)
}

func TestEligibleEnds(t *testing.T) {
	const model = "gpt-6-luna"
	p, long := New(Options{}), words(1997)
	expect(t, p, "chat/completions", chat(model, words(1000)), 0, 0, 0)
	expect(t, p, "chat/completions", chat(model, long), 0, 2000, 0)
	expect(t, p, "chat/completions", chat(model, long+" more"), 0, 2001, 0)
	expect(t, p, "chat/completions", chat(model, long, "yes", "and"), 2000, 8, 0)
	expect(t, p, "chat/completions", with(chat(model, long), object{"prompt_cache_options": object{"mode": "explicit"}}), 0, 0, 0)
	expect(t, p, "chat/completions", with(chat(model, long), object{"prompt_cache_key": "b", "prompt_cache_options": object{"ttl": "12h"}}), 0, 0, 2000)

	marked := func(question string) object {
		shared := object{"type": "input_text", "text": words(1497), "prompt_cache_breakpoint": object{"mode": "explicit"}}
		return object{"model": model, "input": []any{object{"role": "user", "content": []any{shared, object{"type": "input_text", "text": question}}}}}
	}
	expect(t, p, "responses", marked("who"), 0, 1501, 0)
	expect(t, p, "responses", marked("why"), 1500, 1, 0)
}

func TestAnyPrefix(t *testing.T) {
	p := New(Options{})
	expect(t, p, "chat/completions", chat("llama", "one two three"), 0, 0, 0)
	p.Advance(100 * time.Hour)
	expect(t, p, "chat/completions", chat("llama", "one two four"), turnTokens+2, 0, 0)

	p = New(Options{Rules: NoCache})
	for range 2 {
		expect(t, p, "chat/completions", chat("llama", "one two three"), 0, 0, 0)
	}
}

func TestLedger(t *testing.T) {
	reply := Reply{Text: words(10)}
	p := New(Options{
		Reply:  func(Prompt) Reply { return reply },
		Prices: map[string]Price{"dear": {Input: 10, Output: 100, Tiers: map[string]float64{"flex": 0.5}}},
	})
	body := claude(text(words(1997), "1h"), text(words(100), "5m"))
	post(p, "messages", body)
	post(p, "messages", body)
	reply = Reply{Text: words(10), Model: "dear", Tier: "flex", Iterations: []Iteration{{"compaction", 1000, 20}}}
	post(p, "messages", body)
	reply = Reply{Status: 529}
	post(p, "messages", body)
	post(p, "messages/count_tokens", body)

	want := []float64{2000*2 + 100*1.25 + 3 + 50, 2100*0.1 + 3 + 50, (3103*10 + 30*100) / 2}
	ledger := p.Ledger()
	if len(ledger) != len(want) || len(p.Refused()) != 1 {
		t.Fatalf("%d billed, %d refused", len(ledger), len(p.Refused()))
	}
	for i, call := range ledger {
		if math.Abs(call.USD*1e6-want[i]) > 1e-6 {
			t.Errorf("call %d: $%v for %+v", i, call.USD, call.Usage)
		}
	}
	if math.Abs(p.Total()*1e6-want[0]-want[1]-want[2]) > 1e-6 {
		t.Error(p.Total())
	}
}
