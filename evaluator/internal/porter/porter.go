// Package porter stems English words as NLTK's PorterStemmer does by default. That variant, which ROUGE uses, differs
// from both Porter's algorithm of 1980 and Snowball.
package porter

import "strings"

var irregular = map[string]string{
	"skies": "sky", "sky": "sky", "dying": "die", "lying": "lie", "tying": "tie", "news": "news", "howe": "howe",
	"innings": "inning", "inning": "inning", "outings": "outing", "outing": "outing",
	"cannings": "canning", "canning": "canning", "proceed": "proceed", "exceed": "exceed", "succeed": "succeed",
}

// Stem returns the stem of a lower-case word.
func Stem(word string) string {
	if stem, ok := irregular[word]; ok {
		return stem
	}
	if len(word) <= 2 {
		return word
	}
	return step5(step4(step3(step2(step1c(step1b(step1a(word)))))))
}

// shape spells word with c for each consonant and v for each vowel. A y is a vowel after a consonant.
func shape(word string) string {
	kinds := make([]byte, len(word))
	for i, letter := range []byte(word) {
		kinds[i] = 'c'
		if strings.IndexByte("aeiou", letter) >= 0 || letter == 'y' && i > 0 && kinds[i-1] == 'c' {
			kinds[i] = 'v'
		}
	}
	return string(kinds)
}

// measure is Porter's m.
func measure(stem string) int { return strings.Count(shape(stem), "vc") }

// endsShort is Porter's *o, as in hop and wil.
func endsShort(stem string) bool {
	kinds := shape(stem)
	return kinds == "vc" || strings.HasSuffix(kinds, "cvc") && !endsIn(stem, "w", "x", "y")
}

func endsIn(word string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(word, suffix) {
			return true
		}
	}
	return false
}

type rule struct{ suffix, replacement string }

// replace applies the first rule whose suffix matches, if what is left has a measure of at least least.
func replace(word string, rules []rule, least int) string {
	for _, r := range rules {
		if stem, ok := strings.CutSuffix(word, r.suffix); ok {
			if measure(stem) >= least {
				return stem + r.replacement
			}
			break
		}
	}
	return word
}

func step1a(word string) string {
	if len(word) == 4 && endsIn(word, "ies") {
		return word[:3]
	}
	return replace(word, []rule{{"sses", "ss"}, {"ies", "i"}, {"ss", "ss"}, {"s", ""}}, 0)
}

func step1b(word string) string {
	switch {
	case endsIn(word, "ied") && len(word) == 4:
		return word[:3]
	case endsIn(word, "ied"):
		return word[:len(word)-2]
	case endsIn(word, "eed"):
		return replace(word, []rule{{"eed", "ee"}}, 1)
	}
	stem := replace(word, []rule{{"ed", ""}, {"ing", ""}}, 0)
	if stem == word || !strings.Contains(shape(stem), "v") {
		return word
	}
	last := len(stem) - 1
	switch {
	case endsIn(stem, "at", "bl", "iz"):
		return stem + "e"
	case last > 0 && stem[last] == stem[last-1] && shape(stem)[last] == 'c':
		if !endsIn(stem, "l", "s", "z") {
			return stem[:last]
		}
	case measure(stem) == 1 && endsShort(stem):
		return stem + "e"
	}
	return stem
}

func step1c(word string) string {
	if stem, ok := strings.CutSuffix(word, "y"); ok && len(stem) > 1 && endsIn(shape(stem), "c") {
		return stem + "i"
	}
	return word
}

var step2Rules = []rule{
	{"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"}, {"anci", "ance"}, {"izer", "ize"}, {"bli", "ble"},
	{"entli", "ent"}, {"eli", "e"}, {"ousli", "ous"}, {"ization", "ize"}, {"ation", "ate"}, {"ator", "ate"},
	{"alism", "al"}, {"iveness", "ive"}, {"fulness", "ful"}, {"ousness", "ous"}, {"aliti", "al"}, {"iviti", "ive"},
	{"biliti", "ble"}, {"fulli", "ful"},
}

func step2(word string) string {
	if endsIn(word, "logi") {
		return replace(word, []rule{{"ogi", "og"}}, 1)
	}
	return replace(replace(word, []rule{{"alli", "al"}}, 1), step2Rules, 1)
}

var step3Rules = []rule{
	{"icate", "ic"}, {"ative", ""}, {"alize", "al"}, {"iciti", "ic"}, {"ical", "ic"}, {"ful", ""}, {"ness", ""},
}

func step3(word string) string { return replace(word, step3Rules, 1) }

var step4Rules = []rule{
	{"al", ""}, {"ance", ""}, {"ence", ""}, {"er", ""}, {"ic", ""}, {"able", ""}, {"ible", ""}, {"ant", ""},
	{"ement", ""}, {"ment", ""}, {"ent", ""}, {"ou", ""}, {"ism", ""}, {"ate", ""}, {"iti", ""}, {"ous", ""},
	{"ive", ""}, {"ize", ""},
}

func step4(word string) string {
	if endsIn(word, "sion", "tion") {
		return replace(word, []rule{{"ion", ""}}, 2)
	}
	return replace(word, step4Rules, 2)
}

func step5(word string) string {
	if stem, ok := strings.CutSuffix(word, "e"); ok {
		if m := measure(stem); m > 1 || m == 1 && !endsShort(stem) {
			word = stem
		}
	}
	if endsIn(word, "ll") && measure(word) > 1 {
		return word[:len(word)-1]
	}
	return word
}
