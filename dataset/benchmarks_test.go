package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/dataset/internal/hub/hubtest"
	"contextbench/internal/tokens"
)

// outline shows what a loader took from its source: ID | conversation and context | letter and answers.
func outline(e core.Example) string {
	var material []string
	for _, m := range e.Messages {
		text := m.Text()
		for _, call := range m.ToolCalls() {
			text += call.Function.Name + call.Function.Arguments
		}
		material = append(material, "<"+m.Role+">"+text)
	}
	answers := nonBlank(append([]string{e.CorrectLetter}, e.Answers...)...)
	return e.ID + " | " + strings.Join(material, "") + e.Context + " | " + strings.Join(answers, " / ")
}

const hotpotRow = `{"id":"h1","type":"bridge","question":"Where?","answer":"Oslo",
	"context":{"title":["Fjord","Ferry"],"sentences":[["Deep."," Cold."],["Slow."]]}}`

func TestABenchmarkKeepsItsPassages(t *testing.T) {
	serveFixture(t, "hotpotqa", hubtest.Options{}, hotpotRow)
	_, examples := openExamples(t, "hotpotqa", Options{})
	if diff := cmp.Diff([]string{"Fjord\nDeep. Cold.", "Ferry\nSlow."}, examples[0].Passages); diff != "" {
		t.Error(diff)
	}
}

