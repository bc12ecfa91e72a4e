package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"contextbench/core"
	"contextbench/dataset/internal/records"
)

// startsQuestions reports whether a file with this first record is a file of questions, with no contexts.
func (l layout) startsQuestions(v *values) bool {
	_, hasContext := v.named["context"]
	return l.mayBeQuestions && !l.bare && !hasContext && l.renamed["context"] == "" &&
		v.json["question"] != nil && v.json["messages"] == nil && v.json["turns"] == nil
}

// example reads a local record. inQuestions is set if it is in a file of questions.
func (l layout) example(record localRecord, v *values, inQuestions bool) (core.Example, error) {
	if !l.answersRenamed() {
		v.refuseOldReply()
	}
	e := core.Example{
		ID:           cmp.Or(v.label("id"), record.Number()),
		Dataset:      v.label("dataset"),
		Group:        v.label("group"),
		Question:     v.text("question"),
		NeedsContext: inQuestions,
		Replay:       v.flag("replay"),
		Answers:      slices.Concat(v.answers("answer"), v.answers("answers"), v.answers("answers.text")),
		Instructions: v.instructions(),
	}
	e.Context, e.Passages = v.context()
	if !l.addRequest(&e, record.Record, v) {
		e.Messages, e.Tools = v.messages(), v.tools()
	}
	if strings.TrimSpace(e.Question) == strings.TrimSpace(e.Context) {
		e.Question = "" // a context with no question is sent as the user's turn
	}
	if record.Nested > 0 && e.Context != "" {
		if record.sharesContext {
			e.Group = cmp.Or(e.Group, groupOf(e.Context))
		}
		if _, ok := v.named["question"]; !ok {
			v.failf("there is no question (the record has %s): give its name with --field question=NAME", record.Fields.Names())
		}
	}
	v.addTurns(&e)
	if _, named := v.named["question"]; !named && e.Context != "" && e.Question == "" && len(e.Messages) == 0 {
		v.refuseUnreadQuestion(e.Context)
	}
	l.checkContext(record, v, v.json["context"] == nil && !l.bare && len(e.Messages) == 0 && len(v.list("turns")) == 0, inQuestions)
	if strings.TrimSpace(e.Context) == "" && strings.TrimSpace(e.Question) == "" && len(e.Messages) == 0 {
		v.failf("there is nothing to ask: context and question are both empty")
	}
	v.addChoices(&e)
	v.addTests(&e)
	if len(e.Answers)+len(e.Choices)+len(e.Instructions)+len(e.Turns) > 0 || e.Tests != nil {
		e.Logged = nil // it is to be scored on a new reply
	}
	return e, v.err
}

// checkContext fails a record that lacks the context it needs. In a file of questions it fails one that has a context.
func (l layout) checkContext(record localRecord, v *values, needed, inQuestions bool) {
	name := cmp.Or(l.renamed["context"], "context")
	_, named := v.named["context"]
	likely := slices.IndexFunc(v.unread, func(f records.Field) bool {
		return !l.noContext && !named && needed && isContextName(f.Name) && (isString(f.Value) || records.IsList(f.Value) || records.IsObject(f.Value))
	})
	switch {
	case v.json["context"] != nil && inQuestions:
		v.failf("this record has a context and the first has none: give every record one, or ignore them with --field context=")
	case !needed:
	case isTask(record.Fields):
		v.failf("this is a task, with a repo and a check: give --agent, to name the agent that is to work on it")
	case inQuestions && likely >= 0:
		v.failf(`"context" is missing, but there is %q: send it with --field context=%s, or give --field context= if the systems `+
			"find their own context", v.unread[likely].Name, inFlag(v.unread[likely].Name))
	case inQuestions:
	case l.noContext:
		v.failf("--field context= leaves only questions; %s", questionsHint)
	case named && record.Cells:
		v.failf("%q is empty: fill in merged cells, and write a question that has no context in both columns", name)
	case named:
		v.failf(`%q is null: write "" for a question that has no context`, name)
	case v.json["question"] != nil && likely < 0 && !l.mayBeQuestions:
		v.failf("%q is missing%s; %s; %s", name, describe(record.Fields), fieldHint, questionsHint)
	default:
		v.failf("%q is missing%s; %s", name, describe(record.Fields), fieldHint)
	}
}

const questionsHint = "questions with no context can run only if every system is a program (--exec) or a Python object, " +
	"which supplies the context or the answer"

// describe lists a record's names for a message, with those of the objects in its lists.
func describe(fields records.Fields) string {
	if len(fields) == 0 {
		return ""
	}
	text := " (the record has " + fields.Names()
	for _, f := range fields[:min(len(fields), 20)] {
		if first := firstObject(f.Value); len(first) > 0 {
			text += fmt.Sprintf("; the items of %.40s have %s", f.Name, first.Names())
		}
	}
	return text + ")"
}

var roles = []string{"system", "developer", "user", "assistant", "tool", "function"}

