package transcript

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
	"github.com/zeebo/xxh3"

	"contextbench/core"
)

// A run is calls that another file may hold too. A call with a time or an id is a run by itself. Other calls can be
// alike by chance, so a whole file or trajectory of them is one run, which is a copy only if another begins with it.
type run struct {
	file int
	// sums has for each entry a hash of the run so far.
	sums []uint64
	copy bool
}

// newRun begins a run of the file that is being read.
func (r *reader) newRun() *run {
	r.runs = append(r.runs, &run{file: r.files})
	return r.runs[len(r.runs)-1]
}

// add appends an entry, which its facts tell from all others.
func (u *run) add(facts ...any) *run {
	var sum uint64
	if n := len(u.sums); n > 0 {
		sum = u.sums[n-1]
	}
	text, _ := json.Marshal(facts) // they are plain data
	u.sums = append(u.sums, xxh3.HashSeed(text, sum))
	return u
}

func (u *run) isCopy() bool { return u != nil && u.copy }

// sumOf is a hash of an object's members, in whatever order.
func sumOf(o object) (sum uint64) {
	for name, value := range o {
		sum += xxh3.HashStringSeed(value.Raw, xxh3.HashString(name))
	}
	return sum
}

// dropCopies keeps each run as often as any one file has it: what a file has twice was sent twice.
func (r *reader) dropCopies() {
	type inFile struct {
		file int
		sum  uint64
	}
	kept, met := map[uint64]int{}, map[inFile]int{}
	slices.SortStableFunc(r.runs, func(a, b *run) int { return cmp.Compare(len(b.sums), len(a.sums)) })
	for _, u := range r.runs {
		for _, sum := range u.sums {
			u.copy = met[inFile{u.file, sum}] < kept[sum] // the last sum decides
			met[inFile{u.file, sum}]++
		}
		for i := 0; !u.copy && i < len(u.sums); i++ {
			kept[u.sums[i]]++
		}
	}
	r.requests = slices.DeleteFunc(r.requests, func(q request) bool { return q.run.isCopy() })
	r.Skipped = slices.DeleteFunc(r.Skipped, func(s Skip) bool { return s.run.isCopy() })
	r.Conversations = slices.DeleteFunc(r.Conversations, func(c *Conversation) bool { return c.run.isCopy() })
	r.runs, r.run = nil, nil
}

// dropRepeats keeps a call once where logs of several formats hold it, as the folder of a benchmark's trial does, or a
// gateway's log beside an agent's. Such logs share no id of a call. So calls count as one if their prompts have the same
// size, their replies have a tool call or their first words in common, and they were made at about the same time.
// Two requests that were both logged as they were sent must also have the same prompt.
func (l *Log) dropRepeats() {
	formats := map[string][]*step{}
	for _, c := range l.Conversations {
		for i := range c.steps {
			format := c.steps[i].format
			if c.Streamed {
				format = streamFormat
			}
			formats[format] = append(formats[format], &c.steps[i])
		}
	}
	names := slices.SortedFunc(maps.Keys(formats), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
	if len(names) < 2 || rank(names[0]) == agentsOwn && rank(names[len(names)-1]) == agentsOwn {
		return // no agent logs another's calls
	}
	kept, repeats, billed := map[callTrait][]*step{}, map[*step]bool{}, map[core.Usage][]time.Time{}
	for _, name := range names {
		added, matched := map[callTrait][]*step{}, map[*step]bool{}
		for _, s := range formats[name] {
			reply := l.reply(*s)
			traits := traitsOf(reply)
			for _, trait := range traits {
				i := slices.IndexFunc(kept[trait], func(other *step) bool {
					samePrompt := rank(name) != asSent || l.nodes[s.history].sum == l.nodes[other.history].sum
					return !matched[other] && samePrompt && near(s.time, other.time)
				})
				if i >= 0 && !repeats[s] {
					repeats[s], matched[kept[trait][i]] = true, true
				}
			}
			for i := 0; i < len(traits) && !repeats[s]; i++ {
				added[traits[i]], billed[*reply.Usage] = append(added[traits[i]], s), append(billed[*reply.Usage], s.time)
			}
		}
		for trait, steps := range added {
			kept[trait] = append(kept[trait], steps...)
		}
	}
	for _, c := range l.Conversations {
		var steps []step
		for i, s := range c.steps {
			if !repeats[&c.steps[i]] {
				steps = append(steps, s)
			}
		}
		c.steps = steps
	}
	l.Skipped = slices.DeleteFunc(l.Skipped, func(s Skip) bool {
		return s.Usage != nil && slices.ContainsFunc(billed[*s.Usage], func(t time.Time) bool { return near(t, s.Receipt.Time) })
	})
}

const streamFormat = "stream-json"

// Of the formats that hold a call, the one with the lowest rank tells the most.
const (
	asSent = iota
	agentsOwn
	converted
	printed
)

func rank(format string) int {
	switch format {
	case "recording", "request", "LiteLLM", "": // the requests of batches have no format
		return asSent
	case "ATIF":
		return converted
	case streamFormat:
		return printed
	}
	return agentsOwn
}

// near reports whether two times may be of one call: a log may have its start or its end, or no time at all.
func near(a, b time.Time) bool { return a.IsZero() || b.IsZero() || a.Sub(b).Abs() < 15*time.Minute }

// A callTrait is something that all formats keep of a call.
type callTrait struct {
	promptTokens int
	reply        uint64
}

func traitsOf(reply *core.Reply) (traits []callTrait) {
	const opening = 12 // words
	if reply == nil || !reply.Usage.Known() {
		return nil
	}
	add := func(text string) { traits = append(traits, callTrait{reply.Usage.PromptTokens, xxh3.HashString(text)}) }
	if len(reply.ToolCalls) > 0 {
		id, _, _ := strings.Cut(reply.ToolCalls[0].ID, "|") // pi adds the id of the item
		add(id)
	}
	if words := strings.Fields(reply.Text); len(words) > 0 || len(traits) == 0 {
		add(strings.Join(words[:min(len(words), opening)], " "))
	}
	return traits
}
