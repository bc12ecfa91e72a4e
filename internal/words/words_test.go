package words

import "testing"

func TestSharesAndChanges(t *testing.T) {
	for _, c := range [][2]string{
		{Percent(0), "0%"}, {Percent(0.0001), "<0.1%"}, {Percent(0.037), "3.7%"}, {Percent(0.41), "41%"},
		{Percent(0.99999), "99.9%"}, {Percent(1), "100%"}, {Percent(-0.00001), "0%"}, {Percent(-1.3329), "−133%"},
		{PercentChange(2.84), "+284%"}, {PercentChange(-0.28), "−28%"}, {PercentChange(0.0001), "±0%"},
		{ScoreChange(-0.012), "−0.012"}, {ScoreChange(0.007), "+0.007"}, {ScoreChange(-0.0001), "±0.000"},
		{DollarChange(-4500.4), "−$4,500"},
		{CostChange(new(0.28), new(0.25), new(0.3)), "−28% (−30% to −25%)"},
		{CostChange(new(0.48), new(0.4799), new(0.4801)), "−48%"},
		{CostChange(new(-0.5), nil, nil), "+50%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
