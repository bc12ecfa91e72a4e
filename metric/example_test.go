package metric_test

import (
	"context"
	"fmt"
	"log"

	cb "contextbench"
	"contextbench/metric"
)

// A metric of your own is a function of one system's rows.
func Example_ownMetric() {
	longest := cb.MetricFunc(func(rows []cb.Row) cb.Figures {
		most := 0
		for _, row := range rows {
			most = max(most, len(row.Response))
		}
		return cb.Figures{"longest_reply": float64(most)}
	})
	echo := cb.SystemFunc("echo", func(_ context.Context, request cb.Request) (cb.Reply, error) {
		return cb.Reply{Text: request.Context}, nil
	})
	result, err := cb.Evaluate(context.Background(), cb.Run{
		Systems:  []cb.System{echo},
		Datasets: []cb.Dataset{cb.NewDataset("rivers", cb.Example{Context: "Nile"}, cb.Example{Context: "Danube"})},
		Metrics:  append(metric.Standard(), longest),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Summary["echo"]["n"], result.Summary["echo"]["longest_reply"])
	// Output: 2 6
}

func ExampleParetoRanks() {
	summary := map[string]cb.Figures{
		"direct":  {"mean_score": 0.293, "cost_of_pass": 4291},
		"proxy-a": {"mean_score": 0.364, "cost_of_pass": 2447},
		"proxy-b": {"mean_score": 0.314, "cost_of_pass": 3815},
	}
	fmt.Println(metric.ParetoRanks(summary, "mean_score", "cost_of_pass"))
	// Output: map[direct:3 proxy-a:1 proxy-b:2]
}
