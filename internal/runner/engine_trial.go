package runner

import (
	"context"
	"slices"

	"contextbench/core"
	"contextbench/internal/lists"

	"contextbench/prompt"
)

// A trial is one example on its way through all the systems.
type trial struct {
	entry
	example  core.Example
	rubric   rubric
	position int // among all shards' examples
	sequence int // among this run's

	dialogues []*dialogue // one for each system, in the run's order
	baseline  *dialogue   // the one that others are compared with
	again     *dialogue   // the baseline's second, for the noise floor
}

func (p *plan) newTrial(position, sequence int, example core.Example) *trial {
	t := &trial{entry: p.entries[position], example: example, position: position, sequence: sequence}
	t.rubric = p.rubric(t.source, example)
	for i, system := range p.Systems {
		t.dialogues = append(t.dialogues, &dialogue{system: system, profile: p.config.Systems[i]})
	}
	t.baseline = t.dialogues[p.baseline()]
	if p.NoiseFloor && len(t.rubric.relative) > 0 && p.logged(example) == nil {
		t.again = &dialogue{system: t.baseline.system, profile: t.baseline.profile, sample: 1}
	}
	return t
}

// opening returns the first request of d. A memory layer is set against systems that keep a shared history in the cache.
func (p *plan) opening(t *trial, d *dialogue) core.Request {
	r := p.request(t.source, t.example, d.profile)
	r.Shared = t.shared && r.API == prompt.Messages && !d.profile.Kind.Remembers()
	return r
}

// due lists the dialogues in the order to hold them. Every other example reverses the order of the one before, and
// the next two start with another system, so each system precedes each other equally often.
func (t *trial) due() []*dialogue {
	first := t.sequence / 2 % len(t.dialogues)
	due := slices.Concat(t.dialogues[first:], t.dialogues[:first])
	if t.sequence%2 == 1 {
		slices.Reverse(due)
	}
	if t.again != nil {
		due = append(due, t.again)
	}
	return due
}

// A conclusion is all that is kept of a trial.
type conclusion struct {
	sequence int
	info     core.ExampleInfo
	rows     []core.Row
}

// conclude makes the rows of a trial whose dialogues are over. Trails has each system's from the step before.
func (e *engine) conclude(ctx context.Context, t *trial, trails []trail, story *story) conclusion {
	done := conclusion{sequence: t.sequence, info: t.info()}
	e.twins.match(t)
	if t.again != nil {
		e.collector.rowless.addDialogue(t.again, forNoiseFloor)
	}
	for i, d := range t.dialogues {
		if !d.ended {
			e.collector.rowless.addDialogue(d, forUnfinished)
			continue
		}
		row := t.row(d)
		e.countTokens(&row, t, d)
		t.bill(&row, d)
		if e.remembers() && d.profile.Kind.Transparent() && d.err == nil {
			row.Metadata.HistoryTokens = t.historyTokens(d.exchanges[0])
		}
		t.observe(&row, d, &trails[i])
		e.score(ctx, &row, t, d)
		done.rows = append(done.rows, row)
		if done.info.Tokens == 0 && len(d.exchanges) > 0 {
			done.info.Tokens = t.count(d.last().request.Model, d.last().sent)
		}
	}
	story.exhibit(t, done.rows, !e.continues(t.position+1), &e.collector.exhibits)
	return done
}

// row starts the row of d with what the system said.
func (t *trial) row(d *dialogue) core.Row {
	row := core.Row{
		System: d.profile.Name, Dataset: t.dataset, ExampleID: t.id, Group: t.group, Category: t.example.Category, Position: t.position,
		Step: t.step, Repeat: t.pass, Scores: map[string]float64{}, ScoreField: t.rubric.main,
	}
	latency := 0.0
	for _, x := range d.exchanges {
		latency += x.reply.Latency.Seconds()
		row.Metadata.Adapted = lists.Union(row.Metadata.Adapted, x.reply.Adapted)
		if x.reused {
			if row.Reused++; row.Reused == 1 || x.stored.Before(row.Stored) {
				row.Stored = x.stored
			}
		}
	}
	if d.err != nil {
		row.Outcome, row.Error = core.Failed, d.err.Error()
		return row
	}
	reply := d.last().reply
	row.Outcome, row.Response, row.ToolCalls, row.Latency = reply.Outcome, reply.Text, reply.ToolCalls, &latency
	if reply.FirstToken > 0 {
		row.FirstToken = new(reply.FirstToken.Seconds())
	}
	return row
}
