package latex

import (
	"flag"
	"fmt"
	"math/big"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// Each row holds forms of one value, and no two rows are equal.
var forms = [][]string{
	{"3.5", `\frac72`, `\dfrac{7}{2}`, "7/2", `3\frac12`, `3 \frac{1}{2}`, "3 1/2", "3.50", `x = 3.5`, `\$3.50`, `3.5\text{ cm}^2`, "35e-1", "3½"},
	{"-3.5", `-3\frac{1}{2}`, `\frac{-7}{2}`, `-\frac 72`, `−3.5^\circ`},
	{"12500", "12,500", `12,\!500`, `12{,}500`, `1.25 \times 10^4`, `12500 \text{ square feet}`, "12500 dollars", `12500\,\mathrm{km/h}`},
	{`\frac13`, `0.\overline{3}`, `0.3\overline3`, `3^{-1}`},
	{"0.333"}, {"9007199254740993"}, {"9007199254740992", "2^{53}", "2^53"},
	{`2\sqrt2`, `\sqrt8`, `\frac{4}{\sqrt{2}}`, `2^{3/2}`, `\sqrt[4]{64}`, "sqrt(8)"},
	{`\sqrt2 + 1`, `\frac{1}{\sqrt2 - 1}`, `1+\sqrt{2} \approx 2.41`},
	{"-2", `\sqrt[3]{-8}`, "2i^2", `(1+i)(i-1)`},
	{`\frac{9\pi}{2}`, `4.5\pi`, `\frac92 \pi`, "9π/2"}, {"14.137"},
	{"120", "5!", `\binom{10}{3}`, `\left( 120 \right)`, `\textbf{120}`},
	{"18", `\text{Total cost} = \$18`, `\angle ABC = 18^\circ`, `\sum_{n=1}^3 a_n = 18`, `\text{Answer: } 18`, `\approx 18`, "**18**"},
	{"19", `19 \text{ boys and girls (per day)}`, `19\text{/day}`, `19^{\circ}C`, `\color{red}{19}`},
	{`19 \text{ or more}`}, {`\text{not } 19`}, {`|a| = 9, |b| = 19`},
	{`(x+1)^2`, `x^2+2x+1`, `1 + x(2 + x)`, `\frac{(x+1)^3}{x+1}`},
	{"abc", "c b a"}, {`\text{east}`, "East"}, {`\text{seat}`},
	{`\text{(C)}`, "C", `\textbf{C}`},
	{"(1, 4.5)", `\left(1,\frac92\right)`, `\begin{pmatrix} 1 \\ 9/2 \end{pmatrix}`, "(x, y) = (1, 4.5)"},
	{"(4.5, 1)"}, {"[1, 4.5)", `1 \le x < 4.5`, `x \in [1, 4.5)`}, {"(2,100)"}, {"2,100"},
	{`(3, \infty)`, "x > 3", "3 < x", `(3, +\infty)`},
	{`(-\infty, 0] \cup [4, \infty)`, `[4,\infty)\cup(-\infty,0]`, `x \le 0 \text{ or } x \ge 4`},
	{`1 \pm \sqrt5`, `1-\sqrt5, 1+\sqrt5`, `\{1+\sqrt5, 1-\sqrt5\}`, `1+\sqrt5 \text{ and } 1-\sqrt5`}, {`1+\sqrt5`},
	{`\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}`, `\begin{bmatrix}1&2\\[4pt]3&\frac82\\\end{bmatrix}`},
	{`\begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}`},
	{"y = 2x + 3", "y - 3 = 2x", "4x - 2y + 6 = 0"}, {"y = 2x + 4"},
	{"52_8", "52_{8}"}, {"52_6"},
	{`\sin 2x`, `\sin(2x)`, `\sin(x + x)`}, {`\cos 2x`}, {`\log_2 3`, `\log_{2}(3)`}, {`\log_3 2`},
	{`25\%`, "25 percent"}, {`0.25\%`},
	{"9^{9^{9}}", "9^9^9", "9^{387420489}"}, {"9^{9^{8}}"}, {"9^{9^{9^{9}}}"}, {"1000000!"},
	{"1/0"}, {"2/0"}, {"3:4", "3 : 4"},
}

func TestEqual(t *testing.T) {
	for i, row := range forms {
		for _, form := range row {
			if !Equal(form, row[0]) {
				t.Errorf("%.40s should equal %.40s", form, row[0])
			}
			for j, other := range forms {
				if i != j && Equal(form, other[0]) {
					t.Errorf("%.40s should not equal %.40s", form, other[0])
				}
			}
		}
	}
}

func TestWhatIsTooLargeToWorkOutIsComparedAsWritten(t *testing.T) {
	nested := strings.Repeat("{", 10000) + "7" + strings.Repeat("}", 10000)
	if !Equal(nested, "7") || Equal(nested, "8") {
		t.Error("deep braces hide their contents")
	}
	if power := "(a+b+c+d+e+f)^{16}"; Valid(power) || !Equal(power, "(a+b+c+d+e+f)^16") || Equal(power, "1") {
		t.Error("a vast expansion is attempted, or misjudged")
	}
}

func TestWhatOnlyOneSideSaysIsLeftToTheQuestion(t *testing.T) {
	for _, pair := range [][2]string{{"25", `25\%`}, {"0.25", `25\%`}, {"52", "52_8"}, {"4", "x = 4"}, {"2 million", "2"}, {"2 million", "2000000"}} {
		if !Equal(pair[0], pair[1]) || !Equal(pair[1], pair[0]) {
			t.Errorf("%s should equal %s", pair[0], pair[1])
		}
	}
	if Equal("5", "2x + y = 5") || Equal("", "") {
		t.Error("a part of an equation, or nothing, counts as an answer")
	}
}

// expression draws arithmetic together with its value.
func expression(t *rapid.T, depth int) (string, *big.Rat) {
	if depth == 0 {
		n := rapid.Int64Range(-99, 99).Draw(t, "n")
		return fmt.Sprint(n), big.NewRat(n, 1)
	}
	left, x := expression(t, depth-1)
	right, y := expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	switch op := rapid.IntRange(0, 3).Draw(t, "op"); {
	case op == 0:
		return fmt.Sprintf(`%s - \left(%s\right)`, left, right), x.Sub(x, y)
	case op == 1:
		return fmt.Sprintf(`(%s) \cdot (%s)`, left, right), x.Mul(x, y)
	case op == 2 && y.Sign() != 0:
		return fmt.Sprintf(`\frac{%s}{%s}`, left, right), x.Quo(x, y)
	}
	return left + " + " + right, x.Add(x, y)
}

func TestArithmeticIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written, value := expression(t, 4)
		near := new(big.Rat).Add(value, big.NewRat(1, 1e18))
		if !Equal(written, value.String()) || Equal(written, near.String()) {
			t.Fatalf("%s is exactly %s", written, value)
		}
	})
}

func TestRootsMultiply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.IntRange(1, 999).Draw(t, "a"), rapid.IntRange(1, 999).Draw(t, "b")
		if !Equal(fmt.Sprintf(`\sqrt{%d}\sqrt{%d}`, a, b), fmt.Sprintf(`\sqrt{%d}`, a*b)) {
			t.Fatal("the product of the roots is not the root of the product")
		}
	})
}

func FuzzEqual(f *testing.F) {
	for _, row := range forms {
		f.Add(row[len(row)-1], row[0])
	}
	f.Fuzz(func(t *testing.T, answer, reference string) {
		Equal(answer, reference)
		if Valid(answer) && !Equal(answer, answer) {
			t.Errorf("%q differs from itself", answer)
		}
	})
}
