package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
)

func isATIF(o object) bool {
	return strings.HasPrefix(o["schema_version"].Str, "ATIF") && o["steps"].IsArray()
}

func (r *reader) readATIF(f File) error {
	alike := map[string]int{}
	return r.each(f, func(document record) error { return r.addTrajectory(document.object, "", alike) })
}

// An atifThread is one agent's steps in the Agent Trajectory Interchange Format. Subagents' steps may lie among their parent's.
type atifThread struct {
	session
	next agentCall // with the history so far
	// blocks is set if a reply is logged as one step for each of its blocks, as Harbor did for Claude Code.
	blocks bool
	// apart is set if prompt_tokens leaves out the tokens that were written to the cache.
	apart bool

	call   *agentCall   // the latest, until no more of it can come
	merged int64        // the number of calls that it stands for
	others []toolResult // what was observed besides the results of its calls
}

// addTrajectory adds a trajectory and its subagents. Alike counts those of the file that have the same id and start.
func (r *reader) addTrajectory(o object, parent string, alike map[string]int) error {
	var steps []object
	main := &atifThread{blocks: o["agent"].Get("name").Str == "claude-code"}
	main.next.model = o["agent"].Get("model_name").Str
	for _, entry := range o["steps"].Array() {
		s := entry.Map()
		usage := atifUsage(s["metrics"])
		main.apart = main.apart || usage.CacheReadTokens+usage.CacheWriteTokens > usage.PromptTokens
		steps, main.next.model = append(steps, s), cmp.Or(main.next.model, s["model_name"].Str)
	}
	if len(steps) == 0 {
		return nil
	}
	r.hasLog(o["trajectory_id"].Str, o["session_id"].Str)
	identity := cmp.Or(o["trajectory_id"].Str, o["session_id"].Str) + " " + label(o["steps"].Get("[0,1]|@ugly").Raw) // ids may be missing or shared
	alike[identity]++
	main.session = session{reader: r, identity: fmt.Sprint(identity, " ", alike[identity])}
	main.origin = core.Origin{Agent: strings.Clone(o["agent"].Get("name").Str), Project: projectOf(o["agent"].Get("extra.cwds.0").Str), Parent: parent}
	fresh := *main
	if schemas := o["agent"].Get("tool_definitions"); schemas.Get("0").Exists() {
		main.next.tools = schemas.Get("@ugly").Raw
	}
	threads, subagents := []*atifThread{main}, map[string]*atifThread{}
	for _, s := range steps {
		if source := s["source"].Str; !slices.Contains([]string{"system", "user", "agent"}, source) {
			return fmt.Errorf("step %s has the source %.40q, where ATIF has system, user or agent", s["step_id"], source)
		}
		t := main
		if id := s["extra"].Get("agent_id").Str; s["extra"].Get("is_sidechain").Bool() {
			// Without an id, only its task shows that another subagent has begun.
			if t = subagents[id]; t == nil || id == "" && s["source"].Str == "user" && t.call != nil {
				t = new(fresh)
				r.hasLog(id)
				t.identity, t.origin.Parent = fmt.Sprint(main.identity, " ", len(threads)), main.identity
				threads, subagents[id] = append(threads, t), t
			}
		}
		t.read(s)
		for _, ref := range s["observation"].Get("results.#.subagent_trajectory_ref|@flatten").Array() {
			r.started(first(ref.Map(), "trajectory_id", "session_id").Str, timeOf(s["timestamp"]))
		}
	}
	for _, t := range threads {
		t.flush()
	}
	for _, inner := range o["subagent_trajectories"].Array() {
		if err := r.addTrajectory(inner.Map(), main.identity, alike); err != nil {
			return err
		}
	}
	return nil
}

