package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/jsonline"
	"contextbench/prompt"
)

type object = map[string]any

// EncodeResponse writes r in the protocol r.API, as a whole body or as a stream. It uses r.Messages if they are in that
// protocol's form, and else the text and calls. Usage has a field for cache writes if r.Receipt.Writes says so.
func EncodeResponse(r Response, stream bool) []byte {
	var e encoder = chatEncoder{r}
	switch r.API {
	case prompt.Messages:
		e = messagesEncoder{r}
	case prompt.Responses:
		e = responsesEncoder{r}
	}
	if !stream {
		return jsonline.Raw(e.whole())
	}
	var out eventWriter
	e.stream(&out)
	return out.Bytes()
}

// An encoder writes one protocol's reply.
type encoder interface {
	whole() object
	stream(out *eventWriter)
}

type eventWriter struct {
	bytes.Buffer
	sent int
}

// send writes an event. Those of chat completions have no type.
func (w *eventWriter) send(typ string, data object) {
	if w.sent++; typ != "" {
		data["type"] = typ
		fmt.Fprintf(w, "event: %s\n", typ)
	}
	fmt.Fprintf(w, "data: %s\n\n", jsonline.Raw(data))
}

// turn returns the JSON of r.Messages, or nil unless they are in the form of r.API.
func (r Response) turn() (turn []gjson.Result) {
	form := prompt.Chat
	for _, m := range r.Messages {
		turn = append(turn, gjson.ParseBytes(m.AppendJSON(nil)))
	}
	switch {
	case slices.ContainsFunc(turn, func(m gjson.Result) bool { return m.Get("type").Exists() }):
		form = prompt.Responses
	case slices.ContainsFunc(turn, func(m gjson.Result) bool { return m.Get("content").IsArray() && !m.Get("tool_calls").Exists() }):
		form = prompt.Messages
	}
	if form != cmp.Or(r.API, prompt.Chat) {
		return nil
	}
	return turn
}

// stops are a protocol's words for why a model stopped.
type stops struct{ ended, called, truncated, overflow, filtered, refused string }

func (s stops) of(reply core.Reply) string {
	switch {
	case reply.Outcome == core.Truncated:
		return s.truncated
	case reply.Outcome == core.Overflow:
		return s.overflow
	case reply.Declined == core.FoundFiltered:
		return s.filtered
	case reply.Declined == core.FoundRefused:
		return s.refused
	case len(reply.ToolCalls) > 0:
		return s.called
	}
	return s.ended
}

// refusal returns the words of a refusal, for the protocols that give them a place of their own.
func (r Response) refusal() string {
	if r.Declined != core.FoundRefused {
		return ""
	}
	return cmp.Or(gjson.GetBytes(r.Extra, "refusal").Str, "The model refused.")
}

// openAIBody returns the members that both of OpenAI's protocols have. Input and output are their names for the two sides.
func (r Response) openAIBody(kind, input, output string) object {
	body := object{"id": r.ID, "object": kind, "model": r.Receipt.Model}
	if r.Receipt.Tier != "" {
		body["service_tier"] = r.Receipt.Tier
	}
	if u := r.Usage; u != nil {
		details := object{"cached_tokens": u.CacheReadTokens}
		if r.Receipt.Writes {
			details["cache_write_tokens"] = u.CacheWriteTokens
		}
		if long := u.LongCacheWriteTokens; long > 0 {
			details["cache_write_tokens_details"] = object{"ttl_30m_tokens": u.CacheWriteTokens - long, "ttl_12h_tokens": long}
		}
		usage := object{
			input + "_tokens": u.PromptTokens, input + "_tokens_details": details, "total_tokens": u.Total(),
			output + "_tokens": u.CompletionTokens, output + "_tokens_details": object{"reasoning_tokens": 0},
		}
		r.addFees(usage)
		body["usage"] = usage
	}
	return body
}

// addFees adds to a usage object what raises the price besides tokens, under Anthropic's names.
func (r Response) addFees(usage object) {
	if r.Receipt.Region != "" {
		usage["inference_geo"] = r.Receipt.Region
	}
	if r.Receipt.WebSearches > 0 {
		usage["server_tool_use"] = object{"web_search_requests": r.Receipt.WebSearches, "web_fetch_requests": 0}
	}
}

// EncodeError writes the body of an error with an HTTP status.
func EncodeError(api prompt.API, status int, message string) []byte {
	typ := errorTypes[status]
	switch {
	case typ == "" && status >= http.StatusInternalServerError:
		typ = "api_error"
	case typ == "":
		typ = errorTypes[http.StatusBadRequest]
	}
	if api == prompt.Messages {
		return jsonline.Raw(object{"type": "error", "error": object{"type": typ, "message": message}})
	}
	return jsonline.Raw(object{"error": object{"type": typ, "message": message, "param": nil, "code": nil}})
}

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 504: "timeout_error", 529: "overloaded_error",
}

// StatusOf returns the HTTP status that an error's type or code stands for, or 0. An error inside a stream has no other.
func StatusOf(label string) int {
	for status, typ := range errorTypes {
		if typ == label {
			return status
		}
	}
	return map[string]int{"invalid_prompt": 400, "rate_limit_exceeded": 429, "server_is_overloaded": 503, "slow_down": 503}[label]
}

// ContentType returns that of a body from [EncodeResponse].
func ContentType(stream bool) string {
	if stream {
		return "text/event-stream"
	}
	return "application/json"
}

var idPrefixes = map[prompt.API]string{prompt.Chat: "chatcmpl-", prompt.Messages: "msg_", prompt.Responses: "resp_"}

// ResponseID returns name with the prefix that a protocol gives the ids of its responses.
func ResponseID(api prompt.API, name string) string { return idPrefixes[api] + name }
