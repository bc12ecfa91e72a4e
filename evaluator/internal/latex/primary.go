package latex

import (
	"math/big"
	"strings"
	"unicode/utf8"
)

var (
	openers   = setOf(`( { \frac \sqrt \binom`)
	constants = setOf(`\pi \infty \alpha \beta \gamma \delta \epsilon \theta \lambda \mu \rho \sigma \tau \phi \omega`)
)

// startsFactor reports whether t multiplies what stands before it. A number does not: "2 3" is not 6.
func startsFactor(t token) bool {
	return t.kind == word || openers[t.text] || constants[t.text] || functions[t.text]
}

func (p *parser) primary() node {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > maxDepth {
		p.fail()
	}
	if p.peek(0).kind == word {
		p.splitOffCharacter()
	}
	switch t := p.next(); t.text {
	case "(", "[", "{", `\{`:
		return p.bracketed(t.text)
	case `\begin`:
		return p.matrix()
	case `\emptyset`:
		return node{kind: set}
	default:
		return node{value: p.operand(t)}
	}
}

func (p *parser) operand(t token) scalar {
	switch {
	case t.kind == number:
		return p.number(t.text)
	case t.text == "i":
		return p.power(integer(-1), rational(big.NewRat(1, 2)))
	case t.kind == word || constants[t.text] || t.kind == unit && len(t.text) == 1:
		if p.accept("_") {
			return p.variable(t.text + "_" + p.spelledArgument())
		}
		return p.variable(t.text)
	case t.text == `\frac`:
		return p.divide(p.argument(), p.argument())
	case t.text == `\sqrt`:
		index := integer(2)
		if p.accept("[") {
			index = p.scalar(p.bracketed("["))
		}
		return p.power(p.radicand(), p.divide(integer(1), index))
	case t.text == `\binom`:
		n, k := p.argument(), p.argument()
		return p.divide(p.factorial(n), p.multiply(p.factorial(k), p.factorial(p.subtract(n, k))))
	case functions[t.text]:
		return p.function(t.text)
	}
	return p.fail()
}

// splitOffCharacter makes the first character of the next token a token of its own.
func (p *parser) splitOffCharacter() {
	t := p.tokens[0]
	if _, size := utf8.DecodeRuneInString(t.text); size < len(t.text) && p.afford(len(p.tokens)) {
		p.tokens = append([]token{{t.kind, t.text[:size]}, {t.kind, t.text[size:]}}, p.tokens[1:]...)
	}
}

// argument reads a command's argument, which without braces is one character: \frac56.
func (p *parser) argument() scalar {
	if p.peek(0).kind == number {
		p.splitOffCharacter()
	}
	return p.radicand()
}

// radicand reads what is under a root sign. A number ends there, so \sqrt2\frac12 is not read as a mixed number.
func (p *parser) radicand() scalar {
	if p.peek(0).kind == number {
		return p.decimal(p.next().text)
	}
	return p.scalar(p.primary())
}

// function keeps a call unevaluated, so it equals only a call on an equal argument.
func (p *parser) function(name string) scalar {
	if p.accept("_") {
		name += "_" + p.spelledArgument()
	}
	exponent := integer(1)
	if p.accept("^") {
		if exponent = p.exponent(); p.equal(exponent, integer(-1)) {
			name, exponent = `\arc`+name[1:], integer(1)
		}
	}
	var argument scalar
	if p.peek(0).text == "(" {
		argument = p.scalar(p.primary())
	} else {
		for argument = p.scalar(p.factor()); p.peek(0).kind == word || constants[p.peek(0).text]; {
			argument = p.multiply(argument, p.scalar(p.factor()))
		}
	}
	return p.power(p.variable(name+argument.String()), exponent)
}

// number reads what digits start: a plain, mixed or repeating number, or a numeral with its base.
func (p *parser) number(digits string) scalar {
	value := p.decimal(digits)
	_, decimals, hasPoint := strings.Cut(digits, ".")
	if p.peek(0).text == "." && p.peek(1).text == `\overline` {
		p.next()
	}
	switch {
	case p.accept("_"):
		p.spelledArgument() // [Equal] compares the bases
	case p.accept(`\overline`):
		period := p.spelledArgument()
		divisor := strings.Repeat("9", len(period)) + strings.Repeat("0", len(decimals))
		return p.add(value, p.divide(p.decimal(period), p.decimal(divisor)))
	case hasPoint:
	case p.peek(0).kind == number && p.peek(1).text == "/" && p.peek(2).kind == number:
		numerator, _, denominator := p.next(), p.next(), p.next()
		return p.add(value, p.divide(p.decimal(numerator.text), p.decimal(denominator.text)))
	case p.atPlainFraction():
		return p.add(value, p.scalar(p.primary()))
	}
	return value
}

// atPlainFraction reports whether a \frac of plain numbers comes next.
func (p *parser) atPlainFraction() bool {
	if p.peek(0).text != `\frac` {
		return false
	}
	for ahead, arguments := 1, 0; arguments < 2; {
		switch t := p.peek(ahead); {
		case t.kind == number:
			ahead, arguments = ahead+1, arguments+len(t.text)
		case t.text == "{" && p.peek(ahead+1).kind == number && p.peek(ahead+2).text == "}":
			ahead, arguments = ahead+3, arguments+1
		default:
			return false
		}
	}
	return true
}

func (p *parser) decimal(digits string) scalar {
	mantissa, exponent, scientific := strings.Cut(digits, "e")
	if len(digits) > maxBits/4 || !p.afford(len(digits)) || strings.Trim(mantissa, "+-.0123456789") != "" {
		return p.fail()
	}
	value, ok := new(big.Rat).SetString(mantissa)
	switch {
	case !ok:
		return p.fail()
	case scientific:
		return p.multiply(rational(value), p.power(integer(10), p.decimal(exponent)))
	}
	return rational(value)
}
