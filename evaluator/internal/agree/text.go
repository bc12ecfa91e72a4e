// Package agree measures how closely two replies to the same request agree, in their text or in their tool calls.
package agree

import (
	"slices"
	"strings"

	"contextbench/internal/text"
)

// factWeight is how many ordinary words a fact counts for. A fact is a number, a name or an identifier.
const factWeight = 3

// Texts scores reply against other, from 0 to 1, and names the facts on which they differ. The score is token F1 with
// more weight on facts. Where a fact differs, it is scaled to below a half.
func Texts(reply, other string) (score float64, difference string) {
	got, want := read(reply), read(other)
	if len(got) == 0 || len(want) == 0 {
		if text.Verbatim(reply) == text.Verbatim(other) {
			return 1, ""
		}
		return 0, ""
	}
	score = text.Compare(weighted(got, want), weighted(want, got)).F1
	added, lost := differing(got, want)
	if len(added)+len(lost) == 0 {
		return score, ""
	}
	var parts []string
	if len(added) > 0 {
		parts = append(parts, "says "+strings.Join(added, ", "))
	}
	if len(lost) > 0 {
		parts = append(parts, "lacks "+strings.Join(lost, ", "))
	}
	return score / float64(2+len(added)+len(lost)), strings.Join(parts, "; ")
}

// weighted repeats each word that is a fact in either text.
func weighted(words, others []word) []string {
	isFact := map[string]bool{}
	for _, w := range slices.Concat(words, others) {
		isFact[w.key] = isFact[w.key] || w.kind == fact
	}
	var keys []string
	for _, w := range words {
		keys = append(keys, w.key)
		for i := 1; i < factWeight && isFact[w.key]; i++ {
			keys = append(keys, w.key)
		}
	}
	return keys
}

// differing returns the facts that only got has, and those that only want has. If there are none, it looks for a fact
// that is written differently or that has changed places with another.
func differing(got, want []word) (added, lost []string) {
	extra, missing := absentFrom(got, want), absentFrom(want, got)
	added, lost = extra[fact], missing[fact]
	for _, k := range []kind{count, title, currency, unit} {
		if len(extra[k]) > 0 && len(missing[k]) > 0 {
			added, lost = append(added, extra[k]...), append(lost, missing[k]...)
		}
	}
	added, lost = append(added, denials(got, want)...), append(lost, denials(want, got)...)
	if len(added)+len(lost) == 0 {
		added, lost = differentFormat(got, want)
	}
	if len(added)+len(lost) == 0 {
		return swappedFacts(got, want)
	}
	return added, lost
}

// denials returns the places where words negate a phrase that others states, as in "is not due" against "is due".
func denials(words, others []word) (found []string) {
	affirmed, denied := map[[2]string]bool{}, map[string]bool{}
	for i := 1; i < len(others); i++ {
		affirmed[[2]string{others[i-1].key, others[i].key}] = true
		denied[others[i].key] = denied[others[i].key] || denies(others[i-1])
	}
	for i := 2; i < len(words); i++ {
		if before, after := words[i-2], words[i]; denies(words[i-1]) && affirmed[[2]string{before.key, after.key}] && !denied[after.key] {
			found = append(found, words[i-1].written+" "+after.written)
		}
	}
	return found
}

func denies(w word) bool { return w.key == "not" || w.key == "never" }

// absentFrom returns, by kind and once each, the words that others lack.
func absentFrom(words, others []word) map[kind][]string {
	seen := map[string]bool{}
	for _, w := range others {
		seen[w.key] = true
	}
	absent := map[kind][]string{}
	for _, w := range words {
		if w.kind != wording && !seen[w.key] {
			absent[w.kind], seen[w.key] = append(absent[w.kind], w.written), true
		}
	}
	return absent
}

// swappedFacts finds different facts that have the same words around them, as when two amounts have changed places.
func swappedFacts(got, want []word) (added, lost []string) {
	has, had := factsBySurroundings(got), factsBySurroundings(want)
	for i, w := range got {
		around := surroundingsOf(got, i)
		if now, before := has[around], had[around]; now.key == w.key && before.key != "" && before.key != w.key {
			return []string{w.written}, []string{before.written}
		}
	}
	return nil, nil
}

// factsBySurroundings maps the words around each possible fact to that fact. If the same words surround several facts,
// they map to an empty word.
func factsBySurroundings(words []word) map[[3]string]word {
	filled := map[[3]string]word{}
	for i, w := range words {
		around := surroundingsOf(words, i)
		// The order of the items in a list, or of the parts of a date, does not change the meaning.
		listed := slices.ContainsFunc(around[1:], func(key string) bool { return key == "and" || key == "or" || key == someFact })
		if w.kind == wording || listed || around[0]+around[1]+around[2] == "" {
			continue
		}
		if earlier, taken := filled[around]; taken && earlier.key != w.key {
			w = word{}
		}
		filled[around] = w
	}
	return filled
}

const someFact = "#"

// surroundingsOf returns the two words before word i and the one after it, leaving out any that are in another clause.
func surroundingsOf(words []word, i int) (around [3]string) {
	for n, j := range []int{i - 2, i - 1, i + 1} {
		if 0 <= j && j < len(words) && words[j].clause == words[i].clause {
			if around[n] = words[j].key; words[j].kind == fact {
				around[n] = someFact
			}
		}
	}
	return around
}
