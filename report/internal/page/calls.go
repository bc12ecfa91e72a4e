package page

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

// readable lays out the JSON arguments of a tool call with a line for each, and with strings as they read. Anything but
// a JSON object comes back unchanged.
func readable(arguments string) string {
	object := gjson.Parse(arguments)
	if !object.IsObject() || !json.Valid([]byte(arguments)) {
		return arguments
	}
	var lines []string
	var add func(path string, value gjson.Result, depth int)
	add = func(path string, value gjson.Result, depth int) {
		const maxDepth = 4
		nested := value.IsObject() || value.IsArray() && strings.ContainsAny(value.Raw, `{\`)
		if nested && depth < maxDepth && len(value.Raw) > len("{}") {
			value.ForEach(func(key, member gjson.Result) bool {
				add(strings.TrimPrefix(path+"."+key.String(), "."), member, depth+1)
				return true
			})
			return
		}
		switch {
		case depth == 0:
		case value.Type != gjson.String:
			lines = append(lines, path+": "+value.Raw)
		case strings.Contains(value.Str, "\n"):
			lines = append(lines, path+":\n"+value.Str)
		default:
			lines = append(lines, path+": "+value.Str)
		}
	}
	add("", object, 0)
	return strings.Join(lines, "\n")
}

// subjectOf returns what a call is about, such as its file or its command.
func subjectOf(arguments string) string {
	object, subject := gjson.Parse(arguments), arguments
	if object.IsObject() {
		subject = object.Get("@values.0").String()
		for _, key := range []string{"file_path", "filePath", "command", "cmd", "pattern", "path", "url", "query", "description"} {
			if value := object.Get(key); value.Exists() {
				subject = value.String()
				break
			}
		}
	}
	subject, _, _ = strings.Cut(strings.TrimSpace(subject), "\n")
	return name(subject)
}

// withReadableCalls returns a copy of turns in which the calls are [readable].
func withReadableCalls(turns []core.Turn) []core.Turn {
	turns = slices.Clone(turns)
	for i, t := range turns {
		if t.Kind == "call" {
			turns[i].Text = readable(t.Text)
		}
	}
	return turns
}

// replyOf returns a row's response, followed by its tool calls.
func replyOf(row *core.Row) string {
	parts := []string{row.Response}
	for _, call := range row.ToolCalls {
		parts = append(parts, strings.TrimSpace("→ "+call.Function.Name+"\n"+readable(call.Function.Arguments)))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
