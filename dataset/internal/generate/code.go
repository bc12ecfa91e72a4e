package generate

import (
	"fmt"
	"strings"

	"contextbench/core"
)

// code asks about one function of a Python module: in turn its signature, which an outline keeps, and its body,
// which an outline drops.
func (g *generator) code(size int) core.Example {
	function := func() string { return g.expand("<action>_<state>_<noun>", nil) }
	name, answer := g.reserve(function), g.reserve(g.number)
	slot, question := "limit", "What is the default limit of the function %s?"
	if g.index%2 == 1 {
		slot, question = "code", "Which error code does the function %s raise?"
	}
	context, depth := g.fill(size, func(target bool) string {
		own := map[string]string{"function": g.fresh(function), "limit": g.fresh(g.number), "code": g.fresh(g.number)}
		if target {
			own["function"], own[slot] = name, answer
		}
		return g.function(own)
	})
	return core.Example{
		Context:  context,
		Question: fmt.Sprintf(question, name) + " Reply with the number alone.",
		Answers:  []string{answer},
		Depth:    depth,
	}
}

// function writes steps that each make a new list, <out>, from the one before, <in>.
func (g *generator) function(own map[string]string) string {
	var text strings.Builder
	own["in"] = g.expand("<noun>_list", nil)
	text.WriteString(g.expand(`def <function>(<in>, limit: int = <limit>):
    """Used to <action> each <noun> once its <noun> is <state>."""
`, own))
	steps := g.between(1, 3)
	guarded := g.IntN(steps)
	for step := range steps {
		if step == guarded {
			text.WriteString(g.expand(`    if len(<in>) > limit:
        raise ServiceError(<code>, "<fault>")
`, own))
		}
		own["out"] = g.expand("<state>_<noun>", nil)
		text.WriteString(g.expand("    <step>\n", own))
		own["in"] = own["out"]
	}
	return text.String() + "    return " + own["in"] + "\n\n\n"
}
