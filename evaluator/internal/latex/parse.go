package latex

import (
	"slices"
	"strings"
)

// A node is a scalar, or a collection of nodes such as a set, a tuple or a matrix.
type node struct {
	// kind is empty for a scalar. Otherwise it is one of the constants below, or a pair of brackets such as "[)".
	kind  string
	value scalar
	items []node
	signs []string // those between the items of a relation
}

const (
	set      = "set" // with or without braces
	union    = "∪"
	ratio    = ":"
	matrix   = "matrix"
	tuple    = "()"
	relation = "relation"
)

const (
	maxTokens = 4096
	maxDepth  = 100
)

// An interpretation chooses one meaning for notation that has two.
type interpretation struct {
	lower  bool // ± is minus
	scaled bool // % and words such as million multiply
}

type parser struct {
	algebra
	interpretation
	tokens []token
	depth  int
}

// parse returns false for what is not mathematics, or is too large to work out.
func parse(tokens []token, scaled bool) (node, bool) {
	if len(tokens) > maxTokens {
		return node{}, false
	}
	read := func(lower bool) (node, bool) {
		p := parser{interpretation: interpretation{lower, scaled}, tokens: slices.Clone(tokens)}
		n := p.list()
		return n, !p.failed && len(p.tokens) == 0
	}
	upper, ok := read(false)
	if !ok || !slices.Contains(tokens, token{symbol, "±"}) {
		return upper, ok
	}
	lower, ok := read(true)
	return node{kind: set, items: slices.Concat(upper.members(), lower.members())}, ok
}

func (n node) members() []node {
	if n.kind == set {
		return n.items
	}
	return []node{n}
}

// peek returns the token at the given distance ahead, or an empty token past the end.
func (p *parser) peek(ahead int) token {
	if p.failed || ahead >= len(p.tokens) {
		return token{}
	}
	return p.tokens[ahead]
}

func (p *parser) next() token {
	t := p.peek(0)
	if t.text == "" {
		p.fail()
	} else {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept takes the next token if it is one of texts.
func (p *parser) accept(texts ...string) bool {
	found := slices.Contains(texts, p.peek(0).text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) scalar(n node) scalar {
	if n.kind != "" || p.failed {
		return p.fail()
	}
	return n.value
}

func (p *parser) separated(separator string, item func() node) []node {
	items := []node{item()}
	for p.accept(separator) {
		items = append(items, item())
	}
	return items
}

func joined(kind string, items []node) node {
	if len(items) == 1 {
		return items[0]
	}
	return node{kind: kind, items: items}
}

func (p *parser) list() node { return joined(set, p.separated(",", p.relation)) }

func (p *parser) relation() node {
	n := node{kind: relation, items: []node{p.union()}}
	for sign := p.peek(0).text; p.accept("=", "≈", "<", "≤", ">", "≥"); sign = p.peek(0).text {
		side := p.union()
		if sign == "≈" {
			if !n.items[len(n.items)-1].isVariable() {
				continue // the exact value is the answer, and not its rounding
			}
			sign = "="
		}
		n.items, n.signs = append(n.items, side), append(n.signs, sign)
	}
	if len(n.signs) == 0 {
		return n.items[0]
	}
	return n.ascending()
}

func (p *parser) union() node {
	return joined(union, p.separated(union, func() node { return joined(ratio, p.separated(ratio, p.sum)) }))
}

func (p *parser) sum() node {
	total := p.product()
	for isSign(p.peek(0).text) {
		total = node{value: p.add(p.scalar(total), p.scalar(p.product()))}
	}
	return total
}

func isSign(s string) bool { return s == "+" || s == "-" || s == "±" || s == "∓" }

func (p *parser) product() node {
	product := p.signed()
	for {
		switch t := p.peek(0); {
		case t.kind == unit || t.text == "%":
			product = p.units(product)
		case p.accept("*"):
			product = node{value: p.multiply(p.scalar(product), p.scalar(p.signed()))}
		case p.accept("/"):
			product = node{value: p.divide(p.scalar(product), p.scalar(p.signed()))}
		case startsFactor(t):
			product = node{value: p.multiply(p.scalar(product), p.scalar(p.factor()))}
		default:
			return product
		}
	}
}

var scales = map[string]string{
	"%": "0.01", "thousand": "1e3", "million": "1e6", "billion": "1e9", "trillion": "1e12",
	"万": "1e4", "萬": "1e4", "亿": "1e8", "億": "1e8",
}

// units passes over what follows a quantity, such as "square feet" or "km/h^2".
func (p *parser) units(quantity node) node {
	for t := p.peek(0); t.kind >= word || t.text == "%"; t = p.peek(0) {
		if scale := scales[p.next().text]; scale != "" && p.scaled {
			quantity = node{value: p.multiply(p.scalar(quantity), p.decimal(scale))}
		}
		if p.accept("^") {
			p.signed()
		}
		p.accept(".")
		if p.peek(1).kind >= word {
			p.accept("/", "-")
		}
	}
	return quantity
}

func (p *parser) signed() node {
	sign := p.peek(0).text
	if !isSign(sign) {
		return p.factor()
	}
	p.next()
	value := p.scalar(p.signed())
	if sign == "-" || sign == "±" && p.lower || sign == "∓" && !p.lower {
		value = p.negate(value)
	}
	return node{value: value}
}

func (p *parser) factor() node {
	n := p.primary()
	for {
		switch {
		case p.accept("!"):
			n = node{value: p.factorial(p.scalar(n))}
		case p.accept("^"):
			n = node{value: p.power(p.scalar(n), p.exponent())}
		default:
			return n
		}
	}
}

func (p *parser) exponent() scalar {
	if p.accept("-") {
		return p.negate(p.exponent())
	}
	if p.peek(0).kind == number && p.peek(1).text != "^" {
		return p.decimal(p.next().text) // and not the start of a mixed number
	}
	value := p.scalar(p.primary())
	if p.accept("^") {
		return p.power(value, p.exponent())
	}
	return value
}

func (p *parser) bracketed(open string) node {
	if open == `\{` && p.accept(`\}`) {
		return node{kind: set}
	}
	items := p.separated(",", p.relation)
	switch brackets := open + p.next().text; brackets {
	case `\{\}`:
		return node{kind: set, items: items}
	case "{}":
		return joined(set, items)
	case "()", "[]", "(]", "[)":
		return joined(brackets, items)
	}
	return node{value: p.fail()}
}

// matrix reads an environment. A single row or column is a vector, and equals a tuple.
func (p *parser) matrix() node {
	if name := p.spelledArgument(); name == "array" {
		p.spelledArgument()
	} else if !slices.Contains([]string{"matrix", "pmatrix", "bmatrix"}, name) {
		p.fail()
	}
	var rows []node
	for !p.failed && !p.accept(`\end`) {
		rows = append(rows, joined(tuple, p.separated("&", p.sum)))
		p.accept(`\\`)
	}
	p.spelledArgument()
	if len(rows) > 0 && rows[0].kind == "" {
		return joined(tuple, rows)
	}
	return joined(matrix, rows)
}

// spelledArgument returns the text of a group in braces, or of one token.
func (p *parser) spelledArgument() string {
	if !p.accept("{") {
		return p.next().text
	}
	var spelled strings.Builder
	for !p.failed && !p.accept("}") {
		spelled.WriteString(p.next().text)
	}
	return spelled.String()
}
