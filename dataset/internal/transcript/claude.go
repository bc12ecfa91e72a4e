package transcript

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/prompt"
)

// Claude Code logs a tree of lines, which may reach across files. This file reads the lines, and claude_calls.go
// rebuilds the requests once all files are in.
type claudeLogs struct {
	lines map[uint64]*claudeLine // by the hash of their uuid
	calls []*claudeCall
	// compactions have the usage that each summarising call is likely to have had.
	compactions map[string]*compaction
}

// A claudeLine is a user's turn, a block of a reply, or any other link in the chain.
type claudeLine struct {
	parent     *claudeLine
	parentID   uint64
	above      *claudeLine // in its file and thread
	time       time.Time
	said       piece       // by the user, or by a tool
	call       *claudeCall // that it is a block of
	compaction *compaction // that it is the boundary of
	visitor    *claudeCall // that last walked through it
}

// A claudeCall is one call to the model, as one file has it.
type claudeCall struct {
	id, model string
	first     *claudeLine
	thread    *thread
	file      *claudeFile
	side      bool // of a side chain
	usage     core.Usage
	// turn is the reply as a message, and results are the lines that answer its calls, on whatever branch.
	reply, turn piece
	results     []*claudeLine

	visited    bool
	history    history
	sent       time.Time
	depth      int
	compaction *compaction // that it is the first call after
}

type compaction struct {
	thread  *thread
	time    time.Time
	reply   core.Reply
	summary string
	billed  bool // a step carries it
}

// A claudeFile is what is needed while one file is read.
type claudeFile struct {
	lines   []*claudeLine
	byID    map[uint64]*claudeLine
	threads map[[2]string]*thread // by session and agent
	replies map[string]*claudeReply
	results map[string]*claudeLine // by the id of the tool call
	kept    []keptHistory
	model   string
}

// A claudeReply gathers the lines of one reply. Each has some of its blocks, and the last has the final usage.
type claudeReply struct {
	call   *claudeCall
	blocks []string
	last   string
}

// keptHistory says which lines outlast the compaction at a place in the file.
type keptHistory struct {
	at       int
	metadata gjson.Result
}

func isClaude(o object) bool {
	return (o["type"].Str == "user" || o["type"].Str == "assistant") && o["uuid"].Exists() && o["message"].IsObject()
}

func hashOf(id gjson.Result) uint64 {
	if id.Str == "" {
		return 0
	}
	return xxh3.HashString(id.Str)
}

func (r *reader) readClaude(f File) error {
	if r.claude.lines == nil {
		r.claude.lines, r.claude.compactions = map[uint64]*claudeLine{}, map[string]*compaction{}
	}
	file := &claudeFile{
		byID: map[uint64]*claudeLine{}, threads: map[[2]string]*thread{},
		replies: map[string]*claudeReply{}, results: map[string]*claudeLine{},
	}
	err := r.each(f, func(record record) error {
		r.addClaudeLine(file, record.object)
		return nil
	})
	for _, reply := range file.replies {
		r.joinReply(file, reply)
	}
	for _, line := range file.lines {
		line.parent = file.byID[line.parentID]
	}
	for _, kept := range file.kept {
		file.relink(kept)
	}
	maps.Copy(r.claude.lines, file.byID)
	*file = claudeFile{} // its calls need only its address
	return err
}

func (r *reader) addClaudeLine(file *claudeFile, o object) {
	id := hashOf(o["uuid"])
	if id == 0 {
		return
	}
	line := file.byID[id]
	if line == nil {
		line = &claudeLine{parentID: hashOf(o["parentUuid"]), time: timeOf(o["timestamp"])}
		file.lines, file.byID[id] = append(file.lines, line), line
		t := file.thread(o)
		line.above, t.last = t.last, line
	}
	switch message := o["message"]; {
	case o["type"].Str == "user":
		said, err := prompt.ParseMessage(`{"role":"user","content":` + cmp.Or(message.Get("content").Raw, "null") + `}`)
		if err != nil {
			r.Damaged++
			return
		}
		line.said = r.keepMessage(said)
		if above := file.byID[line.parentID]; above != nil && above.compaction != nil {
			above.compaction.summary = said.Text()
		}
		for _, part := range said.Parts {
			if part.Kind() == prompt.Result && file.results[part.ID()] == nil {
				file.results[strings.Clone(part.ID())] = line
			}
		}
	case o["type"].Str == "assistant" && message.IsObject() && message.Get("model").Str != "<synthetic>" && !o["isApiErrorMessage"].Bool():
		r.addBlocks(file, line, o)
	case o["subtype"].Str == "compact_boundary":
		metadata := o["compactMetadata"]
		line.parentID, file.kept = 0, append(file.kept, keptHistory{len(file.lines) - 1, metadata})
		guess := core.Reply{Receipt: core.Receipt{Model: file.model}}
		if n := int(metadata.Get("preTokens").Int()); n > 0 {
			guess.Usage = &core.Usage{PromptTokens: n, CacheReadTokens: n}
		}
		uuid := strings.Clone(o["uuid"].Str)
		line.compaction = cmp.Or(r.claude.compactions[uuid], &compaction{thread: file.thread(o), time: line.time, reply: guess})
		r.claude.compactions[uuid] = line.compaction
	}
}

