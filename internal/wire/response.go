package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

// A Response is the body of a model's answer.
type Response struct {
	core.Reply
	ID string
	// API is the protocol that the body was in. It is empty for embeddings, which have only usage.
	API prompt.API
	// Began is when the first text, reasoning or call of a stream was read.
	Began time.Time
	// Verbatim has [EncodeResponse] add no ids to Messages, so that a client sends them back as it once did.
	Verbatim bool
}

// An ErrorBody is a body or event that is an error, or is no part of a reply.
type ErrorBody string

func (ErrorBody) Error() string { return "the body is not a model's reply" }

// Unfinished says how a well-formed response fell short of a whole reply. It may have been billed.
type Unfinished string

func (u Unfinished) Error() string { return "the server " + string(u) }

// ReadResponse reads a response in any protocol, whole or streamed, up to its closing event. Its errors include
// [ErrorBody] and [Unfinished]. Beside an error, only the ID, Usage and Receipt that had come by then are set.
func ReadResponse(body io.Reader) (Response, error) {
	buffered := bufio.NewReaderSize(body, 1024)
	if IsStream(buffered) {
		return readStream(buffered)
	}
	data, err := io.ReadAll(Limit(buffered, MaxBody))
	if err != nil {
		return Response{}, err
	}
	return readWhole(string(data))
}

// ParseResponse is [ReadResponse] for a body that is at hand. It also takes a compaction of Responses, and embeddings.
func ParseResponse(body []byte) (Response, error) {
	if buffered := bufio.NewReaderSize(bytes.NewReader(body), 1024); IsStream(buffered) {
		return readStream(buffered)
	}
	return readWhole(string(body))
}

// members are those of a JSON object.
type members = map[string]gjson.Result

// A decoder assembles one protocol's reply from a whole body, or from the events of a stream.
type decoder interface {
	add(r *decodedResponse, payload members) error
	reply(r *decodedResponse) (core.Reply, error)
}

// A decodedResponse holds what the responses of all protocols have in common.
type decodedResponse struct {
	decoder
	api              prompt.API
	id, model, tier  string
	usage            usage
	stop             string // why the model stopped, in the protocol's word
	streamed, closed bool
	began            time.Time
}

func readWhole(body string) (Response, error) {
	if !gjson.Valid(body) {
		return Response{}, ErrorBody(body)
	}
	var r decodedResponse
	return r.response(r.take(body))
}

func readStream(body io.Reader) (Response, error) {
	r := decodedResponse{streamed: true}
	for data, err := range events(body) {
		if data == done {
			r.closed = r.api == prompt.Chat
			break
		}
		if err == nil {
			err = r.take(data)
		}
		if err != nil || r.closed {
			return r.response(err)
		}
	}
	return r.response(nil)
}

// take adds a whole body, or one event.
func (r *decodedResponse) take(data string) error {
	payload := gjson.Parse(data).Map()
	typ := payload["type"].Str
	if holds(payload["error"]) || typ == "error" {
		r.note(payload)
		return ErrorBody(data)
	}
	switch {
	case r.decoder != nil && typ != "":
	case payload["choices"].IsArray():
		r.speak(prompt.Chat, new(chatDecoder))
	case strings.HasPrefix(typ, "response.") || payload["output"].IsArray():
		r.speak(prompt.Responses, new(responsesDecoder))
	case strings.HasPrefix(typ, "message") || strings.HasPrefix(typ, "content_block") || payload["content"].IsArray():
		r.speak(prompt.Messages, new(messagesDecoder))
	case payload["usage"].IsObject() || payload["data"].Get("0.embedding").Exists():
		if r.note(payload); payload["data"].IsArray() {
			r.usage.inputOnly()
		}
		return nil
	case !r.streamed || holds(payload["detail"]) || payload["message"].Str != "":
		return ErrorBody(data)
	default: // such as a ping
		return nil
	}
	return r.add(r, payload)
}

func (r *decodedResponse) speak(api prompt.API, d decoder) {
	if r.api != api {
		r.api, r.decoder = api, d
	}
}

// note takes in the members that all protocols give the same names.
func (r *decodedResponse) note(object members) {
	r.id, r.model = cmp.Or(r.id, object["id"].Str), cmp.Or(object["model"].Str, r.model)
	r.tier = cmp.Or(object["service_tier"].Str, r.tier)
	r.usage.update("", object["usage"])
	r.usage.update("tool_usage.", object["tool_usage"])
}

// wrote notes that the model has begun to write.
func (r *decodedResponse) wrote() {
	if r.streamed && r.began.IsZero() {
		r.began = time.Now()
	}
}

func (r *decodedResponse) response(err error) (Response, error) {
	response := Response{ID: strings.Clone(r.id), API: r.api, Began: r.began}
	switch {
	case err != nil:
	case r.streamed && r.decoder == nil:
		err = Unfinished("sent a stream with no reply")
	case r.streamed && !r.closed && (r.api != prompt.Chat || r.stop == ""):
		err = Unfinished("ended its stream before the reply was finished")
	case r.decoder != nil:
		if response.Reply, err = r.reply(r); err == nil {
			err = setStop(&response.Reply, r.stop)
		}
	}
	if err != nil {
		response.Reply = core.Reply{}
	}
	response.Usage, response.Receipt = r.usage.billed()
	response.Receipt.Model, response.Receipt.Offline = strings.Clone(r.model), offlineID.MatchString(r.id)
	response.Receipt.Tier = strings.Clone(cmp.Or(response.Receipt.Tier, r.tier))
	if d, ok := r.decoder.(*messagesDecoder); ok && response.Usage != nil {
		d.markUnbilled(r, *response.Usage, &response.Receipt)
	}
	return response, err
}

// offlineID matches the ids that the offline model gives its responses. By those we know it at any address, and behind a proxy.
var offlineID = regexp.MustCompile(`^[a-z]+[-_]offline\d+$`)

// setStop reads the reason for which a model stopped, in the words of any provider. A reply counts as truncated unless
// the reason is known to mean something else, because providers keep adding ways to end a reply early.
func setStop(reply *core.Reply, reason string) error {
	word, _, _ := strings.Cut(strings.ToLower(reason), ":") // Gemini adds a category
	switch word {
	case "", "null", "none", "stop", "end_turn", "stop_sequence", "end", "eos", "eos_token", "complete", "completed", "finish", "finished",
		"normal", "tool_calls", "tool_call", "tool_use", "function_call":
	case "model_context_window_exceeded":
		reply.Outcome = core.Overflow
	case "content_filter", "content_filtered", "safety", "recitation", "prohibited_content", "blocklist", "spii", "sensitive",
		"guardrail_intervened", "image_safety", "error_toxic":
		reply.Declined = core.FoundFiltered
	case "refusal":
		reply.Declined = core.FoundRefused
	case "error", "failed", "network_error", "insufficient_system_resource", "abort", "aborted", "cancelled", "canceled",
		"timeout", "server_timeout", "queued", "in_progress":
		return Unfinished("failed while it wrote the reply (its finish reason is " + word + ")")
	default:
		reply.Outcome = core.Truncated
	}
	return nil
}

// setRefusal stores the text of a refusal where reports show it but evaluators do not score it.
func setRefusal(reply *core.Reply, words string) {
	if words != "" {
		reply.Declined = core.FoundRefused
		reply.Extra, _ = json.Marshal(map[string]string{"refusal": words}) // of strings, which cannot fail
	}
}

// holds reports whether a member has anything in it.
func holds(value gjson.Result) bool {
	switch value.Raw {
	case "", "null", `""`, "false", "{}", "[]":
		return false
	}
	return true
}
