package runner

import (
	"slices"
	"sync"

	"contextbench/core"
	"contextbench/internal/ledger"
	"contextbench/internal/plan"
)

// A collector puts finished examples back in the order of the plan, whatever order they finish in.
type collector struct {
	*plan.Plan
	ledger *ledger.Ledger

	mu       sync.Mutex
	early    map[int]finishedExample // by sequence, waiting for earlier ones
	next     int
	rows     map[string][]core.Row // by system, each in its own part of room
	room     []core.Row
	examples []core.ExampleInfo
	group    []core.Row // not yet shown to the referee
	settled  map[string]bool
	counts   map[string]*core.Progress
}

func newCollector(p *plan.Plan, l *ledger.Ledger) *collector {
	c := &collector{
		Plan: p, ledger: l, early: map[int]finishedExample{}, rows: map[string][]core.Row{}, examples: make([]core.ExampleInfo, 0, p.Size),
		settled: map[string]bool{}, counts: map[string]*core.Progress{},
	}
	if p.Referee != nil {
		p.Referee.Begin(p.Config)
	}
	c.room = make([]core.Row, p.Size*len(p.Systems))
	for i, system := range p.Config.Systems {
		c.rows[system.Name] = c.room[i*p.Size : i*p.Size : (i+1)*p.Size]
		c.counts[system.Name] = &core.Progress{System: system.Name, Total: p.Size}
		p.Progress(*c.counts[system.Name])
	}
	return c
}

// place returns where to make the row of a system, given by its index, for an example. The row stays there unless an
// earlier one is missing, so a long run allocates each row once.
func (c *collector) place(system, sequence int) *core.Row { return &c.room[system*c.Size+sequence] }

func (c *collector) progress(system string, failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := c.counts[system]
	count.Done++
	if failed {
		count.Errors++
	}
	c.Progress(*count)
}

func (c *collector) isSettled(system string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settled[system]
}

// add takes one example, and reports whether the referee has now settled every system but the baseline.
func (c *collector) add(done finishedExample) (over bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.early[done.sequence] = done
	for done, ok := c.early[c.next]; ok && !c.over(); done, ok = c.early[c.next] {
		delete(c.early, c.next)
		c.next++
		c.keep(done)
	}
	return c.over()
}

func (c *collector) over() bool { return c.Referee != nil && len(c.settled) >= len(c.Systems)-1 }

// keep leaves out rows that were in flight when their system was settled, so that concurrency changes no result.
func (c *collector) keep(done finishedExample) {
	rows := c.unsettled(done.rows)
	if len(rows) > 0 {
		c.examples = append(c.examples, done.info)
	}
	for _, row := range rows {
		c.rows[row.System] = append(c.rows[row.System], *row)
		if c.Referee != nil {
			c.group = append(c.group, *row)
		}
	}
	if len(c.group) > 0 && c.EndsGroup(done.info.Position) {
		for _, system := range c.Referee.Observe(c.group) {
			c.settled[system] = true
		}
		c.group = nil
	}
}

// unsettled returns the rows that still count, and keeps only the bill of the others.
func (c *collector) unsettled(rows []*core.Row) []*core.Row {
	return slices.DeleteFunc(rows, func(row *core.Row) bool {
		dropped := c.settled[row.System] || c.over()
		if dropped {
			c.ledger.Drop(row, core.ForSettled)
		}
		return dropped
	})
}

// result is called once, after the last add.
func (c *collector) result() *core.Result {
	for _, done := range c.early {
		c.unsettled(done.rows)
	}
	result := &core.Result{FormatVersion: core.FormatVersion, Config: c.Config, Examples: c.examples}
	result.Config.NumExamples = len(c.examples)
	result.Rows = c.room[:0] // the rows are most of a long run's memory, so they close up in place
	for _, system := range c.Config.Systems {
		result.Rows = append(result.Rows, c.rows[system.Name]...)
	}
	return result
}
