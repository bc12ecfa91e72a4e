package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/inflight"
	"contextbench/internal/reasoning"
	"contextbench/internal/replay"
	"contextbench/prompt"
)

// A compactor replaces the history with a summary whenever the prompt passes a limit, as agents do.
//
// The model summarises all but the latest turn, which is the prompt that it saw last and so is still cached. In a replay
// no model does: a filler of the usual size stands in, and as many recent turns are kept as the agent itself keeps.
type compactor struct {
	limit    int // in the provider's tokens
	upstream core.System
	// rest is the reducers that follow. They change the request for a summary too, or it would not match the cache.
	rest stage
}

const summaryRequest = "Stop working for a moment. The conversation so far is about to be replaced by your summary of it. " +
	"Write that summary now, without calling a tool. Give the task and its constraints, what has been done and found, " +
	"with exact names, paths and numbers, and what remains to be done."

// compactions is what a compactor remembers of a conversation. An agent's subagents each have their own summaries.
type compactions struct {
	mu      sync.Mutex
	builder history.Builder
	all     []*compaction
}

// A compaction stands for the messages before index from.
type compaction struct {
	summary core.Message
	from    int
	// The messages before index until were there when it was made, and last is the hash of the last of the model's turns
	// among them. It identifies the conversation, since no other reducer changes those turns.
	until, lastAt int
	last          uint64
	// nextAt is the size past which the prompt is compacted again.
	nextAt  int
	in, out []core.Message
}

