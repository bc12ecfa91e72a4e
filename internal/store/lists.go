package store

import (
	"database/sql"
	"errors"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"
)

// Each step of a conversation repeats its history. So a prompt is stored as a list of texts, and each text is stored only
// once, under its hash. A list is stored as a chain of pages. A page holds the hash of the page before it and the hashes
// of up to pageSize items, and is itself stored as a text. Lists that begin with the same items therefore share their
// first pages.
const (
	pageSize = 16
	hashSize = 16
	maxKnown = 1 << 16
)

type hash = [hashSize]byte

// A Batch gathers the lists that go with one reply.
type Batch struct {
	store *Store
	texts map[hash][]byte // those that may be new
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{s, map[hash][]byte{}} }

// Add adds a list of at least one item and returns its key. It does not keep the items' memory.
func (b *Batch) Add(items iter.Seq[[]byte]) (key []byte) {
	page := make([]byte, hashSize, (1+pageSize)*hashSize)
	for item := range items {
		if len(page) == cap(page) {
			page = append(page[:0], b.text(page)...)
		}
		page = append(page, b.text(item)...)
	}
	return b.text(page)
}

func (b *Batch) text(text []byte) []byte {
	sum := xxh3.Hash128(text).Bytes()
	b.store.mu.Lock()
	known := b.store.known[sum]
	b.store.mu.Unlock()
	if !known {
		b.texts[sum] = pack(text)
	}
	return sum[:]
}

// written records that the batch is in the database, so that later batches need not compress the same texts again.
func (b *Batch) written() {
	s := b.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil || len(s.known) > maxKnown {
		s.known = map[hash]bool{}
	}
	for sum := range b.texts {
		s.known[sum] = true
	}
}

// ErrDamaged is the error for a list of which a part is missing.
var ErrDamaged = errors.New("a stored prompt is damaged")

// List returns the items of the list with the given key.
func (s *Store) List(key []byte) (items []string, err error) {
	for next := string(key); next != string(make([]byte, hashSize)); {
		page, err := s.text(next)
		if err != nil {
			return nil, err
		}
		if len(page) < 2*hashSize || len(page)%hashSize != 0 {
			return nil, ErrDamaged
		}
		for end := len(page); end > hashSize; end -= hashSize {
			item, err := s.text(page[end-hashSize : end])
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		next = page[:hashSize]
	}
	slices.Reverse(items)
	return items, nil
}

type loaded struct {
	text string
	err  error
}

func (s *Store) text(key string) (string, error) {
	l := s.loaded.Weighed(key, func(key string) (loaded, int) {
		var data []byte
		if err := s.db.QueryRow("SELECT text FROM texts WHERE key = ?", []byte(key)).Scan(&data); errors.Is(err, sql.ErrNoRows) {
			return loaded{err: ErrDamaged}, 1
		} else if err != nil {
			return loaded{err: s.failed("read", err)}, 1
		}
		text, err := decoder().DecodeAll(data, nil)
		if sum := xxh3.Hash128(text).Bytes(); err != nil || string(sum[:]) != key {
			return loaded{err: ErrDamaged}, 1
		}
		return loaded{text: string(text)}, 64 + len(text)
	})
	return l.text, l.err
}
