package dataset

import (
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator"
)

// DROP: Dua et al., 2019. We use this copy because it keeps each annotator's spans together, and ucinlp/drop does not.
var drop = Benchmark{
	Name: "drop", Task: "QA with counting and arithmetic", MainScore: "f1", Size: "9,536", Licence: "CC BY-SA 4.0",
	LittleContext: true,
	Note:          "Official F1 and exact match, which align the spans of an answer and require its numbers.",
	files: sameFiles(hub.Repo{Name: "EleutherAI/drop", Pin: "619386fc7ffe6dace3cc6d3483c69b164ebf6bf3"},
		"drop_validation.parquet"),
	read: func(l *loader) {
		type row struct {
			ID       string `json:"query_id"`
			Section  string `json:"section_id"`
			Passage  string `json:"passage"`
			Question string `json:"question"`
			Answer   struct {
				Number string   `json:"number"`
				Spans  []string `json:"spans"`
				Date   dropDate `json:"date"`
			} `json:"answer" blank:"ok"`
			Validated struct {
				Numbers []string   `json:"number"`
				Spans   [][]string `json:"spans"`
				Dates   []dropDate `json:"date"`
			} `json:"validated_answers" blank:"ok"`
		}
		l.evaluators = []core.Evaluator{evaluator.DROP{}}
		for _, r := range rows[row](l, l.files...) {
			numbers := append([]string{r.Answer.Number}, r.Validated.Numbers...)
			spans := append([][]string{r.Answer.Spans}, r.Validated.Spans...)
			dates := append([]dropDate{r.Answer.Date}, r.Validated.Dates...)
			if len(spans) != len(numbers) || len(dates) != len(numbers) {
				l.reject("validated_answers", "has lists of different lengths")
				continue
			}
			var references [][]string
			var answers []string
			for i := range numbers {
				if reference := dropSpans(numbers[i], spans[i], dates[i]); len(reference) > 0 {
					references, answers = append(references, reference), append(answers, strings.Join(reference, "; "))
				}
			}
			if len(references) == 0 {
				l.reject("answer", "is empty")
				continue
			}
			form := briefly + " Write numbers in digits, without units. Separate several items with semicolons."
			l.add(core.Example{ID: r.ID, Group: r.Section, Context: r.Passage, Question: ask("passage", r.Question, form),
				Answers: distinct(answers...), Detail: mustJSON(references)})
		}
	},
}

type dropDate struct {
	Day   string `json:"day"`
	Month string `json:"month"`
	Year  string `json:"year"`
}

// dropSpans gives one annotator's answer, which is a number, some spans or a date.
func dropSpans(number string, spans []string, date dropDate) []string {
	if number := nonBlank(number); len(number) > 0 {
		return number
	}
	if spans = nonBlank(spans...); len(spans) > 0 {
		return spans
	}
	return nonBlank(strings.Join(nonBlank(date.Day, date.Month, date.Year), " "))
}
