package spool

import (
	"bufio"
	"fmt"
	"strings"
	"sync"
	"unsafe"
)

// Texts stores texts by key: in memory while they take under 32 MB, and then in a temporary file. It is safe for
// concurrent use, and its zero value is empty.
type Texts struct {
	mu     sync.Mutex
	memory map[uint64]string
	held   int // bytes in memory

	refs   map[uint64]Ref
	spool  *Spool[string]
	writer *bufio.Writer
}

const inMemory = 32 << 20

// Add stores a copy of the text that parts make together, unless key has a text already.
func (t *Texts) Add(key uint64, parts ...string) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.memory == nil {
		t.memory, t.refs = map[uint64]string{}, map[uint64]Ref{}
	}
	if t.memory[key] != "" || t.refs[key].length > 0 {
		return nil
	}
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if t.spool == nil && t.held+size <= inMemory {
		var text strings.Builder
		text.Grow(size)
		for _, part := range parts {
			text.WriteString(part)
		}
		t.memory[key], t.held = text.String(), t.held+size
		return nil
	}
	if t.spool == nil {
		if t.spool, err = New[string](); err != nil {
			return err
		}
		t.writer = bufio.NewWriterSize(t.spool.file, 256<<10)
		for key, text := range t.memory {
			if err := t.write(key, text); err != nil {
				return err
			}
		}
		t.memory = map[uint64]string{}
	}
	return t.write(key, parts...)
}

func (t *Texts) write(key uint64, parts ...string) error {
	start := t.spool.size
	for _, part := range parts {
		if _, err := t.writer.WriteString(part); err != nil {
			return errWriting(err)
		}
		t.spool.size += int64(len(part))
	}
	t.refs[key] = Ref{start, t.spool.size - start}
	return nil
}

// Get returns the text of key, or "" if it has none.
func (t *Texts) Get(key uint64) (_ string, err error) {
	t.mu.Lock()
	text, ref := t.memory[key], t.refs[key]
	if ref.length > 0 && ref.offset+ref.length > t.spool.size-int64(t.writer.Buffered()) {
		err = t.writer.Flush()
	}
	t.mu.Unlock()
	if err != nil {
		return "", errWriting(err)
	} else if ref.length == 0 {
		return text, nil
	}
	data, err := t.spool.read(ref)
	return unsafe.String(unsafe.SliceData(data), len(data)), err // nothing else refers to data
}

// Close deletes the temporary file, if there is one.
func (t *Texts) Close() error {
	if t.spool == nil {
		return nil
	}
	return t.spool.Close()
}

func errWriting(err error) error {
	return fmt.Errorf("writing a temporary file (set TMPDIR to move it): %w", err)
}
