package latex

import (
	"maps"
	"math/big"
	"slices"
	"strings"
)

// A term is a rational coefficient times rational powers of atoms. An atom is a variable, an expression that cannot be
// simplified, or a radicand: -1 or a prime, whose power is kept between 0 and 1. So √8 is 2·2^½, and i is (-1)^½.
type term struct {
	coefficient *big.Rat
	powers      map[string]*big.Rat
}

// radicand starts the name of an atom that is an integer.
const radicand = "#"

// A sum holds its terms under the spelling of their powers. No coefficient is zero.
type sum map[string]term

// A scalar is a quotient. Scalars, sums and terms are never changed once made.
type scalar struct{ numerator, denominator sum }

func (t term) key() string {
	var key strings.Builder
	for _, atom := range slices.Sorted(maps.Keys(t.powers)) {
		key.WriteString(" " + atom + "^" + t.powers[atom].RatString())
	}
	return key.String()
}

func (s sum) String() string {
	var spelled strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s)) {
		spelled.WriteString("+" + s[key].coefficient.RatString() + key)
	}
	return spelled.String()
}

func (x scalar) String() string {
	return "(" + x.numerator.String() + ")/(" + x.denominator.String() + ")"
}

var unity = sum{"": {coefficient: big.NewRat(1, 1)}}

func rational(r *big.Rat) scalar {
	if r.Sign() == 0 {
		return scalar{nil, unity}
	}
	return scalar{sum{"": {coefficient: r}}, unity}
}

func integer(n int64) scalar { return rational(big.NewRat(n, 1)) }

// single returns x as one term, if it is one.
func (x scalar) single() (term, bool) {
	if _, plain := x.denominator[""]; plain && len(x.denominator) == 1 && len(x.numerator) == 1 {
		for _, t := range x.numerator {
			return t, true
		}
	}
	return term{}, false
}

func (x scalar) rational() (*big.Rat, bool) {
	if len(x.numerator) == 0 {
		return new(big.Rat), true
	}
	t, ok := x.single()
	return t.coefficient, ok && len(t.powers) == 0
}

// natural returns x if it is a whole number from 0 to limit.
func (x scalar) natural(limit int64) (int64, bool) {
	r, ok := x.rational()
	if !ok || !r.IsInt() || r.Sign() < 0 || r.Cmp(big.NewRat(limit, 1)) > 0 {
		return 0, false
	}
	return r.Num().Int64(), true
}

// An algebra does exact arithmetic, with a limit on the work. After a failure, its operations return at once and their
// results must not be used.
type algebra struct {
	spent  int
	failed bool
}

const (
	budget  = 1 << 18 // roughly, bytes of terms made
	maxBits = 1 << 15 // a larger power stays unexpanded
)

func (a *algebra) afford(cost int) bool {
	a.spent += cost
	a.failed = a.failed || a.spent > budget
	return !a.failed
}

func (a *algebra) fail() scalar {
	a.failed = true
	return integer(1)
}

func bitLen(r *big.Rat) int { return r.Num().BitLen() + r.Denom().BitLen() }

// include adds t to s in place, so s must not be shared yet.
func (a *algebra) include(s sum, t term) {
	key := t.key()
	if like, ok := s[key]; ok {
		t.coefficient = new(big.Rat).Add(like.coefficient, t.coefficient)
	}
	a.afford(8 + len(key) + bitLen(t.coefficient)/8)
	if s[key] = t; t.coefficient.Sign() == 0 {
		delete(s, key)
	}
}

// times multiplies t in place by a power of an atom, so t must not be shared yet.
func (t term) times(atom string, power *big.Rat) {
	if held, ok := t.powers[atom]; ok {
		power = new(big.Rat).Add(held, power)
	}
	if digits, ok := strings.CutPrefix(atom, radicand); ok {
		base, _ := new(big.Rat).SetString(digits)
		whole := new(big.Int).Div(power.Num(), power.Denom())
		t.coefficient.Mul(t.coefficient, wholePower(base, whole))
		power = new(big.Rat).Sub(power, new(big.Rat).SetInt(whole))
	}
	if t.powers[atom] = power; power.Sign() == 0 {
		delete(t.powers, atom)
	}
}

func wholePower(base *big.Rat, n *big.Int) *big.Rat {
	times := new(big.Int).Abs(n)
	power := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil))
	if n.Sign() < 0 {
		return power.Inv(power)
	}
	return power
}

func newTerm(coefficient *big.Rat) term { return term{coefficient, make(map[string]*big.Rat)} }

func (a *algebra) fromTerm(t term) scalar {
	numerator := sum{}
	a.include(numerator, t)
	return scalar{numerator, unity}
}

func (a *algebra) atom(name string, power *big.Rat) scalar {
	t := newTerm(big.NewRat(1, 1))
	t.times(name, power)
	return a.fromTerm(t)
}

