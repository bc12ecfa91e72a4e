package diff

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// compare returns the original with what was removed in «», and the text that was added. It fails the test unless
// the pieces make up forwarded and share no word.
func compare(t rapid.TB, original, forwarded string) (marked, added string) {
	t.Helper()
	kept := make([]bool, len(original))
	var whole, extra, b strings.Builder
	for _, piece := range New(original).Pieces(forwarded) {
		whole.WriteString(original[piece.Start:piece.End] + piece.Text)
		extra.WriteString(piece.Text + " ")
		for i := piece.Start; i < piece.End; i++ {
			if kept[i] {
				t.Fatalf("byte %d is in two pieces", i)
			}
			kept[i] = true
		}
	}
	if whole.String() != forwarded {
		t.Fatalf("the pieces make %q, want %q", whole.String(), forwarded)
	}
	for start, end := 0, 0; start < len(original); start = end {
		for end < len(original) && kept[end] == kept[start] {
			end++
		}
		part := original[start:end]
		if core := strings.TrimSpace(part); !kept[start] && core != "" {
			part = strings.Replace(part, core, "«"+core+"»", 1)
		}
		b.WriteString(part)
	}
	return b.String(), strings.Join(strings.Fields(extra.String()), " ")
}

func TestPieces(t *testing.T) {
	const cat, dog, owl = "The cat sat on the mat.", "The dog lay by the door.", "The owl flew over the barn."
	const all = cat + " " + dog + " " + owl
	for name, c := range map[string]struct{ original, forwarded, marked, added string }{
		"unchanged":      {all, all, all, ""},
		"all removed":    {all, "", "«" + all + "»", ""},
		"nothing before": {"", "new text", "", "new text"},
		"truncated":      {all, cat + " The dog", cat + " The dog «lay by the door. " + owl + "»", ""},
		"sentence cut":   {all, cat + "\n" + owl, cat + " «" + dog + "» " + owl, ""},
		"reordered":      {all, owl + " " + cat, cat + " «" + dog + "» " + owl, ""},
		"marker added":   {all, cat + " [1 omitted] " + owl, cat + " «" + dog + "» " + owl, "[1 omitted]"},
		"words dropped": {
			cat + " " + dog, "cat sat mat. dog by the door", "«The» cat sat «on the» mat. «The» dog «lay» by the door«.»", "",
		},
		"moved and thinned": {
			all, "owl over the barn. cat on the mat.", "«The» cat «sat» on the mat. «" + dog + " The» owl «flew» over the barn.", "",
		},
		"one cut in code": {
			"a := x[0]. b.c.d[1] = e[2].f; return a", "a := x[0].\n[...]\nreturn a", "a := x[0]. «b.c.d[1] = e[2].f;» return a", "[...]",
		},
		"one cut within words": {"alpha beta. gamma delta. beta. gamma", "alpha be\n[...]\nmma", "alpha be«ta. gamma delta. beta. ga»mma", "[...]"},
		"a marker of common words": {
			all + " 3 lines, " + all + ".", cat + " [... 3 lines of the text ...] " + owl + ".",
			cat + " «" + dog + " " + owl + " 3 lines, " + cat + " " + dog + "» " + owl + ".", "[... 3 lines of the text ...]",
		},
		"two cuts":  {cat + " Far away. " + dog + " Far off. " + owl, all, cat + " «Far away.» " + dog + " «Far off.» " + owl, ""},
		"no spaces": {"東京は日本の首都です。", "東京首都", "東京«は日本の»首都«です。»", ""},
		"JSON to a table": {
			`[{"id":71,"up":true},{"id":72,"up":true},{"id":73,"up":false}]`, "71|true\n73|false",
			`«[{"id":»71«,"up":»true«},{"id":72,"up":true},{"id":»73«,"up":»false«}]»`, "| |",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if marked, added := compare(t, c.original, c.forwarded); marked != c.marked || added != c.added {
				t.Errorf("got  %s, adding %q\nwant %s, adding %q", marked, added, c.marked, c.added)
			}
		})
	}
}

func TestAnyTexts(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	part := rapid.SampledFrom([]string{
		"a", "b", "cc", "é", "語", "\u0301", " ", " ", "\n", ". ", "{", "}", "\xff", "a b a b a. ", "1 2 3 4 5\n",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := func(label string) string { return strings.Join(rapid.SliceOfN(part, 0, 400).Draw(t, label), "") }
		compare(t, text("original"), text("forwarded"))
	})
}

// large returns 500 KB prompts, each with what a kind of compressor makes of it without adding a word.
func large() map[string][2]string {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 2, 20_000)
	var sentences, records, rows []string
	for range 8000 {
		var b strings.Builder
		for range 8 + random.IntN(12) {
			fmt.Fprintf(&b, " w%d", zipf.Uint64())
		}
		sentences = append(sentences, b.String()+".")
	}
	for i := range 11_000 {
		state, size := []string{"open", "shut"}[random.IntN(2)], random.IntN(50)
		records = append(records, fmt.Sprintf(`{"id": %d, "state": %q, "size": %d}`, 1000+i, state, size))
		rows = append(rows, fmt.Sprintf("%d,%s,%d", 1000+i, state, size))
	}
	half := func(parts []string) []string {
		return slices.DeleteFunc(slices.Clone(parts), func(string) bool { return random.IntN(2) == 0 })
	}
	prose, shuffled := strings.Join(sentences, ""), half(sentences)
	random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	filler := strings.Repeat("The grass is green today. The sky is blue again. ", 10_000)
	return map[string][2]string{
		"passages cut":  {prose, strings.Join(half(sentences), "")},
		"shuffled":      {prose, strings.Join(shuffled, "")},
		"words dropped": {prose, strings.Join(half(strings.Fields(prose)), " ")},
		"table":         {strings.Join(records, ", "), strings.Join(rows, "\n")},
		"repetitive":    {filler, strings.Join(half(strings.Fields(filler)), " ")},
		"one word":      {strings.Repeat("a ", 250_000), strings.Repeat("a\n", 100_000)},
	}
}

func TestLargePromptsAreTraced(t *testing.T) {
	for name, texts := range large() {
		if _, added := compare(t, texts[0], texts[1]); len(added) > len(texts[1])/100 {
			t.Errorf("%s: %d of %d bytes are shown as added", name, len(added), len(texts[1]))
		}
	}
}

func BenchmarkPieces(b *testing.B) {
	for name, texts := range large() {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(texts[0])))
			for b.Loop() {
				New(texts[0]).Pieces(texts[1])
			}
		})
	}
}

func TestTurnsMakeUpEachForwardedText(t *testing.T) {
	texts := rapid.SliceOfN(rapid.StringMatching(`((a|bb|é|the cat sat on it\.)( |\n\n|)){0,6}`), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		originals, forwarded := texts.Draw(t, "originals"), texts.Draw(t, "forwarded")
		for i, pieces := range Turns(originals, forwarded) {
			whole := ""
			for _, piece := range pieces {
				if whole += piece.Text; piece.Text == "" {
					whole += originals[piece.Turn][piece.Start:piece.End]
				}
			}
			if whole != forwarded[i] {
				t.Fatalf("the pieces make %q, want %q", whole, forwarded[i])
			}
		}
	})
	got := Turns([]string{"Be brief.", "Who is it?"}, []string{"Be brief.\n\nWho is it?"})[0]
	if want := []TurnPiece{{0, Piece{End: 9}}, {0, Piece{Text: "\n\n"}}, {1, Piece{End: 10}}}; !slices.Equal(got, want) {
		t.Errorf("two turns made one have the pieces %v", got)
	}
}
