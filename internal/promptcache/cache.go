package promptcache

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"contextbench/prompt"
)

// generation bounds the entries that are kept: those of at least the last 25 MB of new text, in about 12 MB.
const generation = 1 << 17

// A Cache is the prompt cache as one caller alone would have filled it. The zero value is cold, and it is safe for
// concurrent use.
type Cache struct {
	mu            sync.Mutex
	recent, older map[uint64]entry // when recent is full it becomes older
	folded        int              // the prefixes that are folded into entries of recent
}

// An entry stands for a prefix.
type entry struct {
	expires int64 // in Unix seconds
	life    int32 // in seconds, from each use
	// size is the provider's tokens in the prefix, and doubt is by how much that may be too low.
	size, doubt int32
	// last is set if every prompt that had the prefix ended there.
	last bool
	// longer are the later cuts of a text that has come only once, as most do. They get entries when this one is found.
	longer *[]cut
}

// A cut is a prefix that is folded into the entry of a shorter one, and has that one's lifetime.
type cut struct {
	sum         uint64
	size, doubt int32
}

// A Call is one prompt on its way to a model.
type Call struct {
	Model  string
	Prompt prompt.Prompt
	Rules  Rules
	// Time is when it began. Entries do not expire where that is unknown.
	Time time.Time
	// Tokens is the provider's count of the prompt. Hidden of them come before anything that the prompt shows.
	Tokens, Hidden int
	// Cached is the provider's count up to the last breakpoint, if it said: its reads and writes together.
	Cached int
	// Output is the tokens of the reply, which some servers keep with the prompt.
	Output int
	// Warm is the tokens at the front that are taken to be cached already.
	Warm int
	// Lost is the share of a hit that is taken to be gone.
	Lost float64
	// Fitted is set if Lost comes from a real bill, which then shows whether an image broke the cache.
	Fitted bool
}

// kept returns how much of a hit the call reads.
func (c Call) kept(hit int) int { return max(int(float64(hit)*(1-c.Lost)), c.Warm) }

// A Split says what the cache does with a call's tokens. The rest of them are plain input.
type Split struct {
	Read, Write int
	// LongWrite is the part of Write that is kept for an hour or more.
	LongWrite int
	// Whole is what Read would be if only whole parts were cached.
	Whole int
	// Doubt is by how much Read may be off. It is next to nothing where the provider has counted that very prefix.
	Doubt int
	// Sum is equal for calls that the cache cannot tell apart.
	Sum uint64
	// Shared stands for the longest prefix that an earlier call had, even if that has expired.
	Shared uint64
	// next are two longer ones: up to the next cut, and to the end of that part. Another cache may have the first folded
	// into head, the part's first cut.
	next [2]uint64
	head uint64
}

// Extends reports whether c is known to have more of a prompt than the cache that gave its split.
func (c *Cache) Extends(split Split) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	use{Cache: c}.find(split.head) // to unfold it
	return slices.ContainsFunc(split.next[:], func(sum uint64) bool {
		_, had := use{Cache: c}.find(sum)
		return had
	})
}

// Use returns what the call reads and writes, and leaves its entries in the cache.
func (c *Cache) Use(call Call) Split {
	blocks := layOut(call)
	u := use{Cache: c, Call: call, blocks: blocks, count: blocks[len(blocks)-1].tokens + prompt.Framing}
	var split Split
	if call.Rules.Scheme == AnyPrefix {
		split = u.anyPrefix()
	} else {
		split = u.atBreakpoints()
	}
	split.Sum = blocks[len(blocks)-1].sum
	for _, b := range blocks {
		split.Sum = 31*split.Sum + uint64(b.mark)
	}
	split.Sum = settings(call.Prompt, split.Sum, "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention")
	return split
}

type use struct {
	*Cache
	Call
	blocks []block
	count  int // ours, of the whole prompt
}

// framingDoubt allows for the tokens that a chat template puts around a message.
const framingDoubt = 24

// measure turns our count of a prefix into the provider's. That is in doubt as far as the tokenizers can differ
// between the prefix and the nearer end of the prompt.
func (u use) measure(count int) entry {
	scale := float64(u.Tokens-u.Hidden) / float64(u.count)
	size := math.Round(scale * float64(count))
	doubt := framingDoubt + min(size, scale*float64(u.count-count))/5
	return entry{size: int32(u.Hidden) + int32(size), doubt: int32(doubt)}
}

// find returns the entry of a prefix, and whether it is alive. The entry is zero if there is none.
func (u use) find(sum uint64) (entry, bool) {
	home := u.recent
	e, recent := home[sum]
	if !recent {
		home = u.older
		e = home[sum]
	}
	if longer := e.longer; longer != nil {
		for _, c := range *longer {
			home[c.sum] = entry{expires: e.expires, life: e.life, size: c.size, doubt: c.doubt}
		}
		if e.longer = nil; recent {
			u.folded -= len(*longer)
		}
		home[sum] = e
	}
	return e, e != entry{} && (u.Time.IsZero() || u.Time.Unix() <= e.expires)
}

