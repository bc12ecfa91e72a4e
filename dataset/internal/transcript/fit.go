package transcript

import (
	"cmp"
	"math"
	"slices"
	"time"

	"contextbench/core"
	chain "contextbench/internal/history"
	"contextbench/internal/promptcache"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// The bounds of a scale. No tokenizer is as far from ours, so a usage that needs more is left to disagree.
const leastScale, mostScale = 1.0 / 3, 3

// A sample is a step whose usage is known.
type sample struct {
	*core.Logged
	prompt prompt.Prompt
	model  string
	usage  core.Usage
	// count is ours of the prompt, and images is the number of those in it, and of other files that we cannot count.
	count, images int
	parent        *sample // whose prompt this one begins with

	stretch *stretch
	place   int // in it, from 0
}

// A stretch is steps over which the tokens that we cannot see grow evenly: by growth at each, from base.
type stretch struct {
	base   float64
	xy, xx float64 // for the growth, by least squares
}

func (s *stretch) at(place int) float64 { return s.base + float64(place)*s.xy/max(s.xx, 1) }

// fit works out from a conversation's usage what its log does not show, so that a replay is billed as the original was.
//
// A prompt's size is taken for scale × our count, plus unseen tokens: those at the front, and those that pile up in the
// history, such as reminders and sealed thinking. The cache is left to the provider's rules, but for what was there at
// the start, and for occasional misses that those rules do not explain.
func fit(steps []core.Example, parents []int, rebuilt bool) {
	mark(steps, rebuilt)
	samples := sampled(steps, parents)
	if len(samples) == 0 {
		return
	}
	scale := scaleOf(samples, rebuilt)
	misses, continued := 0, 0
	for _, s := range samples {
		if s.parent != nil {
			continued++
		}
		if s.missed() && !s.expired() {
			misses++
		}
		unseen := s.unseen(scale)
		if s.parent == nil || s.missed() || s.images != s.parent.images || s.leaps(scale) {
			s.stretch = &stretch{base: unseen}
			continue
		}
		s.stretch, s.place = s.parent.stretch, s.parent.place+1
		s.stretch.xy += float64(s.place) * (unseen - s.stretch.base)
		s.stretch.xx += float64(s.place * s.place)
	}
	hidden := math.MaxInt
	for _, s := range samples {
		unseen := s.stretch.at(s.place)
		switch {
		case s.parent != nil:
			s.Hidden = s.parent.Hidden
		case rebuilt: // what a compaction adds to the front that was there is not in front
			hidden = min(hidden, max(int(unseen), 0))
			s.Hidden = hidden
		}
		added := unseen - float64(s.Hidden)
		s.Added, s.Scale = max(int(added), 0), max(scale+min(added, 0)/float64(s.count), leastScale)
		switch {
		case s.parent == nil && rebuilt:
			s.Warm, s.Lost = s.usage.CacheReadTokens, 1
		case s == samples[0] && len(samples) > 1, s.missed() && s.expired():
			s.Warm = s.warmFront()
		case s.missed() && 2*misses <= continued:
			s.Warm, s.Lost = s.warmFront(), 1-float64(s.usage.CacheReadTokens)/float64(s.parent.cached())
		}
	}
	last := samples[0].Logged
	for _, step := range steps {
		if step.Logged.Scale == 0 { // it has no usage
			step.Logged.Hidden, step.Logged.Added, step.Logged.Scale = last.Hidden, last.Added, last.Scale
		}
		last = step.Logged
	}
}

// mark sets the marks that a rebuilt request has lost: for an hour if the log shows such writes.
func mark(steps []core.Example, rebuilt bool) {
	if !rebuilt || steps[0].Envelope.API != prompt.Messages {
		return
	}
	mark := prompt.Unmarked
	for i, step := range steps {
		if usage := step.Logged.Reply.Usage; usage != nil && usage.CacheWriteTokens > 0 {
			known := mark != prompt.Unmarked
			if mark = prompt.ShortMark; 2*usage.LongCacheWriteTokens > usage.CacheWriteTokens {
				mark = prompt.LongMark
			}
			for j := 0; !known && j < i; j++ {
				steps[j].Logged.Mark = mark
			}
		}
		step.Logged.Mark = cmp.Or(mark, prompt.ShortMark)
	}
}

func sampled(steps []core.Example, parents []int) (samples []*sample) {
	nearest := make([]*sample, len(steps)) // the step itself, or the one with a usage that it continues
	for i, step := range steps {
		if parents[i] >= 0 {
			nearest[i] = nearest[parents[i]]
		}
		reply := step.Logged.Reply
		if reply == nil || reply.Usage == nil || reply.Usage.PromptTokens == 0 {
			continue
		}
		s := &sample{Logged: step.Logged, model: step.Envelope.Model, usage: *reply.Usage, parent: nearest[i]}
		s.prompt = prompt.Prompt{API: step.Envelope.API, Messages: step.Messages, Tools: step.Tools, Params: step.Envelope.Params}
		if len(reply.Receipt.Passes) > 0 {
			s.usage = reply.Receipt.Passes[0].Usage
		}
		if s.parent != nil && !slices.Equal(s.parent.prompt.Tools, step.Tools) {
			s.parent = nil
		}
		fresh := s.prompt
		if s.parent != nil {
			fresh = prompt.Prompt{Messages: step.Messages[len(s.parent.prompt.Messages):]}
			s.count, s.images = s.parent.count-prompt.Framing, s.parent.images
		}
		s.count += fresh.Count(s.model)
		for blob, n := range fresh.Blobs() {
			if blob.Type != "reasoning" {
				s.images += n
			}
		}
		nearest[i], samples = s, append(samples, s)
	}
	return samples
}

// scaleOf returns the provider's tokens for each of ours: the median over all the text that steps added. So a step
// that also added something unseen does not count for much.
func scaleOf(samples []*sample, rebuilt bool) float64 {
	if _, known := tokens.ForModel(samples[0].model); known {
		return 1
	}
	type growth struct{ ours, theirs float64 }
	var growths []growth
	total := 0.0
	for _, s := range samples {
		g := growth{float64(s.count), float64(s.usage.PromptTokens)}
		if s.parent != nil {
			g = growth{g.ours - float64(s.parent.count), g.theirs - float64(s.parent.usage.PromptTokens)}
		}
		if g.ours > 0 && g.theirs > 0 && (s.parent == nil && !rebuilt && s.images == 0 || s.parent != nil && s.images == s.parent.images) {
			growths, total = append(growths, g), total+g.ours
		}
	}
	slices.SortFunc(growths, func(a, b growth) int { return cmp.Compare(a.theirs/a.ours, b.theirs/b.ours) })
	seen := 0.0
	for _, g := range growths {
		if seen += g.ours; 2*seen >= total {
			return min(max(g.theirs/g.ours, leastScale), mostScale)
		}
	}
	return 1
}

func (s *sample) unseen(scale float64) float64 {
	return float64(s.usage.PromptTokens) - scale*float64(s.count)
}

// leaps reports whether so much came or went unseen that it would spoil the fit of the steps around.
func (s *sample) leaps(scale float64) bool {
	return 2*math.Abs(s.unseen(scale)-s.parent.unseen(scale)) > float64(min(s.usage.PromptTokens, s.parent.usage.PromptTokens))
}

// cached is the tokens that the call left in the provider's cache.
func (s *sample) cached() int {
	if s.prompt.API == prompt.Messages {
		return s.usage.CacheReadTokens + s.usage.CacheWriteTokens
	}
	return s.usage.PromptTokens
}

// missed reports whether the call read far less than the one before had cached.
func (s *sample) missed() bool {
	const least = 1024 // tokens: providers cache no less
	return s.parent != nil && s.parent.cached()-s.usage.CacheReadTokens > max(least, s.parent.cached()/20)
}

func (s *sample) expired() bool {
	lifetime := promptcache.For(s.model, new(chain.Builder).Build(s.model, new(core.NewCall(s.prompt)))).Lifetime
	if s.parent.Mark == prompt.LongMark || s.parent.usage.LongCacheWriteTokens > 0 {
		lifetime = time.Hour
	}
	return s.Time.Sub(s.parent.Time) > lifetime
}

// warmFront is as much of the call's read as other conversations can explain: its tools and instructions.
func (s *sample) warmFront() int {
	front := s.prompt
	front.Messages = front.Messages[:instructions(front.Messages)]
	return min(s.usage.CacheReadTokens, s.Hidden+s.Scaled(front.Count(s.model)))
}
