package dataset

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator"
	"contextbench/evaluator/benchmark"
)

const digitsAlone = "Reply with the digits alone."

var infiniteBenchTasks = map[string]longTask{
	"passkey":       {ask("text", "{input}", digitsAlone), benchmark.FirstDigits()},
	"number_string": {ask("text", "{input}", digitsAlone), benchmark.FirstDigits()},
	"kv_retrieval": {"Look up this key in the JSON object provided. Reply with its value alone.\n\n{input}",
		benchmark.WholeWord()},
	"code_run":   {ask("code", "{input}", "End your reply with the value, as its very last word."), benchmark.LastWord()},
	"code_debug": {"One function in the code provided has had a plain error put into it. Which of these is it?", nil},
	"math_find":  {ask("list", "{input}", "Reply with the number alone."), benchmark.FirstNumber()},
	"math_calc": {"Work through the expression provided from left to right. List its first number and then the " +
		"running total after each operation, separated by commas, and nothing else.", benchmark.PrefixShare()},
	"longdialogue_qa_eng": {"In the script provided, one character's name has been replaced by $$MASK$$. Who is it? " +
		"Reply with the name alone.", squadRules},
	"longbook_qa_eng":     {ask("book", "{input}", briefly), squadRules},
	"longbook_choice_eng": {ask("book", "{input}", ""), nil},
	"longbook_sum_eng": {"Sum up the book provided in about 800 words. Reply with the summary alone.",
		benchmark.RougeLsum()},
	"longbook_qa_chn": {"根据所给的书回答问题。" + brieflyInChinese + "\n\n问题：{input}",
		evaluator.AnswerQuality{Rules: evaluator.Characters}},
}

// InfiniteBench: Zhang et al., 2024.
var infiniteBench = Benchmark{
	Name: "infinitebench", Task: "12 tasks of 100,000 tokens or more", MainScore: "by config; f1",
	Size: "50 to 590 each (6 to 863 MB)", Licence: "Apache-2.0",
	Configs: slices.Sorted(maps.Keys(infiniteBenchTasks)), Default: "longbook_qa_eng",
	Note: "Each task has its official metric, but Markdown around an answer is ignored, math_calc reads minus signs, " +
		"and longdialogue_qa_eng takes any listed name. Contexts are not cut to fit the model.",
	files: func(config string) []sourceFile {
		repo := hub.Repo{Name: "xinrongzhang2022/InfiniteBench", Pin: "90f0394333616266d9fe85824ceaf505093cbaa5"}
		return filesIn(repo, config+".jsonl")
	},
	read: func(l *loader) {
		type row struct {
			ID      scalar   `json:"id"`
			Context string   `json:"context"`
			Input   string   `json:"input" blank:"ok"`
			Answer  scalars  `json:"answer"`
			Options []string `json:"options,omitempty" blank:"ok"`
		}
		task := infiniteBenchTasks[l.config]
		if task.scorer != nil {
			l.evaluators = []core.Evaluator{task.scorer}
		}
		for _, r := range rows[row](l, l.files...) {
			example, ok := task.example(string(r.ID), r.Context, r.Input, r.Answer)
			if !ok {
				l.reject("input", "is empty")
				continue
			}
			switch l.config {
			case "passkey", "number_string", "kv_retrieval":
				example.Depth = depthOf(r.Context, r.Answer[0])
			case "math_calc":
				example.Answers = []string{strings.Join(r.Answer, ", ")}
			case "longdialogue_qa_eng":
				example.MainScores = []string{"contains"}
			case "longbook_qa_eng", "longbook_choice_eng", "longbook_qa_chn":
				example.Group = groupOf(r.Context)
			}
			switch {
			case task.scorer != nil:
				l.add(example)
			case len(r.Options) == 0:
				l.reject("options", "is missing or empty")
			default:
				l.addChoice(example, r.Options, slices.Index(r.Options, r.Answer[0]), "answer", letterAlone)
			}
		}
	},
}

// scalars are the texts and numbers in a JSON value, however it nests them in lists. InfiniteBench's answers have
// changed shape between uploads.
type scalars []string

func (s *scalars) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		var one scalar
		err := one.UnmarshalJSON(data)
		*s = scalars{string(one)}
		return err
	}
	var items []scalars
	err := json.Unmarshal(data, &items)
	*s = slices.Concat(items...)
	return err
}
