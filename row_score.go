package contextbench

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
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

var reasoningTag = regexp.MustCompile(`(?i:<(/?)(?:think|thinking|thought|reasoning)>)|\[(/?)THINK\]`)

// withoutReasoning takes reasoning blocks out of a reply. A block that was never opened began with the reply, since
// the chat template supplied the tag. One that is never closed runs to the end: no answer was reached.
func withoutReasoning(text string) string {
	if !strings.Contains(text, "<") && !strings.Contains(text, "THINK]") {
		return text
	}
	tags := reasoningTag.FindAllStringIndex(text, -1)
	if tags == nil {
		return text
	}
	var kept strings.Builder
	from, inside := 0, false
	for i, tag := range tags {
		closing := text[tag[0]+1] == '/'
		if !inside && (!closing || i > 0) {
			kept.WriteString(text[from:tag[0]])
		}
		from, inside = tag[1], !closing
	}
	if !inside {
		kept.WriteString(text[from:])
	}
	// Only whole blank lines go from the start: a reply that continues a program needs its indentation.
	answer := strings.TrimRight(kept.String(), " \t\r\n")
	blank := len(answer) - len(strings.TrimLeft(answer, " \t\r\n"))
	if line := strings.LastIndexByte(answer[:blank], '\n'); line >= 0 {
		return answer[line+1:]
	}
	return answer[blank:]
}
