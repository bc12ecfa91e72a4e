package extract

import (
	"testing"

	"contextbench/evaluator/internal/latex"
)

func TestTheAnswerIsToldFromOtherNumbers(t *testing.T) {
	for problem, replies := range map[[2]string]map[string]string{
		{"Stock at the close of FY2031: 4,820 crates. In 2030 it was 4,100.", "How many crates were in stock at the close of FY2031?"}: {
			"The mill held 4,820 crates at the close of FY2031.":  "4820",
			"Stock stood at 4,820 crates as of 31 December 2031.": "4820",
			"4,820 crates were in stock in fiscal 2031.":          "4820", "There were 4,820 crates in stock in Q4 2031.": "4820",
			"The mill had 4,820 crates in stock. That was up from 4,100 in 2030.": "4820",
			"The stock was 4,820 crates, up from 4,100 in 2030.":                  "4820", "It was 4,820 on 2031-12-31.": "4820",
			"The stock was 4,820 crates. This figure is for 2031.": "4820",
		},
		{"The bridge opened in 1998 with 4 lanes.", "In what year did the bridge open?"}: {
			"The bridge opened with 4 lanes in 1998.": "1998", "It opened in 1998 with 4 lanes.": "1998",
		},
		{"Each of 5 workers plants 400 trees.", "How many trees are planted?"}: {
			"The 5 workers plant 2000 trees.": "2000", "Each plants 400, which comes to 2000.": "2000",
			"5 workers plant 400 each, for a total of 2000.": "2000",
		},
		{"The sacks weigh 12, 31, 44 and 58 kg.", "How many sacks weigh below 50 kg?"}: {
			"There are 3 sacks that weigh below 50 kg.": "3", "3 of the 4 sacks are under 50 kg.": "3",
			"Three sacks weigh less than 50 kg.": "3", "3 sacks weigh 50 kg or less: 12, 31 and 44 kg.": "3",
			"There are 3 such sacks. They weigh 12, 31 and 44 kg.": "3", "3 out of 4 sacks weigh below 50 kg.": "3",
		},
		{"The sacks weigh 12, 31, 44 and 58 kg.", "What does the heaviest sack weigh?"}: {
			"There are 4 sacks. The heaviest sack weighs 58 kg.": "58", "The heaviest of the 4 sacks weighs 58 kg.": "58",
			"The heaviest sack weighs 58 kg. The next is 44 kg.": "58",
		},
		{"Nine plums were in the bowl and four were eaten.", "How many plums remain?"}: {
			"There are five plums left in the bowl.": "5", "Nine plums less four leaves five.": "5",
			"Five plums remain after four were eaten.": "5", "Of the nine plums, five remain.": "5",
			"Five plums remain, since 4 of the 9 were eaten.": "5", "I cannot tell from the two passages.": "",
		},
		{"Assets are 900 and debts are 400.", "What is the ratio of assets to debts?"}: {
			"The ratio of assets to debts is 2.25. It comes from dividing the assets of 900 by the debts of 400.": "2.25",
			"It is 2.25, because assets are 900 and debts are 400.":                                               "2.25",
			"2.25. The assets are 900 and the debts are 400.":                                                     "2.25",
			"The ratio is 2.25.\n\nAssets: 900\nDebts: 400":                                                       "2.25",
			"Assets are 900. Debts are 400. The ratio is 2.25.":                                                   "2.25",
		},
		{"A van has 3 boxes of 12 eggs and 18 loose eggs.", "How many eggs are in the van?"}: {
			"There are 54 eggs in the van. The boxes hold 36, and 18 are loose.":      "54",
			"There are 54 eggs in the van. 18 are loose and the boxes hold 36.":       "54",
			"It has 54. This is because the loose ones are added to 3 x 12 = 36.":     "54",
			"The boxes in the van hold 36 eggs. Adding the loose ones, there are 54.": "54",
			"The boxes in the van hold 36 eggs. 36 + 18 = 54.":                        "54",
		},
		{"Revenue was $18,450 in 2027 and $16,200 in 2026.", "What was revenue in 2027?"}: {
			"Revenue reached $18,450 in 2027.":                                           "18450",
			"The company reported $18,450 of revenue for the year ending June 30, 2027.": "18450",
			"It was $18,450 (FY27).":                                                     "18450", "Revenue totalled $18,450 during calendar year 2027.": "18450",
			"For 2027, revenue was $18,450, compared with $16,200 in 2026.": "18450",
		},
		{"Headcount on 1 Jan 2029: 312.", "How many people did the firm employ?"}: {
			"The firm employed 312 people on January 1st, 2029.": "312",
			"It had 312 employees at the beginning of 2029.":     "312", "312 people, according to the 2029 report.": "312",
			"The headcount was 312 as at 01/01/2029.": "312", "The firm employed 312 staff in early 2029.": "312",
		},
		{"The parcels weigh 2, 6, 9, 15 and 21 kg.", "How many parcels are heavier than 5 kg?"}: {
			"There are 4 parcels heavier than 5 kg.": "4", "4 parcels exceed the 5 kg limit.": "4",
			"Four of them weigh over 5 kg.": "4", "I count 4 parcels above 5 kg (6, 9, 15 and 21).": "4",
			"Only 2 parcels are heavier than 5 kg.": "2",
		},
		{"Ages: 11, 14, 17, 19, 25.", "How many people are between 12 and 20 years old?"}: {
			"3 people are between 12 and 20 years old.": "3", "There are 3 people aged 12 to 20.": "3",
		},
		{"Temperatures: 28, 31, 33, 30.", "On how many days was it at least 30 degrees?"}: {
			"It was at least 30 degrees on 3 days.": "3", "On 3 days the temperature was 30 degrees or higher.": "3",
			"There were 3 days with a temperature ≥ 30.": "3",
		},
		{"A crate has 6 rows of 8 jars.", "How many jars are in the crate?"}: {
			"The crate holds forty-eight jars.": "48", "There are forty eight jars in total.": "48",
			"Six rows of eight make forty-eight jars.": "48", "Forty-eight jars fit in the crate.": "48",
		},
		{"Ten birds sat on a wire and nine flew off.", "How many birds are left?"}: {
			"Just one bird is left on the wire.": "1", "There is one bird left.": "1", "There are zero birds left.": "0",
		},
		{"A hall has 15 rows of 8 seats.", "How many seats are there?"}: {
			"The hall has one hundred and twenty seats.": "120",
		},
		{"Ann has 10 apples. She buys 5 more and gives 5 away.", "How many does she have?"}: {
			"She has 15 after buying, and ends with 10 apples.": "10", "She gets to 15 but is left with 10.": "10",
			"She has 15, a number that ends with 5.": "15", "She ends up with 15 after buying 5.": "15",
		},
		{"Price 80, cost 60.", "What is the margin, in percent?"}: {
			"The margin is 25%. We take the profit of 20 and divide it by the price of 80.":      "25",
			"The margin is 25 percent. This follows from a price of 80 and a cost of 60.":        "25",
			"25% is the margin. The profit is 20 on a price of 80.":                              "25",
			"It's 25%, as the profit is 20 and the price is 80.":                                 "25",
			"The margin comes to 25%.\n\nThe price is 80, the cost is 60, and the profit is 20.": "25",
		},
		{"A train covers 150 km in 2 hours.", "What is its average speed?"}: {
			"The average speed is 75 km/h. The train covers 150 km in 2 hours.":     "75",
			"The train averages 75 km per hour. That is 150 km divided by 2 hours.": "75",
			"75 km/h - it travels 150 km over 2 hours.":                             "75",
			"The train covers 150 km. It takes 2 hours. Its speed is 75 km/h.":      "75",
		},
		{"Mia has 7 red pens and 12 blue pens.", "How many pens does Mia have?"}: {
			"Mia has 19 pens. 7 are red and 12 are blue.": "19", "Mia has 19 pens in total: 7 red and 12 blue.": "19",
			"She has 19. She owns 7 red ones and 12 blue ones.": "19",
		},
	} {
		for reply, want := range replies {
			if got := (Problem{Context: problem[0], Question: problem[1]}).Value(reply); got != want && !latex.Equal(got, want) {
				t.Errorf("%q: got %q, want %q", reply, got, want)
			}
		}
	}
}
