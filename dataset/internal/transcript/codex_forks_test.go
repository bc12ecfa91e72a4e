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
		wantSteps(t, log, "rules | go > one", "rules | go | one | later > two", "",
			"rules | go | one | fork > three", "", "rules | go | one | fork | three | again > four")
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
