package core

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// The types of a conversation, from package prompt.
type (
	Message      = prompt.Message
	ToolCall     = prompt.ToolCall
	FunctionCall = prompt.FunctionCall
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
	// API and Model say what the prompt is laid out for. They follow from the system's [Profile] and from Envelope.
	API   prompt.API `json:"-"`
	Model string     `json:"-"`

	SystemPrompt string `json:"system_prompt,omitempty"`
	Context      string `json:"context,omitempty"`
	// Passages is Context as a list, where the example gave one. See [Request.WithPassages] and [Request.CurrentPassages].
	Passages  []string  `json:"-"`
	ContextAs Placement `json:"context_as,omitempty"`
	// History comes before Question. FollowUps come after it: the system's own replies and what was said to them.
	History   []Message       `json:"history,omitempty"`
	Question  string          `json:"question,omitempty"`
	FollowUps []Message       `json:"follow_ups,omitempty"`
	Tools     json.RawMessage `json:"tools,omitempty"`
	// Envelope is set for a logged request.
	Envelope *Envelope `json:"envelope,omitempty"`
	// Mark is the cache mark that [Request.Prompt] sets as an agent does, on Messages.
	Mark prompt.Mark `json:"mark,omitempty"`
	// Memory is set for a system of [KindMemory].
	Memory *MemoryStep `json:"memory,omitempty"`
	// Shared says that other requests have all that precedes the question, so that on Messages a cache mark goes before it.
	Shared bool `json:"shared,omitempty"`

	// Plain leaves the schema and the signature out of the made-up call of [AsTool], as version 1 of the store did.
	Plain bool `json:"-"`
}

// An Envelope is what a logged request had besides its messages and tools. Such a request is never converted.
type Envelope struct {
	API prompt.API `json:"api"`
	// Model is empty if the log names none, or the user has chosen another.
	Model string `json:"model,omitempty"`
	// Params is a JSON object of the body's other members, without stream.
	Params json.RawMessage `json:"params,omitempty"`
	// Headers are those that change what a body means, such as anthropic-beta. They hold no credential.
	Headers map[string]string `json:"headers,omitempty"`
}

// JoinPassages returns the context that a list of passages makes.
func JoinPassages(passages []string) string { return strings.Join(passages, "\n\n") }

// WithPassages returns r with passages as its context.
func (r Request) WithPassages(passages []string) Request {
	r.Context, r.Passages = JoinPassages(passages), passages
	return r
}

// CurrentPassages returns Passages, or nil if Context has since been replaced by other text.
func (r Request) CurrentPassages() []string {
	if JoinPassages(r.Passages) != r.Context {
		return nil
	}
	return r.Passages
}

// Prompt returns the request as it is sent and counted. It fails if the protocol has no place for some of it.
func (r Request) Prompt() (prompt.Prompt, error) {
	call, err := r.Call()
	call.Messages = slices.Clone(call.Messages)
	return call.Prompt(), err
}

// Call returns the call that sends r to the model. Unlike [Request.Prompt], it does not copy a logged history.
func (r Request) Call() (call Call, err error) {
	p := prompt.Prompt{Messages: r.History, Tools: r.Tools}
	if r.SystemPrompt != "" || r.Context != "" || r.Question != "" || len(r.FollowUps) > 0 {
		p.Messages = r.Messages()
	}
	if r.Envelope != nil {
		p.API, p.Params = r.Envelope.API, r.Envelope.Params
	} else if p, err = r.withLookup(p).In(r.API); err != nil {
		return NewCall(p), err
	}
	if p.API == prompt.Messages && r.Shared {
		if r.Mark != prompt.Unmarked {
			p = p.Marked(r.Mark)
		}
		return NewCall(r.markHistory(p)), nil
	}
	if call = NewCall(p); p.API == prompt.Messages {
		call.Mark = r.Mark
	}
	return call, nil
}

