package prices

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const unknown = -1

type priced struct {
	model string
	usage Usage
	usd   float64
}

func check(t *testing.T, table *Table, tests []priced) {
	t.Helper()
	for _, test := range tests {
		usd, known := table.Cost(test.model, test.usage)
		if known != (test.usd != unknown) || known && math.Abs(usd-test.usd) > 1e-12 {
			t.Errorf("%s, %+v: $%v, known %t; want $%v", test.model, test.usage, usd, known, test.usd)
		}
		if source := table.Source(test.model); (source != "") != known {
			t.Errorf("%s: source %q, known %t", test.model, source, known)
		}
	}
}

var thousand = Usage{Prompt: 1000}

func TestList(t *testing.T) {
	check(t, List(), []priced{
		{"claude-haiku-4-5-20251001", Usage{Prompt: 10_000, CacheRead: 8000, Completion: 100}, 0.0033},
		{"claude-haiku-4-5", Usage{Prompt: 3000, CacheWrite: 2000, LongCacheWrite: 1000}, 0.001 + 0.00125 + 0.002},
		{"claude-sonnet-4-5", Usage{Prompt: 200_000, Completion: 1000}, 0.6 + 0.015},
		{"claude-sonnet-4-5", Usage{Prompt: 201_000, CacheRead: 200_000, Completion: 1000}, 0.006 + 0.12 + 0.0225},
		{"gpt-4", Usage{Prompt: 1000, CacheRead: 500}, 0.03},
		{"deepseek/deepseek-chat", Usage{Prompt: 1000, CacheWrite: 1000}, 0.00028},
		{"gpt-4o", Usage{Prompt: 1000, CacheRead: 2000}, 0.0025}, // nothing is ever paid back
		{"OpenAI/GPT-4o-2024-08-06", thousand, 0.0025},
		{"anthropic/claude-haiku-4-5-20251001", thousand, 0.001},
		{"gemini/gemini-2.5-pro", thousand, 0.00125},
		{"gpt-4o-2024-05-13", thousand, unknown},
		{"gpt-4o-audio-preview", thousand, unknown},
		{"gpt-4-turbo", thousand, unknown},
		{"azure/gpt-4o", thousand, unknown},
		{"ft:gpt-4o:acme::1", thousand, unknown},
		{"", thousand, unknown},
	})
}

func TestSet(t *testing.T) {
	table := List()
	for model, spec := range map[string]string{"two": "2, 10", "three": "2,10,0", "four": "$2,10,1,3", "gpt-4o": "0,0"} {
		if err := table.Set(model, spec); err != nil {
			t.Fatal(err)
		}
	}
	usage := Usage{Prompt: 3000, CacheRead: 1000, CacheWrite: 1000, Completion: 100}
	check(t, table, []priced{{"two", usage, 0.007}, {"three", usage, 0.005}, {"four", usage, 0.007}, {"gpt-4o", usage, 0}})
	check(t, table, []priced{{"four", Usage{Prompt: 1000, CacheWrite: 1000, LongCacheWrite: 1000}, 0.003}})
	check(t, List(), []priced{{"gpt-4o", thousand, 0.0025}})
	for _, spec := range []string{"", "1", "1,", "1,x", "1,-2", "NaN,1", "1,Inf", "1,2,3,4,5", "1;2"} {
		if table.Set("m", spec) == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "mine.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const file = `{
"sample_spec": {"input_cost_per_token": 0.0, "output_cost_per_token": "dollars", "max_tokens": "a limit"},
"comment": "not a model",
"gpt-4o": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "max_tokens": 2e6,
	"input_cost_per_token_batches": 1, "input_cost_per_token_above_200k_tokens_priority": 1},
"ft:gpt-4o": {"input_cost_per_token": 4e-6, "output_cost_per_token": 2e-6},
"painter": {"output_cost_per_image": 0.04},
"half": {"input_cost_per_token": 1e-6, "output_cost_per_token": null},
"searcher": {"input_cost_per_token": 0, "output_cost_per_token": 0, "input_cost_per_request": 0.005},
"local/Free": {"input_cost_per_token": 0, "output_cost_per_token": 0},
"deepseek/deepseek-x": {"input_cost_per_token": 2e-6, "output_cost_per_token": 0,
	"input_cost_per_token_cache_hit": 1e-6, "cache_creation_input_token_cost": 0},
"long": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "input_cost_per_token_above_128k_tokens": 2e-6,
	"cache_creation_input_token_cost": 2e-6, "cache_creation_input_token_cost_above_128k_tokens": 4e-6,
	"cache_creation_input_token_cost_above_1hr": 3e-6},
"ranged": {"tiered_pricing": [
	{"range": [0, 32000.0], "input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6},
	{"range": [32000.0, 1e6], "input_cost_per_token": 3e-6, "output_cost_per_token": 4e-6}]}
}`

func TestLoad(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	for _, text := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), wide} {
		table := List()
		if err := table.Load(write(t, text)); err != nil {
			t.Fatal(err)
		}
		check(t, table, []priced{
			{"gpt-4o", Usage{Prompt: 300_000, CacheRead: 1000, Completion: 1000}, 0.302},
			{"gpt-4o-mini", thousand, 0.00015},
			{"ft:gpt-4o:acme::1", thousand, 0.004},
			{"sample_spec", thousand, unknown},
			{"painter", thousand, unknown},
			{"half", thousand, unknown},
			{"searcher", thousand, unknown},
			{"local/Free", thousand, 0},
			{"free", thousand, unknown},
			{"deepseek-x", Usage{Prompt: 2000, CacheRead: 1000, CacheWrite: 1000}, 0.003},
			{"long", Usage{Prompt: 128_000, CacheWrite: 1000, LongCacheWrite: 1000}, 0.127 + 0.003},
			{"long", Usage{Prompt: 129_000, CacheWrite: 1000, LongCacheWrite: 1000, Completion: 1000}, 0.256 + 0.006 + 0.002},
			{"ranged", Usage{Prompt: 32_000, Completion: 1000}, 0.034},
			{"ranged", Usage{Prompt: 33_000, CacheRead: 1000, Completion: 1000}, 0.103},
		})
		if got := table.Source("gpt-4o") + "; " + table.Source("gpt-4"); got != "mine.json; list prices of 2026-03-22" {
			t.Error(got)
		}
	}
}

func TestLoadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "not a JSON object",
		"{\n\"m\": NaN}":        "line 2",
		"[]":                    "not a JSON object",
		`{"m": {"input": 1.5}}`: "prices no model",
		`{"m": {"input_cost_per_token": "1e-6", "output_cost_per_token": 0}}`: "m: input_cost_per_token must be a number",
		`{"m": {"input_cost_per_token": 0, "output_cost_per_token": -1}}`:     "m: output_cost_per_token must be a number",
	} {
		if err := List().Load(write(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
