package dataset

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	cb "contextbench"
	"contextbench/dataset/internal/hub/hubtest"
	"contextbench/dataset/internal/records"
	"contextbench/evaluator"
	"contextbench/internal/need"
)

var everyRow = flag.Bool("every-row", false, "score all of the reference data, and not a sample of it")

// mirrored lists every published benchmark, and a config of each kind that the reference data has files for.
func mirrored() []string {
	specs := strings.Fields(`hotpotqa:comparison musique:3hop narrativeqa:summary quality:hard mmlu:anatomy
		mmlu-pro:computer_science gpqa:gpqa_main math:all math:geometry mgsm:de mgsm:ja mbpp:full alpaca-eval:koala
		mt-bench:math longbench-v2:hard nolima:250 nolima:16k nolima:hard nolima:direct-1k nolima:distractor-2k
		bfcl:simple bfcl:live_multiple apigen:multi-turn longmemeval:oracle`)
	for _, b := range Catalog() {
		if b.generate == nil {
			specs = append(specs, b.Name)
		}
		if slices.Contains([]string{"longbench", "infinitebench", "bbh", "locomo"}, b.Name) {
			for _, config := range b.Configs {
				if config != b.Default {
					specs = append(specs, b.Name+":"+config)
				}
			}
		}
	}
	return specs
}

// serveMirror serves the reference data. That has Natural Questions only under its name on main, so the same rows
// stand in for the Hub's conversion.
func serveMirror(t *testing.T) {
	const repo = "/datasets/lighteval/natural_questions_clean/resolve/"
	hubtest.Serve(t, need.Shared(t, "hub"), hubtest.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == repo+"refs/convert/parquet/default/validation/0000.parquet" {
				r.URL.Path, r.URL.RawPath = repo+"main/data/validation-00000-of-00001-1a904bb70f827e8a.parquet", ""
			}
			next.ServeHTTP(w, r)
		})
	}})
}

func openExamples(t *testing.T, spec string, o Options) (cb.Dataset, []cb.Example) {
	t.Helper()
	dataset, err := Open(t.Context(), spec, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dataset.Close() })
	var examples []cb.Example
	for example, err := range dataset.Examples {
		if err != nil {
			t.Fatal(err)
		}
		examples = append(examples, example)
	}
	return dataset, examples
}

// goldReply gives the reference in the form that the prompt asks for.
func goldReply(t *testing.T, example cb.Example) cb.Reply {
	text := example.CorrectLetter
	switch {
	case example.Calls != nil:
		return cb.Reply{ToolCalls: goldCalls(t, example)}
	case example.Tests != nil:
		text = pythonBlock(example.Answers[0])
	case text == "" && len(example.Answers) > 0:
		text = example.Answers[0]
	}
	if strings.Contains(example.Question, `\boxed{}`) {
		text = `\boxed{` + text + `}`
	} else if strings.Contains(example.Question, `"Answer: <`) {
		text = "Let me think.\nAnswer: " + text
	}
	return cb.Reply{Text: text}
}

func goldCalls(t *testing.T, example cb.Example) (calls []cb.ToolCall) {
	var expected []expectedCall
	if err := json.Unmarshal(example.Calls.GroundTruth, &expected); err != nil {
		t.Error(err)
	}
	for _, call := range expected {
		for name, parameters := range call {
			if name = strings.ReplaceAll(name, ".", "_"); len(example.Answers) == 1 {
				name = example.Answers[0]
			}
			arguments := string(firstAccepted(mustJSON(parameters)))
			calls = append(calls, cb.ToolCall{Function: cb.FunctionCall{Name: name, Arguments: arguments}})
		}
	}
	return calls
}

