package contextbench

import (
	"bytes"
	"encoding/json"
	"slices"

	"contextbench/internal/tokens"
)

// OpenAI's chat format wraps each message in three tokens, and starts the reply with three more.
const framingTokens = 3

// CountPrompt counts the tokens of a prompt with the model's tokenizer, or with o200k if we lack that: the text, roles
// and tool calls of the messages, the tool schemas as compact JSON, and the framing of OpenAI's chat format.
func CountPrompt(model string, messages []Message, tools json.RawMessage) int {
	return counter{}.prompt(model, messages, tools)
}

// A counter counts each text once, however many systems and turns send it. It is not safe for concurrent use.
type counter map[counted]int

type counted struct {
	encoding *tokens.Encoding
	text     string
}

func (c counter) text(encoding *tokens.Encoding, text string) int {
	if len(text) < 64 {
		return encoding.Count(text)
	}
	n, ok := c[counted{encoding, text}]
	if !ok {
		n = encoding.Count(text)
		c[counted{encoding, text}] = n
	}
	return n
}

func (c counter) content(encoding *tokens.Encoding, text string, calls []ToolCall) int {
	n := c.text(encoding, text)
	for _, call := range calls {
		n += c.text(encoding, call.Function.Name) + c.text(encoding, call.Function.Arguments)
	}
	return n
}

func (c counter) prompt(model string, messages []Message, tools json.RawMessage) int {
	encoding, _ := tokens.ForModel(model)
	n := framingTokens + c.text(encoding, canonical(tools))
	for _, m := range messages {
		n += framingTokens + c.text(encoding, m.Role) + c.content(encoding, m.Content, m.ToolCalls)
	}
	return n
}

func (c counter) request(model string, r Request) int { return c.prompt(model, r.Messages(), r.Tools) }

// canonical spells tool schemas in one way, so that a proxy which only encodes them anew changes no count.
func canonical(tools json.RawMessage) string {
	var schemas []any
	if len(tools) == 0 || json.Unmarshal(tools, &schemas) != nil {
		return string(tools)
	}
	if len(schemas) == 0 {
		return ""
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(schemas) != nil {
		return string(tools)
	}
	return string(bytes.TrimSpace(text.Bytes()))
}

// countTokens fills in both sides of the row's compression, from the best source that the run has.
func (p *plan) countTokens(row *Row, t *trial, c *conversation) {
	row.InputTokens = t.sent(c)
	if c.err != nil {
		return
	}
	if forwarded, ok := t.forwarded(c); ok && (c.profile.Kind != KindDirect || !p.leansOnBaseline()) {
		row.OutputTokens, row.TokenSource = &forwarded, SourceMeasured
		return
	}
	reported, ok := c.reported()
	if !ok || c.profile.Kind == KindMetered {
		return
	}
	source := SourceEstimated
	if c.countable() {
		source = SourceUsage
	}
	if i := slices.IndexFunc(p.config.Systems, Profile.NamedBaseline); i >= 0 && p.config.Systems[i].Model == c.profile.Model {
		base := t.conversations[i]
		if whole, ok := base.reported(); ok && len(base.exchanges) == len(c.exchanges) {
			// The two prompts differ only by a system's own earlier replies or its own system prompt.
			row.InputTokens, source = whole+row.InputTokens-t.sent(base), SourceBaseline
		} else if source == SourceEstimated && (!base.ended || base.err != nil) {
			return // a chance failure of the baseline should not turn an exact ratio into an estimate
		}
	}
	row.OutputTokens, row.TokenSource = &reported, source
}

// leansOnBaseline says whether some system is counted by the provider. The baseline then is too, to stay comparable.
func (p *plan) leansOnBaseline() bool {
	return slices.ContainsFunc(p.config.Systems, func(s Profile) bool { return s.Kind == KindProxy })
}

// sent is our count of all that was handed to the system.
func (t *trial) sent(c *conversation) (n int) {
	for _, x := range c.exchanges {
		n += t.counter.request(c.profile.Model, x.request)
	}
	if c.failed != nil {
		n += t.counter.request(c.profile.Model, c.failed.request)
	}
	return n
}

// promptSize is our count of the last request of c.
func (t *trial) promptSize(c *conversation) int {
	if c.failed != nil {
		return t.counter.request(c.profile.Model, c.failed.request)
	}
	return t.counter.request(c.profile.Model, c.last().request)
}

// forwarded is our count of all that reached the model, if all of it was seen.
func (t *trial) forwarded(c *conversation) (n int, ok bool) {
	for _, x := range c.exchanges {
		calls := x.calls(c.profile)
		if len(calls) == 0 {
			return 0, false
		}
		// A call that the provider turned away and the proxy repeated says nothing about compression.
		answered := slices.ContainsFunc(calls, func(call Call) bool { return !call.Refused })
		for _, call := range calls {
			if !call.Refused || !answered {
				n += t.counter.prompt(c.profile.Model, call.Messages, call.Tools)
			}
		}
	}
	return n, true
}

// calls lists the prompts known to have reached the model.
func (x exchange) calls(profile Profile) []Call {
	if profile.Kind != KindDirect {
		return x.reply.Forwarded
	}
	refused := x.reply.Outcome == Overflow && !x.reply.Usage.known()
	return []Call{{Messages: x.request.Messages(), Tools: x.request.Tools, Usage: x.reply.Usage, Refused: refused}}
}

// known is false for the zeros that some servers send in place of no usage.
func (u *Usage) known() bool { return u != nil && u.PromptTokens > 0 }

// reported is the provider's count of the prompts, if it gave one for each.
func (c *conversation) reported() (n int, ok bool) {
	for _, x := range c.exchanges {
		if !x.reply.Usage.known() {
			return 0, false
		}
		n += x.reply.Usage.PromptTokens
	}
	return n, c.ended && c.err == nil
}

// countable says whether our count can stand against the provider's. Providers do not publish how they count tool
// schemas, images or sound, so with those even the right tokenizer gives an estimate.
func (c *conversation) countable() bool {
	_, exact := tokens.ForModel(c.profile.Model)
	request := c.last().request
	return exact && canonical(request.Tools) == "" && !slices.ContainsFunc(request.History, Message.hasMedia)
}

func (m Message) hasMedia() bool {
	var parts contentParts
	if m.Parts == nil || json.Unmarshal(m.Parts, &parts) != nil {
		return false
	}
	for _, part := range parts {
		if part.Type != "text" {
			return true
		}
	}
	return false
}
