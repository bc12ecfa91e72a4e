package runner_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	cb "contextbench"
	"contextbench/prompt"
	"contextbench/system"
)

// An oddServer has a token for each word, and caches in a way that its model's name and its protocol do not suggest.
type oddServer struct {
	model  string
	api    prompt.API
	block  int  // 0 caches whole messages
	writes bool // it bills them
	lists  bool // its usage has their field even where that is 0
	warm   bool // a warm rerun shows enough of all this

	mu     sync.Mutex
	cached map[string]bool
	clock  time.Time
	ledger float64
}

func (s *oddServer) reply(r cb.Request) (cb.Reply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var words []string
	var usage cb.Usage
	keep := func() {
		if key := strings.Join(words, " "); s.cached[key] {
			usage.CacheReadTokens = len(words)
		} else if s.cached[key] = true; s.writes {
			usage.CacheWriteTokens = len(words) - usage.CacheReadTokens
		}
	}
	for _, m := range r.Messages() {
		for word := range strings.FieldsSeq(m.Role + " " + m.Text()) {
			if words = append(words, word); s.block > 0 && len(words)%s.block == 0 {
				keep()
			}
		}
		if s.block == 0 {
			keep()
		}
	}
	usage.PromptTokens, s.clock = len(words), s.clock.Add(time.Second)
	s.ledger += (float64(len(words)) - 0.9*float64(usage.CacheReadTokens) + 0.25*float64(usage.CacheWriteTokens)) / 1e6
	return cb.Reply{Text: "ok", Usage: &usage, Receipt: cb.Receipt{Time: s.clock, Writes: s.lists || usage.CacheWriteTokens > 0}}, nil
}

// run empties the cache, and returns a run of systems that all pass their requests through.
func (s *oddServer) run(t *testing.T, data cb.Dataset, names ...string) cb.Run {
	s.cached, s.ledger, s.clock = map[string]bool{}, 0, time.Now()
	run := newRun(data)
	for _, name := range names {
		run.Systems = append(run.Systems, &stub{profile: cb.Profile{Name: name, Kind: cb.KindDirect, Model: s.model, API: s.api}, reply: s.reply})
	}
	run.Prices, run.ContextAs = cb.ListPrices(), cb.AsUser
	if err := run.Prices.Set(s.model, "1,5,0.1,1.25"); err != nil {
		t.Fatal(err)
	}
	return run
}

func sharedDocuments() cb.Dataset {
	random := rand.New(rand.NewPCG(3, 14))
	documents, examples := []string{prose(random, 1500), prose(random, 2100)}, make([]cb.Example, 6)
	for i := range examples {
		examples[i] = cb.Example{Context: documents[i%2], Question: fmt.Sprint("Where is crate ", i, "?"), Answers: []string{"ok"}}
	}
	return cb.NewDataset("documents", examples...)
}

func markedConversations() cb.Dataset {
	random := rand.New(rand.NewPCG(4, 14))
	examples := make([]cb.Example, 2)
	for i := range examples {
		first, err := prompt.ParseMessage(fmt.Sprintf(
			`{"role":"user","content":[{"type":"text","text":%q,"cache_control":{"type":"ephemeral"}}]}`, prose(random, 1500)))
		if err != nil {
			panic(err)
		}
		examples[i] = cb.Example{Messages: []cb.Message{first}, Turns: []string{prose(random, 100), prose(random, 100)}}
	}
	return cb.NewDataset("conversations", examples...)
}

