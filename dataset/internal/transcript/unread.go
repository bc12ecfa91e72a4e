package transcript

import (
	"fmt"
	"strings"
)

// unread returns the format of an agent whose logs cannot be replayed. Knowing them keeps them from being read as records.
func unread(agent string, has func(object) bool) format {
	return format{has: has, read: func(_ *reader, f File) error {
		return fmt.Errorf("%s is a log of %s, which cannot be replayed: run the agent under `context-bench record`, and replay that recording", f.Path, agent)
	}}
}

// isPrinted reports whether a line is an event that Codex, opencode or Gemini CLI printed, which has too little to replay.
func isPrinted(o object) bool {
	typ := o["type"].Str
	return typ == "thread.started" && o["thread_id"].Exists() || typ != "" && o["sessionID"].Exists() && o["part"].IsObject() ||
		typ == "init" && o["session_id"].Exists() && o["model"].Exists()
}

func refusePrinted(_ *reader, f File) error {
	return fmt.Errorf("%s is what an agent printed, which cannot be replayed: give the agent's own log, or run it under `context-bench record`", f.Path)
}

func isCopilot(o object) bool {
	kind, _, dotted := strings.Cut(o["type"].Str, ".")
	return dotted && (kind == "session" || kind == "assistant") && o["data"].IsObject() && o["timestamp"].Exists()
}

// Cline keeps what it showed in one file, and its prompts in another.
func isCline(o object) bool {
	return o["ts"].Exists() && (o["type"].Str == "say" && o["say"].Exists() || o["type"].Str == "ask" && o["ask"].Exists()) ||
		o["role"].Str == "user" && o["content"].Get(`#(text%"<environment_details>*")`).Exists()
}

func isSWEAgent(o object) bool {
	return o["trajectory"].IsArray() && (o["history"].IsArray() || o["info"].Get("model_stats").Exists())
}

// OpenHands writes events of an old and a new form, the state of a conversation, and the results of a benchmark.
func isOpenHands(o object) bool {
	isEvent := func(o object) bool {
		return o["id"].Exists() && o["timestamp"].Exists() && o["source"].Exists() &&
			(o["action"].Exists() && o["args"].IsObject() || o["observation"].Exists() && o["extras"].IsObject() || strings.HasSuffix(o["kind"].Str, "Event"))
	}
	return isEvent(o) || o["history"].IsArray() && isEvent(o["history"].Get("0").Map()) || o["agent"].Get("llm").IsObject() && o["persistence_dir"].Exists()
}
