package transcript

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/internal/recording"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// LiteLLM gives its callbacks a payload, and keeps a spend log whose rows have the body under proxy_server_request.
func isLiteLLM(o object) bool {
	return o["call_type"].Exists() && (o["model_parameters"].Exists() || o["response_cost"].Exists() || o["startTime"].Exists()) ||
		o["spend"].Exists() && o["request_id"].Exists()
}

// A liteKey is what a call's payload and its row in the spend log share. The id alone will not do: servers reuse theirs.
type liteKey struct {
	id                 string
	second             int64
	prompt, completion int64
}

func (r *reader) addLiteLLM(o object) {
	if !isLiteLLM(o) {
		return
	}
	at, reply := timeOf(o["startTime"]), liteReply(o)
	key := liteKey{strings.Clone(first(o, "id", "request_id").Str), at.Unix(), o["prompt_tokens"].Int(), o["completion_tokens"].Int()}
	api, body := liteBody(o)
	text := encode(body)
	request, err := wire.DecodeRequest(api, []byte(text))
	var why string
	switch typ := o["call_type"].Str; {
	case strings.EqualFold(o["cache_hit"].String(), "true"):
		why, reply = "calls that LiteLLM answered from its own cache", core.Reply{Receipt: core.Receipt{USD: new(0.0)}}
	case o["status"].Str == "failure":
		why = failed
	case typ != "" && !strings.Contains(typ, "completion") && !strings.Contains(typ, "messages") && !strings.Contains(typ, "responses"):
		why = otherPaths
	case isCut(text):
		why = "calls whose prompt LiteLLM truncated or redacted"
	case err != nil || len(request.Messages) == 0:
		why = "calls whose prompt LiteLLM did not store"
	}
	if why != "" {
		reply.Receipt.Time = at
		r.liteSkips = append(r.liteSkips, liteSkip{key, why, core.Reply{Usage: reply.Usage, Receipt: reply.Receipt}})
		return
	}
	type withPrompt struct {
		liteKey
		last uint64
	}
	// Only the last message is compared, since a payload and a row may have the system prompt in different places.
	whole := withPrompt{key, xxh3.HashString(request.Messages[len(request.Messages)-1].Text())}
	if r.seen[whole] && (key.id != "" || !at.IsZero()) {
		return
	}
	r.seen[whole], r.seen[key] = true, true
	headers := unwrap(o["proxy_server_request"]).Get("headers")
	b := Body{Request: request, Headers: headersOf(headers, wire.Meaningful), Reply: &reply, session: headersOf(headers, recording.NamesSession)}
	r.addRequest("", b, at)
}

// A liteSkip is a call that cannot be replayed from one file, though another may have its prompt.
type liteSkip struct {
	key   liteKey
	why   string
	reply core.Reply
}

// endLiteLLM counts the calls that no file could replay.
func (r *reader) endLiteLLM() {
	for _, call := range r.liteSkips {
		if !r.seen[call.key] || call.key.id == "" {
			r.skip(call.why, call.reply, time.Time{})
		}
		r.seen[call.key] = true
	}
}

func isCut(text string) bool {
	return strings.Contains(text, "litellm_truncated") || strings.Contains(text, "redacted-by-litellm")
}

// liteBody returns the request, without what LiteLLM adds to it, such as metadata on the caller's key.
func liteBody(o object) (prompt.API, object) {
	stored := unwrap(o["proxy_server_request"])
	if stored.Get("body").IsObject() {
		stored = stored.Get("body")
	}
	logged, responses := stored.Map(), strings.Contains(o["call_type"].Str, "responses")
	if !first(logged, "messages", "input").Exists() {
		name := "messages"
		if responses {
			name = "input"
		}
		logged = object{}
		maps.Copy(logged, unwrap(o["model_parameters"]).Map()) // which is nil for a list
		logged[name] = o["messages"]
		if list := unwrap(o["messages"]); list.IsArray() {
			logged[name] = list
		}
	}
	body := object{}
	for name, value := range logged {
		if isParameter(name, value) && name != "metadata" && value.Type != gjson.Null {
			body[name] = value
		}
	}
	if model := cmp.Or(o["model"].Str, body["model"].Str); model != "" { // a body may name an alias, which has no price
		body["model"] = gjson.Parse(string(gjson.AppendJSONString(nil, withoutProvider(model))))
	}
	switch {
	case responses:
		return prompt.Responses, body
	case !strings.Contains(o["call_type"].Str, "messages"):
		return prompt.Chat, body
	}
	if body["messages"].Get("0.role").Str == "system" { // it logs the system prompt as a message too
		delete(body, "system")
	}
	return prompt.Messages, body
}

// liteReply takes the usage from the reply, or else from the row, whose prompt_tokens include the cache's.
func liteReply(o object) core.Reply {
	response := unwrap(o["response"])
	reply := replyOf(response.Raw)
	if isCut(response.Raw) {
		reply = core.Reply{Usage: reply.Usage, Receipt: reply.Receipt}
	}
	if usage := unwrap(o["metadata"]).Get("usage_object"); reply.Usage == nil && usage.IsObject() {
		reply.Usage, _ = wire.ParseUsage([]byte(usage.Raw))
	}
	if n := count(o["prompt_tokens"], "@this"); reply.Usage == nil && n > 0 {
		reply.Usage = &core.Usage{PromptTokens: n, CompletionTokens: count(o["completion_tokens"], "@this")}
	}
	reply.Receipt.Model = strings.Clone(cmp.Or(reply.Receipt.Model, withoutProvider(o["model"].Str)))
	if usd := first(o, "response_cost", "spend").Num; usd > 0 {
		reply.Receipt.USD = &usd
	}
	return reply
}
