// Package store keeps replies in SQLite, so that a run can resume. Several processes may share one store.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"contextbench/internal/memo"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/zstd"
	_ "modernc.org/sqlite" // the driver
)

// version is the schema's, kept in the database's user_version. It also covers how keys and replies are encoded.
// Version 1 had no table of texts, and its replies are plain JSON.
const version = 2

const options = "_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)&_txlock=immediate"

// A Store maps keys to replies. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string

	loaded memo.Cache[loaded]
	mu     sync.Mutex
	known  map[hash]bool // texts that are in the database
}

// Files lists the files that a store in dir may have. The first is its database.
func Files(dir string) []string {
	db := filepath.Join(dir, "replies.db")
	return []string{db, db + "-wal", db + "-shm", db + ".lock"}
}

// Open opens the store in dir, making both if need be, and checks that it can be written.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the cache folder: %w", err)
	}
	s := &Store{path: Files(dir)[0], loaded: memo.Cache[loaded]{Limit: 8 << 20}}
	// SQLite does not wait for another process while it switches a new database to WAL.
	lock := flock.New(s.path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, s.failed("open", err)
	}
	defer lock.Close()
	// SQLite would let everyone read the file. Its journals get the same mode.
	file, err := os.OpenFile(s.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, s.failed("open", err)
	}
	_ = file.Chmod(0o600) // some file systems have no permissions
	file.Close()
	name := url.URL{Path: filepath.ToSlash(s.path)}
	if s.db, err = sql.Open("sqlite", "file:"+name.EscapedPath()+"?"+options); err != nil {
		return nil, s.failed("open", err)
	}
	s.db.SetMaxOpenConns(1)
	if err := s.prepare(); err != nil {
		s.db.Close()
		return nil, s.failed("open", err)
	}
	return s, nil
}

func (s *Store) prepare() error {
	var found int
	if err := s.db.QueryRow("PRAGMA user_version").Scan(&found); err != nil {
		return err
	}
	if found > version {
		return fmt.Errorf("a newer context-bench wrote it (version %d, and this one reads %d)", found, version)
	}
	_, err := s.db.Exec(fmt.Sprintf(`
		CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, system TEXT NOT NULL, reply BLOB NOT NULL);
		CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, text BLOB NOT NULL);
		PRAGMA user_version = %d`, version))
	return err
}

// Get returns the reply stored under key, or nil if there is none.
func (s *Store) Get(key []byte) (reply []byte, err error) {
	err = s.db.QueryRow("SELECT reply FROM replies WHERE key = ?", key).Scan(&reply)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, s.failed("read", err)
	}
	if text, err := decoder().DecodeAll(reply, nil); err == nil && reply != nil {
		return text, nil
	}
	return reply, nil
}

// Put stores reply under key, with the lists of b. Once it returns, they survive the death of the process.
// The system's name is kept for people who look into the database.
func (b *Batch) Put(key []byte, system string, reply []byte) error {
	reply = pack(reply)
	tx, err := b.store.db.Begin()
	if err != nil {
		return b.store.failed("write", err)
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	_, err = tx.Exec("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", key, system, reply)
	for sum, text := range b.texts {
		if err == nil {
			_, err = tx.Exec("INSERT INTO texts VALUES (?, ?) ON CONFLICT DO UPDATE SET text = excluded.text WHERE text != excluded.text", sum[:], text)
		}
	}
	if err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return b.store.failed("write", err)
	}
	b.written()
	return nil
}

// Delete removes what is stored under key.
func (s *Store) Delete(key []byte) error {
	if _, err := s.db.Exec("DELETE FROM replies WHERE key = ?", key); err != nil {
		return s.failed("write", err)
	}
	return nil
}

// The constructors fail only on bad options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<18))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return d
	})
)

func pack(text []byte) []byte { return encoder().EncodeAll(text, nil) }

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) failed(verb string, err error) error {
	return fmt.Errorf("cannot %s the store %s: %w; fix that, or choose another --cache-dir", verb, s.path, err)
}
