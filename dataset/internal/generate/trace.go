package generate

import (
	"fmt"
	"strings"

	"contextbench/core"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A tool gives results in the shape of one of the other sets.
type tool struct {
	name, description, parameter string
	argument                     string // a template
	result                       func(g *generator, size int) core.Example
}

var tools = []tool{
	{"search_notes", "Search the archive of notes.", "query", "<adjective> <thing>", (*generator).needle},
	{"list_orders", "List the orders of a warehouse.", "warehouse", "<name>", (*generator).findOrder},
	{"read_log", "Read the log of a host.", "host", "node-<hex>", (*generator).logs},
	{"read_file", "Read a source file.", "path", "src/<service>/<noun>.py", (*generator).code},
}

func toolSchemas() string {
	const schema = `{"type":"function","function":{"name":%q,"description":%q,"parameters":` +
		`{"type":"object","properties":{%q:{"type":"string"}},"required":[%[3]q]}}}`
	schemas := make([]string, len(tools))
	for i, t := range tools {
		schemas[i] = fmt.Sprintf(schema, t.name, t.description, t.parameter)
	}
	return "[" + strings.Join(schemas, ",") + "]"
}

// trace writes a conversation of tool calls, and asks about any result except the last. A larger size makes the results
// longer and keeps the calls few, because a replay sends the conversation again for each call.
func (g *generator) trace(size int) core.Example {
	const fixedTokens, callTokens = 250, 30 // the schemas and the opening; one call
	steps := min(max(size/1000, 3), 8)
	resultSize := (size-fixedTokens)/steps - callTokens

	// The result that holds the answer is generated first, so that the other results avoid the values that it reserves.
	place := g.depth * float64(steps-1)
	target, targetTool := int(place), tools[g.index%len(tools)]
	g.depth, g.index = place-float64(target), g.index/len(tools)
	asked := targetTool.result(g, resultSize)

	messages := []core.Message{
		prompt.NewMessage("system", "You are an operations assistant. Use the tools to gather what the user needs."),
		prompt.NewMessage("user", g.expand("Gather the notes, orders, logs and code of the <service> service.", nil)),
	}
	total, at := 0, 0
	for step := range steps {
		t, result := targetTool, asked
		if step != target {
			t, g.depth = tools[g.IntN(len(tools))], g.Float64()
			result = t.result(g, resultSize)
		}
		call := core.ToolCall{ID: g.hex(9), Type: "function", Function: core.FunctionCall{
			Name: t.name, Arguments: fmt.Sprintf("{%q: %q}", t.parameter, g.expand(t.argument, nil)),
		}}
		messages = append(messages,
			prompt.NewReply("", call),
			prompt.NewResult(call.ID, result.Context))
		count := tokens.O200K().Count(result.Context)
		if step == target {
			at = total + int(*asked.Depth*float64(count))
		}
		total += count
	}
	return core.Example{
		Messages: append(messages, prompt.NewMessage("assistant", "I have gathered it. What do you need to know?")),
		Question: asked.Question + " Do not call a tool.",
		Tools:    []byte(toolSchemas()),
		Replay:   true,
		Answers:  asked.Answers,
		Depth:    share(at, total),
	}
}
