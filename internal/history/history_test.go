package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"contextbench/core"
	"contextbench/prompt"
)

func randomMessage(random *rand.Rand) prompt.Message {
	text, id := fmt.Sprintf(`"text %d"`, random.IntN(5)), fmt.Sprintf(`"call%d"`, random.IntN(4))
	forms := []string{
		`{"role":"system","content":` + text + `}`,
		`{"role":"user","content":[{"type":"text","text":` + text + `,"cache_control":{"type":"ephemeral"}},{"type":"text","text":""}]}`,
		`{"role":"user","content":[{"type":"image","source":{"data":` + text + `}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":` + id + `,"content":` + text + `}]}`,
		`{"role":"assistant","content":[{"type":"tool_use","id":` + id + `,"name":"read","input":{}},{"type":"thinking","thinking":"","signature":"s"}]}`,
		`{"role":"assistant","content":[]}`,
	}
	m, err := prompt.ParseMessage(forms[random.IntN(len(forms))])
	if err != nil {
		panic(err)
	}
	return m
}

// A builder that has seen other branches must say what a walk over the whole prompt does.
func TestAChainAgreesWithItsMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 23))
	for range 200 {
		var builder Builder
		var messages []prompt.Message
		last := new(Builder).Build("", new(core.Call))
		for range 30 {
			if random.IntN(4) == 0 {
				messages = slices.Clone(messages[:random.IntN(len(messages)+1)])
			}
			messages = append(messages, randomMessage(random))
			call := core.Call{API: prompt.Messages, Messages: messages, Mark: prompt.Mark(random.IntN(3))}
			p, flat := builder.Build("", &call), call.Prompt()
			fresh := new(Builder).Build("", new(core.NewCall(flat)))
			marks := func(p *Prompt) (all string) {
				for _, mark := range p.Marks {
					all += fmt.Sprint(mark.Node.Depth, ":", mark.Mark, " ")
				}
				return all
			}
			if p.Count() != flat.Count("") || !maps.Equal(p.Last.Blobs(), flat.Blobs()) || marks(p) != marks(fresh) ||
				p.Last.Key != fresh.Last.Key || p.Last.Said != fresh.Last.Said {
				t.Fatalf("%+v with the marks %s, want %+v with %s", p.Last.Totals, marks(p), fresh.Last.Totals, marks(fresh))
			}
			a, b, common := last.Last.After(0), p.Last.After(0), 0
			for common < min(len(a), len(b)) && a[common].Key == b[common].Key {
				common++
			}
			if got := Common(last.Last, p.Last).Depth; got != common {
				t.Fatalf("%d nodes in common, want %d", got, common)
			}
			for _, pair := range [][2]*Prompt{{p, last}, {last, p}} {
				had, adds := pair[1].Last.Blobs(), false
				for blob, n := range pair[0].Last.Blobs() {
					adds = adds || n > had[blob]
				}
				if AddsBlobs(pair[0], pair[1], "") != adds {
					t.Fatalf("AddsBlobs(%v, %v) is not %v", pair[0].Last.Blobs(), had, adds)
				}
			}
			last = p
		}
	}
}

func BenchmarkStep(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	messages := make([]prompt.Message, 100_000)
	for i := range messages {
		messages[i] = randomMessage(random)
	}
	var builder Builder
	for i := 0; b.Loop(); i++ {
		builder.Build("", &core.Call{API: prompt.Messages, Messages: messages[:i%len(messages)], Mark: prompt.ShortMark})
	}
}
