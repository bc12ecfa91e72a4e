package brief

import (
	"fmt"
	"slices"

	"contextbench/core"
)

const breakEven = "break_even_questions"

// neverPays reads the two costs, because a saved run cannot tell an infinite figure from an unknown one.
func neverPays(f core.Figures) bool {
	return !known(f, breakEven) && f.Get("question_usd") >= f.Get("cached_question_usd")
}

// memory has a row for each memory layer.
func (r *run) memory() Table {
	names := r.where(present, "histories", "adds", "empty_adds", "ingest_seconds", "ingest_usd", "question_usd", breakEven)
	t := r.table("Memory layers", names, func(f core.Figures, name string) string {
		if name == breakEven && neverPays(f) {
			return "never"
		}
		return Figure(f, name)
	})
	t.Rows = slices.DeleteFunc(t.Rows, func(row []string) bool { return !present(r.Summary[row[0]], "histories") })
	t.Notes = []string{"Ingest is the work of building the memory from all histories. It is part of the total cost, but not of the cost per question."}
	return t
}

// layerSentences is what there is to say about a memory layer. One that stores nothing looks cheap, so it says that too.
func layerSentences(s *system) string {
	if !positive(s.figures, "empty_adds") {
		return payback(s)
	}
	return joined(" ", fmt.Sprintf("It stored nothing in %s of %s.", Figure(s.figures, "empty_adds"), Count(int(s.figures["adds"]), "add")), payback(s))
}

// payback says when a memory layer starts to save money. It is empty for other systems, and if that is unknown.
func payback(s *system) string {
	f := s.figures
	question := fmt.Sprintf("A question costs %s, compared with %s when the whole history is read from the prompt cache.",
		Figure(f, "question_usd"), Figure(f, "cached_question_usd"))
	switch {
	case neverPays(f):
		return "It never saves money on a history that gets many questions. " + question
	case known(f, breakEven):
		return fmt.Sprintf("It starts to save money at %s on one history, and this run asked %s. Ingesting a history costs %s. %s",
			tilde(isEstimate(f, breakEven))+Count(int(f[breakEven]), "question"), Whole(float64(s.rows)/f["histories"]),
			tilde(isEstimate(f, "ingest_usd"))+Dollars(f["ingest_usd"]/f["histories"]), question)
	}
	return ""
}
