package promptcache

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/prompt"
)

const claude, oldGPT, newGPT = "claude-sonnet-4-6", "gpt-4o", "gpt-5.6"

// A caller sends prompts to one cache, on a clock of its own.
type caller struct {
	Cache
	builder       history.Builder
	model, params string
	now           time.Time
}

func newCaller(model string) *caller {
	return &caller{model: model, now: time.Date(2026, 1, 20, 0, 0, 0, 0, time.UTC)}
}

func (c *caller) after(d time.Duration) *caller {
	c.now = c.now.Add(d)
	return c
}

func (c *caller) send(messages ...prompt.Message) Split {
	p := prompt.Prompt{API: prompt.Responses, Messages: messages, Params: []byte(c.params)}
	if strings.HasPrefix(c.model, "claude") {
		p.API = prompt.Messages
	}
	chain := c.builder.Build(c.model, new(core.NewCall(p)))
	split := c.Use(Call{Model: c.model, Prompt: chain, Rules: For(c.model, chain), Time: c.now, Tokens: p.Count(c.model)})
	return Split{Read: split.Read, Write: split.Write, LongWrite: split.LongWrite}
}

// size is the tokens of a prefix.
func size(messages ...prompt.Message) int {
	return prompt.Prompt{Messages: messages}.Count("") - prompt.Framing
}

func says(role, word string, tokens int) prompt.Message {
	return prompt.NewMessage(role, strings.Repeat(" "+word, tokens))
}

// turns returns n messages of one block, each long enough to be cached.
func turns(n int) (messages []prompt.Message) {
	for i := range n {
		messages = append(messages, prompt.NewMessage("user", fmt.Sprint(i, strings.Repeat(" word", 1100))))
	}
	return messages
}

// marked returns messages with a mark on the last part of some, which are counted from 1.
func marked(messages []prompt.Message, mark prompt.Mark, at ...int) []prompt.Message {
	messages = slices.Clone(messages)
	for _, n := range at {
		parts := slices.Clone(messages[n-1].Parts)
		parts[len(parts)-1] = parts[len(parts)-1].WithMark(mark)
		messages[n-1].Parts = parts
	}
	return messages
}

func expect(t *testing.T, why string, got, want Split) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", why, got, want)
	}
}

func TestMarksLookBackTwentyBlocks(t *testing.T) {
	all := turns(35)
	for _, test := range []struct{ entry, mark, read int }{{10, 15, 10}, {15, 34, 15}, {15, 35, 0}, {15, 10, 0}} {
		c := newCaller(claude)
		c.send(marked(all, prompt.ShortMark, test.entry)...)
		read := size(all[:test.read]...)
		expect(t, fmt.Sprint(test), c.send(marked(all, prompt.ShortMark, test.mark)...), Split{Read: read, Write: size(all[:test.mark]...) - read})
	}
}

func TestARunOfCallsOrResultsIsOnePosition(t *testing.T) {
	c, history := newCaller(claude), turns(1)
	c.send(marked(history, prompt.ShortMark, 1)...)
	var calls []prompt.ToolCall
	var results []prompt.Message
	for i := range 30 {
		calls, results = append(calls, prompt.ToolCall{ID: fmt.Sprint(i)}), append(results, prompt.NewResult(fmt.Sprint(i), "ok"))
	}
	p, _ := prompt.Prompt{Messages: slices.Concat(history, []prompt.Message{prompt.NewReply("", calls...)}, results)}.In(prompt.Messages)
	if got := c.send(marked(p.Messages, prompt.ShortMark, 3)...); got.Read != size(history...) {
		t.Errorf("got %+v", got)
	}
}

func TestMarksAndMinimums(t *testing.T) {
	for model, least := range map[string]int{"claude-opus-5": 512, claude: 1024, "claude-opus-4-7": 2048, "claude-haiku-4-5-20251001": 4096} {
		c, framing := newCaller(model), size(says("user", "a", 0))
		short, enough := []prompt.Message{says("user", "a", least-framing-1)}, []prompt.Message{says("user", "a", least-framing)}
		expect(t, model+", too short", c.send(marked(short, prompt.ShortMark, 1)...), Split{})
		expect(t, model+", unmarked", c.send(enough...), Split{})
		expect(t, model+", marked", c.send(marked(enough, prompt.ShortMark, 1)...), Split{Write: least})
		expect(t, model+", unmarked again", c.send(enough...), Split{})
		c.params = `{"cache_control":{"type":"ephemeral"}}`
		expect(t, model+", marked at the top level", c.send(enough...), Split{Read: least})
	}
}

func TestLifetimesOfMarks(t *testing.T) {
	c, all := newCaller(claude), turns(4)
	a, b, end := size(all[:1]...), size(all[:2]...), size(all[:3]...)
	mixed := marked(marked(all, prompt.LongMark, 2), prompt.ShortMark, 3)
	c.send(marked(all, prompt.ShortMark, 1)...)
	expect(t, "read, then an hour, then five minutes", c.send(mixed...), Split{Read: a, Write: end - a, LongWrite: b - a})
	expect(t, "in time", c.after(4*time.Minute).send(mixed...), Split{Read: end})
	expect(t, "renewed by the read", c.after(4*time.Minute).send(mixed...), Split{Read: end})
	expect(t, "only the hour is left", c.after(6*time.Minute).send(mixed...), Split{Read: b, Write: end - b})
	expect(t, "nothing is left", c.after(61*time.Minute).send(mixed...), Split{Write: end, LongWrite: b})
}

