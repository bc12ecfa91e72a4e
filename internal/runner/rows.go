package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/inspect"
	"contextbench/internal/lists"
	"contextbench/internal/replay"
	"contextbench/prompt"
)

// A finishedExample is all that is kept of an example.
type finishedExample struct {
	sequence int
	info     core.ExampleInfo
	rows     []*core.Row // see [collector.place]
}

// finish makes the rows of an example that the systems are done with. Last says that it ends its conversation.
func (r *runner) finish(ctx context.Context, c *conversation, e *exampleRun, last bool) finishedExample {
	done := finishedExample{sequence: e.Sequence, info: e.info(), rows: make([]*core.Row, 0, len(e.runs))}
	seen := &inspect.Example{Example: &e.Example, Loop: r.Loops(e.Source), Last: last, HasMemory: len(r.memories) > 0}
	names := make([]string, len(e.runs))
	for i, run := range e.runs {
		seen.Runs, names[i] = append(seen.Runs, &run.Run), run.Profile.Name
	}
	r.ledger.Equalize(e.Position, names)
	logged := e.loggedCharges()
	var baseline *core.Row
	for i, run := range e.runs {
		if !run.Ended {
			continue
		}
		row := r.collector.place(i, e.Sequence)
		*row, done.rows = run.row(), append(done.rows, row)
		if row.Metadata.Logged = logged; run == e.baseline {
			baseline = row
		}
		c.inspector.Inspect(row, seen, &run.Run)
		r.score(ctx, row, e, run)
		r.ledger.Charge(row)
		if done.info.Tokens == 0 && len(run.Exchanges) > 0 {
			done.info.Tokens = replay.Size(run.Last().Log, run.Last().Sent)
		}
	}
	c.excerpts.Add(seen, done.rows, baseline)
	return done
}

// row starts the row of s with what the system said.
func (s *systemRun) row() core.Row {
	item := s.item
	row := core.Row{
		System: s.Profile.Name, Dataset: item.Dataset, ExampleID: item.ID, Group: item.Group, Category: item.Example.Category,
		Position: item.Position, Step: item.Step, Repeat: item.Repeat, Scores: map[string]float64{}, ScoreField: item.Rubric.Main,
	}
	latency := 0.0
	for _, x := range s.Exchanges {
		latency += x.Reply.Latency.Seconds()
		row.Metadata.Adapted = lists.Union(row.Metadata.Adapted, x.Reply.Adapted)
		if x.Reused {
			if row.Reused++; row.Reused == 1 || x.Stored.Before(row.Stored) {
				row.Stored = x.Stored
			}
		}
	}
	if s.Err != nil {
		row.Outcome, row.Error = core.Failed, s.Err.Error()
		return row
	}
	if len(s.Exchanges) > 0 {
		reply := s.Last().Reply
		row.Outcome, row.Response, row.ToolCalls, row.Latency = reply.Outcome, reply.Text, reply.ToolCalls, &latency
		if reply.FirstToken > 0 {
			row.FirstToken = new(reply.FirstToken.Seconds())
		}
	}
	if s.task != nil {
		row.Task, row.Outcome = s.task, cmp.Or(s.task.Outcome, core.Answered)
	}
	return row
}

// loggedCharges returns the bill in the example's log.
func (e *exampleRun) loggedCharges() []core.Charge {
	log := e.Example.Logged
	if log == nil || log.Reply == nil || !log.Reply.Usage.Known() {
		return nil
	}
	model := log.Reply.Receipt.Model
	if e.Example.Envelope != nil {
		model = cmp.Or(e.Example.Envelope.Model, model)
	}
	return core.Charges(model, *log.Reply.Usage, log.Reply.Receipt)
}

// maxQuoteBytes bounds a question, a reference or an extracted answer in a result.
const maxQuoteBytes = 4000

// info describes the example for reports.
func (e *exampleRun) info() core.ExampleInfo {
	example := &e.Example
	info := core.ExampleInfo{Dataset: e.Dataset, ID: e.ID, Position: e.Position, Digest: e.Digest.String(), Depth: example.Depth, Gated: example.Gated}
	if log := example.Logged; log != nil {
		info.Time, info.Origin, info.Compaction = log.Time, log.Origin, log.Compaction
	}
	if example.Gated {
		return info
	}
	question := example.Question
	for _, m := range slices.Backward(example.Messages) {
		if question != "" || e.Step > 0 && m.Role == "assistant" { // an earlier step has what was asked before
			break
		}
		if m.Role == "user" && m.Has(prompt.Text) {
			question = m.Without(prompt.Result).Text()
		}
	}
	info.Question = core.Abridge(strings.Join(append([]string{cmp.Or(question, example.Context)}, example.Turns...), "\n\n"), maxQuoteBytes)
	if example.CorrectLetter != "" {
		info.References = []string{example.CorrectLetter}
	}
	for _, answer := range example.Answers {
		info.References = lists.Union(info.References, []string{core.Abridge(answer, maxQuoteBytes)})
	}
	return info
}
