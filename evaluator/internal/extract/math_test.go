package extract

import (
	"testing"

	"contextbench/evaluator/internal/latex"
	"contextbench/internal/reasoning"
)

// statements maps a value to replies that give it.
var statements = map[string][]string{
	"18": {
		"18", "18.", "**18**", "$18", "18 seats", "The answer is 18!", "Answer: 18 seats in 3 rows", "Answer - 18", "#### 18",
		"30 - 12 = 18", "30 − 12 = 18 seats are free.", "9 x 2 = 18", "9 × 2 = 18", "She makes 9 * 2 = $<<9*2=18>>18\nA: 18",
		`\boxed 18`, `\fbox{18}`, `\boxed{} \boxed{18}`, `\boxed{18} \boxed{1`, `\boxed{\boxed{18}}`, `\boxed{18 \text{ seats}}`,
		`$\boxed{18}$ and $\boxed{18}$`, `\boxed{20}. Wait, I miscounted. The answer is 18.`, `\boxed{20}. The final answer is 18.`,
		`\boxed{18}. Check: 18 + 12 = 30.`, "The answer is 18, which is 30 less 12.", "The answer is 18 (30 - 12).",
		"The answer is 18. To check the answer: 18 + 12 = 30.", "The answer is 18. This answer is consistent with 30 seats.",
		"The answer is 20. No, the answer is 18.", "The answer is 20. Wait, 12 are taken, so 18 are free.", "It is 18, not 20.",
		"The answer to the question is 18 seats out of 30.", "The answer is about 18 of the 30.", "The answer is eighteen.",
		"**Final Answer:**\n\n\\[\n18\n\\]\n\nThat took 2 steps.", "### Answer\n18\n\nIt took 2 steps.", "<answer>18</answer> in 2 steps",
		"**Answer:** There are **18** free seats of 30.", "Work: 30 - 12.\nAnswer: The bus has 18 free seats.", "Answer: 30 - 12 = 18",
		"Answer: First, there are 30 seats.\n\nThen 12 go, leaving 18.", "Answer:\n1. There are 30.\n2. So 18 are free.",
		"Answer: 30 - 10 = 20 seats.\n20 - 2 = 18 seats.", "- taken: 12\n- 18 free", "So 18 are free (30 - 12).",
		"So 18 are free on the 30-seat bus.", "There are 18 free seats after the 12 are taken.", "18\n\nThe bus has 30 and 12 are taken.",
		"**18 seats** are free.\n\nThe bus has 30 and 12 are taken.", "#### 1. Count\nThere are 30.\n#### 2. Subtract\nThat leaves 18.",
		`{"answer": 18, "steps": 2}`, "```json\n{\"answer\": \"18 seats\", \"why\": \"30 less 12\"}\n```", `{"final_answer": "There are 18."}`,
		"答案是18个。", "答えは１８席です。", "উত্তর: ১৮", "คำตอบคือ ๑๘ ที่นั่ง", "Ответ: 18 мест из 30.", "Die Antwort lautet 18.", "共有18个座位",
		"So 6 * 3 = 18 are free if we count 30 seats and 12 people.", "It is $18.$", "Eighteen.", "Answer: eighteen seats",
		"The answer is 18. Wait, let me double check: 6 * 3 = 18 and 30 - 18 = 12.", "Answer: 18. Sorry for the slip in step 2.",
		"The answer is 20. Wait, let me check: 30 - 12 = 18.", "\\boxed{18}\n\n**Final Answer:** It took 2 steps.",

		"Thirty minus twelve is eighteen.", "It is 18 m/s.", "It is 18m.", "It is 18°C.", "x = 18", "So \\( x = 18 \\).", "It takes $5 and $13, so $18 in all.",
	},
	"-7": {"It is -7.", "It is −7 degrees.", "The answer is -$7.", "Answer: **-7**", "3 - 10 = -7", "Answer: negative 7", "It is –7.", "Answer: ‑7",
		"Negative seven.", "minus seven", "It is **minus 7**.", "It was minus seven degrees.", "The answer is negative seven."},
	"1250000":      {"$1,250,000.00", "1 250 000", "It is 1.25 million.", "125万", "12,50,000 rupees", `1\,250\,000`},
	"0.75":         {"The answer is 3/4.", `So $\frac{3}{4}$ is left.`, `It is \(\dfrac{6}{8}\) of the pie.`, ".75", "75%", "¾", "Three quarters", "The answer is three-fourths.", `{"answer": "\frac{3}{4}"}`},
	"2.5":          {"It takes 2 1/2 hours.", "The answer is 5/2 or 2.5."},
	`2\sqrt{3}`:    {`The final answer is $2\sqrt3$. I hope it is correct.`, "The side is 2√3 cm.", "Answer: 2*sqrt(3)", `\boxed{\sqrt{12}}, so the answer is about 3.46`, `\boxed{\sqrt{12}}. Final answer: 3.46`},
	`4\pi`:         {"The area is 4π.", `The area is $4 \pi$ square units.`},
	"(3, -1)":      {"The answer is (3, -1).", `The point is $(3,-1)$.`},
	"2, 5":         {"5, 2", "The answer is 2 and 5.", `\boxed{5} or \boxed{2}`, "Answer: x = 2 or x = 5"},
	"x^2 + 2x + 1": {"The answer is (x+1)^2.", `We get \[ x^2 + 2x + 1 \]`},
}

func TestValue(t *testing.T) {
	problem := Problem{Question: "A bus has 30 seats and 12 are taken."}
	for want, replies := range statements {
		for _, reply := range replies {
			if got := problem.Value(reply); !latex.Equal(got, want) {
				t.Errorf("%q: got %q, want %s", reply, got, want)
			}
		}
	}
	for _, reply := range []string{"", "I cannot tell.", `\boxed{}`, "The answer is not 18.", "Two thirds of them", "Six quarters", "One cannot tell."} {
		if got := problem.Value(reply); got != "" {
			t.Errorf("%q: got %q, want nothing", reply, got)
		}
	}
}

func TestLocalNumbers(t *testing.T) {
	for reply, want := range map[string][2]string{ // in English, and locally
		"Antwort: 2.125":       {"2.125", "2125"},
		"Réponse : 2 125 €":    {"2125", "2125"},
		"Es sind 2,125.":       {"2125", "2125"},
		`\boxed{2.125}`:        {"2.125", "2125"},
		"Es kostet 1.234,50 €": {"", "1234.5"},
		"Es kostet 18,00 €":    {"", "18"},
		"Also 0.125":           {"0.125", "0.125"},
		"Also 3.1416":          {"3.1416", "3.1416"},
	} {
		for i, local := range []bool{false, true} {
			if got := (Problem{LocalNumbers: local}).Value(reply); want[i] != "" && !latex.Equal(got, want[i]) {
				t.Errorf("%q, local %v: got %q, want %s", reply, local, got, want[i])
			}
		}
	}
}

func FuzzValue(f *testing.F) {
	for _, replies := range statements {
		for _, reply := range replies {
			f.Add(reply, false, false)
		}
	}
	f.Fuzz(func(t *testing.T, reply string, verbal, local bool) {
		problem := Problem{Question: "12", Verbal: verbal, LocalNumbers: local}
		problem.Value(reply)
		reply += " .\n\nSo \\boxed{42}"
		if got := problem.Value(reply); got != "42" && !answerMember.MatchString(Plain(reply)) && reasoning.ShortAnswer(reply) == reply {
			t.Errorf("read %q in spite of a last box", got)
		}
	})
}
