package dataset

import (
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
)

// SciFact: Wadden et al., 2020.
var sciFact = Benchmark{
	Name: "scifact", Task: "label a claim on abstracts", MainScore: "nli_accuracy", Size: "300", Licence: "CC BY-NC 2.0",
	LittleContext: true,
	Note: "Three-way accuracy, given the cited abstracts. The official F1 also covers finding the abstracts and their " +
		"sentences.",
	files: sameFiles(hub.Repo{Name: "allenai/scifact", Pin: "62f5afb47a6d7f9b228d51eaeffc1d7ed0a87e65", Branch: convertedBranch},
		"claims/validation/0000.parquet", "corpus/train/0000.parquet"),
	read: func(l *loader) {
		type paper struct {
			ID        scalar   `json:"doc_id"`
			Title     string   `json:"title" blank:"ok"`
			Sentences []string `json:"abstract"`
		}
		abstracts := map[scalar]string{}
		for _, p := range rows[paper](l, l.files[1]) {
			abstracts[p.ID] = titled(p.Title, strings.Join(nonBlank(p.Sentences...), " "))
		}

		type row struct {
			ID    scalar   `json:"id"`
			Claim string   `json:"claim"`
			Label string   `json:"evidence_label" blank:"ok"`
			Cited []scalar `json:"cited_doc_ids"`
		}
		labels := map[string]string{"SUPPORT": "Supports", "CONTRADICT": "Refutes", "": "Not enough information"}
		seen := map[scalar]bool{} // a claim has a row for each piece of evidence, all with one label
		for _, r := range rows[row](l, l.files[0]) {
			var cited []string
			for _, id := range r.Cited {
				cited = append(cited, abstracts[id])
			}
			switch {
			case seen[r.ID]:
			case labels[r.Label] == "":
				l.reject("evidence_label", "holds the unknown label %.40q", r.Label)
			case slices.Contains(cited, ""):
				l.reject("cited_doc_ids", "names an abstract that the corpus lacks")
			default:
				cited = distinct(cited...)
				l.add(core.Example{ID: string(r.ID), Group: groupOf(core.JoinPassages(cited)), Passages: cited,
					Question: paragraphs(`How does the research provided bear on this claim? Reply with one label alone: `+
						`"Supports", "Refutes" or "Not enough information".`, "Claim: "+r.Claim),
					Answers: []string{labels[r.Label]}, MainScores: []string{"nli_accuracy"}})
			}
			seen[r.ID] = true
		}
	},
}
