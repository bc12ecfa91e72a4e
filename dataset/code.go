package dataset

import (
	"regexp"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator/benchmark"
)

func pythonBlock(code string) string { return "```python\n" + strings.Trim(code, "\r\n") + "\n```" }

// HumanEval: Chen et al., 2021.
var humanEval = Benchmark{
	Name: "humaneval", Task: "complete a Python function", MainScore: "pass_at_1", Size: "164", Licence: "MIT",
	LittleContext: true, Note: "The official tests, run on one reply in a sandbox.",
	files: sameFiles(hub.Repo{Name: "openai/openai_humaneval", Pin: "7dce6050a7d6d172f3cc5c32aa97f52fa1a2e544"},
		"openai_humaneval"+testShard),
	read: func(l *loader) {
		type row struct {
			ID         string `json:"task_id"`
			Prompt     string `json:"prompt"`
			Solution   string `json:"canonical_solution"`
			Test       string `json:"test"`
			EntryPoint string `json:"entry_point"`
		}
		for _, r := range rows[row](l, l.files...) {
			l.add(core.Example{ID: r.ID, Answers: []string{r.Prompt + r.Solution}, MainScores: []string{"pass_at_1"},
				Question: paragraphs("Finish this Python function. Reply with the whole function in one code block.",
					pythonBlock(r.Prompt)),
				Tests: &core.Tests{Start: r.Prompt, Check: r.Test, EntryPoint: r.EntryPoint}})
		}
	},
}

// MBPP: Austin et al., 2021.
var mbpp = Benchmark{
	Name: "mbpp", Task: "write a Python function", MainScore: "pass_at_1", Size: "257", Licence: "CC BY 4.0",
	LittleContext: true, Configs: []string{"sanitized", "full"}, Default: "sanitized",
	Note: "The official tests, run on one reply in a sandbox. The prompt shows them, since only they name the function.",
	files: func(config string) []sourceFile {
		repo := hub.Repo{Name: "google-research-datasets/mbpp", Pin: "4bb6404fdc6cacfda99d4ac4205087b89d32030c"}
		return filesIn(repo, config+testShard)
	},
	read: func(l *loader) {
		add := func(id scalar, task, solution, setup string, asserts []string) {
			l.add(core.Example{ID: string(id), Answers: []string{solution}, MainScores: []string{"pass_at_1"},
				Question: paragraphs(task, "Your Python code must pass these tests. Reply with it in one code block.",
					pythonBlock(paragraphs(setup, strings.Join(asserts, "\n")))),
				Tests: &core.Tests{Setup: setup, Asserts: asserts}})
		}
		if l.config == "full" {
			type row struct {
				ID      scalar   `json:"task_id"`
				Task    string   `json:"text"`
				Code    string   `json:"code"`
				Setup   string   `json:"test_setup_code" blank:"ok"`
				Asserts []string `json:"test_list"`
			}
			for _, r := range rows[row](l, l.files...) {
				add(r.ID, r.Task, r.Code, r.Setup, r.Asserts)
			}
			return
		}
		type row struct {
			ID      scalar   `json:"task_id"`
			Task    string   `json:"prompt"`
			Code    string   `json:"code"`
			Imports []string `json:"test_imports" blank:"ok"`
			Asserts []string `json:"test_list"`
		}
		for _, r := range rows[row](l, l.files...) {
			add(r.ID, r.Task, r.Code, strings.Join(r.Imports, "\n"), r.Asserts)
		}
	},
}

// SWE-bench: Jimenez et al., 2024.
var (
	sweBench         = localisation("swebench", "SWE-bench", "e48e2bd1e9fecd5bbd641e9414ac59da9f2e69f6", "2,294")
	sweBenchVerified = localisation("swebench-verified", "SWE-bench_Verified",
		"c104f840cc67f8b6eec6f759ebc8b2693d585d4a", "500")
	sweBenchLite = localisation("swebench-lite", "SWE-bench_Lite", "6ec7bb89b9342f664a54a6e0a6ea6501d3437cc2", "300")
)

var patchedFile = regexp.MustCompile(`(?m)^diff --git a/(.+?) b/`)

func localisation(name, repo, pin, size string) Benchmark {
	return Benchmark{
		Name: name, Task: "file localisation", MainScore: "file_localisation_f1", Size: size,
		Licence: "MIT; issues vary", LittleContext: true,
		Note: "Not the official share of issues resolved, which needs each project's tests in a container. The context " +
			"is the issue alone, and the score is the F1 of the files named against those that the real fix changed.",
		files: sameFiles(hub.Repo{Name: "princeton-nlp/" + repo, Pin: pin}, "data"+testShard),
		read: func(l *loader) {
			type row struct {
				ID    string `json:"instance_id"`
				Repo  string `json:"repo"`
				Issue string `json:"problem_statement"`
				Patch string `json:"patch"`
			}
			l.evaluators = []core.Evaluator{benchmark.FileLocalisation()}
			for _, r := range rows[row](l, l.files...) {
				var paths []string
				for _, match := range patchedFile.FindAllStringSubmatch(r.Patch, -1) {
					paths = append(paths, match[1])
				}
				if len(paths) == 0 {
					l.reject("patch", "changes no file")
					continue
				}
				l.add(core.Example{ID: r.ID, Dataset: name + " (file localisation)",
					Context: strings.ReplaceAll(r.Issue, "\r\n", "\n"),
					Question: "The issue provided was filed against " + r.Repo + ". Which files must change to fix it, tests " +
						"aside? Reply with their paths from the repository's root, one to a line, and nothing else.",
					Answers: []string{strings.Join(distinct(paths...), "\n")}, MainScores: []string{"file_localisation_f1"}})
			}
		},
	}
}
