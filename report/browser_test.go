package report_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"

	"contextbench/core"
	"contextbench/internal/need"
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
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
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
	t.eval("Object.assign(document.querySelector(`" + selector + "`), {value: `" + value + "`}).dispatchEvent(new Event('change', {bubbles: true}))")
}

// holds fails unless an expression is true.
func (t tab) holds(what, expression string) {
	t.Helper()
	if got := t.eval(expression); got != "true" {
		t.Errorf("%s: got %s", what, got)
	}
}

// click works on any element, wherever it lies.
func (t tab) click(selector string) {
	t.Helper()
	t.eval("document.querySelector(`" + selector + "`).dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true}))")
}

func (t tab) search(words string) {
	t.Helper()
	t.eval("Object.assign(document.querySelector('#search'), {value: `" + words + "`}).dispatchEvent(new Event('input'))")
}

// await waits until an expression is true.
func (t tab) await(expression string) {
	t.Helper()
	for t.eval(expression) != "true" {
		time.Sleep(20 * time.Millisecond)
	}
}

// open shows the page of r in a window of the given width.
func (t tab) open(r *core.Result, width int64) (address string) {
	t.Helper()
	address, _ = saved(t, r)
	t.do(chromedp.EmulateViewport(width, 700), chromedp.Navigate(address))
	// The tab is shared, and a browser keeps only 50 entries, so earlier tests could leave history.length unable to grow.
	if _, err := chromedp.Call(t.ctx, cdppage.ResetNavigationHistory, cdp.Empty{}); err != nil {
		t.Fatal(err)
	}
	return address
}

// follow opens a link as its receiver would, with nothing left of the page before.
func (t tab) follow(link string) {
	t.Helper()
	t.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
}

// onPaper runs check with the print style, at the width of a sheet.
func (t tab) onPaper(check func()) {
	t.Helper()
	media := func(name string) {
		if _, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: name}); err != nil {
			t.Fatal(err)
		}
	}
	t.do(chromedp.EmulateViewport(700, 900))
	media("print")
	defer media("")
	check()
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

func saved(t testing.TB, r *core.Result) (address string, size int64) {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := report.Save(path, r); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String(), info.Size()
}

// TestPageInBrowser has one browser for all its parts, since starting one is slow.
func TestPageInBrowser(t *testing.T) {
	var mu sync.Mutex
	var strays []string
	browser := newTab(t, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(event.Request.URL, "file:") || event.Type != network.ResourceTypeDocument {
				strays = append(strays, event.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			strays = append(strays, event.ExceptionDetails.Exception.Description)
		}
	}))
	console := chromedp.Console(browser.ctx)
	browser.do()
	for name, part := range map[string]func(tab){
		"list": listsExamples, "address": keepsChoices, "scripts": marksAnswers, "steps": plotsSteps, "requests": plotsRequests,
		"crowd": namesEverySystem, "decision": leadsWithTheDecision, "tasks": showsTasks, "conversations": listsConversations,
		"links": followsLinks, "cap": showsOneCut, "failure": marksFailures, "fit": fitsPhoneAndPaper, "sharing": sharesContexts,
	} {
		t.Run(name, func(t *testing.T) { part(tab{t, browser.ctx}) })
	}
	browser.eval("console.log('the end')")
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
	if strays != nil {
		t.Errorf("requests and exceptions: %q", strays)
	}
}
