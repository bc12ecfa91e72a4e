package generate

import (
	"fmt"
	"strings"

	"contextbench/core"
)

// code asks about one function of a Python module. Examples alternate between the function's signature, which an outline
// of the module would keep, and its body, which an outline would drop.
func (g *generator) code(size int) core.Example {
	function := func() string { return g.expand("<action>_<state>_<noun>", nil) }
	name, answer := g.reserve(function), g.reserve(g.number)
	placeholder, question := "limit", "What is the default limit of the function %s?"
	if g.index%2 == 1 {
		placeholder, question = "code", "Which error code does the function %s raise?"
	}
	context, depth := g.fill(size, func(target bool) string {
		fixed := map[string]string{"function": g.fresh(function), "limit": g.fresh(g.number), "code": g.fresh(g.number)}
		if target {
			fixed["function"], fixed[placeholder] = name, answer
		}
		return g.function(fixed)
	})
	return core.Example{
		Context:  context,
		Question: fmt.Sprintf(question, name) + " Reply with the number alone.",
		Answers:  []string{answer},
		Depth:    depth,
	}
}

// function writes steps that each make a new list, <out>, from the one before, <in>.
func (g *generator) function(fixed map[string]string) string {
	var text strings.Builder
	fixed["in"] = g.expand("<noun>_list", nil)
	text.WriteString(g.expand(`def <function>(<in>, limit: int = <limit>):
    """Used to <action> each <noun> once its <noun> is <state>."""
`, fixed))
	steps := g.between(1, 3)
	guarded := g.IntN(steps)
	for step := range steps {
		if step == guarded {
			text.WriteString(g.expand(`    if len(<in>) > limit:
        raise ServiceError(<code>, "<fault>")
`, fixed))
		}
		fixed["out"] = g.expand("<state>_<noun>", nil)
		text.WriteString(g.expand("    <step>\n", fixed))
		fixed["in"] = fixed["out"]
	}
	return text.String() + "    return " + fixed["in"] + "\n\n\n"
}
