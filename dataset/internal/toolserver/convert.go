package toolserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Providers take up to 64 letters, digits, dashes and underscores in a tool's name. MCP allows more.
var unfit = regexp.MustCompile(`[^\w-]`)

const longestName = 64

// list fills in the server's tools. They are sorted, so that every run has the same prompt.
func (s *Server) list(ctx context.Context) (err error) {
	var tools []*mcp.Tool
	for tool, err := range s.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		tools = append(tools, tool)
	}
	if len(tools) == 0 {
		return errors.New("it has none")
	}
	slices.SortFunc(tools, func(a, b *mcp.Tool) int { return strings.Compare(a.Name, b.Name) })
	type object = map[string]any
	var schemas []object
	s.names = map[string]string{}
	for _, tool := range tools {
		fit := unfit.ReplaceAllString(tool.Name, "_")
		name := fmt.Sprintf("%.*s", longestName, fit)
		for n := 2; s.names[name] != ""; n++ {
			name = fmt.Sprintf("%.*s_%d", longestName-5, fit, n)
		}
		s.names[name] = tool.Name
		parameters := object{"type": "object", "properties": object{}} // OpenAI wants both, even with no parameter
		schema, _ := tool.InputSchema.(object)
		maps.Copy(parameters, schema)
		schemas = append(schemas, object{
			"type": "function", "function": object{"name": name, "description": tool.Description, "parameters": parameters},
		})
	}
	s.Tools, err = json.Marshal(schemas)
	return err
}

// textOf returns a result as the model sees it. For content that is not text, it gives only the type.
func textOf(result *mcp.CallToolResult) string {
	var texts []string
	for _, content := range result.Content {
		text := "[content that is not text was left out]"
		switch content := content.(type) {
		case *mcp.TextContent:
			text = content.Text
		case *mcp.ResourceLink:
			text = content.URI
		case *mcp.EmbeddedResource:
			if content.Resource != nil && content.Resource.Blob == nil {
				text = content.Resource.Text
			}
		}
		texts = append(texts, text)
	}
	if texts == nil && result.StructuredContent != nil {
		encoded, _ := json.Marshal(result.StructuredContent) // it came from JSON
		texts = []string{string(encoded)}
	}
	text := strings.Join(texts, "\n")
	if result.IsError && !strings.HasPrefix(strings.ToLower(text), "error") {
		return "Error: " + text
	}
	return text
}