func (v *values) messages() (messages []core.Message) {
	for i, item := range v.conversation() {
		var message core.Message
		if err := message.UnmarshalJSON(item); err != nil {
			v.failf("message %d: %w", i+1, err)
		} else if !slices.Contains(roles, message.Role) {
			v.failf("message %d has the role %.40q: OpenAI's form has %s", i+1, message.Role, strings.Join(roles, ", "))
		}
		messages = append(messages, message.Tidy())
	}
	return messages
}

func (v *values) tools() json.RawMessage {
	items := v.list("tools")
	if len(items) == 0 {
		return nil
	}
	for i, item := range items {
		var tool struct {
			Type string `json:"type"`
		}
		if json.Unmarshal(item, &tool) != nil || tool.Type == "" {
			v.failf(`tool %d is not in OpenAI's form, {"type": "function", "function": {"name": …}}`, i+1)
		}
	}
	tools, _ := json.Append(nil, json.RawMessage(v.listValue("tools")), 0) // they have just been parsed
	return tools
}

// addTurns adds the user's turns. If no question or turn follows a logged conversation, its last message is the reply
// that the model is asked for again, so that message is not sent.
func (v *values) addTurns(e *core.Example) {
	turns := v.texts("turns")
	if slices.ContainsFunc(turns, func(turn string) bool { return strings.TrimSpace(turn) == "" }) {
		v.failf("turns holds an empty turn")
	}
	if len(turns) > 0 && (e.Question == "" || e.Question == turns[0]) {
		e.Question, turns = turns[0], turns[1:]
		if e.Context == e.Question {
			e.Context, e.Passages = "", nil
		}
	}
	if len(turns) > 0 {
		e.Turns = turns
	}
	last := len(e.Messages) - 1
	if last >= 0 && e.Messages[last].Role == "assistant" && e.Envelope == nil &&
		(e.Question == "" || last > 0 && e.Messages[last-1].Text() == e.Question) {
		e.Logged = &core.Logged{Reply: new(core.ReplyOf(e.Messages[last]))}
		e.Messages, last = e.Messages[:last], last-1
		if last < 0 {
			v.failf("messages holds only the assistant's turn, so there is nothing to ask")
		}
	}
	if last >= 0 && e.Messages[last].Role == "user" && e.Messages[last].Text() == e.Question {
		e.Question = ""
	}
}

func (v *values) instructions() (instructions []core.Instruction) {
	names, arguments := v.texts("instruction_id_list"), v.list("kwargs")
	if len(names) > 0 && len(arguments) > 0 && len(arguments) != len(names) {
		v.failf("kwargs has %d entries and instruction_id_list has %d: give one for each", len(arguments), len(names))
		return nil
	}
	for i, name := range names {
		instruction := core.Instruction{ID: name}
		if len(arguments) > 0 && string(arguments[i]) != "null" {
			if instruction.Args = bytes.Clone(arguments[i]); !records.IsObject(instruction.Args) {
				v.failf("each entry of kwargs must be an object, not %.40s", arguments[i])
			}
		}
		instructions = append(instructions, instruction)
	}
	return instructions
}

// addTests reads tests in the form of HumanEval or MBPP. A "test" field with no entry_point is ignored unless it defines
// a check function, because it may mean something else, such as the split that the record is in.
func (v *values) addTests(e *core.Example) {
	check, entryPoint, asserts := records.Unquote(v.json["test"]), v.label("entry_point"), v.texts("test_list")
	switch {
	case check != "" && entryPoint != "":
		e.Tests = &core.Tests{Start: e.Context, Check: v.text("test"), EntryPoint: entryPoint}
		if e.Question == "" {
			e.Question = "Complete the Python function " + entryPoint + ". Reply with all of it in one code block."
		}
	case len(asserts) > 0:
		e.Tests = &core.Tests{Asserts: asserts}
		if !shows(*e, asserts[0]) {
			extendQuestion(e, "Write Python code that passes these tests. Reply with it in one code block.\n\n"+
				strings.Join(asserts, "\n"))
		}
	case entryPoint != "":
		v.failf("entry_point needs a test, which defines check(candidate)")
	case strings.Contains(check, "def check"):
		v.failf("test needs an entry_point, the name of the function to check")
	}
}

// promptTexts returns the parts of e's first prompt.
func promptTexts(e core.Example) []string {
	texts := []string{e.Question, e.Context}
	for _, message := range e.Messages {
		texts = append(texts, message.Text())
	}
	return texts
}

func shows(e core.Example, text string) bool {
	return slices.ContainsFunc(promptTexts(e), func(part string) bool { return strings.Contains(part, text) })
}

// extendQuestion adds a paragraph to the turn whose reply is scored.
func extendQuestion(e *core.Example, paragraph string) {
	question := &e.Question
	if len(e.Turns) > 0 {
		question = &e.Turns[len(e.Turns)-1]
	}
	if *question != "" {
		*question += "\n\n"
	}
	*question += paragraph
}
