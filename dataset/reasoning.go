package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator"
	"contextbench/evaluator/benchmark"
	"contextbench/internal/boxed"
)

// problem makes an example whose score is whether the reply's final value equals answer.
func problem(id, text, answer string) core.Example {
	return core.Example{ID: id, Answers: nonBlank(answer), MainScores: []string{"math_equiv"},
		Question: paragraphs(text, `Work it out step by step, then put the final answer alone in \boxed{}.`)}
}

// GSM8K: Cobbe et al., 2021.
var gsm8k = Benchmark{
	Name: "gsm8k", Task: "word problems", MainScore: "math_equiv", Size: "1,319", Licence: "MIT", LittleContext: true,
	Note:  "The final number is equal, as in the official metric. No worked examples are shown.",
	files: sameFiles(hub.Repo{Name: "openai/gsm8k", Pin: "740312add88f781978c0658806c59bc2815b9866"}, "main"+testShard),
	read: func(l *loader) {
		type row struct {
			Question string `json:"question"`
			Solution string `json:"answer"`
		}
		for i, r := range rows[row](l, l.files...) {
			_, number, _ := strings.Cut(r.Solution, "####")
			if number = strings.TrimSpace(strings.ReplaceAll(number, ",", "")); number == "" {
				l.reject("answer", "does not end in #### and a number")
				continue
			}
			l.add(problem(strconv.Itoa(i), r.Question, number))
		}
	},
}

// MGSM: Shi et al., 2022.
var mgsm = Benchmark{
	Name: "mgsm", Task: "word problems in 11 languages", MainScore: "math_equiv", Size: "250", Licence: "CC BY-SA 4.0",
	LittleContext: true, Configs: strings.Fields("bn de en es fr ja ru sw te th zh"), Default: "en",
	Note: "The final number is equal, as in the official metric. The instruction is in English for every language.",
	files: func(config string) []sourceFile {
		return filesIn(hub.Repo{Name: "juletxara/mgsm", Pin: "b2f13d426afe3be8d69a7e739b36724db8b66bbc"}, config+testShard)
	},
	read: func(l *loader) {
		type row struct {
			Question string `json:"question"`
			Answer   scalar `json:"answer_number"`
		}
		if slices.Contains([]string{"de", "es", "fr", "ru"}, l.config) {
			l.evaluators = []core.Evaluator{evaluator.Math{LocalNumbers: true}}
		}
		for i, r := range rows[row](l, l.files...) {
			example := problem(strconv.Itoa(i), r.Question, string(r.Answer))
			example.Question += " Write it in the digits 0 to 9, with no thousands separators."
			l.add(example)
		}
	},
}

var mathSubjects = strings.Fields(`algebra counting_and_probability geometry intermediate_algebra number_theory
	prealgebra precalculus`)

// MATH: Hendrycks et al., 2021. MATH-500 is the sample of Lightman et al., 2023.
var competitionMath = Benchmark{
	Name: "math", Task: "competition problems (MATH-500)", MainScore: "math_equiv", Size: "500", Licence: "MIT, disputed",
	LittleContext: true, Configs: append([]string{"500", "all"}, mathSubjects...), Default: "500",
	Note: "The bare name is MATH-500. The other configs are from the whole test set of 5,000. Answers are compared " +
		"by their exact value, where the official script compares their spelling.",
	files: func(config string) []sourceFile {
		if config == "500" {
			sample := hub.Repo{Name: "HuggingFaceH4/MATH-500", Pin: "6e4ed1a2a79af7d8630a6b768ec859cb5af4d3be"}
			return filesIn(sample, "test.jsonl")
		}
		whole := hub.Repo{Name: "EleutherAI/hendrycks_math", Pin: "21a5633873b6a120296cce3e2df9d5550074f4a3"}
		return shardsOf(whole, mathSubjects, config)
	},
	read: func(l *loader) {
		if l.config == "500" {
			type row struct {
				ID      string `json:"unique_id"`
				Problem string `json:"problem"`
				Answer  string `json:"answer"`
			}
			for _, r := range rows[row](l, l.files...) {
				l.add(problem(r.ID, r.Problem, r.Answer))
			}
			return
		}
		type row struct {
			Problem  string `json:"problem"`
			Solution string `json:"solution"`
		}
		for i, r := range rows[row](l, l.files...) {
			if answer, _ := boxed.Last(r.Solution); answer == "" {
				l.reject("solution", `has no \boxed answer`)
			} else {
				l.add(problem(fmt.Sprintf("%s/%d", l.subset(), i), r.Problem, answer))
			}
		}
	},
}

