package extract

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var metals = []string{"iron", "tin", "pure copper", "lead", "zinc", "gold", "nickel", "silver", "cobalt", "a brass alloy"}

func letter(option int) string {
	if option == None {
		return "none"
	}
	return string(rune('A' + option))
}

// In these replies X is the letter meant, and Y and Z are two others. <x>, <y> and <z> are their texts.
var phrasings = []string{
	"X", "X.", "(X)", "**X**", "[X]", "X) <x>", "X. <x>", "X: <x>", "X - <x>", "X <x>", "`X`", "$X$", "Option X", "<x>", "<x> (X)",
	"Answer: X", "ANSWER: X", "**Answer: X**", "**Answer**: (X)", "Answer:\nX", "### Answer\n\n**X. <x>**", "Answer - X", "Answer X",
	`{"answer": "X"}`, `{"reasoning": "Y is close.", "answer": "X", "note": "Z is not"}`, "<answer>X</answer>", "Answer: <b>X</b>",
	`\boxed{X}`, `So $\boxed{\textbf{(X)}}$`, `The answer is \(\mathrm{X}\).`, "```\nX\n```",
	"The answer is X.", "The answer is: X", "The correct answer is option X.", "The answer to your question is (X) <x>.",
	"The best answer, given the passage, is X.", "The answer is therefore X", "The answer would be X.", "The answer must be X",
	"The correct option is X.", "The right choice here is **X**.", "Correct option: X", "The answer is X because Y is too soft.",
	"The answer is <x>.", "It is made of <x>.", "The roof is **<x>**, which resists rain better than <y>.",
	"I think it's X.", "I'd go with X.", "I choose X, not Y.", "My choice is X.", "I believe X is the answer.", "X is correct.",
	"Option X is the best fit.", "This corresponds to option X.", "That leaves X.", "Therefore, X.", "It has to be X.",
	"The text names the metal.\n\nX", "The text names the metal.\n\nX) <x>", "Based on the passage, X.", "According to the text: X",
	"X, because the text says so.", "X\n\nOption Y is a common metal, and Z is cheap.", "X, not Y.", "Not Y, but X.", "It isn't Y. It's X.",
	"The answer is not Y, it is X.", "The answer is X rather than Y.", "Y is wrong. Z is incorrect. X is right.",
	"Y seems tempting, but X is correct.", "We can rule out Y and Z, so X.", "Neither Y nor Z fits, so the answer is X.",
	"Answer: X. Answer Y is incorrect because it rusts.", "The answer is X. If it were soft, the answer would be Y.",
	"The answer is X. A common wrong answer is Y.", "The answer is X, and Y is wrong.", "The answer is X. The answer is not Y.",
	"You might think the answer is Y, but it is X.", "I don't think the answer is Y. I pick X.", "Is it Y? No. X is correct.",
	"The answer is X.\n\nWhy the others are wrong:\nY) <y> is too soft.\nZ) <z> is too dear.",
	"**X) <x>**\n\nThe other options:\n- Y) <y>: too soft\n- Z) <z>: too dear",
	"Answer: X\n\nExplanation: Y is correct only for pipes. Answer choice Z refers to the door.",
	"Let's check each answer:\nY) <y> - incorrect\nX) <x> - correct\nZ) <z> - incorrect",
	"Y) <y>: the text does not say so. Incorrect.\nX) <x>: it is named. Correct.\nZ) <z>: never named. Incorrect.",
	"Answer: Y. Wait, that is the door. It's X.", "The answer is Y.\n\nActually, X is correct.", "Y. No, sorry, the answer is X.",
	"The answer is X. Many people think the answer is Y.", "The answer seems to be Y, but it rusts. Therefore, X.",
	"The answer seems to be X, but I am not sure.",
	"Answer: X\n\nWait, let me verify. So the door is <y>. Good.", "Answer: X. Sorry for the length. So the door is <y>.",
	"I cannot tell for sure, so I pick X.", "If it were soft it would be <y>. The text has <x> in it.",
	"The metal that is not magnetic is X.", "The answer is X. It holds vitamin Y.", "The answer is X (<x>), since the door is <y>.",
	"答案是X。", "答案：X", "正确答案为 X，Y不正确。", "故选X", "正解はXです。", "정답은 X입니다.", "Die richtige Antwort ist X.", "Antwort: X",
	"La respuesta correcta es la X.", "La bonne réponse est X.", "Réponse : X", "Правильный ответ: X", "A resposta correta é X.",
}

