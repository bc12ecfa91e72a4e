package promptcache

import (
	"math"
	"slices"
	"sync"
	"time"

	"contextbench/internal/history"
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

	// latest is the last prompt under [AnyPrefix]. All of its prefixes were renewed at latestUse, but their entries are
	// told only when a prompt leaves them. So a step takes time only for what it adds.
	latest    layout
	latestUse entry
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
	key         uint64
	size, doubt int32
}

// A Call is one prompt on its way to a model.
type Call struct {
	Model  string
	Prompt *history.Prompt
	Rules  Rules
	// Time is when it began. Entries do not expire where that is unknown.
	Time time.Time
	// Tokens is the provider's count of the prompt. Hidden of them come before anything that the prompt shows.
	Tokens, Hidden int
	// Added of them are not shown either, and are spread evenly over the model's turns.
	Added int
	// Cached is the provider's count up to the last breakpoint, if it said: its reads and writes together.
	Cached int
	// Output is the tokens of the reply, which some servers keep with the prompt.
	Output int
	Evidence
}

// Evidence is what a log shows of the real cache at one call. The zero value leaves all to the rules.
type Evidence struct {
	// Warm is the tokens at the front that were cached already, by calls that we do not simulate.
	Warm int
	// Lost is the share of a hit that was gone. It is negative where there was more.
	Lost float64
	// KeptSince keeps alive every entry that was used at that time or later.
	KeptSince time.Time
	// IgnoreImages is set if the log itself shows whether a first image broke the cache.
	IgnoreImages bool
}

// read returns how much of a hit was there to be read.
func (e Evidence) read(hit int) int { return int(math.Round(float64(hit) * (1 - e.Lost))) }

// A Split says what the cache does with a call's tokens. The rest of them are plain input.
type Split struct {
	Read, Write int
	// LongWrite is the part of Write that is kept for an hour or more.
	LongWrite int
	// Whole is what Read would be if only whole parts were cached.
	Whole int
	// Doubt is by how much Read may be off. It is next to nothing where the provider has counted that very prefix.
	Doubt int
	// Key is equal for calls that the cache cannot tell apart.
	Key uint64
	// Shared names the longest prefix that an earlier call had, even if that has expired.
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
	c.find(split.head) // to unfold it
	return slices.ContainsFunc(split.next[:], func(key uint64) bool { return c.find(key) != entry{} })
}

