package generate

import (
	"fmt"
	"strconv"
	"strings"

	"contextbench/core"
)

// orders asks for a count in every fourth example, and otherwise for one record's field.
func (g *generator) orders(size int) core.Example {
	if g.index%4 == 3 {
		return g.countOrders(size)
	}
	return g.findOrder(size)
}

func (g *generator) orderID() string  { return "ORD" + strconv.Itoa(g.between(1_000_000, 9_999_999)) }
func (g *generator) tracking() string { return strings.ToUpper(g.hex(10)) }

// order writes a record in which every number has at least three digits, so that none can be mistaken for a count.
func (g *generator) order(id, tracking, status string) string {
	const record = `{"order": "<id>", "customer": "<name> <trade>", "town": "<name>", "item": "<adjective> <thing>", ` +
		`"cents": <many>, "status": "<status>", "tracking": "<tracking>"},` + "\n"
	return g.expand(record, map[string]string{"id": id, "tracking": tracking, "status": status})
}

func asArray(records string) string { return "[\n" + strings.TrimSuffix(records, ",") + "\n]" }

func (g *generator) findOrder(size int) core.Example {
	id, answer := g.reserve(g.orderID), g.reserve(g.tracking)
	records, depth := g.fill(size, func(target bool) string {
		if target {
			return g.order(id, answer, g.pick(statuses))
		}
		return g.order(g.fresh(g.orderID), g.fresh(g.tracking), g.pick(statuses))
	})
	return core.Example{
		Context:  asArray(records),
		Question: fmt.Sprintf("What is the tracking value of order %s? Reply with the value alone.", id),
		Answers:  []string{answer},
		Depth:    depth,
	}
}

// countOrders asks how many records have one status. About 2 to 20 records have it, whatever the size of the context.
func (g *generator) countOrders(size int) core.Example {
	const recordTokens, most = 55, 99
	status := g.reserve(func() string { return g.pick(statuses) })
	chance := min(float64(g.between(2, 20))*recordTokens/float64(size), g.Float64()/2+0.25)
	count := 0
	records, _ := g.fill(size, func(target bool) string {
		if target || count < most-1 && g.Float64() < chance {
			count++
			return g.order(g.orderID(), g.tracking(), status)
		}
		return g.order(g.orderID(), g.tracking(), g.fresh(func() string { return g.pick(statuses) }))
	})
	return core.Example{
		Context:  asArray(records),
		Question: fmt.Sprintf("How many orders have the status %q? Reply with the number alone, in digits.", status),
		Answers:  []string{strconv.Itoa(count)},
	}
}
