package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

// ParseUsage reads a usage object of any protocol. The usage is nil if it is unknown, and the receipt has no Model.
func ParseUsage(object []byte) (*core.Usage, core.Receipt) {
	var u usage
	u.update("", gjson.ParseBytes(object))
	return u.billed()
}

// usage has the values of a usage object that are not null, by paths such as "prompt_tokens_details.cached_tokens".
type usage map[string]gjson.Result

// update replaces the values that an object gives, since the counts in a stream are cumulative. They never fall, so a 0
// replaces nothing: some gateways write it for every count that they do not repeat.
func (u *usage) update(prefix string, object gjson.Result) {
	if !object.IsObject() {
		return
	}
	if *u == nil {
		*u = usage{}
	}
	for name, value := range object.ForEach {
		path := prefix + name.Str
		switch empty := !holds(value) || value.Type == gjson.Number && value.Num == 0; {
		case value.IsObject() && strings.Count(prefix, ".") < 2: // no count lies deeper
			u.update(path+".", value)
		case value.Type != gjson.Null && (!empty || !(*u)[path].Exists()):
			(*u)[path] = value
		}
	}
}

// inputOnly says that the usage is that of embeddings, which may give either count alone.
func (u *usage) inputOnly() {
	if tokens, ok := u.most("prompt_tokens", "input_tokens", "total_tokens"); ok {
		(*u)["prompt_tokens"] = gjson.Result{Type: gjson.Number, Num: tokens}
		(*u)["total_tokens"] = (*u)["prompt_tokens"]
	}
}

// most returns the largest of the numbers at some paths, and whether there is any.
func (u usage) most(paths ...string) (most float64, ok bool) {
	for _, path := range paths {
		if value := u[path]; value.Type == gjson.Number {
			most, ok = max(most, value.Num), true
		}
	}
	return most, ok
}

// Where providers and gateways put the tokens that were read from the cache, written to it, and written for longer.
var (
	readPaths = []string{
		"prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cache_read_input_tokens",
		"prompt_cache_hit_tokens", "cached_tokens",
	}
	writePaths = []string{
		"prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens", "cache_creation_input_tokens",
		"prompt_tokens_details.cache_creation_tokens",
	}
	longWritePaths = []string{
		"cache_creation.ephemeral_1h_input_tokens", "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens",
		"input_tokens_details.cache_write_tokens_details.ttl_12h_tokens", "prompt_tokens_details.cache_write_tokens_details.ttl_12h_tokens",
	}
)

// billed returns nil unless both the prompt and the completion tokens are known. A prompt of 0 tokens counts as unknown,
// because servers that do not count tokens report 0.
func (u usage) billed() (*core.Usage, core.Receipt) {
	receipt := core.Receipt{Tier: strings.Clone(cmp.Or(u["service_tier"].Str, u["speed"].Str))}
	if speed := u["speed"].Str; speed != "" && speed != "standard" {
		receipt.Tier = strings.Clone(speed)
	}
	if region := u["inference_geo"].Str; region != "not_available" && region != "global" {
		receipt.Region = strings.Clone(region)
	}
	searches, _ := u.most("server_tool_use.web_search_requests", "tool_usage.web_search.num_requests")
	receipt.WebSearches = int(min(searches, 1e6))
	_, receipt.Writes = u.most(writePaths...)
	if cost, ok := u.most("cost"); ok {
		if provider, _ := u.most("cost_details.upstream_inference_cost"); u["is_byok"].Bool() {
			cost += provider // with the user's own key, OpenRouter's cost is only its fee
		}
		receipt.USD = &cost
	}
	total, known := u.counts()
	if iterations := u["iterations"].Array(); len(iterations) > 1 || len(iterations) == 1 && iterations[0].Get("type").Str != "message" {
		total, known = core.Usage{}, true
		for _, iteration := range iterations {
			var part usage
			part.update("", iteration)
			pass, ok := part.counts()
			receipt.Passes = append(receipt.Passes, core.Pass{Model: strings.Clone(iteration.Get("model").Str), Usage: pass})
			total.Add(pass)
			known = known && ok
		}
	}
	if !known || total.PromptTokens < 1 {
		receipt.Passes = nil
		return nil, receipt
	}
	return &total, receipt
}

func (u usage) counts() (_ core.Usage, known bool) {
	number := func(paths ...string) float64 {
		n, _ := u.most(paths...)
		return n
	}
	prompt, total := number("prompt_tokens"), number("total_tokens")
	apart := number("cache_read_input_tokens") + number("cache_creation_input_tokens") // Anthropic's input leaves these out
	completion, stated := u.most("completion_tokens", "output_tokens")
	switch {
	case prompt == 0:
		prompt = number("input_tokens") + apart
	case prompt < apart, stated && total == prompt+apart+completion:
		prompt += apart // a gateway has only renamed Anthropic's input_tokens
	}
	completion = max(completion, total-prompt) // the total shows thinking that the completion's count leaves out
	read := min(number(readPaths...), prompt)
	write := min(number(writePaths...), prompt-read)
	return core.Usage{
		PromptTokens: int(prompt), CompletionTokens: int(completion), CacheReadTokens: int(read),
		CacheWriteTokens: int(write), LongCacheWriteTokens: int(min(number(longWritePaths...), write)),
	}, (stated || total >= prompt) && prompt+completion <= 1e12
}
