package contextbench

import (
	"encoding/json"
	"slices"
)

// A Placement says where in the conversation the context goes. Proxies compress some places and not others.
type Placement string

// The placements. The zero value means AsSystem.
const (
	AsSystem Placement = "system" // in the system message
	AsUser   Placement = "user"   // in the user turn, before the question
	AsTool   Placement = "tool"   // as the result of a tool call that follows the question
)

// A Request is all that a system sees of an example. Its slices are shared between systems: copy before changing.
type Request struct {
	// Dataset and ExampleID say which example is asked. They are not part of the prompt.
	Dataset   string `json:"-"`
	ExampleID string `json:"-"`

	SystemPrompt string    `json:"system_prompt,omitempty"`
	Context      string    `json:"context,omitempty"`
	ContextAs    Placement `json:"context_as,omitempty"`
	// History comes before Question. FollowUps come after it: the system's own replies and the later user turns.
	History   []Message       `json:"history,omitempty"`
	Question  string          `json:"question,omitempty"`
	FollowUps []Message       `json:"follow_ups,omitempty"`
	Tools     json.RawMessage `json:"tools,omitempty"`
}

// Messages lays the request out as a conversation.
func (r Request) Messages() []Message {
	context, question := r.Context, r.Question
	if question == "" && len(r.History) == 0 {
		context, question = "", context // a conversation needs a user turn
	}
	system := r.SystemPrompt
	var before, after []Message
	switch {
	case context == "":
	case r.ContextAs == AsTool:
		after = toolExchange(context)
	case r.ContextAs == AsUser && question == "":
		before = []Message{{Role: "user", Content: context}}
	case r.ContextAs == AsUser:
		question = paragraphs(context, question)
	default:
		system = paragraphs(system, context)
	}
	return slices.Concat(turn("system", system), before, r.History, turn("user", question), after, r.FollowUps)
}

func toolExchange(result string) []Message {
	const id = "context01" // Mistral takes only ids of nine letters and digits
	call := ToolCall{ID: id, Type: "function", Function: FunctionCall{Name: "lookup", Arguments: "{}"}}
	return []Message{{Role: "assistant", ToolCalls: []ToolCall{call}}, {Role: "tool", ToolCallID: id, Content: result}}
}

func turn(role, content string) []Message {
	if content == "" {
		return nil
	}
	return []Message{{Role: role, Content: content}}
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
