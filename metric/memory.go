package metric

import (
	"math"
	"slices"

	"contextbench/core"
)

// Memory adds figures for each memory layer: the histories that it was given, their adds, ingest_usd and ingest_seconds
// for all of them, empty_adds if the layer reports them, and question_usd, the mean cost of a question without the ingest.
//
// Against a baseline that is the model itself it adds cached_question_usd, the mean cost of a question whose whole
// history is read from cache, and break_even_questions, the number of questions on one history from which the layer is
// the cheaper. That is infinite if its questions are no cheaper.
type Memory struct{}

// Summarize implements [core.Metric].
func (m Memory) Summarize(r *core.Result) { m.add(newRun(r)) }

func (Memory) add(r *run) {
	if !slices.ContainsFunc(r.Config.Systems, func(p core.Profile) bool { return p.Kind.Remembers() }) {
		return
	}
	systems := r.BySystem() // as they were billed, with no stand-in for a failure
	baseline := inOrder(systems[r.Config.BaselineName()])
	for _, system := range r.Config.Systems {
		if !system.Kind.Remembers() {
			continue
		}
		rows, figures := inOrder(systems[system.Name]), r.Summary[system.Name]
		ingests := where(rows, hasIngest)
		figures["histories"] = float64(len(ingests))
		figures["adds"] = sum(ingests, func(row *core.Row) float64 { return float64(row.Metadata.Ingest.Adds) })
		figures["ingest_seconds"] = sum(ingests, func(row *core.Row) float64 { return row.Metadata.Ingest.Seconds })
		figures["empty_adds"] = unknown
		if reported := where(ingests, func(row *core.Row) bool { return row.Metadata.Ingest.EmptyAdds != nil }); len(reported) > 0 {
			figures["empty_adds"] = sum(reported, func(row *core.Row) float64 { return float64(*row.Metadata.Ingest.EmptyAdds) })
		}
		partial := slices.ContainsFunc(rows, uncounted)
		if figures["ingest_usd"] = sum(ingests, ingestUSD); partial && figures["ingest_usd"] == 0 {
			figures["ingest_usd"] = unknown
		}
		figures["question_usd"] = mean(where(rows, replied), questionUSD)
		figures["cached_question_usd"], figures["break_even_questions"] = breakEven(rows, baseline)
		if partial && !math.IsInf(figures["break_even_questions"], 1) {
			figures["break_even_questions"] = unknown
		}
	}
}

// breakEven works with the mean history, on the questions that both sides answered. The baseline pays its own cost for
// the first question, and for later ones has the history in the cache.
func breakEven(rows, baseline []*core.Row) (cached, questions float64) {
	answered := pair(rows, baseline).filter(bothReplied)
	ours, theirs := answered.ours, answered.theirs
	cached, asked := mean(theirs, func(row *core.Row) float64 { return price(row.CachedUSD, 1) }), mean(ours, questionUSD)
	if asked >= cached {
		return cached, math.Inf(1)
	}
	type history struct {
		group  string
		repeat int
	}
	firstQuestions := map[history]*core.Row{}
	for _, row := range slices.Backward(where(baseline, replied)) {
		firstQuestions[history{row.Group, row.Repeat}] = row
	}
	var extra, histories float64 // extra is how much more the layer has cost after one question
	for i, row := range ours {
		if first := theirs[i]; hasIngest(row) {
			if row.Group != "" {
				first = firstQuestions[history{row.Group, row.Repeat}]
			}
			extra, histories = extra+ingestUSD(row)+asked-dollars.of(first), histories+1
		}
	}
	return cached, max(1, 2+math.Floor(extra/histories/(cached-asked)))
}

func hasIngest(row *core.Row) bool { return row.Metadata.Ingest != nil }

func ingestUSD(row *core.Row) float64 {
	if !slices.ContainsFunc(row.Metadata.Charges, func(c core.Charge) bool { return c.Ingest }) {
		return 0
	}
	return price(row.IngestUSD, 1)
}

func questionUSD(row *core.Row) float64 { return price(row.CostUSD, 1) - ingestUSD(row) }