// firstAccepted turns each object that lists accepted values into one with the first of them.
func firstAccepted(value json.RawMessage) json.RawMessage {
	var list []json.RawMessage
	var options map[string][]json.RawMessage
	switch {
	case value[0] == '[' && json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			list[i] = firstAccepted(item)
		}
		return mustJSON(list)
	case value[0] == '{' && json.Unmarshal(value, &options) == nil:
		object := map[string]json.RawMessage{}
		for key, accepted := range options {
			if i := slices.IndexFunc(accepted, func(v json.RawMessage) bool { return string(v) != `""` }); i >= 0 {
				object[key] = firstAccepted(accepted[i])
			}
		}
		return mustJSON(object)
	}
	return value
}

func TestGoldScoresOneAndNonsenseNothing(t *testing.T) {
	serveMirror(t)
	code := &evaluator.Code{}
	for _, spec := range mirrored() {
		t.Run(spec, func(t *testing.T) {
			limit, evaluators := 5, []cb.Evaluator{evaluator.AnswerQuality{}, evaluator.MultipleChoice{}, evaluator.IFEval{},
				evaluator.FunctionCalls{}, cb.OnDemand(evaluator.Math{}), cb.OnDemand(evaluator.Summarization{}),
				cb.OnDemand(evaluator.NLI{}), cb.OnDemand(code)}
			if b, _, _ := Find(spec); b.MainScore == "pass_at_1" {
				if limit = 3; code.Prepare(t.Context()) != nil {
					need.Missing(t, "needs Python and a sandbox")
				}
			}
			if *everyRow {
				limit = 0
			}
			dataset, examples := openExamples(t, spec, Options{Limit: limit})
			checkPromptsGiveNothingAway(t, spec, examples)
			byID := map[string]cb.Example{}
			for _, example := range examples {
				byID[example.ID] = example
			}
			gold := cb.SystemFunc("gold", func(_ context.Context, request cb.Request) (cb.Reply, error) {
				return goldReply(t, byID[request.ExampleID]), nil
			})
			nonsense := cb.SystemFunc("nonsense", func(context.Context, cb.Request) (cb.Reply, error) {
				return cb.Reply{Text: "ZZQJ_WVWV_QQKZ"}, nil
			})
			result, err := cb.Evaluate(t.Context(), cb.Run{Systems: []cb.System{gold, nonsense},
				Datasets: []cb.Dataset{dataset}, Evaluators: evaluators})
			if err != nil || len(result.Rows) != 2*len(examples) {
				t.Fatalf("%d examples gave the error %v, or not two rows each", len(examples), err)
			}
			for _, row := range result.Rows {
				checkScore(t, spec, byID[row.ExampleID], row)
			}
		})
	}
}

func checkScore(t *testing.T, spec string, example cb.Example, row cb.Row) {
	b, config, _ := Find(spec)
	score, scored := row.Scores[row.ScoreField]
	least := 1.0
	if b.Name == "dialogsum" {
		least = 1.0 / 3 // the mean is over three different references
	}
	switch {
	case slices.Equal(example.MainScores, []string{"judge_score"}), b.Name == "bfcl" && example.Calls == nil:
		if scored {
			t.Errorf("%s has the main score %s, and should have none", example.ID, row.ScoreField)
		}
	case !scored:
		t.Errorf("%s has no main score: %+v", example.ID, row)
	case config == "" && !strings.HasSuffix(b.MainScore, row.ScoreField):
		t.Errorf("the main score is %s, and the catalog says %s", row.ScoreField, b.MainScore)
	case b.Name == "ifeval": // it has no gold reply, and nonsense has no comma
	case row.System == "gold" && score < least, row.System == "nonsense" && score > 0.05:
		t.Errorf("%s: %s scores %s = %v for %.300q", example.ID, row.System, row.ScoreField, score, row.Response)
	}
}

