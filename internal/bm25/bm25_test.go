package bm25

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestScores(t *testing.T) {
	// Each term is in one of three passages, whose mean length is 3.
	rarity := math.Log(1 + (3-1+0.5)/(1+0.5))
	want := []float64{rarity * 2 * 2.2 / (2 + 1.2), 0, rarity * 2.2 / (1 + 1.2*(0.25+0.75*5/3))}
	got := Scores("Cats and dogs? Cats!", []string{"cat, CAT, mouse", "bird", "one very old grey dog"})
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTerms(t *testing.T) {
	var got []string
	for term := range Terms("Été's order_ids: class 42号斑马, हिन्दी") {
		got = append(got, string(term))
	}
	if want := strings.Fields("été s order_id order ids class 42 号 斑 号斑 马 斑马 हिन्दी"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSentences(t *testing.T) {
	for _, marked := range []string{
		`J. Smith paid 3.50, e.g. in coins.| "Why?"| Nobody knew.` + "\r\n\r\n|A line that is\nwrapped.",
		`[{"a":{"b":1},"c":2},|{"a":3},| {"a":4}]`,
		"{\n  \"a\": 1,\n  \"b\": 2\n|},\n|{}",
		"10:00 started\n|10:01 stopped\n",
		"下雨了。|走吧！",
	} {
		if got := strings.Join(Sentences(strings.ReplaceAll(marked, "|", "")), "|"); got != marked {
			t.Errorf("got %q, want %q", got, marked)
		}
	}
}

func TestPassagesTakeTheBestJoint(t *testing.T) {
	const marked = "One short one.\n\n|Then. Another that is longer.| And more words than ever will| fit in it"
	if got := strings.Join(Passages(strings.ReplaceAll(marked, "|", ""), 32), "|"); got != marked {
		t.Errorf("got %q", got)
	}
}

func TestPassagesCoverTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fragments := []string{"word", " ", ". ", "\n", "\r\n", "},", "{", "斑", "。", "😀", `"`}
	for range 500 {
		var text string
		for range random.IntN(30) {
			text += strings.Repeat(fragments[random.IntN(len(fragments))], 1+random.IntN(2)*random.IntN(30))
		}
		size := 16 + random.IntN(50)
		passages := Passages(text, size)
		bad := func(p string) bool { return p == "" || len(p) > size || !utf8.ValidString(p) }
		if strings.Join(passages, "") != text || slices.ContainsFunc(passages, bad) {
			t.Fatalf("size %d: %q", size, passages)
		}
	}
}
