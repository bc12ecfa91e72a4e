package recording

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"contextbench/internal/wire"
	"contextbench/prompt"
)

// maxPieces bounds one prompt, so that a damaged run cannot fill the memory.
const maxPieces = 1 << 20

// ErrDamaged stands for a line that is not a call. Reading goes on after it.
var ErrDamaged = errors.New("the line is damaged")

// Read yields the calls of a recording, and ends after any error but [ErrDamaged]. A last line that is still being written
// is no error. Calls share the memory of the messages that they repeat, which must not be changed.
func Read(r io.Reader) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		s := newScanner(r)
		for s.scan() {
			if !yield(s.call()) {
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
	lines  *bufio.Reader
	pieces map[int]*piece // by number; those of damaged lines are absent
	known  int
	next   successors
	// gap is set if a line has been lost since the last header. The writer learned successors from it that we do not have.
	gap bool

	line    *line // nil if it is damaged
	numbers []int // of the line's pieces, or nil if they cannot be told
	size    int64 // of the whole lines
	open    bool  // the last of them has no line break
	err     error
}

func newScanner(r io.Reader) *scanner {
	s := &scanner{lines: bufio.NewReaderSize(r, 64<<10)}
	s.restart()
	return s
}

func (s *scanner) restart() {
	s.pieces, s.known, s.next, s.gap = map[int]*piece{}, 0, successors{}, false
}

func (s *scanner) scan() bool {
	for {
		text, err := s.lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			s.err = err
			return false
		}
		if err != nil && !json.Valid(text) {
			return false
		}
		s.size, s.open = s.size+int64(len(text)), err != nil
		switch {
		case len(bytes.TrimSpace(text)) == 0:
		case Is(text[:min(len(text), 2*len(firstLine))]): // it comes again where recordings have been joined
			if gjson.GetBytes(text, "version").Int() > version {
				s.err = errors.New("it was recorded by a newer context-bench")
				return false
			}
			s.restart()
		default:
			s.decode(text)
			return true
		}
	}
}

func (s *scanner) decode(text []byte) {
	s.line, s.numbers = &line{}, nil
	valid := json.Unmarshal(text, s.line) == nil && len(s.line.Prompt) > 0
	if u := s.line.Reply.Usage; u != nil && min(u.PromptTokens, u.CompletionTokens, u.CacheReadTokens, u.CacheWriteTokens, u.LongCacheWriteTokens) < 0 {
		valid = false
	}
	if valid && s.line.Known == 0 { // it needs no earlier line, even if its header is lost
		s.restart()
	}
	if !valid || s.line.Known < s.known {
		s.line, s.gap = nil, true
		return
	}
	s.gap, s.known = s.gap || s.line.Known > s.known, s.line.Known
	var numbers []int
	whole := true
	for _, e := range s.line.Prompt {
		if e.New != nil {
			s.known++
			s.pieces[s.known], numbers = &piece{raw: e.New}, append(numbers, s.known)
			continue
		}
		whole = whole && (!s.gap || e.More == 0 || s.line.Sum != 0) // after a gap, only the sum shows a run to be right
		for number, more := e.Old, max(e.More, 0); whole && more >= 0; number, more = s.next[number], more-1 {
			numbers, whole = append(numbers, number), s.pieces[number] != nil && len(numbers) < maxPieces
		}
	}
	if whole && len(numbers) >= 2 && (s.line.Sum == 0 || s.line.Sum == checksum(numbers)) {
		s.numbers = numbers
		s.next.learn(numbers)
	} else {
		s.gap = true
	}
}

// call returns the call on the current line.
func (s *scanner) call() (Call, error) {
	if s.line == nil {
		return Call{}, ErrDamaged
	}
	call := s.line.Call
	call.Request = wire.Request{Prompt: prompt.Prompt{API: s.line.API}, Model: s.line.Model, Stream: s.line.Stream}
	if call.Incomplete = s.numbers == nil; call.Incomplete {
		return call, nil
	}
	call.Request.Tools, call.Request.Params = s.pieces[s.numbers[0]].json(), s.pieces[s.numbers[1]].json()
	call.Request.Messages = make([]prompt.Message, len(s.numbers)-2)
	for i, number := range s.numbers[2:] {
		var err error
		if call.Request.Messages[i], err = s.pieces[number].parse(); err != nil {
			call.Request.Messages, call.Incomplete = nil, true
			break
		}
	}
	return call, nil
}
