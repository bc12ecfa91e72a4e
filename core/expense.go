package core

import "fmt"

// An Expense is what a system was billed for work that has no row, and so is in no figure.
type Expense struct {
	System  string  `json:"system"`
	Purpose Purpose `json:"purpose"`
	Tokens  int     `json:"tokens"`
	// USD is nil if a call has no price.
	USD *float64 `json:"usd"`
}

// A Purpose says what the calls of an [Expense] were for.
type Purpose string

// The purposes.
const (
	ForUnfinished Purpose = "unfinished"
	ForNoiseFloor Purpose = "noise_floor"
	ForSettled    Purpose = "settled"
	ForEpisode    Purpose = "episode"
)

var purposes = map[Purpose]string{
	ForUnfinished: "work on examples that the run stopped before finishing",
	ForNoiseFloor: "the second replies of --noise-floor",
	ForSettled:    "examples that were under way when the verdict was settled",
	ForEpisode:    "the calls that its episodes made, such as those of a simulated user",
}

// String describes e in a sentence.
func (e Expense) String() string {
	spent := fmt.Sprintf("%d tokens", e.Tokens)
	if e.USD != nil {
		spent = fmt.Sprintf("$%.4g", *e.USD)
	}
	return fmt.Sprintf("%s was billed %s for %s; that is in no figure.", e.System, spent, purposes[e.Purpose])
}
