package endpoint

import (
	"cmp"
	"encoding/json"

	fastjson "github.com/segmentio/encoding/json"

	cb "contextbench"
)

// usage has the fields of every dialect. They are floats because some servers write 12.0.
type usage struct {
	Prompt     float64  `json:"prompt_tokens"`
	Completion *float64 `json:"completion_tokens"`
	Total      float64  `json:"total_tokens"`
	Details    details  `json:"prompt_tokens_details"`
	CacheHit   float64  `json:"prompt_cache_hit_tokens"` // DeepSeek

	Input        float64  `json:"input_tokens"`
	Output       *float64 `json:"output_tokens"`
	InputDetails details  `json:"input_tokens_details"`

	// Anthropic, and gateways to it.
	CacheRead     float64 `json:"cache_read_input_tokens"`
	CacheWrite    float64 `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Hour float64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

type details struct {
	Read  float64 `json:"cached_tokens"`
	Write float64 `json:"cache_write_tokens"`
}

// update replaces the counts that data gives: those in a stream are cumulative. Usage that cannot be read is unknown.
func (u *usage) update(data json.RawMessage) {
	if len(data) > 0 && fastjson.Unmarshal(data, u) != nil {
		*u = usage{}
	}
}

// billed returns nil unless both sides are known. No prompt has 0 tokens: servers that do not count report that.
func (u *usage) billed() *cb.Usage {
	read := max(u.Details.Read, u.InputDetails.Read, u.CacheHit, u.CacheRead, 0)
	write := max(u.Details.Write, u.InputDetails.Write, u.CacheWrite, 0)
	prompt, stated, cached := u.Prompt, cmp.Or(u.Completion, u.Output), u.CacheRead+u.CacheWrite
	switch {
	case prompt == 0:
		prompt = u.Input + cached
	case prompt < cached, stated != nil && u.Total == prompt+cached+*stated:
		prompt += cached // a gateway has only renamed Anthropic's input_tokens
	}
	completion := u.Total - prompt // more than completion_tokens, where that leaves out thinking
	if stated != nil {
		completion = max(completion, *stated)
	}
	if prompt < 1 || completion < 0 || prompt+completion > 1e12 {
		return nil
	}
	read = min(read, prompt)
	write = min(write, prompt-read)
	return &cb.Usage{
		PromptTokens: int(prompt), CompletionTokens: int(completion), CacheReadTokens: int(read),
		CacheWriteTokens: int(write), LongCacheWriteTokens: int(max(0, min(u.CacheCreation.Hour, write))),
	}
}
