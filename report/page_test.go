package report_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"

	cb "contextbench"
	"contextbench/internal/need"
	"contextbench/internal/printable"
	"contextbench/report"
)

// A tab is a headless browser that can reach no host.
type tab struct {
	testing.TB
	ctx context.Context
}

func newTab(t testing.TB, options ...chromedp.ContextOption) tab {
	flags := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, flags...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, options...)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func (t tab) eval(expression string) string {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// texts joins the texts of the elements that selector matches.
func (t tab) texts(selector string) string {
	t.Helper()
	return t.eval("[...document.querySelectorAll(`" + selector + "`)].map(e => e.textContent).join(';')")
}

func (t tab) expect(selector, want string) {
	t.Helper()
	if got := t.texts(selector); got != want {
		t.Errorf("%s has %q, want %q", selector, got, want)
	}
}

func (t tab) choose(selector, value string) {
	t.Helper()
	t.eval("Object.assign(document.querySelector(`" + selector + "`), {value: `" + value + "`}).dispatchEvent(new Event('change'))")
}

// cpuSeconds is the time that all the browser's processes have used.
func (t tab) cpuSeconds() (seconds float64) {
	info, err := chromedp.CallBrowser(t.ctx, systeminfo.GetProcessInfo, cdp.Empty{})
	if err != nil {
		t.Fatal(err)
	}
	for _, process := range info.ProcessInfo {
		seconds += process.CPUTime
	}
	return seconds
}

func saved(t testing.TB, r *cb.Result) (address string, size int64) {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := report.Save(path, r); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String(), info.Size()
}

func TestPageInBrowser(t *testing.T) {
	var mu sync.Mutex
	var requests []string
	page := newTab(t, chromedp.WithListener(func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			mu.Lock()
			defer mu.Unlock()
			requests = append(requests, sent.Request.URL)
		}
	}))
	console := chromedp.Console(page.ctx)
	address, _ := saved(t, evaluated(t))
	page.do(chromedp.EmulateViewport(375, 700), chromedp.Navigate(address))

	page.expect("#count", "32 of 32 match. Showing 20.")
	page.expect(".example:first-child .lost", "lost: head")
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
		t.Errorf("struck out: %s", removed)
	}
	page.choose(".controls select:nth-child(2)", "ins")
	page.expect(".prompt .text", strings.Repeat("The 🌧 rain fell all day. ", 18)+" (shortened);Be brief.\n\nWho runs town 13?")
	if added := page.texts(".prompt ins"); !strings.Contains(added, "shortened") || strings.Contains(added, "rain") {
		t.Errorf("marked as added: %s", added)
	}

	if got := page.eval("[document.images.length, document.documentElement.scrollWidth <= innerWidth]"); got != "0,true" {
		t.Errorf("images, and whether the page fits a phone: %s", got)
	}
	for _, section := range []string{"verdicts", "pareto", "latency", "length", "depth"} {
		if page.eval("document.querySelectorAll('#"+section+" svg circle').length") == "0" {
			t.Errorf("%s plots nothing", section)
		}
	}
	page.eval("console.log('the end')")
	for message, err := range console {
		if err != nil {
			t.Fatal(err)
		}
		if message.Text == "the end" {
			break
		}
		t.Errorf("on the console: %v", message)
	}
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(requests, []string{address}) {
		t.Errorf("requests: %q", requests)
	}
}

func TestPageIsBounded(t *testing.T) {
	page := render(t, "html", large(4, strings.Repeat("<é>", 2000)))
	if len(page) >= 15_000_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
	for _, want := range []string{"of 25,000 examples, chosen for their losses", "The full context is kept for 3,", "set0", "set2"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestSweepsAndFrontier(t *testing.T) {
	r := &cb.Result{Summary: map[string]cb.Figures{}}
	for _, p := range []struct {
		method, keep      string
		score, cost, rank float64
	}{{"bm25", "0.5", 1, 600, 1}, {"bm25", "0.1", 0, 200, 1}, {"middle", "0.5", 0.5, 950, 3}, {"bm25", "0.25", 0.5, 400, 1}} {
		name := p.method + ":" + p.keep
		r.Summary[name] = cb.Figures{"mean_score": p.score, "cost_of_pass": p.cost, "pareto_rank": p.rank}
		r.Config.Systems = append(r.Config.Systems,
			cb.Profile{Name: name, Kind: cb.KindReducer, Settings: map[string]string{"reducer": p.method, "keep": p.keep}})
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

// BenchmarkOpenPage times a page of 100,000 rows, from navigating to it until its examples are listed.
func BenchmarkOpenPage(b *testing.B) {
	for name, r := range map[string]*cb.Result{
		"short": large(4, "Shelf 9000"), "long": large(4, strings.Repeat("Let me think about the maps. ", 200)),
		"single": large(1, "Shelf 9000"),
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

func TestConclusion(t *testing.T) {
	r := ordinary()
	if want := ">Recommendation: keep baseline. " + r.Recommendation.Reason + "<"; !strings.Contains(render(t, "html", r), want) {
		t.Errorf("the page lacks %s", want)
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
