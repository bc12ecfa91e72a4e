package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"contextbench/core"
)

func TestTheDemoTellsItsStoryWithAnySeed(t *testing.T) {
	for _, seed := range []string{"0", "1", "2"} {
		var out bytes.Buffer
		var result core.Result
		if code := Main([]string{"demo", "-n", "6", "--seed", seed, "--output", "json"}, &out, io.Discard); code != 0 {
			t.Fatalf("exit code %d", code)
		}
		if err := json.Unmarshal(out.Bytes(), &result); err != nil {
			t.Fatal(err)
		}
		dear, lost, saves := result.Summary["bm25:0.9"], result.Summary["mask:1"], result.Summary["cap:1000"]
		for claim, holds := range map[string]bool{
			"bm25:0.9 sends fewer tokens and costs more": dear.Get("token_saving") > 0 && dear.Get("cost_saving") < 0,
			"mask:1 is cheaper and loses the task":       lost.Get("cost_saving") > 0 && lost.Get("mean_score") == 0,
			"cap:1000 saves, for all its extra steps":    saves.Get("cost_saving") > 0 && saves.Get("mean_score") == 1 && saves.Get("mean_steps") > 6,
		} {
			if !holds {
				t.Errorf("seed %s: it is not so that %s", seed, claim)
			}
		}
	}
}
