package evaluator

import cb "contextbench"

// Standard returns the evaluators of the command line, less the judge and [Agreement], which need more of a run.
// Those that would fit any reference, and the one that runs code, work only where they give the main score.
func Standard(code *Code) []cb.Evaluator {
	return []cb.Evaluator{
		AnswerQuality{}, MultipleChoice{}, IFEval{}, FunctionCalls{},
		cb.OnDemand(Math{}), cb.OnDemand(Summarization{}), cb.OnDemand(NLI{}), cb.OnDemand(code),
	}
}
