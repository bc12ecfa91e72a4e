package mockprovider

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

type object = map[string]any

// with returns a copy of o with some fields changed.
func with(o, changes object) object {
	o = maps.Clone(o)
	maps.Copy(o, changes)
	return o
}

func (x *exchange) send(status int, body object) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(body) // fails only if the caller has gone
}

// event sends a server-sent event, named for its type if it has one.
func (x *exchange) event(data object) {
	x.w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := data["type"]; ok {
		fmt.Fprintf(x.w, "event: %s\n", name)
	}
	line, _ := json.Marshal(data)
	fmt.Fprintf(x.w, "data: %s\n\n", line)
	_ = http.NewResponseController(x.w).Flush()
}

// fragments cuts text for a stream, so that a reader must join them.
func fragments(text string) []string {
	if text == "" {
		return nil
	}
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// A refusal is an error that is more than a plain 400.
type refusal struct {
	status               int
	message, code, param string
}

func (r *refusal) Error() string { return r.message }

func overflow(protocol string, tokens, window int) error {
	message := fmt.Sprintf("This model's maximum context length is %d tokens, but the input has %d.", window, tokens)
	if protocol == Messages {
		message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window)
	}
	return &refusal{status: http.StatusBadRequest, message: message, code: "context_length_exceeded"}
}

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
	429: "rate_limit_error", 529: "overloaded_error",
}

func (p *Provider) refuse(x *exchange, err error) {
	x.call.Error = err.Error()
	p.mu.Lock()
	p.refused = append(p.refused, x.call)
	p.mu.Unlock()

	r, ok := errors.AsType[*refusal](err)
	if !ok {
		r = &refusal{status: http.StatusBadRequest}
	}
	detail := object{"type": "api_error", "message": err.Error()}
	if name, ok := errorTypes[r.status]; ok {
		detail["type"] = name
	}
	if strings.Contains(x.call.Path, "/messages") {
		x.send(r.status, object{"type": "error", "error": detail})
	} else {
		x.send(r.status, object{"error": with(detail, object{"code": orNull(r.code), "param": orNull(r.param)})})
	}
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// cacheDetails returns OpenAI's details of input tokens. Under Anthropic's rules they are as a gateway gives them.
func (a *answer) cacheDetails() object {
	u := a.usage
	details := object{"cached_tokens": u.Read}
	switch a.rules {
	case EligibleEnds:
		details["cache_write_tokens"] = u.Write + u.LongWrite
		details["cache_write_tokens_details"] = object{"ttl_30m_tokens": u.Write, "ttl_12h_tokens": u.LongWrite}
	case Marks:
		details["cache_write_tokens"] = u.Write + u.LongWrite
		details["cache_creation_token_details"] = u.writesByLifetime()
	}
	return details
}

func (u Usage) writesByLifetime() object {
	return object{"ephemeral_5m_input_tokens": u.Write, "ephemeral_1h_input_tokens": u.LongWrite}
}