func (t *atifThread) read(s object) {
	source, text, at := s["source"].Str, atifText(s["message"]), timeOf(s["timestamp"])
	usage := atifUsage(s["metrics"])
	if t.apart {
		usage.PromptTokens += usage.CacheWriteTokens
	}
	if source != "agent" || !t.continues(usage) {
		t.flush()
	}
	management := s["extra"].Get("context_management")
	if management.Get("boundary").Str == "replace" {
		t.next.last, t.compaction = nil, compactionOf(t.next.model, t.size, text+atifText(s["observation"].Get("results.0.content")))
	}
	if source != "agent" {
		if source == "system" && t.next.last == nil && !management.Exists() {
			t.next.system, text = strings.TrimPrefix(t.next.system+"\n\n"+text, "\n\n"), ""
		}
		if _, others := atifResults(nil, s); text != "" || others != nil {
			t.next.last = t.next.last.add(userSays(text), turn{results: others})
		}
		t.next.time = at
		return
	}
	if t.call == nil {
		t.call, t.merged = new(t.next), 1
		t.call.answer.role, t.call.model, t.call.time = "assistant", cmp.Or(s["model_name"].Str, t.next.model), cmp.Or(t.next.time, at)
		if s["is_copied_context"].Bool() {
			t.merged = 0
		} else if calls := s["llm_call_count"]; calls.Type == gjson.Number {
			t.merged = calls.Int()
		}
	}
	if t.call.usage == nil || usage.Total() > t.call.usage.Total() {
		t.call.usage = &usage
	}
	if usd := s["metrics"].Get("cost_usd").Num; usd > 0 {
		t.call.receipt.USD = &usd
	}
	var calls []core.ToolCall
	for i, call := range s["tool_calls"].Array() {
		calls = append(calls, newCall(call.Get("tool_call_id").Str, fmt.Sprint(s["step_id"], "_", i), call.Get("function_name").Str, call.Get("arguments")))
	}
	answer := &t.call.answer
	if len(calls) != 1 || text != "Executed "+calls[0].Function.Name+" "+calls[0].ID { // Harbor's own words for a block with no text
		answer.write(text)
	}
	results, others := atifResults(calls, s)
	answer.calls, answer.results, t.others = append(answer.calls, calls...), append(answer.results, results...), append(t.others, others...)
}

// continues reports whether a step is one more block of the latest reply. It then repeats that reply's usage, or has none.
func (t *atifThread) continues(usage core.Usage) bool {
	if !t.blocks || t.call == nil || !t.call.usage.Known() {
		return false
	}
	usage.CompletionTokens = t.call.usage.CompletionTokens // it grows as the reply is streamed
	return !usage.Known() || usage == *t.call.usage
}

// flush makes a step of the latest call.
func (t *atifThread) flush() {
	call := t.call
	if call == nil {
		return
	}
	// When its tools ended is not logged, so the next reply's time is the nearest.
	t.next.last, t.next.time = call.last.add(call.answer, turn{results: t.others}), time.Time{}
	t.call, t.others = nil, nil
	if t.merged > 1 {
		t.leaveOut("steps that stand for several calls, and are replayed as one", *call)
		call.usage, call.receipt.USD = nil, nil
	}
	if t.merged > 0 {
		t.add(*call)
	}
}

func atifUsage(metrics gjson.Result) core.Usage {
	extra := metrics.Get("extra")
	written := max(count(extra, "cache_creation_input_tokens"), count(extra, "cache_write_input_tokens"), count(extra, "cache_write_tokens"))
	return core.Usage{
		PromptTokens: count(metrics, "prompt_tokens"), CompletionTokens: count(metrics, "completion_tokens"), CacheReadTokens: count(metrics, "cached_tokens"),
		CacheWriteTokens: written, LongCacheWriteTokens: min(count(extra, "cache_creation.ephemeral_1h_input_tokens"), written),
	}
}

// atifResults returns the results of calls, and what else a step observed. A result need not name its call.
func atifResults(calls []core.ToolCall, s object) (results, others []toolResult) {
	left := s["observation"].Get("results").Array()
	for _, call := range calls {
		for _, id := range []string{call.ID, ""} {
			i := slices.IndexFunc(left, func(r gjson.Result) bool { return r.Get("source_call_id").Str == id })
			if i < 0 {
				continue
			}
			text := left[i].Get("content")
			// Harbor adds its own notes to a result of Claude Code, and keeps what was sent beside it.
			if sent := s["extra"].Get("tool_result_metadata.raw_tool_result"); sent.Get("tool_use_id").Str == call.ID {
				text = sent.Get("content")
			}
			results, left = append(results, toolResult{call.ID, content{text: cmp.Or(atifText(text), lostResult)}}), slices.Delete(left, i, i+1)
			break
		}
	}
	for _, other := range left {
		others = append(others, toolResult{content: content{text: atifText(other.Get("content"))}})
	}
	return results, others
}

// atifText joins a text's parts. An image is only a path, so it is named and not sent.
func atifText(content gjson.Result) string {
	var texts []string
	for _, part := range content.Array() {
		if path := part.Get("source.path"); part.IsObject() && path.Exists() {
			texts = append(texts, "["+part.Get("type").Str+": "+path.Str+"]")
		} else {
			texts = append(texts, cmp.Or(part.Str, part.Get("text").Str))
		}
	}
	return strings.Join(texts, "\n")
}
