package system

import (
	"cmp"
	"slices"
	"strings"

	"contextbench/internal/bm25"
	"contextbench/internal/tokens"
)

// reducing is the job of cutting several texts, taken as one, down to a budget of tokens.
type reducing struct {
	encoding *tokens.Encoding
	texts    []string
	query    string
	budget   int
}

// methods return what is left of each text.
var methods = map[string]func(reducing) []string{
	"truncate": reducing.start,
	"middle":   reducing.ends,
	"bm25":     reducing.nearest,
	"none":     func(r reducing) []string { return make([]string, len(r.texts)) },
}

func (r reducing) start() []string {
	kept := make([]string, len(r.texts))
	for i, text := range r.texts {
		n := r.encoding.CountOnce(text)
		if n > r.budget {
			kept[i] = r.encoding.Head(text, r.budget)
			break
		}
		kept[i], r.budget = text, r.budget-n
	}
	return kept
}

func (r reducing) ends() []string {
	half := r
	half.budget /= 2
	heads := half.start()
	return r.within(func(budget int) []string {
		kept := slices.Clone(heads)
		budget -= r.count(heads)
		for i, text := range slices.Backward(r.texts) {
			rest := text[len(heads[i]):]
			n := r.encoding.CountOnce(rest)
			if n > budget {
				tail := r.encoding.Tail(rest, budget)
				kept[i] += gap(heads[i], tail) + tail
				break
			}
			kept[i], budget = text, budget-n
		}
		return kept
	})
}

// Passages have about 30 to 150 tokens. A small budget gets short ones, so that it still holds several.
const minPassage, maxPassage = 128, 600 // bytes

func (r reducing) nearest() []string {
	var passages []string
	var owners []int // the text that each passage is from
	for i, text := range r.texts {
		for _, passage := range bm25.Passages(text, min(max(2*r.budget, minPassage), maxPassage)) {
			passages, owners = append(passages, passage), append(owners, i)
		}
	}
	scores, ranking := bm25.Scores(r.query, passages), make([]int, len(passages))
	for i := range ranking {
		ranking[i] = i
	}
	slices.SortFunc(ranking, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	best := r
	best.texts = make([]string, len(passages))
	for place, i := range ranking {
		best.texts[place] = passages[i]
	}
	return r.within(func(budget int) []string {
		best.budget = budget
		chosen := make([]string, len(passages))
		for place, part := range best.start() {
			chosen[ranking[place]] = part
		}
		joined := make([]strings.Builder, len(r.texts))
		for i, part := range chosen {
			text := &joined[owners[i]]
			if i > 0 && chosen[i-1] != passages[i-1] {
				text.WriteString(gap(text.String(), part))
			}
			text.WriteString(part)
		}
		kept := make([]string, len(joined))
		for i := range joined {
			kept[i] = joined[i].String()
		}
		return kept
	})
}

// within returns what keep makes of the largest budget that it is found to stay within. Parts that are joined anew
// have a few tokens more or fewer than they had apart, so the budget that keep is given is corrected by the result.
func (r reducing) within(keep func(budget int) []string) []string {
	for budget, tries := r.budget, 1; ; tries++ {
		kept := keep(budget)
		spare := r.budget - r.count(kept)
		if spare >= 0 && (spare <= r.budget/200 || tries >= 3) {
			return kept
		}
		budget += spare
	}
}

func (r reducing) count(texts []string) (total int) {
	for _, text := range texts {
		total += r.encoding.CountOnce(text)
	}
	return total
}

// gap returns what to put where text was cut out, so that the two sides do not read as one word or sentence.
func gap(before, after string) string {
	if before == "" || after == "" || strings.HasSuffix(before, "\n") {
		return ""
	}
	return "\n"
}