func (a *algebra) variable(name string) scalar { return a.atom(name, big.NewRat(1, 1)) }

// addProduct adds x·y to s, and returns s.
func (a *algebra) addProduct(s, x, y sum) sum {
	for _, left := range x {
		for _, right := range y {
			if a.failed {
				return unity
			}
			product := newTerm(new(big.Rat).Mul(left.coefficient, right.coefficient))
			maps.Copy(product.powers, left.powers)
			for atom, power := range right.powers {
				product.times(atom, power)
			}
			a.include(s, product)
		}
	}
	return s
}

func (a *algebra) multiply(x, y scalar) scalar {
	return scalar{a.addProduct(sum{}, x.numerator, y.numerator), a.addProduct(sum{}, x.denominator, y.denominator)}
}

func (a *algebra) add(x, y scalar) scalar {
	numerator := a.addProduct(a.addProduct(sum{}, x.numerator, y.denominator), y.numerator, x.denominator)
	return scalar{numerator, a.addProduct(sum{}, x.denominator, y.denominator)}
}

func (a *algebra) negate(x scalar) scalar      { return a.multiply(integer(-1), x) }
func (a *algebra) subtract(x, y scalar) scalar { return a.add(x, a.negate(y)) }
func (a *algebra) divide(x, y scalar) scalar   { return a.multiply(x, a.power(y, integer(-1))) }
func (a *algebra) equal(x, y scalar) bool      { return len(a.subtract(x, y).numerator) == 0 && !a.failed }

func (a *algebra) power(base, exponent scalar) scalar {
	n, isRational := exponent.rational()
	switch {
	case a.failed || len(base.numerator) == 0 && isRational && n.Sign() <= 0:
		return a.fail()
	case !isRational:
		return a.variable("[" + base.String() + "^" + exponent.String() + "]")
	case len(base.numerator) == 0:
		return base
	}
	size, _ := new(big.Rat).Abs(n).Float64()
	t, isTerm := base.single()
	switch {
	case isTerm && size*float64(bitLen(t.coefficient)+4*len(t.key())) <= maxBits:
		return a.fromTerm(a.termPower(t, n))
	case isTerm || !n.IsInt() || size > 16:
		return a.atom(base.String(), n)
	case n.Sign() < 0:
		base = a.inverse(base)
	}
	product := integer(1)
	for range int(size) {
		product = a.multiply(product, base)
	}
	return product
}

// inverse keeps a single term out of the denominator, so that a denominator is either 1 or a sum of several terms.
func (a *algebra) inverse(x scalar) scalar {
	if t, ok := (scalar{x.numerator, unity}).single(); ok {
		return a.multiply(scalar{x.denominator, unity}, a.fromTerm(a.termPower(t, big.NewRat(-1, 1))))
	}
	return scalar{x.denominator, x.numerator}
}

func (a *algebra) termPower(t term, n *big.Rat) term {
	result := newTerm(big.NewRat(1, 1))
	for atom, power := range t.powers {
		result.times(atom, new(big.Rat).Mul(power, n))
	}
	if n.IsInt() {
		result.coefficient.Mul(result.coefficient, wholePower(t.coefficient, n.Num()))
		return result
	}
	if t.coefficient.Sign() < 0 {
		sign := n
		if n.Denom().Bit(0) == 1 { // an odd root of a negative number is real
			sign = new(big.Rat).SetInt(n.Num())
		}
		result.times(radicand+"-1", sign)
	}
	a.timesFactors(result, t.coefficient.Num(), n)
	a.timesFactors(result, t.coefficient.Denom(), new(big.Rat).Neg(n))
	return result
}

// timesFactors multiplies t by a power of |n|, one factor at a time. A number with no small factor is treated as a prime,
// or as the square of a prime.
func (a *algebra) timesFactors(t term, n *big.Int, power *big.Rat) {
	rest, quotient, remainder := new(big.Int).Abs(n), new(big.Int), new(big.Int)
	for factor := int64(2); factor < 1000 && rest.BitLen() > 1 && a.afford(1+rest.BitLen()/64); {
		divisor := big.NewInt(factor)
		if quotient.QuoRem(rest, divisor, remainder); remainder.Sign() != 0 {
			factor++
			continue
		}
		t.times(radicand+divisor.String(), power)
		rest.Set(quotient)
	}
	if root := new(big.Int).Sqrt(rest); new(big.Int).Mul(root, root).Cmp(rest) == 0 {
		rest, power = root, new(big.Rat).Add(power, power)
	}
	if rest.BitLen() > 1 {
		t.times(radicand+rest.String(), power)
	}
}

func (a *algebra) factorial(x scalar) scalar {
	if n, ok := x.natural(1000); ok && a.afford(int(n)) {
		return rational(new(big.Rat).SetInt(new(big.Int).MulRange(1, n)))
	}
	return a.variable("[" + x.String() + "!]")
}
