// Package agree says how far two replies to the same request say or do the same.
package agree

import (
	"slices"
	"strings"

	"contextbench/internal/text"
)

// factWeight is how many words of wording a fact is worth.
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

// differing returns the facts that only got has, and those that only want has. Failing that, it looks for one that
// is spelt otherwise or stands in another's place.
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
		added, lost = differentSpelling(got, want)
	}
	if len(added)+len(lost) == 0 {
		return displaced(got, want)
	}
	return added, lost
}

// denials returns the places where words deny what others affirm in the same wording: "is not due" against "is due".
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

// displaced finds the same wording around different facts, as where two amounts have changed places.
func displaced(got, want []word) (added, lost []string) {
	has, had := slots(got), slots(want)
	for i, w := range got {
		slot := slotOf(got, i)
		if now, before := has[slot], had[slot]; now.key == w.key && before.key != "" && before.key != w.key {
			return []string{w.written}, []string{before.written}
		}
	}
	return nil, nil
}

// slots maps the wording around each possible fact to that fact, or to nothing if it surrounds several.
func slots(words []word) map[[3]string]word {
	filled := map[[3]string]word{}
	for i, w := range words {
		slot := slotOf(words, i)
		// The order of a list, or of the parts of a date, is wording.
		listed := slices.ContainsFunc(slot[1:], func(key string) bool { return key == "and" || key == "or" || key == someFact })
		if w.kind == wording || listed || slot[0]+slot[1]+slot[2] == "" {
			continue
		}
		if earlier, taken := filled[slot]; taken && earlier.key != w.key {
			w = word{}
		}
		filled[slot] = w
	}
	return filled
}

const someFact = "#"

// slotOf returns the two words before word i and the one after, as far as they are in its clause.
func slotOf(words []word, i int) (slot [3]string) {
	for n, j := range []int{i - 2, i - 1, i + 1} {
		if 0 <= j && j < len(words) && words[j].clause == words[i].clause {
			if slot[n] = words[j].key; words[j].kind == fact {
				slot[n] = someFact
			}
		}
	}
	return slot
}
