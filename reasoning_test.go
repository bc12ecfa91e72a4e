package contextbench_test

import (
	"testing"

	cb "contextbench"
)

func TestReasoningIsNeverScored(t *testing.T) {
	for reply, wanted := range map[string]string{
		"<think>Lyon</think>\n\nGhent":              "Ghent",
		"Lyon, or not?</think> Ghent":               "Ghent",
		"<think>Ghent, unless":                      "",
		"<Thinking>a</Thinking>G<think>b</think>h":  "Gh",
		"[THINK]Lyon[/THINK]Ghent":                  "Ghent",
		"<think>body</think>\n\n    return a < b\n": "    return a < b",
		" <b>Ghent</b> ":                            " <b>Ghent</b> ",
	} {
		run := newRun(depots(1), says("s", cb.Reply{Text: reply}, nil))
		run.Evaluators = []cb.Evaluator{cb.ScoreFunc("seen", func(_ cb.Example, answer cb.Answer) float64 {
			want(t, "text scored for "+reply, answer.Text, wanted)
			return 1
		})}
		row := evaluate(t, run).Rows[0]
		want(t, "response", row.Response, reply)
		want(t, "scored", row.Scores["seen"], 1)
	}
}
