package transcript

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/replay"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// Steps returns the examples of a conversation. They are steps if the log is traffic. Where the messages of one begin
// with those of another, the two share an array. It is safe for concurrent use.
func (l *Log) Steps(c *Conversation) ([]core.Example, error) {
	l = new(*l) // with an error and decoded messages of its own
	l.decoded = make(map[piece]prompt.Message, 2*len(c.steps))
	examples := make([]core.Example, len(c.steps))
	tools, envelopes := map[piece]json.RawMessage{}, map[piece]*core.Envelope{}
	origin := c.Origin // a result keeps this, and a pointer into c would keep all its steps
	for i, s := range c.steps {
		e := core.Example{ID: cmp.Or(s.id, c.ID+"#"+strconv.Itoa(i+1)), Logged: &core.Logged{
			Reply: l.reply(s), Time: s.time, Mark: s.mark, Rebuilt: c.Rebuilt && !s.exact, Partial: s.partial, Compaction: s.compaction,
		}}
		if origin != (core.Origin{}) {
			e.Logged.Origin = &origin
		}
		e.Logged.Other = l.otherCall(s, e.Logged.Rebuilt)
		if l.traffic {
			e.Group, e.Step = c.ID, i+1
		}
		if envelopes[s.envelope] == nil {
			envelopes[s.envelope] = decode[core.Envelope](l, s.envelope)
		}
		if tools[s.tools] == nil && s.tools != 0 {
			tools[s.tools] = json.RawMessage(l.text(s.tools))
		}
		e.Envelope, e.Tools = envelopes[s.envelope], tools[s.tools]
		examples[i] = e
	}
	if l.err == nil {
		l.setMessages(c, examples)
	}
	if l.err != nil {
		return nil, l.err
	}
	parents := l.parents(c)
	for i, parent := range parents {
		if parent >= 0 {
			complete(examples[parent].Logged, examples[i].Messages[len(examples[parent].Messages):])
		}
		if !c.Rebuilt { // an agent may keep the first request, and add the summary to that
			examples[i].Logged.Compaction = findCompaction(examples[parent+1:i], &examples[i])
		}
	}
	if c.Toolless {
		derived := deriveTools(examples)
		for i, s := range c.steps {
			if !s.described {
				examples[i].Tools = derived
			}
		}
	}
	replay.Fit(examples, parents)
	return examples, nil
}

// isTraffic reports whether c shows its log to be calls that were made, and not a list of prompts to try.
func (l *Log) isTraffic(c *Conversation) bool {
	if c.Rebuilt || c.Len() > 1 || c.steps[0].exact {
		return true
	}
	reply := l.reply(c.steps[0])
	return reply != nil && reply.Usage != nil
}

func decode[T any](l *Log, p piece) (value *T) {
	if text := l.text(p); text != "" {
		l.err = json.Unmarshal([]byte(text), &value)
	}
	return value
}

// reply returns nil if the log lacks it.
func (l *Log) reply(s step) *core.Reply {
	if !s.isResponse {
		return decode[core.Reply](l, s.reply)
	}
	reply := replyOf(l.text(s.reply))
	if s.turn != 0 {
		said := core.ReplyOf(l.message(s.turn))
		reply.Text, reply.ToolCalls, reply.Messages = said.Text, said.ToolCalls, said.Messages
	}
	return &reply
}

// setMessages gives each example its messages. The longest histories come first, so that the others can share their arrays.
func (l *Log) setMessages(c *Conversation, examples []core.Example) {
	order := make([]int, len(c.steps))
	for i := range order {
		order[i] = len(order) - 1 - i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(l.nodes[c.steps[b].history].length, l.nodes[c.steps[a].history].length)
	})
	lists := make(map[history][]prompt.Message, 2*len(c.steps))
	for _, i := range order {
		end := c.steps[i].history
		var added []history
		h := end
		for ; h != 0 && lists[h] == nil; h = l.nodes[h].before {
			added = append(added, h)
		}
		if added != nil {
			list := append(make([]prompt.Message, 0, l.nodes[end].length+1), lists[h]...)
			for _, h := range slices.Backward(added) {
				m := l.message(l.nodes[h].message)
				if len(list) == 0 && c.Rebuilt && !m.Instructs() {
					list = append(list, standIn(c, examples[i].Envelope.API))
				}
				list = append(list, m)
				lists[h] = slices.Clip(list)
			}
		}
		examples[i].Messages = lists[end]
	}
}