func TestAServersUsageOutweighsItsName(t *testing.T) {
	for name, c := range map[string]struct {
		server *oddServer
		data   cb.Dataset
	}{
		"writes that are always 0":     {&oddServer{model: "claude-haiku-4-5", block: 128, lists: true}, sharedDocuments()},
		"any prefix under a new name":  {&oddServer{model: "gpt-6-luna", block: 128, lists: true}, sharedDocuments()},
		"blocks billed as written":     {&oddServer{model: "gpt-6-luna", block: 128, writes: true, lists: true, warm: true}, sharedDocuments()},
		"any prefix on Messages":       {&oddServer{model: "claude-haiku-4-5", api: prompt.Messages, block: 16, warm: true}, sharedDocuments()},
		"whole messages":               {&oddServer{model: "llama", warm: true}, sharedDocuments()},
		"a gateway that leaves out 0s": {&oddServer{model: "claude-sonnet-4-6", writes: true, warm: true}, markedConversations()},
	} {
		t.Run(name, func(t *testing.T) {
			alone := evaluate(t, c.server.run(t, c.data, "a")).Summary["a"].Get("cost_usd")
			near(t, "alone", alone, c.server.ledger, 1e-9)
			run := c.server.run(t, c.data, "a", "b", "c")
			for name, figures := range evaluate(t, run).Summary {
				near(t, name, figures.Get("cost_usd"), alone, 1e-9)
			}
			if c.server.warm {
				near(t, "warm", evaluate(t, run).Summary["a"].Get("cost_usd"), alone, 0.02)
			}
		})
	}
}

func TestAPauseBetweenEqualPromptsFavoursNeither(t *testing.T) {
	server, data := &oddServer{model: "claude-sonnet-4-6", writes: true, lists: true}, markedConversations()
	run, asked := server.run(t, data, "a", "b"), 0
	run.Systems[1].(*stub).reply = func(r cb.Request) (cb.Reply, error) {
		if asked++; asked == 2 {
			server.cached, server.clock = map[string]bool{}, server.clock.Add(time.Hour)
		}
		return server.reply(r)
	}
	summary := evaluate(t, run).Summary
	near(t, "b", summary["b"].Get("cost_usd"), summary["a"].Get("cost_usd"), 1e-9)
}

func TestAnothersShortReadIsNoErrorOfOurCount(t *testing.T) {
	random, server := rand.New(rand.NewPCG(5, 14)), &oddServer{model: "llama", block: 16}
	examples := make([]cb.Example, 4)
	for i := range examples {
		examples[i] = cb.Example{Context: prose(random, 1500), Question: "Where?", Answers: []string{"ok"}}
	}
	data, instructions := cb.NewDataset("documents", examples...), prose(random, 1500)
	run := server.run(t, data, "a")
	run.SystemPrompt = instructions
	alone := evaluate(t, run).Summary["a"].Get("cost_usd")

	run = server.run(t, data, "a")
	run.SystemPrompt = instructions
	run.Systems = append(run.Systems, system.NewReducer(system.Reduction{Method: "truncate", Keep: 0.15}, run.Systems[0]))
	near(t, "beside a reducer", evaluate(t, run).Summary["a"].Get("cost_usd"), alone, 0.01)
}

func TestAProxyThatBreaksTheCacheIsNotBilledAsTheBaseline(t *testing.T) {
	for _, kind := range []cb.Kind{cb.KindProxy, cb.KindMetered} {
		server, data := &oddServer{model: "claude-sonnet-4-6", writes: true, lists: true}, markedConversations()
		alone := evaluate(t, server.run(t, data, "a")).Summary["a"].Get("cost_usd")
		run, paid := server.run(t, data, "a", "unmarking"), 0.0
		proxy := run.Systems[1].(*stub)
		proxy.profile.Kind, proxy.reply = kind, func(r cb.Request) (cb.Reply, error) {
			reply, call := cb.Reply{Text: "ok", Usage: new(cb.Usage), Receipt: cb.Receipt{Writes: true}}, cb.Call{}
			for _, m := range r.Messages() {
				reply.Usage.PromptTokens += 1 + len(strings.Fields(m.Text()))
				call.Messages = append(call.Messages, prompt.NewMessage(m.Role, m.Text()))
			}
			if paid += float64(reply.Usage.PromptTokens) / 1e6; kind == cb.KindMetered {
				call.Usage, call.Receipt = reply.Usage, reply.Receipt
				reply.Forwarded = []cb.Call{call}
			}
			return reply, nil
		}
		for range 2 { // cold, then warm
			paid = 0
			summary := evaluate(t, run).Summary
			near(t, "the baseline", summary["a"].Get("cost_usd"), alone, 0.01)
			near(t, string(kind), summary["unmarking"].Get("cost_usd"), paid, 1e-9)
		}
	}
}
