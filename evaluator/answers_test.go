package evaluator_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/evaluator/benchmark"
)

func accepting(answers ...string) core.Example { return core.Example{Answers: answers} }

func calling(nameAndArguments ...string) core.Reply {
	var reply core.Reply
	for _, call := range nameAndArguments {
		name, arguments, _ := strings.Cut(call, " ")
		reply.ToolCalls = append(reply.ToolCalls, core.ToolCall{Function: core.FunctionCall{Name: name, Arguments: arguments}})
	}
	return reply
}

func TestScoresOfText(t *testing.T) {
	type values = map[string]float64
	spans := core.Example{Detail: json.RawMessage(`[[""], ["Ada Byron", "12 men"]]`)}
	for _, c := range []struct {
		evaluator core.Evaluator
		example   core.Example
		reply     string
		want      values
	}{
		{evaluator.AnswerQuality{}, accepting(" ", "old red barn"), "a red barn", values{"f1": 0.8, "recall": 2.0 / 3, "contains": 0}},
		{evaluator.AnswerQuality{}, accepting("no"), "I cannot say", values{"contains": 0}},
		{evaluator.AnswerQuality{}, accepting("A"), "", values{"exact_match": 0, "contains": 0}},
		{evaluator.AnswerQuality{}, accepting(") ]"), "] )", values{"exact_match": 0, "contains": 0}},
		{evaluator.AnswerQuality{}, accepting("yes"), "yes it is", values{"f1": 0.5}},
		{evaluator.AnswerQuality{}, accepting("O'Neil-Smith, 1914-18"), "«O’Neil‑Smith, 1914–18»…", values{"exact_match": 1}},
		{evaluator.AnswerQuality{}, accepting("café 24"), "cafe\u0301\u202f２４", values{"exact_match": 1}},
		{evaluator.AnswerQuality{}, accepting("A"), "“A”", values{"exact_match": 1}},
		{evaluator.AnswerQuality{}, accepting("ONeil"), "Ask O’Neil.", values{"contains": 1}},
		{evaluator.AnswerQuality{}, accepting("北京大学"), "是北京大学。", values{"f1": 8.0 / 9, "exact_match": 0}},
		{evaluator.AnswerQuality{Rules: evaluator.SQuAD}, accepting("Miller's"), "Miller’s", values{"f1": 0}},
		{evaluator.AnswerQuality{Rules: evaluator.HotpotQA}, accepting("yes"), "yes it is", values{"f1": 0, "contains": 1}},
		{evaluator.AnswerQuality{Rules: evaluator.HotpotQA}, accepting("yes"), "Yes.", values{"f1": 1}},
		{evaluator.AnswerQuality{Rules: evaluator.TriviaQA}, accepting("jean luc o neil"), "Jean-Luc O’Neil", values{"exact_match": 1}},
		{evaluator.AnswerQuality{Rules: evaluator.Characters}, accepting("北京大学"), "北京。", values{"f1": 2.0 / 3}},

		{evaluator.DROP{}, spans, "12.0 men; Ada Byron", values{"f1": 1, "exact_match": 1}},
		{evaluator.DROP{}, spans, "1. Ada Byron\n2. 13 men", values{"f1": 0.5, "exact_match": 0}},
		{evaluator.DROP{}, spans, `["Byron", "12 men", "Kent"]`, values{"f1": 0.56}},
		{evaluator.DROP{}, spans, "Ada Byron, 12 men", values{"f1": 0.33}},
		{evaluator.DROP{}, accepting("A"), "", values{"f1": 0, "exact_match": 0}},
		{evaluator.DROP{}, accepting("1200"), "1,200", values{"f1": 1, "exact_match": 1}},

		{evaluator.Summarization{}, accepting("dogs barked", "cats"), "dog barking", values{"rouge_l_f1": 1, "rouge_2_f1": 1}},
		{evaluator.Summarization{NoStemming: true}, accepting("dogs barked"), "dog barked", values{"rouge_1_f1": 0.5}},
		{evaluator.Summarization{MeanOverReferences: true}, accepting("dogs", "cats"), "dogs", values{"rouge_l_recall": 0.5}},
		{evaluator.Summarization{}, accepting("桥已关闭"), "桥关闭", values{"rouge_l_precision": 1, "rouge_l_recall": 0.75}},

		{evaluator.MultipleChoice{}, core.Example{CorrectLetter: "q"}, "Answer: Q", values{"mc_accuracy": 1}},

		{evaluator.Math{}, accepting("3 + 4 = 7\n#### 7"), "It is 7.", values{"math_equiv": 1}},
		{evaluator.Math{}, accepting(`So $\boxed{\frac12}$.`), "0.5", values{"math_equiv": 1}},
		{evaluator.Math{}, accepting(`\text{east}`), "After 3 turns, the answer is **East**.", values{"math_equiv": 1}},
		{evaluator.Math{}, accepting(`\text{ellipse}`), "Divide by 4.\nThe curve is an ellipse.", values{"math_equiv": 1}},
		{evaluator.Math{}, accepting("2125"), "Es sind 2.125.", values{"math_equiv": 0}},
		{evaluator.Math{LocalNumbers: true}, accepting("2125"), "Es sind 2.125.", values{"math_equiv": 1}},
	} {
		if got := scoreText(t, c.evaluator, c.example, c.reply); !hasScores(got.Values, c.want) {
			t.Errorf("%#v on %q: got %v from %q, want %v", c.evaluator, c.reply, got.Values, got.Extracted, c.want)
		}
	}
}

