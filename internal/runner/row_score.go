package runner

import (
	"cmp"
	"context"
	"math"
	"slices"

	"contextbench/core"

	"contextbench/internal/carry"
	"contextbench/internal/reasoning"
	"contextbench/prompt"
)

// score fills in the scores of row.
func (e *engine) score(ctx context.Context, row *core.Row, t *trial, d *dialogue) {
	if slices.Contains(t.rubric.relative, row.ScoreField) && e.answered[t.source] && e.logged(t.example) == nil && !e.NoiseFloor {
		// The others could be held against the baseline, but it could not, and their means would cover other examples.
		row.Unscored = "the log lacks this reply; --noise-floor would score it"
		return
	}
	if row.Outcome == core.Failed || row.Outcome == core.Overflow || row.Outcome == core.OutOfSteps {
		row.Forfeited = t.rubric.fields
		for _, field := range row.Forfeited {
			if row.Outcome != core.Failed && field != core.AnyScore {
				row.Scores[field] = 0
			}
		}
		return
	}
	ctx = carry.With(ctx, core.ConsultFunc((&scoring{e, t, d, row}).consult))
	answer, why := t.answerOf(d), "nothing to score against"
	if logged := e.logged(t.example); logged != nil {
		answer.Baseline = &core.Reply{Text: reasoning.Strip(logged.Text), ToolCalls: logged.ToolCalls}
	}
	switch {
	case e.replays(t.example):
		why = core.Replayed
	case row.Outcome == core.Unanswered:
		why = "there was no model to answer"
	}
	for _, s := range t.rubric.scorers {
		if row.Outcome == core.Unanswered && !slices.Contains(s.fields, core.AnyScore) {
			continue
		}
		score, err := s.Score(ctx, t.example, answer)
		switch {
		case err == nil:
			recordScore(row, s.fields[0], score)
		case e.halts(ctx, err):
			score.Unscored = "the run stopped before it was scored"
		default:
			row.ScoreError, score.Unscored = cmp.Or(row.ScoreError, err.Error()), "scoring failed"
		}
		if slices.Contains(s.fields, row.ScoreField) {
			why = cmp.Or(score.Unscored, why)
		}
	}
	if d == t.baseline && slices.Contains(t.rubric.relative, row.ScoreField) && answer.Baseline == nil && !e.NoiseFloor {
		why = "the baseline has no " + row.ScoreField + " of its own without --noise-floor"
	}
	if _, ok := row.Score(""); !ok {
		row.Unscored = why
	}
}

// record adds the scores that r does not have yet.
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
		r.Extracted[name] = abridge(score.Extracted)
	}
}

func (t *trial) answerOf(d *dialogue) core.Answer {
	last := d.last()
	answer := core.Answer{Reply: last.reply, FollowUps: last.request.FollowUps, Baseline: t.baseline.answer()}
	answer.Text = reasoning.Strip(answer.Text)
	if d == t.baseline {
		answer.Baseline = t.again.answer()
	}
	for _, message := range last.request.FollowUps {
		if message.Role == "assistant" && (message.Has(prompt.Text) || len(message.Parts) == 0) {
			answer.Earlier = append(answer.Earlier, message.Text())
		}
	}
	return answer
}
