package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/zeebo/xxh3"

	"contextbench/internal/jsonline"
)

// absent is the piece for tools or parameters that a request does not have.
const absent = "false"

var errBusy = errors.New("another context-bench is recording to it; give each its own file")

// A Writer adds calls to a recording. It is safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	file    *os.File
	size    int64 // of the whole lines
	numbers map[xxh3.Uint128]int
	known   int
	next    successors
	err     error
}

// Open starts a recording that only its owner can read, or goes on with one. It drops a last line that a kill cut short,
// leaves any other kind of file as it is, and fails while another Writer has the file.
func Open(path string) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, numbers: map[xxh3.Uint128]int{}}
	if err := w.resume(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot record to %s: %w", path, err), file.Close())
	}
	return w, nil
}

func (w *Writer) resume() error {
	if info, err := w.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if err := lock(w.file); err != nil {
		return err
	}
	start := make([]byte, 2*len(firstLine))
	if n, _ := w.file.ReadAt(start, 0); n > 0 && !Is(start[:n]) { // the scanner reports a failure to read
		return errors.New("it is not a recording")
	}
	s := newScanner(w.file)
	for s.scan() {
	}
	if s.err != nil {
		return s.err
	}
	w.size = s.size
	if err := errors.Join(w.file.Chmod(0o600), w.file.Truncate(w.size)); err != nil {
		return err
	}
	var opening string
	if s.open {
		opening = "\n"
	}
	if s.size == 0 || s.gap { // new calls must not depend on a damaged line
		opening += firstLine
		s.restart()
	}
	w.next, w.known = s.next, s.known
	for number, p := range s.pieces {
		w.numbers[xxh3.Hash128(compact(p.raw))] = number
	}
	return w.append([]byte(opening))
}

// Write adds a call in one write, which a kill of this process cannot undo. After an error, no more calls are added.
func (w *Writer) Write(call Call) error {
	request := call.Request
	pieces := [][]byte{compact(request.Tools), compact(request.Params)}
	for _, m := range request.Messages {
		pieces = append(pieces, compact(m.AppendJSON(nil)))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	l := line{Call: call, API: request.API, Model: request.Model, Stream: request.Stream, Known: w.known}
	l.Prompt, l.Sum = w.entries(pieces)
	var text []byte
	if text, w.err = jsonline.Marshal(l); w.err == nil {
		w.err = w.append(text)
	}
	return w.err
}

func (w *Writer) entries(pieces [][]byte) (entries []entry, sum uint32) {
	numbers := make([]int, len(pieces))
	for i, piece := range pieces {
		hash := xxh3.Hash128(piece)
		switch numbers[i] = w.numbers[hash]; {
		case numbers[i] == 0:
			w.known++
			numbers[i], w.numbers[hash] = w.known, w.known
			entries = append(entries, entry{New: piece})
		case i > 0 && w.next[numbers[i-1]] == numbers[i]:
			entries[len(entries)-1].More++
		default:
			entries = append(entries, entry{Old: numbers[i]})
		}
	}
	w.next.learn(numbers)
	return entries, checksum(numbers)
}

func (w *Writer) append(text []byte) error {
	n, err := w.file.WriteAt(text, w.size)
	w.size += int64(n)
	return err
}

// Close flushes the recording to the disk.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(w.file.Sync(), w.file.Close())
}

// compact returns valid JSON on one line, or [absent] for none.
func compact(raw []byte) []byte {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return []byte(absent)
	}
	return out.Bytes()
}
