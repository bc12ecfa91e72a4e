package evaluator

import "contextbench/core"

// Standard returns the evaluators of the command line, except the judge and [Agreement], which need more of a run.
// Those that would fit any reference, and the one that runs code, work only where they give the main score.
func Standard(code *Code) []core.Evaluator {
	return []core.Evaluator{
		AnswerQuality{}, MultipleChoice{}, IFEval{}, FunctionCalls{},
		core.OnDemand(Math{}), core.OnDemand(Summarization{}), core.OnDemand(NLI{}), core.OnDemand(code),
	}
}
