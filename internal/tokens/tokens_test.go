package tokens

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"contextbench/internal/need"
)

var encodings = map[string]*Encoding{"cl100k_base": cl100k, "o200k_base": o200k}

// awkward returns a text made of the fragments at which the encodings' rules part ways.
func awkward(random *rand.Rand) string {
	fragments := []string{
		" ", " ", " ", "  ", "\n", "\r\n", "\r", "\t", "\v", "\u00a0", "\u0085", "\u2028", "\u3000", "\u200b", "\x00", "\x1f",
		"\x7f", "a", "the", "The", "HTTP", "camelCase", "antidisestablishmentarianism", "I", "ǅ", "ʰ", "É", "é", "\u0301",
		"'", "'s", "'S", "'t", "'ll", "'Ll", "'re", "'VE", "'m", "'d", "'l", "’s", "1", "23", "4567", "½", "Ⅷ", "٣",
		".", ",", "!", "/", "//", "-----", `{"`, `":`, "_", "$", "中文", "の", "한국어", "Привет", "हिन्दी", "ไทย", "😀", "𝒜",
		"\ufffd", "<|endoftext|>",
	}
	var text strings.Builder
	for range random.IntN(24) {
		repeats := 1
		if random.IntN(30) == 0 {
			repeats += random.IntN(20)
		}
		text.WriteString(strings.Repeat(fragments[random.IntN(len(fragments))], repeats))
	}
	return text.String()
}

func TestCountMatchesReferenceData(t *testing.T) {
	file := must(os.Open(need.Shared(t, "vectors", "tokens.jsonl")))
	defer file.Close()
	checked := 0
	for rows := json.NewDecoder(file); rows.More(); {
		var row struct {
			ID, Text string
			Expected map[string]int
		}
		if err := rows.Decode(&row); err != nil {
			t.Fatal(err)
		}
		for name, want := range row.Expected {
			checked++
			if got := encodings[name].Count(row.Text); got != want {
				t.Errorf("%s, %s: %d tokens, want %d", row.ID, name, got, want)
			}
		}
	}
	if checked == 0 {
		t.Error("the file has no counts")
	}
}

func TestCountMatchesAnotherImplementation(t *testing.T) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	for name, enc := range encodings {
		oracle := must(tiktoken.GetEncoding(name))
		var group sync.WaitGroup
		for seed := range uint64(4) {
			group.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 400 {
					text := awkward(random)
					if got, want := enc.Count(text), len(oracle.EncodeOrdinary(text)); got != want {
						t.Errorf("%s: %q has %d tokens, want %d", name, text, got, want)
						return
					}
				}
			})
		}
		group.Wait()
	}
}

func TestHeadAndTail(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text := awkward(random)
		for name, enc := range encodings {
			total := enc.Count(text)
			n := random.IntN(total + 2)
			head, tail := enc.Head(text, n), enc.Tail(text, n)
			if !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) {
				t.Fatalf("%s: %q and %q are not the ends of %q", name, head, tail, text)
			}
			for _, part := range []string{head, tail} {
				// One rune can take four tokens.
				if got := enc.Count(part); got > n || got < n-3 || !utf8.ValidString(part) || n >= total && part != text {
					t.Fatalf("%s: %d tokens of %q gave %q, which has %d", name, n, text, part, got)
				}
			}
		}
	}
}

func TestLongRun(t *testing.T) {
	text := strings.Repeat("a", 1<<17) // eight make a token
	if got := O200K().Count(text); got != len(text)/8 {
		t.Errorf("%d tokens, want %d", got, len(text)/8)
	}
}

func TestInvalidUTF8(t *testing.T) {
	for _, text := range []string{"\xff", "\x80\x80\x80\x80\x80\x80", "caf\xe9 au lait", "中\xe6\x96"} {
		for name, enc := range encodings {
			total := enc.Count(text)
			if total < 1 || total > len(text) || enc.Count(enc.Head(text, 1)) > 1 || enc.Count(enc.Tail(text, 1)) > 1 {
				t.Errorf("%s: %q has %d tokens, head %q and tail %q", name, text, total, enc.Head(text, 1), enc.Tail(text, 1))
			}
		}
	}
}

func TestForModel(t *testing.T) {
	for _, c := range []struct {
		models string
		enc    *Encoding
		exact  bool
	}{
		{"gpt-4 gpt-4-turbo gpt-4-0613 gpt-3.5-turbo azure/gpt-35-turbo ft:gpt-3.5-turbo:acme::x1", cl100k, true},
		{"gpt-4o GPT-4o-mini openai/gpt-4o openrouter/openai/gpt-4o:extended gpt-4.1-nano gpt-5 gpt-5.4-mini", o200k, true},
		{"gpt-5.6-terra gpt-6-luna gpt-6.3-astra", o200k, true},
		{"text-embedding-3-small", cl100k, true},
		{"o1 o3-mini o4-mini-2025-04-16 chatgpt-4o-latest ft:gpt-4.1-2025-04-14:acme::x1", o200k, true},
		{"claude-haiku-4-5 gpt-4all gpt2 o1x llama3:8b gpt-4o/other openai/gpt-oss-20b", o200k, false},
	} {
		for model := range strings.FieldsSeq(c.models) {
			if enc, exact := ForModel(model); enc != c.enc || exact != c.exact {
				t.Errorf("%s: o200k %t, exact %t", model, enc == o200k, exact)
			}
		}
	}
}
