package dataset

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
)

// inEveryFormat writes one record of strings as JSON Lines, CSV and Parquet. pairs are its names and values.
func inEveryFormat(t *testing.T, pairs ...string) []string {
	var names, values []string
	record := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		names, values, record[pairs[i]] = append(names, pairs[i]), append(values, pairs[i+1]), pairs[i+1]
	}
	return []string{
		writeLocal(t, "a.jsonl", string(mustJSON(record))),
		writeLocal(t, "a.csv", csvOf(names, values)),
		writeLocal(t, "a.parquet", string(asParquet(t, mustJSON(record)))),
	}
}

func TestAnAnswerBesideAReferenceIsRefused(t *testing.T) {
	for name := range strings.FieldsSeq(`truth gt gt_answer GTAnswer answer_gt gold goldAnswer golden_answers gold_standard groundtruth
		expected expected_response ideal correct_answer true_answer y_true target label ref_answer_1 answer_key human_answer
		official-answer my_ground_truth correct desiredOutput actual_answer ref oracle`) {
		for _, path := range inEveryFormat(t, "context", "c", "question", "q", "answer", "old", name, "right") {
			if _, err := readTwice(t, path, Options{}); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), "--field answer="+name+" or") {
				t.Errorf("%s in %s: got %v", name, path, err)
			}
			if got, err := readTwice(t, path, withFields("answer="+name)); err != nil || got[0].Answers[0] != "right" {
				t.Errorf("%s in %s: got %+v, %v", name, path, got, err)
			}
		}
	}
}

func TestOtherFieldsBesideAnAnswerAreIgnored(t *testing.T) {
	for pair := range strings.FieldsSeq(`truth=a correct=true correct=0.0 is_correct=1 answer_correct=False label=1 gold_passages=p
		reference_contexts=p reference_id=7 target_language=de model_answer=b prediction=b actual_output=b incorrect_answers=b
		answer_type=span solution=b preference=b truthfulness=high topic_label=sport length=3`) {
		name, value, _ := strings.Cut(pair, "=")
		for _, path := range inEveryFormat(t, "context", "c", "question", "q", "answer", "a", name, value) {
			if got, err := readTwice(t, path, Options{}); err != nil || got[0].Answers[0] != "a" {
				t.Errorf("%s in %s: got %+v, %v", pair, path, got, err)
			}
		}
	}
}

func TestAQuestionUnderAnotherNameIsRefused(t *testing.T) {
	for _, name := range []string{"query", "user_input", "questionText"} {
		for _, path := range inEveryFormat(t, "context", "c", name, "Why?") {
			if _, err := readTwice(t, path, Options{}); !strings.Contains(fmt.Sprint(err), "--field question="+name) {
				t.Errorf("%s in %s: got %v", name, path, err)
			}
		}
	}
	if _, err := readTwice(t, writeLocal(t, "a.jsonl", `{"context":"It sank. Why?","query":"Why?"}`), Options{}); err != nil {
		t.Errorf("a context that holds its question: %v", err)
	}
}

func TestRecordsUnderAnyKey(t *testing.T) {
	const list = `[{"id":"a","query":"q","gold":"x","passages":[{"doc_id":"d","text":"c"}]},
		{"id":"b","query":"r","gold":"y","passages":[{"doc_id":"d","text":"c"}]}]`
	fields := withFields("question=query answer=gold context=passages.text")
	want, err := readTwice(t, writeLocal(t, "a.json", list), fields)
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range []string{
		`{"results":%s}`, `{"test":%s}`, `{"dataset":%s}`, `{"answers":%s}`, `{"conversations":%s}`, `{"data":{"rows":%s}}`,
		`{"id":7,"models":[{"name":"m"}],"data":[],"Examples":%s,"totals":{"n":2}}`,
	} {
		got, err := readTwice(t, writeLocal(t, "a.json", fmt.Sprintf(document, list)), fields)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", document, err, diff)
		}
	}
	if _, err := readTwice(t, writeLocal(t, "a.json", `{"train":`+list+`,"dev":`+list+`}`), fields); !strings.Contains(fmt.Sprint(err), "(train, dev)") {
		t.Errorf("two lists: got %v", err)
	}
	if _, err := readTwice(t, writeLocal(t, "a.json", `{"results":`+list+`}`), Options{}); !strings.Contains(fmt.Sprint(err), "id, query, gold, passages") {
		t.Errorf("without --field: got %v", err)
	}
}

func TestQuestionsUnderAnyKeyShareAContext(t *testing.T) {
	const record = `{"context":"c","questions":[{"question":"q","answer":"a"},{"question":"r","answer":"b"}]%s}`
	got, err := readTwice(t, writeLocal(t, "a.json", fmt.Sprintf(record, "")), Options{})
	if err != nil || len(got) != 2 || got[1].Context != "c" || got[1].Question != "r" || got[1].Group != got[0].Group || got[0].Group == "" {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err = readTwice(t, writeLocal(t, "a.json", fmt.Sprintf(record, `,"answer":"a summary"`)), Options{}); err != nil || len(got) != 1 {
		t.Errorf("with an answer of its own: got %+v, %v", got, err)
	}
}

func TestAFileOfQuestions(t *testing.T) {
	read := func(path, fields string) (examples []core.Example, onlyQuestions bool, err error) {
		o := withFields(fields)
		o.OnlyQuestions = func() { onlyQuestions = true }
		examples, err = readTwice(t, path, o)
		return examples, onlyQuestions, err
	}
	for _, c := range []struct{ name, fields, refusal string }{
		{"source", "", ""}, {"reference_contexts", "", ""}, {"doc_id", "", ""}, {"context", "context=", ""}, {"docs", "context=", ""},
		{"retrievedChunks", "", "--field context=retrievedChunks"}, {"passage", "", "--field context=passage"},
		{"source", "context=body", `"body" is missing`},
	} {
		for _, path := range inEveryFormat(t, "question", "q", "answer", "a", c.name, "text") {
			got, onlyQuestions, err := read(path, c.fields)
			if c.refusal == "" && (err != nil || !onlyQuestions || got[0].Context != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("%v in %s: got %+v, %v, %v", c, path, got, onlyQuestions, err)
			}
			if _, err := readTwice(t, path, withFields(c.fields)); !errors.Is(err, core.ErrBadInput) {
				t.Errorf("%v in %s, for systems that need a context: got %v", c, path, err)
			}
		}
	}
	const with, without = `{"context":"c","question":"q"}` + "\n", `{"question":"r"}` + "\n"
	for _, text := range []string{with + without, without + with} {
		if _, _, err := read(writeLocal(t, "a.jsonl", text), ""); !strings.Contains(fmt.Sprint(err), "line 2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
