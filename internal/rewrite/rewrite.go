// Package rewrite is the JSON form in which a program or a Python object sees a request, and says how it changed it.
package rewrite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/segmentio/encoding/json"

	"contextbench/core"
	"contextbench/prompt"
)

// An Input shows a request. Messages is the whole prompt, with Context and Question in their places.
type Input struct {
	ID       string `json:"id"`
	Context  string `json:"context"`
	Question string `json:"question"`
	// Passages is Context as a list, if it is one. The list may be empty.
	Passages *[]string         `json:"passages,omitempty"`
	Messages []json.RawMessage `json:"messages,omitempty"`
	Tools    json.RawMessage   `json:"tools,omitempty"`
	// API is the protocol of a logged request, unless that is chat.
	API prompt.API `json:"api,omitempty"`
}

// Show returns request as a rewriter sees it, under the given id.
func Show(id string, request core.Request) Input {
	input := Input{ID: id, Context: request.Context, Question: request.Question, Tools: request.Tools}
	if passages := request.CurrentPassages(); passages != nil && request.Context == "" {
		input.Passages = &[]string{}
	} else if passages != nil {
		input.Passages = &passages
	}
	for _, m := range request.Messages() {
		input.Messages = append(input.Messages, m.AppendJSON(nil))
	}
	if request.Envelope != nil && request.Envelope.API != prompt.Chat {
		input.API = request.Envelope.API
	}
	return input
}

// Changes are what a rewriter returned. What it left out, or gave as null, is nil.
type Changes struct {
	// Response is the rewriter's own answer.
	Response          *string
	context, question *string
	passages          textList
	messages          []core.Message
	tools             []json.RawMessage
}

// A textList is a JSON list of strings in which, unlike in a []string, a null is an error.
type textList []string

func (t *textList) UnmarshalJSON(data []byte) error {
	var items []*string
	if err := json.Unmarshal(data, &items); err != nil || items == nil {
		return err
	}
	list := make(textList, len(items))
	for i, item := range items {
		if item == nil {
			return errors.New("the list holds a null")
		}
		list[i] = *item
	}
	*t = list
	return nil
}

// Read reads a JSON object, of which it ignores the members that it does not know. With an error, it still returns
// the members that could be read.
func Read(object []byte) (c Changes, err error) {
	var fields map[string]json.RawMessage
	err = json.Unmarshal(object, &fields)
	read := func(name, form string, into any) {
		if value := fields[name]; value != nil && json.Unmarshal(value, into) != nil {
			err = cmp.Or(err, fmt.Errorf("%q is not %s", name, form))
		}
	}
	read("response", "a string", &c.Response)
	switch {
	case bytes.HasPrefix(fields["context"], []byte("[")):
		read("context", "a string or a list of strings", &c.passages)
	case c.Response != nil: // beside an answer, passages may be its sources in any form
		_ = json.Unmarshal(fields["passages"], &c.passages)
		read("context", "a string or a list of strings", &c.context)
	default:
		read("passages", "a list of strings", &c.passages)
		read("context", "a string or a list of strings", &c.context)
	}
	read("question", "a string", &c.question)
	var messages []json.RawMessage
	if read("messages", "a list of messages", &messages); messages != nil {
		c.messages = make([]core.Message, len(messages))
	}
	for i, raw := range messages { // most were in the step before, and are not parsed again
		var bad error
		if c.messages[i], bad = prompt.ParseMessage(string(raw)); bad != nil {
			err = cmp.Or(err, errors.New(`"messages" is not a list of messages`))
		}
	}
	read("tools", "a list", &c.tools)
	if slices.ContainsFunc(c.messages, func(m core.Message) bool { return m.Role == "" }) {
		err = cmp.Or(err, errors.New(`"messages" holds one that has no role`))
	}
	return c, err
}

// HasPrompt reports whether c gives any part of a prompt.
func (c Changes) HasPrompt() bool { return c.question != nil || !c.OnlyAsks() }

// OnlyAsks reports whether c gives no part of a prompt but the question.
func (c Changes) OnlyAsks() bool {
	return c.context == nil && c.passages == nil && c.messages == nil && c.tools == nil
}

// Apply returns request with its prompt changed, and all else as it was. Many rewriters change one field and return
// the whole input, so a field that is as it was shown counts as absent. Of the changed ones, messages win over the
// context, and the context over passages.
func (c Changes) Apply(request core.Request) core.Request {
	if c.messages != nil && !slices.EqualFunc(c.messages, request.Messages(), core.Message.Equal) {
		request.SystemPrompt, request.Context, request.Question, request.FollowUps = "", "", "", nil
		request.History, request.Passages = c.messages, nil
	} else {
		request.Question = *cmp.Or(c.question, &request.Question)
		if c.context != nil && *c.context != request.Context {
			request.Context, request.Passages = *c.context, nil
		} else if c.passages != nil {
			request = request.WithPassages(c.passages)
		}
	}
	switch {
	case c.tools == nil || sameJSON(c.tools, request.Tools):
	case len(c.tools) == 0:
		request.Tools = nil // providers refuse an empty list
	default:
		request.Tools, _ = json.Append(nil, c.tools, 0) // they have just been parsed
	}
	return request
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
