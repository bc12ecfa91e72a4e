package transcript

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/internal/need"
)

// billOf returns the steps of a log and their cost at list prices, on their own tiers or on the standard one.
func billOf(t *testing.T, log *Log, tiers bool) (steps int, usd float64) {
	t.Helper()
	for _, step := range stepsOf(t, log) {
		reply := step.Logged.Reply
		if steps++; reply.Usage == nil {
			continue
		}
		charge := core.Charge{Model: reply.Receipt.Model, Usage: *reply.Usage}
		if tiers {
			charge.Tier = reply.Receipt.Tier
		}
		price := charge.Billed(core.ListPrices())
		if price == nil {
			t.Fatalf("%s has no price", charge.Model)
		}
		usd += *price
	}
	return steps, usd
}

func TestTheCorpusHasItsKnownCallsAndDollars(t *testing.T) {
	dir := need.Shared(t, "traffic", "corpus")
	for _, want := range sharedLines(t, "corpus", "totals.jsonl") {
		name := want.Get("file").Str
		switch want.Get("format").Str {
		case "copilot", "sweagent":
			err := open(filepath.Join(dir, name), func(f File) error {
				_, err := Read(t.Context(), f, nil)
				return err
			})
			if err == nil || !strings.Contains(err.Error(), "context-bench record") {
				t.Errorf("%s: %v", name, err)
			}
		default: // the totals price every tier as the standard one
			steps, usd := billOf(t, readFile(t, filepath.Join(dir, name)), false)
			if steps != int(want.Get("calls").Int()) || math.Abs(usd-want.Get("usd").Num) > 1e-5 {
				t.Errorf("%s: %d steps for $%f, want %s for $%s", name, steps, usd, want.Get("calls"), want.Get("usd"))
			}
		}
	}
}

func TestFoldersThatHoldACallTwiceHaveTheirKnownBills(t *testing.T) {
	for name, want := range map[string]struct {
		steps int
		usd   float64
	}{
		"litellm-id-1.jsonl": {6, 0.0084}, "litellm-id-2.jsonl": {6, 0.0084}, "spawn-1": {5, 0.06655}, "spawn-2": {9, 0.129},
		"codex-fast-1.jsonl": {4, 0.0803}, "codex-fast-2.jsonl": {4, 0.0493}, "codex-revert": {21, 0.2576329},
		"same-id-1": {6, 0.03453}, "same-id-2": {6, 0.0471}, "zst-1": {6, 0.07115}, "zst-2": {6, 0.0711},
	} {
		log := readFolder(t, need.Shared(t, "faults", "round-3", name))
		if steps, usd := billOf(t, log, true); steps != want.steps || math.Abs(usd-want.usd) > 1e-7 || len(log.Skipped) > 0 {
			t.Errorf("%s: %d steps for $%f, want %v; skipped %v", name, steps, usd, want, log.Skipped)
		}
	}
}
