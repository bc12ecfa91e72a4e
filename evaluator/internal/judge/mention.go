package judge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"contextbench/internal/text"
)

// A strength says how clearly a verdict states a rating.
type strength int

const (
	inPassing strength = iota // within a sentence: "I give it 4"
	labelled                  // opening a sentence: "Score: 4"
	final                     // the conclusion: "Overall: 4", or the closing line that was asked for
)

// A mention is one statement of a rating.
type mention struct {
	rating   float64
	valid    bool // it is a single value, on the scale from 1 to 5
	strength strength
	// firstOrLast is set if the mention is in the verdict's first sentence. It is also set in the last sentence, unless
	// the sentence before introduces that one.
	firstOrLast bool
	phrase      string
}

// The patterns match [plain] text, in which ~ stands for a description of the scale.
const (
	label = `(?:rating|score|grade|verdict)`
	// value captures a rating, the other end of a range, and the top of the scale.
	value = `[\[("']*(-?\d+(?:[.,]\d+)?|(?:zero|one|two|three|four|five)\b)((?:-| to | or (?:a )?)\d+(?:\.\d+)?\b| - \d$)?` +
		`[\])"']*(?: stars?)?(?:(?: ?/ ?| \(?out of (?:a possible )?| of )(\d+|five|ten)\b\)?)?\]*`
	// ending follows a rating in a sentence. It does not follow a count, as in "it gives 3 out of 5 facts".
	ending = `(?: stars?| ` + label + `)?(?:$|[,.;:!)|](?:$|\D)| [-(~|]|` +
		` (?:because|since|as|for|on|overall|due|given|based|but|here)\b)`
	it = `(?:it|this|that|(?:the|this) (?:assistant's )?(?:response|answer|reply|work)s?)`
)

// lazy compiles a pattern on first use, so that the program starts quickly.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	statement = lazy(`^[-|\[( ]*(?:\d[.)] )?(?:my |the )?(?:(?:final|overall)(?: ` + label + `)?|` + label + `)` +
		`(?: ?~| \(?out of 5\)?)?(?: is)?(?: ?[:=|]| -)? ?(?:a )?` + value + `(?:$|[^\w%])`)
	bare    = lazy(`^` + value + `(?:[.!]?$| ?[-:,(] ?[a-z])`)
	passing = []func() *regexp.Regexp{
		lazy(`\b` + label + `(?: ?~)?(?: for ` + it + `)?(?: (?:of|is|would be|should be|will be))?:? (?:an? )?` + value + ending),
		lazy(`\b(?:(?:i|i'd|i'll|we)(?: \w+){0,3}? (?:give|giving|rate|rating|score|grade|assign|award|say|go with)|` +
			`deserves|earns|merits|warrants|rated|rates|scores)(?: ` + it + `)?` +
			`(?: ~,?)?(?: as| at)?:? (?:an? )?(?:solid )?` + value + ending),
		lazy(`(?:\bis|'s|\bgets|\breceives) an? (?:solid )?` + value + ending),
		lazy(`~[,:]? (?:` + it + `(?: is|'s| gets) )?(?:an? )?` + value + ending),
	}
	closes   = lazy(`^` + ending)
	fraction = lazy(`(?:^|[^\w/.])` + value + ending)

	otherScale   = lazy(`scale (?:of |from )?\d+ ?(?:to|-) ?\d|\d+ ?(?:to|-) ?\d+ scale|\d+-point scale`)
	hypothetical = lazy(`\b(?:if|unless|otherwise|had it|were it|would have)\b|(?:would|'d)\b.*\b(?:but|however)\b|\?$`)
	// notEndorsed matches the start of a clause in which the judge rejects a rating, or only reports it.
	notEndorsed = lazy(`(?:n't|\b(?:not|never|cannot|than|short of|prevents?|itself|self|its own|reference|` +
		`(?:ask|tell|claim|demand|instruct|request|say|state|insist|want|write|contain|include|mention|report)s))\b[^,;]*$`)
	conclusion = lazy(`^.*\b(?:so|but|therefore|thus|hence)\b`)

	whollyQuoted   = lazy("^[\"`]([^\"`]*)[\"`]$")
	introducesNext = lazy(`(?::|\bis)$`)
	quotation      = lazy("\"[^\"\n]*[a-z][^\"\n]*\"|`[^`\n]*[a-z][^`\n]*`|(?m:^>.*$)|\\B'[a-z][^'\n]*'\\B")
	sentenceEnd    = lazy(`([^\d\s][.!?]|\S ?\d[.!?]) `)
	listItem       = lazy(`(?m)^\d[.):-]? `)
)

