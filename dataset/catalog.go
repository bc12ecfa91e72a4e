package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"contextbench/core"
)

// A Benchmark describes a built-in dataset.
type Benchmark struct {
	Name string `json:"name"`
	// Task says in a few words what is asked.
	Task      string `json:"task"`
	MainScore string `json:"main_score"`
	// Size is the number of examples and, where it is large, the download, for the default config.
	Size    string `json:"size"`
	Licence string `json:"licence"`
	// Gated is set if the source's terms must be accepted before it can be downloaded.
	Gated bool `json:"gated"`
	// LittleContext is set if there is too little context to compress, so that the set only tests for harm.
	LittleContext bool `json:"little_context"`
	// Configs are what may follow the name after a colon, and Default is what the bare name means.
	// A generated set takes any size, and lists a few as examples.
	Configs []string `json:"configs,omitempty"`
	Default string   `json:"default_config,omitempty"`
	// Note says what is sent, and how the score differs from the official one.
	Note string `json:"note,omitempty"`

	// A published benchmark sets files and read. Both functions get the config in its canonical spelling.
	files func(config string) []sourceFile
	read  func(*loader)
	// generate makes a set that needs no download. It gets Default for a bare name, checks the config itself, and
	// applies Limit and Seed. The dataset's Name is filled in afterwards.
	generate func(config string, o Options) (core.Dataset, error)
}

// Catalog lists the built-in datasets.
func Catalog() []Benchmark {
	return slices.Concat(
		[]Benchmark{hotpotQA, naturalQuestions, musique, narrativeQA, triviaQA, frames, quality, qasper, drop},
		[]Benchmark{mmlu, mmluPro, arcChallenge, truthfulQA, gpqa, hellaSwag, winoGrande},
		[]Benchmark{gsm8k, competitionMath, mgsm, bbh},
		[]Benchmark{humanEval, mbpp, sweBench, sweBenchVerified, sweBenchLite},
		[]Benchmark{multiNews, dialogSum, qmSum, summScreenFD, meetingBank, govReport},
		[]Benchmark{contractNLI, sciFact},
		[]Benchmark{ifEval, alpacaEval, mtBench},
		[]Benchmark{longBench, longBenchV2, infiniteBench, noLiMa},
		[]Benchmark{berkeleyFunctionCalls, apiGen},
		[]Benchmark{locomo, longMemEval},
		generatedSets(),
	)
}

// Find returns the benchmark that spec, NAME or NAME:CONFIG, names, and the config in its canonical spelling.
// The config is empty for a bare name.
func Find(spec string) (b Benchmark, config string, err error) {
	name, config, _ := strings.Cut(strings.TrimSpace(spec), ":")
	all := Catalog()
	names := make([]string, len(all))
	for i, b := range all {
		names[i] = b.Name
	}
	i := indexOf(names, name)
	if i < 0 {
		return b, "", core.BadInput("no dataset is named %q%s; `context-bench datasets` lists them",
			name, suggestion(names, name))
	}
	b = all[i]
	switch j := max(indexOf(b.Configs, config), indexOf(b.Configs, b.Name+"_"+config)); { // gpqa:main is gpqa:gpqa_main
	case config == "" || b.generate != nil:
		return b, strings.ToLower(config), nil
	case j >= 0:
		return b, b.Configs[j], nil
	case len(b.Configs) == 0:
		return b, "", core.BadInput("%s has no configs: drop %q", b.Name, ":"+config)
	}
	return b, "", core.BadInput("%s has no config %q%s; `context-bench datasets show %[1]s` lists them",
		b.Name, config, suggestion(b.Configs, config))
}

// openBuiltIn opens NAME or NAME:CONFIG.
func openBuiltIn(ctx context.Context, spec string, o Options) (core.Dataset, error) {
	b, config, err := Find(spec)
	if err != nil {
		return core.Dataset{}, err
	}
	name := b.Name
	if config == "" {
		config = b.Default
	} else {
		name += ":" + config
	}
	var dataset core.Dataset
	if b.generate != nil {
		dataset, err = b.generate(config, o)
	} else {
		dataset, err = load(ctx, b, name, config, o)
	}
	dataset.Name = name
	return dataset, err
}

// Pull downloads the files of NAME or NAME:CONFIG, so that it can later be opened offline.
func Pull(ctx context.Context, spec string, o Options) error {
	b, config, err := Find(spec)
	if err != nil {
		return err
	}
	if config = cmp.Or(config, b.Default); b.generate != nil {
		_, err = b.generate(config, o) // nothing to fetch, but the config may be wrong
	} else if _, err = fetch(ctx, b.files(config), o); err != nil {
		err = fmt.Errorf("%s: %w", b.Name, err)
	}
	return err
}

var separators = strings.NewReplacer("_", "-", " ", "-")

// fold normalises a name, so that it can be typed in any letter case and with either separator.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

func indexOf(names []string, name string) int {
	return slices.IndexFunc(names, func(known string) bool { return fold(known) == fold(name) })
}

// suggestion proposes the name that is closest to the typed one, if any is close. A name that contains the typed text
// counts as two edits away.
func suggestion(names []string, typed string) string {
	typed = fold(typed)
	offer, least := "", len(typed)/2+2
	for _, name := range names {
		distance := levenshtein.ComputeDistance(fold(name), typed)
		if len(typed) > 2 && strings.Contains(fold(name), typed) {
			distance = min(distance, 2)
		}
		if distance < least {
			offer, least = " (did you mean "+name+"?)", distance
		}
	}
	return offer
}
