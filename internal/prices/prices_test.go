package prices

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
		cost, known := table.Find(test.model).Cost(test.usage)
		usd := cost.Total()
		if known != (test.usd != unknown) || known && math.Abs(usd-test.usd) > 1e-12 {
			t.Errorf("%s, %+v: $%v, known %t; want $%v", test.model, test.usage, usd, known, test.usd)
		}
		if source := table.Source(test.model); test.usage.Tier == "" && (source != "") != known {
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
		{"claude-opus-5-6", Usage{Prompt: 4000, CacheRead: 1000, CacheWrite: 2000, LongCacheWrite: 1000, Completion: 100}, 0.004 + 0.0002 + 0.005 + 0.008 + 0.002},
		{"claude-sonnet-5-6", Usage{Prompt: 4000, CacheRead: 1000, CacheWrite: 2000, LongCacheWrite: 1000, Completion: 100}, 0.002 + 0.0001 + 0.0025 + 0.004 + 0.001},
		{"claude-opus-4-6", Usage{Prompt: 1000, Completion: 100, Region: "us", WebSearches: 2}, 1.1*0.0075 + 0.02},
		{"claude-opus-4-6", Usage{Prompt: 1000, Region: "global"}, 0.005},
		{"gpt-4", Usage{Prompt: 1000, CacheRead: 500}, 0.03},
		{"deepseek/deepseek-chat", Usage{Prompt: 1000, CacheWrite: 1000}, 0.00028},
		{"gpt-4o", Usage{Prompt: 1000, CacheRead: 2000}, 0.0025}, // nothing is ever paid back
		{"OpenAI/GPT-4o-2024-08-06", thousand, 0.0025},
		{"anthropic/claude-haiku-4-5-20251001", thousand, 0.001},
		{"gemini/gemini-2.5-pro", thousand, 0.00125},
		{"gpt-4o-2024-05-13", thousand, 0.005},
		{"claude-sonnet-4-20250514", thousand, 0.003}, // retired, but in logs
		{"claude-opus-4-1", Usage{Prompt: 1000, CacheWrite: 1000, LongCacheWrite: 1000}, 0.03},
		{"text-embedding-3-small", thousand, 0.00002},
		{"mistral/mistral-embed", thousand, 0.0001},
		{"gpt-4o-2031-01-01", thousand, unknown},
		{"gpt-4o-audio-preview", thousand, unknown},
		{"azure/gpt-4o", thousand, unknown},
		{"ft:gpt-4o:acme::1", thousand, unknown},
		{"", thousand, unknown},
	})
}

func TestSet(t *testing.T) {
	table := List()
	for model, spec := range map[string]string{"two": "2, 10", "three": "2,10,0", "four": "$2,10,1,3", "five": "2,10,1,3,5", "gpt-4o": "0,0"} {
		if err := table.Set(model, spec); err != nil {
			t.Fatal(err)
		}
	}
	usage := Usage{Prompt: 3000, CacheRead: 1000, CacheWrite: 1000, Completion: 100}
	check(t, table, []priced{{"two", usage, 0.007}, {"three", usage, 0.005}, {"four", usage, 0.007}, {"gpt-4o", usage, 0}})
	check(t, table, []priced{{"four", Usage{Prompt: 1000, CacheWrite: 1000, LongCacheWrite: 1000}, 0.003}})
	check(t, table, []priced{{"five", Usage{Prompt: 2000, CacheWrite: 2000, LongCacheWrite: 1000}, 0.008}})
	check(t, table, []priced{{"two", Usage{Prompt: 1000, Tier: "scale", Region: "us"}, 0.002}})
	check(t, List(), []priced{{"gpt-4o", thousand, 0.0025}})
	for _, spec := range []string{"", "1", "1,", "1,x", "1,-2", "NaN,1", "1,Inf", "1,2,3,4,5,6", "1;2"} {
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
		if got := table.Source("gpt-4o") + "; " + table.Source("gpt-4"); !strings.HasPrefix(got, "mine.json; list prices of 20") {
			t.Error(got)
		}
	}
}

func TestLoadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":               "not a JSON object",
		"{\n\"m\": NaN}": "line 2",
		`{"m": {"off_peak_pricing": {"hours_utc": "2pm-4pm"}}}`:    "m: off_peak_pricing: hours_utc must be",
		`{"m": {"scheduled_pricing": [{"effective_at": "soon"}]}}`: "m: scheduled_pricing: effective_at must be",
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

