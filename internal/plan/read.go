package plan

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"contextbench/core"
)

// A reading is an example as a run asks it.
type reading struct {
	core.Example
	id     string        // of its rows: the example's, with the step and the repeat where the run has added those
	repeat int           // how often the example has been asked before
	whole  *core.Example // the replayed conversation that it is a step of, if the run made the step
}

// read streams the sample of one dataset, once for each repeat.
func (p *Plan) read(source int) iter.Seq2[reading, error] {
	return func(yield func(reading, error) bool) {
		for repeat := range max(p.Repeats, 1) {
			for example, err := range p.sample(source) {
				if err != nil {
					yield(reading{}, err)
					return
				}
				if example.Group == "" && (p.Repeats > 1 || example.Step > 0 || replaysSteps(&example)) {
					example.Group = example.Dataset + "/" + example.ID
				}
				for r := range readings(example) {
					if r.repeat = repeat; repeat > 0 {
						r.id += "~" + strconv.Itoa(repeat+1)
					}
					if !yield(r, nil) {
						return
					}
				}
			}
		}
	}
}

// sample streams the examples that the run takes of one dataset, with ids and dataset names filled in. A conversation
// counts as one.
func (p *Plan) sample(source int) iter.Seq2[core.Example, error] {
	dataset := p.Datasets[source]
	return func(yield func(core.Example, error) bool) {
		var last place
		n, taken := 0, 0
		for example, err := range dataset.Examples {
			next := place{example.Group, example.Step}
			if n++; !next.follows(last) {
				taken++
			}
			// Stopping one late lets a dataset with the same limit run to its end, and check the rest of its file.
			if last = next; err == nil && p.MaxExamples > 0 && taken > p.MaxExamples {
				return
			}
			example.ID = cmp.Or(example.ID, strconv.Itoa(n))
			example.Dataset = cmp.Or(example.Dataset, dataset.Name)
			if !yield(example, err) || err != nil {
				return
			}
		}
	}
}

// A place is where an example stands among the conversations.
type place struct {
	group string
	step  int
}

// follows says whether p is a later step of the conversation that last is in.
func (p place) follows(last place) bool {
	return last.step > 0 && p.step > last.step && p.group == last.group
}

// replaysSteps says whether e is a replay with no reference, of which every reply counts.
func replaysSteps(e *core.Example) bool {
	return e.Replay && len(e.Answers)+len(e.Choices)+len(e.Instructions)+len(e.Detail)+len(e.Turns) == 0 &&
		e.Tests == nil && e.Calls == nil
}

// readings yields e, or its steps.
func readings(e core.Example) iter.Seq[reading] {
	return func(yield func(reading) bool) {
		if !replaysSteps(&e) {
			if e.Step > 0 && e.Logged == nil {
				e.Logged = new(core.Logged)
			}
			yield(reading{Example: e, id: e.ID})
			return
		}
		ends, asksMore := Prefixes(&e)
		step := func(n int) reading {
			r := reading{Example: e, id: e.ID + "#" + strconv.Itoa(n), whole: &e}
			r.Replay, r.Step, r.Logged = false, n, cmp.Or(e.Logged, new(core.Logged))
			return r
		}
		for i, end := range ends {
			r, said := step(i+1), e.Messages[end:]
			if next := slices.IndexFunc(said, func(m core.Message) bool { return m.Role != "assistant" }); next >= 0 {
				said = said[:next]
			}
			r.Messages, r.Question, r.Logged = e.Messages[:end:end], "", &core.Logged{Reply: new(core.ReplyOf(said...))}
			if !yield(r) {
				return
			}
		}
		if asksMore {
			yield(step(len(ends) + 1))
		}
	}
}

// Prefixes returns the ends of the earlier requests of a replay, and whether the whole is a request too.
func Prefixes(e *core.Example) (ends []int, asksMore bool) {
	if !e.Replay {
		return nil, true
	}
	for i, m := range e.Messages {
		if i > 0 && m.Role == "assistant" && e.Messages[i-1].Role != "assistant" && !e.Messages[i-1].Instructs() {
			ends = append(ends, i)
		}
	}
	return ends, len(ends) == 0 || e.Question != "" || e.Messages[len(e.Messages)-1].Role != "assistant"
}
