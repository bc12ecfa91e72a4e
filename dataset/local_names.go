package dataset

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/dataset/internal/records"
	"contextbench/internal/memo"
)

// Other tools have many names for a reference, a question and a context. The rules in this file recognise them by their words.
// A field is never read because of such a name: the file is refused, and the message says which --field to give.

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])|[^\pL]+`)

// snakeCase turns "goldAnswer-2" into "gold_answer".
func snakeCase(name string) string {
	return strings.Trim(strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_${2}")), "_")
}

const (
	// truthWords always mean the reference. rightWords may mean it, but have other uses too.
	truthWords = `(?:(?:ground_?)?truth|gold(?:en)?|gt|reference|expected|ideal)`
	rightWords = `(?:correct|right|true|real|target|label(?:l?ed)?|ref|key|standard|canonical|official|accepted|acceptable|` +
		`desired|intended|oracle|human|expert|annotated|verified|valid)`
	answerWords = `(?:answer|ans|output|response|reply|completion|result|solution|summary|text|str(?:ing)?|value|list|final|short|long|y)`
)

var (
	// truthName matches a name that ends in one of truthWords, optionally followed by words for an answer. So it matches
	// gold_answer but not gold_passages.
	truthName = regexp.MustCompile(`(?:^|_|answers?)` + truthWords + `s?(?:_?(?:` + answerWords + `|` + rightWords + `)s?)*$`)
	// rightAnswerName matches names such as correct_answer, answer_key and y_true.
	rightAnswerName = regexp.MustCompile(`(?:^|_)(?:` + rightWords + `(?:_?` + answerWords + `s?)+|(?:answers?|ans|y)_?` +
		rightWords + `s?|actual_?answers?)$`)
	// markName matches a field that may hold the reference, or may only say whether the answer is right.
	markName = regexp.MustCompile(`^(?:correct|label|target)s?$|_(?:correct|right|true|valid|verified|accepted|acceptable)$|^(?:is|has)_`)
	// contextName matches a name that ends in a word for retrieved text.
	contextName = regexp.MustCompile(`(?:^|_)(?:contexts?|ctxs?|passages?|paragraphs?|documents?|docs?|chunks?|snippets?|` +
		`articles?|story|texts?|contents?|evidences?|retrieved|hits|search_results)$`)
	// questionName matches names such as query and user_input.
	questionName = regexp.MustCompile(`^(?:(?:user|input|search|original)_?)?(?:question|query)(?:_?(?:text|str|string))?$|^user_?input$`)
	// notContextName matches the name of a reference, a reply, a question or a fact about the context.
	notContextName = regexp.MustCompile(`(?:^|_)(?:` + truthWords + `|` + rightWords + `|answer|response|question|query|` +
		`relevant|supporting|positive|negative|n|num|has)s?_`)
)

// isTruthName reports whether a name says that its field holds the reference.
func isTruthName(name string) bool {
	name = snakeCase(name)
	return truthName.MatchString(name) || rightAnswerName.MatchString(name)
}

// referenceNames caches [isReferenceName], since the records of a file repeat their names.
var referenceNames = memo.Cache[bool]{Limit: 1 << 10}

// isReferenceName is like [isTruthName], but also accepts names that mean the reference in only some files.
func isReferenceName(name string) bool {
	return referenceNames.Get(name, 1, func(name string) bool {
		return isTruthName(name) || slices.Contains([]string{"correct", "label", "labels", "oracle", "ref", "refs", "target", "targets"}, snakeCase(name))
	})
}

// ambiguousColumns returns the unread columns of a Parquet file whose names suggest that they should be read.
func (l layout) ambiguousColumns(columns []string) []string {
	lacksContext := !l.noContext && !slices.ContainsFunc(columns, func(name string) bool { return slices.Contains(l.fieldsIn(name), "context") })
	return slices.DeleteFunc(columns, func(name string) bool {
		isAmbiguous := isQuestionName(name) || isReferenceName(name) && !l.answersRenamed() || isContextName(name) && lacksContext && l.mayBeQuestions
		return l.isRead(name) || !isAmbiguous
	})
}

// mayBeReference is like [isReferenceName], but is false for a grade such as "correct": true.
func mayBeReference(f records.Field) bool {
	if !isReferenceName(f.Name) {
		return false
	}
	text := strings.ToLower(strings.TrimSpace(records.Unquote(f.Value)))
	number, err := strconv.ParseFloat(text, 64)
	isMark := err == nil && number >= 0 && number <= 1 || text == "true" || text == "false" || text == "yes" || text == "no"
	return !isMark || !markName.MatchString(snakeCase(f.Name))
}

// isQuestionName reports whether a field of this name may hold the question.
func isQuestionName(name string) bool { return questionName.MatchString(snakeCase(name)) }

// isContextName reports whether a field of this name may hold the context.
func isContextName(name string) bool {
	name = snakeCase(name)
	return contextName.MatchString(name) && !notContextName.MatchString(name)
}