// markHistory marks the end of all that comes before the first question, and leaves later marks as they are.
func (r Request) markHistory(p prompt.Prompt) prompt.Prompt {
	asked := prompt.LastAsked(p.Messages)
	for later := prompt.LastAsked(r.FollowUps); later >= 0 && asked > 0; later = prompt.LastAsked(r.FollowUps[:later]) {
		asked = prompt.LastAsked(p.Messages[:asked])
	}
	if asked > 0 {
		history := prompt.Prompt{API: p.API, Messages: p.Messages[:asked]}.Marked(max(r.Mark, prompt.ShortMark))
		p.Messages = append(history.Messages, p.Messages[asked:]...)
	}
	return p
}

// Messages lays the request out as a conversation: in the form of chat completions, unless it was logged in another.
func (r Request) Messages() []Message {
	context, question := r.Context, r.Question
	if question == "" && len(r.History) == 0 {
		context, question = "", context // a conversation needs a user turn
	}
	system, history := r.SystemPrompt, r.History
	var before, after []Message
	switch {
	case context == "":
	case r.ContextAs == AsTool:
		after = r.lookup(context)
	case r.ContextAs == AsUser && question == "":
		before = turn("user", context)
	case r.ContextAs == AsUser:
		question = paragraphs(context, question)
	default:
		system = paragraphs(system, context)
	}
	if system != "" && r.Envelope != nil && r.Envelope.API == prompt.Messages && len(history) > 0 && history[0].Instructs() {
		// Messages has one system prompt, and a provider may go by the place of its first block.
		own := history[0]
		own.Parts = append(slices.Clip(own.Parts), prompt.NewText(system))
		return slices.Concat([]Message{own}, before, history[1:], turn("user", question), after, r.FollowUps)
	}
	return slices.Concat(turn("system", system), before, history, turn("user", question), after, r.FollowUps)
}

const lookupSchema = `{"type":"function","function":{"name":"lookup",` +
	`"description":"Returns the material for the question. A second call returns nothing new.",` +
	`"parameters":{"type":"object","properties":{}}}}`

// unsigned is what Gemini takes in place of the signature of a call that it did not make.
const unsigned = `{"google":{"thought_signature":"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="}}`

// lookup makes up a call whose result is the context.
func (r Request) lookup(context string) []Message {
	const id = "context01" // Mistral takes only ids of nine letters and digits
	call := ToolCall{ID: id, Type: "function", Function: FunctionCall{Name: "lookup", Arguments: "{}"}}
	if strings.Contains(strings.ToLower(r.Model), "gemini") && !r.Plain {
		call.ExtraContent = json.RawMessage(unsigned)
	}
	return []Message{prompt.NewReply("", call), prompt.NewResult(id, context)}
}

// withLookup offers the tool that p calls, if p has the made-up call. Only OpenAI's chat models are known to do without.
func (r Request) withLookup(p prompt.Prompt) prompt.Prompt {
	made := func(m Message) bool { return len(m.Parts) == 1 && m.Parts[0].Name() == "lookup" }
	if r.ContextAs != AsTool || r.Plain || !slices.ContainsFunc(p.Messages, made) || slices.Contains(p.ToolNames(), "lookup") {
		return p
	}
	if _, openAI := tokens.ForModel(r.Model); (openAI || r.Model == "") && cmp.Or(r.API, prompt.Chat) == prompt.Chat {
		return p
	}
	var tools []json.RawMessage
	_ = json.Unmarshal(p.Tools, &tools) // there may be none
	p.Tools, _ = json.Marshal(append(tools, json.RawMessage(lookupSchema)))
	return p
}

func turn(role, content string) []Message {
	if content == "" {
		return nil
	}
	return []Message{prompt.NewMessage(role, content)}
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

// CountPrompt counts the tokens of messages and tool schemas, as [prompt.Prompt.Count] does.
func CountPrompt(model string, messages []Message, tools json.RawMessage) int {
	return prompt.Prompt{Messages: messages, Tools: tools}.Count(model)
}
