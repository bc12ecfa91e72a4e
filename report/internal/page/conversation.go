package page

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/report/internal/brief"
)

// A conversation is the steps of a log, or the requests of one example. conversations.js lists it, and bills.js plots it.
type conversation struct {
	Dataset string `json:"dataset"`
	Name    string `json:"name"`
	// Parent is the Name of the conversation that started this one as a subagent.
	Parent  string `json:"parent,omitempty"`
	Project string `json:"project,omitempty"`
	Prompt  string `json:"prompt,omitempty"` // the start of the first thing that the user said
	Time    int64  `json:"time,omitempty"`   // of the first step, in Unix seconds
	Length  int    `json:"length"`           // in steps
	// Model and Totals are the baseline's. Failed lists the systems that did not pass a task.
	Model  string  `json:"model,omitempty"`
	Totals *totals `json:"totals"`
	Failed []int   `json:"failed,omitempty"`
	// Steps has the number of each step. Bills has an entry for each system, which is nil if its steps are not known.
	// Both are left out if the page has no room.
	Steps []int   `json:"steps,omitempty"`
	Bills []*bill `json:"bills,omitempty"`

	examples []*example
}

// totals sum up a bill.
type totals struct {
	// USD is nil if some step has no price.
	USD       *float64 `json:"usd"`
	Estimated bool     `json:"estimated,omitempty"`
	// MissCount is nil in a run of format 1, which does not have the usage of each call.
	MissCount *int `json:"missCount"`
}

// A bill is what one system paid in a conversation.
type bill struct {
	totals
	// These have an entry for each step up to the system's last. A step that it was not billed for has zeros.
	Cost   []float64 `json:"cost"`
	Prompt []int     `json:"prompt"`
	Read   []int     `json:"read"`
	// Misses and Losses are keyed by the index of the step.
	Misses map[int]miss  `json:"misses"`
	Losses map[int]*loss `json:"losses"`
	// RefetchUSD is the estimated cost of getting back what was lost. It is not a part of Cost.
	RefetchUSD float64 `json:"refetchUSD,omitempty"`
	// Unanswered counts the logged steps that failed, did not fit or were not asked.
	Unanswered int `json:"unanswered,omitempty"`
	// Failure says how a task failed, and is empty if it did not.
	Failure string `json:"failure,omitempty"`

	lastCall time.Time
	byModel  map[string]int // prompt tokens
}

// A miss is a [core.Miss] with its time, and with the pause since the call before it. Both are in seconds.
type miss struct {
	Cause  string   `json:"cause"`
	Tokens int      `json:"tokens"`
	USD    *float64 `json:"usd"`
	Time   int64    `json:"time,omitempty"`
	Pause  int      `json:"pause,omitempty"`
}

// A loss has the first values that a system removed and that the logged reply used. Count counts them all, and is 0 in a
// run of format 2, which kept values only with a transcript.
type loss struct {
	Count  int      `json:"count,omitempty"`
	Values []string `json:"values,omitempty"`
}

// lossOf returns nil if the row lost nothing.
func lossOf(x *example, row *core.Row) *loss {
	if row.LostCount == 0 && (x.step == 0 || len(x.References) > 0 || row.Retained == nil || *row.Retained) {
		return nil
	}
	l, values := &loss{Count: row.LostCount}, row.Lost
	if values == nil && len(x.Transcripts) > 0 {
		values = x.Transcripts[0].Lost[row.System]
	}
	for _, value := range values {
		if !x.Gated {
			l.Values = append(l.Values, name(value))
		}
	}
	return l
}

