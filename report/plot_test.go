package report_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/metric"
)

// sweep is a run of 400 examples in which each system has the given share of passes and cost for each example. A system's
// series is its name up to the colon.
func sweep(systems map[string][2]float64) *core.Result {
	r := &core.Result{}
	for _, name := range slices.Sorted(maps.Keys(systems)) {
		series, _, _ := strings.Cut(name, ":")
		r.Config.Systems = append(r.Config.Systems, core.Profile{Name: name, Series: series, Kind: core.KindMetered})
		for i := range 400 {
			score := 0.0
			if float64(i) < 400*systems[name][0] {
				score = 1
			}
			r.Rows = append(r.Rows, core.Row{
				System: name, Dataset: "d", ExampleID: fmt.Sprint(i), Position: i, Outcome: core.Answered, ScoreField: "f1",
				Scores: map[string]float64{"f1": score}, CostUSD: new(systems[name][1]),
				Metadata: core.Metadata{Usage: core.Usage{PromptTokens: 1000}, Requests: 1, Calls: 1},
			})
		}
	}
	r.Summarize(metric.Standard()...)
	return r
}

// crowd has 15 systems, whose points are near or equal, and of which five have long names.
func crowd() *core.Result {
	r := &core.Result{Summary: map[string]core.Figures{}}
	for i := range 15 {
		name := fmt.Sprint("bm25:0.", 125*(i+1))
		if i < 5 {
			name = fmt.Sprint("acme-context-compressor-production:keep=0.", 1250+i, ",mode=fast")
		}
		r.Config.Systems = append(r.Config.Systems, core.Profile{Name: name})
		r.Summary[name] = core.Figures{
			"mean_score": 0.9 - float64(i/3*(i/3))/40, "cost_of_pass": float64(1000 - 15*(i/2)), "pareto_rank": 1,
			"dataset:a": 0.5, "dataset:b": 0.25,
		}
		for _, dataset := range []string{"a", "b"} {
			r.Rows = append(r.Rows, core.Row{
				System: name, Dataset: dataset, ExampleID: "1", ScoreField: "f1", Scores: map[string]float64{"f1": 1},
				Metadata: core.Metadata{Usage: core.Usage{PromptTokens: 1000 - 15*(i/2)}},
			})
		}
	}
	return r
}

func namesEverySystem(page tab) {
	const shown = `const shown = s => [...document.querySelectorAll(s)].filter(e => e.getBoundingClientRect().width), box = e => e.getBoundingClientRect();`
	holds := func(what, expression string) { page.holds(what, "(() => {"+shown+"return "+expression+"})()") }
	for _, width := range []int64{1100, 375} {
		page.open(crowd(), width)
		holds("each system is labelled once", `shown("#tradeoff .legend .number").filter(n => shown("#tradeoff text.name")
			.flatMap(label => label.textContent.split(", ")).filter(label => ["#" + n.textContent, n.nextSibling.textContent].includes(label))
			.length === 1).length === 15`)
		holds("no label covers another", `shown("#tradeoff text.name").map(box).every((a, i, all) => all.slice(0, i).every(b =>
			a.right <= b.left || b.right <= a.left || a.bottom - 3 <= b.top || b.bottom - 3 <= a.top))`)
		holds("equal points have a ring", `shown("#tradeoff .ring").length === 5`)
		holds("no name is cut", `shown("tbody th, tbody th > span").every(e => e.scrollWidth <= e.clientWidth + 1)`)
		holds("the page fits", `document.documentElement.scrollWidth <= innerWidth`)
	}
	page.onPaper(func() {
		holds("all columns are on the paper", `shown("th, td").every(e => box(e).right <= 700) && shown("#datasets td").length === 2 * 16`)
		holds("no number is broken", `shown("th span, b").flatMap(e => [...e.childNodes]).every(node =>
		[...(node.data ?? "").matchAll(/[\d.]+/g)].every(({0: digits, index}) => {
			const range = new Range();
			range.setStart(node, index);
			range.setEnd(node, index + digits.length);
			return range.getClientRects().length === 1;
		}))`)
	})
}

