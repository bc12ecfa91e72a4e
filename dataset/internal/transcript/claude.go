package transcript

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/dataset/internal/records"
)

// Claude Code logs a tree of lines, which may reach across files. This file reads the lines of one file, and shares
// nothing with the others but the store of texts, so that several can be read at once. It does not decode messages:
// that is done once, when the steps are asked for. claude_calls.go makes the steps when all files are in.

// A claudeLine is a user's turn, a block of a reply, or any other link in the chain.
type claudeLine struct {
	id      uint64
	parent  *claudeLine
	time    int64       // in nanoseconds since 1970, or 0
	said    piece       // by the user, or by a tool
	call    *claudeCall // that it is a block of
	visitor *claudeCall // that last walked through it
	orphan  bool        // it continues a line that no file has
}

// A claudeCall is one call to the model, as one file has it.
type claudeCall struct {
	id, model string
	request   uint64 // the provider's id of it
	first     *claudeLine
	thread    *thread
	// response is the reply without its content, and blocks is that content.
	response piece
	blocks   []piece
	// results are the lines that answer its tool calls, on whatever branch.
	results []*claudeLine
	exact   *claudeRequest // nil if the log lacks it

	// These are worked out by [reader.rebuild].
	visited    bool
	history    history
	partial    bool // history lacks its start
	depth      int32
	sent       int64
	compaction *compaction // that it is the first call after
}

// A thread is a set of calls that belong to one conversation.
type thread struct {
	file                    *claudeFile
	session, agent, project string
	side                    bool // of a side chain, such as a subagent
	streamed                bool // from the output of stream-json

	last   *claudeLine // that has been read
	saying int         // the place, from 1, of the user's unfinished turn in [claudeRequests.said]
	joined *thread
	calls  []*claudeCall
}

// A compaction is the point at which the agent replaced its history with a summary.
type compaction struct {
	line         *claudeLine
	thread       *thread
	model        string
	promptTokens int
	manual       bool
	summary      piece
	usage        *core.Usage // of the call that wrote the summary, if it is known
	billed       bool        // a step carries it
}

// A claudeFile is what one file held.
type claudeFile struct {
	lines       []*claudeLine
	calls       []*claudeCall
	compactions []*compaction
	// loose are the lines whose parent is not in the file.
	loose []looseLine
	// sessions has the ids of its sessions, and parents those, in JSON, of the lines elsewhere from which its threads start.
	sessions, parents []string
	damaged           int
	claudeMentions
}

type looseLine struct {
	*claudeLine
	parentID uint64
	above    *claudeLine // in its thread
}

// A claudeParser holds what is needed only while a file is read.
type claudeParser struct {
	*claudeFile
	*store
	byID    map[uint64]*claudeLine
	threads map[[2]uint64]*thread      // by session and agent
	latest  map[[2]uint64]*claudeReply // by id and agent
	replies map[*claudeCall]*claudeReply
	results map[uint64]*claudeLine // the first for each id of a tool call
	kept    []keptHistory
	model   string
	// helperModels has the purpose and the model of each call for the agent itself that has not ended.
	helperModels [][2]string
	claudeRequests
}

// keptHistory says which lines outlast the compaction at a place in the file.
type keptHistory struct {
	at       int
	metadata gjson.Result
}

func isClaude(o object) bool {
	return (o["type"].Str == "user" || o["type"].Str == "assistant") && o["uuid"].Exists() && o["message"].IsObject()
}

func (r *reader) readClaude(f File) error {
	file, err := parseClaude(r.ctx, &r.store, f)
	r.addClaude(file)
	return err
}

func (r *reader) addClaude(file *claudeFile) {
	r.claude, r.Damaged = append(r.claude, file), r.Damaged+file.damaged
}

// parseClaude returns as much as it could read, even with an error.
func parseClaude(ctx context.Context, texts *store, f File) (_ *claudeFile, err error) {
	p := &claudeParser{
		claudeFile: new(claudeFile), store: texts, byID: map[uint64]*claudeLine{}, threads: map[[2]uint64]*thread{},
		latest: map[[2]uint64]*claudeReply{}, replies: map[*claudeCall]*claudeReply{}, results: map[uint64]*claudeLine{},
	}
	var e claudeEntry
	for raw, failure := range f.rawRecords() {
		if err = cmp.Or(ctx.Err(), failure); err != nil {
			break
		}
		if raw.text == nil {
			raw.text = []byte(encode(objectOf(raw.fields)))
		}
		e = claudeEntry{}
		rest, invalid := json.Parse(raw.text, &e, json.ZeroCopy|json.DontMatchCaseInsensitiveStructFields)
		if invalid == nil && len(rest) == 0 && records.IsObject(raw.text) {
			p.add(&e)
		} else if !raw.unfinished {
			p.damaged++
		}
	}
	p.finish()
	return p.claudeFile, err
}