// conversationsOf groups the examples, and sets their step. Those with a full text come first, and then the most expensive.
func (e *encoder) conversationsOf(examples []example) (all []*conversation) {
	type key struct {
		dataset, group string
		repeat         int
	}
	logs := map[key]*conversation{}
	for i := range examples {
		x := &examples[i]
		at := slices.IndexFunc(x.rows, func(row *core.Row) bool { return row != nil && (row.Step > 0 || itemized(row)) })
		if at < 0 {
			continue
		}
		row := x.rows[at]
		k := key{x.Dataset, row.Group, row.Repeat}
		c := logs[k]
		if x.step = row.Step; x.step == 0 || c == nil || c.examples[len(c.examples)-1].step >= x.step {
			c = &conversation{Dataset: name(x.Dataset), Name: name(x.ID), Bills: make([]*bill, len(x.rows))}
			if all = append(all, c); x.step > 0 {
				logs[k], c.Name = c, cmp.Or(name(row.Group), c.Name)
			}
		}
		c.examples = append(c.examples, x)
	}
	ranks := make(map[*conversation]float64, len(all))
	for _, c := range all {
		e.addBills(c)
		c.describe(e.baseline)
		if slices.ContainsFunc(c.examples, func(x *example) bool { return len(x.Transcripts) > 0 }) {
			ranks[c] = math.Inf(1)
		} else if c.Totals != nil {
			ranks[c] = brief.Value(c.Totals.USD)
		}
	}
	slices.SortStableFunc(all, func(a, b *conversation) int { return cmp.Compare(ranks[b], ranks[a]) })
	return all
}

// itemized says whether a row has charges for several requests. A run of format 1 has only their sum.
func itemized(row *core.Row) bool {
	return slices.ContainsFunc(row.Metadata.Charges, func(c core.Charge) bool { return c.Request > 0 })
}

// describe fills in what the table of conversations shows.
func (c *conversation) describe(baseline int) {
	c.Length, c.Time = len(c.Steps), unix(c.examples[0].Time)
	if origin := c.examples[0].Origin; origin != nil {
		c.Project, c.Parent = name(origin.Project), name(origin.Parent)
	}
	for _, x := range c.examples {
		if c.Prompt == "" && !x.Gated {
			c.Prompt = firstWords(x.Question)
		}
	}
	if baseline < 0 || c.Bills[baseline] == nil {
		return
	}
	b, most := c.Bills[baseline], 0
	c.Totals, c.Length = &b.totals, len(b.Prompt)
	for model, tokens := range b.byModel {
		if model = name(model); tokens > most || tokens == most && model < c.Model {
			c.Model, most = model, tokens
		}
	}
}

var openingTag = regexp.MustCompile(`^\s*<([\w-]+)>`)

// firstWords returns the start of a prompt. It skips the blocks in tags that agents put before the user's words, unless
// nothing follows them.
func firstWords(prompt string) string {
	for tag := openingTag.FindStringSubmatch(prompt); tag != nil; tag = openingTag.FindStringSubmatch(prompt) {
		_, rest, _ := strings.Cut(prompt, "</"+tag[1]+">")
		if strings.TrimSpace(rest) == "" {
			break
		}
		prompt = rest
	}
	prompt = strings.Join(strings.Fields(prompt), " ")
	return name(strings.ToValidUTF8(prompt[:min(len(prompt), maxID)], ""))
}

