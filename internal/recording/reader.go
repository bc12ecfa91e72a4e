package recording

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/internal/wire"
	"contextbench/prompt"
)

// maxPieces bounds one prompt, so that a damaged run cannot fill the memory.
const maxPieces = 1 << 20

// Read yields the calls of a recording, and ends after an error. A last line that is still being written is no error.
// Calls share the memory of the messages that they repeat, which must not be changed.
func Read(r io.Reader) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		var pieces []piece
		s := newScanner(r, func(number int, raw []byte) { pieces = append(pieces[:number-1], piece{raw: raw}) })
		for s.scan() {
			call := s.line.Call
			call.Request = wire.Request{Prompt: prompt.Prompt{API: s.line.API}, Model: s.line.Model, Stream: s.line.Stream}
			call.Request.Tools, call.Request.Params = pieces[s.numbers[0]-1].json(), pieces[s.numbers[1]-1].json()
			call.Request.Messages = make([]prompt.Message, len(s.numbers)-2)
			for i, number := range s.numbers[2:] {
				var err error
				if call.Request.Messages[i], err = pieces[number-1].parse(); err != nil {
					yield(Call{}, fmt.Errorf("line %d: %w", s.count, err))
					return
				}
			}
			if !yield(call, nil) {
				return
			}
		}
		if s.err != nil {
			yield(Call{}, s.err)
		}
	}
}

// A piece is JSON until it is first used as a message.
type piece struct {
	raw     []byte
	message *prompt.Message
}

func (p *piece) json() []byte {
	if p.message != nil {
		return p.message.AppendJSON(nil)
	}
	if string(p.raw) == absent {
		return nil
	}
	return p.raw
}

func (p *piece) parse() (prompt.Message, error) {
	if p.message == nil {
		m, err := prompt.ParseMessage(string(p.raw))
		if err != nil {
			return m, err
		}
		p.raw, p.message = nil, &m
	}
	return *p.message, nil
}

// A scanner reads lines, and spells out their runs.
type scanner struct {
	lines *bufio.Reader
	found func(number int, piece []byte)
	known int
	next  successors

	line    line
	numbers []int // of the line's pieces
	count   int   // of lines
	size    int64 // of the whole lines
	open    bool  // the last of them has no line break
	err     error
}

func newScanner(r io.Reader, found func(int, []byte)) *scanner {
	return &scanner{lines: bufio.NewReaderSize(r, 64<<10), found: found, next: successors{}}
}

func (s *scanner) scan() bool {
	for {
		text, err := s.lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			s.err = err
			return false
		}
		if len(text) == 0 || err != nil && s.count > 0 && !json.Valid(text) {
			return false
		}
		s.count, s.size, s.open = s.count+1, s.size+int64(len(text)), err != nil
		switch {
		case len(bytes.TrimSpace(text)) == 0 && s.count > 1:
		case Is(text[:min(len(text), 2*len(firstLine))]): // it comes again where recordings have been joined
			if gjson.GetBytes(text, "version").Int() > version {
				s.err = errors.New("it was recorded by a newer context-bench")
				return false
			}
			s.known, s.next = 0, successors{}
		case s.count == 1:
			s.err = errors.New("it is not a recording")
			return false
		default:
			if err := s.decode(text); err != nil {
				s.err = fmt.Errorf("line %d is damaged: %w", s.count, err)
			}
			return s.err == nil
		}
	}
}

func (s *scanner) decode(text []byte) error {
	s.line, s.numbers = line{}, s.numbers[:0]
	if err := json.Unmarshal(text, &s.line); err != nil {
		return errors.New("it is not the JSON of a call")
	}
	if s.line.Known != s.known {
		return errors.New("a line before it is missing, and later calls repeat the text of earlier ones")
	}
	for _, e := range s.line.Prompt {
		if e.New != nil {
			s.known++
			s.found(s.known, e.New)
			s.numbers = append(s.numbers, s.known)
			continue
		}
		for number, more := e.Old, max(e.More, 0); more >= 0; number, more = s.next[number], more-1 {
			if number < 1 || number > s.known || len(s.numbers) > maxPieces {
				return errors.New("it repeats text that no earlier line has")
			}
			s.numbers = append(s.numbers, number)
		}
	}
	if len(s.numbers) < 2 {
		return errors.New("it has no prompt")
	}
	s.next.learn(s.numbers)
	return nil
}
