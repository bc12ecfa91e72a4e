package evaluator_test

import (
	"encoding/json"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/prompt"
)

func TestAgreement(t *testing.T) {
	says := func(text string) core.Reply { return core.Reply{Text: text} }
	for _, c := range []struct {
		reply, baseline core.Reply
		want            float64
	}{
		{says("The red barn."), says("old red barn"), 0.8},
		{says("桥关闭"), says("桥已经关闭"), 0.75},
		{says(""), says(""), 1},
		{says("A"), says("A"), 1},
		{says(""), says("A"), 0},
		{calling(`f {"a":1,"b":[2.0]}`, "g "), calling("g {}", `f { "b": [2], "a": 1 }`), 1},
		{calling(`f {"id":9007199254740993}`), calling(`f {"id":9007199254740992}`), 0},
		{calling("f {}", "f {}"), calling("f {}"), 0},
		{calling(`f {"a":`), calling(`f {"b":`), 0},
		{says(""), calling("f {}"), 0},
	} {
		got, _ := evaluator.Agreement{}.Score(t.Context(), core.Example{}, core.Answer{Reply: c.reply, Baseline: &c.baseline})
		if !hasScores(got.Values, map[string]float64{"agreement": c.want}) {
			t.Errorf("%+v against %+v: got %v, want %v", c.reply, c.baseline, got.Values, c.want)
		}
	}
	logged := core.Example{Messages: []core.Message{prompt.NewMessage("user", "Hello")}}
	if got := scoreText(t, evaluator.Agreement{}, logged, "Hi"); got.Values != nil || got.Unscored == "" {
		t.Errorf("with no baseline: got %+v", got)
	}
	labelled := logged
	labelled.Answers = []string{"Hi"}
	if fields := (evaluator.Agreement{}).Fields; fields(logged) == nil || fields(labelled) != nil || fields(core.Example{}) != nil {
		t.Error("Agreement should fit only conversations that have no reference")
	}
}

func agreement(t *testing.T, e evaluator.Agreement, example core.Example, reply, baseline core.Reply) (float64, string) {
	t.Helper()
	score, err := e.Score(t.Context(), example, core.Answer{Reply: reply, Baseline: &baseline})
	if err != nil {
		t.Fatal(err)
	}
	return score.Values["agreement"], score.Extracted
}

// Each pair stands in the same long reply, so that wording alone would pass it.
func TestAgreementOnFacts(t *testing.T) {
	const polite = " Thank you for your patience, and do tell us if there is anything else that we can help you with today."
	for changed, pairs := range map[bool][]string{
		true: {
			"Your refund is $42.50. | Your refund is $45.20.", "Your refund is $40. | Your refund is on its way.",
			"Your refund is $40. | Your refund is €40.", "The balance is -40. | The balance is 40.",
			"It takes three days. | It takes five days.", "It takes 3 days. | It takes five days.",
			"It takes 3 working days. | It takes 3 weeks.",
			"We come at 3 pm. | We come at 3am.", "You get 15% off. | You get $15 off.", "It is $5 million. | It is $5 billion.",
			"Your refund is approved. | Your refund isn't approved.", "We can refund it. | We cannot refund it.",
			`{"state": "approved", "note": "we thank you"} | {"state": "denied", "note": "we thank you"}`,
			`{"paid":true,"note":"we thank you"} | {"paid":false,"note":"we thank you"}`,
			"We refund $40 of your $80 order. | We refund $80 of your $40 order.",
			"It flies from Leeds to York. | It flies from York to Leeds.",
			"Order ORD-4821 has left. | Order ORD-4812 has left.", "Use code 007. | Use code 7.",
			"I asked Priya to call. | I asked Chen to call.", "Alice will call. | Bob will call.",
			"Priya will call. | Okonkwo will call.", "Ask for Mr. Okafor. | Ask for Mr. Adeyemi instead.",
			"You have the Premium plan. | Your plan is Basic.", "It is due on 5 March. | It is due on 5 May.",
			"See src/app/main.go. | See src/api/main.go.", "Call get_user. | Call get_users.", "Run `make test`. | Run `make clean`.",
			"Write to a@example.com. | Write to b@example.com.", "Install 1.2.3. | Install 1.2.4.",
			"It is due 2026-03-04. | It is due 2026-04-03.", "It is due 03/04/2026. | It is due 04/03/2026.",
			"It is due March 4. | It is due April 3.", "It is due on the 4th of March 2026. | It is due on 2026-04-03.",
			"We call at 10:12. | We call at 12:10.", "We call at 10:12pm. | We call at 12:10 PM.", "It took 1:10:10. | It took 1:01:10.",
			"Order 112-334 has left. | Order 334-112 has left.", "We won 3–1. | We won 1-3.",
			"Use Python 3.10. | Use Python 3.1.", "Python 3.10 is needed. | You need Python 3.1.", "Use version 2.20. | Use version 2.2.",
			"Pass --force. | Pass --dry-run.", "Go to gate B. | Go to gate C.", "退款是42元。 | 退款是45元。",
		},
		false: {
			"It is $1.5 million. | It is $1,500,000.", "I am there at 3:00 PM. | I am there at 3 p.m.", "You get 15% off. | You get 15 percent off.",
			"We can't refund it. | We cannot refund it.",
			"It is due 2026-03-04. | It is due 04-03-2026.", "It is due 25/03/2026. | It is due 03/25/2026.",
			"It is due 03/04/2026. | It is due 3/4/2026.", "It is due 4 March 2026. | It is due 2026-03-04.",
			"Come March 3 to 5. | Come 3 to 5 March.", "Come March 4 or April 3. | Come 3 April or 4 March.",
			"Pay Alice $3.10. | Pay Alice $3.1.", "Pay Alice 3.10 euros. | Pay Alice 3.1 euros.", "It is 3.10. | It is 3.1.",
			"Your refund is $1,200. | You will get 1200.00 dollars back.", "Sure, it has left. | Certainly! It has left.",
			"Hello Maria, it has left. | Hi Maria! It has left.", "Click the link. | Press the link.",
			"It takes 3-5 days. | Expect three to five days.", "You have a 30-day window. | You have 30 days.",
			"It is due on 2031-03-05. | It is due on March 5th, 2031.", "Come at 3:00 PM. | Come at 3 p.m.",
			"1. Pack it.\n2. Send it. | - Pack it.\n- Send it.", "One moment, I have two ideas. | I have some ideas.",
			"Order #4821 is Maria’s. | Maria has order **4821**.", "I told Alice and Chen. | I told Chen and Alice.",
			"Edit `main.go`. | Edit ./main.go.", "It weighs 5kg, e.g. a cat. | It weighs 5 kg, like a cat.",
			"## Next Steps\nWait. | ## What To Do\nWait.", "Refunds take 5 days. Fees are $3. | Fees are $3. Refunds take 5 days.",
		},
	} {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, " | ")
			for _, texts := range [][2]string{{a, b}, {b, a}} {
				got, seen := agreement(t, evaluator.Agreement{}, core.Example{}, core.Reply{Text: texts[0] + polite}, core.Reply{Text: texts[1] + polite})
				if changed && (got > 0.35 || seen == "") || !changed && got < 0.8 {
					t.Errorf("%q: got %.2f (%s)", texts, got, seen)
				}
			}
		}
	}
}

