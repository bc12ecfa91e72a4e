package contextbench

import (
	"cmp"
	"context"
	"slices"
)

// A trial is one example on its way through all the systems.
type trial struct {
	entry
	example  Example
	rubric   rubric
	position int // among all shards' examples
	sequence int // among this run's
	counter  counter

	conversations []*conversation // one for each system, in the run's order
	baseline      *conversation   // the one that others are compared with
	again         *conversation   // the baseline's second, for the noise floor
}

// A conversation is all that passes between one system and us about one example.
type conversation struct {
	system  System
	profile Profile
	sample  int // tells a second asking from the first

	ended     bool // false if the run stopped first, and then there is no row
	exchanges []exchange
	failed    *exchange // its reply holds only the calls that were billed all the same
	err       error
}

type exchange struct {
	request Request
	reply   Reply
}

func (c *conversation) last() exchange { return c.exchanges[len(c.exchanges)-1] }

// answer returns the last reply as evaluators see it, or nil if the model gave none.
func (c *conversation) answer() *Reply {
	if c == nil || !c.ended || c.err != nil {
		return nil
	}
	reply := c.last().reply
	if reply.Outcome == Overflow || reply.Outcome == Unanswered {
		return nil
	}
	reply.Text = withoutReasoning(reply.Text)
	return &reply
}

func (p *plan) newTrial(position int, example Example) *trial {
	t := &trial{entry: p.entries[position], example: example, position: position, counter: counter{}}
	t.rubric = p.rubric(t.source, example)
	for i, system := range p.Systems {
		c := &conversation{system: system, profile: p.config.Systems[i]}
		t.conversations = append(t.conversations, c)
		if c.profile.Name == p.config.BaselineName() {
			t.baseline = c
		}
	}
	if p.NoiseFloor && slices.Contains(t.rubric.fields, "agreement") {
		t.again = &conversation{system: t.baseline.system, profile: t.baseline.profile, sample: 1}
	}
	return t
}

// due lists the conversations in the order to hold them, which starts with another system for each example.
func (t *trial) due() []*conversation {
	first := t.sequence % len(t.conversations)
	due := slices.Concat(t.conversations[first:], t.conversations[:first])
	if t.again != nil {
		due = append(due, t.again)
	}
	return due
}

// script passes ask each request of the example in turn, until ask returns false. Ask returns the reply's text.
func (p *plan) script(example Example, profile Profile, ask func(Request) (string, bool)) {
	request := Request{
		Dataset: example.Dataset, ExampleID: example.ID,
		SystemPrompt: cmp.Or(profile.SystemPrompt, p.SystemPrompt), ContextAs: p.ContextAs,
		Context: example.Context, Tools: example.Tools,
	}
	if example.Replay {
		for i, message := range example.Messages {
			if i == 0 || message.Role != "assistant" || !prompts(example.Messages[i-1]) {
				continue
			}
			request.History = example.Messages[:i:i]
			if _, more := ask(request); !more || i == len(example.Messages)-1 && example.Question == "" {
				return
			}
		}
	}
	request.History, request.Question = example.Messages, example.Question
	text, more := ask(request)
	for _, turn := range example.Turns {
		if !more {
			return
		}
		request.FollowUps = slices.Concat(request.FollowUps,
			[]Message{{Role: "assistant", Content: withoutReasoning(text)}, {Role: "user", Content: turn}})
		text, more = ask(request)
	}
}

// prompts says whether a model could be asked to reply to m.
func prompts(m Message) bool { return m.Role == "user" || m.Role == "tool" || m.Role == "function" }

// converse holds c. The caller holds a worker.
func (e *engine) converse(ctx context.Context, t *trial, c *conversation) {
	e.script(t.example, c.profile, func(request Request) (string, bool) {
		reply, err := e.ask(ctx, asking{system: c.system, profile: c.profile, trial: t, about: c}, request)
		if err != nil {
			c.failed, c.err = &exchange{request, reply}, err
			return "", false
		}
		c.exchanges = append(c.exchanges, exchange{request, reply})
		return reply.Text, reply.Outcome != Overflow && (reply.Outcome != Unanswered || len(t.example.Turns) == 0)
	})
	c.ended = c.err == nil || !e.halts(ctx, c.err)
	if c.ended && c.sample == 0 {
		e.collector.progress(c.profile.Name, c.err != nil)
	}
}

// A conclusion is all that is kept of a trial.
type conclusion struct {
	sequence int
	info     ExampleInfo
	rows     []Row
}

// conclude makes the rows of a trial whose conversations are over.
func (e *engine) conclude(ctx context.Context, t *trial) conclusion {
	done := conclusion{sequence: t.sequence, info: t.info()}
	for _, c := range t.conversations {
		if !c.ended {
			continue
		}
		row := t.row(c)
		e.countTokens(&row, t, c)
		e.bill(&row, t, c)
		t.observe(&row, c)
		e.score(ctx, &row, t, c)
		done.rows = append(done.rows, row)
		if done.info.Tokens == 0 {
			done.info.Tokens = t.promptSize(c)
		}
	}
	e.collector.exhibits.offer(t, done.rows)
	return done
}

// row starts the row of c with what the system said.
func (t *trial) row(c *conversation) Row {
	row := Row{
		System: c.profile.Name, Dataset: t.dataset, ExampleID: t.id, Group: t.group, Position: t.position,
		Scores: map[string]float64{}, ScoreField: t.rubric.main,
	}
	if c.err != nil {
		row.Outcome, row.Error = Failed, c.err.Error()
		return row
	}
	reply := c.last().reply
	row.Outcome, row.Response, row.ToolCalls = reply.Outcome, reply.Text, reply.ToolCalls
	row.Latency = new(0.0)
	for _, x := range c.exchanges {
		*row.Latency += x.reply.Latency.Seconds()
		row.Metadata.Adapted = union(row.Metadata.Adapted, x.reply.Adapted)
	}
	if reply.FirstToken > 0 {
		row.FirstToken = new(reply.FirstToken.Seconds())
	}
	return row
}
