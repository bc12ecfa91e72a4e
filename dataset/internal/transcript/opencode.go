package transcript

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

const opencodeFormat = "opencode"

func isOpencode(o object) bool {
	return o["info"].IsObject() && o["messages"].IsArray() &&
		(strings.HasPrefix(o["info"].Get("id").Str, "ses_") || o["messages"].Get("0.info.role").Exists())
}

func (r *reader) addOpencode(export object) {
	info := export["info"]
	s := r.newOpencode(info.Get("id").Str, info.Get("parentID").Str, info.Get("directory").Str)
	for _, m := range export["messages"].Array() {
		o := m.Map()
		s.message(o["info"].Get("id").Str, o["info"], o["parts"].Array())
	}
}

type opencodeSession struct {
	session
	last *turn
	// keepFrom is the first message that the coming summary does not replace, and asked the one that asks for it.
	keepFrom, asked string
	// clearings are the results that opencode will clear from the history, by time.
	clearings []clearing
}

type clearing struct {
	time       time.Time
	turn, call string
}

func (r *reader) newOpencode(id, parent, folder string) *opencodeSession {
	r.hasLog(id)
	return &opencodeSession{session: session{reader: r, identity: id, origin: core.Origin{Agent: opencodeFormat, Project: projectOf(folder), Parent: parent}}}
}

func (s *opencodeSession) message(id string, info gjson.Result, parts []gjson.Result) {
	o := info.Map()
	t := turn{id: id, role: o["role"].Str}
	call := agentCall{model: o["modelID"].Str, responses: o["providerID"].Str == "openai", time: timeOf(o["time"].Get("created"))}
	steps := 0 // a message of an old version holds several calls
	for i, part := range parts {
		switch p := part.Map(); p["type"].Str {
		case "text":
			if !p["ignored"].Bool() {
				t.write(p["text"].Str)
			}
		case "file":
			t.images = append(t.images, opencodeImages(part)...)
		case "compaction":
			s.keepFrom, s.asked = p["tail_start_id"].Str, id
		case "tool":
			s.tool(&t, id+strconv.Itoa(i), p)
		case "step-finish":
			s.reply(call, t, o, part)
			t, steps = turn{id: id + "/" + strconv.Itoa(i), role: t.role}, steps+1
		}
	}
	if t.role == "assistant" && steps == 0 {
		s.reply(call, t, o, info)
	} else {
		s.last = s.last.add(t)
	}
}

func (s *opencodeSession) tool(t *turn, fallback string, part object) {
	state := part["state"].Map()
	call := newCall(part["callID"].Str, fallback, part["tool"].Str, state["input"])
	if t.calls = append(t.calls, call); state["output"].Exists() || state["error"].Exists() {
		t.results = append(t.results, toolResult{call.ID, content{first(state, "output", "error").Str, opencodeImages(state["attachments"])}})
	}
	if at := timeOf(state["time"].Get("compacted")); !at.IsZero() {
		i, _ := slices.BinarySearchFunc(s.clearings, at, func(c clearing, at time.Time) int { return cmp.Or(c.time.Compare(at), -1) })
		s.clearings = slices.Insert(s.clearings, i, clearing{at, t.id, call.ID})
	}
	if call.Function.Name == "task" {
		s.started(state["metadata"].Get("sessionId").Str, timeOf(state["time"].Get("start")))
	}
}

// reply adds a turn of the model, and the call that made it. Billed holds the call's tokens.
func (s *opencodeSession) reply(call agentCall, t turn, info object, billed gjson.Result) {
	s.clear(call.time)
	tokens := billed.Get("tokens")
	read, written := count(tokens, "cache.read"), count(tokens, "cache.write")
	usage := core.Usage{
		PromptTokens: count(tokens, "input") + read + written, CompletionTokens: count(tokens, "output"), CacheReadTokens: read, CacheWriteTokens: written,
	}
	if count(tokens, "total") > usage.Total() { // only later versions leave reasoning out of the output
		usage.CompletionTokens += count(tokens, "reasoning")
	}
	call.last, call.answer, call.usage, call.estimate = s.last, t, &usage, billed.Get("cost").Num
	broken := info["error"].IsObject()
	switch {
	case broken && !usage.Known():
		if s.leaveOut(failed, call); info["error"].Get("name").Str == "MessageAbortedError" {
			s.last = s.last.add(t)
		}
	case info["summary"].Type == gjson.True && !broken:
		earlier, _ := s.last.cut(s.asked)
		_, kept := earlier.cut(s.keepFrom)
		s.last, s.keepFrom, s.asked = (*turn)(nil).add(userSays(askForSummary), t).add(kept...), "", ""
		s.compacted(call)
	default:
		s.last = s.last.add(t)
		if usage.Known() || billed.Get("type").Str == "step-finish" { // or else the user ran the tool, or the call is still under way
			s.add(call)
		}
	}
}

// clear removes the old results that opencode had cleared by the time of a call.
func (s *opencodeSession) clear(now time.Time) {
	var changes []change
	for ; len(s.clearings) > 0 && !s.clearings[0].time.After(now); s.clearings = s.clearings[1:] {
		cleared := toolResult{s.clearings[0].call, content{text: "[The agent cleared this result.]"}}
		changes = append(changes, change{s.clearings[0].turn, func(t *turn) { t.results = append(slices.Clip(t.results), cleared) }})
	}
	s.last = s.last.edit(changes...)
}

func opencodeImages(files gjson.Result) (images []string) {
	for _, file := range files.Array() {
		if url := file.Get("url").Str; strings.HasPrefix(url, "data:image/") {
			images = append(images, url)
		}
	}
	return images
}