// shardsOf lists the test file of one subset, or of all.
func shardsOf(repo hub.Repo, subsets []string, config string) (files []sourceFile) {
	for _, subset := range subsets {
		if config == "all" || config == subset {
			files = append(files, filesIn(repo, subset+testShard)...)
		}
	}
	return files
}

// subset names the one of [shardsOf] that is being read.
func (l *loader) subset() string { return strings.TrimSuffix(l.file.Path, testShard) }

var bbhTasks = strings.Fields(`boolean_expressions causal_judgement date_understanding disambiguation_qa dyck_languages
	formal_fallacies geometric_shapes hyperbaton logical_deduction_five_objects logical_deduction_seven_objects
	logical_deduction_three_objects movie_recommendation multistep_arithmetic_two navigate object_counting
	penguins_in_a_table reasoning_about_colored_objects ruin_names salient_translation_error_detection snarks
	sports_understanding temporal_sequences tracking_shuffled_objects_five_objects
	tracking_shuffled_objects_seven_objects tracking_shuffled_objects_three_objects web_of_lies word_sorting`)

// bbhForms says what the answer looks like, in the tasks that have no lettered options.
var bbhForms = map[string]string{
	"boolean_expressions":      "True or False",
	"causal_judgement":         "Yes or No",
	"dyck_languages":           "only the brackets still to come",
	"formal_fallacies":         "valid or invalid",
	"multistep_arithmetic_two": "the number",
	"navigate":                 "Yes or No",
	"object_counting":          "the number in digits",
	"sports_understanding":     "Yes or No",
	"web_of_lies":              "Yes or No",
	"word_sorting":             "the words, separated by spaces",
}

var (
	bbhOption = regexp.MustCompile(`(?m)^\([A-Z]\) ?(.*)$`)
	bbhLetter = regexp.MustCompile(`^\(([A-Z])\)$`)
)

// BIG-Bench Hard: Suzgun et al., 2022.
var bbh = Benchmark{
	Name: "bbh", Task: "27 reasoning tasks", MainScore: "accuracy", Size: "6,511", Licence: "MIT", LittleContext: true,
	Configs: append([]string{"all"}, bbhTasks...), Default: "all",
	Note: "Exact match of the final answer, with no worked examples. The mean is over questions; the official one is " +
		"over tasks, of which three are shorter. Three questions whose options are broken ask for the answer's text.",
	files: func(config string) []sourceFile {
		return shardsOf(hub.Repo{Name: "lukaemon/bbh", Pin: "982bb89fd79532a8ac676a61fc42eb1aeec63f99"}, bbhTasks, config)
	},
	read: func(l *loader) {
		type row struct {
			Input  string `json:"input"`
			Target string `json:"target"`
		}
		l.evaluators = []core.Evaluator{benchmark.BBH()}
		for i, r := range rows[row](l, l.files...) {
			example := core.Example{ID: fmt.Sprintf("%s/%d", l.subset(), i), Answers: nonBlank(r.Target),
				MainScores: []string{"accuracy"}}
			// The form is not shown in angle brackets, which would be part of an answer in dyck_languages.
			instruction := `Think it through, then end with a line that has "Answer:" and then ` +
				cmp.Or(bbhForms[l.subset()], "the whole name, not a letter") + "."
			if letter := bbhLetter.FindStringSubmatch(r.Target); letter != nil {
				instruction, example.CorrectLetter = letterLast, letter[1]
				for _, option := range bbhOption.FindAllStringSubmatch(r.Input, -1) {
					example.Choices = append(example.Choices, strings.TrimSpace(option[1]))
				}
				if letterIndex(letter[1]) >= len(example.Choices) {
					l.reject("target", "names none of the %d choices", len(example.Choices))
					continue
				}
			}
			example.Question = paragraphs(r.Input, instruction)
			l.add(example)
		}
	},
}
