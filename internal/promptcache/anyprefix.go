package promptcache

import (
	"cmp"

	"contextbench/internal/history"
)

// anyPrefix follows the scheme that caches every prefix, and renews all of a prompt's prefixes at each call.
func (u *use) anyPrefix() (split Split) {
	cold := len(u.recent) == 0
	end, hit := u.longestWhole()
	var fresh []*history.Node
	if end != nil {
		split.Shared, split.Whole, fresh = u.key(end), int(hit.size), u.Last.After(end.Depth)
	} else {
		fresh = append([]*history.Node{history.Empty}, u.Last.After(0)...)
	}
	for _, n := range fresh {
		if u.TokensTo(n) > 0 {
			if _, first := u.renew(u.key(n), u.sized(n)); !first {
				split.Shared, split.next = u.key(n), [2]uint64{}
			}
			hit = cmp.Or(u.addCuts(n, &split), hit)
		}
	}
	split.Read, split.Doubt = min(max(u.Rules.Round(u.read(min(int(hit.size), u.Tokens))), u.Warm), u.Tokens), max(int(hit.doubt), framingDoubt)
	if split.Whole = min(split.Whole, split.Read); !hit.last { // an earlier prompt may be the same up to the next cut
		split.Doubt += coarse / 3
	}
	if cold { // there is no earlier prompt that we could have miscounted
		split.Doubt = 0
	}
	return split
}

// longestWhole finds the longest prefix that is alive and ends with a whole part. It makes this prompt the latest.
func (u *use) longestWhole() (end *history.Node, hit entry) {
	shared, latest, latestUse := u.common(u.latest), u.latest, u.latestUse
	u.latest, u.latestUse = u.layout, u.renewed(entry{}, u.Rules.Lifetime)
	if latest.Prompt != nil {
		for n := latest.Last; n != nil && (shared == nil || n.Depth > shared.Depth); n = n.Parent {
			if e := u.find(latest.key(n)); e != (entry{}) && e.expires < latestUse.expires {
				e.expires = latestUse.expires
				u.put(latest.key(n), e)
			}
		}
	}
	for n := u.Last; n != nil && u.TokensTo(n) > 0; n = n.Parent {
		e := u.find(u.key(n))
		if shared != nil && n.Depth <= shared.Depth && u.alive(latestUse) {
			e = u.renewed(cmp.Or(e, u.sized(n)), u.Rules.Lifetime)
			u.put(u.key(n), e)
		}
		if u.alive(e) {
			hit, _ = u.renew(u.key(n), u.sized(n))
			return n, hit
		}
	}
	return nil, entry{}
}

// sized returns a new entry for the prefix that ends with n.
func (u *use) sized(n *history.Node) entry {
	e := u.measureTo(n)
	if n == u.Last {
		e.doubt, e.last = e.doubt+int32(u.Output), true
	}
	return e
}

// renew writes a prefix with the surest of the sizes that calls have given it. The hit is zero unless it was alive.
func (u *use) renew(key uint64, own entry) (hit entry, first bool) {
	known := u.find(key)
	if u.alive(known) {
		if known.doubt < own.doubt {
			own.size, own.doubt = known.size, known.doubt
		}
		own.last = own.last && known.last
		hit, hit.last = own, known.last
	}
	u.put(key, u.renewed(own, u.Rules.Lifetime))
	return hit, known == entry{}
}

// addCuts writes the prefixes that end within a part that was not cached whole, and returns the longest that was alive.
func (u *use) addCuts(n *history.Node, split *Split) (hit entry) {
	before, tokens, size := 0, u.TokensTo(n), len(u.text(n))
	if n != history.Empty {
		before = u.TokensTo(n.Parent)
	}
	var head uint64 // a prefix that is new, and that every later cut is reached through
	var longer []cut
	for at, key := range u.cuts(n) {
		if at == coarse && split.next[1] == 0 {
			split.head = key
		}
		own := u.measure(before+(tokens-before)*at/size, cmp.Or(n.Parent, n)) // a part's tokens are taken to be spread evenly
		if longer != nil {
			longer = append(longer, cut{key, own.size, own.doubt})
			continue
		}
		found, first := u.renew(key, own)
		if hit = cmp.Or(found, hit); !first {
			split.Shared, split.next = key, [2]uint64{}
		} else if split.next[0] = cmp.Or(split.next[0], key); at%coarse == 0 {
			head, longer = key, make([]cut, 0, (size-at)/coarse+(ending+coarse)/fine)
		}
	}
	if len(longer) > 0 {
		e := u.find(head)
		e.longer = &longer
		u.put(head, e)
	}
	split.next[1] = cmp.Or(split.next[1], u.key(n))
	return hit
}
