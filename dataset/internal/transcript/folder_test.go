package transcript

import (
	"fmt"
	"testing"
)

func TestWhatAnAgentKeepsBesideItsLogsIsNotTraffic(t *testing.T) {
	session := func(id string) string {
		return fmt.Sprintf(`{"type":"user","uuid":"u%[1]s","sessionId":%[1]q,"message":{"content":%[1]q}}
{"type":"assistant","uuid":"a%[1]s","parentUuid":"u%[1]s","sessionId":%[1]q,"message":{"id":%[1]q,"content":[{"type":"text","text":"ok"}]}}
`, id)
	}
	log := folder(t,
		"p/s.jsonl", session("main"), "p/s/subagents/agent-1.jsonl", session("aside"), "p/calls.jsonl", lines(chat("sent")),
		"p/s/tool-results/1.txt", lines(chat("output")), "p/cleared/tool-results/2.txt", session("shown"),
		"p/s/notes.md", lines(chat("note")), "p/memory/api.md", lines("Ask like this:", chat("example")),
		".claude/file-history/s/1@v1", lines(chat("backup")), ".codex/skills/example.json", lines(chat("skill")),
		"memory/calls.jsonl", lines(chat("also sent")),
	)
	wantSteps(t, log, "aside > ok", "", "main > ok", "", "also sent", "", "sent")
	if log.Others != 6 || log.Damaged != 0 {
		t.Errorf("%d other files, %d damaged lines", log.Others, log.Damaged)
	}
}
