// Package latex decides whether two mathematical answers, in LaTeX or plain text, have the same value. Its arithmetic
// is exact and its work is bounded: what it cannot work out, it compares as written.
package latex

import (
	"regexp"
	"slices"
	"strings"
)

// Equal reports whether answer has the value of reference.
func Equal(answer, reference string) bool {
	want := lex(reference)
	return equal(lex(answer), want) || len(answer) <= maxTokens && !Valid(answer) && equal(lex(bare(answer)), want)
}

var (
	// label matches what comes before a value to name it: "\text{Profit} =", "|z| =", "\text{Answer:}".
	label = regexp.MustCompile(`^(?:(?:[^={}]|\{[^{}]*\})*=|\s*\\approx|\s*\\text\w*\{[\pL ]+: *\})([^=]*)$`)
	// remark matches text after a value. Text that offers another value, as in "4 \text{ or more}", is not a remark.
	remark   = regexp.MustCompile(`\\(?:text|mbox)\{[^{}\d]*\}\s*$`)
	offering = regexp.MustCompile(`\bor\b|\{\s*and\b`)
)

// bare removes any label and remark from an answer that does not parse.
func bare(answer string) string {
	answer = label.ReplaceAllString(strings.Trim(answer, "* "), "$1")
	if words := remark.FindString(answer); !offering.MatchString(words) {
		return strings.TrimSuffix(answer, words)
	}
	return answer
}

func equal(got, want []token) bool {
	if len(got) == 0 || basesDiffer(got, want) {
		return false
	}
	if slices.Equal(got, want) {
		return true
	}
	// If only one side has a scale such as %, the question may have given it. So 25% equals both 0.25 and 25.
	readings := []bool{true}
	if hasScale(got) != hasScale(want) {
		readings = append(readings, false)
	}
	for _, scaled := range readings {
		x, xParsed := parse(got, scaled)
		y, yParsed := parse(want, scaled)
		if !xParsed || !yParsed {
			return strings.EqualFold(spelling(got), spelling(want))
		}
		if new(algebra).same(x, y) {
			return true
		}
	}
	return false
}

// Valid reports whether s can be read as mathematics.
func Valid(s string) bool {
	_, ok := parse(lex(s), false)
	return ok
}

func hasScale(tokens []token) bool {
	return slices.ContainsFunc(tokens, func(t token) bool { return scales[t.text] != "" })
}

// basesDiffer reports whether two numerals name different bases, as 52_8 and 52_6 do. A numeral with no base is assumed
// to be in the base that the question asked for.
func basesDiffer(a, b []token) bool {
	isNumeral := func(tokens []token) bool { return len(tokens) > 2 && tokens[0].kind == number && tokens[1].text == "_" }
	return isNumeral(a) && isNumeral(b) && spelling(a[2:]) != spelling(b[2:])
}

// spelling returns the text of tokens without their braces.
func spelling(tokens []token) string {
	var spelled strings.Builder
	for _, t := range tokens {
		if t.text != "{" && t.text != "}" {
			spelled.WriteString(t.text + " ")
		}
	}
	return spelled.String()
}

func (a *algebra) same(got, want node) bool {
	switch {
	case !a.afford(1):
		return false
	case got.kind == set && want.kind == union: // x < 2 or x > 3
		return a.sameMembers(got.items, want.items)
	case got.kind == set || want.kind == set:
		return a.sameMembers(got.members(), want.members())
	case got.isEquation() && want.isEquation():
		x, y := got.items[len(got.items)-2:], want.items[len(want.items)-2:]
		return a.same(got.items[0], want.items[0]) && a.same(x[1], y[1]) || a.sameEquation(x, y)
	case got.isEquation():
		return a.same(got.items[len(got.items)-1], want)
	case want.isEquation():
		return want.items[0].isVariable() && a.same(got, want.items[len(want.items)-1])
	case got.kind != want.kind:
		return false
	case got.kind == "":
		return a.equal(got.value, want.value)
	case got.kind == union:
		return a.sameMembers(got.items, want.items)
	}
	return slices.Equal(got.signs, want.signs) && slices.EqualFunc(got.items, want.items, a.same)
}

func (a *algebra) sameMembers(got, want []node) bool {
	matched := make([]bool, len(want))
	for _, x := range got {
		found := false
		for i, y := range want {
			if a.same(x, y) {
				found, matched[i] = true, true
			}
		}
		if !found {
			return false
		}
	}
	return !slices.Contains(matched, false)
}

// sameEquation reports whether one pair of sides is the other, rearranged or multiplied by a constant.
func (a *algebra) sameEquation(x, y []node) bool {
	if x[0].kind+x[1].kind+y[0].kind+y[1].kind != "" {
		return false
	}
	left, right := a.subtract(x[0].value, x[1].value), a.subtract(y[0].value, y[1].value)
	for key, t := range left.numerator {
		like, ok := right.numerator[key]
		return ok && a.equal(a.multiply(left, rational(like.coefficient)), a.multiply(right, rational(t.coefficient)))
	}
	return false
}

func (n node) isEquation() bool {
	return n.kind == relation && !slices.ContainsFunc(n.signs, func(sign string) bool { return sign != "=" })
}

func (n node) isVariable() bool {
	t, ok := n.value.single()
	if !ok || len(t.powers) != 1 || t.coefficient.RatString() != "1" {
		return false
	}
	key := t.key()
	return isASCIILetter(rune(key[1])) && strings.HasSuffix(key, "^1")
}

// ascending writes an inequality from small to large, and as an interval if it bounds one variable.
func (n node) ascending() node {
	signs := strings.Join(n.signs, " ")
	if !strings.ContainsAny(signs, "<≤=") {
		signs = strings.NewReplacer(">", "<", "≥", "≤").Replace(signs)
		n.signs = strings.Fields(signs)
		slices.Reverse(n.signs)
		slices.Reverse(n.items)
	}
	if strings.ContainsAny(signs, ">≥=") {
		return n
	}
	var a algebra
	infinity := a.variable(`\infty`)
	open, closing := map[string]string{"<": "(", "≤": "["}, map[string]string{"<": ")", "≤": "]"}
	switch items := n.items; {
	case len(items) == 3 && items[1].isVariable():
		return node{kind: open[n.signs[0]] + closing[n.signs[1]], items: []node{items[0], items[2]}}
	case len(items) != 2 || items[0].isVariable() == items[1].isVariable():
		return n
	case items[0].isVariable():
		return node{kind: "(" + closing[n.signs[0]], items: []node{{value: a.negate(infinity)}, items[1]}}
	default:
		return node{kind: open[n.signs[0]] + ")", items: []node{items[0], {value: infinity}}}
	}
}