func TestAgreementOnCalls(t *testing.T) {
	e := evaluator.Agreement{IgnoreArgs: []string{"timeout"}}
	example := core.Example{Tools: json.RawMessage(`[
		{"function": {"name": "cancel", "parameters": {"properties": {"reason": {"enum": ["too late", "by mistake"]}}}}},
		{"name": "void", "input_schema": {"properties": {"reason": {"enum": ["fraud", "duplicate"]}}}}]`)}
	for _, c := range []struct {
		a, b     string
		from, to float64
	}{
		{`Bash {"command":"pytest","description":"Run tests"}`, `Bash {"description":"Check it","command":"pytest"}`, 1, 1},
		{`Bash {"command":"pytest","description":"Run"}`, `Bash {"command":"git reset --hard","description":"Run"}`, 0, 0},
		{`Bash {"command":"ls","timeout":60}`, `Bash {"command":"ls","justification":"To look"}`, 1, 1},
		{`Bash {"command":"ls"}`, `Shell {"command":"ls"}`, 0, 0},
		{`Edit {"old":"a","replace_all":false}`, `Edit {"old":"a"}`, 1, 1},
		{`Edit {"old":"a","replace_all":true}`, `Edit {"old":"a"}`, 0, 0},
		{`create_file {"path":"a","description":"Start it"}`, `create_file {"path":"a","description":"A new file"}`, 1, 1},
		{`refund {"id":7,"reason":"It broke"}`, `refund {"id":7,"reason":"Damaged in the post"}`, 1, 1},
		{`refund {"id":7,"reason":"not_received"}`, `refund {"id":7,"reason":"wrong_size"}`, 0, 0},
		{`cancel {"id":7,"reason":"too late"}`, `cancel {"id":7,"reason":"by mistake"}`, 0, 0},
		{`void {"id":7,"reason":"fraud"}`, `void {"id":7,"reason":"duplicate"}`, 0, 0},
		{`escalate {"reason":"Wants a lawyer"}`, `escalate {"reason":"Forgot the password"}`, 0, 0},
		{`createTicket {"team":"it","description":"Printer 4 is jammed"}`, `createTicket {"team":"it","description":"Printer 9 is jammed"}`, 0, 0.3},
		{`Task {"description":"Look","prompt":"Find all callers of get_user"}`, `Task {"description":"Search","prompt":"List all callers of get_user"}`, 0.8, 0.9},
		{`bill {"items":[{"description":"tea"}]}`, `bill {"items":[{"description":"gin"}]}`, 0, 0},
		{`exec text(await tools.exec_command({"cmd": "ls", "justification": "To look"}))`, "exec text(await tools.exec_command({cmd:\"ls\"}))\n", 1, 1},
		{`exec text(await tools.exec_command({"cmd": "ls"}))`, `exec text(await tools.exec_command({"cmd": "rm -r ."}))`, 0, 0},
		{`apply_patch +  "description": "a"`, `apply_patch +  "description": "b"`, 0, 0},
	} {
		if got, seen := agreement(t, e, example, calling(c.a), calling(c.b)); got < c.from || got > c.to {
			t.Errorf("%s against %s: got %.2f from %s", c.a, c.b, got, seen)
		}
	}
	if got := e.Settings()["ignore_arg"]; got != "timeout" {
		t.Errorf("the settings record %q", got)
	}
}

func FuzzAReplyAgreesWithItself(f *testing.F) {
	f.Add("Priya sent $1,200.50 on 5 March, in `a.go`: two dozen, 1/2.")
	f.Add(`tools.run({cmd: "ls", reason: "To look"})`)
	f.Fuzz(func(t *testing.T, s string) {
		for _, reply := range []core.Reply{{Text: s}, calling("f " + s)} {
			if got, seen := agreement(t, evaluator.Agreement{}, core.Example{}, reply, reply); got != 1 {
				t.Errorf("%+v: got %v (%s)", reply, got, seen)
			}
		}
	})
}
