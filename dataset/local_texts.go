package dataset

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"contextbench/dataset/internal/records"
)

// context reads text, or a list of passages.
func (v *values) context() string {
	value := v.json["context"]
	if v.cells && !records.IsList(value) {
		if list := v.passagesInCell(records.Unquote(value)); list != nil {
			value = list
		}
	}
	if !records.IsList(value) {
		return v.scalar("context", value)
	}
	var text strings.Builder
	for passage := range records.Items(value) {
		text.WriteString(v.item("context", passage))
		text.WriteString("\n\n")
	}
	return strings.TrimSuffix(text.String(), "\n\n")
}

var (
	// quotedList is the start of a list of strings, as JSON or Python writes it.
	quotedList = regexp.MustCompile(`^\s*\[\s*(?:np\.str_\()?["']`)
	// endOfItem is where a string in a list ends, and the list or the next string follows.
	endOfItem = regexp.MustCompile(`["'](?:\s*\]\s*$|,\s*["']|\s+["'.])`)
	// wholeFloat is what a data frame makes of a whole number in a column with gaps.
	wholeFloat = regexp.MustCompile(`^(-?\d+)\.0$`)
)

// passagesInCell returns the list that a cell holds, if it is one of passages. Any other text, such as a JSON array of
// a tool's results, is the context as it stands.
func (v *values) passagesInCell(text string) []byte {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return nil
	}
	list, err := records.Literal(text)
	if err != nil {
		if !errors.Is(err, records.ErrTextFollows) && quotedList.MatchString(text) && endOfItem.MatchString(text) {
			v.failf("context looks like a list of passages, but %w: write it as JSON, such as [\"one\", \"two\"]", err)
		}
		return nil
	}
	for item := range records.Items(list) {
		if !isString(item) && string(item) != "null" && !isPassage(records.Members(item)) {
			return nil
		}
	}
	return list
}

func isString(value []byte) bool { return len(value) > 0 && value[0] == '"' }

// textNames are what retrievers and datasets call the text of a passage or an answer.
var textNames = []string{"text", "page_content", "content", "passage", "passage_text", "paragraph_text", "value"}

// textName returns the one of textNames under which an object has text, if any.
func textName(object records.Fields) string {
	for _, name := range textNames {
		if isString(object.Get(name)) {
			return name
		}
	}
	return ""
}

// isPassage tells a retriever's result from a row of data or a turn of a chat.
func isPassage(object records.Fields) bool {
	return cmp.Or(textName(object), "value") != "value" && object.Get("role") == nil
}

// refuseOldReply fails a record in which several fields could be the reference. It cannot guess, since references may
// as well be the sources of a right answer.
func (v *values) refuseOldReply() {
	if len(v.rivals) == 0 || v.json["answer"] == nil {
		return
	}
	var flags string
	for _, name := range v.rivals {
		flags += "--field answer=" + inFlag(name) + " or "
	}
	v.failf("%q stands beside %q, so it may be an old reply: say which is the reference, with %s--field answer=answer",
		v.named["answer"], v.rivals[0], flags)
}

// answers reads one answer or a list. In answers they may be SQuAD's objects, and text is a list if it opens like one.
// Text in answer stays text, as [1] may well be an answer, unless it is a cell that holds a list of strings.
func (v *values) answers(field string) (answers []string) {
	value := v.json[field]
	text, many := records.Unquote(value), field != "answer"
	if v.cells && quotedList.MatchString(text) || many && strings.HasPrefix(text, "[") {
		value = v.listValue(field)
	} else if many && v.cells && strings.HasPrefix(text, "{") {
		if object, _ := records.Literal(text); records.Members(object).Get("text") != nil {
			value = object
		}
	}
	if texts, _ := (records.Path{"text"}).Follow(value); texts != nil {
		value = texts
	}
	items := [][]byte{value}
	if records.IsList(value) {
		items = slices.Collect(records.Items(value))
	}
	for _, item := range items {
		answer := v.scalar(field, item)
		if string(item) == "null" || strings.TrimSpace(answer) == "" {
			continue
		}
		answers = append(answers, answer)
		if whole := wholeFloat.FindStringSubmatch(answer); whole != nil && (v.cells || !isString(item)) {
			answers = append(answers, whole[1])
		}
	}
	return answers
}
