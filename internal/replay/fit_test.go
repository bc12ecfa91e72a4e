package replay

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/prompt"
)

var noon = time.Date(2026, 1, 20, 12, 0, 0, 0, time.UTC)

// fitted fits twelve steps, a minute apart, that were billed 5,000 tokens in front, 1.3 for each of ours, and what
// change makes of that.
func fitted(change func(i int, step *core.Example, usage *core.Usage)) []core.Example {
	var (
		steps   []core.Example
		parents []int
		history []prompt.Message
		cached  int
	)
	for i := range 12 {
		history = append(history, prompt.NewMessage("user", strings.Repeat(fmt.Sprint("word ", i, " "), 200+300*(i%3))))
		usage := &core.Usage{PromptTokens: 5000 + 13*prompt.Prompt{Messages: history}.Count("claude")/10, CacheReadTokens: cached}
		step := core.Example{
			Messages: history, Envelope: &core.Envelope{API: prompt.Messages, Model: "claude"},
			Logged: &core.Logged{Rebuilt: true, Time: noon.Add(time.Duration(i) * time.Minute), Reply: &core.Reply{Usage: usage}},
		}
		change(i, &step, usage)
		cached, usage.CacheWriteTokens = usage.PromptTokens, usage.PromptTokens-usage.CacheReadTokens
		steps, parents = append(steps, step), append(parents, i-1)
	}
	Fit(steps, parents)
	return steps
}

func TestUnseenTokensAreNotTakenForTheScale(t *testing.T) {
	for name, unseen := range map[string]func(i int) int{
		"none":          func(int) int { return 0 },
		"one reminder":  func(i int) int { return 900 * min(i/6, 1) },
		"one odd usage": func(i int) int { return map[int]int{4: 900_000}[i] },
	} {
		steps := fitted(func(i int, _ *core.Example, u *core.Usage) {
			u.PromptTokens += unseen(i)
			u.CacheReadTokens = min(u.CacheReadTokens, u.PromptTokens)
		})
		for i, step := range steps {
			l := step.Logged
			off := float64(l.Hidden+l.Added+l.Scaled(prompt.Prompt{Messages: step.Messages}.Count("claude")))/float64(l.Reply.Usage.PromptTokens) - 1
			if math.Abs(l.Scale-1.3) > 0.01 || math.Abs(float64(l.Hidden-5000)) > 10 || off != 0 {
				t.Errorf("%s, step %d: %+v is off by %.3f", name, i, l, off)
			}
		}
	}
}

func TestMarksAreThoseThatTheLogShows(t *testing.T) {
	steps := fitted(func(i int, _ *core.Example, u *core.Usage) {
		if i < 6 {
			u.LongCacheWriteTokens = u.PromptTokens - u.CacheReadTokens
		}
	})
	if steps[5].Logged.Mark != prompt.LongMark || steps[6].Logged.Mark != prompt.ShortMark {
		t.Errorf("marks %v and %v", steps[5].Logged.Mark, steps[6].Logged.Mark)
	}
}

func TestInstructionsThatOutlastLongPausesOutlastShortOnes(t *testing.T) {
	for _, kept := range []int{0, 4000} {
		var paused time.Duration
		steps := fitted(func(i int, step *core.Example, u *core.Usage) {
			paused += map[int]time.Duration{3: 20 * time.Minute, 8: 2 * time.Hour}[i]
			if step.Logged.Time = step.Logged.Time.Add(paused); i == 8 {
				u.CacheReadTokens = kept
			}
			u.LongCacheWriteTokens = u.PromptTokens - u.CacheReadTokens
		})
		if steps[3].Logged.Warm != kept || steps[4].Logged.Warm != 0 {
			t.Errorf("%d tokens outlasted two hours, but %d outlast 20 minutes, and %d one", kept, steps[3].Logged.Warm, steps[4].Logged.Warm)
		}
	}
}
