package replay

import (
	"cmp"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A sample is a logged step with its prompt.
type sample struct {
	*core.Logged
	model  string
	prompt *history.Prompt
	// usage is zero if the log lacks it.
	usage core.Usage
	// parent is the latest step with a usage whose prompt this one begins with, or nil.
	parent *sample
}

// Fit works out from a conversation's usage what its log does not show, and fills that into each step's [core.Logged].
// Parents has, for each step, the index of the latest earlier one whose messages it begins with, or -1.
//
// A prompt's size is taken to be our count times a scale, plus the tokens of its images and files, plus tokens that we
// cannot see: some at the front, and some that pile up in the history, such as reminders and sealed thinking.
func Fit(steps []core.Example, parents []int) {
	fitMarks(steps)
	samples := samplesOf(steps, parents)
	billed := billedOf(samples)
	if len(billed) == 0 {
		return
	}
	scale, resent := fitScale(billed)
	if attachments := fitAttachments(billed, scale, resent); attachments != nil {
		for _, s := range samples {
			s.Attachments = attachments
		}
		samples = samplesOf(steps, parents)
	}
	if fitMissing(samples, scale) {
		samples = samplesOf(steps, parents)
	}
	fitSizes(samples, scale)
	fitCache(samples)
}

func billedOf(samples []*sample) []*sample {
	return slices.DeleteFunc(slices.Clone(samples), func(s *sample) bool { return s.usage.PromptTokens == 0 })
}

// fitMarks sets the marks that a rebuilt request has lost: for an hour if the log shows such writes.
func fitMarks(steps []core.Example) {
	markOf := func(step core.Example) prompt.Mark {
		switch reply := step.Logged.Reply; {
		case reply == nil || reply.Usage == nil || reply.Usage.CacheWriteTokens == 0:
			return prompt.Unmarked
		case 2*reply.Usage.LongCacheWriteTokens > reply.Usage.CacheWriteTokens:
			return prompt.LongMark
		}
		return prompt.ShortMark
	}
	mark := prompt.ShortMark
	if first := slices.IndexFunc(steps, func(step core.Example) bool { return markOf(step) != prompt.Unmarked }); first >= 0 {
		mark = markOf(steps[first])
	}
	for _, step := range steps {
		if mark = cmp.Or(markOf(step), mark); step.Logged.Rebuilt && step.Envelope.API == prompt.Messages {
			step.Logged.Mark = mark
		}
	}
}

func samplesOf(steps []core.Example, parents []int) []*sample {
	samples, builder := make([]*sample, len(steps)), history.Builder{}
	for i, step := range steps {
		s := &sample{Logged: step.Logged, model: step.Envelope.Model}
		builder.Log = s.Logged
		s.prompt = builder.Build(s.model, &core.Call{
			API: step.Envelope.API, Messages: step.Messages, Tools: step.Tools, Params: step.Envelope.Params, Mark: s.Mark,
		})
		if s.Reply != nil && s.Reply.Usage != nil {
			s.usage = s.Reply.Receipt.FirstPass(*s.Reply.Usage)
		}
		if parents[i] >= 0 {
			if s.parent = samples[parents[i]]; s.parent.usage.PromptTokens == 0 {
				s.parent = s.parent.parent
			}
		}
		if samples[i] = s; s.parent != nil && s.parent.prompt.SchemaSum != s.prompt.SchemaSum {
			s.parent = nil
		}
	}
	return samples
}

// The bounds of a scale. No tokenizer is further from ours.
const leastScale, mostScale = 1.0 / 3, 3

// A growth is what a step added to its prompt, in our tokens and in the provider's.
type growth struct{ ours, theirs float64 }

// reply returns the growth that the parent's output explains, if all of that was sent again. It is zero where the log has
// too few output tokens.
func (s *sample) reply() growth {
	if s.parent == nil {
		return growth{}
	}
	start, end := s.parent.prompt.Last, s.parent.prompt.Last
	for _, n := range s.prompt.Last.After(start.Depth) {
		if n.Role != "assistant" {
			break
		}
		end = n
	}
	if ours, theirs := end.Tokens-start.Tokens, s.parent.usage.CompletionTokens; theirs > ours {
		return growth{float64(ours), float64(theirs)}
	}
	return growth{}
}

// fitScale returns the provider's tokens for each of ours: the median over all the text that steps added. So a step
// that also added something unseen does not count for much. Where we have the model's tokenizer it is 1, unless
// the log clearly says otherwise.
//
// Nearly every step may add thinking that we cannot count, if the agent sends that again. It is taken to be resent if the
// steps agree better on the scale without their replies.
func fitScale(billed []*sample) (scale float64, resent bool) {
	var whole, withoutReplies []growth
	total := 0.0
	for _, s := range billed {
		g, since, reply := growth{float64(s.prompt.Count()), float64(s.usage.PromptTokens)}, history.Empty, s.reply()
		if s.parent != nil {
			g, since = growth{g.ours - float64(s.parent.prompt.Count()), g.theirs - float64(s.parent.usage.PromptTokens)}, s.parent.prompt.Last
		}
		if g.ours > reply.ours && g.theirs > 0 && (s.parent != nil || !s.Rebuilt) && len(attachmentsAfter(s.prompt.Last, since.Depth)) == 0 {
			whole, total = append(whole, g), total+g.ours
			withoutReplies = append(withoutReplies, growth{g.ours - reply.ours, g.theirs - reply.theirs})
		}
	}
	scale, misfit := medianScale(whole)
	if other, otherMisfit := medianScale(withoutReplies); otherMisfit < misfit {
		scale, resent = other, true
	}
	if _, known := tokens.ForModel(billed[0].model); known && (math.Abs(scale-1) <= 0.15 || total <= 2000) {
		return 1, resent
	}
	return min(max(scale, leastScale), mostScale), resent
}

// medianScale returns the scale of the median token, and by how many tokens the median growth differs from that scale.
func medianScale(growths []growth) (scale, misfit float64) {
	if len(growths) == 0 {
		return 1, 0
	}
	slices.SortFunc(growths, func(a, b growth) int { return cmp.Compare(a.theirs/a.ours, b.theirs/b.ours) })
	half := 0.0
	for _, g := range growths {
		half += g.ours / 2
	}
	for _, g := range growths {
		if scale, half = g.theirs/g.ours, half-g.ours; half <= 0 {
			break
		}
	}
	misfits := make([]float64, len(growths))
	for i, g := range growths {
		misfits[i] = math.Abs(g.theirs - scale*g.ours)
	}
	slices.Sort(misfits)
	return scale, misfits[len(misfits)/2]
}

// attachmentsAfter lists the images and files that are deeper than depth in a history.
func attachmentsAfter(last *history.Node, depth int) (sums []uint64) {
	for n := last; n.Depth > depth; n = n.Parent {
		for _, blob := range n.Part.Blobs() {
			if n.Part.Kind() != prompt.Reasoning {
				sums = append(sums, blob.Sum)
			}
		}
	}
	return sums
}

// usualAttachment is about the tokens of a screenshot. It stands in where a log cannot tell an attachment from the
// instructions that it lacks.
const usualAttachment = 1500

// fitAttachments gives each image or file what the unseen tokens grew by when it first came, apart from thinking that
// was resent. It is nil if there is none.
func fitAttachments(billed []*sample, scale float64, resent bool) (sizes map[uint64]int) {
	last, attached, rest := history.Empty, 0, 0.0 // of the step before
	for i, s := range billed {
		depth := history.Common(last, s.prompt.Last).Depth
		for _, sum := range attachmentsAfter(last, depth) {
			attached -= sizes[sum]
		}
		var fresh []uint64
		for _, sum := range attachmentsAfter(s.prompt.Last, depth) {
			if size, known := sizes[sum]; known {
				attached += size
			} else {
				fresh = append(fresh, sum)
			}
		}
		if resent && len(fresh) > 0 {
			reply := s.reply()
			rest += max(reply.theirs-scale*reply.ours, 0)
		}
		unseen := float64(s.usage.PromptTokens) - scale*float64(s.prompt.Count())
		each := max(int(unseen-float64(attached)-rest), 0) / max(len(fresh), 1)
		if i == 0 && s.Rebuilt {
			each = min(each, usualAttachment)
		}
		for _, sum := range fresh {
			if sizes == nil {
				sizes = map[uint64]int{}
			}
			sizes[sum], attached = each, attached+each
		}
		last, rest = s.prompt.Last, unseen-float64(attached)
	}
	return sizes
}

// usualFront is about the tokens of an agent's system prompt and tools.
const usualFront = 25_000

// fitMissing tells the turns from before a log began from the instructions, and reports whether there are any. A step
// whose history is whole, as it is after a compaction, shows the size of the instructions.
func fitMissing(samples []*sample, scale float64) bool {
	billed := billedOf(samples)
	unseen := func(partial bool, otherwise int) int {
		i := slices.IndexFunc(billed, func(s *sample) bool { return s.Rebuilt && s.Partial == partial })
		if i < 0 {
			return otherwise
		}
		return max(billed[i].usage.PromptTokens-billed[i].prompt.Last.Attached-int(scale*float64(billed[i].prompt.Count())), 0)
	}
	missing := max(unseen(true, 0)-unseen(false, usualFront), 0)
	for _, s := range samples {
		if s.Partial {
			s.Missing = missing
		}
	}
	return missing > 0
}

// fitSizes makes the size of each logged prompt what the provider billed. A step with no usage follows its neighbour.
func fitSizes(samples []*sample, scale float64) {
	var last *sample
	front := math.MaxInt
	for _, s := range samples {
		if s.Turns = s.prompt.Last.Turns; s.usage.PromptTokens == 0 {
			continue
		}
		text, count := float64(s.usage.PromptTokens-s.prompt.Last.Attached), float64(s.prompt.Count())
		if s.parent != nil {
			s.Hidden = s.parent.Hidden
		} else if s.Rebuilt { // what a compaction adds to the front that was there is not in front
			front = min(front, max(int(text-scale*count), 0))
			s.Hidden = front
		}
		s.Scale = max(min(scale, (text-float64(s.Hidden))/count), leastScale)
		s.Hidden = max(min(s.Hidden, int(text)-s.Scaled(int(count))), 0)
		s.Added = max(int(text)-s.Hidden-s.Scaled(int(count)), 0)
		last = cmp.Or(last, s)
	}
	for _, s := range samples {
		if s.usage.PromptTokens == 0 {
			s.Hidden, s.Added, s.Scale = last.Hidden, last.Added, last.Scale
		}
		last = s
	}
}
