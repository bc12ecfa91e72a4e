package dataset

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/generate"
)

// generatedCount is how many examples a generated set has where no Limit is given.
const generatedCount = 100

var generatedSizes = []string{"1k", "4k", "8k", "32k", "128k", "1m"}

func generatedSets() []Benchmark {
	return []Benchmark{
		generated(generate.Needle, "4k", "find one fact in prose",
			"One sentence among prose and decoys holds the answer."),
		generated(generate.JSONRecords, "4k", "look up or count JSON records",
			"Every fourth question is a count, which has no depth and no answer retention."),
		generated(generate.Logs, "4k", "find one line of a log",
			"Questions ask in turn about a failure and a routine line."),
		generated(generate.Code, "4k", "find a value in Python code",
			"Questions ask in turn about a function's signature and its body."),
		generated(generate.AgentTrace, "8k", "recall an old tool result",
			"The conversation is replayed as it grows, so an example takes 5 to 10 requests."),
		agentTasks,
	}
}

func generated(set generate.Set, defaultSize, task, note string) Benchmark {
	return Benchmark{
		Name:      set.Name(),
		Task:      task,
		MainScore: "f1",
		Size:      fmt.Sprintf("%d, generated", generatedCount),
		Licence:   "MIT",
		Configs:   generatedSizes,
		Default:   defaultSize,
		Note:      note + " The config is the context's size in tokens, and -n may ask for any number of examples.",
		generate: func(config string, o Options) (core.Dataset, error) {
			size, err := parseSize(set.Name(), config, generate.MinSize)
			if err != nil {
				return core.Dataset{}, err
			}
			return series(size, o, func(i int) core.Example { return set.Example(size, o.seed(), i) }), nil
		},
	}
}

// series makes a dataset of the first examples of an endless series.
func series(size int, o Options, example func(index int) core.Example) core.Dataset {
	return core.Dataset{
		Source: fmt.Sprintf("generated with %d tokens and seed %d", size, int64(o.seed())),
		Examples: func(yield func(core.Example, error) bool) {
			for i := range cmp.Or(o.Limit, generatedCount) {
				if !yield(example(i), nil) {
					return
				}
			}
		},
	}
}

// parseSize reads the config of the named set: a size such as 800, 32k or 1.5m.
func parseSize(name, config string, least int) (int, error) {
	n, err := strconv.ParseFloat(strings.NewReplacer("k", "e3", "m", "e6").Replace(config), 64)
	if err == nil && n >= float64(least) && n <= generate.MaxSize {
		return int(math.Round(n)), nil
	}
	return 0, core.BadInput("%s has no config %q: give a size in tokens from %d to %dm, as in %[1]s:32k",
		name, config, least, generate.MaxSize/1_000_000)
}
