package dataset

import (
	"regexp"
	"slices"
	"strings"

	"contextbench/dataset/internal/records"
)

var (
	// opensValue is the start of a list or an object, as JSON, Python or NumPy writes it.
	opensValue = regexp.MustCompile(`^\s*(?:(?:np\.)?array\(\s*\[|[\[{]|\(\s*(?:[\[{(]|[A-Z]\w*\())`)
	// opensObject is the start of an object, or of a list of them.
	opensObject = regexp.MustCompile(`^\s*(?:(?:np\.)?array\()?\[?\s*\{`)
	// quotedList is the start of a list of strings.
	quotedList = regexp.MustCompile(`^\s*(?:(?:np\.)?array\()?\[\s*(?:np\.str_\()?["']`)
	// quotedTuple matches a tuple of strings. It requires a comma, because without one the text may be a quotation in
	// brackets.
	quotedTuple = regexp.MustCompile(`(?s)^\s*\(\s*["'].*["'],\s*(?:["'].*["']\s*)?\)\s*$`)
	// endOfItem is where a string in a list ends, and the list or the next string follows.
	endOfItem = regexp.MustCompile(`["'](?:\s*\]\s*$|,\s*["']|\s+["'.])`)
	// wholeFloat matches a number such as 5.0. A data frame writes whole numbers that way in a column that has missing
	// values.
	wholeFloat = regexp.MustCompile(`^(-?\d+)\.0$`)
)

func isString(value []byte) bool { return len(value) > 0 && value[0] == '"' }

// textName returns the member that most likely holds an object's text: one named so, or else the longest string.
func textName(object records.Fields) string {
	for _, name := range slices.Concat(passageNames, []string{"value"}) {
		if isString(object.Get(name)) {
			return name
		}
	}
	size := func(f records.Field) int {
		if !isString(f.Value) {
			return 0
		}
		return len(f.Value)
	}
	return slices.MaxFunc(object, func(a, b records.Field) int { return size(a) - size(b) }).Name
}

// refuseOldReply fails a record in which answer and another field could each be the reference. A file of results often
// has a model's reply in answer. We cannot guess, since "references" may also be the sources of a right answer.
func (v *values) refuseOldReply() {
	answer := v.json["answer"]
	var rivals []string
	for _, f := range v.unread {
		if answer != nil && mayBeReference(f) && records.Unquote(f.Value) != records.Unquote(answer) {
			rivals = append(rivals, f.Name)
		}
	}
	if len(rivals) == 0 {
		return
	}
	var flags string
	for _, name := range rivals {
		flags += "--field answer=" + inFlag(name) + " or "
	}
	v.failf("the record has both %q and %q, so the first may be a model's old reply: say which is the reference, with %s--field answer=answer",
		v.named["answer"], rivals[0], flags)
}

// refuseUnreadQuestion fails a record whose question has another name. Only its context would be sent.
func (v *values) refuseUnreadQuestion(context string) {
	for _, f := range v.unread {
		if isString(f.Value) && isQuestionName(f.Name) && !strings.Contains(context, records.Unquote(f.Value)) {
			v.failf(`"question" is missing, but there is %q: send it with --field question=%s`, f.Name, inFlag(f.Name))
		}
	}
}

// answers reads one answer, a list of them, or SQuAD's objects with "text". In the field answers, a string that begins
// like a list is read as a list. In the field answer it stays text, because [1] may be the answer itself. The exception
// is a table cell that holds a list of strings or SQuAD's objects.
func (v *values) answers(field string) (answers []string) {
	value := v.json[field]
	text, many := records.Unquote(value), field != "answer"
	if v.cells && quotedList.MatchString(text) || many && (strings.HasPrefix(text, "[") || v.cells && quotedTuple.MatchString(text)) {
		value = v.listValue(field)
	} else if v.cells && opensObject.MatchString(text) {
		objects, _ := records.Literal(text)
		if texts, _ := (records.Path{"text"}).Follow(objects); texts != nil {
			value = objects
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
