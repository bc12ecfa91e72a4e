package transcript

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/dataset/internal/records"
	"contextbench/internal/recording"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A Body is a logged request.
type Body struct {
	wire.Request
	Headers map[string]string
	// Reply is the assistant's turn that the record ended with, or nil.
	Reply *core.Reply
	// Unsent names the record's members that are not of the request.
	Unsent []string

	session map[string]string // the headers that name its conversation
	history history           // of its messages, if they are already stored
}

// Envelope returns what the request has besides its messages and tools.
func (b Body) Envelope() *core.Envelope {
	return &core.Envelope{API: b.API, Model: b.Model, Params: b.Params, Headers: b.Headers}
}

// telling are the members that only a request has. The other parameters have names that people also give their columns.
var (
	telling = strings.Fields(`model system instructions max_tokens max_completion_tokens max_output_tokens temperature top_p top_k
		tool_choice parallel_tool_calls functions function_call response_format stream stream_options stop_sequences thinking
		reasoning_effort output_config output_format context_management cache_control frequency_penalty presence_penalty
		logit_bias top_logprobs service_tier prompt_cache_key prompt_cache_options prompt_cache_retention previous_response_id
		safety_identifier web_search_options max_tool_calls mcp_servers inference_geo anthropic_version anthropic_beta
		client_metadata chat_template_kwargs repetition_penalty min_p guided_json guided_choice guided_regex`)
	parameters = append(strings.Fields(`messages input tools metadata user seed n stop store logprobs modalities verbosity
		include truncation background container speed`), telling...)
	// objectParameters are parameters only where they are objects.
	objectParameters = strings.Fields(`text reasoning prediction audio prompt provider thread`)
)

func isParameter(name string, value gjson.Result) bool {
	return slices.Contains(parameters, name) || slices.Contains(objectParameters, name) && value.IsObject()
}

// ReadBody reads a record that is a request: a bare body, or {method, path, headers, body}. It is not ok for any other
// record, such as one with only messages and tools in the form of chat completions.
func ReadBody(fields records.Fields) (b Body, ok bool, err error) {
	if o := objectOf(fields); isBody(o) {
		b, err = bodyOf(o)
		return b, true, err
	}
	return b, false, nil
}

var roles = strings.Fields("system developer user assistant tool function")

func isBody(o object) bool {
	if isWrapped(o) {
		return true
	}
	has := func(name string) bool { return o[name].Type != gjson.Null }
	if slices.ContainsFunc([]string{"context", "question", "turns"}, has) {
		return false
	}
	tells := slices.ContainsFunc(telling, has)
	if !has("messages") {
		input := o["input"]
		return input.Get("0.role").Exists() && input.IsArray() ||
			has("model") && (input.Type == gjson.String || input.Get("0.type").Exists()) && !has("output") && !strings.Contains(o["model"].Str, "embed")
	}
	messages := o["messages"].Array()
	unread := func(m gjson.Result) bool {
		role := m.Get("role").Str
		return !slices.Contains(roles, role) || role == "user" && m.Get("content").Type == gjson.Null || hidesText(m.Get("content"))
	}
	return o["messages"].IsArray() && len(messages) > 0 && (tells || protocolOf(o) != prompt.Chat) && !slices.ContainsFunc(messages, unread)
}

// hidesText reports whether content has a part of no type, or a text part with no text, which no protocol takes.
func hidesText(content gjson.Result) bool {
	return content.IsArray() && slices.ContainsFunc(content.Array(), func(part gjson.Result) bool {
		kind := part.Get("type").Str
		return kind == "" || kind == "text" && part.Get("text").Type != gjson.String || kind == "tool_result" && hidesText(part.Get("content"))
	})
}

func isWrapped(o object) bool {
	return o["body"].Exists() && (first(o, "path", "url").Type == gjson.String && (o["method"].Exists() || wire.OfPath(pathOf(o)) != "") ||
		o["body"].Get("messages").IsArray() && !o["messages"].Exists() && !o["context"].Exists())
}

func pathOf(o object) string { return first(o, "path", "url").Str }

// unwrap returns a member that is an object, or the text of one.
func unwrap(value gjson.Result) gjson.Result {
	if value.Type == gjson.String && gjson.Valid(value.Str) {
		return gjson.Parse(value.Str)
	}
	return value
}