// Use returns what the call reads and writes, and leaves its entries in the cache.
func (c *Cache) Use(call Call) (split Split) {
	u := use{Cache: c, Call: &call, layout: newLayout(&call)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if call.Rules.Scheme == AnyPrefix {
		split = u.anyPrefix()
	} else {
		split = u.atBreakpoints()
	}
	split.Key = u.key(u.Last)
	for _, mark := range u.Marks {
		split.Key = history.Mix(split.Key, uint64(mark.Node.Depth)<<8|uint64(mark.Mark))
	}
	split.Key = u.withParams(split.Key, "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention")
	return split
}

// find returns the entry of a prefix, alive or not. It is zero if there is none.
func (c *Cache) find(key uint64) entry {
	home := c.recent
	e, recent := home[key]
	if !recent {
		home = c.older
		e = home[key]
	}
	if longer := e.longer; longer != nil {
		for _, cut := range *longer {
			home[cut.key] = entry{expires: e.expires, life: e.life, size: cut.size, doubt: cut.doubt}
		}
		if e.longer = nil; recent {
			c.folded -= len(*longer)
		}
		home[key] = e
	}
	return e
}

func (c *Cache) put(key uint64, e entry) {
	if c.recent == nil || len(c.recent)+c.folded >= generation {
		c.recent, c.older, c.folded = map[uint64]entry{}, c.recent, 0
	}
	if c.recent[key] = e; e.longer != nil {
		c.folded += len(*e.longer)
	}
}

// A use is one call at work in a cache.
type use struct {
	*Cache
	*Call
	layout
}

// framingDoubt allows for the tokens that a chat template puts around a message.
const framingDoubt = 24

// measure turns our count of a prefix, whose last whole part is n, into the provider's. That is in doubt as far as the tokenizers can differ
// between the prefix and the nearer end of the prompt.
func (u *use) measure(count int, n *history.Node) entry {
	scale := float64(max(u.Tokens-u.Hidden-u.Added-u.Last.Attached, 0)) / float64(u.Count())
	size := math.Round(scale * float64(count))
	doubt := framingDoubt + min(size, scale*float64(u.Count()-count))/5
	added := Spread(u.Added, u.Last.Turns, n)
	return entry{size: int32(u.Hidden+added+n.Attached) + int32(size), doubt: int32(doubt)}
}

// Spread spreads tokens evenly over the model's first turns, and returns those of the prefix that ends with end.
func Spread(tokens, turns int, end *history.Node) int {
	if end.Turns >= turns {
		return tokens
	}
	return int(math.Round(float64(tokens) * float64(end.Turns) / float64(turns)))
}

func (u *use) measureTo(n *history.Node) entry { return u.measure(u.TokensTo(n), n) }

func (u *use) alive(e entry) bool {
	return e != entry{} &&
		(u.Time.IsZero() || u.Time.Unix() <= e.expires || !u.KeptSince.IsZero() && e.expires-int64(e.life) >= u.KeptSince.Unix())
}

// renewed returns e as this call leaves it.
func (u *use) renewed(e entry, life time.Duration) entry {
	if e.life, e.expires = int32(life.Seconds()), math.MaxInt64; life > 0 && !u.Time.IsZero() {
		e.expires = u.Time.Add(life).Unix()
	}
	return e
}

// atBreakpoints follows the schemes that write only at certain points, and charge for it.
func (u *use) atBreakpoints() (split Split) {
	writes, reads := u.breakpoints(u.Rules.Scheme, u.Marks, make([]*history.Node, 3*lookBack))
	if len(writes) > 0 && u.Cached > u.Tokens-framingDoubt {
		// A gateway may set a mark of its own: all was cached, though our last breakpoint is well before the end.
		if e := u.measureTo(writes[len(writes)-1].Node); u.Cached > int(e.size+e.doubt) {
			writes, reads = u.breakpoints(u.Rules.Scheme, append(slices.Clip(u.Marks), history.Mark{Node: u.Last, Mark: prompt.ShortMark}), reads)
		}
	}
	var hit *history.Node
	for _, n := range reads {
		e := u.find(u.key(n))
		if e != (entry{}) && split.Shared == 0 {
			split.Shared = u.key(n)
		}
		if u.alive(e) {
			hit, split.Read, split.Doubt = n, int(e.size), int(e.doubt)
			u.put(u.key(n), u.renewed(e, time.Duration(e.life)*time.Second))
			break
		}
	}
	cached, long := split.Read, 0
	for i, mark := range writes {
		e, life := u.measureTo(mark.Node), u.Rules.Lifetime
		if i == len(writes)-1 && u.Cached > 0 {
			e = entry{size: int32(u.Cached)}
		} else if known := u.find(u.key(mark.Node)); known != (entry{}) && known.doubt < e.doubt { // an earlier call sized it more surely
			e.size, e.doubt = known.size, known.doubt
		}
		if mark.Node == hit || int(e.size) < u.Rules.MinTokens {
			continue
		}
		if cached = max(cached, int(e.size)); mark.Mark == prompt.LongMark {
			life = time.Hour
		}
		if life >= time.Hour {
			long = int(e.size)
		}
		u.put(u.key(mark.Node), u.renewed(e, life))
	}
	cached = min(cached, u.Tokens)
	split.Read = min(max(u.read(min(split.Read, cached)), u.Warm), cached)
	split.Whole = split.Read
	split.Write, split.LongWrite = cached-split.Read, max(min(long, cached)-split.Read, 0)
	return split
}
