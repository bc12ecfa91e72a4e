package transcript

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Codex fork either repeats its parent's lines, or names the point in the parent's log from which it goes on.
type point struct {
	session string
	end     int64 // the ordinal of the first line that is left out; a fork's own lines are numbered from there
}

func baseOf(meta gjson.Result) point {
	base := meta.Get("history_base")
	return point{strings.Clone(base.Get("thread_id").Str), base.Get("end_ordinal_exclusive").Int()}
}

// A heritage is what a fork takes over from its parent.
type heritage struct {
	history history
	turns   []history // as it was before each of the user's turns
	model   string
	total   string // the running total of the latest token_count
	schemas bool   // an item has the tool schemas
	// switched is set while the model is one that is sent instructions and tools besides the items.
	switched bool
	// partial is set while the history lacks its start.
	partial bool
}

const orphaned = "calls of Codex forks whose parent's log is missing or cut short"

// inherit starts a session from its base, if it has one.
func (s *rollout) inherit(base point) {
	if from := s.bases[base]; from != nil {
		s.heritage = *from
		s.turns = slices.Clone(s.turns)
	} else {
		s.partial = base.session != ""
	}
}

// bequeath keeps the state after a line, if a fork starts there.
func (s *rollout) bequeath(ordinal gjson.Result) {
	at := point{s.session, ordinal.Int() + 1}
	if kept, wanted := s.bases[at]; wanted && kept == nil && ordinal.Exists() {
		h := s.heritage
		h.turns = slices.Clone(h.turns)
		s.bases[at] = &h
	}
}

// A lineage is where a Codex log stands among the others.
type lineage struct {
	base  point
	began time.Time
	size  int64
}

func lineageOf(f File) lineage {
	for line := range f.records() {
		return lineage{baseOf(line.object["payload"]), timeOf(line.object["timestamp"]), f.Data.Size()}
	}
	return lineage{}
}

// compare puts a parent before its forks, and a log before its shorter copies.
func (a lineage) compare(b lineage) int {
	if order := cmp.Or(cmp.Compare(a.base.end, b.base.end), a.began.Compare(b.began)); order != 0 || a.began.IsZero() {
		return order
	}
	return cmp.Compare(b.size, a.size)
}
