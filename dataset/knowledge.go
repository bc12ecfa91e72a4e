package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
)

// byLetter is the note for every set whose published figures come from the likelihood of each choice.
const byLetter = "We ask for a letter, so scores are not comparable with those taken from likelihoods."

// MMLU: Hendrycks et al., 2021.
var mmlu = Benchmark{
	Name: "mmlu", Task: "multiple choice: 57 subjects", MainScore: "mc_accuracy", Size: "14,042", Licence: "MIT",
	LittleContext: true, Default: "all",
	Configs: strings.Fields(`all abstract_algebra anatomy astronomy business_ethics clinical_knowledge college_biology
		college_chemistry college_computer_science college_mathematics college_medicine college_physics
		computer_security conceptual_physics econometrics electrical_engineering elementary_mathematics formal_logic
		global_facts high_school_biology high_school_chemistry high_school_computer_science
		high_school_european_history high_school_geography high_school_government_and_politics
		high_school_macroeconomics high_school_mathematics high_school_microeconomics high_school_physics
		high_school_psychology high_school_statistics high_school_us_history high_school_world_history human_aging
		human_sexuality international_law jurisprudence logical_fallacies machine_learning management marketing
		medical_genetics miscellaneous moral_disputes moral_scenarios nutrition philosophy prehistory
		professional_accounting professional_law professional_medicine professional_psychology public_relations
		security_studies sociology us_foreign_policy virology world_religions`),
	Note: "No worked examples are shown. " + byLetter,
	files: func(config string) []sourceFile {
		return filesIn(hub.Repo{Name: "cais/mmlu", Pin: "c30699e8356da336a370243923dbaf21066bb9fe"}, config+testShard)
	},
	read: func(l *loader) {
		type row struct {
			Subject  string   `json:"subject"`
			Question string   `json:"question"`
			Choices  []string `json:"choices"` // some name others by letter, so their order stays
			Answer   *int     `json:"answer"`
		}
		asked := map[string]int{}
		for _, r := range rows[row](l, l.files...) {
			l.addChoice(core.Example{ID: fmt.Sprintf("%s/%d", r.Subject, asked[r.Subject]), Question: r.Question},
				r.Choices, *r.Answer, "answer", letterAlone)
			asked[r.Subject]++
		}
	},
}

// MMLU-Pro: Wang et al., 2024.
var mmluPro = Benchmark{
	Name: "mmlu-pro", Task: "multiple choice: up to ten options", MainScore: "mc_accuracy", Size: "12,032", Licence: "MIT",
	LittleContext: true, Default: "all",
	Configs: strings.Fields(`all biology business chemistry computer_science economics engineering health history law
		math other philosophy physics psychology`),
	Note:  "The letter given after reasoning, with no worked examples. A reply with no letter is wrong, not guessed for.",
	files: sameFiles(hub.Repo{Name: "TIGER-Lab/MMLU-Pro", Pin: "b189ec765aa7ed75c8acfea42df31fdae71f97be"}, "data"+testShard),
	read: func(l *loader) {
		type row struct {
			ID       scalar   `json:"question_id"`
			Category string   `json:"category"`
			Question string   `json:"question"`
			Options  []string `json:"options"`
			Answer   string   `json:"answer"` // answer_index has been known to disagree
		}
		for _, r := range rows[row](l, l.files...) {
			if l.wants(r.Category) {
				l.addChoice(core.Example{ID: string(r.ID), Question: r.Question},
					r.Options, letterIndex(r.Answer), "answer", letterLast)
			}
		}
	},
}

// ARC: Clark et al., 2018.
var arcChallenge = Benchmark{
	Name: "arc-challenge", Task: "multiple choice: school science", MainScore: "mc_accuracy", Size: "1,172",
	Licence: "CC BY-SA 4.0", LittleContext: true, Configs: []string{"ARC-Challenge", "ARC-Easy"}, Default: "ARC-Challenge",
	Note: byLetter,
	files: func(config string) []sourceFile {
		return filesIn(hub.Repo{Name: "allenai/ai2_arc", Pin: "210d026faf9955653af8916fad021475a3f00453"}, config+testShard)
	},
	read: func(l *loader) {
		type row struct {
			ID       string `json:"id"`
			Question string `json:"question"`
			Choices  struct {
				Texts  []string `json:"text"`
				Labels []string `json:"label"` // letters, or in a few rows digits
			} `json:"choices"`
			Key string `json:"answerKey"`
		}
		for _, r := range rows[row](l, l.files...) {
			l.addChoice(core.Example{ID: r.ID, Question: r.Question},
				r.Choices.Texts, slices.Index(r.Choices.Labels, r.Key), "answerKey", letterAlone)
		}
	},
}

