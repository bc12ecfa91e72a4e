// Package page renders a result as one self-contained HTML page.
//
// Figures and plots are written here, so they show without scripts. Examples and conversations are drawn in the
// browser from embedded JSON.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/report/internal/brief"
)

//go:embed *.html *.css *.js
var files embed.FS

// source joins embedded files.
func source(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		text, _ := files.ReadFile(name) // the names are our own
		all.Write(text)
	}
	return all.String()
}

// view is what the layout is filled with.
type view struct {
	*brief.Brief
	Policy   string
	Style    template.CSS
	Script   template.JS
	Subtitle string

	// Ranking is the main table, and Order says how it is sorted.
	Ranking []summaryRow
	Order   string

	Money             *spendChart
	Verdicts          []verdict
	Strips            *strips
	Tradeoff          *tradeoff
	Latency           *latency
	ByLength, ByDepth *profile
	Explorer          *explorer
	Setup             [][2]string
}

// Write renders r.
func Write(w io.Writer, r *core.Result) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"plain": plainOf(r), "breakable": breakable, "shade": shade,
		"grid": func(t brief.Table, shaded bool) grid { return grid{t, shaded} },
	}).Parse(source("page.html"))
	if err != nil {
		return err
	}
	said := brief.Of(r, brief.Public)
	systems, examples := systemsOf(r, said.Decision), examplesOf(r)
	sorted, order := ranked(r, systems)
	style := source("examples.css", "page.css")
	script := source("data.js", "context.js", "example.js", "bills.js", "conversations.js", "explorer.js")
	v := view{
		Brief: said, Style: template.CSS(style), Script: template.JS(script),
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'",
			hash(style), hash(script)),
		Subtitle: subtitle(r, said.Extent, systems), Setup: setup(r, systems, said.Models), Tradeoff: tradeoffOf(r, systems),
		Ranking: summaryOf(said.Summary, sorted), Order: order, Money: spendOf(r, said.Spend, sorted),
		ByLength: profileOf(systems, examples, byLength(examples)), ByDepth: profileOf(systems, examples, byDepth),
	}
	if !r.Replayed() { // no model was waited for
		v.Latency = latencyOf(systems)
	}
	v.Verdicts, v.Strips = verdictsOf(r, v.Sentences, sorted)
	if v.Explorer, err = explorerOf(r, systems, examples); err != nil {
		return err
	}
	return t.Execute(w, v)
}

// hash is the source expression that allows an inline script or style. Browsers hash it with \n between its lines.
func hash(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// A system is how one is drawn.
type system struct {
	core.Profile
	figures core.Figures
	// Number stands for the system where its name has no room.
	Number int
	// Colour is a class of the style sheet, and is that of the family: a reducer's method, a sweep, or the system alone.
	Colour string
	// Mark is set for the system that the decision is about.
	Mark     brief.Badge
	family   [2]string
	baseline bool
}

const colours = 8

func systemsOf(r *core.Result, decision brief.Decision) (systems []system) {
	marked, mark := markOf(r, decision)
	families := map[[2]string]int{}
	for i, profile := range brief.Systems(r) {
		s := system{Profile: profile, figures: r.Summary[profile.Name], Number: i + 1, Colour: "base", family: familyOf(profile)}
		if s.baseline = profile.Name == r.Config.BaselineName(); !s.baseline {
			if _, ok := families[s.family]; !ok {
				families[s.family] = len(families)
			}
			s.Colour = fmt.Sprint("c", families[s.family]%colours)
		}
		if s.Name == marked {
			s.Mark = mark
		}
		systems = append(systems, s)
	}
	return systems
}

func familyOf(p core.Profile) [2]string {
	switch {
	case p.Series != "":
		return [2]string{"sweep", p.Series}
	case p.Kind == core.KindReducer && p.Settings["reducer"] != "":
		return [2]string{"reducer", p.Settings["reducer"]}
	}
	return [2]string{"system", p.Name}
}

// An example has a row, or nil, for each system.
type example struct {
	*core.ExampleInfo
	rows []*core.Row
	// step is [core.Row.Step], and conversation counts those on the page from 1.
	step, conversation int
}

func examplesOf(r *core.Result) (examples []example) {
	columns, places := map[string]int{}, make(map[brief.Key]int, len(r.Examples))
	for i, profile := range brief.Systems(r) {
		columns[profile.Name] = i
	}
	add := func(info *core.ExampleInfo) {
		places[brief.Key{Dataset: info.Dataset, ID: info.ID}] = len(examples)
		examples = append(examples, example{ExampleInfo: info, rows: make([]*core.Row, len(columns))})
	}
	for i := range r.Examples {
		add(&r.Examples[i])
	}
	for i := range r.Rows {
		row := &r.Rows[i]
		if _, ok := places[brief.KeyOf(row)]; !ok {
			add(&core.ExampleInfo{Dataset: row.Dataset, ID: row.ExampleID, Tokens: row.InputTokens})
		}
		if column, ok := columns[row.System]; ok {
			examples[places[brief.KeyOf(row)]].rows[column] = row
		}
	}
	return examples
}

// subtitle names no model, since the offline model answers under any model's name.
func subtitle(r *core.Result, extent string, systems []system) string {
	var datasets []string
	for _, dataset := range r.Config.Datasets {
		datasets = append(datasets, dataset.Name)
	}
	if len(datasets) > 4 {
		datasets = []string{brief.Count(len(datasets), "dataset")}
	}
	counts := []string{extent, brief.Count(len(systems), "system")}
	return strings.Join(append(counts, datasets...), " · ")
}

// setup lists how the run was made, as pairs of a name and a description.
func setup(r *core.Result, systems []system, models map[string]string) (pairs [][2]string) {
	add := func(name string, parts ...string) {
		if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
			pairs = append(pairs, [2]string{name, brief.Clip(strings.Join(parts, " · "), 2000)})
		}
	}
	describe := func(settings map[string]string) (parts []string) {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			parts = append(parts, name+" "+settings[name])
		}
		return parts
	}
	for _, s := range systems {
		add(s.Name, slices.Concat([]string{string(s.Kind), models[s.Name]}, describe(s.Settings), []string{s.SystemPrompt})...)
	}
	for _, dataset := range r.Config.Datasets {
		add(dataset.Name, brief.Count(dataset.Examples, "example"), dataset.Source)
	}
	add("Context sent as", string(r.Config.ContextAs))
	add("System prompt", r.Config.SystemPrompt)
	if seed := r.Config.Seed; seed != nil {
		add("Seed", fmt.Sprint(*seed))
	}
	add("Scoring", describe(r.Config.Scoring)...)
	add("Prices", r.Config.Prices)
	add("context-bench", r.Config.Version)
	return pairs
}
