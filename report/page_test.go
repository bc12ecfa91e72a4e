package report_test

import (
	"context"
	"fmt"
	"html"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	cb "contextbench"
	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/internal/printable"
	"contextbench/metric"
	"contextbench/report/internal/brief"
	"contextbench/system"
)

func listsExamples(page tab) {
	page.open(evaluated(page), 375)
	page.expect("#count", "32 of 32 match. Showing 20.")
	page.expect(".example:first-child .lost", "lower score: head")
	page.expect(".example:first-child .error", "failed: "+printable.Line(hostile))
	page.do(chromedp.Click(chromedp.CSS("#more")))
	page.expect("#count", "32 of 32 match. Showing 32.")
	page.choose("#dataset", "vault")
	page.expect(".title", "Text withheld;Text withheld")
	page.choose("#dataset", "towns")
	page.choose("#outcome", "error")
	page.expect(".title", "Who runs town 1?")
	page.choose("#outcome", "lost")
	page.choose("#system", "1")
	page.expect("#count", "15 of 32 match. Showing 15.")
	page.do(chromedp.SendKeys(chromedp.CSS("#search"), "ADA13"))
	page.expect(".title", "Who runs town 13?")

	page.do(chromedp.Click(chromedp.CSS(".example summary")), chromedp.WaitVisible(chromedp.CSS(".prompt")))
	page.expect(".prompt del mark", "Ada13")
	page.expect(".reply:nth-of-type(2) div.text", `</script><img src=x onerror=alert(1)>|[a](b)`+"\n"+`\x1b[2J\u202e`)
	removed := page.texts(".prompt del")
	if !strings.HasPrefix(removed, "The mayor is Ada13. The 🌧 rain") || strings.Contains(removed, "town") {
		page.Errorf("struck out: %s", removed)
	}
	page.choose(".controls select:nth-child(2)", "ins")
	page.expect(".prompt .text", strings.Repeat("The 🌧 rain fell all day. ", 18)+" (shortened);Be brief.\n\nWho runs town 13?")
	if added := page.texts(".prompt ins"); !strings.Contains(added, "shortened") || strings.Contains(added, "rain") {
		page.Errorf("marked as added: %s", added)
	}

	if got := page.eval("[document.images.length, document.documentElement.scrollWidth <= innerWidth]"); got != "0,true" {
		page.Errorf("images, and whether the page fits a phone: %s", got)
	}
	for _, section := range []string{"verdicts", "tradeoff", "latency", "length", "depth"} {
		if page.eval("document.querySelectorAll('#"+section+" svg circle').length") == "0" {
			page.Errorf("%s plots nothing", section)
		}
	}
}

func keepsChoices(page tab) {
	page.open(evaluated(page), 1100)
	for words, want := range map[string]string{"#3": "Who runs town 2?", "TOWN  27 who": "Who runs town 26?;Who runs town 27?", "towns #2": "Who runs town 1?"} {
		page.search(words)
		if got := strings.Split(page.texts(".example .title"), ";"); strings.Join(slices.Sorted(slices.Values(got)), ";") != want {
			page.Errorf("%q finds %q, want %s", words, got, want)
		}
	}
	page.search("")
	page.choose("#outcome", "lost")
	page.choose("#system", "1")
	page.click("nav a")
	page.click(".example:nth-child(3) summary")
	page.await("location.hash.includes('open=')")
	opened := page.texts(".example[open] > summary")
	page.do(chromedp.Reload())
	page.expect("#count", "15 of 32 match. Showing 15.")
	page.expect(".example[open] > summary", opened)
	page.expect(".filters option:checked", "All datasets;head;Lower score than the baseline")

	page.eval("history.go(-2)")
	page.await("!location.hash.includes('outcome')")
	page.expect(".filters option:checked", "All datasets;All systems;All, worst first")
	page.expect("#count", "32 of 32 match. Showing 20.")
	page.expect(".example[open]", "")
	page.click("#more")
	page.holds("the keyboard is on the first new example", "document.activeElement === document.querySelector('.example:nth-child(21) summary')")

	page.eval("location.hash = 'outcome=constructor&system=gone&open=vault%232'")
	page.await("!!document.querySelector('.example[open]')")
	page.expect(".example[open] .absence", "This example's text is withheld, so only its figures are shown.")
}

