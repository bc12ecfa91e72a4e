package report_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	cb "contextbench"
	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/internal/printable"
	"contextbench/metric"
	"contextbench/prompt"
	"contextbench/report/internal/brief"
	"contextbench/system"
)

// replayed is a real run of two conversations, "long" and "short", in which an agent reads much the same file again and again.
// With an answer each is one row, and else it has a row for each step. From the fourth request on, "forgetful" leaves out the
// first result, which breaks its cache once. "bossy" sends the system prompt as the user's.
func replayed(page tab, answers ...string) *cb.Result {
	must := func(err error) {
		if err != nil {
			page.Fatal(err)
		}
	}
	offline, err := system.StartOffline("")
	must(err)
	defer offline.Close()
	model, err := system.NewDirect("baseline", offline.Endpoint("baseline", system.Endpoint{Model: "gpt-4o"}))
	must(err)
	edit := func(name string, change func([]cb.Message)) cb.System {
		return system.Rewriter(name, func(_ context.Context, request cb.Request) (cb.Request, error) {
			request.History = slices.Clone(request.History)
			change(request.History)
			return request, nil
		}, model)
	}
	var examples []cb.Example
	for i, name := range []string{"short", "long"} {
		calls := 2 + 3*i
		messages := []cb.Message{prompt.NewMessage("system", "Be careful in the "+name+" one."), prompt.NewMessage("user", "Find the port.")}
		for i := range calls {
			call := cb.ToolCall{ID: fmt.Sprint("c", i), Type: "function", Function: cb.FunctionCall{Name: "read", Arguments: `{"why":"to see\n\"it\"","path":"a.conf"}`}}
			messages = append(messages, prompt.NewReply("", call),
				prompt.NewResult(call.ID, fmt.Sprintf("Header. The port is %d. ", 8443+i)+strings.Repeat("Nothing else is set here. ", 250)))
		}
		if answers != nil {
			examples = append(examples, cb.Example{ID: name, Messages: messages, Replay: true, Answers: answers})
			continue
		}
		for step := 1; step <= calls+1; step++ {
			examples = append(examples, cb.Example{
				ID: fmt.Sprint(name, step), Group: name, Step: step, Messages: messages[:2*step],
				Logged: &cb.Logged{Reply: &cb.Reply{Text: "So the port is 8443, as the first file that I read had it."}},
			})
		}
	}
	r, err := cb.Evaluate(page.Context(), cb.Run{
		Systems: []cb.System{
			model,
			edit("forgetful", func(history []cb.Message) {
				if len(history) >= 8 {
					history[3] = history[3].WithText("[Here the port list is cut, to spare room.]")
				}
			}),
			edit("bossy", func(history []cb.Message) { history[0].Role = "user" }),
		},
		Datasets: []cb.Dataset{cb.NewDataset("log", examples...)}, Evaluators: []cb.Evaluator{evaluator.AnswerQuality{}}, Metrics: metric.Standard(),
	})
	must(err)
	return r
}

// opensTheMiss checks the long conversation's bills against its rows, and opens the step that missed the cache.
func opensTheMiss(page tab, r *cb.Result) {
	var totals []string
	for _, s := range r.Config.Systems {
		sum := 0.0
		for _, row := range r.BySystem()[s.Name] {
			if strings.Contains(row.ExampleID, "long") {
				sum += *row.CostUSD
			}
		}
		totals = append(totals, brief.Dollars(sum))
	}
	page.expectColumn("#bills", "Cost", strings.Join(totals, ";"))
	page.expectColumn("#bills", "Cache misses", "0;1, from step 4;0")
	page.expect("#bills .miss", "forgetful, step 4: history changed")
	page.holds("each curve rises at each of six steps", `[...document.querySelectorAll("#bills polyline")].filter(({points}) =>
		points.length === 6 && [...points].every((p, i) => !i || p.y < points[i - 1].y)).length === 3`)

	page.click("#bills .miss")
	page.do(chromedp.Reload())
	page.expect("#opened > h3", "Step 4 of 6")
	if notes := page.texts(".step-note"); !strings.HasPrefix(notes, "forgetful cache miss") || !strings.Contains(notes, "History changed.") {
		page.Errorf("the miss is explained as %q", notes)
	}
	const pair = ";tool call · read;a.conf;tool result · read;a.conf"
	page.expect("#opened .turn :is(b, code)", "system;user"+pair+pair+pair)
	page.expect("#opened .turn:nth-child(3) .text", "why:\nto see\n\"it\"\npath: a.conf")
	page.expect("#opened .turn:has(.badge)", page.texts("#opened .turn.diverges:nth-child(4)"))
	page.expect("#opened del mark", "8443")
	if removed := page.texts("#opened del"); !strings.HasPrefix(removed, "Header. The port is 8443. Nothing else is set here. Nothing") {
		page.Errorf("struck out: %.100s", removed)
	}
	page.choose("#opened .controls select", "1")
	page.expect("#opened .turn .badge", "forwarded as user")
	page.holds("the page fits", "document.documentElement.scrollWidth <= innerWidth")

	page.click("#listing tbody tr:last-child a")
	page.expect("#bills .miss, #opened *", "")
	page.expectColumn("#bills", "Steps", "3;3;3")
}

