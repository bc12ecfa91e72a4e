package ifeval

import (
	"sync"

	punkt "github.com/neurosnap/sentences"
	"github.com/neurosnap/sentences/data"
)

var tokenizer = sync.OnceValue(func() *punkt.DefaultSentenceTokenizer {
	model, err := punkt.LoadTraining(data.MustAsset("data/english.json"))
	if err != nil {
		panic(err) // the model is compiled in
	}
	return punkt.NewSentenceTokenizer(model)
})

func sentences(s string) (n int) {
	for _, sentence := range tokenizer().Tokenize(s) {
		if !blank(sentence.Text) {
			n++
		}
	}
	return n
}