// telling lists the columns that hold an answer, or say where it is, and that the prompt does not quote by nature.
var telling = map[string][]string{
	"gsm8k": {"answer"}, "math": {"solution"}, "humaneval": {"canonical_solution", "test"}, "mbpp": {"code"},
	"swebench": {"patch", "test_patch", "hints_text"}, "swebench-lite": {"patch", "test_patch", "hints_text"},
	"swebench-verified": {"patch", "test_patch", "hints_text"}, "alpaca-eval": {"output"},
	"mt-bench": {"reference"}, "dialogsum": {"summary"}, "meetingbank": {"summary"}, "govreport": {"summary"},
	"qmsum": {"output"}, "summscreenfd": {"output"}, "apigen": {"answers"},
	"locomo": {"event_summary", "observation", "session_summary"}, "longmemeval": {"answer_session_ids"},
}

func checkPromptsGiveNothingAway(t *testing.T, spec string, examples []cb.Example) {
	secrets := []string{"has_answer", "is_supporting", "supporting_facts", "ground_truth"}
	b, config, _ := Find(spec)
	if config == "" {
		secrets = append(secrets, tellingTexts(t, b)...)
	}
	for _, e := range examples {
		texts := append([]string{string(e.Tools)}, e.Turns...)
		for _, message := range (cb.Request{Context: e.Context, History: e.Messages, Question: e.Question}).Messages() {
			texts = append(texts, message.Text())
		}
		prompt := strings.Join(texts, "\n")
		for _, secret := range secrets {
			if strings.Contains(prompt, secret) {
				t.Errorf("the prompt of %s holds %.200q", e.ID, secret)
			}
		}
		if config == "" && e.Gated != b.Gated {
			t.Errorf("%s is gated %v, against the catalog", e.ID, e.Gated)
		}
	}
}

// tellingTexts reads the texts in a benchmark's telling columns, but for those short enough to occur by chance.
func tellingTexts(t *testing.T, b Benchmark) (texts []string) {
	if telling[b.Name] == nil {
		return nil
	}
	var collect func(any)
	collect = func(value any) {
		switch value := value.(type) {
		case string:
			if len(value) >= 48 || strings.HasPrefix(value, "answer_") {
				texts = append(texts, strings.TrimSpace(value))
			}
		case []any:
			for _, item := range value {
				collect(item)
			}
		case map[string]any:
			collect(slices.Collect(maps.Values(value)))
		}
	}
	l := &loader{files: b.files(b.Default)}
	if _, err := fetch(t.Context(), l.files, Options{}); err != nil {
		t.Fatal(err)
	}
	l.open(l.files[0], func(content io.Reader) {
		for record, err := range records.All(l.file.name(), content, nil) {
			l.fail(err)
			for _, field := range record.Fields {
				if value := new(any); slices.Contains(telling[b.Name], field.Name) {
					l.fail(json.Unmarshal(field.Value, value))
					collect(*value)
				}
			}
		}
	})
	if l.err != nil || len(texts) == 0 {
		t.Fatalf("read %d telling texts: %v", len(texts), l.err)
	}
	return texts
}

func TestMirrorIsReadWhole(t *testing.T) {
	serveMirror(t)
	for spec, want := range map[string]int{"hotpotqa": 198, "musique": 30, "narrativeqa": 5, "triviaqa": 6, "frames": 4,
		"natural-questions": 9, "quality": 24, "qasper": 17, "drop": 23, "multi-news": 10, "dialogsum": 10, "scifact": 4,
		"mmlu": 171, "mmlu-pro": 147, "arc-challenge": 107, "truthfulqa": 817, "hellaswag": 180, "winogrande": 1267,
		"gsm8k": 1319, "math:all": 35, "bbh:ruin_names": 250, "ifeval": 541, "mt-bench": 80, "bfcl": 368, "apigen": 5,
		"locomo:all": 304, "longmemeval": 5} {
		dataset, examples := openExamples(t, spec, Options{})
		if len(examples) != want || strings.Contains(dataset.Source, "flawed") {
			t.Errorf("%s has %d examples from %s, want %d", spec, len(examples), dataset.Source, want)
		}
	}
}