const conditions = `{
"m": {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6, "cache_read_input_token_cost": 1e-6,
	"cache_creation_input_token_cost": 3e-6, "cache_creation_input_token_cost_above_12hr": 6e-6,
	"input_cost_per_token_above_100k_tokens": 4e-6, "input_cost_per_token_above_100k_tokens_flex": 3e-6,
	"input_cost_per_token_flex": 1e-6, "output_cost_per_token_flex": 5e-6,
	"input_cost_per_token_priority": 4e-6, "prompt_cache_min_tokens": 512.0},
"m-latest": {"alias_of": "m"},
"quick": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "provider_specific_entry": {"fast": 6},
	"input_cost_per_token_batches": 5e-7},
"vectors": {"input_cost_per_token": 1e-6, "mode": "embedding"},
"nightly": {"input_cost_per_token": 2e-6, "output_cost_per_token": 0,
	"off_peak_pricing": {"input_cost_per_token": 1e-6, "hours_utc": "22:30-02:00",
		"windows": [{"hours_utc": ["00:00-00:00"], "weekdays": [7]}]}},
"nowhere": {"input_cost_per_token": 2e-6, "output_cost_per_token": 0,
	"off_peak_pricing": {"hours_utc": "22:30-02:00", "weekday_timezone": "Mars/Olympus"}},
"rising": {"input_cost_per_token": 1e-6, "output_cost_per_token": 0, "scheduled_pricing": [
	{"effective_at": "2999-01-01T00:00:00Z", "input_cost_per_token": 3e-6},
	{"effective_at": "2020-01-01T08:00:00Z", "input_cost_per_token": 2e-6}]}
}`

func load(t *testing.T, text string) *Table {
	table := List()
	if err := table.Load(write(t, text)); err != nil {
		t.Fatal(err)
	}
	return table
}

func TestServiceTiers(t *testing.T) {
	in := func(tier string) Usage { return Usage{Prompt: 1000, Completion: 1000, Tier: tier} }
	check(t, load(t, conditions), []priced{
		{"m", in("default"), 0.01},
		{"m", in("standard"), 0.01},
		{"m-latest", in("auto"), 0.01},
		{"m", in("Flex"), 0.006},
		{"m", in("priority"), 0.02},
		{"m", in("fast"), 0.02},
		{"m", in("batch"), unknown},
		{"m", in("scale"), unknown},
		{"m", Usage{Prompt: 2000, CacheRead: 1000, CacheWrite: 1000, LongCacheWrite: 1000, Tier: "flex"}, 0.0005 + 0.003},
		{"m", Usage{Prompt: 101_000, Tier: "flex"}, 0.303},
		{"m", Usage{Prompt: 101_000, Tier: "priority"}, unknown},
		{"quick", in("fast"), 0.018},
		{"quick", in("batch"), 0.0015},
		{"vectors", thousand, 0.001},
		{"gpt-5.4", in("flex"), 0.00125 + 0.0075},
		{"claude-haiku-4-5", in("fast"), unknown},
	})
}

func TestHoursAndDates(t *testing.T) {
	at := func(text string) Usage {
		when, err := time.Parse(time.RFC3339, text)
		if err != nil {
			t.Fatal(err)
		}
		return Usage{Prompt: 1000, Time: when}
	}
	check(t, load(t, conditions), []priced{
		{"nightly", at("2026-06-01T22:29:59Z"), 0.002}, // a Monday
		{"nightly", at("2026-06-01T22:30:00Z"), 0.001},
		{"nightly", at("2026-06-02T09:59:00+08:00"), 0.001},
		{"nightly", at("2026-06-02T02:00:00Z"), 0.002},
		{"nightly", at("2026-06-06T12:00:00Z"), 0.002},
		{"nightly", at("2026-06-07T12:00:00Z"), 0.001},
		{"nightly", thousand, 0.002},
		{"nowhere", thousand, unknown},
		{"rising", at("2020-01-01T07:59:59Z"), 0.001},
		{"rising", at("2020-01-01T08:00:00Z"), 0.002},
		{"rising", at("2999-06-01T00:00:00Z"), 0.003},
		{"rising", thousand, 0.002},
	})
}

func TestCacheAndGiven(t *testing.T) {
	table := load(t, conditions)
	for _, model := range []string{"claude-haiku-4-5", "gpt-4"} {
		if err := table.Set(model, "1,5"); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		model string
		cache Cache
		given bool
	}{
		{"m", Cache{512, true}, true},
		{"claude-haiku-4-5-20251001", Cache{4096, false}, true},
		{"gpt-4-0613", Cache{}, true},
		{"claude-sonnet-4-20250514", Cache{1024, true}, false},
		{"gpt-4o-mini", Cache{1024, false}, false},
		{"gpt-6-luna", Cache{1024, true}, false},
		{"llama", Cache{}, false},
	} {
		if cache, given := table.Cache(test.model), table.Find(test.model).Given; cache != test.cache || given != test.given {
			t.Errorf("%s: %+v, given %t", test.model, cache, given)
		}
	}
}

func TestListSaysWhenItIsOld(t *testing.T) {
	date := time.Date(2026, 3, 22, 0, 0, 0, 0, time.UTC)
	for days, want := range map[int]string{120: "list prices of 2026-03-22", 124: "list prices of 2026-03-22, over four months old"} {
		if got := listSource(date, date.AddDate(0, 0, days)); got != want {
			t.Errorf("after %d days: %s", days, got)
		}
	}
}

func BenchmarkReadList(b *testing.B) {
	for b.Loop() {
		entries, _ := decode(listJSON)
		models, _ := readModels(entries)
		aliases(models)
	}
}

func BenchmarkCost(b *testing.B) {
	table := List()
	for b.Loop() {
		table.Find("claude-haiku-4-5-20251001").Cost(thousand)
	}
}
