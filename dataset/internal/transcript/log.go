// Package transcript reads logs of calls to models, and rebuilds their requests as conversations of steps.
//
// Logs are read once, into a temporary file that holds each message once. So a log may grow or go while it is replayed,
// and only one conversation at a time need be in memory.
package transcript

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/internal/spool"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A Log is what some files held. The first failure of its temporary file sticks, and is returned by [Read] or [Log.Steps].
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

	traffic bool // see isTraffic
	spool   *spool.Spool[string]
	refs    map[piece]spool.Ref
	nodes   []node
	known   map[node]history
	err     error
}

// A Conversation is calls that a system is asked in order.
type Conversation struct {
	// ID is the same in every run, and holds no text of the log.
	ID string
	// Rebuilt is set if the log holds an agent's turns, and not its requests as they were sent.
	Rebuilt bool
	// Toolless is set if the log has calls to tools but not their schemas, which are then derived from the calls.
	Toolless bool
	// Origin is what the log tells. Until the reading ends, its Parent is the identity that was given to [Log.begin].
	Origin core.Origin
	steps  []step
	run    *run
}

// Len is the number of steps.
func (c *Conversation) Len() int { return len(c.steps) }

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
	id                     string // if the log gives it one
	history                history
	described              bool // its messages hold the tool schemas
	tools, envelope, reply piece
	time                   time.Time
	compaction             *core.Compaction // on the first step after one
}

// A piece stands for a stored text. 0 stands for none.
type piece uint64

// A history stands for a list of messages: it is the index of a node. 0 is the empty list.
type history int32

type node struct {
	before  history
	message piece
	// sum is equal for histories that say the same to a model, wherever their cache marks are.
	sum uint64
}

func newLog() (*Log, error) {
	pieces, err := spool.New[string]()
	return &Log{
		Files: map[string]int{}, Unsent: map[string]bool{},
		spool: pieces, refs: map[piece]spool.Ref{}, nodes: []node{{}}, known: map[node]history{},
	}, err
}

// Close deletes the temporary file.
func (l *Log) Close() error { return l.spool.Close() }

func (l *Log) keep(text string) piece {
	if text == "" {
		return 0
	}
	p := piece(xxh3.HashString(text))
	if _, kept := l.refs[p]; !kept && l.err == nil {
		l.refs[p], l.err = l.spool.Add(text)
	}
	return p
}

func (l *Log) keepJSON(value any) piece {
	text, err := json.Append(nil, value, json.SortMapKeys)
	l.err = cmp.Or(l.err, err)
	return l.keep(string(text))
}

func (l *Log) keepMessage(m prompt.Message) piece { return l.keep(string(m.AppendJSON(nil))) }

func (l *Log) text(p piece) (text string) {
	if p != 0 && l.err == nil {
		text, l.err = l.spool.Get(l.refs[p])
	}
	return text
}

func (l *Log) message(p piece) prompt.Message {
	m, err := prompt.ParseMessage(l.text(p))
	l.err = cmp.Or(l.err, err)
	return m
}

// extend returns h followed by messages.
func (l *Log) extend(h history, messages ...prompt.Message) history {
	for _, m := range messages {
		n := node{before: h, message: l.keepMessage(m), sum: xxh3.HashStringSeed(m.Role, l.nodes[h].sum)}
		for _, part := range m.Parts {
			n.sum = xxh3.HashStringSeed("part", n.sum^part.Sum())
		}
		if h = l.known[n]; h == 0 {
			h = history(len(l.nodes))
			l.nodes, l.known[n] = append(l.nodes, n), h
		}
	}
	return h
}

// prefixes lists h and each history that it begins with, longest first.
func (l *Log) prefixes(h history) (all []history) {
	for ; h != 0; h = l.nodes[h].before {
		all = append(all, h)
	}
	return all
}

// begin adds a conversation, whose id [Log.order] makes of identity. One that gets no step is dropped.
func (l *Log) begin(identity string, rebuilt bool) *Conversation {
	c := &Conversation{ID: identity, Rebuilt: rebuilt}
	l.Conversations = append(l.Conversations, c)
	return c
}

// projectOf returns the name of an agent's working folder, whichever system the log was written on.
func projectOf(folder string) string {
	folder = strings.TrimRight(folder, `/\`)
	return strings.Clone(folder[strings.LastIndexAny(folder, `/\`)+1:])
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
	alike, ids := map[string]int{}, map[string]string{}
	for _, c := range l.Conversations {
		identity := c.ID
		alike[identity]++
		if c.ID = label(fmt.Sprint(identity, " ", alike[identity])); ids[identity] == "" && identity != "" && c.Len() > 0 {
			ids[identity] = c.ID
		}
	}
	l.Conversations = slices.DeleteFunc(l.Conversations, func(c *Conversation) bool { return c.Len() == 0 })
	for _, c := range l.Conversations {
		c.Origin.Parent = ids[c.Origin.Parent]
	}
	slices.SortStableFunc(l.Conversations, func(a, b *Conversation) int { return a.steps[0].time.Compare(b.steps[0].time) })
	l.known = nil
}

// These stand where a provider needs a turn that the log lacks.
const (
	lostTurn   = "[The log lacks this turn.]"
	lostResult = "[The log lacks this result.]"
)

// summarising is why the call that compacted a history is skipped, if no step follows that could carry its cost.
const summarising = "summarising calls after which the agent sent no request"