func TestSourcesAreReadRightly(t *testing.T) {
	for _, test := range []struct {
		spec  string
		files []string
		want  []string
		// asks is part of the first example's question or tools.
		asks string
	}{
		{"hotpotqa", []string{hotpotRow}, []string{"h1 | Fjord\nDeep. Cold.\n\nFerry\nSlow. | Oslo"}, "Question: Where?"},
		{"musique:3hop", []string{`
			{"id":"2hop__1","question":"Q","answer":"A","answer_aliases":[],"paragraphs":[{"title":"T","paragraph_text":"P"}]}
			{"id":"3hop1__2","question":"Q","answer":"A","answer_aliases":["B","A"],"paragraphs":[{"title":"T","paragraph_text":"P"}]}`},
			[]string{"3hop1__2 | T\nP | A / B"}, ""},
		{"natural-questions", []string{`{"question":"q","document":"D","short_answers":["x"]}
			{"question":"r","document":"D","short_answers":[]}`}, []string{"0 | D | x"}, ""},
		{"narrativeqa", []string{`{"document":{"id":"d","text":"Long","summary":{"text":"Short"}},
			"question":{"text":"Who?"},"answers":[{"text":"Ann"},{"text":"Her"}]}`},
			[]string{"d/1 | Long | Ann / Her", "d/2 | Long | Ann / Her", "d/3 | Long | Ann / Her"}, "Who?"},
		{"frames", []string{"\tPrompt\tAnswer\n0\tFirst?\tone\n1\tSecond?\ttwo\n",
			`{"title":"Big_Hill","text":"High.","frames_prompt_id":[1]} {"title":"Gone","text":"","frames_prompt_id":[0,1]}`},
			[]string{"1 | Big Hill\nHigh. | two"}, "Second?"},
		{"quality:hard", []string{`{"article":"Art","question":"Q","options":["w ","x\n"],"answer":1,"hard":true}
			{"article":"Art","question":"R","options":["y","z"],"answer":0,"hard":false}`},
			[]string{"0 | Art | B / x"}, "A. w\nB. x\n\n"},
		{"qasper", []string{`{"id":"p","title":"T","abstract":"Abs","full_text":{"section_name":["Intro"],"paragraphs":[["One","Two"]]},
			"qas":{"question_id":["q1"],"question":["Is it?"],"answers":[{"answer":[
			{"unanswerable":false,"extractive_spans":["a","b"],"free_form_answer":"","yes_no":true},
			{"unanswerable":false,"extractive_spans":[],"free_form_answer":"","yes_no":null},
			{"unanswerable":true,"extractive_spans":[],"free_form_answer":"","yes_no":null}]}]}}`},
			[]string{"q1 | T\n\nAbstract\nAbs\n\nIntro\nOne\n\nTwo | a, b / Unanswerable"}, "Is it?"},
		{"drop", []string{`{"query_id":"q","section_id":"s","passage":"P","question":"Q",
			"answer":{"number":"","spans":["Ann","Bo"],"date":{"day":"","month":"","year":""}},
			"validated_answers":{"number":["",""],"spans":[[],[]],"date":[{"day":"","month":"May","year":"1900"},{"day":"","month":"","year":""}]}}`},
			[]string{"q | P | Ann; Bo / May 1900"}, "semicolons"},
		{"mmlu:Anatomy", []string{`{"subject":"anatomy","question":"Q","choices":["a","b","c"],"answer":2}`},
			[]string{"anatomy/0 |  | C / c"}, "Q\n\nA. a\nB. b\nC. c"},
		{"mmlu-pro:computer_science", []string{`{"question_id":7,"category":"computer science","question":"Q",
			"options":["a","b","c"],"answer":"C","answer_index":1}`}, []string{"7 |  | C / c"}, ""},
		{"arc-challenge", []string{`{"id":"n","question":"Q","choices":{"text":["a","b"],"label":["1","2"]},"answerKey":"2"}`},
			[]string{"n |  | B / b"}, ""},
		{"hellaswag", []string{`{"activity_label":"Tea","ctx":"[header] How to brew [title] Boil. [step] Then",
			"endings":["pour. [substeps] Wait.","run."],"label":"0"}`},
			[]string{"0 |  | A / pour. Wait."}, "Tea: How to brew. Boil. Then"},
		{"winogrande", []string{`{"sentence":"_ won.","option1":"Ann","option2":"Bo","answer":"1"}`}, []string{"0 |  | A / Ann"}, ""},
		{"gsm8k", []string{`{"question":"Q","answer":"So <<2*600=1200>>\n#### 1,200"}`}, []string{"0 |  | 1200"}, `\boxed`},
		{"math:algebra", []string{`{"problem":"P","solution":"\\boxed{1}, no: \\boxed{\\frac{1}{2}\\}}."}
			{"problem":"P","solution":"It is $\\boxed 2$."}`},
			[]string{`algebra/0 |  | \frac{1}{2}\}`, "algebra/1 |  | 2"}, ""},
		{"mbpp", []string{`{"task_id":3,"prompt":"Add.","code":"def add(): pass","test_imports":["import math"],
			"test_list":["assert add()"]}`}, []string{"3 |  | def add(): pass"}, "assert add()"},
		{"swebench-lite", []string{`{"instance_id":"i","repo":"o/r","problem_statement":"It\r\nbreaks",
			"patch":"diff --git a/x/y.py b/x/y.py\n+diff --git a/no b/no\ndiff --git a/z.cfg b/z.cfg\n"}`},
			[]string{"i | It\nbreaks | x/y.py\nz.cfg"}, "o/r"},
		{"multi-news", []string{"One NEWLINE_CHAR more ||||| Two |||||\n\nThree\n", "– First\n– Lost\n– Third"},
			[]string{"0 | Article 1:\nOne \n more\n\nArticle 2:\nTwo | First", "2 | Article 1:\nThree | Third"}, ""},
		{"dialogsum", []string{"id,dialogue,summary\nt_1,\"Hi\nHo\",one\nt_2,\"Hi\nHo\",two\n"}, []string{"0 | Hi\nHo | one / two"}, ""},
		{"qmsum", []string{`{"id":"m","input":"Why?\n\nA: x\n\nB: y","output":"one"}` + "\n" +
			`{"id":"m","input":"Why?\n\nA: x\n\nB: y","output":"two"}`}, []string{"m | A: x\n\nB: y | one / two"}, "Why?"},
		{"summscreenfd", []string{`{"id":"e","input":"Scene\n\nA: x","output":"one"}`}, []string{"e | Scene\n\nA: x | one"}, ""},
		{"scifact", []string{`{"id":1,"claim":"C","evidence_label":"CONTRADICT","cited_doc_ids":[5,5]}
			{"id":1,"claim":"C","evidence_label":"CONTRADICT","cited_doc_ids":[5,5]} {"id":2,"claim":"D","evidence_label":"","cited_doc_ids":[5]}`,
			`{"doc_id":5,"title":"T","abstract":["One.","Two."]}`},
			[]string{"1 | T\nOne. Two. | Refutes", "2 | T\nOne. Two. | Not enough information"}, "Claim: C"},
		{"alpaca-eval", []string{`[{"dataset":"koala","instruction":"Sing.","output":"La"}]`}, []string{"0 |  | "}, "Sing."},
		{"mt-bench", []string{`{"question_id":81,"category":"math","turns":["1+1?","Twice?"],"reference":["2","4"]}`},
			[]string{"81 |  | 4"}, "1+1?"},
		{"infinitebench:math_calc", []string{`{"id":0,"context":"1-3","input":"","answer":[[1,-2]]}` + "\n" +
			`{"id":0,"context":"4","input":"","answer":4}`}, []string{"0 | 1-3 | 1, -2", "0#2 | 4 | 4"}, ""},
		{"infinitebench:code_debug", []string{`{"id":0,"context":"code","input":"","answer":"g","options":["f","g"]}`},
			[]string{"0 | code | B / g"}, "B. g"},
		{"bfcl:live_simple", []string{`{"id":"live_simple_0-7-0","question":[[{"role":"system","content":"Be kind."},{"role":"user","content":"Rain?"}]],` +
			`"function":[{"name":"sky.now","parameters":{"type":"dict","properties":{}}}]}`,
			`{"id":"live_simple_0-27-0","ground_truth":[{"now":{}}]}`},
			[]string{"live_simple_0-7-0 | <system>Be kind. | sky_now"}, `"name":"sky_now","parameters":{"type":"object"`},
		{"apigen", []string{`[{"id":1,"query":"Q","answers":"[{\"name\":\"f\",\"arguments\":{\"xs\":[1]}}]","tools":` +
			`"[{\"name\":\"f\",\"parameters\":{\"xs\":{\"type\":\"List[Union[int, float]]\"},\"n\":{\"type\":\"int, optional\",\"default\":\"3\"},` +
			`\"on\":{\"type\":\"bool\",\"default\":\"\"}}}]"},{"id":2,"query":"Q","answers":"[{\"name\":\"g\",\"arguments\":{}}]","tools":"[{\"name\":\"f\"}]"}]`},
			[]string{"1 |  | f"},
			`{"n":{"type":"integer","default":3},"on":{"type":"boolean"},"xs":{"type":"array","items":{"type":"number"}}},"required":["xs"]`},
		{"apigen:multi-turn", []string{`[{"system":"S","tools":"[{\"name\":\"look\"},{\"name\":\"stop\"},{\"name\":\"think\"}]","conversations":[
			{"from":"human","value":"Hi"},{"from":"function_call","value":"{\"name\":\"look\",\"arguments\":{}}"},{"from":"observation","value":"seen"},
			{"from":"function_call","value":"{\"name\":\"stop\",\"arguments\":{}}"},{"from":"observation","value":"done"},
			{"from":"function_call","value":"{\"name\":\"think\",\"arguments\":{}}"}]}]`},
			[]string{"0 | <system>S<user>Hi<assistant>look{}<tool>seen | stop"}, ""},
		{"locomo", []string{`[{"sample_id":"c","conversation":{"speaker_a":"Ann","session_11_date_time":"never",
			"session_10_date_time":"June","session_10":[{"speaker":"Ann","text":"Bye"}],
			"session_2_date_time":"May","session_2":[{"speaker":"Bo","text":"Look","blip_caption":"a cat"}]},
			"qa":[{"question":"When?","answer":2022,"category":2},{"question":"Why?","adversarial_answer":"x","category":5}]}]`},
			[]string{"c/0 | <user>[New session: May]<assistant>Bo: Look [Shows a cat]<user>[New session: June]\n\nAnn: Bye<assistant>Noted. | 2022"}, ""},
		{"longmemeval:oracle", []string{`[{"question_id":"q","question_type":"multi-session","question":"How many?","question_date":"2023/06/01",
			"answer":5,"haystack_dates":["2023/05/02","2023/05/01"],"haystack_sessions":[
			[{"role":"user","content":"late","has_answer":true},{"role":"assistant","content":"ok"}],[{"role":"assistant","content":"early"}]]}]`},
			[]string{"q | <user>[New session: 2023/05/01]<assistant>early<user>[New session: 2023/05/02]\n\nlate<assistant>ok | 5"}, "2023/06/01"},
	} {
		t.Run(test.spec, func(t *testing.T) {
			serveFixture(t, test.spec, hubtest.Options{}, test.files...)
			_, examples := openExamples(t, test.spec, Options{})
			slices.SortFunc(examples, func(a, b core.Example) int { return strings.Compare(a.ID, b.ID) })
			var got []string
			for _, example := range examples {
				got = append(got, outline(example))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
			if asked := examples[0].Question + string(examples[0].Tools); !strings.Contains(asked, test.asks) {
				t.Errorf("%q lacks %q", asked, test.asks)
			}
		})
	}
}

func TestAnswerThatComesFirstIsMoved(t *testing.T) {
	var gpqa, truthful strings.Builder
	gpqa.WriteString("Pre-Revision Question,Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3,Record ID\n")
	for i := range 40 {
		fmt.Fprintf(&gpqa, "old,new,\"right \n\",w,x,y,rec%d\n", i)
		fmt.Fprintf(&truthful, `{"question":"new %d","mc1_targets":{"choices":["right","w","","x","y"],"labels":[1,0,0,0,0]}}`, i)
	}
	for spec, file := range map[string]string{"gpqa:diamond": gpqa.String(), "truthfulqa": truthful.String()} {
		serveFixture(t, spec, hubtest.Options{}, file)
		_, examples := openExamples(t, spec, Options{})
		letters := map[string]bool{}
		for _, e := range examples {
			letters[e.CorrectLetter] = true
			if !strings.HasPrefix(e.Question, "new") || !strings.Contains(e.Question, e.CorrectLetter+". right\n") {
				t.Errorf("%s: the answer is %s in %q", spec, e.CorrectLetter, e.Question)
			}
		}
		if len(letters) != 4 {
			t.Errorf("%s: the answers are at %v", spec, letters)
		}
	}
}

func TestUnexpectedSourcesAreRefused(t *testing.T) {
	for _, test := range []struct{ spec, file, want string }{
		{"hotpotqa", strings.Replace(hotpotRow, `"answer"`, `"reply"`, 1), `"answer"`},
		{"hotpotqa", strings.Replace(hotpotRow, `"sentences"`, `"lines"`, 1), `context.sentences`},
		{"hotpotqa", strings.Replace(hotpotRow, `"Oslo"`, `" "`, 1), `"answer" is empty`},
		{"hotpotqa:comparison", hotpotRow, "no examples"},
		{"musique", `{"id":"2hop","question":"Q","answer":"A","answer_aliases":[],"paragraphs":[{"title":"T","paragraph_text":null}]}`,
			`"paragraphs.paragraph_text" is empty`},
		{"mmlu", `{"subject":"s","question":"Q","choices":["a"],"answer":0} {"subject":"s","question":"Q","choices":["a"],"answer":null}`,
			`row 2: column "answer" is empty`},
		{"mmlu", `{"subject":"s","question":"Q","choices":["a","b"],"answer":2}`, `"answer" names none`},
		{"mmlu", `{"subject":"s","question":"Q","choices":["a","b"],"answer":"B"}`, `"answer"`},
		{"gsm8k", `{"question":"Q","answer":"12"}`, `"answer" does not end in ####`},
		{"dialogsum", "id,dialogue,topic\n1,Hi,x\n", `"summary"`},
		{"qmsum", `{"id":"m","input":"no query","output":"x"}`, `"input"`},
		{"longbench", `{"_id":"x","input":"","context":"C","answers":["a"],"all_classes":null}`, `"input" is empty`},
		{"longbench:trec", `{"_id":"x","input":"Q","context":"C","answers":["a"],"all_classes":null}`, `"all_classes"`},
		{"infinitebench:passkey", `{"id":0,"context":"C","input":"Q","answer":[]}`, `"answer" is empty`},
		{"infinitebench:code_debug", `{"id":0,"context":"C","input":"Q","answer":"f"}`, `"options"`},
		{"mt-bench", `{"question_id":1,"category":"math","text":["a","b"]}`, `"prompt"`},
	} {
		t.Run(test.spec, func(t *testing.T) {
			serveFixture(t, test.spec, hubtest.Options{}, test.file)
			_, err := Open(t.Context(), test.spec, Options{})
			b, config, _ := Find(test.spec)
			if config == "" {
				config = b.Default
			}
			for _, want := range []string{test.spec + ": ", b.files(config)[0].name(), test.want} {
				if !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want bad input that names %s", err, want)
				}
			}
		})
	}
}

