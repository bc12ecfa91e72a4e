package transcript

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// LiteLLM gives its callbacks a payload, and keeps a spend log whose rows have the body under proxy_server_request.
func isLiteLLM(o object) bool {
	return o["call_type"].Exists() && (o["model_parameters"].Exists() || o["response_cost"].Exists() || o["startTime"].Exists()) ||
		o["spend"].Exists() && o["request_id"].Exists()
}

func (r *reader) readLiteLLM(f File) error {
	return r.each(f, func(line record) error {
		type call string
		o := line.object
		id := call(strings.Clone(first(o, "id", "request_id").Str))
		if !isLiteLLM(o) || id != "" && r.seen[id] {
			return nil
		}
		r.seen[id] = true
		at, reply := timeOf(o["startTime"]), liteReply(o)
		api, body := liteBody(o)
		text := encode(body)
		request, err := wire.DecodeRequest(api, []byte(text))
		switch typ := o["call_type"].Str; {
		case strings.EqualFold(o["cache_hit"].String(), "true"):
			r.skip("calls that LiteLLM answered from its own cache", core.Reply{Receipt: core.Receipt{USD: new(0.0)}}, at)
		case o["status"].Str == "failure":
			r.skip(failed, reply, at)
		case typ != "" && !strings.Contains(typ, "completion") && !strings.Contains(typ, "messages") && !strings.Contains(typ, "responses"):
			r.skip(otherPaths, reply, at)
		case isCut(text):
			r.skip("calls whose prompt LiteLLM truncated or redacted", reply, at)
		case err != nil || len(request.Messages) == 0:
			r.skip("calls whose prompt LiteLLM did not store", reply, at)
		default:
			headers := meaningful(unwrap(o["proxy_server_request"]).Get("headers"))
			r.addRequest("", Body{Request: request, Headers: headers, Reply: &reply}, at)
		}
		return nil
	})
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
		if logged = unwrap(o["model_parameters"]).Map(); responses {
			name = "input"
		}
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
	if n := int(o["prompt_tokens"].Int()); reply.Usage == nil && n > 0 {
		reply.Usage = &core.Usage{PromptTokens: n, CompletionTokens: int(o["completion_tokens"].Int())}
	}
	reply.Receipt.Model = strings.Clone(cmp.Or(reply.Receipt.Model, withoutProvider(o["model"].Str)))
	if usd := first(o, "response_cost", "spend").Num; usd > 0 {
		reply.Receipt.USD = &usd
	}
	return reply
}