// expectColumn checks the cells under a heading, in the first table within an element.
func (t tab) expectColumn(within, heading, want string) {
	t.Helper()
	n := t.eval("[...document.querySelector(`" + within + " thead tr`).cells].findIndex(th => th.textContent === `" + heading + "`) + 1")
	t.expect(within+" tbody td:nth-child("+n+")", want)
}

func plotsSteps(page tab) {
	r := replayed(page)
	page.open(r, 375)
	page.expect("#tradeoff, #latency", "")
	page.expect("#spend .stacked > b", strings.Join(func() (sums []string) {
		for name := range strings.SplitSeq(page.texts("#summary tbody bdi"), ";") {
			sums = append(sums, brief.Dollars(r.Summary[name]["cost_usd"]+r.Summary[name]["refetch_usd"]))
		}
		return sums
	}(), ";"))
	page.expectColumn("#bills", "Steps that lost something", "0;3, from step 4;0")
	page.holds("each loss is marked", `document.querySelectorAll("#bills .loss").length === 3`)
	opensTheMiss(page, r)
	page.choose("#outcome", "cache_miss")
	if line := page.texts(".example .line"); !strings.Contains(line, "baseline $0.") || !strings.Contains(line, "cache miss: forgetful") {
		page.Errorf("the step is summed up as %q", line)
	}
	page.click(".example summary")
	page.await("!!document.querySelector('.example .context')")
	page.expect(".example .loss-note", "lost 8443 ")
	page.expect(".example .reply:last-child p:first-child", "The same reply as baseline")

	page.open(r.WithoutText(), 375)
	page.click("#bills .miss")
	page.expect("#opened .absence", "This example's text is withheld, so only its figures are shown.")
	page.expect("#opened .loss-note", "lost 1 value")
}

func plotsRequests(page tab) {
	r := replayed(page, "8443")
	page.open(r, 1100)
	page.click("#listing tbody a")
	opensTheMiss(page, r)
	page.choose("#step", "2")
	page.expect("#opened .with-text a", "3")
	if why := page.texts("#opened .absence"); !strings.Contains(why, "A run keeps 40") {
		page.Errorf("the step lacks its text because: %s", why)
	}
}

// withPrompts is a replay of four conversations with times and prompts, of which the second is a subagent of the last.
// Step 10 of each misses the cache, and at step 12 of the first cap:2000 loses 126 values.
func withPrompts() *cb.Result {
	r := lineUp("Claude Code", 4)
	prompts := []string{"Fix the build", "Search for " + hostile, "<note>Set by the agent.</note>\nAdd a test", "Review it"}
	for i := range r.Examples {
		e, conversation, step := &r.Examples[i], i/50, i%50+1
		e.Time = time.Date(2026, 3, 1+conversation, 12, step, 0, 0, time.Local)
		if step >= 10 {
			e.Time = e.Time.Add(20 * time.Minute)
		}
		if step == 1 {
			e.Question = prompts[conversation]
		}
		if conversation == 1 {
			e.Origin.Parent = "3"
		}
	}
	for i := range r.Rows {
		row := &r.Rows[i]
		*row.CostUSD *= float64(1 + row.Position/50)
		row.Metadata.Charges[0].PromptTokens = 9000
		if row.System == "cap:2000" && row.Position == 11 {
			row.Lost, row.LostCount, row.Retained = []string{"main.go", "<b>8443</b>"}, 126, new(false)
		}
	}
	return r
}

func listsConversations(page tab) {
	page.open(withPrompts(), 1100)
	search := "Search for " + printable.Line(strings.Join(strings.Fields(hostile), " "))
	page.expect("#listing th", "Project;Date;Model;First prompt;Steps;Cache misses;Cost")
	page.expect("#listing a", "Review it;"+search+";Add a test;Fix the build")
	page.expect("#listing .subagent a", search)
	page.expectColumn("#listing", "Cost", "$20.00$30.00 with subagents;$10.00;$15.00;$5.00")
	page.expect("#listing tbody tr:last-child td", "secret-project-0;2026-03-01 12:01;claude-sonnet-4-0-20250929;Fix the build;50;1;$5.00")
	page.click("#listing .date button")
	page.click("#listing .date button")
	page.do(chromedp.Reload())
	page.expect("#listing [aria-sort=ascending]", "Date")
	page.expect("#listing a", "Fix the build;Add a test;Review it;"+search)

	page.click("#listing a")
	page.choose("#of", "1")
	page.expect("#events td", "Step 10;2026-03-01 12:30;cache miss Cache expired after a pause of 21 minutes. 0 tokens were paid for again.;$0.0200;"+
		"Step 12;;lost main.go <b>8443</b> and 124 more;")
	page.click("#events tr:last-child a")
	page.expect("#opened .step-note", "cap:2000 lost main.go <b>8443</b> and 124 more")

	old := withPrompts() // as the first format had it
	old.Config.AsBilled = true
	for i := range old.Rows {
		row := &old.Rows[i]
		row.Lost, row.LostCount, row.Metadata.Content, row.Metadata.Charges[0].Miss = nil, 0, nil, nil
	}
	page.open(old, 1100)
	page.click("#listing tbody tr:last-child a")
	page.expectColumn("#bills", "Cache misses", strings.Repeat("n/a;", 6)+"n/a")
	page.expect("#events .what", "lost something")

	circular := withPrompts()
	circular.Examples[150].Origin.Parent = "1"
	if page.open(circular, 1100); page.eval("document.querySelectorAll('#listing a').length") != "4" {
		page.Error("conversations that are each other's parents are not listed")
	}
}

