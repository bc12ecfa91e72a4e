package brief

import (
	"cmp"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/internal/words"
)

// A reduction is one built-in reducer, such as cap:2000@Bash. The amount of ttl is in minutes.
type reduction struct {
	method, tool string
	amount       float64
}

// reductionsOf reads a system's chain of reducers from its profile. It returns nil for any other kind of system.
func reductionsOf(p core.Profile) (chain []reduction) {
	if p.Kind != core.KindReducer {
		return nil
	}
	amounts, tools := p.Settings["keep"], p.Settings["tool"]
	for method := range strings.SplitSeq(p.Settings["reducer"], "+") {
		r := reduction{method: method}
		var amount string
		amount, amounts, _ = strings.Cut(amounts, "+")
		r.tool, tools, _ = strings.Cut(tools, "+")
		r.amount, _ = strconv.ParseFloat(amount, 64)
		chain = append(chain, r)
	}
	return chain
}

// describe says what a reducer does, as in "cuts each tool result to 2,000 tokens". It is empty for an unknown one.
func (r reduction) describe() string {
	n := r.amount
	switch r.method {
	case "none":
		return "removes the whole context"
	case "truncate":
		return "keeps the first " + words.Percent(n) + " of the context"
	case "middle":
		return "keeps " + words.Percent(n) + " of the context, from its two ends"
	case "bm25":
		return "keeps the " + words.Percent(n) + " of the context that best matches the question"
	case "top":
		return "keeps only the first " + several(n, "passage")
	case "mask":
		return "hides old tool results, and keeps at least the last " + several(n, "result")
	case "cap":
		return "cuts each " + cmp.Or(r.tool, "tool") + " result to " + Count(int(n), "token")
	case "compact":
		return "summarises the history whenever the prompt passes " + Count(int(n), "token")
	case "ttl":
		return "keeps the prompt cache for " + Count(int(n), "minute")
	}
	return ""
}

// several is like [Count] after "the first" or "the last", where one thing needs no number.
func several(n float64, noun string) string {
	if n == 1 {
		return noun
	}
	return Count(int(n), noun)
}

// describe says in a sentence what a system is, if we know that.
func (r *run) describe(s *system) string {
	var steps []string
	for _, reduction := range reductionsOf(s.Profile) {
		steps = append(steps, reduction.describe())
	}
	what, base := joined(", and then ", steps...), r.baseline()
	switch {
	case s == base && len(r.Comparisons) > 0:
		if s.Kind == core.KindDirect {
			what = "sends every prompt to the model unchanged"
		}
		return joined(" ", sentence(what), "The other systems are compared with it.")
	case r.changesOnlyThePrice(s):
		return "Sends the same prompts to " + s.models.names() + ". In a replay, that changes only the price: " +
			"the replies and the number of steps are still those in your logs."
	}
	return sentence(what)
}

// changesOnlyThePrice reports whether a system of a replay differs from the baseline only by its model.
func (r *run) changesOnlyThePrice(s *system) bool {
	return r.replay && s.comparison != nil && s.Kind == core.KindDirect && len(s.models) > 0 && s.models.names() != r.baseline().models.names()
}

// sentence makes a sentence of a clause in our own words.
func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return capitalized(clause) + "."
}
