package extract

import (
	"regexp"
	"slices"
	"strings"

	"contextbench/evaluator/internal/numeral"
	"contextbench/evaluator/internal/porter"
	"contextbench/internal/text"
)

// A doubt is a reason to think that a number in a reply is not its answer.
type doubt int

const (
	worked    doubt = iota // it follows an equals sign
	fresh                  // the problem does not give it
	predicate              // given, but after a verb such as "is"
	given                  // the problem gives it, or it is in words
	aside                  // given, and in the question itself or after a preposition: "$64 for the 16 glasses"
	bracketed
)

// A claim is the value that one sentence arrives at.
type claim struct {
	value string
	doubt doubt
	// inferred is set where the sentence says that it concludes, or has the value in bold or alone.
	inferred bool
	// echo counts the question's words that the sentence has, and others its other words.
	echo, others int
	// answers is set where the sentence has most of the question's words, or is the value alone.
	answers bool
}

// outweighs reports whether c is likelier to be the answer than a later claim.
func (c claim) outweighs(later claim) bool {
	if c.echo != later.echo && (c.answers || later.answers && later.doubt < aside) {
		return c.echo > later.echo
	}
	return c.doubt <= fresh || c.doubt < aside && later.doubt >= aside
}

// A question is a problem with the sentence that asks it.
type question struct {
	Problem
	sentence string
	topic    []string
}

func (q Problem) asked() question {
	q.Question = numeral.InDigits(suffix(q.Question, window))
	asking := q.Question
	for _, s := range sentences(q.Question) {
		if strings.Contains(s, "?") {
			asking = s
		}
	}
	return question{q, asking, topic(asking)}
}

var interrogative = strings.Fields("how many much what who did had has have there will his her their its they come comes came")

// topic returns the stems of the words that say what s is about.
func topic(s string) []string {
	var stems []string
	for _, w := range read(s).words {
		if w.role == 0 && len(w.text) > 2 && !isDigit(runeAt(w.text, 0)) && !slices.Contains(interrogative, w.text) {
			stems = append(stems, porter.Stem(w.text))
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

const (
	month = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?`
	day   = `[0-3]?\d(?:st|nd|rd|th)?\b`
	year  = `(?:1[5-9]|20)\d\d(?:[-/–](?:\d\d){1,2})?\b`
)

var (
	// date matches a date, a period or a time of day, and then what shows that it was an amount after all.
	date = regexp.MustCompile(`\b(?:(?:` + day + ` (?:of )?` + month + `|` + month + ` ` + day + `|` + month + `|Q[1-4]|H[12])(?:,? ` + year +
		`)?|[FC]Y ?'?\d+|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|\d\d?(?::\d\d)? ?[ap]\.?m\b|` +
		`(?i:in|for|during|since|by|until|through|from|between|early|late|mid|fiscal|year|the|(?:as|end|close|start|half|quarter|\w+er) of) ` + year +
		`(?: (?:to|and) ` + year + `)?)([.,]\d| ?[-+*/=×] ?\d| (?:dollars|euros))?`)
	asksWhen = regexp.MustCompile(`(?i)\b(?:what|which) (?:\w+ )?(?:year|date|day|time)\b|^\W*when\b[^,]*$`)
	// grounds start a clause that explains the one before, and inference one that follows from it.
	grounds      = regexp.MustCompile(`(?i)\bbecause\b|\w,? since\b|, (?:as|given|based on|which (?:is \w+ |comes )(?:by|from))\b`)
	endsInResult = regexp.MustCompile(`= ?[^ a-z)]+\s*$`)
	partOf       = regexp.MustCompile(`\d (?:out )?of (?:the )?$`)
	inference    = regexp.MustCompile(`(?i)\b(?:so|therefore|thus|hence|leaving|leaves|giving|gives|making|for a total|` +
		`left with|(?:and|then|s?he|they) end(?:s|ed)? (?:up )?with)\b`)
)

// maxRuns bounds the searches of the problem's text, which may be long.
const maxRuns = 6

// claimOf takes the last of the least doubtful values in a sentence.
func (q question) claimOf(sentence string) claim {
	var c claim
	for _, stem := range topic(sentence) {
		if slices.Contains(q.topic, stem) {
			c.echo++
		} else {
			c.others++
		}
	}
	if !proseWord.MatchString(sentence) {
		c.echo, c.inferred = len(q.topic)+1, true
	}
	c.answers = 2*c.echo > len(q.topic)
	for _, match := range slices.Backward(bold.FindAllStringSubmatch(sentence, -1)) {
		if runs := mathRuns(match[1]); len(runs) == 1 && !strings.HasSuffix(match[1], ":") && !date.MatchString(match[1]) {
			c.value, c.inferred = runs[0].value(), true
			return c
		}
	}
	s := numeral.InDigits(unformatted(sentence))
	s = date.ReplaceAllStringFunc(s, func(when string) string {
		switch {
		case date.FindStringSubmatch(when)[1] != "":
			return when
		case asksWhen.MatchString(q.sentence):
			return "= " + when[strings.LastIndexByte(when, ' ')+1:]
		}
		return "then"
	})
	if all := inference.FindAllStringIndex(s, -1); all != nil && strings.ContainsAny(s[all[len(all)-1][1]:], figures) {
		s, c.inferred = s[all[len(all)-1][0]:], true
	}
	if at := grounds.FindStringIndex(s); at != nil && strings.ContainsAny(s[:at[0]+1], figures) && !endsInResult.MatchString(s) {
		s = s[:at[0]+1]
	}
	if !strings.ContainsAny(s, figures) {
		return claim{}
	}
	runs := mathRuns(s)
	for _, r := range slices.Backward(runs[max(0, len(runs)-maxRuns):]) {
		before := read(suffix(s[:r.start], 40))
		spelled := !strings.Contains(sentence, strings.Trim(r.text, "$")) && !strings.ContainsAny(r.text, " \\")
		doubt := q.doubtOf(s, r, before, spelled)
		denied := before.at(len(before.words)-1).text == "not"
		if !denied && (!spelled || doubt < aside) && (c.value == "" || doubt < c.doubt && c.doubt > predicate) {
			c.value, c.doubt = r.value(), doubt
		}
	}
	return c
}

func (q question) doubtOf(s string, r run, before passage, spelled bool) doubt {
	lead, n := s[:r.start], len(before.words)
	if strings.Count(lead, "(") > strings.Count(lead, ")") || r.text[0] == '(' && !strings.Contains(r.text, ",") && !endsInResult.MatchString(r.text) {
		return bracketed
	}
	if strings.HasSuffix(strings.TrimRight(lead, " "), "=") || strings.Contains(r.text, "=") {
		return worked
	}
	led := before.at(n - 1).text
	repeats := func(problem string) bool { return text.Occurs(problem, r.text) }
	linked := before.is(n-1, link) && before.at(n-2).text != "there" || led == "of" && before.at(n-3).text == "a" ||
		led == "to" && slices.Contains([]string{"came", "comes", "up", "amounted", "amounts", "equal"}, before.at(n-2).text)
	switch {
	case partOf.MatchString(before.text):
		return aside
	case !spelled && led != "the" && !repeats(q.Question) && !repeats(q.Context):
		return fresh
	case linked && repeats(q.sentence):
		return given
	case linked:
		return predicate
	case before.is(n-1, preposition|alternative) && (led != "the" || spelled || repeats(q.Question) || repeats(q.Context)),
		!spelled && repeats(q.sentence):
		return aside
	}
	return given
}
