package mockprovider

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// The protocols of a Prompt.
const (
	Chat      = "chat"
	Messages  = "messages"
	Responses = "responses"
)

// A Prompt is a request as the model sees it, in the same form for every protocol.
type Prompt struct {
	Protocol, Model string
	Header          http.Header
	Tools           []Tool
	Turns           []Turn
	Tokens          int
	// Compact is true if Responses is asked to compact the input. The reply's Text is then the summary.
	Compact bool
}

// A Tool is one that the request offers.
type Tool struct {
	Name, Description string
	Schema            string // JSON
	namespace         string
	custom            bool // it takes free text
}

// A Turn has the role "system" (also for developer), "user", "assistant" or "tool". Neighbouring results are one turn.
type Turn struct {
	Role, Text, Thinking string
	Calls                []ToolCall
	Results              []ToolResult
}

// A ToolCall's Arguments are JSON, or free text for a custom tool. In a Reply, only the Name is needed.
type ToolCall struct{ ID, Name, Arguments string }

// A ToolResult answers the call with its ID.
type ToolResult struct{ ID, Text string }

// Last returns the last turn.
func (p Prompt) Last() Turn { return p.Turns[len(p.Turns)-1] }

// Text returns all texts and tool results, with a line break after each.
func (p Prompt) Text() string {
	var all strings.Builder
	for _, turn := range p.Turns {
		for _, result := range turn.Results {
			all.WriteString(result.Text + "\n")
		}
		if turn.Text != "" {
			all.WriteString(turn.Text + "\n")
		}
	}
	return all.String()
}

// A request is a Prompt with what only the provider needs.
type request struct {
	Prompt
	blocks []block
	limit  *int // of output tokens
	cacheOptions
	settings string // the parameters that are part of a cache key
	history  uint64 // a hash of the blocks so far, but for thinking
	region   string // Anthropic's inference_geo
	binding
}

// cacheOptions are the parameters of a request that steer the cache.
type cacheOptions struct {
	Mark      *mark  `json:"cache_control"`
	Key       string `json:"prompt_cache_key"`
	Retention string `json:"prompt_cache_retention"`
	Options   struct {
		Mode, TTL string
	} `json:"prompt_cache_options"`
}

// A mark is a cache_control.
type mark struct{ TTL string }

func (m *mark) lifetime() time.Duration {
	if m.TTL == "1h" {
		return time.Hour
	}
	return 5 * time.Minute
}

type kind int

const (
	textBlock kind = iota
	toolBlock
	callBlock
	resultBlock
	thinkingBlock
)

// A block is the unit of a prompt that a cache entry can end at.
type block struct {
	kind       kind
	role       string
	opens      bool // it is the first of its turn
	text       string
	opaque     []opaque
	mark       *mark
	breakpoint bool // OpenAI's explicit one
}

// An opaque is content such as an image, whose bytes do not give its size in tokens.
type opaque struct {
	data   string
	tokens int
}

const (
	imageTokens     = 800
	reasoningTokens = 60
)

// begin starts a turn, unless merge is set and the last has the same role.
func (r *request) begin(role string, merge bool) {
	if role == "developer" {
		role = "system"
	}
	if !merge || len(r.Turns) == 0 || r.Last().Role != role {
		r.Turns = append(r.Turns, Turn{Role: role})
		r.blocks = append(r.blocks, block{role: role, opens: true})
		r.history = mix(r.history, role)
	}
}

// add appends a block to the last turn, which it returns. The turn's first block takes the place that begin made.
func (r *request) add(b block) *Turn {
	turn := &r.Turns[len(r.Turns)-1]
	b.role = turn.Role
	if last := &r.blocks[len(r.blocks)-1]; last.opens && last.empty() {
		*last = b
		last.opens = true
	} else {
		r.blocks = append(r.blocks, b)
	}
	if b.kind != thinkingBlock {
		r.history = mix(r.history, b.text)
		for _, o := range b.opaque {
			r.history = mix(r.history, o.data)
		}
	}
	return turn
}

func (b block) empty() bool { return b.kind == textBlock && b.text == "" && b.opaque == nil }

func (r *request) addText(b block) {
	turn := r.add(b)
	turn.Text = join(turn.Text, b.text)
}

func (r *request) addThinking(text, sealed string, tokens int) {
	turn := r.add(block{kind: thinkingBlock, text: text, opaque: []opaque{{sealed, tokens}}})
	turn.Thinking = join(turn.Thinking, text)
}

func (r *request) addCall(call ToolCall, m *mark) {
	turn := r.add(block{
		kind: callBlock, text: call.Name + " " + canonical(call.Arguments), opaque: []opaque{{call.ID, idTokens}}, mark: m,
	})
	turn.Calls = append(turn.Calls, call)
}

func (r *request) addResult(id string, b block) {
	r.begin("tool", true)
	b.kind, b.opaque = resultBlock, append(b.opaque, opaque{id, idTokens})
	turn := r.add(b)
	turn.Results = append(turn.Results, ToolResult{id, b.text})
}

// addTool puts a tool after the other tools, before every turn.
func (r *request) addTool(tool Tool, m *mark) {
	b := block{kind: toolBlock, text: tool.Name + ": " + tool.Description + "\n" + canonical(tool.Schema), mark: m}
	r.blocks = slices.Insert(r.blocks, len(r.Tools), b)
	r.Tools = append(r.Tools, tool)
	r.history = mix(r.history, b.text)
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
