// Package tasks generates tasks for an agent, whose tools are pure functions. Each takes five calls, every one with an
// argument that only the one before can give. One result is shown only once, and the opening has a rule that changes
// the answer.
//
// The facts of a task are drawn apart from the records around them, so a task stays the same at any size.
package tasks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/prompt"
)

// MinSize is the fewest tokens of results that hold the facts of any task.
const MinSize = 1000

const instructions = "You are an operations agent. Work with the tools, and never guess a value that a tool can give. " +
	"Nobody can answer questions from you. When you are done, reply without a tool call, in the form that the task asks for."

// A task is what is asked, the tools in the order of a direct solution, and the right answer.
type task struct {
	opening string
	tools   []tool
	answer  []field
}

var kinds = []struct {
	name  string
	write func(*dataSource) task
}{{"incident", incident}, {"support", support}, {"reconcile", reconcile}}

// A Set is an endless series of tasks, of each kind in turn.
type Set struct {
	// Size is the o200k tokens of results that a direct solution reads.
	Size int
	Seed uint64
}

// detail is an example's Detail, from which its task is made again.
type detail struct {
	Set
	Index int
}

func (d detail) task() (task, *dataSource) {
	facts := newDataSource(map[string]bool{}, d.Seed, d.Index)
	return kinds[d.Index%len(kinds)].write(facts), facts
}

// Example returns the task at index, counted from 0.
func (s Set) Example(index int) core.Example {
	d := detail{s, index}
	t, facts := d.task()
	var form, answer []string
	for _, f := range t.answer {
		form, answer = append(form, f.label+": <"+f.hint+">"), append(answer, f.label+": "+strings.Join(f.values, ", "))
	}
	encoded, _ := json.Marshal(d) // numbers cannot fail
	return core.Example{
		ID: kinds[index%len(kinds)].name + "-" + strconv.Itoa(index+1),
		// Proxies keep a conversation's state under its system prompt, so each task has its own.
		Messages: []core.Message{prompt.NewMessage("system", fmt.Sprintf("%s\n\nWorkspace: %08x", instructions, facts.Uint32()))},
		Question: t.opening + "\n\nEnd your reply with these lines:\n" + strings.Join(form, "\n"),
		Tools:    schemas(t.tools), Answers: []string{strings.Join(answer, "\n")},
		Detail: encoded, MainScores: []string{Success},
	}
}

func detailOf(example core.Example) (d detail, err error) {
	if err := json.Unmarshal(example.Detail, &d); err != nil || d.Size < MinSize || d.Index < 0 {
		return d, fmt.Errorf("%s is not one of the agent tasks", cmp.Or(example.ID, "the example"))
	}
	return d, nil
}