func TestNumbersInShortAnswers(t *testing.T) {
	for want, pairs := range map[float64][]string{
		1: {
			"7 | 7.0", "12.50 | $12.5", "1200 | 1,200.00.", "0.5 | .50", "-5 | −5.0", "-$5 | $-5", "-0.5 | –.5", "2.5mg | 2.50mg",
			"€3.10 | €3.1", "5 | - 5", "5 | +5", "3-5 | 3.0–5.0", "$3-$5 | 3-5", "2031-03-05 | 2031/03/05", "COVID-19 | covid‑19",
			"1.2.3 | 1.2.3.", "C++ | **c++**", "3.5 | ३.५", "Python 3.10 | python 3.10",
		},
		0: {
			"3.5 | 35", "3.5 | 3-5", "35 | 3-5", "1/2 | 12", "$1.25 | $125", "-5 | 5", "-$5 | $5", "70 | 7.0", "100 | 1", ".5 | 5",
			"1,5 | 15", "1e-5 | 1e5", "007 | 7", "1.2.3 | 12.3", "1.2.30 | 1.2.3", "v1.10 | v1.1", "gpt-4.10 | gpt-4.1",
			"2031-03-05 | 2031-05-03", "C# | C++", "C | C++", "A+ | A-",
		},
	} {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, " | ")
			for _, texts := range [][2]string{{a, b}, {b, a}} {
				got := scoreText(t, evaluator.AnswerQuality{}, accepting(texts[0]), texts[1]).Values
				if got["f1"] != want || got["exact_match"] != want || got["contains"] != want {
					t.Errorf("%q: got %v, want %v", texts, got, want)
				}
			}
		}
	}
	if got := scoreText(t, evaluator.AnswerQuality{Rules: evaluator.SQuAD}, accepting("3.5"), "35"); got.Values["f1"] != 1 {
		t.Errorf("SQuAD's own rule gives %v", got.Values)
	}
}

func TestLongNumbersMayBePartedInAnyWay(t *testing.T) {
	for pair, want := range map[string]float64{
		"5551234567 | 555-123-4567": 1, "555-123-4567 | 555.123.4567": 1, "978-3-16-148410-0 | 9783161484100": 1, "ORD-2024-001 | ord2024001": 1,
		"05.01.2024 | 05/01/2024": 1, "1000-2000 | $1,000–$2,000": 1, `12500 | 12{,}500`: 1, `1000 | 1\,000`: 1,
		"1-11-2024 | 11-1-2024": 0, "192.168.10.111 | 192.168.101.11": 0, "12345.67 | 1234567": 0, "10.25-20.75 | 1025-2075": 0,
	} {
		reference, reply, _ := strings.Cut(pair, " | ")
		if got := scoreText(t, evaluator.AnswerQuality{}, accepting(reference), reply).Values["exact_match"]; got != want {
			t.Errorf("%s: got %v", pair, got)
		}
	}
}

func BenchmarkShortAnswer(b *testing.B) {
	example, answer := accepting("Ghent"), core.Answer{Reply: core.Reply{Text: "Lyon."}}
	for b.Loop() {
		_, _ = evaluator.AnswerQuality{}.Score(b.Context(), example, answer)
	}
}

