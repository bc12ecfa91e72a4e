package report_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"

	cb "contextbench"
	"contextbench/evaluator"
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
	for name, calls := range map[string]int{"short": 2, "long": 5} {
		messages := []cb.Message{prompt.NewMessage("system", "Be careful in the "+name+" one."), prompt.NewMessage("user", "Find the port.")}
		for i := range calls {
			call := cb.ToolCall{ID: fmt.Sprint("c", i), Type: "function", Function: cb.FunctionCall{Name: "read", Arguments: `{"path":"a"}`}}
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

// opensTheBreak checks the long conversation's bills against its rows, and opens the step where a cache broke.
func opensTheBreak(page tab, r *cb.Result) {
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
	page.expect("#bills td:nth-child(2)", strings.Join(totals, ";"))
	page.expect("#bills td:nth-child(3)", "0;1, from step 4;0")
	page.expect("#bills .break", "forgetful: the cache broke at step 4")
	page.holds("each curve rises at each of six steps", `[...document.querySelectorAll("#bills polyline")].filter(({points}) =>
		points.length === 6 && [...points].every((p, i) => !i || p.y < points[i - 1].y)).length === 3`)

	page.click("#bills .break")
	page.do(chromedp.Reload())
	page.expect("#opened > h3", "Step 4 of 6")
	if notes := page.texts(".break-note"); !strings.HasSuffix(notes, "previous prompt: it changed earlier turns.") {
		page.Errorf("the break is explained as %q", notes)
	}
	const pair = ";assistant · tool call · read;tool · tool result · read"
	page.expect("#opened .turn b", "system;user"+pair+pair+pair)
	page.expect("#opened .turn:has(.badge)", page.texts("#opened .turn.diverges:nth-child(4)"))
	page.expect("#opened del mark", "8443")
	if removed := page.texts("#opened del"); !strings.HasPrefix(removed, "Header. The port is 8443. Nothing else is set here. Nothing") {
		page.Errorf("struck out: %.100s", removed)
	}
	page.choose("#opened .controls select", "1")
	page.expect("#opened .turn .badge", "forwarded as user")
	page.holds("the page fits", "document.documentElement.scrollWidth <= innerWidth")

	page.choose("#conversation", page.eval("document.querySelector('#conversation option:last-child').value"))
	page.expect("#bills .break, #opened *", "")
	page.expect("#bills td:last-child", "3;3;3")
}

func plotsSteps(page tab) {
	r := replayed(page)
	page.open(r, 375)
	page.expect("#verdicts .axis p", "Bars show the saving in dollars with its 95% interval. Right of the line is cheaper than the baseline.")
	page.expect("#pareto, #latency", "")
	opensTheBreak(page, r)
	page.choose("#outcome", "cache_broke")
	if line := page.texts(".example .line"); !strings.Contains(line, "baseline $0.") || !strings.Contains(line, "cache broke: forgetful") {
		page.Errorf("the step is summed up as %q", line)
	}
	page.click(".example summary")
	page.await("!!document.querySelector('.example .context')")
	if caption := page.texts(".example .context > p"); !strings.HasSuffix(caption, "went on to use: “8443”.") {
		page.Errorf("the caption is %q", caption)
	}
	page.expect(".example .reply:last-child p:first-child", "The same reply as baseline")

	page.open(r.WithoutText(), 375)
	page.click("#bills .break")
	page.expect("#opened .absence", "This example's text is withheld, so only its figures are shown.")
}

func plotsRequests(page tab) {
	r := replayed(page, "8443")
	page.open(r, 1100)
	opensTheBreak(page, r)
	page.choose("#step", "2")
	page.expect("#opened .told a", "3")
	if why := page.texts("#opened .absence"); !strings.Contains(why, "40 most telling") {
		page.Errorf("the step lacks its text because: %s", why)
	}
}
