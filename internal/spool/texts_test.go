package spool

import (
	"strconv"
	"strings"
	"sync"
	"testing"
)

func TestTextsComeBackFromMemoryAndFromTheFile(t *testing.T) {
	var texts Texts
	defer texts.Close()
	filler := strings.Repeat("\"\n\xff", inMemory/3/200)
	var writers sync.WaitGroup
	for range 2 {
		writers.Go(func() {
			for key := range uint64(300) {
				name := strconv.FormatUint(key, 10)
				if err := texts.Add(key, name, filler); err != nil {
					t.Error(err)
				}
				if got, err := texts.Get(key); got != name+filler || err != nil {
					t.Errorf("key %d: %.20q, %v", key, got, err)
				}
			}
		})
	}
	writers.Wait()
	if got, err := texts.Get(0); got != "0"+filler || len(texts.memory) != 0 || len(texts.refs) != 300 {
		t.Errorf("%d texts in memory and %d in the file; the first is %.20q, %v", len(texts.memory), len(texts.refs), got, err)
	}
}
