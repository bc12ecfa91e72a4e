package spec

import (
	"slices"
	"testing"
)

func TestHostNames(t *testing.T) {
	got := hostNames([]string{
		"https://one.test/v1", "http://localhost:1", "http://localhost:2/a/v1", "http://localhost:2/b", "http://localhost:2/b?x",
		"http://localhost:2/sk-made-up-key",
	})
	want := []string{"one.test", "localhost:1", "localhost:2/a", "localhost:2/b", "localhost:2/b#2", "localhost:2/***"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
