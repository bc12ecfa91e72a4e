package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"contextbench/dataset/internal/records"
)

// speakers are the roles for ShareGPT's names.
var speakers = map[string]string{
	"human": "user", "gpt": "assistant", "chatgpt": "assistant", "bing": "assistant", "bard": "assistant",
	"model": "assistant", "bot": "assistant",
}

// conversation returns the record's messages as JSON, each with a role and content that can be read. ShareGPT keeps
// them in conversations. A system prompt may stand beside them.
func (v *values) conversation() (messages [][]byte) {
	field := "messages"
	if v.json[field] == nil && (v.json["context"] == nil || v.json["question"] == nil && records.IsList(v.json["conversations"])) {
		field = "conversations"
	}
	messages = v.list(field)
	for i, message := range messages {
		members := records.Members(message)
		if from, text := members.Get("from"), members.Get("value"); members.Get("role") == nil && isString(from) {
			if text == nil {
				v.failf(`message %d has no text under "value": it is %.80s`, i+1, message)
				return nil
			}
			speaker := records.Fold(records.Unquote(from))
			messages[i] = messageJSON(cmp.Or(speakers[speaker], speaker), text)
		}
		if err := checkMessage(messages[i]); err != nil {
			v.failf("message %d %w", i+1, err)
		}
	}
	for _, name := range []string{"system", "system_prompt"} {
		if len(messages) == 0 && v.named[name] != "" { // it often only labels the row
			v.notes = append(v.notes, note{name, func() string {
				return fmt.Sprintf(`%q is not sent: to send a system prompt, give --system-prompt, or use "messages"`, v.named[name])
			}})
		}
		system := v.json[name]
		if len(messages) == 0 || !records.IsList(system) && v.label(name) == "" {
			continue
		}
		if err := checkParts(system); err != nil {
			v.failf("%s %w", name, err)
		}
		if first := records.Members(messages[0]).Get("content"); records.Unquote(first) != records.Unquote(system) {
			messages = slices.Insert(messages, 0, messageJSON("system", system))
		}
	}
	return messages
}

func messageJSON(role string, content []byte) []byte {
	return fmt.Appendf(nil, `{"role":%s,"content":%s}`, json.Escape(role), content)
}

// checkMessage refuses a message whose text is not where the protocols keep it, since it would be sent as empty.
func checkMessage(object []byte) error {
	message := records.Members(object)
	if content := message.Get("content"); content != nil {
		return checkParts(content)
	}
	strayText := records.Unquote(message.Get("role")) == "user"
	for _, f := range message {
		switch {
		case string(f.Value) == "null", string(f.Value) == "[]", slices.Contains([]string{"role", "name", "tool_call_id"}, f.Name):
		case slices.Contains([]string{"tool_calls", "function_call", "refusal", "audio", "reasoning", "reasoning_content"}, f.Name):
			return nil
		default:
			strayText = true
		}
	}
	if strayText {
		return fmt.Errorf(`has no text under "content": it is %.80s`, object)
	}
	return nil
}

// textless matches the types of part that need no text, in all three protocols. It is a pattern because new types tend to
// be named like the existing ones.
var textless = regexp.MustCompile(`(?:^|_)(?:image|audio|video|file|document|upload|screenshot|tool|call|result|` +
	`thinking|reasoning|refusal|compaction|reference)(?:_|$)`)

// checkParts refuses a part that neither has text nor is of a type that needs none.
func checkParts(content []byte) error {
	for item := range records.Items(content) {
		part := records.Members(item)
		kind := records.Unquote(part.Get("type"))
		switch {
		case kind == "tool_result":
			if err := checkParts(part.Get("content")); err != nil {
				return err
			}
		case textless.MatchString(kind):
		case (kind == "text" || strings.HasSuffix(kind, "_text")) && isString(part.Get("text")):
		default:
			return fmt.Errorf(`has a part whose text cannot be found: write it as {"type": "text", "text": "…"}, not %.80s`, item)
		}
	}
	return nil
}
