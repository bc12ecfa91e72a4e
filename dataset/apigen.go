package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/internal/bfcl"
	"contextbench/prompt"
)

// APIGen: Liu et al., 2024. APIGen-MT: Prabhakar et al., 2025.
var apiGen = Benchmark{
	Name: "apigen", Task: "call the right tools", MainScore: "ast_match", Size: "up to 60,000 (96 MB)",
	Licence: "CC BY 4.0; multi-turn CC BY-NC 4.0", Gated: true,
	Configs: []string{"single-turn", "multi-turn"}, Default: "single-turn",
	Note: "Synthetic training data with no official metric. Calls are matched by BFCL's rules, and a parameter at its " +
		"default may be given or left out. Rows whose calls disagree with their tools are left out. multi-turn is not " +
		"gated: each of its 5,000 conversations is cut before its last call that takes no free text.",
	files: func(config string) []sourceFile {
		if config == "multi-turn" {
			repo := hub.Repo{Name: "Salesforce/APIGen-MT-5k", Pin: "abc4a517d67c541f85f6470cbd8fd3186b36830e"}
			return filesIn(repo, "apigen-mt_5k.json")
		}
		repo := hub.Repo{Name: "Salesforce/xlam-function-calling-60k", Pin: "26d14ebfe18b1f7b524bd39b404b50af5dc97866"}
		return filesIn(repo, "xlam_function_calling_60k.json")
	},
	read: func(l *loader) {
		l.complete = func(example *core.Example) (err error) {
			example.Tools, err = bfcl.Tools(example.Calls.Functions)
			return err
		}
		if l.config == "multi-turn" {
			readAPIGenConversations(l)
		} else {
			readAPIGenQueries(l)
		}
	},
}

type apiGenCall struct {
	Name      string                     `json:"name"`
	Arguments map[string]json.RawMessage `json:"arguments"`
}

func readAPIGenQueries(l *loader) {
	type row struct {
		ID    scalar `json:"id"`
		Query string `json:"query"`
		Tools string `json:"tools"`
		Calls string `json:"answers"`
	}
	for _, r := range rows[row](l, l.files...) {
		var tools []pythonTool
		var calls []apiGenCall
		if json.Unmarshal([]byte(r.Tools), &tools) != nil {
			l.reject("tools", "is not a list of tools in JSON")
			continue
		}
		if json.Unmarshal([]byte(r.Calls), &calls) != nil {
			l.reject("answers", "is not a list of calls in JSON")
			continue
		}
		var functions []function
		for _, tool := range tools {
			if !slices.ContainsFunc(functions, func(f function) bool { return bfcl.ToolName(f.Name) == bfcl.ToolName(tool.Name) }) {
				functions = append(functions, tool.function())
			}
		}
		l.addCalls(core.Example{ID: string(r.ID), Question: r.Query, Gated: true}, functions, mustJSON(functions), calls)
	}
}

// freeText lists the tools of APIGen-MT whose arguments are free text. A reply in other words could never match them.
var freeText = []string{"think", "calculate", "transfer_to_human_agents"}

func readAPIGenConversations(l *loader) {
	type row struct {
		System string `json:"system"`
		Tools  string `json:"tools"`
		Turns  []struct {
			From  string `json:"from"`
			Value string `json:"value" blank:"ok"`
		} `json:"conversations"`
	}
conversations:
	for i, r := range rows[row](l, l.files...) {
		var functions []function
		if json.Unmarshal([]byte(r.Tools), &functions) != nil {
			l.reject("tools", "is not a list of tools in JSON")
			continue
		}
		messages := []core.Message{prompt.NewMessage("system", r.System)}
		var next apiGenCall
		var cut int
		var callID string
		for _, turn := range r.Turns {
			var call apiGenCall
			message := prompt.NewMessage("assistant", turn.Value)
			switch {
			case turn.From == "gpt":
			case turn.From == "human":
				message.Role = "user"
			case turn.From == "observation":
				message = prompt.NewResult(callID, turn.Value)
			case turn.From == "function_call" && json.Unmarshal([]byte(turn.Value), &call) == nil:
				callID = fmt.Sprintf("call%05d", len(messages)) // Mistral takes only ids of nine letters and digits
				message = prompt.NewReply("", core.ToolCall{ID: callID, Type: "function",
					Function: core.FunctionCall{Name: bfcl.ToolName(call.Name), Arguments: string(mustJSON(call.Arguments))}})
				if !slices.Contains(freeText, call.Name) {
					next, cut = call, len(messages)
				}
			default:
				l.reject("conversations", "has a turn from %.40q that cannot be read", turn.From)
				continue conversations
			}
			messages = append(messages, message)
		}
		if cut > 1 {
			example := core.Example{ID: strconv.Itoa(i)}
			example.Messages, example.Question = splitQuestion(messages[:cut])
			l.addCalls(example, functions, json.RawMessage(r.Tools), []apiGenCall{next})
		}
	}
}

