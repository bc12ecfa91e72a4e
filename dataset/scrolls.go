package dataset

import (
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator"
)

// SCROLLS: Shaham et al., 2022. Its test split has no labels.
func scrollsFile(task string) func(string) []sourceFile {
	return sameFiles(hub.Repo{Name: "tau/scrolls", Pin: "927b875150ac8f02262ddd3b078d33a9debc935b"},
		task+".zip/"+task+"/validation.jsonl")
}

const scrollsRouge = "From SCROLLS, with its unstemmed ROUGE. Its headline, the geometric mean of the means of " +
	"rouge_1_f1, rouge_2_f1 and rouge_l_f1, is no score of one example, so the main score is ROUGE-L."

type scrollsItem struct {
	id, query, document string
	references          []string
}

// scrollsItems joins the rows that share an id, which differ only in their reference.
func scrollsItems(l *loader, hasQuery bool) []*scrollsItem {
	type row struct {
		ID     string `json:"id"`
		Input  string `json:"input"`
		Output string `json:"output"`
	}
	var items []*scrollsItem
	byID := map[string]*scrollsItem{}
	for _, r := range rows[row](l, l.files...) {
		if byID[r.ID] == nil {
			item := &scrollsItem{id: r.ID, document: r.Input}
			if hasQuery {
				item.query, item.document, _ = strings.Cut(r.Input, "\n\n")
			}
			if strings.TrimSpace(item.document) == "" {
				l.reject("input", "is not a query, a blank line and a document")
				continue
			}
			items, byID[r.ID] = append(items, item), item
		}
		byID[r.ID].references = append(byID[r.ID].references, r.Output)
	}
	return items
}

// QMSum: Zhong et al., 2021.
var qmSum = Benchmark{
	Name: "qmsum", Task: "summarise a meeting for a query", MainScore: "rouge_l_f1", Size: "272 (27 MB)", Licence: "MIT",
	Note: scrollsRouge, files: scrollsFile("qmsum"),
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{evaluator.Summarization{NoStemming: true}}
		for _, item := range scrollsItems(l, true) {
			example := summary(item.id, item.document, "", item.references...)
			example.Group, example.Question = groupOf(item.document), ask("transcript", item.query, inAParagraph)
			l.add(example)
		}
	},
}

const inAParagraph = "Reply with one short paragraph."

// SummScreen, the ForeverDreaming part: Chen et al., 2022.
var summScreenFD = Benchmark{
	Name: "summscreenfd", Task: "summarise a television episode", MainScore: "rouge_l_f1", Size: "338 (51 MB)",
	Licence: "none stated", Note: scrollsRouge, files: scrollsFile("summ_screen_fd"),
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{evaluator.Summarization{NoStemming: true}}
		for _, item := range scrollsItems(l, false) {
			l.add(summary(item.id, item.document,
				"Recap the episode whose transcript is provided, in about 100 words.", item.references...))
		}
	},
}

// ContractNLI: Koreeda and Manning, 2021.
var contractNLI = Benchmark{
	Name: "contract-nli", Task: "label a claim on a contract", MainScore: "nli_accuracy", Size: "1,037", Licence: "CC BY 4.0",
	Note:  "From SCROLLS, whose metric is exact match. We also find the label in a longer reply.",
	files: scrollsFile("contract_nli"),
	read: func(l *loader) {
		for _, item := range scrollsItems(l, true) {
			l.add(core.Example{ID: item.id, Group: groupOf(item.document), Context: item.document,
				Question: paragraphs(`How does the contract provided bear on this statement? Reply with one label alone: `+
					`"Entailment" if it implies the statement, "Contradiction" if it implies the opposite, or "Not mentioned".`,
					"Statement: "+item.query),
				Answers: distinct(item.references...), MainScores: []string{"nli_accuracy"}})
		}
	},
}
