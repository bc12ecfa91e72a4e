package spec

import (
	"context"
	"os"

	"contextbench/core"
	"contextbench/dataset"
)

// openDatasets adds the datasets of s to the run.
func (s *Spec) openDatasets(ctx context.Context, run *Run, lineup []System) error {
	options := dataset.Options{
		Limit: s.MaxExamples, Seed: s.Seed, Since: s.since, Fields: s.Fields, Cells: s.Cells,
		Bare: s.Loops(), Shuffle: s.stopEarly, Notify: run.host.Say,
	}
	add := func(opened core.Dataset, err error) error {
		if err == nil {
			run.onClose(opened.Close)
			run.Datasets = append(run.Datasets, opened)
		}
		return err
	}
	if s.Replay {
		return add(dataset.OpenLogs(ctx, s.Datasets, options))
	}
	for _, name := range s.Datasets {
		if s.suppliesContexts(lineup) {
			options.OnlyQuestions = func() { run.questionFiles = append(run.questionFiles, name) }
		}
		var err error
		if lineup[0].agent != "" {
			err = add(run.openTasks(ctx, name, options, lineup))
		} else if err = checkAmbiguous(name); err == nil {
			err = add(run.host.Open(name, options))
		}
		if err != nil {
			return err
		}
	}
	tellApart(run.Datasets, s.Datasets)
	return nil
}

// checkAmbiguous refuses a name that is both a built-in set and a file or folder.
func checkAmbiguous(name string) error {
	_, config, notBuiltIn := dataset.Find(name)
	info, notLocal := os.Stat(name)
	if notBuiltIn != nil || notLocal != nil {
		return nil
	}
	kind, builtIn := "file", "write --dataset "+name+": with a colon at the end"
	if info.IsDir() {
		kind = "folder"
	}
	if config != "" {
		builtIn = "run the command in another folder"
	}
	return core.BadInput("--dataset %s could mean the %s of that name here, or the built-in dataset %[1]s. "+
		"For the %[2]s, write --dataset ./%[1]s. For the built-in dataset, %[3]s", name, kind, builtIn)
}

// tellApart calls datasets that share a name, such as a/dev.jsonl and b/dev.jsonl, by what the user typed.
func tellApart(datasets []core.Dataset, typed []string) {
	count := map[string]int{}
	for _, d := range datasets {
		count[d.Name]++
	}
	for i, d := range datasets {
		if _, _, err := dataset.Find(typed[i]); err != nil && count[d.Name] > 1 {
			datasets[i].Name = typed[i]
		}
	}
}