func (c *compactor) compact(ctx context.Context, request core.Request) (_ core.Request, calls []core.Call, err error) {
	s, scope, messages := inflight.Value[compactions](ctx, c), inflight.From(ctx), request.History
	if request.SystemPrompt != "" || request.Context != "" || request.Question != "" || len(request.FollowUps) > 0 {
		messages = request.Messages()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var log *core.Logged
	if scope != nil && scope.Replay {
		log, s.builder.Log = scope.Log, scope.Log
	}
	build := func(r core.Request) *history.Prompt {
		return s.builder.Build(r.Model, &core.Call{Messages: r.History, Tools: r.Tools})
	}
	flat, limit, earlier := request, c.limit, s.latest(messages)
	flat.SystemPrompt, flat.Context, flat.Question, flat.FollowUps, flat.History, flat.Shared = "", "", "", nil, messages, false
	if earlier != nil {
		flat.History, limit = earlier.apply(messages), earlier.nextAt
		request = flat
	}
	p, lastAt := build(flat), turnStart(messages, len(messages))
	if replay.Size(log, p) <= limit || lastAt <= history.InstructionCount(messages) || earlier != nil && lastAt <= earlier.lastAt {
		return request, nil, nil
	}

	next := &compaction{from: lastAt, until: len(messages), lastAt: lastAt, last: history.MixParts(0, messages[lastAt])}
	dropped := len(messages) - len(flat.History)
	toSummarise := flat
	toSummarise.History = append(slices.Clip(flat.History[:lastAt-dropped]), prompt.NewMessage("user", summaryRequest))
	if n := len(p.Marks); n > 0 { // the request's own mark is on a turn that has been left out
		toSummarise.Mark = p.Marks[n-1].Mark
	}
	var summary string
	if log != nil {
		next.from, summary = keepRecent(p, log, scope.Compaction, flat.History, lastAt-dropped)
		size := replay.Size(log, p) - replay.SizeTo(log, p, p.Last.Instructions())
		if next.from += dropped; size <= scope.Compaction.Remaining || earlier != nil && next.from <= earlier.from {
			return request, nil, nil // it would save nothing
		}
	}
	if toSummarise, calls, err = c.rest(ctx, toSummarise); err != nil {
		return request, calls, err
	}
	var own []core.Call
	if log != nil {
		call, _ := toSummarise.Call() // the request itself has been laid out
		call.Usage = &core.Usage{CompletionTokens: scope.Compaction.Summary}
		own = []core.Call{call}
	} else {
		summary, own, err = c.summarise(ctx, toSummarise)
	}
	if calls = append(calls, own...); err != nil {
		return request, calls, err
	}
	calls[len(calls)-1].Summary = true
	next.summary, s.all = prompt.NewMessage("user", history.SummaryHeading+summary), append(s.all, next)
	if flat.Envelope != nil {
		converted, _ := prompt.Prompt{Messages: []core.Message{next.summary}}.In(flat.API) // every protocol has plain text
		next.summary = converted.Messages[0]
	}
	flat.History = next.apply(messages)
	next.nextAt = max(c.limit, replay.Size(log, build(flat))+c.limit/4) // the history must grow first
	return flat, calls, nil
}

// summarise asks the model.
func (c *compactor) summarise(ctx context.Context, request core.Request) (summary string, calls []core.Call, err error) {
	if c.upstream == nil {
		return "", nil, errors.New("compact needs a model to write the summary")
	}
	call, err := request.Call()
	if err != nil {
		return "", nil, err
	}
	reply, err := c.upstream.Process(ctx, request)
	if calls = reply.Forwarded; err != nil {
		return "", calls, fmt.Errorf("asking for a summary: %w", err)
	} else if len(calls) == 0 {
		calls = []core.Call{reply.Answering(call)}
	}
	for i := range calls {
		calls[i].Answered = false
	}
	if summary = strings.TrimSpace(reasoning.Strip(reply.Text)); summary == "" {
		err = errors.New("the model was asked for a summary of the history, and wrote none")
	}
	return summary, calls, err
}

// keepRecent returns the first of the messages that fit in what remains after a typical compaction, and a filler that
// brings the history to that size. The messages from latest on are always kept.
func keepRecent(p *history.Prompt, log *core.Logged, typical replay.Compaction, messages []core.Message, latest int) (from int, filler string) {
	sizeFrom := func(from int) int {
		start := p.Last.First(func(n *history.Node) bool { return n.Message >= from }).Parent
		return replay.SizeTo(log, p, p.Last) - replay.SizeTo(log, p, start)
	}
	from = latest
	for earlier := turnStart(messages, from); earlier >= 0 && sizeFrom(earlier) <= typical.Remaining-typical.Summary; earlier = turnStart(messages, from) {
		from = earlier
	}
	const scaleOf = 1000
	tokens := max(typical.Summary, typical.Remaining-sizeFrom(from))
	return from, strings.Repeat(" summary", tokens*scaleOf/log.Scaled(scaleOf))
}

// latest returns the last compaction of the conversation that messages belong to, or nil.
func (s *compactions) latest(messages []core.Message) *compaction {
	for _, c := range slices.Backward(s.all) {
		if len(messages) >= c.until && history.MixParts(0, messages[c.lastAt]) == c.last {
			return c
		}
	}
	return nil
}

// apply returns messages with the summary in place. The turns that it keeps lose their thinking, which was signed for
// the history that is gone.
func (c *compaction) apply(messages []core.Message) []core.Message {
	if c.in == nil || history.SharedMessages(c.in, messages) < len(c.in) {
		c.in, c.out = messages[:c.until], append(slices.Clone(messages[:history.InstructionCount(messages)]), c.summary)
		for _, m := range messages[c.from:c.until] {
			if bare := m.Without(prompt.Reasoning); len(bare.Parts) > 0 || len(m.Parts) == 0 {
				c.out = append(c.out, bare)
			}
		}
	}
	c.in, c.out = messages, append(c.out, messages[len(c.in):]...)
	return slices.Clip(c.out)
}

// turnStart returns the index at which the model's last turn before end begins, or -1.
func turnStart(messages []core.Message, end int) int {
	for i := end - 1; i >= 0; i-- {
		if messages[i].Role == "assistant" && (i == 0 || messages[i-1].Role != "assistant") {
			return i
		}
	}
	return -1
}