// standIn takes the place of a system prompt that the log lacks. Proxies tell conversations apart by theirs.
func standIn(c *Conversation, api prompt.API) prompt.Message {
	text := "You are an agent that works with tools. This is session " + c.ID + "."
	if api == prompt.Responses {
		return wire.Instructions(text)
	}
	return prompt.NewMessage("system", text)
}

// parents has for each step the latest earlier one whose messages it begins with, or -1.
func (l *Log) parents(c *Conversation) []int {
	parents, ends := make([]int, len(c.steps)), map[uint64]int{}
	for i, s := range c.steps {
		parents[i] = -1
		for h := s.history; h != 0 && parents[i] < 0; h = l.nodes[h].before {
			parents[i] = ends[l.nodes[h].sum] - 1
		}
		ends[l.nodes[s.history].sum] = i + 1
	}
	return parents
}

// complete gives a step whose log lacks the reply the assistant's turn that the next request adds.
func complete(logged *core.Logged, added []prompt.Message) {
	end := slices.IndexFunc(added, func(m prompt.Message) bool { return m.Role != "assistant" })
	old := cmp.Or(logged.Reply, &core.Reply{})
	if end > 0 && old.Text == "" && len(old.ToolCalls)+len(old.Messages) == 0 {
		logged.Reply = new(core.ReplyOf(added[:end:end]...))
		logged.Reply.Usage, logged.Reply.Receipt = old.Usage, old.Receipt
	}
}

// findCompaction recognises a compaction among requests that were logged as they were sent: a step has fewer messages
// than one just before it, and gives that one's reply as the user's words. Agents trim a summary and add to it, so only
// the longest line of its second half is looked for.
func findCompaction(earlier []core.Example, step *core.Example) *core.Compaction {
	const recent, shortestLine = 3, 40 // steps, since an agent makes side calls too; and bytes
	for _, asking := range slices.Backward(earlier[max(len(earlier)-recent, 0):]) {
		reply := asking.Logged.Reply
		if reply == nil || !reply.Usage.Known() || len(asking.Messages) <= len(step.Messages) {
			continue
		}
		line := strings.TrimSpace(slices.MaxFunc(strings.Split(reply.Text[len(reply.Text)/2:], "\n"), func(a, b string) int { return len(a) - len(b) }))
		line, _, _ = strings.Cut(line, "</") // a closing tag, which the agent removes
		quotes := func(m prompt.Message) bool {
			return m.Role == "user" && !m.Has(prompt.Result) && strings.Contains(m.Text(), line)
		}
		if len(line) >= shortestLine && slices.ContainsFunc(step.Messages, quotes) && !slices.ContainsFunc(asking.Messages, quotes) {
			return &core.Compaction{PromptTokens: reply.Usage.PromptTokens, SummaryTokens: reply.Usage.CompletionTokens, IsStep: true}
		}
	}
	return nil
}

// deriveTools returns schemas with the arguments that the conversation's calls have.
func deriveTools(steps []core.Example) json.RawMessage {
	type schema = map[string]any
	properties := map[string]schema{} // nil for a tool that takes free text
	add := func(calls []core.ToolCall) {
		for _, call := range calls {
			name := call.Function.Name
			if call.Type == "custom" {
				properties[name] = nil
				continue
			}
			if properties[name] == nil {
				properties[name] = schema{}
			}
			for argument, value := range gjson.Parse(call.Function.Arguments).Map() {
				if value.Type != gjson.Null {
					properties[name][argument] = schemaOf(value)
				}
			}
		}
	}
	for _, m := range steps[0].Messages {
		add(m.ToolCalls())
	}
	for _, step := range steps {
		add(step.Logged.Reply.ToolCalls)
	}
	if len(properties) == 0 {
		return nil
	}
	var tools []schema
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if properties[name] == nil {
			tools = append(tools, schema{"type": "custom", "custom": schema{"name": name}})
		} else {
			parameters := schema{"type": "object", "properties": properties[name]}
			tools = append(tools, schema{"type": "function", "function": schema{"name": name, "parameters": parameters}})
		}
	}
	raw, _ := json.Marshal(tools)                               // they are maps of texts
	p, _ := prompt.Prompt{Tools: raw}.In(steps[0].Envelope.API) // each protocol has a place for its own calls
	return p.Tools
}

func schemaOf(value gjson.Result) map[string]any {
	switch {
	case value.IsArray():
		return map[string]any{"type": "array", "items": schemaOf(value.Get("0"))}
	case value.IsObject():
		return map[string]any{"type": "object"}
	case value.IsBool():
		return map[string]any{"type": "boolean"}
	case value.Type == gjson.Number:
		return map[string]any{"type": "number"}
	}
	return map[string]any{"type": "string"}
}
