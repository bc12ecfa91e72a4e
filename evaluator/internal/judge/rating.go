package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"contextbench/core"
)

// Rating reads the rating, from 1 to 5, in a judge's verdict on response. It fails rather than guess: where the verdict
// has none, has several that disagree, or uses another scale.
func Rating(verdict core.Reply, response string) (float64, error) {
	if verdict.Outcome == core.Overflow {
		return 0, errors.New("the prompt does not fit the judge's model")
	}
	mentions := mentionsIn(verdict.Text)
	if verdict.Outcome == core.Truncated { // what it said on the way may not have been its conclusion
		mentions = slices.DeleteFunc(mentions, func(m mention) bool { return m.strength == inPassing })
	}
	rating, fault := strongest(withoutRepeats(mentions, plain(shorten(response))))
	if fault != "" {
		return 0, fmt.Errorf("the judge's verdict %s: %.200q", fault, verdict.Text)
	}
	return rating, nil
}

func strongest(mentions []mention) (rating float64, fault string) {
	if len(mentions) == 0 {
		return 0, "has no rating"
	}
	best := slices.MaxFunc(mentions, func(a, b mention) int { return cmp.Compare(a.strength, b.strength) })
	for _, m := range mentions {
		switch {
		case m.strength < best.strength:
		case !m.valid:
			return 0, "is not one rating from 1 to 5"
		case m.rating != best.rating:
			return 0, "has ratings that disagree"
		}
	}
	return best.rating, ""
}

// withoutRepeats drops the ratings that the judge may only be repeating from the response. One that opens or closes
// the verdict may still be the judge's own, so it is kept with the lowest strength.
func withoutRepeats(mentions []mention, response string) []mention {
	var own []mention
	for _, m := range mentions {
		bare := m.firstOrLast && !strings.ContainsFunc(m.phrase, unicode.IsLetter)
		if !bare && strings.Contains(response, m.phrase) {
			if !m.firstOrLast {
				continue
			}
			m.strength = inPassing
		}
		own = append(own, m)
	}
	return own
}
