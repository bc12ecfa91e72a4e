// Package transcript reads logs of calls to models, and rebuilds their requests as conversations of steps.
//
// Logs are read once, into a store that holds each message once and moves to a temporary file when it grows large. So a
// log may change or be deleted while it is replayed, and only a few conversations at a time need be in memory.
package transcript

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/internal/spool"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A Log is what some files held.
type Log struct {
	// Conversations are in the order in which they began.
	Conversations []*Conversation
	// Skipped are the calls that cannot be replayed.
	Skipped []Skip
	// Files counts the files of each format. Others counts those that are no log, and Damaged the lines that are no JSON.
	Files           map[string]int
	Others, Damaged int
	// Unsent has the names of the members that stood beside request bodies and are no parameters.
	Unsent map[string]bool

	// Unreadable has an error for each file or folder that could not be read, or not to its end.
	Unreadable []error
	// Older counts the files that were not opened because they were last changed too long ago, and Changed is the
	// latest of those times.
	Older   int
	Changed time.Time
	// Stated has the agents' own totals in dollars, by model.
	Stated map[string]float64

	store
	traffic bool // see isTraffic
	nodes   []node
	known   map[node]history
	joined  map[piece]joinedTurn
	decoded map[piece]prompt.Message // nil but within [Log.Steps]
}

// A Conversation is calls that a system is asked in order.
type Conversation struct {
	// ID is the same in every run, and holds no text of the log.
	ID string
	// Rebuilt is set if the log holds an agent's turns, and not all its requests as they were sent.
	Rebuilt bool
	// Toolless is set if the log has calls to tools but not their schemas, which are then derived from the calls.
	Toolless bool
	// Streamed is set if the log is what Claude Code printed, which lacks the user's words and the final counts of output.
	Streamed bool
	// Origin is what the log tells. Until the reading ends, its Parent is the identity that was given to [Log.begin].
	Origin core.Origin
	steps  []step
	run    *run
	joined *Conversation // that has taken its steps
}

// Len is the number of steps.
func (c *Conversation) Len() int { return len(c.steps) }

func (c *Conversation) start() time.Time { return c.steps[0].time }

// Partial reports whether the log begins in the middle of the conversation.
func (c *Conversation) Partial() bool { return c.steps[0].partial }

// End is when the last request was sent, or zero if the log has no times.
func (c *Conversation) End() time.Time { return c.steps[len(c.steps)-1].time }

// A Skip is a call that cannot be replayed.
type Skip struct {
	// Why names such calls in the plural, as in "failed calls".
	Why string
	// Usage is nil if the log does not say.
	Usage   *core.Usage
	Receipt core.Receipt
	run     *run
}

type step struct {
	id        string // if the log gives it one
	history   history
	described bool        // the log has its tool schemas
	exact     bool        // it is the request as it was sent, even if others of its conversation are rebuilt
	partial   bool        // its history lacks the turns from before the log began
	mark      prompt.Mark // that its last message had
	// isResponse is set if reply is a response of Messages whose content is turn, and not a [core.Reply].
	isResponse                   bool
	tools, envelope, reply, turn piece
	time                         time.Time
	compaction                   *core.Compaction // on the first step after one
	format                       string
	other                        otherStep // see [Log.findOthers]
}

// A history stands for a list of messages: it is the index of a node. 0 is the empty list.
type history int32

type node struct {
	before  history
	length  int32
	message piece
	// sum is equal for histories that say the same to a model, wherever their cache marks are. First is the sum of the first message.
	sum, first uint64
}

func newLog() *Log {
	return &Log{
		Files: map[string]int{}, Unsent: map[string]bool{}, Stated: map[string]float64{},
		store: store{spool: new(spool.Texts)}, nodes: []node{{}}, known: map[node]history{}, joined: map[piece]joinedTurn{},
	}
}

// Close deletes the temporary file.
func (l *Log) Close() error { return l.spool.Close() }

