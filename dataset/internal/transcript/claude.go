package transcript

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/dataset/internal/records"
)

// Claude Code logs a tree of lines, which may reach across files. This file reads the lines of one file, and shares
// nothing with the others but the store of texts, so that several can be read at once. It does not decode messages:
// that is done once, when the steps are asked for. claude_calls.go makes the steps when all files are in.

// A claudeEntry has the members of a line that are used. They point into the line.
type claudeEntry struct {
	Type              value `json:"type"`
	Subtype           value `json:"subtype"`
	UUID              value `json:"uuid"`
	ParentUUID        value `json:"parentUuid"`
	Timestamp         value `json:"timestamp"`
	SessionID         value `json:"sessionId"`
	AgentID           value `json:"agentId"`
	IsSidechain       value `json:"isSidechain"`
	Cwd               value `json:"cwd"`
	Message           value `json:"message"`
	RequestID         value `json:"requestId"`
	RequestRef        value `json:"requestRef"`
	IsAPIErrorMessage value `json:"isApiErrorMessage"`
	Attachment        value `json:"attachment"`
	CompactMetadata   value `json:"compactMetadata"`
	Data              value `json:"data"`
	ToolUseResult     value `json:"toolUseResult"`

	// These have the requests as they were sent.
	ID           value `json:"id"`
	Hash         value `json:"hash"`
	ShapeHash    value `json:"shapeHash"`
	Shape        value `json:"shape"`
	Params       value `json:"params"`
	Base         value `json:"base"`
	Keep         value `json:"keep"`
	Tail         value `json:"tail"`
	CacheControl value `json:"cacheControl"`

	// These have the agent's own account of its costs.
	ModelUsage value `json:"modelUsage"`
	StartTime  value `json:"startTime"`

	// The output of --output-format stream-json has other names.
	StreamSession value `json:"session_id"`
	StreamParent  value `json:"parent_tool_use_id"`
	StreamRequest value `json:"request_id"`
}

// A value is well-formed JSON, or is empty.
type value = json.RawMessage

// view parses a value without copying it. Strings that outlive the line must be cloned.
func view(v value) gjson.Result { return gjson.Parse(unsafe.String(unsafe.SliceData(v), len(v))) }

// hashOf stands for an id. It is 0 if there is none.
func hashOf(id gjson.Result) uint64 {
	if id.Str == "" {
		return 0
	}
	return xxh3.HashString(id.Str)
}

// A claudeLine is a user's turn, a block of a reply, or any other link in the chain.
type claudeLine struct {
	id      uint64
	parent  *claudeLine
	time    int64       // in nanoseconds since 1970, or 0
	said    piece       // by the user, or by a tool
	call    *claudeCall // that it is a block of
	visitor *claudeCall // that last walked through it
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
	joined *thread
	calls  []*claudeCall
}

