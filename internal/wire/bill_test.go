package wire

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/prompt"
)

// ask sends one request with a long, marked prompt to the provider, and reads the response.
func ask(t *testing.T, provider http.Handler, api prompt.API, model, fields string, streamed bool) Response {
	t.Helper()
	text := strings.Repeat("word ", 3000)
	body := fmt.Sprintf(map[prompt.API]string{
		prompt.Chat:      `{"messages":[{"role":"user","content":%q}]`,
		prompt.Messages:  `{"messages":[{"role":"user","content":%q}],"max_tokens":99,"cache_control":{"ttl":"1h"}`,
		prompt.Responses: `{"input":%q`,
	}[api]+`,"model":%q,"stream":%v%s}`, text, model, streamed, fields)
	response, call := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, Path(api), strings.NewReader(body))
	call.Header.Set("Anthropic-Version", "2023-06-01")
	provider.ServeHTTP(response, call)
	got, err := ReadResponse(response.Body)
	if err != nil {
		t.Fatalf("%s: %#v", api, err)
	}
	return got
}

func TestDollarsMatchTheProvidersLedger(t *testing.T) {
	const fable, opus, gpt = "claude-fable-5", "claude-opus-5-6", "gpt-5.4"
	prices := map[string]mockprovider.Price{
		fable: {Input: 10, Output: 50, Read: 1, Write: 12.5, LongWrite: 20},
		opus:  {Input: 4, Output: 20, Read: 0.2, Write: 5, LongWrite: 8},
		gpt:   {Input: 2.5, Output: 15, Read: 0.25, Tiers: map[string]float64{"priority": 2}},
	}
	type reply = mockprovider.Reply
	for name, test := range map[string]struct {
		model, fields string
		reply         reply
		free          bool
	}{
		"the US region and searches":   {model: opus, fields: `,"inference_geo":"us"`, reply: reply{Text: "a", WebSearches: 3}},
		"priority and searches":        {model: gpt, reply: reply{Text: "a", Tier: "priority", WebSearches: 2}},
		"zeroes at the end":            {model: opus, reply: reply{Text: "a b c", ZeroesAtEnd: true}},
		"a refusal":                    {model: fable, reply: reply{Stop: "refusal"}, free: true},
		"a refusal for cyber":          {model: fable, reply: reply{Stop: "refusal", Category: "cyber"}, free: true},
		"a refusal for bio":            {model: fable, reply: reply{Stop: "refusal", Category: "bio"}},
		"a refusal after some output":  {model: fable, reply: reply{Stop: "refusal", Text: "a"}},
		"an empty answer":              {model: fable},
		"a fallback":                   {model: fable, reply: reply{Text: "a", Model: opus, RefusedBy: fable, Category: "cyber"}},
		"a fallback that is billed":    {model: fable, reply: reply{Text: "a", Model: opus, RefusedBy: fable, Category: "frontier_llm"}},
		"a fallback that refuses also": {model: fable, reply: reply{Stop: "refusal", Model: opus, RefusedBy: fable}, free: true},
	} {
		for _, streamed := range []bool{false, true} {
			provider := mockprovider.New(mockprovider.Options{Prices: prices, Reply: func(mockprovider.Prompt) reply { return test.reply }})
			api := prompt.Messages
			if test.model == gpt {
				api = prompt.Responses
			}
			for i := range 2 { // the second call reads the cache
				got := ask(t, provider, api, test.model, test.fields, streamed)
				usd, want := *core.BilledUSD(core.Charges(test.model, *got.Usage, got.Receipt), core.ListPrices()), provider.Ledger()[i].USD
				if math.Abs(usd-want) > 1e-12 || (want == 0) != test.free {
					t.Errorf("%s, streamed %v, call %d: $%v, and the ledger has $%v", name, streamed, i, usd, want)
				}
			}
		}
	}
}

func TestAnUnknownStopReasonIsNoOrdinaryAnswer(t *testing.T) {
	for _, stop := range []string{"", "max_messages", "reasoning_deadline_exceeded", "schema_enforcement_failed", "not_invented_yet"} {
		provider := mockprovider.New(mockprovider.Options{Reply: func(mockprovider.Prompt) mockprovider.Reply {
			return mockprovider.Reply{Text: "half", Stop: stop}
		}})
		for _, api := range protocols {
			for _, streamed := range []bool{false, true} {
				if got := ask(t, provider, api, "m", "", streamed); got.Text != "half" || (got.Outcome == core.Truncated) != (stop != "") {
					t.Errorf("%q on %s, streamed %v: %+v", stop, api, streamed, got.Reply)
				}
			}
		}
	}
}

func TestZeroesInALastChunkEraseNothing(t *testing.T) {
	got, err := ParseResponse([]byte(stream(
		`{"choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":9,"completion_tokens":1,"cost":0.5,"prompt_tokens_details":{"cached_tokens":4}}}`,
		`{"choices":[],"usage":{"prompt_tokens":0,"completion_tokens":3,"cost":0.0,"prompt_tokens_details":{"cached_tokens":0}}}`, done)))
	if err != nil || *got.Usage != (core.Usage{PromptTokens: 9, CompletionTokens: 3, CacheReadTokens: 4}) || *got.Receipt.USD != 0.5 {
		t.Errorf("%+v, %v", got.Usage, err)
	}
}
