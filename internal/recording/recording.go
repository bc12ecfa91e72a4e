// Package recording writes and reads the files that the record command makes.
//
// A recording is lines of JSON. The first identifies the format, and each other is a call, in the order in which the
// calls ended. A call's prompt is a list of pieces: its tools, its parameters, and then its messages. Pieces are
// numbered as they first appear, and are written only then. A repeated history is a run: the number of its first piece,
// and how often to go on to the piece that last followed the current one.
//
// A damaged line loses its own call, and the prompts of later calls that repeat its pieces. Their usage is still read.
package recording

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"regexp"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

const (
	format    = "context-bench recording"
	version   = 1
	firstLine = `{"format":"` + format + `","version":1}` + "\n"
)

// Is reports whether a file that begins with start is a recording.
func Is(start []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimPrefix(start, []byte("\ufeff")), []byte("\n"))
	return gjson.GetBytes(first, "format").Str == format
}

var sessionHeader = regexp.MustCompile(`(^|-)(session|thread|conversation|agent)[-_]id$`)

// NamesSession reports whether a header, in lower case, names the conversation that a request belongs to.
func NamesSession(header string) bool { return sessionHeader.MatchString(header) }

// A Call is one request to a model, with what came back.
type Call struct {
	// Time is when the request arrived.
	Time time.Time `json:"time"`
	// Path is under the API's root, as in /messages or /embeddings.
	Path string `json:"path"`
	// Headers change what the body means, as anthropic-beta does. Session has those that name a conversation. The names
	// of both are in lower case.
	Headers map[string]string `json:"headers,omitempty"`
	Session map[string]string `json:"session,omitempty"`
	// Request has no messages if the body could not be read.
	Request wire.Request `json:"-"`
	// Reply has the usage and the receipt. It may have those even beside an Error.
	Reply core.Reply `json:"reply"`
	// Error says why no whole reply came.
	Error string `json:"error,omitempty"`
	// Incomplete is set by [Read] if a part of the prompt was on a damaged or missing line. Request then has no messages.
	Incomplete bool `json:"-"`
}

// Replayable reports whether c is a step of a conversation. Any other call can only be counted and priced.
func (c Call) Replayable() bool {
	return c.Error == "" && wire.OfPath(c.Path) != "" && len(c.Request.Messages) > 0
}

// A line is a call as it is written.
type line struct {
	Call
	API    prompt.API `json:"api,omitempty"`
	Model  string     `json:"model,omitempty"`
	Stream bool       `json:"stream,omitempty"`
	// Known is the number of pieces in the lines before, by which a missing line shows.
	Known int `json:"known"`
	// Sum is the [checksum] of the prompt. Older recordings lack it.
	Sum    uint32  `json:"sum,omitempty"`
	Prompt []entry `json:"prompt"`
}

// An entry is a new piece, or a run of old ones.
type entry struct {
	New  json.RawMessage `json:"new,omitempty"`
	Old  int             `json:"old,omitempty"` // from 1
	More int             `json:"more,omitempty"`
}

// successors has, for each piece's number, the piece that last followed it.
type successors map[int]int

func (s successors) learn(numbers []int) {
	for i := 1; i < len(numbers); i++ {
		s[numbers[i-1]] = numbers[i]
	}
}

// checksum lets a reader check that it has spelled out a prompt's runs into the pieces that the writer meant.
func checksum(numbers []int) uint32 {
	var text []byte
	for _, number := range numbers {
		text = binary.AppendVarint(text, int64(number))
	}
	return crc32.ChecksumIEEE(text)
}
