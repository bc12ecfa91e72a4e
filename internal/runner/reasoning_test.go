package runner_test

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

		"<|channel|>analysis<|message|>Lyon?<|end|><|start|>assistant<|channel|>final<|message|>Ghent<|return|>": "Ghent",
		"Lyon?<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>{}":                          "{}",
		"<|channel|>analysis<|message|>Ghent, unless<|end|>":                                                     "",
		"<|channel|>final<|message|>Ghent<|end|>":                                                                "Ghent",
		"analysisLyon?assistantfinalGhent":                                                                       "Ghent",
		"analysisWe need Ghent, unless":                                                                          "",
		"<|begin_of_thought|>Lyon<|end_of_thought|>\n<|begin_of_solution|>\nGhent\n<|end_of_solution|>":          "Ghent",
		"<|START_THINKING|>Lyon<|END_THINKING|><|START_RESPONSE|>Ghent<|END_RESPONSE|>":                          "Ghent",
		"<seed:think>Lyon</seed:think>Ghent":                                                                     "Ghent",
		"◁think▷Lyon◁/think▷Ghent":                                                                               "Ghent",
		"<|channel>thought\nLyon<channel|>Ghent":                                                                 "Ghent",
		"Here is my thought process: Lyon.\nHere is my response: Ghent":                                          "Ghent",
		"Thinking...\nLyon\n...done thinking.\n\nGhent":                                                          "Ghent",

		"Here is my thought process: it is Ghent.": "Here is my thought process: it is Ghent.",
		"analysis of the final report":             "analysis of the final report",
		"analysisResult = run()":                   "analysisResult = run()",
		"The token is <|end|>.":                    "The token is <|end|>.",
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
