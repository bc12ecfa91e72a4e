package evaluator

import "contextbench/core"

// Standard returns the evaluators that the command line uses, except the judge and [Agreement], which need more settings.
// Some evaluators would apply to any reference, and one runs code. Those are used only on examples whose main score they
// give.
func Standard(code *Code) []core.Evaluator {
	return []core.Evaluator{
		AnswerQuality{}, MultipleChoice{}, IFEval{}, FunctionCalls{},
		core.OnDemand(Math{}), core.OnDemand(Summarization{}), core.OnDemand(NLI{}), core.OnDemand(code),
	}
}
