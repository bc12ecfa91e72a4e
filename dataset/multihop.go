package dataset

import (
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator"
)

// HotpotQA: Yang et al., 2018.
var hotpotQA = Benchmark{
	Name: "hotpotqa", Task: "multi-hop QA", MainScore: "f1", Size: "7,405 (27 MB)", Licence: "CC BY-SA 4.0",
	Configs: []string{"all", "bridge", "comparison"}, Default: "all",
	Note: "The distractor setting, with up to ten paragraphs. Official F1, with its rule for yes and no.",
	files: sameFiles(hub.Repo{Name: "hotpotqa/hotpot_qa", Pin: "1908d6afbbead072334abe2965f91bd2709910ab"},
		"distractor"+validationShard),
	read: func(l *loader) {
		type row struct {
			ID       string `json:"id"`
			Type     string `json:"type"`
			Question string `json:"question"`
			Answer   string `json:"answer"`
			Context  struct {
				Titles    []string   `json:"title"`
				Sentences [][]string `json:"sentences"`
			} `json:"context"`
		}
		l.evaluators = []core.Evaluator{evaluator.AnswerQuality{Rules: evaluator.HotpotQA}}
		for _, r := range rows[row](l, l.files...) {
			if len(r.Context.Titles) != len(r.Context.Sentences) {
				l.reject("context", "has not one title for each paragraph")
				continue
			}
			var passages []string
			for i, title := range r.Context.Titles {
				passages = append(passages, titled(title, strings.Join(r.Context.Sentences[i], "")))
			}
			if l.wants(r.Type) {
				l.add(core.Example{ID: r.ID, Passages: nonBlank(passages...), Answers: nonBlank(r.Answer),
					Question: ask("passages", r.Question, briefly+" Answer a yes-or-no question with yes or no.")})
			}
		}
	},
}

// MuSiQue: Trivedi et al., 2022.
var musique = Benchmark{
	Name: "musique", Task: "multi-hop QA", MainScore: "f1", Size: "2,417 (30 MB)", Licence: "CC BY 4.0",
	Configs: []string{"all", "2hop", "3hop", "4hop"}, Default: "all",
	Note: "The answerable questions, with twenty paragraphs each. Official F1, best over the answer and its aliases.",
	files: sameFiles(hub.Repo{Name: "bdsaglam/musique", Pin: "22873a405dd809893b22ada0b499299fb612d2df"},
		"musique_ans_v1.0_dev.jsonl"),
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{squadRules}
		type row struct {
			ID         string   `json:"id"`
			Question   string   `json:"question"`
			Answer     string   `json:"answer"`
			Aliases    []string `json:"answer_aliases" blank:"ok"`
			Paragraphs []struct {
				Title string `json:"title" blank:"ok"`
				Text  string `json:"paragraph_text"`
			} `json:"paragraphs"`
		}
		for _, r := range rows[row](l, l.files...) {
			var passages []string
			for _, p := range r.Paragraphs {
				passages = append(passages, titled(p.Title, p.Text))
			}
			if hops, _, _ := strings.Cut(r.ID, "hop"); l.wants(hops + "hop") {
				l.add(core.Example{ID: r.ID, Passages: nonBlank(passages...), Question: ask("passages", r.Question, briefly),
					Answers: distinct(append([]string{r.Answer}, r.Aliases...)...)})
			}
		}
	},
}

// FRAMES: Krishna et al., 2024. The official file has only links, so the articles come from a snapshot of Wikipedia.
var frames = Benchmark{
	Name: "frames", Task: "multi-hop QA", MainScore: "judge_score, else f1", Size: "824 (34 MB)",
	Licence: "Apache-2.0; articles CC BY-SA 3.0",
	Note: "The linked Wikipedia articles are the context, and a question with none is left out. The official judge " +
		"says right or wrong, and ours gives a rating. F1 understates, since some answers are whole sentences.",
	files: func(string) []sourceFile {
		questions := hub.Repo{Name: "google/frames-benchmark", Pin: "58d9fb6330f3ab1316d1eca12e5e8ef23dcc22ef"}
		articles := hub.Repo{Name: "parasail-ai/frames-benchmark-wikipedia", Pin: "7aae7084416224f1530aaae5b6fda673787f4122"}
		return append(filesIn(questions, "test.tsv"), filesIn(articles, "data/train-00000-of-00001.parquet")...)
	},
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{squadRules}
		type article struct {
			Title     string `json:"title" blank:"ok"`
			Text      string `json:"text" blank:"ok"`
			Questions []int  `json:"frames_prompt_id" blank:"ok"`
		}
		articles := map[int][]string{}
		for _, a := range rows[article](l, l.files[1]) {
			text := titled(strings.ReplaceAll(a.Title, "_", " "), a.Text)
			for _, question := range a.Questions {
				articles[question] = distinct(append(articles[question], text)...)
			}
		}
		type row struct {
			Prompt string `json:"Prompt"`
			Answer string `json:"Answer"`
		}
		for i, r := range rows[row](l, l.files[0]) {
			if len(articles[i]) > 0 {
				l.add(core.Example{ID: strconv.Itoa(i), Passages: articles[i], Answers: nonBlank(r.Answer),
					Question: ask("articles", r.Prompt, briefly), MainScores: []string{"judge_score", "f1"}})
			}
		}
	},
}