func marksAnswers(page tab) {
	r := evaluated(page)
	cases := []struct{ context, reference, marks string }{
		{"🌧\x00 수도는 서울 이다. 서울.", "서울", "서울;서울"}, {"Written in C, not CSS.\r\nC it is.", "C", "C;C"},
		{"Scores of 3-5, 13.5 and 3.5.", "3.5", "3.5"}, {"שלום עולם!", "עולם", "עולם"},
	}
	for i, c := range cases {
		r.Examples[i].References, r.Examples[i].Transcripts = []string{c.reference}, transcript(c.context, "head", "")
	}
	r.Examples[4].Transcripts, r.Examples[5].Transcripts, r.Examples[5].TooLong = nil, nil, true
	page.open(r, 1100)
	show := func(i int) {
		page.search("towns #" + r.Examples[i].ID)
		page.click(".example summary")
		page.await("!!document.querySelector('.body')")
	}
	for i, c := range cases {
		show(i)
		page.expect(".prompt mark", c.marks)
	}
	page.holds("the end of a Hebrew sentence is on its left", `(() => {
		const mark = document.querySelector(".prompt mark"), end = new Range();
		end.selectNode(mark.nextSibling);
		return end.getBoundingClientRect().right <= mark.getBoundingClientRect().left + 1;
	})()`)
	for i, why := range map[int]string{4: "A run keeps 40", 5: "too long"} {
		if show(i); !strings.Contains(page.texts(".absence"), why) {
			page.Errorf("example %d lacks its context because: %s", i, page.texts(".absence"))
		}
	}
}

// leadsWithTheDecision also checks that a fall since an earlier run takes the place of a recommendation.
func leadsWithTheDecision(page tab) {
	r := sweep(map[string][2]float64{"baseline": {1, 0.010}, "rough": {0.5, 0.001}, "good": {1, 0.004}, "fine": {1, 0.006}})
	page.open(r, 1100)
	page.expect("#decision.use h1", "Recommendation: use good.")
	page.expect(".headlines b", "−60%;±0.000;Sure")
	page.expect("#summary tbody bdi", "good;fine;baseline;rough")
	page.expect("#summary .marked th", "good recommended")
	page.holds("the headings are plain words", `!document.querySelector("#summary thead").textContent.includes("_")`)

	later := sweep(map[string][2]float64{"baseline": {1, 0.010}, "good": {0.65, 0.004}, "fine": {1, 0.006}})
	later.Against = metric.Against(later, r, 0.02)
	later.Against.Earlier, later.Against.Gated = "monday.json", true
	page.open(later, 1100)
	if title := page.texts("#decision.failed h1"); !strings.HasPrefix(title, "A gate failed.") || !strings.Contains(title, "monday.json") {
		page.Errorf("the page opens with %q", title)
	}
	page.expect(".headlines h2, .headlines p:nth-of-type(2) b", "good, compared with the earlier run;−0.350")
	page.expect("#summary .marked th", "good score fell")
	page.expect("main .use", "")
}

// sharesContexts has a crude system that loses every example, and a careful one that loses only the last five.
func sharesContexts(page tab) {
	var examples []cb.Example
	for i := range 60 {
		examples = append(examples, cb.Example{Context: fmt.Sprint("Ada", i), Question: fmt.Sprint(i), Answers: []string{fmt.Sprint("Ada", i)}})
	}
	model := cb.SystemFunc("baseline", func(_ context.Context, request cb.Request) (cb.Reply, error) {
		return cb.Reply{Text: request.Context}, nil
	})
	losingFrom := func(name string, first int) cb.System {
		return system.Rewriter(name, func(_ context.Context, request cb.Request) (cb.Request, error) {
			if i, _ := strconv.Atoi(request.Question); i >= first {
				request.Context = "nothing"
			}
			return request, nil
		}, model)
	}
	r, err := cb.Evaluate(page.Context(), cb.Run{
		Systems: []cb.System{model, losingFrom("crude", 0), losingFrom("mine", 55)}, Datasets: []cb.Dataset{cb.NewDataset("d", examples...)},
		Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}}, Metrics: metric.Standard(),
	})
	if err != nil {
		page.Fatal(err)
	}
	page.follow(page.open(r, 1100) + "#system=mine&outcome=lost&open=d%2360")
	page.expect(".example > summary .badge:last-child", strings.Repeat("full context;", 4)+"full context")
	page.expect(".controls select:first-child option:checked", "mine")
}

