package evaluator_test

import (
	"encoding/json"
	"math"
	"testing"

	"golang.org/x/sync/errgroup"

	"contextbench/core"
	"contextbench/evaluator"
)

func TestConformanceOfIFEval(t *testing.T) {
	type row struct {
		vector
		IDs    []string `json:"instruction_id_list"`
		Kwargs []json.RawMessage
	}
	// The first file is a whole run of GPT-4, for which the paper's table 3 gives these percentages.
	for file, paper := range map[string]map[string]float64{
		"ifeval": {"ifeval_strict": 76.89, "ifeval_loose": 79.30}, "ifeval_more": nil,
	} {
		var agreement agreementCount
		passes := map[string]float64{}
		for _, v := range readVectors[row](t, file+".jsonl") {
			var example core.Example
			for i, id := range v.IDs {
				example.Instructions = append(example.Instructions, core.Instruction{ID: id, Args: v.Kwargs[i]})
			}
			score := scoreText(t, evaluator.IFEval{}, example, v.Response)
			agreement.compare(t, v.ID, score, v.Expected)
			for field, value := range score.Values {
				passes[field] += value
			}
		}
		agreement.report(t, file, 99)
		for field, published := range paper {
			percent := 100 * passes[field] / float64(agreement.rows)
			t.Logf("agreement: GPT-4's %s %.2f%% (paper %.2f%%)", field, percent, published)
			if math.Abs(percent-published) > 1 {
				t.Errorf("%s is more than a point from the paper's", field)
			}
		}
	}
}

func TestConformanceOfCode(t *testing.T) {
	type row struct {
		vector
		Prompt, Test string
		EntryPoint   string `json:"entry_point"`
	}
	rows, code := readVectors[row](t, "humaneval.jsonl"), sandboxed(t)
	scores := make([]core.Score, len(rows))
	var programs errgroup.Group
	for i, v := range rows {
		programs.Go(func() (err error) {
			example := core.Example{Tests: &core.Tests{Start: v.Prompt, Check: v.Test, EntryPoint: v.EntryPoint}}
			scores[i], err = code.Score(t.Context(), example, core.Answer{Reply: core.Reply{Text: v.Response}})
			return err
		})
	}
	if err := programs.Wait(); err != nil {
		t.Fatal(err)
	}
	var agreement agreementCount
	for i, v := range rows {
		agreement.compare(t, v.ID, scores[i], v.Expected)
	}
	agreement.report(t, "humaneval", 99)
}

func TestConformanceOfFunctionCalls(t *testing.T) {
	type row struct {
		vector
		core.ExpectedCalls
		Calls []core.FunctionCall
	}
	var agreement agreementCount
	for _, v := range readVectors[row](t, "bfcl.jsonl") {
		var answer core.Answer
		for _, call := range v.Calls {
			answer.ToolCalls = append(answer.ToolCalls, core.ToolCall{Function: call})
		}
		score, err := evaluator.FunctionCalls{}.Score(t.Context(), core.Example{Calls: &v.ExpectedCalls}, answer)
		if err != nil {
			t.Fatal(err)
		}
		agreement.compare(t, v.ID, score, v.Expected)
	}
	agreement.report(t, "bfcl", 99)
}
