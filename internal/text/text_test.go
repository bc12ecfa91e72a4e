package text

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestNormalize(t *testing.T) {
	for in, want := range map[string]string{
		"The  B-Side!":     "bside",
		"an\u00a0owl\x1cx": "owl x",
		"“the” end":        "“ ” end",
		"ΛΟΓΟΣ İz":         "λογος i\u0307z",
		"theatre, año":     "theatre año",
	} {
		if got := Normalize(in); got != want {
			t.Errorf("Normalize(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestCase(t *testing.T) {
	for in, want := range map[string][2]bool{
		"OK 1!": {true, false}, "ok ª": {false, true}, "Ok": {}, "12": {}, "Aǅ": {}, "Ⓐ": {true, false},
	} {
		if got := [2]bool{IsUpper(in), IsLower(in)}; got != want {
			t.Errorf("%q is upper, lower = %v, want %v", in, got, want)
		}
	}
}

func TestASCIIDigits(t *testing.T) {
	if got := ASCIIDigits("৪২ ๙ ٧０ 𝟗𝟘 ²"); got != "42 9 70 90 ²" {
		t.Errorf("got %q", got)
	}
}

func TestOccurs(t *testing.T) {
	for _, c := range []struct {
		reference string
		in, notIn []string
	}{
		{"48213",
			[]string{`{"code":"48213"}`, "a,48213,b", "7,48213,9", "key=48213", "ID-48213.", "48,213, or so", `"x\n48213"`, "是48213个"},
			[]string{"148213", "48213.5", "0.48213", "at -48213", "482130", "x48213", "4821.3", ""}},
		{"500", []string{"id,12,500,x", "400-500", "1.25,500"}, []string{"$12,500", "500,000 in all"}},
		{"-7", []string{"it is -7.", "−7.0", "-$7", "是-7"}, []string{"7", "3-7", "- 7", "3°-7°", "—7"}},
		{"7", []string{"7.0", "$7.00.", "3月-7月", "No.7", "1...7", "$3-$7"}, []string{"70", "7.01", "7.0.0", "007", ".7", "−7", "-€7", "1e-7"}},
		{"0.50", []string{"p=.5", "0.5"}, []string{"5", "-.5", "1.0.5", "10.5"}},
		{"0kg", []string{".0kg"}, nil},
		{"1200.50kg", []string{"1,200.5kg"}, []string{"1,200.5"}},
		{"Python 3.10", []string{"python 3.10"}, []string{"Python 3.1"}},
		{"C", []string{"C.", "C+D"}, []string{"C++", "C#"}},
		{"C++", []string{"in c++, say"}, []string{"C", "C#"}},
		{"count", []string{"count++"}, nil},
		{"no", []string{"No.", "_no_"}, []string{"cannot", "not", "nó"}},
		{"get_weather", []string{"get_weather(city)"}, []string{"get_weather_now", "try_get_weather"}},
		{"The Bank of the North", []string{"bank of\nNorth", "a **Bank** of the North's"}, []string{"bank of the far north"}},
		{"vitamin A", []string{"Vitamin a"}, []string{"vitamin K"}},
		{"A", []string{"grade A.", "a"}, []string{"a grade of B", "K"}},
		{"Émile", []string{"ÉMILE!"}, []string{"Émilen"}},
		{"東京", []string{"首都は東京です"}, []string{"京都の東"}},
		{") ]", []string{"so ) ] ends it"}, []string{"] )"}},
		{" ", nil, []string{"a b", ""}},
	} {
		for want, texts := range map[bool][]string{true: c.in, false: c.notIn} {
			for _, text := range texts {
				if Occurs(text, c.reference) != want || Contains(text, c.reference) != want {
					t.Errorf("%q in %q: want %v", c.reference, text, want)
				}
			}
		}
	}
	if !Contains("Made in the U.S.A.", "USA") || !Contains("math_gcd", "math.gcd") {
		t.Error("punctuation inside a word hides it from Contains")
	}
	if !Contains("答えは２４です", "24") || !Contains("cafe\u0301", "café") {
		t.Error("the form of a character hides it from Contains")
	}
}

func TestPlaces(t *testing.T) {
	for _, c := range [][3]string{
		{"48,213, not 148213 but 48213.", "48213", "48,213|48213"},
		{"The **Bank** of\nNorth's bank", "the bank of the north", "Bank** of\nNorth"},
		{"ha ha ha", "ha ha", "ha ha"},
		{"首都は東京です", "東京", "東京"},
		{") ] and ) ]", " ) ]", ") ]|) ]"},
		{"cannot", "no", ""},
		{"7.00, not -7 or 7.5, but 7.", "7.0", "7.00|7"},
	} {
		var found []string
		for _, place := range Places(c[0], c[1]) {
			found = append(found, c[0][place[0]:place[1]])
		}
		if got := strings.Join(found, "|"); got != c[2] {
			t.Errorf("%q in %q: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func TestAReferenceOccursWhereItWasPut(t *testing.T) {
	texts := rapid.StringOf(rapid.RuneFrom([]rune("aAnthe É東-−$+#_.,019 \n")))
	rapid.Check(t, func(t *rapid.T) {
		reference := texts.Filter(func(s string) bool { return Trim(s) != "" }).Draw(t, "reference")
		if text := texts.Draw(t, "before") + " " + reference + " " + texts.Draw(t, "after"); !Occurs(text, reference) {
			t.Fatalf("%q is not in %q", reference, text)
		}
	})
}

func BenchmarkOccurs(b *testing.B) {
	for _, c := range []struct{ name, unit, reference string }{
		{"prose", "The harbour master told the crew that the tide would turn at seven. ", "Tartu Town Hall"},
		{"csv", "4121,48,482,4.8213,ok\n", "48213"},
	} {
		text := strings.Repeat(c.unit, 500_000/len(c.unit))
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				Occurs(text, c.reference)
			}
		})
	}
}
