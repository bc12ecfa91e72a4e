package system

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	cb "contextbench"
	"contextbench/internal/secret"
)

// inputLine is what a [Command]'s program reads for a request.
func inputLine(id string, request cb.Request) ([]byte, error) {
	input := struct {
		ID       string           `json:"id"`
		Context  string           `json:"context"`
		Question string           `json:"question"`
		Messages []map[string]any `json:"messages"`
		Tools    json.RawMessage  `json:"tools,omitempty"`
	}{ID: id, Context: request.Context, Question: request.Question, Tools: request.Tools}
	for _, m := range request.Messages() {
		input.Messages = append(input.Messages, m.Fields())
	}
	var line bytes.Buffer
	encoder := stdjson.NewEncoder(&line) // this one takes the line breaks out of raw JSON
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(input)
	return line.Bytes(), err
}

// outputID returns the id in a line that the program wrote, as a string or a number. It is empty if there is none.
func outputID(line []byte) string {
	var output struct {
		ID json.RawMessage `json:"id"`
	}
	if json.Unmarshal(line, &output) != nil {
		return ""
	}
	return strings.Trim(string(output.ID), `"`)
}

// readOutput returns the request as the program's line rewrites it, or else the program's own response. Many programs
// change one field and write the whole input back, so a field that is as it was sent says nothing.
func readOutput(line []byte, request cb.Request) (rewritten cb.Request, response *string, err error) {
	var fields map[string]json.RawMessage
	err = json.Unmarshal(line, &fields)
	read := func(name, form string, into any) (present bool) {
		value := fields[name]
		if present = value != nil && string(value) != "null"; present && json.Unmarshal(value, into) != nil {
			err = cmp.Or(err, fmt.Errorf("the program's %q is not %s", name, form))
		}
		return present
	}
	var failure any
	if read("error", "JSON", &failure) && failure != "" && failure != false {
		text, ok := failure.(string)
		if !ok {
			text = string(fields["error"])
		}
		return request, nil, fmt.Errorf("the program reported an error: %.2000s", secret.Mask(text))
	}
	if read("response", "a string", &response) {
		return request, response, err
	}

	rewritten = request
	var messages []cb.Message
	var tools []json.RawMessage
	hasContext := read("context", "a string", &rewritten.Context)
	hasQuestion := read("question", "a string", &rewritten.Question)
	hasMessages := read("messages", "a list of messages in OpenAI's form", &messages)
	hasTools := read("tools", "a list", &tools)
	switch {
	case err != nil:
		return request, nil, err
	case !hasContext && !hasQuestion && !hasMessages && !hasTools:
		return request, nil, errors.New(`the program's reply has none of "context", "messages", "response" and "error"`)
	case slices.ContainsFunc(messages, func(m cb.Message) bool { return m.Role == "" }):
		return request, nil, errors.New(`one of the program's "messages" has no role`)
	case hasMessages && !sameJSON(messages, request.Messages()):
		rewritten = cb.Request{Dataset: request.Dataset, ExampleID: request.ExampleID, History: messages, Tools: request.Tools}
	}
	switch {
	case hasTools && len(tools) == 0:
		rewritten.Tools = nil // providers refuse an empty list
	case hasTools && !sameJSON(tools, request.Tools):
		rewritten.Tools = fields["tools"]
	}
	return rewritten, nil, nil
}

// sameJSON compares two values as JSON, whatever the spacing, escapes and order of keys in their raw parts.
func sameJSON(a, b any) bool {
	plain := func(value any) (decoded any) {
		if data, err := json.Marshal(value); err != nil || json.Unmarshal(data, &decoded) != nil {
			return value
		}
		return decoded
	}
	return reflect.DeepEqual(plain(a), plain(b))
}
