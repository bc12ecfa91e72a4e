package generate

import (
	"fmt"
	"strings"

	"contextbench/core"
)

var (
	needleFacts  = []string{"access code", "serial number", "permit number", "catalogue number", "policy number"}
	needlePlaces = strings.Fields("vault archive depot observatory foundry lighthouse laboratory pavilion reservoir")
)

// needle hides one sentence in prose, among decoys of the same form about other names.
func (g *generator) needle(size int) core.Example {
	fact, place := g.pick(needleFacts), g.pick(needlePlaces)
	name, answer := g.reserve(g.name), g.reserve(g.number)
	const statement = "The %s for the %s %s is %s."
	left := g.between(3, 6) // sentences in the paragraph
	context, depth := g.fill(size, func(target bool) string {
		var sentence string
		switch chance := g.IntN(60); {
		case target:
			sentence = fmt.Sprintf(statement, fact, name, place, answer)
		case chance == 0:
			sentence = fmt.Sprintf(statement, fact, g.fresh(g.name), place, g.fresh(g.number))
		case chance < 3:
			sentence = fmt.Sprintf(statement, g.pick(needleFacts), g.fresh(g.name), g.pick(needlePlaces), g.fresh(g.number))
		default:
			sentence = g.expand("<sentence>", nil)
			sentence = strings.ToUpper(sentence[:1]) + sentence[1:]
		}
		if left--; left >= 0 {
			return " " + sentence
		}
		left = g.between(2, 5)
		return "\n\n" + sentence
	})
	return core.Example{
		Context:  context,
		Question: fmt.Sprintf("What is the %s for the %s %s? Reply with the number alone.", fact, name, place),
		Answers:  []string{answer},
		Depth:    depth,
	}
}
