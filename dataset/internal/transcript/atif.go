package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

func isATIF(o object) bool {
	return strings.HasPrefix(o["schema_version"].Str, "ATIF") && o["steps"].IsArray()
}

func (r *reader) readATIF(f File) error {
	return r.each(f, func(document record) error { return r.addTrajectory(document.object) })
}

// addTrajectory adds a trajectory of the Agent Trajectory Interchange Format, which names no protocol: a Claude is asked
// on Messages, where it has a cache, and any other model on chat completions.
func (r *reader) addTrajectory(o object) error {
	steps := o["steps"].Array()
	model := cmp.Or(o["agent"].Get("model_name").Str, o["steps"].Get(`#(model_name!="").model_name`).Str)
	envelope := core.Envelope{API: prompt.Chat}
	if strings.Contains(model, "claude") {
		envelope.API, envelope.Params = prompt.Messages, json.RawMessage(claudeParams)
	}
	var tools []byte
	if schemas := o["agent"].Get("tool_definitions"); schemas.Get("0").Exists() {
		tools = []byte(schemas.Raw)
	}
	identity := fmt.Sprint(o["session_id"].Str, " ", o["trajectory_id"].Str)
	c := r.begin(identity, true)
	r.run = r.newRun().add(identity)
	c.run = r.run
	var (
		said  []prompt.Message // in the form of chat completions
		ready time.Time
	)
	for _, entry := range steps {
		s := entry.Map()
		text, at := atifText(s["message"]), timeOf(s["timestamp"])
		if s["extra"].Get("context_management.boundary").Str == "replace" {
			said = said[:instructions(said)]
		}
		if !slices.Contains([]string{"system", "user", "agent"}, s["source"].Str) {
			return fmt.Errorf("step %s has the source %.40q, where ATIF has system, user or agent", s["step_id"], s["source"].Str)
		} else if s["source"].Str != "agent" {
			role := "user"
			if s["source"].Str == "system" && instructions(said) == len(said) && !s["extra"].Get("context_management").Exists() {
				role = "system"
			}
			if text != "" {
				said = append(said, prompt.NewMessage(role, text))
			}
			said, ready = append(said, atifResults(nil, s["observation"])...), at
			continue
		}
		reply := atifReply(s, text, withoutProvider(cmp.Or(s["model_name"].Str, model)))
		if calls := s["llm_call_count"]; !s["is_copied_context"].Bool() && calls.Raw != "0" {
			if calls.Int() > 1 {
				r.skip("steps that stand for several calls, and are replayed as one", reply, at)
				reply.Usage, reply.Receipt.USD = nil, nil
			}
			if n := len(said); n == 0 || said[n-1].Role == "assistant" || said[n-1].Instructs() {
				said = append(said, prompt.NewMessage("user", lostTurn))
			}
			sent, err := prompt.Prompt{Messages: said, Tools: tools}.In(envelope.API)
			if err != nil {
				return fmt.Errorf("step %s: %w", s["step_id"], err)
			}
			envelope.Model = reply.Receipt.Model
			made := step{
				history: r.extend(0, sent.Messages...), tools: r.keep(string(sent.Tools)),
				envelope: r.keepJSON(envelope), reply: r.keepJSON(reply), time: cmp.Or(ready, at),
			}
			c.steps = append(c.steps, made)
			c.run.add(made.history, made.reply, made.time.UnixNano(), at.UnixNano())
		}
		c.Toolless = c.Toolless || tools == nil && len(reply.ToolCalls) > 0
		said = append(append(said, prompt.NewReply(text, reply.ToolCalls...)), atifResults(reply.ToolCalls, s["observation"])...)
		ready = time.Time{} // when its tools ended is not logged, so the next reply's time is the nearest
	}
	for _, inner := range o["subagent_trajectories"].Array() {
		if err := r.addTrajectory(inner.Map()); err != nil {
			return err
		}
	}
	return nil
}

func atifReply(s object, text, model string) core.Reply {
	reply := core.Reply{Text: text, Receipt: core.Receipt{Model: strings.Clone(model)}}
	for i, call := range s["tool_calls"].Array() {
		reply.ToolCalls = append(reply.ToolCalls, core.ToolCall{
			ID: cmp.Or(call.Get("tool_call_id").Str, fmt.Sprintf("call_%s_%d", s["step_id"], i)), Type: "function",
			Function: core.FunctionCall{Name: call.Get("function_name").Str, Arguments: cmp.Or(call.Get("arguments|@ugly").String(), "{}")},
		})
	}
	count := func(path string) int { return int(s["metrics"].Get(path).Int()) }
	if count("prompt_tokens") > 0 {
		reply.Usage = &core.Usage{
			PromptTokens: count("prompt_tokens"), CompletionTokens: count("completion_tokens"), CacheReadTokens: count("cached_tokens"),
			CacheWriteTokens:     count("extra.cache_creation_input_tokens"),
			LongCacheWriteTokens: count("extra.cache_creation.ephemeral_1h_input_tokens"),
		}
	}
	if usd := s["metrics"].Get("cost_usd").Num; usd > 0 {
		reply.Receipt.USD = &usd
	}
	return reply
}

// atifResults returns a result for each call, and then what else was observed. A result need not name its call.
func atifResults(calls []core.ToolCall, observation gjson.Result) (messages []prompt.Message) {
	left := observation.Get("results").Array()
	for _, call := range calls {
		text := lostResult
		for _, id := range []string{call.ID, ""} {
			if i := slices.IndexFunc(left, func(r gjson.Result) bool { return r.Get("source_call_id").Str == id }); i >= 0 {
				text, left = cmp.Or(atifText(left[i].Get("content")), text), slices.Delete(left, i, i+1)
				break
			}
		}
		messages = append(messages, prompt.NewResult(call.ID, text))
	}
	for _, result := range left {
		if text := atifText(result.Get("content")); text != "" {
			messages = append(messages, prompt.NewMessage("user", text))
		}
	}
	return messages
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

// withoutProvider returns the name that a model's own provider knows it by.
func withoutProvider(model string) string {
	return strings.TrimPrefix(strings.TrimPrefix(model, "anthropic/"), "openai/")
}
