package tokens

import (
	"flag"
	"os"
	"runtime"
	"sync"
	"testing"

	loader "github.com/pkoukk/tiktoken-go-loader"
)

var (
	update       = flag.Bool("update", false, "rewrite the vocabularies")
	vocabularies = map[string]string{"cl100k_base": cl100kTokens, "o200k_base": o200kTokens}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestVocabulariesAreTiktokens(t *testing.T) {
	for name, embedded := range vocabularies {
		ranks := must(loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken"))
		tokens := make([]string, len(ranks))
		for token, rank := range ranks {
			tokens[rank] = token
		}
		var packed []byte
		for _, token := range tokens {
			packed = append(append(packed, uint8(len(token))), token...)
		}
		if *update {
			if err := os.WriteFile("vocabularies/"+name+".bin", packed, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if string(packed) != embedded {
			t.Errorf("%s differs; run go generate", name)
		}
	}
}

func TestCountersAreKept(t *testing.T) {
	enc := newEncoding(cl100kTokens, splitCL100K)
	var seen sync.Map
	var workers sync.WaitGroup
	for range 16 * cap(enc.lent) {
		workers.Go(func() {
			c := enc.borrow()
			defer enc.giveBack(c)
			seen.Store(c, true)
			runtime.Gosched()
		})
	}
	workers.Wait()
	made := 0
	for range seen.Range {
		made++
	}
	if made != len(enc.idle) || made > cap(enc.lent) {
		t.Errorf("%d counters were made, and %d kept", made, len(enc.idle))
	}
}