func TestSystemsThatAreNotPlotted(t *testing.T) {
	r := crowd()
	r.Config.Systems = append(r.Config.Systems, core.Profile{Name: "hidden"}, core.Profile{Name: "דחיסה 2"})
	r.Summary["hidden"], r.Summary["דחיסה 2"] = core.Figures{"mean_score": 0}, core.Figures{"cost_of_pass": 1}
	page := render(t, "html", r)
	for _, want := range []string{"“hidden” is not plotted, because its cost is not known.", "“\u2068דחיסה 2\u2069” is not plotted, because it has no score."} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestWhichPointsAreJoinedAndTheirLabels(t *testing.T) {
	for names, want := range map[string][2]string{
		"mask:1 mask:10 mask:2":                     {"1-3 3-2", "mask:1;10;mask:2"}, // 1 and 2 are also numbers in the legend
		"p:k=1,mode=fast p:k=1,mode=odd":            {"1-2", "mode=fast;mode=odd"},
		"p:m=a,k=1 p:m=a,k=2 p:m=b,k=1 p:m=b,k=2":   {"1-2 3-4", "m=a, k=1;m=a, k=2;m=b, k=1;m=b, k=2"},
		"p:w=1,k=1 p:w=1,k=2 p:w=2,k=1 p:w=2,k=2 q": {"1-2 3-4", "w=1, k=1;w=1, k=2;w=2, k=1;w=2, k=2;q"},
		"keep-10-fast keep-5-fast":                  {"2-1", "10;5"},
	} {
		systems := map[string][2]float64{}
		for i, name := range strings.Fields(names) {
			systems[name] = [2]float64{0.5, float64(i + 1)}
		}
		r := sweep(systems)
		for i, p := range r.Config.Systems {
			if strings.HasPrefix(p.Name, "keep-") {
				r.Config.Systems[i].Series = "keep-{n}-fast"
			}
		}
		plot, system := tradeoffPlot(t, r), map[string]int{}
		for i, dot := range regexp.MustCompile(`cx="([^"]*)"[^>]*><title>`).FindAllStringSubmatch(plot, -1) {
			system[dot[1]] = i + 1
		}
		var joined, labels []string
		for _, ends := range regexp.MustCompile(`"curve \w+" x1="([^"]*)" y1="[^"]*" x2="([^"]*)"`).FindAllStringSubmatch(plot, -1) {
			joined = append(joined, fmt.Sprint(system[ends[1]], "-", system[ends[2]]))
		}
		for _, label := range regexp.MustCompile(`"name wide[^>]*>([^<]*)`).FindAllStringSubmatch(plot, -1) {
			labels = append(labels, label[1])
		}
		if got := [2]string{strings.Join(joined, " "), strings.Join(labels, ";")}; got != want {
			t.Errorf("%s: got the lines and labels %q, want %q", names, got, want)
		}
	}
}

func tradeoffPlot(t *testing.T, r *core.Result) string {
	r.Config.Baseline = r.Config.Systems[0].Name
	_, section, _ := strings.Cut(render(t, "html", r), `<section id="tradeoff">`)
	section, _, _ = strings.Cut(section, "</section>")
	return section
}

// For each pass, p:1 and p:2 cost the same, and p:0 has no cost at all.
func TestTheCostIsForEachExample(t *testing.T) {
	plot := tradeoffPlot(t, sweep(map[string][2]float64{"p:0": {0, 0.1}, "p:1": {0.5, 0.4}, "p:2": {1, 0.8}, "q": {0.5, 0.9}}))
	for _, want := range []string{
		`"c0" cx="40.00%" cy="50.00%"`, `"c0" cx="80.00%" cy="0.00%"`, `cx="10.00%" cy="100.00%"`, `hollow" cx="90.00%" cy="50.00%"`, "Cost for each example",
	} {
		if !strings.Contains(plot, want) {
			t.Errorf("the plot lacks %s:\n%s", want, plot)
		}
	}
}
