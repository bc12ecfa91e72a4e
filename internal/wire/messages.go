package wire

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"contextbench/core"
	"contextbench/internal/jsonline"
	"contextbench/prompt"
)

// A messagesDecoder gathers the blocks of a reply of Messages.
type messagesDecoder struct {
	blocks  []*partialBlock
	byIndex map[int64]*partialBlock
	// category is the reason for the reply's refusal, if it is one.
	category string
}

func (d *messagesDecoder) add(r *decodedResponse, payload members) error {
	switch index := payload["index"].Int(); payload["type"].Str {
	case "message_start":
		payload = payload["message"].Map()
		fallthrough
	case "message", "":
		r.note(payload)
		r.stop, d.category = payload["stop_reason"].Str, payload["stop_details"].Get("category").Str
		for _, block := range payload["content"].Array() {
			d.blocks = append(d.blocks, &partialBlock{start: block})
		}
	case "content_block_start":
		block := &partialBlock{start: payload["content_block"]}
		if d.byIndex == nil {
			d.byIndex = map[int64]*partialBlock{}
		}
		if d.blocks, d.byIndex[index] = append(d.blocks, block), block; holds(block.start.Get("name")) {
			r.wrote()
		}
	case "content_block_delta":
		block := d.byIndex[index]
		if block == nil {
			return Unfinished("sent a piece of a block that it had not begun")
		}
		r.wrote()
		for name, value := range payload["delta"].Map() {
			if name == "citation" {
				block.citations = append(block.citations, json.RawMessage(value.Raw))
			} else if name != "type" {
				block.extend(name, value.Str)
			}
		}
	case "message_delta":
		if len(d.blocks) == 0 && payload["usage"].Get("output_tokens").Exists() {
			delete(r.usage, "output_tokens") // a stream begins with a count of 1, even if nothing is then written
		}
		r.note(payload)
		r.stop = cmp.Or(payload["delta"].Get("stop_reason").Str, r.stop)
		d.category = cmp.Or(payload["delta"].Get("stop_details.category").Str, d.category)
	case "message_stop":
		r.closed = true
	}
	return nil
}

func (d *messagesDecoder) reply(*decodedResponse) (reply core.Reply, _ error) {
	var blocks []json.RawMessage
	for _, block := range d.blocks {
		blocks = block.appendTo(blocks)
	}
	var text strings.Builder
	apart := false // citations cut one text into blocks, and anything else parts two texts
	blocks = slices.DeleteFunc(blocks, func(block json.RawMessage) bool {
		if gjson.GetBytes(block, "type").Str != "text" {
			apart = text.Len() > 0
			return false
		}
		words := gjson.GetBytes(block, "text").Str
		if apart && words != "" {
			text.WriteString("\n\n")
			apart = false
		}
		text.WriteString(words)
		return words == "" // a request may not hold an empty text
	})
	if len(blocks) == 0 {
		return reply, nil
	}
	raw := jsonline.Raw(object{"role": "assistant", "content": blocks})
	turn, err := prompt.ParseMessage(string(raw))
	if err != nil {
		return reply, err
	}
	return core.Reply{Text: text.String(), ToolCalls: turn.ToolCalls(), Messages: []core.Message{turn}}, nil
}

// billedRefusals are the categories in which Anthropic bills a refusal that comes before any output.
var billedRefusals = []string{"bio", "frontier_llm", "reasoning_extraction"}

// markUnbilled notes the refusals that cost nothing: that of the reply itself, and those of the models that it fell
// back from. Each of those has a fallback block, and a pass.
func (d *messagesDecoder) markUnbilled(r *decodedResponse, usage core.Usage, receipt *core.Receipt) {
	categories := map[string]string{} // by the model that refused
	var first string                  // the first model may be named by an alias
	for _, block := range d.blocks {
		if block.start.Get("type").Str == "fallback" {
			category := block.start.Get("trigger.category").Str
			if len(categories) == 0 {
				first = category
			}
			categories[block.start.Get("from.model").Str] = category
		}
	}
	if len(receipt.Passes) == 0 {
		silent := len(d.blocks) == 0 && usage.CompletionTokens == 0
		receipt.Unbilled = r.stop == "refusal" && silent && !slices.Contains(billedRefusals, d.category)
	}
	for i, pass := range receipt.Passes {
		category, named := categories[pass.Model]
		refused := len(categories) > 0
		if i == len(receipt.Passes)-1 {
			category, refused = d.category, r.stop == "refusal"
		} else if !named {
			category = first
		}
		receipt.Passes[i].Unbilled = refused && pass.CompletionTokens == 0 && !slices.Contains(billedRefusals, category)
	}
}

// A partialBlock is a JSON object whose strings grow as a stream goes on.
type partialBlock struct {
	start     gjson.Result
	added     map[string][]byte
	citations []json.RawMessage
}

func (b *partialBlock) extend(name, piece string) {
	if b.added == nil {
		b.added = map[string][]byte{}
	}
	if piece != "" {
		b.added[name] = append(b.added[name], piece...)
	}
}

// appendTo appends the block as it stands, unless b is nil.
func (b *partialBlock) appendTo(blocks []json.RawMessage) []json.RawMessage {
	if b == nil || !b.start.IsObject() {
		return blocks
	}
	raw := json.RawMessage(b.start.Raw)
	for _, name := range slices.Sorted(maps.Keys(b.added)) {
		switch added := b.added[name]; {
		case name == "signature" && len(added) > 0: // as in Anthropic's SDKs; Headroom sends it in the start as well
			raw = with(raw, name, string(added))
		case name != "partial_json":
			raw = with(raw, gjson.Escape(name), b.start.Get(gjson.Escape(name)).Str+string(added))
		case gjson.ValidBytes(added): // or else the limit of tokens has cut the arguments
			raw = with(raw, "input", json.RawMessage(added))
		}
	}
	if b.citations != nil {
		raw = with(raw, "citations", b.citations)
	}
	return append(blocks, raw)
}

// with returns a copy of a JSON object that has value at a path.
func with(object json.RawMessage, path string, value any) json.RawMessage {
	if changed, err := sjson.SetRawBytes(object, path, jsonline.Raw(value)); err == nil {
		return changed
	}
	return object
}
