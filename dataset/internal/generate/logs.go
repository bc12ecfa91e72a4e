package generate

import (
	"fmt"
	"time"

	"contextbench/core"
)

// logs asks about one line of a service log. Examples alternate between a failure, which log filters tend to keep, and a
// routine line, which they tend to drop.
func (g *generator) logs(size int) core.Example {
	const (
		failure = "ERROR <service> request <id> failed with error code <number> because <fault>"
		routine = "INFO <service> request <id> was assigned ticket <number> in queue <noun>-<few>"
	)
	line, question := failure, "With which error code did request %s fail?"
	if g.index%2 == 1 {
		line, question = routine, "Which ticket was request %s assigned?"
	}
	request := func() string { return g.hex(8) }
	id, answer := g.reserve(request), g.reserve(g.number)
	now := time.Date(2025, 1, 1, 0, 0, g.IntN(365*24*3600), 0, time.UTC)
	context, depth := g.fill(size, func(target bool) string {
		template, fixed := "<event>", map[string]string{"id": g.fresh(request), "number": g.fresh(g.number)}
		switch chance := g.IntN(12); {
		case target:
			template, fixed["id"], fixed["number"] = line, id, answer
		case chance == 0:
			template = failure
		case chance == 1:
			template = routine
		}
		now = now.Add(time.Duration(g.IntN(4000)) * time.Millisecond)
		return now.Format("2006-01-02T15:04:05.000Z ") + g.expand(template, fixed) + "\n"
	})
	return core.Example{
		Context:  context,
		Question: fmt.Sprintf(question, id) + " Reply with the number alone.",
		Answers:  []string{answer},
		Depth:    depth,
	}
}
