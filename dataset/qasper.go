package dataset

import (
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
)

// convertedBranch is where the Hub keeps its Parquet conversions of repositories that have only a loading script. The Hub
// rewrites this branch, so a pinned commit on it may disappear.
const convertedBranch = "refs/convert/parquet"

// Qasper: Dasigi et al., 2021.
var qasper = Benchmark{
	Name: "qasper", Task: "QA on a research paper", MainScore: "f1", Size: "1,005 on 281 papers", Licence: "CC BY 4.0",
	Note: "Official answer F1, best over the annotators. Evidence is not scored.",
	files: sameFiles(hub.Repo{Name: "allenai/qasper", Pin: "06806e4608976fc2fac0a090ac425d5b2b29caf4", Branch: convertedBranch},
		"qasper/validation/0000.parquet"),
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{squadRules}
		type row struct {
			ID       string `json:"id"`
			Title    string `json:"title"`
			Abstract string `json:"abstract"`
			Body     struct {
				Names      []string   `json:"section_name"`
				Paragraphs [][]string `json:"paragraphs"`
			} `json:"full_text" blank:"ok"`
			QAs struct {
				IDs       []string `json:"question_id"`
				Questions []string `json:"question"`
				Answers   []struct {
					Annotations []qasperAnswer `json:"answer"`
				} `json:"answers"`
			} `json:"qas" blank:"ok"`
		}
		for _, r := range rows[row](l, l.files...) {
			if len(r.Body.Names) != len(r.Body.Paragraphs) {
				l.reject("full_text", "has not one name for each section")
				continue
			}
			if n := len(r.QAs.IDs); len(r.QAs.Questions) != n || len(r.QAs.Answers) != n {
				l.reject("qas", "has lists of different lengths")
				continue
			}
			sections := []string{r.Title, titled("Abstract", r.Abstract)}
			for i, name := range r.Body.Names {
				sections = append(sections, titled(name, paragraphs(r.Body.Paragraphs[i]...)))
			}
			paper := paragraphs(sections...)
			for i, question := range r.QAs.Questions {
				example := core.Example{ID: r.QAs.IDs[i], Group: r.ID, Context: paper, Question: ask("paper", question, onAPaper)}
				for _, answer := range r.QAs.Answers[i].Annotations {
					example.Answers = distinct(append(example.Answers, answer.text())...)
				}
				if len(example.Answers) == 0 || strings.TrimSpace(question) == "" {
					l.reject("qas", "has an empty question or answer")
					continue
				}
				l.add(example)
			}
		}
	},
}

const onAPaper = briefly + ` Answer a yes-or-no question with "Yes" or "No". If the paper does not tell, ` +
	`reply "Unanswerable".`

type qasperAnswer struct {
	Unanswerable bool     `json:"unanswerable"`
	Spans        []string `json:"extractive_spans"`
	FreeForm     string   `json:"free_form_answer"`
	YesNo        *bool    `json:"yes_no"`
}

func (a qasperAnswer) text() string {
	switch {
	case a.Unanswerable:
		return "Unanswerable"
	case len(a.Spans) > 0:
		return strings.Join(a.Spans, ", ")
	case a.FreeForm != "" || a.YesNo == nil:
		return a.FreeForm
	case *a.YesNo:
		return "Yes"
	}
	return "No"
}
