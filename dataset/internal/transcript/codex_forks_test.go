package transcript

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// numbered writes the log of a session that goes on from the first lines of a parent's, if it has one.
func numbered(id, parent string, from int, body ...string) string {
	base := "null"
	if parent != "" {
		base = fmt.Sprintf(`{"thread_id":%q,"end_ordinal_exclusive":%d}`, parent, from)
	}
	all := append([]string{fmt.Sprintf(`{"type":"session_meta","payload":{"id":%q,"history_base":%s,"base_instructions":{"text":"rules"}}}`, id, base)}, body...)
	for i, line := range all {
		all[i] = fmt.Sprintf(`{"timestamp":"2026-03-01T12:00:%02dZ","ordinal":%d,%s`, from+i, from+i, line[1:])
	}
	return lines(all...)
}

func exchange(question, answer string) []string {
	return []string{spoken("user", question), spoken("assistant", answer), `{"type":"token_usage_record","payload":{"model":"gpt-5.4","usage":{"input_tokens":50}}}`}
}

func TestACodexForkGoesOnFromItsBase(t *testing.T) {
	parent := numbered("p", "", 0, slices.Concat(exchange("go", "one"), exchange("later", "two"))...)
	fork, second := numbered("f", "p", 4, exchange("fork", "three")...), numbered("g", "f", 8, exchange("again", "four")...)
	for _, names := range []string{"abc", "cba", "bca"} {
		log := folder(t, names[:1], parent, names[1:2], fork, names[2:], second, "old/f", fork)
		wantSteps(t, log, "rules | go > one", "rules | go | one | later > two",
			"rules | go | one | fork > three", "rules | go | one | fork | three | again > four")
		wantSkipped(t, log)
	}
}

func TestACodexForkWithoutItsBaseIsOnlyPriced(t *testing.T) {
	compacted := `{"type":"compacted","payload":{"replacement_history":[{"role":"user","content":"so far"}]}}`
	fork := numbered("f", "p", 4, slices.Concat(exchange("fork", "one"), []string{compacted}, exchange("on", "two"))...)
	second := numbered("g", "f", 8, exchange("again", "three")...)
	for _, parent := range []string{"", numbered("p", "", 0, spoken("user", "go"))} {
		log := folder(t, "p", parent, "f", fork, "old/f", fork, "g", second)
		wantSteps(t, log, "rules | so far | on > two")
		wantSkipped(t, log, orphaned, orphaned)
		if skip := log.Skipped[0]; skip.Usage.PromptTokens != 50 || skip.Receipt.Model != "gpt-5.4" || skip.Receipt.Time.IsZero() {
			t.Errorf("%+v", skip)
		}
	}
}

func TestACodexCopyMayEndWithinAReply(t *testing.T) {
	body := []string{spoken("user", "go"), spoken("assistant", "look"), item(codexCall1), item(codexResult), spoken("assistant", "done")}
	log := folder(t, "backup/r", numbered("s", "", 0, body[:2]...), "r", numbered("s", "", 0, body...))
	wantSteps(t, log, "rules | go > look | a", "rules | go | look | a | a=A > done")
}

func TestCodexSwitchesToAModelWhoseToolsAreNotLogged(t *testing.T) {
	state := func(tools string) string {
		return `{"type":"world_state","payload":{"state":{"top_level_tools":` + tools + `}}}`
	}
	log := folder(t, "r", numbered("s", "", 0, slices.Concat(
		[]string{item(`{"type":"additional_tools","role":"developer","tools":[]}`), state("{}"), spoken("user", "go"), item(codexCall1), item(codexResult)},
		[]string{state("null")}, exchange("switch", "one"), []string{state("{}")}, exchange("back", "two"),
	)...))
	for i, step := range stepsOf(t, log) {
		if switched := i == 1; (step.Tools != nil) != switched || strings.HasPrefix(outline(step.Messages), "rules") != switched {
			t.Errorf("step %d: %s, with tools %s", i, outline(step.Messages), step.Tools)
		}
	}
	if c := log.Conversations[0]; !c.Toolless || c.Len() != 3 {
		t.Errorf("%+v", c)
	}
}

