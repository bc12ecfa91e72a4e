package dataset

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/dataset/internal/hub/hubtest"
)

var updateDocs = flag.Bool("update", false, "rewrite the tables in docs/datasets.md")

func TestWrongNamesSuggestTheNearest(t *testing.T) {
	for spec, want := range map[string]string{
		"hotpot":                       "did you mean hotpotqa?",
		"mmul":                         "did you mean mmlu?",
		"mmlu:anatomie":                "did you mean anatomy?",
		"bbh:causal_judgment":          "did you mean causal_judgement?",
		"infinitebench:longbook_qa_en": "did you mean longbook_qa_eng?",
		"gsm8k:train":                  "has no configs",
		"qqqqqqqqqq":                   `"qqqqqqqqqq"; `,
	} {
		if _, _, err := Find(spec); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestCatalogIsWhole(t *testing.T) {
	for _, b := range Catalog() {
		if slices.Contains([]string{b.Task, b.MainScore, b.Size, b.Licence, b.Note}, "") {
			t.Errorf("%s is not fully described", b.Name)
		}
		if len(b.Configs) > 0 && !slices.Contains(b.Configs, b.Default) {
			t.Errorf("%s does not list its default config %q", b.Name, b.Default)
		}
		for _, config := range b.Configs {
			if found, canonical, err := Find(strings.ToUpper(b.Name + ":" + config)); found.Name != b.Name || canonical != config {
				t.Errorf("%s:%s was found as %s:%s, %v", b.Name, config, found.Name, canonical, err)
			}
			if b.generate == nil && len(sourcesOf(b, config)) == 0 {
				t.Errorf("%s:%s has no files", b.Name, config)
			}
		}
	}
}

func TestPullThenOpenOffline(t *testing.T) {
	serveFixture(t, "dialogsum", hubtest.Options{}, "dialogue,summary\nHi,Greeting\n")
	var last Download
	if err := Pull(t.Context(), "DialogSum", Options{Progress: func(d Download) { last = d }}); err != nil {
		t.Fatal(err)
	}
	if want := (Download{File: "knkarthick/dialogsum/test.csv", Done: 29, Total: 29}); last != want {
		t.Errorf("progress ended at %+v, want %+v", last, want)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	dataset, _ := openExamples(t, "DialogSum", Options{})
	source := "knkarthick/dialogsum@" + hubtest.Commit("knkarthick/dialogsum", "main")
	if dataset.Name != "dialogsum" || dataset.Source != source {
		t.Errorf("opened %s from %s, want the commit that main resolved to", dataset.Name, dataset.Source)
	}
	if _, err := Open(t.Context(), "musique", Options{}); !errors.Is(err, core.ErrFatal) {
		t.Errorf("a set that was not pulled gave %v", err)
	}
}

func TestGatedSetSaysWhatToDo(t *testing.T) {
	serveFixture(t, "gpqa", hubtest.Options{Gated: []string{"Idavidrein/gpqa"}, Token: "hf_made_up"}, "Question\n")
	err := Pull(t.Context(), "gpqa", Options{})
	for _, want := range []string{"gpqa: ", "https://huggingface.co/datasets/Idavidrein/gpqa", "HF_TOKEN"} {
		if !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a fatal error with %q", err, want)
		}
	}
	t.Setenv("HF_TOKEN", "hf_made_up")
	if err := Pull(t.Context(), "gpqa", Options{}); err != nil {
		t.Error(err)
	}
}

func TestDocsListTheCatalog(t *testing.T) {
	const path, mark = "../docs/datasets.md", "<!-- The rest is generated: go test ./dataset -run Docs -update -->\n"
	page, err := os.ReadFile(path)
	written, generated, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), mark)
	switch want := catalogTables(); {
	case !found:
		t.Fatalf("%s lacks the line %q: %v", path, mark, err)
	case *updateDocs:
		if err := os.WriteFile(path, []byte(written+mark+want), 0o644); err != nil {
			t.Fatal(err)
		}
	case generated != want:
		t.Error("docs/datasets.md is out of date: run go test ./dataset -run Docs -update")
	}
}

// catalogTables leaves long lists of configs to datasets show, and gives a note once for all the sets that share it.
func catalogTables() string {
	var page strings.Builder
	page.WriteString("\n| Name | Task | Main score | Examples | Licence | Source | Configs |\n|---|---|---|---|---|---|---|\n")
	var notes []string
	noted := map[string][]string{}
	for _, b := range Catalog() {
		var sources []string
		for _, config := range append([]string{""}, b.Configs...) {
			for _, source := range sourcesOf(b, config) {
				repo, _, _ := strings.Cut(source, "@")
				sources = append(sources, repo)
			}
		}
		if sources == nil { // generated sets have a section of their own
			continue
		}
		name := "`" + b.Name + "`"
		notes, noted[b.Note] = append(notes, b.Note), append(noted[b.Note], name)
		if b.LittleContext {
			name += "†"
		}
		if b.Gated {
			b.Licence += " (gated)"
		}
		configs := slices.DeleteFunc(slices.Clone(b.Configs), func(config string) bool { return config == b.Default })
		if len(configs) > 12 {
			configs = []string{fmt.Sprint(len(configs), " more")}
		}
		if b.Default != "" {
			configs = slices.Insert(configs, 0, "**"+b.Default+"**")
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s | %s | %s | %s |\n",
			name, b.Task, b.MainScore, b.Size, b.Licence, strings.Join(distinct(sources...), ", "), strings.Join(configs, ", "))
	}
	page.WriteString("\n### How each stands to the official benchmark\n\n")
	for _, note := range distinct(notes...) {
		fmt.Fprintf(&page, "- %s: %s\n", strings.Join(noted[note], ", "), note)
	}
	return page.String()
}

// sourcesOf lists the repositories that a config is read from, as OWNER/NAME@REVISION. An empty config is the default.
func sourcesOf(b Benchmark, config string) (sources []string) {
	if b.files == nil {
		return nil
	}
	for _, file := range b.files(cmp.Or(config, b.Default)) {
		sources = append(sources, file.Repo.Name+"@"+cmp.Or(file.Repo.Pin, file.Repo.Branch))
	}
	return slices.Compact(sources)
}
