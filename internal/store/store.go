// Package store keeps replies in SQLite, so that a run can resume. Several processes may share one store.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// version is the schema's, kept in the database's user_version. It also covers how keys and replies are encoded.
const version = 1

const options = "_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)&_txlock=immediate"

// A Store maps keys to replies. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string
}

// Open opens the store in dir, making both if need be, and checks that it can be written.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the cache folder: %w", err)
	}
	s := &Store{path: filepath.Join(dir, "replies.db")}
	// SQLite does not wait for another process while it switches a new database to WAL.
	lock := flock.New(s.path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, s.failed("open", err)
	}
	defer lock.Close()
	var err error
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
		PRAGMA user_version = %d`, version))
	return err
}

// Get returns the reply stored under key, or nil if there is none.
func (s *Store) Get(key []byte) (reply []byte, err error) {
	err = s.db.QueryRow("SELECT reply FROM replies WHERE key = ?", key).Scan(&reply)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, s.failed("read", err)
	}
	return reply, nil
}

// Put stores reply under key. Once it returns, the reply survives the death of the process.
// The system's name is kept for people who look into the database.
func (s *Store) Put(key []byte, system string, reply []byte) error {
	if _, err := s.db.Exec("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", key, system, reply); err != nil {
		return s.failed("write", err)
	}
	return nil
}

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) failed(verb string, err error) error {
	return fmt.Errorf("cannot %s the store %s: %w; mend that, or choose another --cache-dir", verb, s.path, err)
}
