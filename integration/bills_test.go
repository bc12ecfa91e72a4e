//go:build linux

package integration

import (
	"math"
	"slices"
	"testing"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/internal/need"
)

func billMessages(t *testing.T, binary string) {
	result := bill(t, binary, mockprovider.Price{Input: 3, Output: 15, Read: 0.3, Write: 3.75, LongWrite: 6},
		map[string]string{"baseline": "claude-sonnet-4-6", "kompact": "claude-sonnet-4-5", "headroom": "claude-sonnet-4-5-20250929"},
		"--api", "messages", "--stream", "--dataset", need.Shared(t, "traffic", "requests", "pi.messages.jsonl"))
	for _, row := range result.Rows {
		if slices.Contains(row.Findings, core.FoundMarksDropped) != (row.System == "kompact") {
			t.Errorf("%s, %s: the findings are %v", row.System, row.ExampleID, row.Findings)
		}
	}
}

func billResponses(t *testing.T, binary string) {
	bill(t, binary, mockprovider.Price{Input: 1.25, Output: 10, Read: 0.125},
		map[string]string{"baseline": "gpt-5", "headroom": "gpt-5.1"},
		"--api", "responses", "--dataset", need.Shared(t, "traffic", "requests", "pi.responses.jsonl"),
		"--dataset", need.Shared(t, "traffic", "requests", "codex.responses.jsonl"))
}

// bill checks each system's billed_usd against the provider's ledger. The price is the list price of all the models.
func bill(t *testing.T, binary string, price mockprovider.Price, models map[string]string, flags ...string) core.Result {
	provider := mockprovider.New(mockprovider.Options{Price: price})
	result := run(t, binary, provider, models, append(flags, "--dataset", "agent-trace", "-n", "2")...)
	usd, reads := map[string]float64{}, map[string]int{}
	for _, call := range provider.Ledger() {
		usd[call.Model], reads[call.Model] = usd[call.Model]+call.USD, reads[call.Model]+call.Read
	}
	billed := map[string]float64{}
	for _, row := range result.Rows {
		if row.BilledUSD == nil || row.Metadata.Estimated {
			t.Fatalf("%s, %s has no exact bill: %+v", row.System, row.ExampleID, row.Metadata)
		}
		billed[row.System] += *row.BilledUSD
	}
	for system, model := range models {
		t.Logf("%s: billed_usd is %.6f, and the ledger has %.6f, with %d tokens read", system, billed[system], usd[model], reads[model])
		if usd[model] == 0 || math.Abs(billed[system]-usd[model]) > 1e-9 {
			t.Errorf("the bill of %s is not the ledger's", system)
		}
	}
	if reads[models["baseline"]] == 0 || reads[models["headroom"]] == 0 {
		t.Error("nothing was read from the cache, so equal bills show little")
	}
	return result
}
