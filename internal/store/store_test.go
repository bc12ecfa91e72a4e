package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestWritersShareAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd #name 100%")
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			s, err := Open(dir)
			if err != nil {
				t.Error(err)
				return
			}
			defer s.Close()
			for i := range 25 {
				if err := s.NewBatch().Put(fmt.Append(nil, w*25+i), "p", []byte("reply")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if _, err := os.Stat(filepath.Join(dir, "replies.db")); err != nil {
		t.Error(err)
	}
	s := open(t, dir)
	for i := range 101 {
		if reply, err := s.Get(fmt.Append(nil, i)); err != nil || (string(reply) == "reply") != (i < 100) {
			t.Errorf("key %d: %q, %v", i, reply, err)
		}
	}
}

func TestACorruptStoreIsRefusedAndLeftAlone(t *testing.T) {
	path, junk := filepath.Join(t.TempDir(), "replies.db"), bytes.Repeat([]byte("not a database "), 500)
	if err := os.WriteFile(path, junk, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("error: %v", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(after, junk) {
		t.Error("the file was changed")
	}
	if _, err := Open(filepath.Join(path, "below-a-file")); err == nil {
		t.Error("an unwritable folder was accepted")
	}
}

func TestANewerStoreIsRefused(t *testing.T) {
	dir := t.TempDir()
	if _, err := open(t, dir).db.Exec("PRAGMA user_version = 3"); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("error: %v", err)
	}
}
