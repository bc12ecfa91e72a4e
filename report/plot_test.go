package report_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"contextbench/core"
)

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
			r.Rows = append(r.Rows, core.Row{System: name, Dataset: dataset, ExampleID: "1", ScoreField: "f1"})
		}
	}
	return r
}

func namesEverySystem(page tab) {
	const shown = `const shown = s => [...document.querySelectorAll(s)].filter(e => e.getBoundingClientRect().width), box = e => e.getBoundingClientRect();`
	holds := func(what, expression string) { page.holds(what, "(() => {"+shown+"return "+expression+"})()") }
	for _, width := range []int64{1100, 375} {
		page.open(crowd(), width)
		holds("each system is labelled once", `shown("#pareto .legend .number").filter(n => shown("#pareto text.name")
			.flatMap(label => label.textContent.split(", ")).filter(label => [n.textContent, n.nextSibling.textContent].includes(label))
			.length === 1).length === 15`)
		holds("no label covers another", `shown("#pareto text.name").map(box).every((a, i, all) => all.slice(0, i).every(b =>
			a.right <= b.left || b.right <= a.left || a.bottom - 3 <= b.top || b.bottom - 3 <= a.top))`)
		holds("equal points have a ring", `shown("#pareto .ring").length === 5`)
		holds("no name is cut", `shown("tbody th, tbody th > span").every(e => e.scrollWidth <= e.clientWidth + 1)`)
		holds("the page fits", `document.documentElement.scrollWidth <= innerWidth`)
	}
	page.do(chromedp.EmulateViewport(700, 900))
	media := func(name string) {
		if _, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: name}); err != nil {
			page.Fatal(err)
		}
	}
	media("print")
	defer media("")
	holds("all columns are on the paper", `shown("th, td").every(e => box(e).right <= 700) && shown("#datasets td").length === 2 * 16`)
	holds("no number is broken", `shown("th span, b").flatMap(e => [...e.childNodes]).every(node =>
		[...(node.data ?? "").matchAll(/[\d.]+/g)].every(({0: digits, index}) => {
			const range = new Range();
			range.setStart(node, index);
			range.setEnd(node, index + digits.length);
			return range.getClientRects().length === 1;
		}))`)
}

func TestSystemsThatAreNotPlotted(t *testing.T) {
	r := crowd()
	r.Config.Systems = append(r.Config.Systems, core.Profile{Name: "none"}, core.Profile{Name: "דחיסה 2"})
	r.Summary["none"], r.Summary["דחיסה 2"] = core.Figures{"mean_score": 0, "cost_of_pass": math.Inf(1)}, core.Figures{"cost_of_pass": 1}
	page := render(t, "html", r)
	for _, want := range []string{"The system “none” is not plotted. Tokens per pass: none passed.", "“\u2068דחיסה 2\u2069” is not plotted. Score: n/a"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestWhichPointsAreJoined(t *testing.T) {
	for names, want := range map[string]string{
		"mask:10 mask:1 mask:2":                     "2-3 3-1",
		"p:mode=slow p:mode=fast p:mode=odd":        "1-2 2-3",
		"p:m=a,k=2 p:m=a,k=1 p:m=b,k=2 p:m=b,k=1":   "2-1 4-3",
		"p:w=1,k=1 p:w=1,k=2 p:w=2,k=1 p:w=2,k=2 q": "1-2 3-4",
	} {
		r := &core.Result{Summary: map[string]core.Figures{}}
		for i, name := range strings.Fields(names) {
			series, _, _ := strings.Cut(name, ":")
			r.Config.Systems = append(r.Config.Systems, core.Profile{Name: name, Series: series})
			r.Summary[name] = core.Figures{"mean_score": 0.5, "cost_of_pass": float64(i + 1)}
		}
		page, joined := render(t, "html", r), []string{}
		system := map[string]int{}
		for i, dot := range regexp.MustCompile(`cx="([^"]*)"`).FindAllStringSubmatch(page, -1) {
			system[dot[1]] = i + 1
		}
		for _, ends := range regexp.MustCompile(`"curve \w+" x1="([^"]*)" y1="[^"]*" x2="([^"]*)"`).FindAllStringSubmatch(page, -1) {
			joined = append(joined, fmt.Sprint(system[ends[1]], "-", system[ends[2]]))
		}
		if got := strings.Join(joined, " "); got != want {
			t.Errorf("of %s, %s are joined, want %s", names, got, want)
		}
	}
}

func TestSweepsAndFrontier(t *testing.T) {
	r := &core.Result{Summary: map[string]core.Figures{}}
	for _, p := range []struct {
		method, keep      string
		score, cost, rank float64
	}{{"bm25", "0.5", 1, 600, 1}, {"bm25", "0.1", 0, 200, 1}, {"middle", "0.5", 0.5, 950, 3}, {"bm25", "0.25", 0.5, 400, 1}} {
		name := p.method + ":" + p.keep
		r.Summary[name] = core.Figures{"mean_score": p.score, "cost_of_pass": p.cost, "pareto_rank": p.rank}
		r.Config.Systems = append(r.Config.Systems,
			core.Profile{Name: name, Kind: core.KindReducer, Settings: map[string]string{"reducer": p.method, "keep": p.keep}})
	}
	page := render(t, "html", r)
	for text, want := range map[string]int{
		`<line class="curve`: 2,
		`x1="20.00%" y1="100.00%" x2="40.00%" y2="50.00%"`:      1,
		`x1="40.00%" y1="50.00%" x2="60.00%" y2="0.00%"`:        1,
		`"frontier" x1="40.00%" y1="50.00%" x2="60.00%" y2="50`: 1,
		`hollow" cx="95.00%" cy="50.00%"`:                       1,
	} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%s occurs %d times, want %d", text, got, want)
		}
	}
}
