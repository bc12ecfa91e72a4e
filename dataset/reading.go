package dataset

import (
	"fmt"
	"strconv"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator"
)

// squadRules keeps a benchmark's f1 and exact_match to the rules of its published figures.
var squadRules = evaluator.AnswerQuality{Rules: evaluator.SQuAD}

// Natural Questions: Kwiatkowski et al., 2019. The official files hold raw HTML, so this is a plain-text cut.
var naturalQuestions = Benchmark{
	Name: "natural-questions", Task: "QA on a Wikipedia page", MainScore: "f1", Size: "about 4,300 (100 MB)",
	Licence: "CC BY-SA 3.0",
	Note: "The questions that have a short answer, each with its whole page. The official metric compares positions " +
		"in the page; ours is SQuAD's F1, as is usual for generated answers.",
	files: sameFiles(hub.Repo{Name: "lighteval/natural_questions_clean", Branch: convertedBranch},
		"default/validation/0000.parquet"),
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{squadRules}
		type row struct {
			Question string   `json:"question"`
			Document string   `json:"document"`
			Answers  []string `json:"short_answers" blank:"ok"`
		}
		for i, r := range rows[row](l, l.files...) {
			if answers := distinct(r.Answers...); len(answers) > 0 {
				l.add(core.Example{ID: strconv.Itoa(i), Group: groupOf(r.Document), Context: r.Document,
					Question: ask("page", r.Question, briefly), Answers: answers})
			}
		}
	},
}

// TriviaQA: Joshi et al., 2017.
var triviaQA = Benchmark{
	Name: "triviaqa", Task: "QA on Wikipedia articles", MainScore: "f1", Size: "7,993 (235 MB)", Licence: "Apache-2.0",
	Note: "The Wikipedia setting, with whole articles. Official F1, best over the aliases.",
	files: sameFiles(hub.Repo{Name: "mandarjoshi/trivia_qa", Pin: "0f7faf33a3908546c6fd5b73a660e0f8ff173c2f"},
		"rc.wikipedia"+validationShard),
	read: func(l *loader) {
		type row struct {
			ID       string `json:"question_id"`
			Question string `json:"question"`
			Pages    struct {
				Titles []string `json:"title"`
				Texts  []string `json:"wiki_context"`
			} `json:"entity_pages"`
			Answer struct {
				Value   string   `json:"value"`
				Aliases []string `json:"normalized_aliases"`
			} `json:"answer"`
		}
		l.evaluators = []core.Evaluator{evaluator.AnswerQuality{Rules: evaluator.TriviaQA}}
		for _, r := range rows[row](l, l.files...) {
			if len(r.Pages.Titles) != len(r.Pages.Texts) {
				l.reject("entity_pages", "has not one title for each article")
				continue
			}
			for i, title := range r.Pages.Titles {
				r.Pages.Texts[i] = titled(title, r.Pages.Texts[i])
			}
			l.add(core.Example{ID: r.ID, Passages: nonBlank(r.Pages.Texts...), Question: ask("articles", r.Question, briefly),
				Answers: distinct(append([]string{r.Answer.Value}, r.Answer.Aliases...)...)})
		}
	},
}

// NarrativeQA: Kočiský et al., 2018.
var narrativeQA = Benchmark{
	Name: "narrativeqa", Task: "QA on a book or film script", MainScore: "f1", Size: "3,461 on 115 stories",
	Licence: "Apache-2.0; stories vary",
	Configs: []string{"story", "summary"}, Default: "story",
	Note: "The context is the whole story as published, of up to 418,000 words, or its summary. The paper reports " +
		"BLEU, METEOR and ROUGE-L; ours is SQuAD's F1 over both answers, as in SCROLLS and LongBench.",
	files: sameFiles(hub.Repo{Name: "deepmind/narrativeqa", Pin: "2e643e7363944af1c33a652d1c87320d0871c4e4"},
		"data/validation-00000-of-00003.parquet", "data/validation-00001-of-00003.parquet",
		"data/validation-00002-of-00003.parquet"),
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{squadRules}
		type text struct {
			Text string `json:"text"`
		}
		type story struct {
			Document struct {
				ID   string `json:"id"`
				Text string `json:"text"`
			} `json:"document"`
		}
		type row struct {
			Document struct {
				ID      string `json:"id"`
				Summary text   `json:"summary"`
			} `json:"document"`
			Question text   `json:"question"`
			Answers  []text `json:"answers"`
		}
		// Every row repeats its story, which makes 1.2 GB in all. We keep one copy of each story, and add it only to the
		// examples in the sample.
		texts, asked := map[string]string{}, map[string]int{}
		l.complete = func(example *core.Example) error {
			example.Context = texts[example.Group]
			return nil
		}
		if l.config == "story" {
			for _, r := range rows[story](l, l.files...) {
				texts[r.Document.ID] = r.Document.Text
			}
		}
		for _, r := range rows[row](l, l.files...) {
			id := r.Document.ID
			if l.config == "summary" {
				texts[id] = r.Document.Summary.Text
			}
			asked[id]++
			example := core.Example{ID: fmt.Sprintf("%s/%d", id, asked[id]), Group: id,
				Question: ask(l.config, r.Question.Text, briefly)}
			for _, answer := range r.Answers {
				example.Answers = distinct(append(example.Answers, answer.Text)...)
			}
			if texts[id] != "" {
				l.add(example)
			}
		}
	},
}

// QuALITY: Pang et al., 2022.
var quality = Benchmark{
	Name: "quality", Task: "multiple choice on an article", MainScore: "mc_accuracy", Size: "2,086 on 115 articles",
	Licence: "CC BY 4.0", Configs: []string{"all", "hard"}, Default: "all",
	Note: "Official accuracy.",
	files: sameFiles(hub.Repo{Name: "emozilla/quality", Pin: "7142df0407e16a99e5cda9188edc7db01e8c151a"},
		"data/validation-00000-of-00001-77baeb9538209706.parquet"),
	read: func(l *loader) {
		type row struct {
			Article  string   `json:"article"`
			Question string   `json:"question"`
			Options  []string `json:"options"`
			Answer   *int     `json:"answer"` // from 0, unlike the authors' files
			Hard     scalar   `json:"hard" blank:"ok"`
		}
		for i, r := range rows[row](l, l.files...) {
			if hard, _ := strconv.ParseBool(string(r.Hard)); hard || l.config == "all" {
				l.addChoice(core.Example{ID: strconv.Itoa(i), Group: groupOf(r.Article), Context: r.Article,
					Question: ask("article", r.Question, "")}, r.Options, *r.Answer, "answer", letterAlone)
			}
		}
	},
}