// protocolOf tells a body's protocol by its shape. A plain question fits two, and goes by its model.
func protocolOf(body object) prompt.API {
	if !body["messages"].Exists() {
		return prompt.Responses
	}
	has := func(name string) bool { return body[name].Type != gjson.Null }
	if slices.ContainsFunc([]string{"functions", "response_format", "max_completion_tokens", "reasoning_effort", "stream_options"}, has) ||
		body["tools"].Get("#(function).function").Exists() || body["tool_choice"].Type == gjson.String {
		return prompt.Chat
	}
	anthropic := slices.ContainsFunc([]string{"system", "stop_sequences", "anthropic_version", "output_config"}, has) ||
		body["tools"].Get("#(input_schema).name").Exists() || strings.HasPrefix(body["model"].Str, "claude") && has("max_tokens")
	for _, m := range body["messages"].Array() {
		fields := m.Map()
		if role := fields["role"].Str; role != "user" && role != "assistant" || fields["tool_calls"].IsArray() {
			return prompt.Chat
		}
		for _, typ := range fields["content"].Get("#.type").Array() {
			if typ.Str == "image_url" {
				return prompt.Chat
			}
			anthropic = anthropic || slices.Contains([]string{"tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"}, typ.Str)
		}
	}
	if anthropic {
		return prompt.Messages
	}
	return prompt.Chat
}

func bodyOf(o object) (b Body, err error) {
	if isWrapped(o) {
		body, path := unwrap(o["body"]), pathOf(o)
		api := wire.OfPath(path)
		if api == "" && (path == "" || body.Get("anthropic_version").Exists()) { // as on Bedrock and Vertex
			api = protocolOf(body.Map())
		} else if api == "" {
			return b, errOtherPath
		}
		b.Headers, b.session = headersOf(o["headers"], wire.Meaningful), headersOf(o["headers"], recording.NamesSession)
		b.Request, err = wire.DecodeRequest(api, []byte(body.Raw))
		return b, err
	}
	body := maps.Clone(o)
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !isParameter(name, o[name]) {
			delete(body, name)
			b.Unsent = append(b.Unsent, name)
		}
	}
	api := protocolOf(body)
	if api != prompt.Responses && body["input"].Exists() {
		delete(body, "input")
		b.Unsent = append(b.Unsent, "input")
	}
	system := body["system"]
	if api == prompt.Chat {
		delete(body, "system") // that protocol has it as a message
	}
	if b.Request, err = wire.DecodeRequest(api, []byte(encode(body))); err != nil {
		return b, err
	}
	if api == prompt.Chat && system.Type != gjson.Null && b.Messages[0].Text() != system.Str {
		m, err := prompt.ParseMessage(`{"role":"system","content":` + system.Raw + `}`)
		if b.Messages = slices.Insert(b.Messages, 0, m); err != nil {
			return b, err
		}
	}
	// A last turn of the assistant is the reply, but on Messages mere words there are the start that it is to continue.
	if last := len(b.Messages) - 1; last > 0 && api != prompt.Responses && b.Messages[last].Role == "assistant" &&
		(api == prompt.Chat || b.Messages[last].Has(prompt.Call) || o["replay"].Bool()) {
		b.Messages, b.Reply = b.Messages[:last], new(core.ReplyOf(b.Messages[last]))
	}
	return b, nil
}

// replyOf returns as much of a logged response as can be read, which may be only its usage, or nothing.
func replyOf(response string) core.Reply {
	read, _ := wire.ParseResponse([]byte(response))
	return read.Reply
}

var errOtherPath = errors.New("its path is none of /chat/completions, /messages and /responses")

// headersOf returns the headers whose names, in lower case, are wanted.
func headersOf(headers gjson.Result, wanted func(string) bool) (kept map[string]string) {
	for name, value := range headers.Map() {
		var values []string
		for _, one := range value.Array() {
			values = append(values, one.String())
		}
		if name = strings.ToLower(name); wanted(name) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[name] = strings.Join(values, ",")
		}
	}
	return kept
}

func encode(o object) string {
	var members []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		members = append(members, string(json.Escape(name))+":"+cmp.Or(o[name].Raw, "null"))
	}
	return "{" + strings.Join(members, ",") + "}"
}
