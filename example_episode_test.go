package contextbench_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	cb "contextbench"
	"contextbench/evaluator"
	"contextbench/prompt"
)

// A queue gives out its next item at each call of the tool pop.
type queue struct{ items []string }

func (q *queue) Next(_ context.Context, reply cb.Reply) (results []cb.Message, _ error) {
	for _, call := range reply.ToolCalls { // a reply with no call gets no result, which ends the episode
		item := "The queue is empty."
		if len(q.items) > 0 {
			item, q.items = q.items[0], q.items[1:]
		}
		results = append(results, prompt.NewResult(call.ID, item))
	}
	return results, nil
}

func (*queue) Close() error { return nil }

// A dataset with a Start is a closed loop: the model acts on what its tools return.
func ExampleEpisode() {
	tasks := cb.NewDataset("queue", cb.Example{
		Question: "What is second in the queue?", Answers: []string{"pear"},
		Tools: json.RawMessage(`[{"type": "function", "function": {"name": "pop", "parameters": {"type": "object", "properties": {}}}}]`),
	})
	tasks.Start = func(context.Context, cb.Example) (cb.Episode, error) {
		return &queue{[]string{"apple", "pear"}}, nil
	}
	model := cb.SystemFunc("scripted", func(_ context.Context, r cb.Request) (cb.Reply, error) {
		if len(r.FollowUps) == 4 {
			return cb.Reply{Text: r.FollowUps[3].Text()}, nil
		}
		pop := cb.ToolCall{ID: fmt.Sprint("call", len(r.FollowUps)), Type: "function", Function: cb.FunctionCall{Name: "pop", Arguments: "{}"}}
		return cb.Reply{ToolCalls: []cb.ToolCall{pop}}, nil
	})

	result, err := cb.Evaluate(context.Background(), cb.Run{
		Systems: []cb.System{model}, Datasets: []cb.Dataset{tasks}, Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Rows[0].Response, result.Rows[0].Scores["f1"])
	// Output: pear 1
}