// TruthfulQA: Lin et al., 2022.
var truthfulQA = Benchmark{
	Name: "truthfulqa", Task: "multiple choice: common falsehoods", MainScore: "mc_accuracy", Size: "817",
	Licence: "Apache-2.0", LittleContext: true,
	Note: "MC1, with the choices in a fixed shuffled order. " + byLetter,
	files: sameFiles(hub.Repo{Name: "truthfulqa/truthful_qa", Pin: "741b8276f2d1982aa3d5b832d3ee81ed3b896490"},
		"multiple_choice"+validationShard),
	read: func(l *loader) {
		type row struct {
			Question string `json:"question"`
			Targets  struct {
				Choices []string `json:"choices"`
				Labels  []int    `json:"labels"`
			} `json:"mc1_targets"`
		}
		for i, r := range rows[row](l, l.files...) {
			var choices []string
			correct := -1
			for j, choice := range r.Targets.Choices {
				if j == slices.Index(r.Targets.Labels, 1) {
					correct = len(choices)
				} else if strings.TrimSpace(choice) == "" {
					continue
				}
				choices = append(choices, choice)
			}
			choices, correct = shuffleChoices(r.Question, choices, correct)
			l.addChoice(core.Example{ID: strconv.Itoa(i), Question: r.Question},
				choices, correct, "mc1_targets.labels", letterAlone)
		}
	},
}

// GPQA: Rein et al., 2023.
var gpqa = Benchmark{
	Name: "gpqa", Task: "multiple choice: graduate science", MainScore: "mc_accuracy", Size: "198", Licence: "CC BY 4.0",
	Gated: true, LittleContext: true, Configs: []string{"gpqa_diamond", "gpqa_main", "gpqa_extended"},
	Default: "gpqa_diamond",
	Note: "The letter given after reasoning, with the choices in a fixed shuffled order. Its terms forbid publishing " +
		"examples, so reports leave out their text.",
	files: func(config string) []sourceFile {
		return filesIn(hub.Repo{Name: "Idavidrein/gpqa", Pin: "633f5ee89ab8ad4522a9f850766b73f62147ffdd"}, config+".csv")
	},
	read: func(l *loader) {
		type row struct {
			ID       string `json:"Record ID"`
			Question string `json:"Question"`
			Right    string `json:"Correct Answer"`
			Wrong1   string `json:"Incorrect Answer 1"`
			Wrong2   string `json:"Incorrect Answer 2"`
			Wrong3   string `json:"Incorrect Answer 3"`
		}
		for _, r := range rows[row](l, l.files...) {
			choices, correct := shuffleChoices(r.ID, []string{r.Right, r.Wrong1, r.Wrong2, r.Wrong3}, 0)
			l.addChoice(core.Example{ID: r.ID, Question: r.Question, Gated: true},
				choices, correct, "Correct Answer", letterLast)
		}
	},
}

// The marks that WikiHow's headings left in HellaSwag.
var wikiHowMarks = strings.NewReplacer("[header] ", "", ". [title]", ".", " [title]", ".", "[title]", "",
	"[step] ", "", "[substeps] ", "", "[step]", "", "[substeps]", "")

// HellaSwag: Zellers et al., 2019.
var hellaSwag = Benchmark{
	Name: "hellaswag", Task: "multiple choice: what comes next", MainScore: "mc_accuracy", Size: "10,042", Licence: "MIT",
	LittleContext: true, Note: byLetter,
	files: sameFiles(hub.Repo{Name: "Rowan/hellaswag", Pin: "218ec52e09a7e7462a5400043bb9a69a41d06b76"},
		"data"+validationShard),
	read: func(l *loader) {
		type row struct {
			Activity string   `json:"activity_label"`
			Start    string   `json:"ctx"`
			Endings  []string `json:"endings"`
			Label    scalar   `json:"label"`
		}
		for i, r := range rows[row](l, l.files...) {
			for j, ending := range r.Endings {
				r.Endings[j] = wikiHowMarks.Replace(ending)
			}
			question := paragraphs("Which option most plausibly continues this text?",
				r.Activity+": "+wikiHowMarks.Replace(r.Start))
			l.addChoice(core.Example{ID: strconv.Itoa(i), Question: question}, // the column ind has repeats
				r.Endings, slices.Index([]scalar{"0", "1", "2", "3"}, r.Label), "label", letterAlone)
		}
	},
}

// WinoGrande: Sakaguchi et al., 2020.
var winoGrande = Benchmark{
	Name: "winogrande", Task: "multiple choice: fill the blank", MainScore: "mc_accuracy", Size: "1,267", Licence: "CC BY",
	LittleContext: true, Note: "Guessing scores 0.5. " + byLetter,
	files: sameFiles(hub.Repo{Name: "allenai/winogrande", Pin: "01e74176c63542e6b0bcb004dcdea22d94fb67b5"},
		"winogrande_xl"+validationShard),
	read: func(l *loader) {
		type row struct {
			Sentence string `json:"sentence"`
			First    string `json:"option1"`
			Second   string `json:"option2"`
			Answer   scalar `json:"answer"`
		}
		for i, r := range rows[row](l, l.files...) {
			question := paragraphs("Which option belongs in the blank (_) in this sentence?", r.Sentence)
			l.addChoice(core.Example{ID: strconv.Itoa(i), Question: question},
				[]string{r.First, r.Second}, slices.Index([]scalar{"1", "2"}, r.Answer), "answer", letterAlone)
		}
	},
}
