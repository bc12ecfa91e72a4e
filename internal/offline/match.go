package offline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"contextbench/core"
	"contextbench/internal/bm25"
	"contextbench/prompt"
)

const (
	noAnswer    = "unknown"
	maxQuestion = 1000 // bytes
	maxSentence = 2000 // bytes
	maxAnswer   = 4    // words
)

// answer finds the sentence that best matches the question, and returns words of it that the question does not have.
func answer(messages []core.Message) string {
	question, material := findQuestion(messages)
	var sentences []string
	for _, text := range material {
		for _, sentence := range bm25.Sentences(text) {
			sentences = append(sentences, bm25.Passages(sentence, maxSentence)...)
		}
	}
	asked := termsOf(question)
	keywords := slices.DeleteFunc(strings.Fields(question), commonWords.covers)
	scores := bm25.Scores(strings.Join(keywords, " "), sentences)
	// A sentence may only repeat the question, as a heading does. Then the next best is tried.
	for range min(len(sentences), 5) {
		best := slices.Index(scores, slices.Max(scores))
		if scores[best] == 0 {
			break
		}
		top, bottom := tableAround(sentences, best)
		cell := askedCell(sentences[top:bottom], scores[top:bottom], asked)
		if found := cmp.Or(askedField(sentences[best], asked), cell, newWords(sentences[best], asked)); found != "" {
			return found
		}
		scores[best] = 0
	}
	return noAnswer
}

// findQuestion returns the question and the texts in which to look for its answer.
func findQuestion(messages []core.Message) (question string, material []string) {
	messages = slices.DeleteFunc(slices.Clone(messages), func(m core.Message) bool { return m.Text() == "" })
	at := len(messages) - 1
	for at > 0 && (messages[at].Role != "user" || !messages[at].Has(prompt.Text)) { // on Messages, results are the user's too
		at--
	}
	if at < 0 {
		return "", nil
	}
	// Some proxies give every message the role user. A tool's result then follows the question, and looks like one.
	if at > 0 && messages[at-1].Role == "user" {
		earlier, later := messages[at-1].Text(), messages[at].Text()
		if asks(earlier) && len(earlier) <= maxQuestion && (!asks(later) || len(later) > len(earlier)) {
			at--
		}
	}
	for _, m := range messages {
		material = append(material, m.Text())
	}
	material[at], question = cutQuestion(material[at])
	return question, material
}

// cutQuestion takes the question from the end of a user's turn: the last sentence that asks one, or else the last
// paragraph. What follows it, such as choices or an instruction to be brief, is left out.
func cutQuestion(turn string) (before, question string) {
	turn = strings.TrimSpace(turn)
	reach := max(0, len(turn)-maxQuestion)
	end := len(turn)
	for _, sentence := range slices.Backward(bm25.Sentences(turn[reach:])) {
		end -= len(sentence)
		if asks(sentence) {
			return turn[:end], sentence
		}
	}
	start := reach + max(0, strings.LastIndex(turn[reach:], "\n\n"))
	return turn[:start], turn[start:]
}

func asks(text string) bool { return strings.ContainsAny(text, "?？") }

// field matches "key": value, as in JSON, and key=value, as in logs and code.
var field = regexp.MustCompile(`(?:"([\w .-]+)"\s*:|([\w.-]+) ?=)\s*(?:"([^"]*)"|([^\s,;{}\[\]]+))`)

// askedField returns the value of a field that the question names without giving its value.
func askedField(sentence string, asked terms) string {
	for _, match := range field.FindAllStringSubmatch(sentence, -1) {
		key, value := strings.ReplaceAll(match[1]+match[2], "_", " "), match[3]+match[4]
		if asked.covers(key) && !asked.covers(value) {
			return value
		}
	}
	return ""
}

// newWords returns a few consecutive words of sentence that are not in the question. It prefers names and numbers,
// especially those that come soon after words of the question.
func newWords(sentence string, asked terms) string {
	words := strings.FieldsFunc(sentence, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`()[]{}"=`, r)
	})
	for i := range words {
		words[i] = strings.TrimFunc(words[i], unicode.IsPunct)
	}
	var best []string
	bestScore, nearness := 0.0, 0.0
	isNew := func(word string) bool { return !asked.covers(word) && !commonWords.covers(word) }
	for i, word := range words {
		if !isNew(word) {
			if !commonWords.covers(word) {
				nearness++
			}
			continue
		}
		score := 1 + nearness/(1+nearness) // below 2, so that any name wins
		if isName(word) {
			score++
		}
		if score > bestScore {
			end := i + 1
			for end < min(len(words), i+maxAnswer) && isNew(words[end]) && isName(words[end]) == isName(word) {
				end++
			}
			best, bestScore = words[i:end], score
		}
		nearness /= 2
	}
	return strings.Join(best, " ")
}

func isName(word string) bool {
	return strings.ContainsFunc(word, func(r rune) bool { return unicode.IsUpper(r) || unicode.IsDigit(r) })
}

type terms map[string]bool

var commonWords = termsOf(`a an the and or but of in on at to for from by with as is are was were be been has have had
	do does did it its this that these those he she they his her their what which who whom whose when where why how`)

func termsOf(text string) terms {
	set := terms{}
	for term := range bm25.Terms(text) {
		set[string(term)] = true
	}
	return set
}

// covers says whether all terms of text are in t.
func (t terms) covers(text string) bool {
	for term := range bm25.Terms(text) {
		if !t[string(term)] {
			return false
		}
	}
	return true
}
