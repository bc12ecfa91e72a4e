//go:build linux

package integration

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"contextbench/internal/mockprovider"
)

var (
	newMessages = regexp.MustCompile(`(?s)## New Messages\n(.*?)\n\n#`)
	datedPet    = regexp.MustCompile(`\[2024-03-02\] Ana: My cat is called (\w+)`)
)

// extracting takes for a fact each new message that is about a cat. It answers with the best memory that names one,
// and else from the whole history. Either must give the date.
func extracting(p mockprovider.Prompt) mockprovider.Reply {
	if found := newMessages.FindStringSubmatch(p.Last().Text); found != nil {
		facts := []any{}
		for line := range strings.Lines(found[1]) {
			if _, said, _ := strings.Cut(strings.TrimSpace(line), ": "); strings.Contains(said, "cat") {
				facts = append(facts, map[string]string{"text": said})
			}
		}
		return mockprovider.Reply{Text: string(must(json.Marshal(map[string]any{"memory": facts})))}
	}
	if names := datedPet.FindAllStringSubmatch(p.Turns[0].Text, -1); len(names) == 1 {
		return mockprovider.Reply{Text: names[0][1]}
	}
	return mockprovider.Reply{Text: strings.TrimPrefix(p.Turns[min(2, len(p.Turns)-1)].Text, "[2024-03-02] My cat is called ")}
}

func TestRealMem0(t *testing.T) {
	binary := isolated(t)
	if binary == "" {
		return
	}
	var records []byte
	for i := range 6 {
		cat := []string{"Biscuit", "Marlow"}[i%2]
		records = fmt.Appendf(records, `{"group": %q, "question": "Question %d: what is my cat called?", "answer": %[1]q, "messages": [`+
			`{"role": "user", "content": "It rained all week.", "time": "2024-03-01"}, {"role": "assistant", "content": "Oh dear."}, `+
			`{"role": "user", "name": "Ana", "content": "My cat is called %[1]s", "time": "2024-03-02"}, `+
			`{"role": "assistant", "content": "Lovely."}]}`+"\n", cat, i)
	}
	provider := mockprovider.New(mockprovider.Options{Reply: extracting, Dimensions: 1536, Prices: map[string]mockprovider.Price{
		"gpt-5-mini": {Input: 0.25, Output: 2, Read: 0.025}, "text-embedding-3-small": {Input: 0.02},
	}})
	_, source, _, _ := runtime.Caller(0)
	result := loop(t, binary, provider, "--dataset", write(t, t.TempDir(), "chats.jsonl", records), "--max-workers", "4",
		"--memory", fmt.Sprintf("python %q", filepath.Join(source, "../../examples/mem0/adapter.py")), "--name", "mem0")

	ingest, extractions := 0.0, 0
	for _, call := range provider.Ledger() {
		if call.Model == "gpt-5-mini" {
			extractions++
		}
		if !strings.Contains(call.Body, "what is my cat called?") {
			ingest += call.USD
		}
	}
	figures := result.Summary["mem0"]
	if extractions != 4 || figures["empty_adds"] != 2 || figures["cost_estimated"] != 0 || !(math.Abs(figures["ingest_usd"]-ingest) < 1e-9) {
		t.Errorf("the provider saw %d extractions, and billed $%v for the ingest; the figures are %v", extractions, ingest, figures)
	}
}
