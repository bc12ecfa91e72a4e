package extract

import (
	"testing"

	"contextbench/evaluator/internal/latex"
)

func checkValues(t *testing.T, problem Problem, want string, replies ...string) {
	t.Helper()
	for _, reply := range replies {
		if got := problem.Value(reply); !latex.Equal(got, want) {
			t.Errorf("%q: got %q, want %s", reply, got, want)
		}
	}
}

func TestADateIsNoAnswer(t *testing.T) {
	dates := []string{
		"Dec. 31, 2020", "Dec 31 2020", "Sept. 3rd, 2021", "31 Dec. 2020", "31-Dec-2020", "31-Dec-20", "31DEC2020", "Dec. 2020", "Dec '20",
		"Jan. 5", "5 Jan", "dec 31, 2020", "the 31st of March, 2020", "the 31st", "2020-12-31", "2020/12/31", "2020.12.31", "2020-12",
		"2020-12-31T23:59:59Z", "2020-12-31 08:30", "12/31/2020", "12/31/20", "31.12.2020", "31.12.20", "31-12-2020", "1/5/21", "12/31",
		"12/2020", "Q3 '20", "FY2019/20", "17:30", "5 p.m", "Mon., Feb. 3, 2020", "2020年12月31日",
	}
	for _, context := range []string{"The closing stock was 4,820 crates.", "There were 5,000 crates, and 180 left."} {
		problem := Problem{Context: context, Question: "How many crates were in stock?"}
		for _, date := range dates {
			checkValues(t, problem, "4820", "The depot held 4,820 crates as of "+date+".", "It was 4,820 as of "+date+", the ledger says.",
				"As of "+date+", it was 4,820.", "4,820 (as of "+date+")", "It was 4,820. That count is as of **"+date+"**.")
		}
	}
	checkValues(t, Problem{}, "8", "That is 30-10-12 = 8.", "In March 2020 it fell to 8.", "On Dec. 31, 8 were left.")
	checkValues(t, Problem{}, "3/4", "It rained on 3/4 of the days.")
	checkValues(t, Problem{Question: "In what year did it close?"}, "2020", "It closed on Dec. 31, 2020.", "Its 4 doors closed on 2020-12-31.")
}

func TestAPartOfABreakdownIsNoAnswer(t *testing.T) {
	farm := Problem{Context: "A farm has 20 cows and sells 3.", Question: "How many cows are left?"}
	checkValues(t, farm, "17",
		"The farm has 17 cows. That is 9 brown and 8 black.", "17 cows: 9 brown, 8 black.", "It is 17. That's 9 brown ones and 8 black ones.",
		"There are 17 left, 9 brown and 8 black.", "The total is 17.\n- brown: 9\n- black: 8", "It has 17 cows. 9 are brown. 8 are black.",
		"So the farm has 17 cows — 5 brown, 6 black and 6 white.", "It keeps 17 cows, of which 9 are brown.",
		"It has 17 cows, including 2 calves.", "It has 17 cows. This includes 2 calves.", "It has 17 cows. That is 14 brown and 3 black.",
		"20 - 3 = 17 cows. That is 9 brown and 8 black.", "It has **17** cows. That is **9** brown and **8** black.",
		"It began with 20. After the sale it has 17 cows, made up of 9 brown cows and 8 black cows.",
		"It has 17 cows.\n\n| Colour | Count |\n|---|---|\n| brown | 9 |\n| black | 8 |", "It has 17 cows. That is nine brown and eight black.",
		"It has seventeen cows. That is 9 brown and 8 black.", "17 remain, i.e. 9 brown and 8 black.", "It has 17 cows. That is 9 brown plus 8 black.",
		"The total is 17, with 9 brown and 8 black.", "It has 17. These are 3 brown, 8 black and 6 white.")
	checkValues(t, Problem{Question: "What did the trip cost?"}, "1250.5",
		"It came to $1,250.50. That is $1,000 for the flight and $250.50 for the hotel.")

	// A part is the answer where the question asks for it, or the reply works it out from the whole.
	class := Problem{Context: "There are 5 rows of 6 pupils, and 40% are girls.", Question: "How many boys are there?"}
	checkValues(t, class, "18", "There are 30 pupils: 12 girls and 18 boys.", "There are 30 pupils. Of these, 18 are boys.",
		"There are 30 pupils. 12 are girls, so 18 are not.", "There are 30 pupils. 12 are girls. The rest number 18.")
	checkValues(t, Problem{Context: "Sam earns 12 an hour for 10 hours, and spends a quarter.", Question: "How much does he save?"}, "90",
		"He earns 120. He spends 30 and has 90.", "He earns 120. Of these, 30 are spent and 90 kept.", "He makes 120.\n- Spent: 30\n- Left: 90")
	checkValues(t, Problem{Context: "Ann buys 5 bags of 10 apples and gives away 20.", Question: "How many does she keep?"}, "30",
		"She buys 50. She hands over 20 and has 30.", "Bought: 50\nGiven away: 20\nRemainder: 30", "She buys 50 and eats 0. That is 50 - 20 = 30.")
}

func TestALetterInAFormulaIsNoOption(t *testing.T) {
	choices := []string{"It doubles", "It halves", "5", `2\sqrt{3}`, "It triples"}
	for _, formula := range []string{
		`\langle K \rangle = E`, `F = B \cdot q v`, `E` + ` \propto v^2`, `\frac{A}{2}`, `\vec{B}`, `C_p`, `A < B`, `A/B`, `B(t)`, `-E`, `\Delta E`,
		`x = 5`, `(A + B)`, `C V`, `\text{energy} = E`, `W = \int_A^B F`, `|B|`, `P(A)`,
	} {
		for _, reply := range []string{
			"**Answer: D**\n\nsince \\boxed{" + formula + "}", "The answer is (D), because $\\boxed{" + formula + "}$ holds.",
			"Answer: D\n\\[\n\\boxed{" + formula + "}\n\\]", "Answer: D. The answer follows, as it is $" + formula + "$.",
		} {
			if got := letter(Choice(reply, choices)); got != "D" {
				t.Errorf("%q: got %s", reply, got)
			}
		}
	}
	for _, reply := range []string{
		`Answer: B. \boxed{D}`, `\boxed{\textbf{(D)}\ 2\sqrt{3}}`, `\boxed{D: x = 2\sqrt3}`, `\[ x = 1 \Rightarrow \boxed{D} \]`, `$\boxed{2\sqrt{3}}$`,
		`\[ \text{Answer} = D \]`, `\boxed{\text{Option D}}`, `It costs $5, so D, not $6.`, `\boxed{x = 2\sqrt{3}}`, `\[ \therefore \text{(D)} \]`,
		`The answer is $\mathbf{D}$.`, `\boxed{D.\ \frac{6}{\sqrt3}}`,
	} {
		if got := letter(Choice(reply, choices)); got != "D" {
			t.Errorf("%q: got %s", reply, got)
		}
	}
}
