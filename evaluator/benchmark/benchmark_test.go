package benchmark

import (
	"encoding/json"
	"math"
	"testing"

	"contextbench/core"
	"contextbench/evaluator"
)

func TestScorers(t *testing.T) {
	const classes = `["City","Other location","location","Country"]`
	for _, test := range []struct {
		scorer                   core.Evaluator
		reply, reference, detail string
		want                     float64
	}{
		{Name(), "It was Ann.", "Ann", "", 1},
		{Name(), "ann", "Ann", "", 0},

		{FirstLine(evaluator.AnswerQuality{}), "\n\nLima\nPassage: more", "Lima", "", 1},
		{NumberShare(), "Paragraph 15, not 3 or 150", "Paragraph 15", "", 1.0 / 3},
		{NumberShare(), "none", "段落27", "", 0},
		{ClassMatch(), "Other location", "Other location", classes, 1},
		{ClassMatch(), "City or Country", "City", classes, 0.5},
		{ClassMatch(), "city", "City", classes, 0},
		{EditSimilarity(), "```go\n// next\n  x++\n```", "  x++", "", 1},
		{EditSimilarity(), "abcx", "abcde", "", 0.67},
		{EditSimilarity(), "", "x", "", 0},
		{RougeL(), "b a. c c", "a b c", "", 2.0 / 3},
		{RougeL(), "The", "the", "", 0},
		{RougeL(), "", "the", "", 0},
		{CharacterRougeL(), "七点开", "七点 开船", "", 6.0 / 7},

		{FirstDigits(), "It is 0077, or 5", "0077", "", 1},
		{FirstDigits(), "77", "0077", "", 0},
		{FirstNumber(), "99.0, I think", "99", "", 1},
		{FirstNumber(), "-99", "99", "", 0},
		{LastWord(), "func_2(1) returns **-9**.", "-9", "", 1},
		{LastWord(), "", "0", "", 0},
		{WholeWord(), `{"k": "ab-12"}`, "ab-12", "", 1},
		{WholeWord(), "ab-123", "ab-12", "", 0},
		{PrefixShare(), "[1, -2, 7, 4]", "1, -2, 3, 4", "", 0.5},
		{RougeLsum(), "c d\na b", "a b c d", "", 1},
		{RougeLsum(), "a", "a\na", "", 2.0 / 3},

		{BBH(), "It could be valid.\n**Answer:** Invalid.", "invalid", "", 1},
		{BBH(), "So the answer is invalid", "valid", "", 0},
		{BBH(), "Answer: No, because it turns.", "No", "", 1},
		{BBH(), "No idea", "No", "", 0},
		{BBH(), "Answer: Yes or No", "Yes", "", 0},
		{BBH(), "Let us see.\nFalse", "False", "", 1},
		{BBH(), `Answer: $\boxed{-1,200}$`, "-1200", "", 1},
		{BBH(), `Answer: \(-12\)`, "-12", "", 1},
		{BBH(), "### Final Answer\n\\[\n\\boxed{8}\n\\]", "8", "", 1},
		{BBH(), "Answer:\n\\[\n\\boxed{\\text{ant bee}}\n\\]", "ant bee", "", 1},
		{BBH(), "Answer: The argument is invalid.", "invalid", "", 1},
		{BBH(), "Answer: Yes\n\nThis answer is based on the steps.", "Yes", "", 1},
		{BBH(), "Answer: 12", "-12", "", 0},
		{BBH(), "Answer: 8 instruments", "8", "", 1},
		{BBH(), "Answer:\n`])>`", "] ) >", "", 1},
		{BBH(), "Answer: ) ]", "] )", "", 0},
		{BBH(), "Answer: ant, bee, r&d.", "ant bee r&d", "", 1},
		{BBH(), "Answer: bee ant", "ant bee", "", 0},
		{BBH(), "Answer: <Yes>", "Yes", "", 1},
		{BBH(), "Answer: < >", "< >", "", 1},
		{BBH(), "Answer: answer bee", "answer bee", "", 1},

		{LoCoMo(), "Painting and hikes", "hiking, paints", `"single-hop"`, 1},
		{LoCoMo(), "hiking, cooking", "hiking, painting", `"multi-hop"`, 0.5},
		{LoCoMo(), "That is not mentioned.", "Not mentioned", `"adversarial"`, 1},
		{LoCoMo(), "Not sure", "Not mentioned", `"adversarial"`, 0},

		{FileLocalisation(), "- `repo/a/b.py`\n- ./setup.cfg\n- a/b.py", "a/b.py\nsetup.cfg", "", 1},
		{FileLocalisation(), "Fix Model.save and/or a/b.py.", "a/b.py", "", 1},
		{FileLocalisation(), "a/b.py\na/c.py\nd.py", "a/b.py", "", 0.5},
		{FileLocalisation(), "b.py", "a/b.py", "", 0},
	} {
		example := core.Example{Answers: []string{test.reference}, Detail: json.RawMessage(test.detail)}
		field := test.scorer.Fields(example)[0]
		score, err := test.scorer.Score(t.Context(), example, core.Answer{Reply: core.Reply{Text: test.reply}})
		if got, ok := score.Values[field]; err != nil || !ok || math.Abs(got-test.want) > 1e-9 {
			t.Errorf("%s of %q against %q is %v (%v), want %v", field, test.reply, test.reference, score.Values, err, test.want)
		}
	}
}

func TestBBHReadsLetters(t *testing.T) {
	example := core.Example{Answers: []string{"(A)"}, Choices: []string{"left", "right"}, CorrectLetter: "A"}
	for reply, want := range map[string]float64{"Not (B).\nAnswer: A": 1, "(A) left": 1, "Answer: (B)": 0} {
		score, err := BBH().Score(t.Context(), example, core.Answer{Reply: core.Reply{Text: reply}})
		if got, ok := score.Values["accuracy"]; err != nil || !ok || got != want {
			t.Errorf("%q scores %v (%v), want %v", reply, score.Values, err, want)
		}
	}
}