// extend returns h followed by messages.
func (l *Log) extend(h history, messages ...prompt.Message) history {
	for _, m := range messages {
		sum := xxh3.HashStringSeed(m.Role, l.nodes[h].sum)
		for _, part := range m.Parts {
			sum = xxh3.HashStringSeed("part", sum^part.Sum())
		}
		h = l.addNode(h, l.keepMessage(m), sum)
	}
	return h
}

// extendWith is extend for a stored message that has not been decoded. Only the same spelling counts as the same message.
func (l *Log) extendWith(h history, message piece) history {
	return l.addNode(h, message, xxh3.HashStringSeed("message", l.nodes[h].sum^uint64(message)))
}

func (l *Log) addNode(before history, message piece, sum uint64) history {
	n := node{before, l.nodes[before].length + 1, message, sum, cmp.Or(l.nodes[before].first, sum)}
	h := l.known[n]
	if h == 0 {
		h = history(len(l.nodes))
		l.nodes, l.known[n] = append(l.nodes, n), h
	}
	return h
}

// prefix returns the first n messages of h.
func (l *Log) prefix(h history, n int) history {
	for int(l.nodes[h].length) > n {
		h = l.nodes[h].before
	}
	return h
}

// prefixes lists each history that h begins with, from its first message to h itself.
func (l *Log) prefixes(h history) (all []history) {
	for ; h != 0; h = l.nodes[h].before {
		all = append(all, h)
	}
	slices.Reverse(all)
	return all
}

// begin adds a conversation, whose id [Log.order] makes of identity. One that gets no step is dropped.
func (l *Log) begin(identity string, rebuilt bool) *Conversation {
	c := &Conversation{ID: identity, Rebuilt: rebuilt}
	l.Conversations = append(l.Conversations, c)
	return c
}

// projectOf returns the name of an agent's working folder, whichever system the log was written on. A name with no letter
// says nothing by itself, so it gets that of the nearest folder above it that is not hidden: shop/.worktrees/3 is shop/3.
func projectOf(folder string) (project string) {
	for _, name := range slices.Backward(strings.FieldsFunc(folder, func(r rune) bool { return r == '/' || r == '\\' })) {
		if project == "" || name[0] != '.' {
			project = path.Join(name, project)
		}
		if strings.ContainsFunc(project, unicode.IsLetter) {
			break
		}
	}
	return strings.Clone(project)
}

// compactionOf describes a compaction of a prompt of the given size, which is 0 if unknown, into a summary.
func compactionOf(model string, promptTokens int, summary string) *core.Compaction {
	encoding, _ := tokens.ForModel(model)
	return &core.Compaction{PromptTokens: promptTokens, SummaryTokens: encoding.Count(summary)}
}

// label names a text without showing it.
func label(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// skip counts a call of the current run.
func (r *reader) skip(why string, reply core.Reply, at time.Time) {
	reply.Receipt.Time = cmp.Or(reply.Receipt.Time, at)
	r.Skipped = append(r.Skipped, Skip{why, reply.Usage, reply.Receipt, r.run})
}

// order ends the reading.
func (l *Log) order() {
	alike, named := map[string]int{}, map[string]*Conversation{}
	for _, c := range l.Conversations {
		identity := c.ID
		alike[identity]++
		c.ID = label(fmt.Sprint(identity, " ", alike[identity]))
		if whole := cmp.Or(c.joined, c); named[identity] == nil && identity != "" && whole.Len() > 0 {
			named[identity] = whole
		}
	}
	l.Conversations = slices.DeleteFunc(l.Conversations, func(c *Conversation) bool { return c.Len() == 0 })
	for _, c := range l.Conversations {
		c.Origin.Parent = cmp.Or(named[c.Origin.Parent], new(Conversation)).ID
	}
	slices.SortStableFunc(l.Conversations, func(a, b *Conversation) int { return a.start().Compare(b.start()) })
	l.findOthers()
	l.known = nil
}

// These stand where a provider needs a turn that the log lacks.
const (
	lostTurn   = "[The log lacks this turn.]"
	lostResult = "[The log lacks this result.]"
)

// summarising is why the call that compacted a history is skipped, if no step follows that could carry its cost.
const summarising = "summarising calls after which the agent sent no request"