// followsLinks checks that a link shows what its sender saw.
func followsLinks(page tab) {
	const inView = `(box => box.top > -2 && box.top < innerHeight / 2)(document.querySelector("%s").getBoundingClientRect())`
	page.open(replayed(page), 1100)
	page.choose("#system", "2")
	page.click(".example:nth-child(2) summary")
	page.await("location.hash.includes('open=')")
	page.choose(".example .controls select", "0")
	page.choose(".example .controls select:nth-child(2)", "ins")
	page.follow(page.eval("location.href"))
	page.expect(".example .controls option:checked", "forgetful;Forwarded, added text marked")
	page.holds("the example is in view", fmt.Sprintf(inView, ".example[open]"))
	page.choose(".example .controls select", "1")
	page.click(".example .body > p a")
	page.expect("#opened .controls select:first-child option:checked", "bossy")

	page.click("#listing a")
	page.click("#bills .miss")
	page.choose("#opened .controls select", "1")
	page.choose("#opened .controls select:nth-child(2)", "ins")
	page.follow(page.eval("location.href"))
	page.expect("#opened > h3, #opened .controls option:checked", "Step 4 of 6;bossy;Forwarded, added text marked")
	page.holds("the step is in view, although an example is open", fmt.Sprintf(inView, "#opened"))

	page.choose("#of", "0")
	page.holds("no other system's prompt stands in for the baseline's", `!document.querySelector("#opened .turn")`)
	page.follow(page.eval("document.querySelector('#bills td a').href"))
	page.expect("#opened .controls option:checked", "forgetful;Original, removed text struck out")

	before := page.eval("history.length + 1")
	page.eval("document.querySelector('#step').focus()")
	page.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowUp, 3)))
	page.expect("#opened > h3", "Step 1 of 6")
	page.holds("three arrow keys add one entry to the history", "history.length === "+before)
	page.eval("history.back()")
	page.await("location.hash.includes('step=4')")
}

func showsOneCut(page tab) {
	var code strings.Builder
	for i := range 60 {
		fmt.Fprintf(&code, "rows[%d].cells[0].text = names.get(%d)...;\n", i, i%3)
	}
	whole, r := code.String(), evaluated(page)
	r.Examples[0].Transcripts = transcript(whole, "head", whole[:300]+"\n[...]\n"+whole[len(whole)-300:])
	page.follow(page.open(r, 1100) + "#open=towns%231")
	page.expect(".prompt del", strings.TrimSpace(whole[300:len(whole)-300]))
	page.choose(".controls select:nth-child(2)", "ins")
	page.holds("the marker is added text", `[...document.querySelectorAll(".prompt ins")].map(e => e.textContent.trim()).join() === "[...]"`)
}

func marksFailures(page tab) {
	r := replayed(page, "8443")
	for i := range r.Rows {
		row := &r.Rows[i]
		if row.Scores[row.ScoreField] = 1; row.System == "forgetful" {
			row.Scores[row.ScoreField], row.Outcome = 0, core.OutOfSteps
		}
	}
	page.open(r, 1100)
	page.expect("#bills .failure", "out of steps")
	page.expectColumn("#bills", "Result", ";✕ out of steps;")
	page.expect("#listing .selected .badge", "failed: forgetful")
}

func fitsPhoneAndPaper(page tab) {
	r := withPrompts()
	long := strings.Repeat("0f", 24)
	for i := range r.Rows {
		row := &r.Rows[i]
		row.ExampleID, row.Group, *row.CostUSD = long+row.ExampleID, long+row.Group, *row.CostUSD*1000
		row.Lost, row.LostCount = []string{long + long}, 1
	}
	for i := range r.Examples {
		e := &r.Examples[i]
		e.ID, e.Question, e.Origin.Project = long+e.ID, "", long
	}
	r.Summarize(metric.Standard()...)
	page.open(r, 320)
	page.choose("#step", "10")
	page.click(".example summary")
	page.await("!!document.querySelector('.example .body')")
	page.holds("the page fits a phone", "document.documentElement.scrollWidth <= innerWidth")
	const clipped = `[...document.querySelectorAll("th, td, text, .bars > *, .badge")].filter(e => e.getBoundingClientRect().right > 700.5).map(e => e.textContent)`
	for _, r := range []*cb.Result{r, sweep(map[string][2]float64{"baseline": {1, 0.0000101}, "p": {0.5, 0.000005}})} {
		page.open(r, 700)
		page.onPaper(func() {
			if texts := page.eval(clipped); texts != "" {
				page.Errorf("beyond the edge of the paper: %.300s", texts)
			}
		})
	}
}