func TestSettingsArePartOfTheKey(t *testing.T) {
	messages := marked([]prompt.Message{says("system", "a", 1100), says("user", "b", 100)}, prompt.ShortMark, 1, 2)
	for params, read := range map[string]int{
		`{"temperature":1}`: size(messages...), `{"tool_choice":{"type":"any"}}`: size(messages[0]),
		`{"thinking":{"type":"adaptive"}}`: size(messages[0]), `{"speed":"fast"}`: 0,
	} {
		c := newCaller(claude)
		c.send(messages...)
		c.params = params
		expect(t, params, c.send(messages...), Split{Read: read, Write: size(messages...) - read})
		c.model = "claude-sonnet-4-5"
		expect(t, "another model", c.send(messages...), Split{Write: size(messages...)})
	}
}

func TestNewGPTsCacheAtTheEndsOfTurns(t *testing.T) {
	c, all := newCaller(newGPT), turns(23)
	first := size(all[0])
	expect(t, "first", c.send(all[0], says("assistant", "a", 50)), Split{Write: first})
	longer := all[0].WithText(all[0].Text() + " more")
	expect(t, "shared up to the middle of a message", c.send(longer), Split{Write: size(longer)})
	expect(t, "21 ends later", c.send(all[:22]...), Split{Write: size(all[:22]...)})
	expect(t, "20 ends later", c.send(all[:21]...), Split{Read: first, Write: size(all[:21]...) - first})
	expect(t, "expired", c.after(31*time.Minute).send(all[0]), Split{Write: first})
	c.params = `{"prompt_cache_options":{"mode":"explicit"}}`
	expect(t, "explicit, without marks", c.send(all[0]), Split{})
	c.params = `{"prompt_cache_options":{"ttl":"12h"}}`
	expect(t, "for half a day", c.send(all[1]), Split{Write: first, LongWrite: first})
	expect(t, "within it", c.after(11*time.Hour).send(all[1]), Split{Read: first})
}

func TestOlderGPTsCacheAnyPrefixForFree(t *testing.T) {
	c, long := newCaller(oldGPT), says("system", "one", 2100)
	changed := func(at int) prompt.Message { return long.WithText(long.Text()[:4*at] + "!" + long.Text()) }
	expect(t, "first", c.send(long), Split{})
	expect(t, "again, in steps of 128", c.send(long, says("user", "a", 500)), Split{Read: 2048})
	expect(t, "changed late", c.send(changed(1600)), Split{Read: 1536})
	expect(t, "changed under the minimum", c.send(changed(1000)), Split{})
	expect(t, "expired", c.after(31*time.Minute).send(long), Split{})
}

func TestAnOlderConversationDoesNotAgeANewerOne(t *testing.T) {
	const week = 7 * 24 * time.Hour
	c, shared, own := newCaller(oldGPT), says("system", "one", 1100), says("user", "two", 1000)
	c.send(shared, own)
	c.after(-week).send(shared, says("user", "three", 10))
	expect(t, "the next step", c.after(week).send(shared, own, says("user", "four", 500)), Split{Read: 2048})
}

func TestPrefixesOfATextThatCameOnceKeepTheirOwnLifetimes(t *testing.T) {
	c, long := newCaller(oldGPT), says("system", "one", 4000)
	changed := func(at int) prompt.Message { return long.WithText(long.Text()[:4*at] + "!" + long.Text()) }
	c.send(long)
	expect(t, "the first half", c.after(20*time.Minute).send(changed(2100)), Split{Read: 2048})
	expect(t, "only that was renewed", c.after(20*time.Minute).send(changed(3500)), Split{Read: 2048})
}

func TestTheOldestEntriesAreForgotten(t *testing.T) {
	u := new(Cache)
	for sum := range uint64(3 * generation) {
		u.put(sum, entry{size: 1})
	}
	first, recent := u.find(0) != entry{}, u.find(2*generation-1) != entry{}
	if held := len(u.recent) + len(u.older); held > 2*generation || first || !recent {
		t.Errorf("holds %d entries, or the wrong ones", held)
	}
}

// A server such as llama.cpp may hold a short prompt from an earlier run, and doubt must not make that read a caller's own.
func TestAColdCacheHasNoDoubt(t *testing.T) {
	var cache Cache
	call := Call{Prompt: new(history.Builder).Build("", &core.Call{Messages: []prompt.Message{says("user", "word", 70)}}), Tokens: 83}
	if first := cache.Use(call); first.Read+first.Doubt != 0 {
		t.Errorf("the first call may have read %d tokens", first.Read+first.Doubt)
	}
	if second := cache.Use(call); second.Read == 0 || second.Doubt == 0 {
		t.Errorf("the second call has %+v", second)
	}
}