func unix(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

// addBills fills in the steps of c, and what each system paid for them.
func (e *encoder) addBills(c *conversation) {
	for _, x := range c.examples {
		first := len(c.Steps)
		if x.step > 0 {
			c.Steps = append(c.Steps, x.step)
		}
		for system, row := range x.rows {
			if row == nil || row.Metadata.Requests > 1 && row.Outcome != core.Failed && !itemized(row) {
				continue
			}
			for x.step == 0 && len(c.Steps) < max(row.Metadata.Requests, 1) {
				c.Steps = append(c.Steps, len(c.Steps)+1)
			}
			if c.Bills[system] == nil {
				c.Bills[system] = &bill{totals: totals{USD: new(0.0)}, Misses: map[int]miss{}, Losses: map[int]*loss{}, byModel: map[string]int{}}
			}
			b := c.Bills[system]
			b.addRow(x, row, first, len(c.Steps)-1)
			if x.step == 0 {
				if b.Failure = e.failure(row); b.Failure != "" {
					c.Failed = append(c.Failed, system)
				}
			}
		}
	}
	for _, b := range c.Bills {
		if b == nil {
			continue
		}
		if c.examples[0].step > 0 {
			b.Unanswered += len(c.Steps) - len(b.Prompt)
		}
		if !e.asBilled {
			b.MissCount = new(len(b.Misses))
		}
		if b.USD == nil || slices.Max(b.Prompt) == 0 {
			b.USD, b.Cost = nil, nil
		}
	}
}

var failures = map[core.Outcome]string{
	core.Failed: "request failed", core.Overflow: "prompt too long", core.OutOfSteps: "out of steps", core.OutOfTime: "out of time",
}

// failure says why a row did not pass. It is empty if it passed or has no score.
func (e *encoder) failure(row *core.Row) string {
	if e.state(row) == "missed" {
		return cmp.Or(failures[row.Outcome], "failed")
	}
	return failures[row.Outcome]
}

// addRow adds the requests of a row as the steps from the index first. None goes beyond the index last.
func (b *bill) addRow(x *example, row *core.Row, first, last int) {
	if x.step > 0 {
		if b.Unanswered += first - len(b.Prompt); row.Outcome == core.Failed || row.Outcome == core.Overflow {
			b.Unanswered++
		}
	}
	last = min(last, first+max(row.Metadata.Requests, 1)-1)
	for len(b.Prompt) <= last {
		b.Cost, b.Prompt, b.Read = append(b.Cost, 0), append(b.Prompt, 0), append(b.Read, 0)
	}
	b.Estimated, b.RefetchUSD = b.Estimated || row.Metadata.Estimated, b.RefetchUSD+row.RefetchUSD
	if lost := lossOf(x, row); lost != nil {
		b.Losses[last] = lost
	}
	for _, charge := range row.Metadata.Charges {
		step, own, sent := min(first+max(charge.Request, 0), last), charge.UsageAlone(), x.Time
		if len(row.Metadata.Logged) == 0 { // the time of a logged step is only that in its log
			sent = cmp.Or(x.Time, charge.Time)
		}
		b.Prompt[step], b.Read[step] = b.Prompt[step]+own.PromptTokens, b.Read[step]+own.CacheReadTokens
		b.byModel[charge.Model] += own.PromptTokens
		if charge.CostUSD == nil {
			b.USD = nil
		} else if b.USD != nil {
			b.Cost[step], *b.USD = b.Cost[step]+*charge.CostUSD, *b.USD+*charge.CostUSD
		}
		if m := charge.Miss; m != nil {
			shown := miss{Cause: name(brief.MissCause(m.Cause)), Tokens: m.Tokens, Time: unix(sent)}
			if m.USD != nil {
				shown.USD = new(money(*m.USD))
			}
			if m.Cause == core.MissExpired && !sent.IsZero() && !b.lastCall.IsZero() {
				shown.Pause = int(sent.Sub(b.lastCall).Seconds())
			}
			b.Misses[step] = shown
		}
		if !charge.Summary {
			b.lastCall = sent
		}
	}
	for step := first; step <= last; step++ {
		b.Cost[step] = money(b.Cost[step])
	}
}

// money rounds dollars as they are printed.
func money(usd float64) float64 {
	if usd >= 1 {
		return math.Round(usd*100) / 100
	}
	return rounded(usd, 3)
}

// encodeConversations encodes as many as the page has room for, and tells their examples which each is, counted from 1.
func encodeConversations(all []*conversation) (encoded []json.RawMessage, size int, err error) {
	for _, c := range all {
		one, err := json.Marshal(c)
		if err == nil && size+len(one) >= maxPlotted {
			c.Steps, c.Bills = nil, nil
			one, err = json.Marshal(c)
		}
		if err != nil {
			return nil, 0, err
		}
		if size+len(one) >= maxConversations {
			break
		}
		encoded, size = append(encoded, one), size+len(one)+1
		for _, x := range c.examples {
			x.conversation = len(encoded)
		}
	}
	return encoded, size, nil
}