func showsTasks(page tab) {
	r := evaluated(page)
	r.BySystem()["head"][0].Task = &core.Task{
		Diff:        "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+<img src=x>\n",
		AgentOutput: "<b>crashed", CheckOutput: strings.Repeat("ok\n", 99) + "FAIL",
	}
	for i := range r.Rows {
		if row := &r.Rows[i]; row.Dataset == "vault" {
			row.Task, row.Lost, row.LostCount = &core.Task{Diff: "classified", AgentOutput: "classified", CheckOutput: "classified"}, []string{"classified"}, 1
		}
	}
	if strings.Contains(render(page, "html", r), "classified") {
		page.Error("the page has the text of a gated task")
	}
	page.follow(page.open(r, 375) + "#open=towns%231")
	page.await("!!document.querySelector('.task')")
	page.expect(".diff .removed, .diff .added", "-old\n;+<img src=x>\n")
	page.expect(".agent .text", "<b>crashed")
	page.expect(".check summary", "The end of the check's output (failed)")
	page.holds("the last line of the output is in view", `(() => {
		const box = document.querySelector(".check .text"), end = new Range();
		end.setStart(box.firstChild, box.textContent.length - 4);
		end.setEnd(box.firstChild, box.textContent.length);
		return end.toString() === "FAIL" && end.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom && !document.images.length;
	})()`)
}

func TestPageIsBounded(t *testing.T) {
	page := render(t, "html", inSteps(large(4, strings.Repeat("<é>", 2000))))
	if len(page) >= 15_000_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
	for _, want := range []string{
		"of 25,000 examples, chosen for their losses", "the full context of 3 of them", "set0", "set2", "The run has 252 conversations. The figures",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

// BenchmarkOpenPage times a page of 100,000 rows, from navigating to it until its examples are listed.
func BenchmarkOpenPage(b *testing.B) {
	for name, r := range map[string]*core.Result{
		"short": large(4, "Shelf 9000"), "long": large(4, strings.Repeat("Let me think about the maps. ", 200)),
		"single": large(1, "Shelf 9000"), "steps": inSteps(large(4, "Shelf 9000")),
	} {
		b.Run(name, func(b *testing.B) {
			page := newTab(b)
			address, size := saved(b, r)
			small, _ := saved(b, ordinary())
			page.do(chromedp.Navigate(small)) // so that starting the browser is not timed
			before := page.cpuSeconds()
			for b.Loop() {
				page.do(chromedp.Navigate(address), chromedp.WaitReady(chromedp.CSS(".example")))
			}
			b.ReportMetric((page.cpuSeconds()-before)/float64(b.N), "browser-cpu-s/op")
			b.ReportMetric(float64(size)/1e6, "MB")
			b.Log(page.texts("#extent"))
		})
	}
}

// The page has all that the brief says, whatever fields that gains.
func TestPageShowsTheBrief(t *testing.T) {
	troubled := troubled()
	troubled.Against = &core.Against{Changes: []core.Change{{Comparison: ordinary().Comparisons[0]}}}
	for _, r := range []*core.Result{ordinary(), troubled} {
		page := html.UnescapeString(strings.ReplaceAll(render(t, "html", r), "<wbr>", ""))
		var check func(v reflect.Value)
		check = func(v reflect.Value) {
			switch table, ok := v.Interface().(brief.Table); {
			case ok && len(table.Rows) == 0:
			case ok:
				check(reflect.ValueOf(append(table.Rows, table.Header, table.Notes)))
			case v.Type() == reflect.TypeFor[brief.DecisionKind]():
			case v.Kind() == reflect.Struct:
				for _, field := range v.Fields() {
					check(field)
				}
			case v.Kind() == reflect.Slice:
				for _, element := range v.Seq2() {
					check(element)
				}
			case v.Kind() == reflect.String && !strings.Contains(page, printable.Line(v.String())):
				t.Errorf("the page lacks %q", v)
			}
		}
		check(reflect.ValueOf(*brief.Of(r, brief.Public)))
	}
}

func TestASystemWhoseRequestsAllFailed(t *testing.T) {
	r := ordinary()
	r.Comparisons[1].Verdict = core.AllFailed
	if page := render(t, "html", r); !strings.Contains(page, `"badge failed">failed<`) || strings.Contains(page, `">worse<`) {
		t.Error("it is not called failed")
	}
}

func TestScoreByDepth(t *testing.T) {
	_, section, _ := strings.Cut(render(t, "html", evaluated(t)), `<section id="depth">`)
	section = regexp.MustCompile(`<[^>]*>`).ReplaceAllString(section, " ")
	const want = "Depth 0% 50% examples 15 15 baseline 1.0000 1.0000 head 1.0000 0.0000"
	if !strings.Contains(strings.Join(strings.Fields(section), " "), want) {
		t.Errorf("the section lacks %q:\n%.1000s", want, section)
	}
}
