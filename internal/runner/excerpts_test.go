package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	cb "contextbench"
)

// cutter forwards a single word in place of the context, and answers wrongly.
func cutter() *stub {
	s := metered("cutter", edited(func(c *cb.Call) { c.Messages[0] = c.Messages[0].WithText("cut") }))
	right := s.reply
	s.reply = func(r cb.Request) (cb.Reply, error) {
		reply, err := right(r)
		reply.Text = "Lyon"
		return reply, err
	}
	return s
}

func TestTranscriptsAreSharedOut(t *testing.T) {
	var questions, steps []cb.Example
	for example := range depots(120).Examples {
		questions = append(questions, example)
		example.Group, example.Step = fmt.Sprint("talk", len(steps)/30), len(steps)%30+1
		steps = append(steps, example)
	}
	run := newRun(cb.NewDataset("many", questions...), proxy("baseline", "gpt-4o", 100), cutter())
	run.Datasets = append(run.Datasets, cb.NewDataset("log", steps...), cb.NewDataset("few", questions[:8]...))
	alone, kept := evaluate(t, run), map[string]int{}
	for i, example := range alone.Examples {
		kept[example.Dataset+alone.Rows[i].Group] += len(example.Transcripts)
	}
	want(t, "kept", fmt.Sprint(kept), "map[few:8 logtalk0:4 logtalk1:4 logtalk2:4 logtalk3:4 many:16]")
	run.Workers = 8
	if diff := cmp.Diff(alone.Examples, evaluate(t, run).Examples); diff != "" {
		t.Error("with more workers:", diff)
	}
}

func TestTranscriptsThatDoNotFitAreMarked(t *testing.T) {
	var examples []cb.Example
	for _, kilobytes := range []int{3300, 3300, 1} {
		examples = append(examples, cb.Example{Context: strings.Repeat("depot of grain. ", 64*kilobytes), Question: "Where?", Answers: []string{"Ghent"}})
	}
	got := ""
	for _, example := range evaluate(t, newRun(cb.NewDataset("d", examples...), cutter())).Examples {
		got += fmt.Sprint(len(example.Transcripts), example.TooLong, " ")
	}
	want(t, "transcripts, and whether too long", got, "1 false 0 true 1 false ")
}