func TestLabels(t *testing.T) {
	const none = "(no answer found)"
	for _, c := range []struct {
		example core.Example
		read    map[string]string
	}{
		{accepting("Entailment"), map[string]string{
			"ENTAILMENT": "entailment", "Label: contradiction": "contradiction", "NotMentioned": "not mentioned",
			"The contract entails the claim.": "entailment", "This is not a contradiction; it is entailment.": "entailment",
			"Contradiction. Clause 4 supports the opposite view.": "contradiction", "The claim is not mentioned in the text.": "not mentioned",
			"There is no entailment or contradiction, so: Not mentioned": "not mentioned", "Nothing here supports it.": none,
			"Entailment or Contradiction": none, "non-entailment": none, "Entailment? No. Contradiction.": "contradiction",
			"Answer: Entailment\nWait, clause 2 forbids it.\nAnswer: Contradiction":           "contradiction",
			"Entailment would need a clause on pets. The answer is neutral.":                  "not mentioned",
			"The text does not mention pets, but clause 3 covers all animals. **Entailment**": "entailment",
			"The hypothesis directly contradicts clause 2, which does not support sharing.":   "contradiction",
			"Entailment: no\nContradiction: yes":                                              "contradiction",
		}},
		{accepting("SUPPORT"), map[string]string{
			"SUPPORTS": "entailment", "The claim is refuted by the trial.": "contradiction", "NOT_ENOUGH_INFO": "not mentioned",
			"The abstract neither supports nor refutes it.": "not mentioned", "The claim is not supported.": none,
			"There is not enough information to support the claim.": "not mentioned", "Unsupported": none,
		}},
		{accepting("yes"), map[string]string{
			"Yes, there is no doubt.": "yes", "No, although he said yes.": "no", "No it is not": "no", "I have no idea.": none,
		}},
		{accepting("valid"), map[string]string{"The argument is invalid.": "invalid", "It is not valid.": "invalid"}},
		{accepting("not_entailment"), map[string]string{"Not entailment.": "not entailment"}},
		{core.Example{Question: "Is it spam, phishing or safe?", Answers: []string{"safe"}}, map[string]string{
			"Phishing, though it looks safe.": "phishing", "It is safe.": "safe",
		}},
	} {
		for reply, want := range c.read {
			if got := scoreText(t, evaluator.NLI{}, c.example, reply).Extracted; !strings.EqualFold(got, want) {
				t.Errorf("%q: read %q, want %q", reply, got, want)
			}
		}
	}
	if got := scoreText(t, evaluator.NLI{}, accepting("CONTRADICT"), "Refutes"); got.Values["nli_accuracy"] != 1 {
		t.Errorf("a synonym of the reference scores %v", got.Values)
	}
}

func TestAnswerQualityReadsTheNamesOfCalls(t *testing.T) {
	withText := calling("get_tide {}")
	withText.Text = "Let me look."
	for _, c := range []struct {
		reply        core.Reply
		f1, contains float64
	}{{calling("get_tide {}"), 1, 1}, {calling("get_tide_table {}"), 0, 0}, {withText, 0, 1}} {
		got, _ := evaluator.AnswerQuality{}.Score(t.Context(), accepting("get_tide"), core.Answer{Reply: c.reply})
		if !hasScores(got.Values, map[string]float64{"f1": c.f1, "contains": c.contains}) {
			t.Errorf("%+v: got %v", c.reply, got.Values)
		}
	}
}

var textEvaluators = []core.Evaluator{
	evaluator.AnswerQuality{}, evaluator.DROP{}, evaluator.Summarization{}, evaluator.MultipleChoice{}, evaluator.Math{}, evaluator.NLI{},
}

func TestABlankReferenceIsNoReference(t *testing.T) {
	for _, e := range textEvaluators {
		example := accepting("", " \n")
		if got := scoreText(t, e, example, ""); e.Fields(example) != nil || got.Values != nil || got.Unscored == "" {
			t.Errorf("%T gives %+v", e, got)
		}
	}
}

