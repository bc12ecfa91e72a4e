package dataset

import (
	"fmt"

	"contextbench/core"
	"contextbench/dataset/internal/tasks"
	"contextbench/evaluator"
)

var agentTasks = Benchmark{
	Name:      "agent-tasks",
	Task:      "solve a task with tools, in a closed loop",
	MainScore: tasks.Success,
	Size:      fmt.Sprintf("%d, generated", generatedCount),
	Licence:   "MIT",
	Configs:   generatedSizes,
	Default:   "8k",
	Note: "The model traces a fault, settles a support case or reconciles two lists, in six requests or more. " +
		"The config is the tokens of tool results that a direct solution reads, and -n may ask for any number of tasks.",
	generate: func(config string, o Options) (core.Dataset, error) {
		size, err := parseSize("agent-tasks", config, tasks.MinSize)
		if err != nil {
			return core.Dataset{}, err
		}
		dataset := series(size, o, tasks.Set{Size: size, Seed: o.seed()}.Example)
		// Shared words do not show whether a task was solved.
		dataset.Start, dataset.Evaluators = tasks.Start, []core.Evaluator{tasks.Checker{}, core.OnDemand(evaluator.AnswerQuality{})}
		return dataset, nil
	},
}