// thread returns that of a line. The side chains of version 1 have no agent, and only their links tell them apart.
func (f *claudeFile) thread(o object) *thread {
	key := [2]string{o["sessionId"].Str}
	if o["isSidechain"].Bool() {
		key[1] = cmp.Or(o["agentId"].Str, o["uuid"].Str)
	}
	if f.threads[key] == nil {
		f.threads[key] = &thread{session: strings.Clone(key[0]), project: projectOf(o["cwd"].Str)}
	}
	return f.threads[key]
}

func (r *reader) addBlocks(file *claudeFile, line *claudeLine, o object) {
	message := o["message"].Map()
	id := cmp.Or(message["id"].Str, o["requestId"].Str, o["uuid"].Str)
	reply := file.replies[id]
	if reply == nil {
		file.model = strings.Clone(message["model"].Str)
		reply = &claudeReply{call: &claudeCall{
			id: strings.Clone(id), model: file.model, first: line, thread: file.thread(o), file: file, side: o["isSidechain"].Bool(),
		}}
		file.replies[reply.call.id], r.claude.calls = reply, append(r.claude.calls, reply.call)
	}
	if line.call = reply.call; reply.last == "" || message["usage"].IsObject() {
		reply.last, _ = sjson.SetRaw(o["message"].Raw, "content", "[]") // the path is well-formed
	}
	for _, block := range message["content"].Array() {
		raw := block.Raw
		if block.Type == gjson.String {
			raw = `{"type":"text","text":` + raw + `}`
		}
		if empty := gjson.Get(raw, "text").Raw == `""`; !empty && raw[0] == '{' && !slices.Contains(reply.blocks, raw) {
			reply.blocks = append(reply.blocks, strings.Clone(raw))
		}
	}
}

func (r *reader) joinReply(file *claudeFile, joined *claudeReply) {
	call, content := joined.call, "["+strings.Join(joined.blocks, ",")+"]"
	body, _ := sjson.SetRaw(joined.last, "content", content) // the path is well-formed
	reply := replyOf(body)
	if call.reply = r.keepJSON(reply); reply.Usage != nil {
		call.usage = *reply.Usage
	}
	if len(joined.blocks) > 0 {
		call.turn = r.keep(`{"role":"assistant","content":` + content + `}`)
	}
	for _, made := range reply.ToolCalls {
		if line := file.results[made.ID]; line != nil {
			call.results = append(call.results, line)
		}
	}
}

// relink puts copies of the lines that a compaction kept after their anchor, and makes later lines follow those.
func (f *claudeFile) relink(kept keptHistory) {
	listed, segment := kept.metadata.Get("preservedMessages"), kept.metadata.Get("preservedSegment")
	var lines []*claudeLine
	for _, id := range append(listed.Get("uuids").Array(), listed.Array()...) {
		if line := f.byID[hashOf(id)]; line != nil {
			lines = append(lines, line)
		}
	}
	if head := f.byID[hashOf(segment.Get("headUuid"))]; lines == nil && head != nil {
		for line := f.byID[hashOf(segment.Get("tailUuid"))]; line != head; line = line.parent {
			if line == nil || len(lines) > len(f.lines) {
				return
			}
			lines = append(lines, line)
		}
		lines = append(lines, head)
		slices.Reverse(lines)
	}
	later := f.lines[kept.at+1:]
	if len(lines) == 0 || len(later) == 0 {
		return
	}
	anchor := cmp.Or(f.byID[hashOf(listed.Get("anchorUuid"))], f.byID[hashOf(segment.Get("anchorUuid"))], later[0])
	tail, calls := anchor, map[*claudeCall]*claudeCall{}
	for _, line := range lines {
		tail = &claudeLine{parent: tail, time: line.time, said: line.said}
		if line.call != nil && calls[line.call] == nil {
			call := *line.call
			call.first, calls[line.call] = tail, &call
		}
		tail.call = calls[line.call]
	}
	for _, line := range later {
		if line != anchor && !slices.Contains(lines, line) && (line.parent == anchor || slices.Contains(lines, line.parent)) {
			line.parent = tail
		}
	}
}
