package runner

import (
	"cmp"
	"context"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/internal/carry"
	"contextbench/internal/ledger"
	"contextbench/internal/reasoning"
	"contextbench/prompt"
)

// score fills in the scores of row.
func (r *runner) score(ctx context.Context, row *core.Row, e *exampleRun, run *systemRun) {
	if slices.Contains(e.Rubric.Relative, row.ScoreField) && r.LacksLoggedReply(e.Item) && !r.NoiseFloor {
		// The others could be held against the baseline, but it could not, and their means would cover other examples.
		row.Unscored = "the log lacks this reply; --noise-floor would score it"
		return
	}
	if row.Outcome == core.Failed || row.Outcome == core.Overflow || row.Outcome == core.OutOfSteps || row.Outcome == core.OutOfTime {
		row.Forfeited = e.Rubric.Fields
		for _, field := range row.Forfeited {
			if row.Outcome != core.Failed && field != core.AnyScore {
				row.Scores[field] = 0
			}
		}
		return
	}
	if run.replayed {
		row.Unscored = core.Replayed
		return
	}
	if run.task != nil {
		if row.Scores[core.TaskScore] = 0; run.task.Passed {
			row.Scores[core.TaskScore] = 1
		}
		return
	}
	ctx = carry.With(ctx, r.consulter(run, ledger.ForJudge))
	answer, why := e.answerOf(run), "nothing to score against"
	if logged := r.LoggedReply(&e.Example); logged != nil {
		answer.Baseline = &core.Reply{Text: reasoning.Strip(logged.Text), ToolCalls: logged.ToolCalls}
	}
	if row.Outcome == core.Unanswered {
		why = "there was no model to answer"
	}
	for _, s := range e.Rubric.Scorers {
		if row.Outcome == core.Unanswered && !slices.Contains(s.Gives, core.AnyScore) {
			continue
		}
		score, err := s.Score(ctx, e.Example, answer)
		switch {
		case err == nil:
			recordScore(row, s.Gives[0], score)
		case r.halts(ctx, err):
			score.Unscored = "the run stopped before it was scored"
		default:
			row.ScoreError, score.Unscored = cmp.Or(row.ScoreError, err.Error()), "scoring failed"
		}
		if slices.Contains(s.Gives, row.ScoreField) {
			why = cmp.Or(score.Unscored, why)
		}
	}
	if run == e.baseline && slices.Contains(e.Rubric.Relative, row.ScoreField) && answer.Baseline == nil && !r.NoiseFloor {
		why = "the baseline has no " + row.ScoreField + " of its own without --noise-floor"
	}
	if _, ok := row.Score(""); !ok {
		row.Unscored = why
	}
}

// recordScore adds the scores that r does not have yet.
func recordScore(r *core.Row, name string, score core.Score) {
	for field, value := range score.Values {
		if _, taken := r.Scores[field]; !taken && !math.IsNaN(value) && !math.IsInf(value, 0) {
			r.Scores[field] = value
		}
	}
	if _, taken := r.Extracted[name]; !taken && score.Extracted != "" {
		if r.Extracted == nil {
			r.Extracted = map[string]string{}
		}
		r.Extracted[name] = core.Abridge(score.Extracted, maxQuoteBytes)
	}
}

func (e *exampleRun) answerOf(run *systemRun) core.Answer {
	last := run.Last()
	answer := core.Answer{Reply: last.Reply, FollowUps: last.Request.FollowUps, Baseline: e.baseline.answer()}
	answer.Text = reasoning.Strip(answer.Text)
	if run == e.baseline {
		answer.Baseline = e.again.answer()
	}
	for _, message := range last.Request.FollowUps {
		if message.Role == "assistant" && (message.Has(prompt.Text) || len(message.Parts) == 0) {
			answer.Earlier = append(answer.Earlier, message.Text())
		}
	}
	return answer
}

// answer returns the last reply as evaluators see it, or nil if the model gave none.
func (s *systemRun) answer() *core.Reply {
	if s == nil || !s.Completed() {
		return nil
	}
	reply := s.Last().Reply
	if reply.Outcome != core.Answered && reply.Outcome != core.Truncated {
		return nil
	}
	reply.Text = reasoning.Strip(reply.Text)
	return &reply
}