// mentionsIn lists the ratings that a verdict states outside quotations.
func mentionsIn(verdict string) []mention {
	verdict = plain(verdict)
	if quoted := whollyQuoted().FindStringSubmatch(verdict); quoted != nil {
		verdict = quoted[1]
	}
	verdict = strings.ReplaceAll(quotation().ReplaceAllString(verdict, "(quotation)"), "`", "")
	numbered := len(listItem().FindAllStringIndex(verdict, 2)) > 1 || strings.HasPrefix(verdict, "1. ")
	var sentences []string
	for line := range strings.Lines(sentenceEnd().ReplaceAllString(verdict, "$1\n")) {
		if strings.ContainsFunc(line, text.IsWord) {
			sentences = append(sentences, strings.TrimSpace(line))
		}
	}
	var mentions []mention
	for i, sentence := range sentences {
		first, last := i == 0, i == len(sentences)-1
		// A last line may only complete the one before it, as in "The right answer is:".
		firstOrLast := first || last && !introducesNext().MatchString(sentences[i-1])
		m, ok := stated(sentence)
		switch {
		case ok && last && strings.Contains(m.phrase, "rating"):
			m.strength = final
		case !ok && firstOrLast && !numbered:
			if m, ok = alone(sentence); first {
				m.strength = labelled
			}
		}
		m.firstOrLast = firstOrLast
		found := []mention{m}
		if !ok {
			found = inSentence(sentence)
		}
		for _, m := range found {
			m.valid = m.valid && !otherScale().MatchString(sentence)
			mentions = append(mentions, m)
		}
	}
	return mentions
}

// stated reads a sentence that opens with a label and a rating.
func stated(sentence string) (mention, bool) {
	match := statement().FindStringSubmatch(sentence)
	if match == nil {
		return mention{}, false
	}
	// Without a colon, "Overall 3 facts are wrong" and "Score 5 means" are not ratings. Nor is "Verdict: two facts are
	// wrong".
	rest := sentence[len(trimPhrase(match[0])):]
	colon := strings.Contains(match[0], ":") && (strings.Contains(match[0], "rating") || strings.Contains(match[0], "score"))
	if (!colon || match[1][0] > '9') && !closes().MatchString(rest) {
		return mention{}, false
	}
	m := newMention(match)
	if m.strength = labelled; strings.Contains(m.phrase, "final") || strings.Contains(m.phrase, "overall") {
		m.strength = final
	}
	return m, true
}

// alone reads a sentence that is a rating and at most a remark on it.
func alone(sentence string) (mention, bool) {
	match := bare().FindStringSubmatch(strings.Replace(sentence, ". ", ": ", 1))
	if match == nil || match[1][0] > '9' && match[3] == "" && len(text.Fields(sentence)) > 1 {
		return mention{}, false
	}
	m := newMention(match)
	m.phrase = match[1]
	return m, true
}

func inSentence(sentence string) []mention {
	if hypothetical().MatchString(sentence) {
		return nil
	}
	var mentions []mention
	for i, pattern := range append(slices.Clip(passing), fraction) {
		for _, at := range pattern().FindAllStringSubmatchIndex(sentence, maxMentions) {
			match := make([]string, len(at)/2)
			for group := range match {
				match[group] = sentence[max(0, at[2*group]):max(0, at[2*group+1])]
			}
			if i == len(passing) && match[3] != "5" && match[3] != "five" {
				continue // with no word to announce it, only a fraction of 5 is a rating
			}
			if !notEndorsed().MatchString(conclusion().ReplaceAllString(sentence[:at[2]], "")) {
				mentions = append(mentions, newMention(match))
			}
		}
	}
	return mentions
}

// maxMentions limits the work on a very long sentence.
const maxMentions = 50

// newMention reads a match whose groups are those of value.
func newMention(match []string) mention {
	rating, err := strconv.ParseFloat(strings.Replace(match[1], ",", ".", 1), 64)
	if err != nil {
		rating = float64(slices.Index([]string{"zero", "one", "two", "three", "four", "five"}, match[1]))
	}
	onScale := match[3] == "" || match[3] == "5" || match[3] == "five"
	return mention{rating: rating, valid: onScale && match[2] == "" && rating >= 1 && rating <= 5, phrase: trimPhrase(match[0])}
}

func trimPhrase(phrase string) string {
	return strings.TrimRightFunc(phrase, func(r rune) bool { return !text.IsWord(r) && r != ']' && r != ')' })
}
