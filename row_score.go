package contextbench

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// score fills in the scores of row.
func (e *engine) score(ctx context.Context, row *Row, t *trial, c *conversation) {
	if row.Outcome == Failed || row.Outcome == Overflow {
		row.Forfeited = t.rubric.fields
		for _, field := range row.Forfeited {
			if row.Outcome == Overflow && field != AnyScore {
				row.Scores[field] = 0
			}
		}
		return
	}
	ctx = context.WithValue(ctx, scoringKey{}, &scoring{e, t, c, row})
	answer, why := t.answerOf(c), "nothing to score against"
	if row.Outcome == Unanswered {
		why = "there was no model to answer"
	}
	for _, s := range t.rubric.scorers {
		if row.Outcome == Unanswered && !slices.Contains(s.fields, AnyScore) {
			continue
		}
		score, err := s.Score(ctx, t.example, answer)
		switch {
		case err == nil:
			row.record(s.fields[0], score)
		case e.halts(ctx, err):
			score.Unscored = "the run stopped before it was scored"
		default:
			row.ScoreError, score.Unscored = cmp.Or(row.ScoreError, err.Error()), "scoring failed"
		}
		if slices.Contains(s.fields, row.ScoreField) {
			why = cmp.Or(score.Unscored, why)
		}
	}
	if c == t.baseline && row.ScoreField == "agreement" && !e.NoiseFloor {
		why = "the baseline has no agreement of its own without --noise-floor"
	}
	if _, ok := row.Score(""); !ok {
		row.Unscored = why
	}
}

// record adds the scores that r does not have yet.
func (r *Row) record(name string, score Score) {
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

func (t *trial) answerOf(c *conversation) Answer {
	last := c.last()
	answer := Answer{Reply: last.reply, Baseline: t.baseline.answer()}
	answer.Text = withoutReasoning(answer.Text)
	if c == t.baseline {
		answer.Baseline = t.again.answer()
	}
	for _, message := range last.request.FollowUps {
		if message.Role == "assistant" {
			answer.Earlier = append(answer.Earlier, message.Content)
		}
	}
	return answer
}
