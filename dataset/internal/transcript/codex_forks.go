package transcript

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"contextbench/core"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// A Codex fork either repeats its parent's lines, or names the point in another log from which it goes on. A session in
// which the user sent a message again does the latter too, in a new file.
type point struct {
	file string
	end  int64 // the ordinal of the first line that is left out; a fork's own lines are numbered from there
}

func baseOf(base gjson.Result) point {
	return point{strings.Clone(base.Get("thread_id").Str), base.Get("end_ordinal_exclusive").Int()}
}

var rolloutName = regexp.MustCompile(`_(` + uuidPattern + `)[^_]*$`)

// rolloutID returns the id that the name of a session's later file ends with, or "".
func rolloutID(path string) string {
	if found := rolloutName.FindStringSubmatch(filepath.Base(path)); found != nil {
		return found[1]
	}
	return ""
}

// A codexState is what a fork takes over from its parent.
type codexState struct {
	history     history
	turns       []history // as it was before each of the user's turns
	model, tier string
	total       string           // the running total of the latest token_count
	size        int              // the tokens of the latest prompt
	compaction  *core.Compaction // for the next step to carry
	schemas     bool             // an item has the tool schemas
	// switched is set while the model is one that is sent instructions and tools besides the items.
	switched bool
	// partial is set while the history lacks its start.
	partial bool
}

const orphaned = "calls of Codex forks whose parent's log is missing or cut short"

// startFrom starts a session from its base, if it has one.
func (s *rollout) startFrom(base point) {
	if from := s.bases[base]; from != nil {
		s.codexState = *from
		s.turns = slices.Clone(s.turns)
	} else {
		s.partial = base.file != ""
	}
}

// saveBase keeps the state after a line, if a fork starts there.
func (s *rollout) saveBase(ordinal gjson.Result) {
	at := point{s.file, ordinal.Int() + 1}
	if kept, wanted := s.bases[at]; wanted && kept == nil && ordinal.Exists() {
		h := s.codexState
		h.turns = slices.Clone(h.turns)
		s.bases[at] = &h
	}
}

// isCopying reports whether a line was written at once when a fork began. No model answers that fast.
func (s *rollout) isCopying(at time.Time) bool {
	return s.ancestors != nil && !s.began.IsZero() && at.Sub(s.began) < time.Second/2
}

// repeats reports whether a line with usage is the copy of one that has been read, and if so marks its call as a copy. A
// subagent's log has its parent's usage without the tool calls, so its history cannot show this. The text identifies the
// line within its session.
func (s *rollout) repeats(text string, at time.Time) bool {
	sum := xxh3.HashString(strings.Join(strings.Fields(text), ""))
	copied := false
	for _, ancestor := range s.ancestors {
		key := usageLine{ancestor, sum}
		if logged, ok := s.usageLines[key]; ok {
			copied = copied || !logged.After(s.began)
		} else if s.isCopying(at) { // the ancestor's log is missing, and its other forks repeat this line too
			s.usageLines[key] = s.began
		}
	}
	if own := (usageLine{s.session, sum}); s.usageLines[own].IsZero() {
		s.usageLines[own] = at
	}
	if copied && s.call != nil && s.call.usage == nil {
		s.call.copied, s.call.ended = true, true
	}
	return copied
}

type usageLine struct {
	session string
	sum     uint64
}

// A lineage is where a Codex log stands among the others.
type lineage struct {
	base  point
	began time.Time
	size  int64
}

func lineageOf(f File) lineage {
	for line := range f.records() {
		return lineage{baseOf(line.object["payload"].Get("history_base")), timeOf(line.object["timestamp"]), f.Data.Size()}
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
