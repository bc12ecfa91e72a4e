package brief

import (
	"fmt"
	"slices"

	"contextbench/core"
)

const breakEven = "break_even_questions"

// neverPays reads the two costs, since a saved run does not tell an infinite figure from an unknown one.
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
	t.Notes = []string{"The ingest is that of all histories, and is part of cost_usd. question_usd leaves it out."}
	return t
}

// ofLayer is what a memory layer's sentence goes on to say. One that stores nothing is cheap to ask.
func ofLayer(s *system) string {
	if !positive(s.figures, "empty_adds") {
		return payback(s)
	}
	return fmt.Sprintf(" It stored nothing in %s of %s.%s", Figure(s.figures, "empty_adds"), Count(int(s.figures["adds"]), "add"), payback(s))
}

// payback says when a memory layer starts to pay. It is empty for other systems, and where that is unknown.
func payback(s *system) string {
	f := s.figures
	question := fmt.Sprintf("a question costs %s, against %s with the whole history and the prompt cache",
		Figure(f, "question_usd"), Figure(f, "cached_question_usd"))
	switch {
	case neverPays(f):
		return " On a history that is asked often it never pays: " + question + "."
	case known(f, breakEven):
		return fmt.Sprintf(" It starts to pay at %s on one history (this run asked %s): ingesting one costs %s, and %s.",
			tilde(isEstimate(f, breakEven))+Count(int(f[breakEven]), "question"), Whole(float64(s.rows)/f["histories"]),
			tilde(isEstimate(f, "ingest_usd"))+Dollars(f["ingest_usd"]/f["histories"]), question)
	}
	return ""
}
