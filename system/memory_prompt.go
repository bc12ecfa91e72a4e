package system

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/tokens"
)

const memoriesHeading = "What you remember of earlier conversations and documents, most relevant first:\n"

// withMemories returns the prompt that the model answers, which has the same form for all memory layers. The context and
// the past messages are replaced by at most budget tokens of memories. The instructions are kept.
func withMemories(request core.Request, memories []string, budget int) core.Request {
	var list strings.Builder
	for _, memory := range memories {
		if memory = strings.TrimSpace(memory); memory != "" {
			list.WriteString("- " + memory + "\n")
		}
	}
	if request.Question == "" && len(request.History) == 0 {
		request.Question = request.Context
	}
	encoding, _ := tokens.ForModel(request.Model)
	request.Context = memoriesHeading + cmp.Or(strings.TrimSpace(encoding.Head(list.String(), budget)), "(nothing)")
	past, asked := request.History[:request.Memory.Past], request.History[request.Memory.Past:]
	instructions := slices.DeleteFunc(slices.Clone(past), func(m core.Message) bool { return !m.Instructs() })
	request.History, request.Memory = append(instructions, asked...), nil
	return request
}

// plain returns the words, tool calls and tool results of messages.
func plain(messages []core.Message) []Turn {
	turns := make([]Turn, len(messages))
	for i, m := range messages {
		text := m.Text()
		for _, call := range m.ToolCalls() {
			text = strings.TrimPrefix(text+"\n"+call.Function.String(), "\n")
		}
		turns[i] = Turn{Role: m.Role, Content: text, Name: gjson.ParseBytes(m.Extra["name"]).Str}
	}
	return turns
}