// addCalls adds example with calls as its reference. It leaves the example out if the calls do not fit functions.
// declared is the JSON of those functions.
func (l *loader) addCalls(example core.Example, functions []function, declared json.RawMessage, calls []apiGenCall) {
	var expected []expectedCall
	for _, call := range calls {
		i := slices.IndexFunc(functions, func(f function) bool { return f.Name == call.Name })
		if i < 0 {
			return
		}
		expected = append(expected, expectedCall{call.Name: acceptedValues(functions[i], call)})
	}
	var passable bool
	if example.Answers, passable = calledTools(functions, expected); passable {
		example.Calls = &core.ExpectedCalls{Functions: declared, GroundTruth: mustJSON(expected)}
		example.MainScores = []string{"ast_match"}
		l.add(example)
	}
}

// acceptedValues puts a call's arguments in BFCL's form.
func acceptedValues(f function, call apiGenCall) map[string][]json.RawMessage {
	accepted := map[string][]json.RawMessage{}
	for name, value := range call.Arguments {
		accepted[name] = []json.RawMessage{value}
	}
	for name, declared := range f.Parameters.Properties {
		var s parameterSchema
		_ = json.Unmarshal(declared, &s) // a schema of another shape is matched literally
		value, given := call.Arguments[name]
		switch {
		case given && slices.Equal(value, s.Default):
			accepted[name] = []json.RawMessage{s.options(value), omitted}
		case given:
			accepted[name] = []json.RawMessage{s.options(value)}
		case s.Default != nil:
			accepted[name] = []json.RawMessage{omitted, s.options(s.Default)}
		}
	}
	return accepted
}

type parameterSchema struct {
	Type        string           `json:"type,omitempty"`
	Description string           `json:"description,omitempty"`
	Items       *parameterSchema `json:"items,omitempty"`
	Default     json.RawMessage  `json:"default,omitempty"`
}

// options rewrites an object so that each key maps to a list of accepted values. In a list, it rewrites each object.
func (s parameterSchema) options(value json.RawMessage) json.RawMessage {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case s.Type == "object" && json.Unmarshal(value, &object) == nil && object != nil:
		for key, member := range object {
			object[key] = mustJSON([]json.RawMessage{member})
		}
		return mustJSON(object)
	case s.Items != nil && s.Items.Type == "object" && json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			list[i] = s.Items.options(item)
		}
		return mustJSON(list)
	}
	return value
}

// A pythonTool describes its parameters with Python's types, such as "List[int], optional".
type pythonTool struct {
	Name        string                     `json:"name"`
	Description string                     `json:"description"`
	Parameters  map[string]parameterSchema `json:"parameters"`
}

func (t pythonTool) function() function {
	f := function{Name: t.Name, Description: t.Description}
	f.Parameters.Type, f.Parameters.Properties = "object", map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
		declared := t.Parameters[name]
		python := strings.ToLower(declared.Type)
		if declared.Default == nil && !strings.Contains(python, "optional") && !strings.Contains(python, "default") {
			f.Parameters.Required = append(f.Parameters.Required, name)
		}
		s := schemaOf(python)
		s.Description, s.Default = declared.Description, s.typed(declared.Default)
		f.Parameters.Properties[name] = mustJSON(s)
	}
	return f
}

// typed converts a default value to the parameter's own type, since many defaults are given as text. It returns nil if
// that is not possible.
func (s parameterSchema) typed(value json.RawMessage) json.RawMessage {
	var text string
	if s.Type != "string" && json.Unmarshal(value, &text) == nil {
		value = json.RawMessage(strings.ToLower(text))
	}
	target := map[string]any{"string": new(string), "integer": new(int64), "number": new(float64), "boolean": new(bool),
		"array": new([]any), "object": new(map[string]any)}[s.Type]
	if string(value) == "null" || json.Unmarshal(value, target) != nil {
		return nil
	}
	return value
}

// schemaOf converts a Python type, in lower case, to a JSON schema. A type that JSON cannot express, such as a function,
// becomes a string.
func schemaOf(python string) parameterSchema {
	name, inner := strings.TrimSpace(python), ""
	if i := strings.IndexAny(name, "[,]"); i >= 0 {
		if name[i] == '[' {
			inner = name[i+1:]
		}
		name = strings.TrimSpace(name[:i])
	}
	switch name {
	case "int":
		return parameterSchema{Type: "integer"}
	case "float":
		return parameterSchema{Type: "number"}
	case "bool":
		return parameterSchema{Type: "boolean"}
	case "dict":
		return parameterSchema{Type: "object"}
	case "list", "tuple", "set":
		items := parameterSchema{}
		if inner != "" {
			items = schemaOf(inner)
		}
		return parameterSchema{Type: "array", Items: &items}
	case "optional", "union":
		s := schemaOf(inner)
		if s.Type == "integer" && strings.Contains(inner, "float") {
			s.Type = "number"
		}
		return s
	}
	return parameterSchema{Type: "string"}
}
