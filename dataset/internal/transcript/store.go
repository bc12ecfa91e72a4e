package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/internal/spool"
	"contextbench/prompt"
)

// A piece stands for a stored text or turn. 0 stands for none.
type piece uint64

// A store keeps each text once, and remembers its first failure. Each goroutine uses a copy of its own.
type store struct {
	spool *spool.Texts
	err   error
}

// keep stores the text that parts make together.
func (s *store) keep(parts ...string) piece {
	var key uint64
	for _, part := range parts {
		if part != "" {
			key = xxh3.HashStringSeed(part, key)
		}
	}
	if key != 0 && s.err == nil {
		s.err = s.spool.Add(key, parts...)
	}
	return piece(key)
}

func (s *store) keepJSON(value any) piece {
	text, err := json.Append(nil, value, json.SortMapKeys)
	s.err = cmp.Or(s.err, err)
	return s.keep(string(text))
}

func (s *store) keepMessage(m prompt.Message) piece { return s.keep(string(m.AppendJSON(nil))) }

func (s *store) text(p piece) (text string) {
	if p != 0 && s.err == nil {
		text, s.err = s.spool.Get(uint64(p))
	}
	return text
}

// keepContent stores the content of a message: one JSON string, or some blocks. They are kept apart by a byte that JSON
// never has, so that they need not be parsed to be found again.
func (s *store) keepContent(blocks ...string) piece {
	parts := make([]string, 0, 2*len(blocks))
	for _, block := range blocks {
		parts = append(parts, block, "\x00")
	}
	return s.keep(parts...)
}

// blocks returns what [store.keepContent] was given, for some pieces in turn.
func (s *store) blocks(pieces ...piece) (all []string) {
	for _, p := range pieces {
		for text := s.text(p); text != ""; {
			var block string
			if block, text, _ = strings.Cut(text, "\x00"); block != "" {
				all = append(all, block)
			}
		}
	}
	return all
}

// parts decodes what [store.keepContent] was given.
func (s *store) parts(pieces ...piece) []prompt.Part {
	blocks := s.blocks(pieces...)
	parts := make([]prompt.Part, len(blocks))
	for i, block := range blocks {
		if block[0] == '"' {
			parts[i] = prompt.NewText(gjson.Parse(block).Str)
		} else {
			parts[i] = prompt.ParsePart(block)
		}
	}
	return parts
}

// A joinedTurn is a message whose content was logged on several lines. It is put together when it is needed.
type joinedTurn struct {
	// pieces are contents. Of the user's, the first inChain were said in this turn. The others are from other
	// branches, and only their tool results are taken.
	pieces    []piece
	answers   piece // the assistant's turn before the user's, if any
	inChain   int32
	assistant bool
}

func (l *Log) keepJoined(turn joinedTurn) piece {
	key := xxh3.HashStringSeed("turn", uint64(turn.answers)+uint64(turn.inChain))
	for _, p := range turn.pieces {
		key = xxh3.HashStringSeed("piece", key^uint64(p))
	}
	l.joined[piece(key)] = turn
	return piece(key)
}

// keepTurn stores a turn of the assistant. It is 0 if that has no blocks.
func (l *Log) keepTurn(blocks []piece) piece {
	if len(blocks) == 0 {
		return 0
	}
	return l.keepJoined(joinedTurn{pieces: blocks, assistant: true})
}

// message decodes a stored message.
func (l *Log) message(p piece) prompt.Message {
	m, known := l.decoded[p]
	if known {
		return m
	}
	var err error
	switch turn, joined := l.joined[p]; {
	case !joined:
		m, err = prompt.ParseMessage(l.text(p))
	case turn.assistant:
		m = prompt.Message{Role: "assistant", Parts: l.parts(turn.pieces...)}
	default:
		m = l.userTurn(turn)
	}
	if l.err = cmp.Or(l.err, err); l.decoded != nil {
		l.decoded[p] = m
	}
	return m
}

// userTurn joins lines: first a result for each tool call that the turn answers, then the rest.
func (l *Log) userTurn(turn joinedTurn) prompt.Message {
	var ids []string
	if turn.answers != 0 {
		for _, part := range l.message(turn.answers).Parts {
			if part.Kind() == prompt.Call {
				ids = append(ids, part.ID())
			}
		}
	}
	parts, found := make([]prompt.Part, len(ids)), make([]bool, len(ids))
	for n, line := range turn.pieces {
		for _, part := range l.parts(line) {
			i := -1
			if part.Kind() == prompt.Result {
				if i = slices.Index(ids, part.ID()); i < 0 { // a provider refuses a result without its call
					part = prompt.NewText(part.Text())
				}
			}
			switch {
			case i >= 0 && !found[i]:
				parts[i], found[i] = part, true
			case i < 0 && n < int(turn.inChain) && (part.Kind() != prompt.Text || part.Text() != ""):
				parts = append(parts, part)
			}
		}
	}
	for i, id := range ids {
		if !found[i] {
			lost, _ := prompt.Prompt{Messages: []prompt.Message{prompt.NewResult(id, lostResult)}}.In(prompt.Messages) // a result fits
			parts[i] = lost.Messages[0].Parts[0]
		}
	}
	if len(parts) == 0 {
		return prompt.NewMessage("user", lostTurn)
	}
	return prompt.Message{Role: "user", Parts: slices.Clip(parts)}
}
