package contextbench_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	cb "contextbench"
	"contextbench/dataset"
	"contextbench/evaluator"
	"contextbench/metric"
	"contextbench/system"
)

// A proxy is any OpenAI-compatible URL. Here the offline model stands in for one.
func ExampleEvaluate() {
	ctx := context.Background()
	offline, err := system.StartOffline("")
	if err != nil {
		log.Fatal(err)
	}
	defer offline.Close()
	proxy, err := system.NewProxy("my-proxy", system.Endpoint{URL: offline.URL, Model: "gpt-6-luna"})
	if err != nil {
		log.Fatal(err)
	}
	defer proxy.Close()
	needle, err := dataset.Open(ctx, "needle", dataset.Options{Limit: 10})
	if err != nil {
		log.Fatal(err)
	}
	defer needle.Close()

	result, err := cb.Evaluate(ctx, cb.Run{
		Systems:    []cb.System{proxy},
		Datasets:   []cb.Dataset{needle},
		Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}},
		Metrics:    []cb.Metric{metric.MeanScore{}, metric.CompressionRatio{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	figures := result.Summary["my-proxy"]
	fmt.Println(len(result.Rows), figures["mean_score"], figures["compression_ratio"])
	// Output: 10 1 0
}

var cities = cb.NewDataset("cities",
	cb.Example{Context: "The depot is in Ghent", Question: "Where is the depot?", Answers: []string{"Ghent"}},
	cb.Example{Context: "Tartu has the archive", Question: "Where is the archive?", Answers: []string{"Tartu"}},
)

var lastWord = cb.SystemFunc("last-word", func(_ context.Context, r cb.Request) (cb.Reply, error) {
	return cb.Reply{Text: r.Context[strings.LastIndex(r.Context, " ")+1:]}, nil
})

func ExampleSystemFunc() {
	firstWord := cb.SystemFunc("first-word", func(_ context.Context, r cb.Request) (cb.Reply, error) {
		return cb.Reply{Text: strings.Fields(r.Context)[0]}, nil
	})
	result, err := cb.Evaluate(context.Background(), cb.Run{
		Systems: []cb.System{firstWord}, Datasets: []cb.Dataset{cities},
		Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range result.Rows {
		fmt.Println(row.Response, row.Scores["f1"])
	}
	// Output:
	// The 0
	// Tartu 1
}

func ExampleScoreFunc() {
	capitalized := cb.ScoreFunc("capitalized", func(_ cb.Example, answer cb.Answer) float64 {
		if answer.Text == strings.ToLower(answer.Text) {
			return 0
		}
		return 1
	})
	result, err := cb.Evaluate(context.Background(), cb.Run{
		Systems: []cb.System{lastWord}, Datasets: []cb.Dataset{cities},
		Evaluators: []cb.Evaluator{capitalized}, Metrics: []cb.Metric{metric.MeanScore{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Summary["last-word"]["mean_score"])
	// Output: 0.5
}

func ExampleMetricFunc() {
	longest := cb.MetricFunc(func(rows []cb.Row) cb.Figures {
		n := 0
		for _, row := range rows {
			n = max(n, len(row.Response))
		}
		return cb.Figures{"longest_reply": float64(n)}
	})
	result, err := cb.Evaluate(context.Background(), cb.Run{
		Systems: []cb.System{lastWord}, Datasets: []cb.Dataset{cities}, Metrics: []cb.Metric{longest},
	})
	if err != nil {
		log.Fatal(err)
	}
	first := result.Filter(func(row cb.Row) bool { return row.ExampleID == "1" }, longest)
	fmt.Println(result.Summary["last-word"], first.Summary["last-word"])
	// Output: map[longest_reply:7] map[longest_reply:5]
}
