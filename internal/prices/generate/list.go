package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"contextbench/internal/prices"
)

type entry = map[string]any

var (
	// used matches the fields that package prices reads.
	used = regexp.MustCompile(`^(((in|out)put_cost_per_token|cache_(read|creation)_input_token_cost)` +
		`(_cache_hit|_above_\d+hr)?(_above_\d+k_tokens)?(_flex|_priority|_batches|_ultrafast)?` +
		`|(tiered|off_peak|scheduled)_pricing|prompt_cache_min_tokens)$`)
	// unfit matches models whose tokens are not text, and Qwen's open weights, which mostly run on users' own servers.
	unfit = regexp.MustCompile(`audio|tts|omni|^qwen.*\db`)
)

// update returns the models of list, over them those of the supplement, and over both the makers' own models from
// LiteLLM's file.
func update(list, supplement, file map[string]any) map[string]entry {
	models := map[string]entry{}
	for name, value := range list {
		if e, ok := value.(entry); ok {
			if alias, ok := e["alias_of"].(string); ok {
				e, _ = list[alias].(entry)
			}
			models[name] = maps.Clone(e)
		}
	}
	for name, value := range supplement {
		e, _ := value.(entry)
		models[name] = trim(e)
	}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		e, _ := file[key].(entry)
		provider, _ := e["litellm_provider"].(string)
		name := strings.TrimPrefix(strings.ToLower(key), provider+"/")
		if provider != "" && provider == prices.Maker(strings.TrimPrefix(name, "ft:")) && !unfit.MatchString(name) && priced(e) {
			models[name] = trim(e)
		}
	}
	for name, e := range models {
		fillGaps(name, e)
	}
	for name, e := range maps.Clone(models) {
		if alias := prices.Undated(name); alias != name && reflect.DeepEqual(e, models[alias]) {
			models[name] = entry{"alias_of": alias}
		}
	}
	return models
}

// priced is true for a chat or embedding model whose tokens we can price. A price of 0 is a trial, or a gap in the file.
func priced(e entry) bool {
	input, _ := e["input_cost_per_token"].(float64)
	reasoning := e["output_cost_per_reasoning_token"]
	return slices.Contains([]any{"chat", "responses", "embedding"}, e["mode"]) &&
		(input > 0 || e["tiered_pricing"] != nil) && (reasoning == nil || reasoning == e["output_cost_per_token"])
}

func trim(e entry) entry {
	kept := maps.Clone(e)
	maps.DeleteFunc(kept, func(key string, _ any) bool { return !used.MatchString(key) })
	if e["mode"] == "embedding" {
		kept["mode"] = e["mode"]
	}
	if factors, _ := e["provider_specific_entry"].(entry); factors["fast"] != nil {
		kept["provider_specific_entry"] = entry{"fast": factors["fast"]}
	}
	return kept
}

// gaps holds what the makers' guides say and the file does not.
var gaps = []struct {
	models *regexp.Regexp
	fields entry
}{
	{regexp.MustCompile(`^(ft:)?(gpt-(4o|4\.1|[5-9])|o\d)|^claude-(3-7-sonnet|(opus|sonnet)-4(-1)?(-\d{8})?$)`),
		entry{"prompt_cache_min_tokens": 1024.0}},
	// Its longer window has closed, but logs hold calls that used it.
	{regexp.MustCompile(`^claude-sonnet-4-5`), entry{
		"input_cost_per_token_above_200k_tokens": 6e-6, "output_cost_per_token_above_200k_tokens": 22.5e-6,
		"cache_read_input_token_cost_above_200k_tokens": 0.6e-6, "cache_creation_input_token_cost_above_200k_tokens": 7.5e-6,
	}},
}

func fillGaps(name string, e entry) {
	for _, gap := range gaps {
		for key, value := range gap.fields {
			if e[key] == nil && gap.models.MatchString(name) {
				e[key] = value
			}
		}
	}
	// The hour's write is twice the input on every Claude model. The file has it wrong or missing for old ones.
	if input, ok := e["input_cost_per_token"].(float64); ok && prices.Maker(name) == "anthropic" {
		e["cache_creation_input_token_cost_above_1hr"] = 2 * input
	}
}

// format writes a line for each model, so that a diff shows whose prices moved.
func format(models map[string]entry, date time.Time) ([]byte, error) {
	text := fmt.Appendf(nil, "{\n\"date\":%q", date.UTC().Format(time.DateOnly))
	for _, name := range slices.Sorted(maps.Keys(models)) {
		fields, err := json.Marshal(models[name])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, ",\n%q:%s", name, fields)
	}
	return append(text, "\n}\n"...), nil
}