// timed gives lines a time.
func timed(second int, body ...string) string {
	return strings.ReplaceAll("\n"+lines(body...), "\n{", fmt.Sprintf("\n"+`{"timestamp":"2026-03-01T12:00:%02dZ",`, second))[1:]
}

func TestCodexSubagentsDoNotRepeatTheirParentsUsage(t *testing.T) {
	spawned := func(id string) string {
		return `{"type":"event_msg","payload":{"type":"collab_agent_spawn_end","new_thread_id":"` + id + `"}}`
	}
	parent := timed(0, codexHead, spoken("user", "go")) + timed(2, item(codexCall1), item(codexResult), tokenCount(10, 10)) +
		timed(4, spoken("assistant", "one"), tokenCount(20, 30), spawned("x"), spawned("y"), spawned("gone")) +
		timed(20, spoken("user", "on"), spoken("assistant", "two"), tokenCount(40, 70))
	child := func(id string) string { // its own call has the same usage as its parent's next
		return timed(10, `{"type":"session_meta","payload":{"id":"`+id+`","source":{"subagent":{"thread_spawn":{"parent_thread_id":"s"}}}}}`,
			codexHead, spoken("user", "go"), tokenCount(10, 10), spoken("assistant", "one"), tokenCount(20, 30), spoken("user", id)) +
			timed(12, spoken("assistant", "done"), tokenCount(40, 70))
	}
	log := folder(t, "p", parent, "x", child("x"), "y", child("y"))
	wantSteps(t, log, "rules | go > a", "rules | go | a | a=A > one", "rules | go | a | a=A | one | on > two", "",
		"rules | go | one | x > done", "", "rules | go | one | y > done")
	if wantSkipped(t, log, missingSubagents); log.Conversations[1].Origin.Parent != log.Conversations[0].ID {
		t.Errorf("the subagent is %+v", log.Conversations[1].Origin)
	}
	log, tokens := folder(t, "x", child("x"), "y", child("y")), 0
	for _, step := range stepsOf(t, log) {
		tokens += step.Logged.Reply.Usage.PromptTokens
	}
	for _, skip := range log.Skipped {
		tokens += skip.Usage.PromptTokens
	}
	if tokens != 10+20+40+40 {
		t.Errorf("without the parent's log there are %d tokens", tokens)
	}
}

func TestACodexSessionGoesOnAfterAMessageIsSentAgain(t *testing.T) {
	const second, third = "00000000-0000-0000-0000-000000000002", "00000000-0000-0000-0000-000000000003"
	priority := `{"type":"event_msg","payload":{"type":"thread_settings_applied","thread_settings":{"service_tier":"priority"}}}`
	log := folder(t, "rollout-s.jsonl", numbered("s", "", 0, exchange("go", "one")...),
		"rollout-s_"+second+".jsonl", numbered("s", "s", 4, append([]string{priority}, exchange("on", "two")...)...),
		"rollout-s_"+third+".jsonl", numbered("s", second, 9, exchange("again", "three")...))
	wantSteps(t, log, "rules | go > one", "rules | go | one | on > two", "rules | go | one | on | two | again > three")
	for i, step := range stepsOf(t, log) {
		if tier := step.Logged.Reply.Receipt.Tier; (tier == "priority") != (i > 0) {
			t.Errorf("step %d has the tier %q", i, tier)
		}
	}
}

func TestASubagentOfAForkStaysApartAndKeepsItsParent(t *testing.T) {
	subagent := strings.Replace(numbered("a", "f", 8, exchange("help", "three")...), `"id":"a"`, `"id":"a","parent_thread_id":"f"`, 1)
	log := folder(t, "p", numbered("p", "", 0, exchange("go", "one")...), "f", numbered("f", "p", 4, exchange("fork", "two")...), "a", subagent)
	wantSteps(t, log, "rules | go > one", "rules | go | one | fork > two", "", "rules | go | one | fork | two | help > three")
	if got, want := log.Conversations[1].Origin.Parent, log.Conversations[0].ID; got != want {
		t.Errorf("its parent is %q, and not %q", got, want)
	}
}