func TestChoiceReadsEachPhrasingWithEachLetter(t *testing.T) {
	for _, phrasing := range phrasings {
		for x := range metals {
			y, z := (x+1)%len(metals), (x+2)%len(metals)
			reply := strings.NewReplacer("You", "You", "X", letter(x), "Y", letter(y), "Z", letter(z),
				"<x>", metals[x], "<y>", metals[y], "<z>", metals[z]).Replace(phrasing)
			if got := Choice(reply, metals); got != x {
				t.Errorf("%q: got %s", reply, letter(got))
				break
			}
		}
	}
}

func TestChoice(t *testing.T) {
	for _, c := range []struct {
		choices []string
		replies map[string]string
	}{
		{metals, map[string]string{
			"c": "C", "answer: (c)": "C", "the answer is b.": "B", "ａｎｓｗｅｒ：Ｄ": "D", "Brass alloy": "J",
			"The answer is (B) and (D).": "B", "Answer: A brass alloy": "J",
			"A) iron - closest in colour.\nB) tin - named.\nC) pure copper - too dear.\n\n**B**": "B",
		}},
		{metals, map[string]string{
			"": "none", "I cannot tell.": "none", "A roof is not described.": "none", "I'm not sure, e.g. it may be lost.": "none",
			"Answer: I don't know": "none", "The answer is a metal.": "none", "Answer: A metal of some kind": "none",
			"The answer is A or B.": "none", "Either (C) or (D)": "none", "Answer: B/C": "none", "A, B, C, D": "none",
			"It is not B.": "none", "The answer is K.": "none", "It melts at 200 °C.": "none", "It could be tin or lead.": "none",
			"A) iron\nB) tin\nC) pure copper": "none", "Answer: B. Wait, B is wrong.": "none", "The text does not mention tin.": "none",
			"The passage is about vitamin C and says nothing of roofs.": "none", "I wonder whether it is tin.": "none",
			"The text mentions tin only in passing, so I cannot determine the answer.": "none",
			"Answer: None of the above. Tin comes near.":                               "none",
		}},
		{[]string{"5", "-5", "0.5", "5 or more"}, map[string]string{
			"-5": "B", "The answer is 0.5.": "C", "So x = 5.": "A", "5 or more": "D", "It is 15.": "none", "B) -5\nSince 0 - 5 is -5.": "B",
			"Negative five.": "B", "It is minus 5.": "B", "One half": "C", "The answer is 5/8.": "none", "The answer is 5,000.": "none",
		}},
		{[]string{"tin", "cannot be determined"}, map[string]string{"That cannot be determined from the text.": "B"}},
		{[]string{"C++", "C#", "Go"}, map[string]string{"C#": "B", "C": "C", "C++.": "A"}},
		{[]string{"I only", "II only", "I and II", "Both A and B"}, map[string]string{
			"The answer is I and II.": "C", "Both A and B": "D", "Answer: D) Both A and B": "D",
		}},
		{[]string{"True", "False"}, map[string]string{"B. False": "B", "False.": "B", "That is not true; it is false.": "B"}},
		{[]string{"Yes", "No"}, map[string]string{"No, it does not.": "B", "There is no doubt: yes.": "A", "B) No": "B"}},
		{[]string{"straw", "tin", "timber", "slate"}, map[string]string{
			"So none of the options A, B, C, D are correct.": "none", "None of A, B, C or D is right.": "none",
			"Neither A, B, C nor D is correct.":                                      "none",
			"None of the options (straw, tin, timber, slate) is correct.":            "none",
			"None of the options is correct: A) straw, B) tin, C) timber, D) slate.": "none",
			"It is not A, B, C, or D.":                                               "none", "The roof is glass, which does not match any of A, B, C, or D.": "none",
			"Options A, B, C and D are all wrong.": "none", "A is wrong, B is wrong, C is wrong and D is wrong.": "none",
			"The answer is none of A, B, C, D.": "none", "None of the options is exact, but the closest is D.": "D",
			"None of A, B or C is right, so D.": "D", "None of the others fit, the answer is D.": "D",
			"None of the options except D is correct.": "D", "(A) is dry. The correct option is (B).": "B",
			"(A) seems dry. I pick (B).": "B", "**A** burns easily. (B) is correct.": "B",
			"A) is too weak, so it is B).": "B", "(B) is correct. (A) is dry.": "B", "B) the thin metal": "B",
			"(B) is what the text says. Option A is about the door.": "B", "**B** is the one. A and C are dry.": "B",
			"(B) is what the text says.": "B", "(B) is thin. (A) is wrong.": "B", "(A) is dry. (B) is wet.": "none",
			"**A** is dry, while option B is wet.": "none", "A is dry. B is wet.": "none", "A is dry and B is wet.": "none",
			"(A) is wet but (B) is dry.": "none", "(A) is dry, so (B) is the one.": "B", "B) the thin metal. Option A is about the door.": "B",
		}},
		{[]string{"5", "6", "7", "14"}, map[string]string{
			"Each half has a length of 7.0.": "C", "Half of 14 m is 7.00 m.": "C", "Each half is seven metres long.": "C",
			"The answer is $7.0$.": "C", "It is 7.5.": "none",
		}},
		{[]string{"1/2", "1", "3/2", "1,200"}, map[string]string{
			"The jug holds 0.5 litres.": "A", "So it is $\\frac{3}{2}$.": "C", "The answer is 1.50": "C",
			"It costs $1200.00.": "D",
		}},
		{[]string{"one half", "two thirds"}, map[string]string{"She ate two thirds of it.": "B", "It is 1/2.": "A"}},
		{[]string{"3.1", "3.10", "3.9"}, map[string]string{
			"The answer is 3.10.": "B",
		}},
		{[]string{"Oslo", "Rome", "Bern", "Riga"}, map[string]string{
			"None of the answers A, B, C, or D is correct.":                       "none",
			"The city is Paris, so none of the given options (A, B, C, D) apply.": "none",
			"Not one of A, B, C, D matches the text.":                             "none", "Neither Oslo, Rome, Bern nor Riga is right.": "none",
			"Unfortunately none of these choices, A through D, is accurate.": "none",
			"All of A, B, C and D are incorrect.":                            "none", "The correct city isn't among options A, B, C, D.": "none",
			"I can't pick any of A, B, C or D.": "none", "(A) is too far north. The correct choice is (C).": "C",
			"(B) is in Italy. The right option is C.": "C", "[A] lies by the sea, while the best option is [C].": "C",
			"(D) has no mountains. So the answer is (C).": "C", "A is coastal. Option C is the correct one.": "C",
		}},
		{[]string{"2.5", "3", "1/4", "1000"}, map[string]string{
			"The rope is 2.50 m long.": "A", "That gives 3.0.": "B", "The probability is 0.25.": "C",
			"The total comes to 1,000.": "D", "It works out to 5/2.": "A", "There are three of them.": "B",
		}},
		{[]string{"$5", "$12", "$20"}, map[string]string{
			"The ticket costs $12.00.": "B", "It costs 20.00 dollars.": "C",
		}},
		{make([]string, 26), map[string]string{"The answer is (Z).": "Z"}},
	} {
		for reply, want := range c.replies {
			if got := letter(Choice(reply, c.choices)); got != want {
				t.Errorf("%q: got %s, want %s", reply, got, want)
			}
		}
	}
}

func TestAFinalAnswerOutweighsWhatWentBefore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		earlier := strings.NewReplacer("X", "B", "Y", "C", "Z", "D").Replace(
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(phrasings), 0, 5).Draw(t, "earlier"), "\n"))
		want := rapid.IntRange(0, len(metals)-1).Draw(t, "option")
		reply := fmt.Sprintf("%s\n\nFinal answer: %s", earlier, letter(want))
		if got := Choice(reply, metals); got != want {
			t.Fatalf("%q: got %s", reply, letter(got))
		}
	})
}

func FuzzChoice(f *testing.F) {
	for _, phrasing := range phrasings {
		f.Add(strings.NewReplacer("X", "A", "Y", "B", "<x>", "tin").Replace(phrasing), "tin")
	}
	f.Fuzz(func(t *testing.T, reply, choice string) {
		if got := Choice(reply, []string{choice, "no", "a b"}); got < None || got > 2 {
			t.Errorf("choice %d of 3", got)
		}
		if got := Label(reply, [][]string{{choice}, {"not mentioned"}}); got < None || got > 1 {
			t.Errorf("label %d of 2", got)
		}
	})
}
