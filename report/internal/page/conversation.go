package page

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"contextbench/core"
	"contextbench/report/internal/brief"
)

// A conversation is what conversation.js draws: the steps of a log, or the requests of one example.
type conversation struct {
	Dataset string `json:"dataset"`
	Name    string `json:"name"`
	// Steps has the number of each step.
	Steps []int `json:"steps"`
	// Bills has an entry for each system, which is nil if its steps are not known.
	Bills []*bill `json:"bills"`

	examples []*example
	dearest  float64
	told     bool // it has a step with its full text
}

// A bill has an entry in each list for each step up to the system's last. A step that it was not billed for has zeros.
type bill struct {
	// Cost is nil if some step has no price.
	Cost   []float64 `json:"cost"`
	Prompt []int     `json:"prompt"`
	Read   []int     `json:"read"`
	// Breaks has the index of each step where the cache broke, with the finding that explains it, if any.
	Breaks map[int]core.Finding `json:"breaks"`
	// Total is the printed sum of Cost. Unanswered counts the steps that failed, did not fit or were not asked.
	Total      string `json:"total"`
	Unanswered int    `json:"unanswered,omitempty"`

	sum                 float64
	estimated, unpriced bool
}

// conversationsOf returns first those with a full text, then the dearest. It sets the step and broke of their examples.
func conversationsOf(examples []example) (all []*conversation) {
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
		c.examples, c.told = append(c.examples, x), c.told || len(x.Transcripts) > 0
	}
	for _, c := range all {
		c.follow()
	}
	all = slices.DeleteFunc(all, func(c *conversation) bool { return len(c.Steps) < 2 })
	untold := func(c *conversation) int { return map[bool]int{false: 1}[c.told] }
	slices.SortStableFunc(all, func(a, b *conversation) int { return cmp.Or(untold(a)-untold(b), cmp.Compare(b.dearest, a.dearest)) })
	return all
}

// itemized says whether a row has charges for several requests. A run of format 1 has only their sum.
func itemized(row *core.Row) bool {
	return slices.ContainsFunc(row.Metadata.Charges, func(c core.Charge) bool { return c.Request > 0 })
}

func (c *conversation) follow() {
	var bills core.Bills
	for _, x := range c.examples {
		first := len(c.Steps)
		if x.broke = make([]bool, len(x.rows)); x.step > 0 {
			c.Steps = append(c.Steps, x.step)
		}
		for system, steps := range bills.Next(x.rows) {
			row := x.rows[system]
			if row == nil || row.Metadata.Requests > 1 && row.Outcome != core.Failed && !itemized(row) {
				continue
			}
			b := cmp.Or(c.Bills[system], &bill{Breaks: map[int]core.Finding{}})
			c.Bills[system], b.estimated = b, b.estimated || row.Metadata.Estimated
			if b.Unanswered += first - len(b.Prompt); row.Outcome == core.Failed || row.Outcome == core.Overflow {
				b.Unanswered++
			}
			for request, step := range steps {
				if x.step == 0 && request == len(c.Steps) {
					c.Steps = append(c.Steps, request+1)
				}
				b.add(min(first+request, len(c.Steps)-1), step, cause(row, request))
				x.broke[system] = x.broke[system] || step.Broke
			}
		}
	}
	for _, b := range c.Bills {
		if b != nil {
			b.close(c)
		}
	}
}

func (b *bill) add(index int, step core.StepBill, cause core.Finding) {
	for len(b.Prompt) <= index {
		b.Cost, b.Prompt, b.Read = append(b.Cost, 0), append(b.Prompt, 0), append(b.Read, 0)
	}
	if step.CostUSD == nil {
		b.unpriced = true
	} else {
		b.Cost[index], b.sum = money(b.Cost[index]+*step.CostUSD), b.sum+*step.CostUSD
	}
	if b.Prompt[index], b.Read[index] = step.PromptTokens, step.CacheReadTokens; step.Broke {
		b.Breaks[index] = cause
	}
}

func (b *bill) close(c *conversation) {
	if c.examples[0].step > 0 {
		b.Unanswered += len(c.Steps) - len(b.Prompt)
	}
	if b.unpriced || slices.Max(b.Prompt) == 0 {
		b.Cost, b.Total = nil, "n/a"
		return
	}
	if b.Total, c.dearest = brief.Dollars(b.sum), max(c.dearest, b.sum); b.estimated {
		b.Total = "~" + b.Total
	}
}

// money rounds dollars as they are printed.
func money(usd float64) float64 {
	if usd >= 1 {
		return math.Round(usd*100) / 100
	}
	return rounded(usd, 3)
}

// cause returns the finding that explains a break at a row's request. Of several requests only the first is known.
func cause(row *core.Row, request int) core.Finding {
	for _, finding := range []core.Finding{core.FoundMarksDropped, core.FoundHistoryRewritten} {
		first := row.FoundAt[finding]
		lasts := finding == core.FoundMarksDropped && first <= request // marks lost at one step cost the next its read
		if slices.Contains(row.Findings, finding) && (first == 0 || first == request+1 || lasts) {
			return finding
		}
	}
	return ""
}

// plotted encodes the conversations that fit in room bytes, and tells their examples which each is, counted from 1.
func plotted(all []*conversation, room int) (encoded []json.RawMessage, size int, err error) {
	for _, c := range all {
		one, err := json.Marshal(c)
		if err != nil {
			return nil, 0, err
		}
		if size+len(one) >= room {
			continue
		}
		encoded, size = append(encoded, one), size+len(one)+1
		for _, x := range c.examples {
			x.conversation = len(encoded)
		}
	}
	return encoded, size, nil
}