// A compaction is the point at which the agent replaced its history with a summary.
type compaction struct {
	line         *claudeLine
	thread       *thread
	model        string
	promptTokens int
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

// A claudeReply gathers the lines of one reply. Each has some of its blocks, and the last has the final usage.
type claudeReply struct {
	*claudeCall
	latest string   // its response so far
	tools  []uint64 // the ids of its tool calls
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
		p.addSaid(line, message.Get("content"), e)
	case kind == "attachment" && view(e.Attachment).Get("type").Str == "queued_command": // typed while the agent worked
		p.addSaid(line, view(e.Attachment).Get("prompt"), nil)
	case kind == "assistant" && message.IsObject():
		p.addBlocks(t, line, message, e)
	case boundary:
		metadata := gjson.Parse(string(e.CompactMetadata))
		p.kept = append(p.kept, keptHistory{len(p.lines) - 1, metadata})
		p.compactions = append(p.compactions, &compaction{line: line, thread: t, model: p.model, promptTokens: max(int(metadata.Get("preTokens").Int()), 0)})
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

// addSaid keeps what the user or a tool said. e is nil if it is no message of its own.
func (p *claudeParser) addSaid(line *claudeLine, content gjson.Result, e *claudeEntry) {
	blocks := []string{""} // a turn can be empty
	if content.Type == gjson.String {
		blocks[0] = content.Raw
	} else if content.Type != gjson.Null {
		for _, block := range content.Array() {
			if !block.IsObject() || !content.IsArray() {
				p.damaged++
				return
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
	if e != nil {
		p.noteSaid(p.thread(e), line.said)
	}
}

func (p *claudeParser) addBlocks(t *thread, line *claudeLine, message gjson.Result, e *claudeEntry) {
	var id, model, content, stop gjson.Result
	hasUsage, response := false, append(make([]byte, 0, 1024), '{')
	message.ForEach(func(name, member gjson.Result) bool {
		switch name.Str {
		case "content":
			content = member
			return true
		case "id":
			id = member
		case "model":
			model = member
		case "stop_reason":
			stop = member
		case "usage":
			hasUsage = member.IsObject()
		}
		response = append(append(append(append(response, name.Raw...), ':'), member.Raw...), ',')
		return true
	})
	written := "[]"
	if stop.Str == "refusal" && content.IsArray() { // its bill depends on whether it had begun to write
		written = content.Raw
	}
	latest := string(response) + `"content":` + written + "}"
	blocks, tools := p.keepBlocks(content)
	if model.Str == "<synthetic>" || view(e.IsAPIErrorMessage).Bool() { // no model wrote it, but it may be sent
		p.noteReply(t, &claudeCall{blocks: blocks})
		return
	}
	request := cmp.Or(view(e.RequestID).Str, view(e.StreamRequest).Str)
	call := &claudeCall{id: cmp.Or(id.Str, request, view(e.UUID).Str), request: hashOf(gjson.Result{Str: request}), first: line, thread: t}
	key := [2]uint64{xxh3.HashString(call.id), hashOf(view(e.AgentID))}
	reply := p.replies[line.call] // a line can be logged again
	if open := p.latest[key]; reply == nil && open != nil && open.goesOn(call, latest, len(tools) > 0) {
		reply = open
	} else if reply == nil {
		if model.Str != p.model {
			p.model = strings.Clone(model.Str)
		}
		call.id, call.model, call.exact = strings.Clone(call.id), p.model, p.requests[hashOf(view(e.RequestRef))]
		reply = &claudeReply{claudeCall: call, latest: latest}
		p.latest[key], p.replies[call], p.calls = reply, reply, append(p.calls, call)
		p.noteReply(t, call)
	}
	if line.call, reply.tools = reply.claudeCall, append(reply.tools, tools...); hasUsage {
		reply.latest = latest
	}
	for _, block := range blocks {
		if !slices.Contains(reply.blocks, block) {
			reply.blocks = append(reply.blocks, block)
		}
	}
}

// keepBlocks returns the blocks of a reply that can be sent back, and the ids of the tool calls among them.
func (p *claudeParser) keepBlocks(content gjson.Result) (blocks []piece, tools []uint64) {
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; {
		case block.Type == gjson.String && block.Str != "":
			blocks = append(blocks, p.keepContent(asBlock(block.Raw)))
		case kind == "tool_use":
			tools = append(tools, xxh3.HashString(block.Get("id").Str))
			fallthrough
		case block.IsObject() && (kind != "text" || block.Get("text").Raw != `""`):
			blocks = append(blocks, p.keepContent(block.Raw))
		}
	}
	return blocks, tools
}

// goesOn reports whether a line with the id of r is more of r. A gateway may give many replies one id, and a tool may
// answer while the model is still writing, so the size of the prompt has to decide.
func (r *claudeReply) goesOn(next *claudeCall, response string, callsTool bool) bool {
	switch parent := next.first.parent; {
	case r.request != 0 && next.request != 0 && r.request != next.request:
		return false
	case parent != nil && parent.call == r.claudeCall, r.latest == response && next.request != 0:
		return true
	case next.request != 0 && gjson.Get(r.latest, "stop_reason").Str == "": // its usage was not final
		return true
	}
	if before, now := usageOf(r.latest).PromptTokens, usageOf(response).PromptTokens; before > 0 && now > 0 {
		return before == now
	}
	return callsTool && len(r.tools) > 0 || next.request != 0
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
