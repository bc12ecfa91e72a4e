package transcript

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

const geminiFormat = "Gemini CLI"

func isGemini(o object) bool {
	return o["sessionId"].Exists() && o["projectHash"].Exists() || o["type"].Str == "gemini" && o["id"].Exists() && o["timestamp"].Exists()
}

// A geminiSession reads one document, or lines that add messages, write them again with more in them, and patch them.
type geminiSession struct {
	session
	last  *turn
	known map[string]bool // the ids of the messages so far
	ready time.Time       // when the latest input came
	// calls are made steps at the end, since later lines add to their replies.
	calls  []*geminiCall
	callOf map[string]*geminiCall
	// shortened is set if the log may have removed turns since the latest call.
	shortened bool
}

type geminiCall struct {
	agentCall
	compaction *core.Compaction
}

// geminiPath matches the name of the project, and the session that started a subagent.
var geminiPath = regexp.MustCompile(`([^/]+)/chats/(?:([^/]+)/)?[^/]+$`)

func (r *reader) readGemini(f File) error {
	s := geminiSession{session: session{reader: r, identity: f.Path}, known: map[string]bool{}, callOf: map[string]*geminiCall{}}
	s.origin.Agent = geminiFormat
	if found := geminiPath.FindStringSubmatch(filepath.ToSlash(f.Path)); found != nil {
		s.origin.Project, s.origin.Parent = found[1], found[2]
	}
	err := r.eachObject(f, s.read)
	for _, call := range s.calls {
		s.compaction = call.compaction
		s.add(call.agentCall)
	}
	return err
}

func (s *geminiSession) read(o object) {
	switch {
	case o["$set"].Get("messages").IsArray():
		s.last, s.known, s.shortened = nil, map[string]bool{}, true
		s.read(object{"messages": o["$set"].Get("messages")})
	case o["$rewindTo"].Exists():
		s.last, _ = s.last.cut(o["$rewindTo"].Str)
		s.shortened = true
	case o["$patch"].Exists():
		s.patch(o["$patch"])
	case o["type"].Exists():
		s.message(o)
	default:
		s.identity = cmp.Or(o["sessionId"].Str, s.identity)
		for _, m := range o["messages"].Array() {
			s.message(m.Map())
		}
	}
}

func (s *geminiSession) message(o object) {
	id, typ := o["id"].Str, o["type"].Str
	t := turn{id: id, role: "user"}
	if typ == "user" || typ == "gemini" { // other types are only shown to the user
		t = geminiTurn(id, o["content"], o["toolCalls"])
	}
	call, at := s.callOf[id], timeOf(o["timestamp"])
	if typ == "gemini" {
		t.role = "assistant"
		// An old version may log a reply's calls apart from its words. Turns that the agent made up name no model.
		continues := s.last != nil && s.last.role == "assistant" && len(s.last.calls) == 0
		if call == nil && (o["tokens"].IsObject() || o["model"].Str != "" && !continues) {
			call = s.startCall(id, count(o["tokens"], "input"), o["model"].Str, cmp.Or(s.ready, at))
		}
	}
	if tokens := o["tokens"]; call != nil && tokens.IsObject() {
		call.usage = &core.Usage{
			PromptTokens: count(tokens, "input") + count(tokens, "tool"), CacheReadTokens: min(count(tokens, "cached"), count(tokens, "input")),
			CompletionTokens: count(tokens, "output") + count(tokens, "thoughts"),
		}
		s.size = call.usage.PromptTokens
	}
	if call != nil {
		call.answer = t
	}
	if s.known[id] && id != "" {
		s.last = s.last.edit(change{id, func(old *turn) { *old = t }})
	} else {
		s.last, s.known[id] = s.last.add(t), true
	}
	s.ready = latest(s.ready, at)
	for _, ended := range o["toolCalls"].Get("#.timestamp").Array() {
		s.ready = latest(s.ready, timeOf(ended))
	}
}

