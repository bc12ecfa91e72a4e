package transcript

import (
	"cmp"
	"slices"

	"github.com/segmentio/encoding/json"
	"github.com/zeebo/xxh3"

	"contextbench/internal/wire"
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

func sumOfPrompt(request wire.Request) uint64 {
	sum := xxh3.HashString(request.Model)
	for _, m := range request.Messages {
		for _, part := range m.Parts {
			sum = 31*sum + part.Sum()
		}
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
