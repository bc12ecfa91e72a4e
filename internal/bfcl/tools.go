// Package bfcl offers the functions of the Berkeley Function Calling Leaderboard (Patil et al.) as OpenAI tools, and
// checks a model's calls by the rules of the leaderboard's AST checker.
package bfcl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"

	"contextbench/internal/jsonline"
)

var notInToolName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// ToolName is the name under which a function is offered: endpoints refuse dots, and more than 64 characters.
func ToolName(function string) string {
	name := notInToolName.ReplaceAllString(function, "_")
	return name[:min(len(name), 64)]
}

// Tools converts a JSON array of {name, description, parameters} to OpenAI tools. Schemas keep the order of their
// keys, which affects token counts.
func Tools(functions json.RawMessage) (json.RawMessage, error) {
	type function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
	}
	type tool struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	var declared []function
	if err := json.Unmarshal(functions, &declared); err != nil {
		return nil, fmt.Errorf("the functions are not a list of {name, description, parameters}: %w", err)
	}
	tools := make([]tool, len(declared))
	for i, f := range declared {
		if f.Name == "" {
			return nil, errors.New("a function has no name")
		}
		tools[i] = tool{"function", function{ToolName(f.Name), f.Description, standardSchema(f.Parameters)}}
	}
	return jsonline.Raw(tools), nil
}

// standardSchema gives schema the type names of JSON Schema at every depth. It follows the schema's structure, since
// a parameter may itself be called "type" or "items".
func standardSchema(schema json.RawMessage) json.RawMessage {
	return mapObject(schema, func(key string, value json.RawMessage) json.RawMessage {
		var name string
		switch {
		case key == "type" && json.Unmarshal(value, &name) == nil:
			return jsonline.Raw(standardType(name))
		case key == "items", key == "additionalProperties":
			return standardSchema(value)
		case key == "properties":
			return mapObject(value, func(_ string, schema json.RawMessage) json.RawMessage { return standardSchema(schema) })
		}
		return value
	})
}

func standardType(name string) string {
	switch name {
	case "dict", "object":
		return "object"
	case "tuple", "array":
		return "array"
	case "float", "number":
		return "number"
	case "integer", "boolean", "null":
		return name
	}
	return "string"
}

// mapObject replaces each value of a valid JSON object, in order. Any other JSON is returned as it is.
func mapObject(object json.RawMessage, replace func(string, json.RawMessage) json.RawMessage) json.RawMessage {
	parsed := gjson.ParseBytes(object)
	if !parsed.IsObject() {
		return object
	}
	var members [][]byte
	for key, value := range parsed.ForEach {
		members = append(members, fmt.Appendf(nil, "%s:%s", jsonline.Raw(key.Str), replace(key.Str, json.RawMessage(value.Raw))))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}