func (p *claudeParser) add(e *claudeEntry) {
	kind, id := view(e.Type).Str, hashOf(view(e.UUID))
	if p.mention(kind, e); id == 0 {
		p.addRequestLine(kind, e)
		return
	}
	t, line := p.thread(e), p.byID[id]
	boundary := view(e.Subtype).Str == "compact_boundary"
	if line == nil {
		line = &claudeLine{id: id, time: nanoseconds(timeOf(view(e.Timestamp)))}
		switch parent := hashOf(view(e.ParentUUID)); {
		case boundary:
		case t.streamed: // it has no links, and no branches
			line.parent = t.last
		case parent != 0:
			if line.parent = p.byID[parent]; line.parent != nil {
				break
			}
			if p.loose = append(p.loose, looseLine{line, parent, t.last}); t.last == nil {
				p.parents = append(p.parents, string(e.ParentUUID))
			}
		}
		p.lines, p.byID[id], t.last = append(p.lines, line), line, line
	}
	switch message := view(e.Message); {
	case kind == "user":
		if p.addSaid(line, message.Get("content")) {
			p.noteSaid(t, line.said)
		}
	case kind == "attachment" && view(e.Attachment).Get("type").Str == "queued_command": // typed while the agent worked
		p.addSaid(line, view(e.Attachment).Get("prompt"))
	case kind == "assistant" && message.IsObject():
		p.addBlocks(t, line, message, e)
	case boundary:
		metadata := gjson.Parse(string(e.CompactMetadata))
		p.kept = append(p.kept, keptHistory{len(p.lines) - 1, metadata})
		p.compactions = append(p.compactions, &compaction{
			line: line, thread: t, model: p.model, promptTokens: max(int(metadata.Get("preTokens").Int()), 0), manual: metadata.Get("trigger").Str == "manual",
		})
	}
}

// thread returns that of a line. The side chains of version 1 have no agent, and only their links tell them apart.
func (p *claudeParser) thread(e *claudeEntry) *thread {
	session, agent := cmp.Or(view(e.SessionID).Str, view(e.StreamSession).Str), view(e.StreamParent).Str
	if view(e.IsSidechain).Bool() {
		agent = cmp.Or(view(e.AgentID).Str, view(e.UUID).Str)
	}
	key := [2]uint64{xxh3.HashString(session), xxh3.HashString(agent)}
	if p.threads[key] == nil {
		t := &thread{
			file: p.claudeFile, session: strings.Clone(session), agent: strings.Clone(cmp.Or(view(e.AgentID).Str, agent)),
			project: projectOf(view(e.Cwd).Str), side: agent != "", streamed: e.ParentUUID == nil && e.StreamSession != nil,
		}
		if p.threads[key] = t; !t.side {
			p.sessions = append(p.sessions, t.session)
		}
	}
	return p.threads[key]
}

// addSaid keeps what the user or a tool said, and reports whether that was well-formed.
func (p *claudeParser) addSaid(line *claudeLine, content gjson.Result) bool {
	blocks := []string{""} // a turn can be empty
	if content.Type == gjson.String {
		blocks[0] = content.Raw
	} else if content.Type != gjson.Null {
		for _, block := range content.Array() {
			if !block.IsObject() || !content.IsArray() {
				p.damaged++
				return false
			}
			if blocks = append(blocks, block.Raw); block.Get("type").Str == "tool_result" {
				id := xxh3.HashString(block.Get("tool_use_id").Str)
				p.results[id] = cmp.Or(p.results[id], line)
			}
		}
	}
	line.said = p.keepContent(blocks...)
	if n := len(p.compactions); n > 0 && p.compactions[n-1].line == line.parent {
		p.compactions[n-1].summary = line.said
	}
	return true
}

func (p *claudeParser) finish() {
	p.loose = slices.DeleteFunc(p.loose, func(line looseLine) bool {
		line.parent = p.byID[line.parentID]
		return line.parent != nil
	})
	for _, call := range p.calls {
		reply := p.replies[call]
		call.response = p.keep(reply.latest)
		for _, id := range reply.tools {
			if line := p.results[id]; line != nil && !slices.Contains(call.results, line) {
				call.results = append(call.results, line)
			}
		}
	}
	for i, kept := range p.kept {
		end := len(p.lines)
		if i+1 < len(p.kept) {
			end = p.kept[i+1].at + 1
		}
		p.relink(kept.metadata, p.lines[kept.at+1:end])
	}
	p.resolveRequests()
}

// relink puts copies of the lines that a compaction kept after their anchor, and makes later lines follow those.
func (p *claudeParser) relink(metadata gjson.Result, later []*claudeLine) {
	listed, segment := metadata.Get("preservedMessages"), metadata.Get("preservedSegment")
	var lines []*claudeLine
	for _, id := range append(listed.Get("uuids").Array(), listed.Array()...) {
		if line := p.byID[hashOf(id)]; line != nil {
			lines = append(lines, line)
		}
	}
	if head := p.byID[hashOf(segment.Get("headUuid"))]; lines == nil && head != nil {
		for line := p.byID[hashOf(segment.Get("tailUuid"))]; line != head; line = line.parent {
			if line == nil || len(lines) > len(p.lines) {
				return
			}
			lines = append(lines, line)
		}
		lines = append(lines, head)
		slices.Reverse(lines)
	}
	if len(lines) == 0 || len(later) == 0 {
		return
	}
	anchor := cmp.Or(p.byID[hashOf(listed.Get("anchorUuid"))], p.byID[hashOf(segment.Get("anchorUuid"))], later[0])
	tail, calls, moved := anchor, map[*claudeCall]*claudeCall{}, map[*claudeLine]bool{anchor: true}
	for _, line := range lines {
		tail, moved[line] = &claudeLine{parent: tail, time: line.time, said: line.said}, true
		if line.call != nil && calls[line.call] == nil {
			call := *line.call
			call.first, calls[line.call] = tail, &call
		}
		tail.call = calls[line.call]
	}
	for _, line := range later {
		if !moved[line] && moved[line.parent] {
			line.parent = tail
		}
	}
}

func nanoseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func fromNanoseconds(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, n).UTC()
}
