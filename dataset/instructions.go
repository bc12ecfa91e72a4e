package dataset

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
)

// IFEval: Zhou et al., 2023.
var ifEval = Benchmark{
	Name: "ifeval", Task: "follow checkable instructions", MainScore: "ifeval_strict", Size: "541", Licence: "Apache-2.0",
	LittleContext: true,
	Note: "The prompt is sent unchanged, and passes if every instruction is met. Our detectors of language and of " +
		"sentences are not the official ones.",
	files: sameFiles(hub.Repo{Name: "google/IFEval", Pin: "966cd89545d6b6acfd7638bc708b98261ca58e84"},
		"ifeval_input_data.jsonl"),
	read: func(l *loader) {
		type row struct {
			Key    scalar            `json:"key"`
			Prompt string            `json:"prompt"`
			Kinds  []string          `json:"instruction_id_list"`
			Args   []json.RawMessage `json:"kwargs"`
		}
		for _, r := range rows[row](l, l.files...) {
			if len(r.Args) != len(r.Kinds) {
				l.reject("kwargs", "has not one entry for each instruction")
				continue
			}
			example := core.Example{ID: string(r.Key), Question: r.Prompt, MainScores: []string{"ifeval_strict"}}
			for i, kind := range r.Kinds {
				example.Instructions = append(example.Instructions, core.Instruction{ID: kind, Args: r.Args[i]})
			}
			l.add(example)
		}
	},
}

// AlpacaEval: Li et al., 2023. Its "output" column holds another model's reply, so we do not use it as a reference.
var alpacaEval = Benchmark{
	Name: "alpaca-eval", Task: "open instructions", MainScore: "judge_score", Size: "805", Licence: "CC BY-NC 4.0",
	LittleContext: true, Configs: strings.Fields("all helpful_base koala oasst selfinstruct vicuna"), Default: "all",
	Note: "It has no score without a judge. The official figure is a win rate against GPT-4 Turbo; our judge rates " +
		"each reply by itself.",
	files: sameFiles(hub.Repo{Name: "tatsu-lab/alpaca_eval", Pin: "2edc6fad8be6b14ea7230aabfd08188da6b8b814"},
		"alpaca_eval.json"),
	read: func(l *loader) {
		type row struct {
			Subset      string `json:"dataset"`
			Instruction string `json:"instruction"`
		}
		for i, r := range rows[row](l, l.files...) {
			if l.wants(r.Subset) {
				l.add(core.Example{ID: strconv.Itoa(i), Question: r.Instruction, MainScores: []string{"judge_score"}})
			}
		}
	},
}

// MT-Bench: Zheng et al., 2023.
var mtBench = Benchmark{
	Name: "mt-bench", Task: "two-turn chat", MainScore: "judge_score", Size: "80", Licence: "Apache-2.0",
	LittleContext: true, Default: "all",
	Configs: strings.Fields("all coding extraction humanities math reasoning roleplay stem writing"),
	Note: "It has no score without a judge. The second turn follows the system's own first reply. The official judge " +
		"rates both turns from 1 to 10; ours gives the conversation one rating, with the second turn's reference in " +
		"math, reasoning and coding.",
	files: sameFiles(hub.Repo{Name: "HuggingFaceH4/mt_bench_prompts", Pin: "e3a795c5e9a82ee40611c416b8a7786c73198991"},
		"raw/question.jsonl"),
	read: func(l *loader) {
		type row struct {
			ID         scalar   `json:"question_id"`
			Category   string   `json:"category"`
			Prompt     []string `json:"prompt,omitempty" blank:"ok"`
			Turns      []string `json:"turns,omitempty" blank:"ok"` // the authors' name for prompt
			References []string `json:"reference,omitempty" blank:"ok"`
		}
		for _, r := range rows[row](l, l.files...) {
			turns := nonBlank(append(r.Prompt, r.Turns...)...)
			if len(turns) != 2 {
				l.reject("prompt", "does not hold two turns")
				continue
			}
			example := core.Example{ID: string(r.ID), Question: turns[0], Turns: turns[1:], MainScores: []string{"judge_score"}}
			if len(r.References) == 2 && slices.Contains([]string{"math", "reasoning", "coding"}, r.Category) {
				example.Answers = nonBlank(r.References[1])
			}
			if l.wants(r.Category) {
				l.add(example)
			}
		}
	},
}
