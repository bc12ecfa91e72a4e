// Package spool keeps values in a temporary file, so that a stream can be reordered without holding it in memory.
package spool

import (
	"fmt"
	"os"

	"github.com/segmentio/encoding/json"
)

// A Spool stores values as JSON. Get may be called from several goroutines, but not during Add.
type Spool[T any] struct {
	file    *os.File
	size    int64
	removed bool
	buffer  []byte
}

// A Ref locates a value in its spool.
type Ref struct{ offset, length int64 }

// New returns an empty spool.
func New[T any]() (*Spool[T], error) {
	file, err := os.CreateTemp("", "context-bench-*")
	if err != nil {
		return nil, fmt.Errorf("making a temporary file: %w", err)
	}
	// Where an open file can be removed, not even a killed process leaves it behind.
	return &Spool[T]{file: file, removed: os.Remove(file.Name()) == nil}, nil
}

// Add stores value.
func (s *Spool[T]) Add(value T) (ref Ref, err error) {
	if s.buffer, err = json.Append(s.buffer[:0], &value, json.SortMapKeys); err != nil {
		return Ref{}, err
	}
	if _, err := s.file.Write(s.buffer); err != nil {
		return Ref{}, errWriting(err)
	}
	ref = Ref{s.size, int64(len(s.buffer))}
	s.size += ref.length
	return ref, nil
}

// Get returns the value at ref.
func (s *Spool[T]) Get(ref Ref) (value T, err error) {
	data, err := s.read(ref)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

func (s *Spool[T]) read(ref Ref) ([]byte, error) {
	data := make([]byte, ref.length)
	if _, err := s.file.ReadAt(data, ref.offset); err != nil {
		return nil, fmt.Errorf("reading a temporary file: %w", err)
	}
	return data, nil
}

// Close deletes the spool.
func (s *Spool[T]) Close() error {
	if err := s.file.Close(); err != nil || s.removed {
		return err
	}
	return os.Remove(s.file.Name())
}