// startCall adds a call on the history so far, whose prompt had so many tokens.
func (s *geminiSession) startCall(id string, tokens int, model string, at time.Time) *geminiCall {
	if tokens > 0 && 2*tokens < s.size && !s.shortened {
		// Old versions do not log that they compacted. They kept about the last three tenths of the history.
		turns := s.last.after(nil)
		s.last, s.compaction = (*turn)(nil).add(userSays(lostTurn)).add(turns[len(turns)*7/10:]...), &core.Compaction{PromptTokens: s.size}
	}
	call := &geminiCall{agentCall{last: s.last, model: model, time: at}, s.compaction}
	if s.calls, s.compaction, s.shortened = append(s.calls, call), nil, false; id != "" {
		s.callOf[id] = call
	}
	return call
}

func (s *geminiSession) patch(patch gjson.Result) {
	var changes []change
	for _, update := range append(patch.Get("updates").Array(), patch) {
		changes = append(changes, change{update.Get("id").Str, func(t *turn) {
			patched := geminiTurn(t.id, update.Get("content"), update.Get("toolCalls"))
			if update.Get("content").Exists() {
				t.content = patched.content
			}
			t.results = slices.Concat(t.results, patched.results)
		}})
	}
	s.last = s.last.edit(changes...)
	places := map[string]int{} // 0 for a turn that stays in front, and -1 for one that is removed
	for i, id := range patch.Get("orderIds").Array() {
		places[id.Str] = i + 1
	}
	for _, id := range patch.Get("removeIds").Array() {
		places[id.Str] = -1
	}
	if len(places) == 0 {
		return
	}
	old := s.last.after(nil)
	turns := slices.DeleteFunc(slices.Clone(old), func(t turn) bool { return places[t.id] < 0 })
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(places[a.id], places[b.id]) })
	s.last, s.shortened = (*turn)(nil).add(turns...), true
	// After a compaction, the first reply in the history is no call: it is the agent's own answer to the summary.
	i := slices.IndexFunc(turns, func(t turn) bool { return t.role == "assistant" })
	if i > 0 && s.callOf[turns[i].id] == nil && len(turns) < len(old) && len(s.calls) > 0 {
		s.compaction = compactionOf(s.calls[len(s.calls)-1].model, s.size, turns[i-1].text)
	}
}

// geminiTurn reads a message's parts, and the calls that are logged beside them with their results.
func geminiTurn(id string, parts, calls gjson.Result) turn {
	t := geminiParts(id, parts)
	if calls.Get("0").Exists() {
		t.calls = nil
	}
	for i, logged := range calls.Array() {
		c := logged.Map()
		call, answered := newCall(c["id"].Str, id+strconv.Itoa(i), c["name"].Str, c["args"]), geminiParts(id, c["result"])
		if t.calls = append(t.calls, call); len(answered.results) > 0 {
			own := answered.results[max(slices.IndexFunc(answered.results, func(r toolResult) bool { return r.call == call.ID }), 0)]
			t.results = append(t.results, toolResult{call.ID, own.content})
		} else if answered.text != "" {
			t.results = append(t.results, toolResult{call.ID, answered.content})
		}
	}
	return t
}

// geminiParts reads a text, a part or a list of parts. What follows a tool's response belongs to it.
func geminiParts(id string, parts gjson.Result) turn {
	t := turn{id: id, role: "user"}
	into := &t.content
	for i, part := range parts.Array() {
		switch p := part.Map(); {
		case p["functionCall"].IsObject():
			c := p["functionCall"].Map()
			t.calls = append(t.calls, newCall(c["id"].Str, id+strconv.Itoa(i), c["name"].Str, c["args"]))
		case p["functionResponse"].IsObject():
			r := p["functionResponse"].Map()
			text := cmp.Or(r["response"].Get("output").Str, r["response"].Get("error").Str, r["response"].Get("@ugly").Raw)
			t.results = append(t.results, toolResult{r["id"].Str, content{text, geminiParts(id, r["parts"]).images}})
			into = &t.results[len(t.results)-1].content
		case p["inlineData"].Get("mimeType").Exists():
			if kind := p["inlineData"].Get("mimeType").Str; strings.HasPrefix(kind, "image/") {
				into.images = append(into.images, "data:"+kind+";base64,"+p["inlineData"].Get("data").Str)
			}
		case !p["thought"].Bool():
			into.write(cmp.Or(part.Str, p["text"].Str))
		}
	}
	return t
}