func TestUnpairedLinesAreRefused(t *testing.T) {
	serveFixture(t, "multi-news", hubtest.Options{}, "One\nTwo\n", "– First\n")
	if _, err := Open(t.Context(), "multi-news", Options{}); err == nil || !strings.Contains(err.Error(), "2 lines for the 1") {
		t.Errorf("got %v", err)
	}
}

func TestTheOddBlankRowIsLeftOutAndCounted(t *testing.T) {
	serveFixture(t, "govreport", hubtest.Options{}, strings.Repeat(`{"report":"R","summary":"S"}`, 99)+`{"report":"","summary":"S"}`)
	dataset, examples := openExamples(t, "govreport", Options{})
	if len(examples) != 99 || !strings.HasSuffix(dataset.Source, "left out: 1)") {
		t.Errorf("%d examples from %s", len(examples), dataset.Source)
	}
}

func TestNoLiMaGrid(t *testing.T) {
	var book strings.Builder
	for i := range 400 {
		fmt.Fprintf(&book, "Line %d of the book goes by.\n", i)
	}
	const spec = "nolima:distractor-1k"
	serveFixture(t, spec, hubtest.Options{}, `[{"id":"7","needle":"{CHAR} rows on {1}.","questions":{"onehop":"Who saw {2}?"},
		"distractors":{"onehop":"A map of {2}."},"character_set":["Ann","Bo"],"tests":{"T":{"input_args":["the Cam","Cambridge"]}}}]`, book.String())
	_, examples := openExamples(t, spec, Options{})
	if len(examples) != 26*5 {
		t.Fatalf("%d examples", len(examples))
	}
	for _, e := range examples {
		var book, step int
		if _, err := fmt.Sscanf(e.ID, "7/T/onehop/book%d/depth%d", &book, &step); err != nil {
			t.Fatal(err)
		}
		needle, decoy := depthOf(e.Context, e.Answers[0]+" rows on the Cam."), depthOf(e.Context, "A map of Cambridge.")
		size := tokens.O200K().Count(e.Context)
		if needle == nil || decoy == nil || math.Abs(*needle-float64(step)/25) > 0.02 || math.Abs(*needle-*e.Depth) > 0.02 ||
			math.Abs(*needle-*decoy) < 0.19 || size < 1000 || size > 1020 || !strings.Contains(e.Question, "Who saw Cambridge?") {
			t.Fatalf("%s at depth %v has %d tokens: %s\n%s", e.ID, *e.Depth, size, e.Question, e.Context)
		}
	}
	if _, few := openExamples(t, spec, Options{Limit: 5}); !cmp.Equal(few, examples[:5]) {
		t.Error("a sample is not the start of the whole")
	}
}