// keep writes or renews an entry.
func (u use) keep(sum uint64, e entry, life time.Duration) {
	if u.recent == nil || len(u.recent)+u.folded >= generation {
		u.recent, u.older, u.folded = map[uint64]entry{}, u.recent, 0
	}
	if e.life, e.expires = int32(life.Seconds()), math.MaxInt64; life > 0 && !u.Time.IsZero() {
		e.expires = u.Time.Add(life).Unix()
	}
	u.recent[sum] = e
}

// fold adds cuts to the entry that was kept last, which is that of sum.
func (u use) fold(sum uint64, longer []cut) {
	if len(longer) > 0 {
		e := u.recent[sum]
		e.longer = &longer
		u.recent[sum], u.folded = e, u.folded+len(longer)
	}
}

func (u use) anyPrefix() (split Split) {
	u.mu.Lock()
	defer u.mu.Unlock()
	var hit entry
	cold := len(u.recent) == 0
	// visit renews a prefix, with the surest of the sizes that the calls have given it. The longest that is
	// found is the hit, even if a shorter one seems stale: conversations that share it may come out of the order of time.
	visit := func(sum uint64, own entry) (found, first bool) {
		known, found := u.find(sum)
		if first = known == (entry{}); !first {
			split.Shared, split.next = sum, [2]uint64{}
		}
		if found && known.doubt < own.doubt {
			own.size, own.doubt = known.size, known.doubt
		}
		own.last = own.last && (!found || known.last)
		if u.keep(sum, own, u.Rules.Lifetime); found {
			hit, hit.last = own, known.last
		}
		return found, first
	}
	before := 0
	for i, b := range u.blocks {
		end := u.measure(b.tokens)
		if i == len(u.blocks)-1 {
			end.doubt, end.last = end.doubt+int32(u.Output), true
		}
		if b.tokens == 0 {
			continue
		}
		if found, _ := visit(b.sum, end); found {
			split.Whole = int(hit.size)
		} else {
			var fresh uint64 // a prefix that is new, and that every later cut is reached through
			var longer []cut
			for at, sum := range b.cuts() {
				if at == coarse && split.next[1] == 0 {
					split.head = sum
				}
				own := u.measure(before + (b.tokens-before)*at/len(b.text)) // a part's tokens are taken to be spread evenly
				if longer != nil {
					longer = append(longer, cut{sum, own.size, own.doubt})
				} else if _, first := visit(sum, own); first {
					if split.next[0] = cmp.Or(split.next[0], sum); at%coarse == 0 {
						fresh, longer = sum, make([]cut, 0, (len(b.text)-at)/coarse+(ending+coarse)/fine)
					}
				}
			}
			u.fold(fresh, longer)
			split.next[1] = cmp.Or(split.next[1], b.sum)
		}
		before = b.tokens
	}
	split.Read, split.Doubt = u.Rules.Round(min(u.kept(int(hit.size)), u.Tokens)), max(int(hit.doubt), framingDoubt)
	if split.Whole = min(split.Whole, split.Read); !hit.last { // an earlier prompt may be the same up to the next cut
		split.Doubt += coarse / 3
	}
	if cold { // there is no earlier prompt that we could have miscounted
		split.Doubt = 0
	}
	return split
}

func (u use) atBreakpoints() (split Split) {
	writes, reads := breakpoints(u.blocks, u.Rules.Scheme, u.Prompt)
	if len(writes) > 0 && u.Cached > u.Tokens-framingDoubt {
		// A gateway may set a mark of its own: all was cached, though our last breakpoint is well before the end.
		if e := u.measure(u.blocks[writes[len(writes)-1]].tokens); u.Cached > int(e.size+e.doubt) {
			u.blocks[len(u.blocks)-1].mark = prompt.ShortMark
			writes, reads = breakpoints(u.blocks, u.Rules.Scheme, u.Prompt)
		}
	}
	slices.Sort(reads)
	u.mu.Lock()
	defer u.mu.Unlock()
	hit := -1
	for _, i := range slices.Backward(reads) {
		e, found := u.find(u.blocks[i].sum)
		if e != (entry{}) {
			split.Shared = cmp.Or(split.Shared, u.blocks[i].sum)
		}
		if found {
			hit, split.Read, split.Doubt = i, int(e.size), int(e.doubt)
			u.keep(u.blocks[i].sum, e, time.Duration(e.life)*time.Second)
			break
		}
	}
	cached, long := split.Read, 0
	for n, i := range writes {
		b := u.blocks[i]
		e, life := u.measure(b.tokens), u.Rules.Lifetime
		if n == len(writes)-1 && u.Cached > 0 {
			e = entry{size: int32(u.Cached)}
		} else if known, _ := u.find(b.sum); known != (entry{}) && known.doubt < e.doubt { // an earlier call sized it more surely
			e.size, e.doubt = known.size, known.doubt
		}
		if i == hit || int(e.size) < u.Rules.MinTokens {
			continue
		}
		if cached = max(cached, int(e.size)); b.mark == prompt.LongMark {
			life = time.Hour
		}
		if life >= time.Hour {
			long = int(e.size)
		}
		u.keep(b.sum, e, life)
	}
	cached = min(cached, u.Tokens)
	split.Read = min(u.kept(split.Read), cached)
	split.Whole = split.Read
	split.Write, split.LongWrite = cached-split.Read, max(min(long, cached)-split.Read, 0)
	return split
}