// BenchmarkLongReply scores replies of two sizes, so that growth faster than linear shows as a fall in MB/s.
func BenchmarkLongReply(b *testing.B) {
	units := []struct{ name, text string }{
		{"prose", "The answer is not B, since 12 of the 30 boats had sailed; wait, that supports option C.\n"},
		{"letters", "A B "}, {"digits", "1,"}, {"word", "y"}, {"braces", `\boxed{`}, {"cues", "answer: $("},
	}
	example := core.Example{
		Answers: []string{"entailment", strings.Repeat("the boats had sailed by then ", 100)},
		Choices: []string{"boats", "12", "b a", "none"}, CorrectLetter: "C", Detail: json.RawMessage(`[["12", "boats"]]`),
	}
	for _, e := range append(textEvaluators, evaluator.Agreement{}) {
		for _, unit := range units {
			for _, size := range []int{100_000, 1_000_000} {
				reply := core.Reply{Text: strings.Repeat(unit.text, size/len(unit.text))}
				name := strings.TrimPrefix(fmt.Sprintf("%T/%s/%dkB", e, unit.name, size/1000), "evaluator.")
				b.Run(name, func(b *testing.B) {
					b.SetBytes(int64(size))
					for b.Loop() {
						if _, err := e.Score(b.Context(), example, core.Answer{Reply: reply, Baseline: &reply}); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}

func TestAMarkedAnswerIsScoredWithoutItsMarks(t *testing.T) {
	forms := []string{
		"<answer>X</answer>", "<answer>\nX\n</answer>\n", "<ANSWER> X </ANSWER>", "<final_answer>X</final_answer>", `<answer type="text">X</answer>`,
		"It might be A, or 7.\n<answer>X</answer>", "<answer>X", "X</answer>", "<answer>7</answer>\nNo.\n<answer>X</answer>",
		"I put it in <answer> tags: <answer>X</answer>", "<|begin_of_box|>X<|end_of_box|>", "<answer><|begin_of_box|>X<|end_of_box|></answer>",
	}
	inProse := []string{"It is <|begin_of_box|>X<|end_of_box|>, not A or 7.", "So <answer>X</answer>, in <answer> tags as asked."}
	for _, c := range []struct {
		evaluator     core.Evaluator
		example       core.Example
		answer, field string
		short         bool
	}{
		{evaluator.AnswerQuality{}, accepting("bay 12"), "bay 12", "exact_match", true},
		{evaluator.AnswerQuality{Rules: evaluator.HotpotQA}, accepting("<answer>yes</answer>"), "Yes", "f1", true},
		{evaluator.DROP{}, accepting("12 men"), "12 men", "exact_match", true},
		{evaluator.Math{}, accepting(`\frac12`), "0.5", "math_equiv", true},
		{evaluator.Math{}, accepting("east"), "East", "math_equiv", true},
		{evaluator.MultipleChoice{}, core.Example{CorrectLetter: "B"}, "B", "mc_accuracy", true},
		{evaluator.NLI{}, accepting("neutral"), "neutral", "nli_accuracy", true},
		{benchmark.BBH(), accepting("ant bee"), "ant bee", "accuracy", true},
		{benchmark.LoCoMo(), accepting("hiking"), "hikes", "locomo_f1", true},
		{benchmark.FirstLine(evaluator.AnswerQuality{}), accepting("Lima"), "Lima", "f1", false},
		{benchmark.RougeL(), accepting("dogs bark"), "dogs bark", "longbench_rouge_l", false},
		{evaluator.Summarization{}, accepting("dogs bark"), "dogs bark", "rouge_2_f1", false},
	} {
		replies := forms
		if c.short {
			replies = slices.Concat(forms, inProse)
		}
		for _, reply := range replies {
			reply = strings.ReplaceAll(reply, "X", c.answer)
			if got := scoreText(t, c.evaluator, c.example, reply); got.Values[c.field] != 1 {
				t.Errorf("%q: %s is %v, from %q", reply, c.field, got.Values[c.field], got.Extracted)
			}
		}
	}
	if got := scoreText(t, evaluator.MultipleChoice{}, core.Example{CorrectLetter: "B"}, "<answer>A</answer> or <answer>B</answer>"); got.Values["mc_accuracy"] != 0 {
		t.Errorf("two marked options were read as %q", got.Extracted)
	}
	if got := scoreText(t, evaluator.Summarization{}, accepting("dogs bark"), "Dogs <|begin_of_box|>bark<|end_of_box|>."); got.Values["rouge_1_f1"] != 1 {
		t.Errorf("a summary with one word in a box scores %v", got.Values)
	}
}
