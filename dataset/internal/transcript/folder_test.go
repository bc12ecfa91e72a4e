package transcript

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"contextbench/core"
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

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func exchanged(first int, text string) string {
	return lines(link(first, first-1, says(text)), link(first+1, first, words("re "+text)))
}

func TestAFolderFollowsLinksAndNamesWhatItCannotRead(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Dir(write(t, filepath.Join(top, "logs", "s.jsonl"), exchanged(1, "here")))
	write(t, filepath.Join(top, "linked", "s.jsonl"), exchanged(11, "there"))
	write(t, filepath.Join(top, "unrelated.jsonl"), exchanged(21, "elsewhere"))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write([]byte(exchanged(31, "lost"))); errors.Join(err, packer.Close()) != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "cut.jsonl.gz"), packed.String()[:40])
	want := []string{"cut.jsonl.gz", "loop", "up"}
	for name, target := range map[string]string{"more": "../linked", "twice": "../linked", "loop": "loop", "up": ".."} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	if os.Geteuid() > 0 { // root may read anything
		want = append(want, "secret.jsonl")
		if err := os.WriteFile(filepath.Join(dir, "secret.jsonl"), nil, 0); err != nil {
			t.Fatal(err)
		}
	}
	log := readFolder(t, dir)
	wantSteps(t, log, "here > re here", "", "there > re there")
	for _, name := range want {
		if !strings.Contains(fmt.Sprint(log.Unreadable), filepath.Join(dir, name)) || len(log.Unreadable) != len(want) {
			t.Errorf("%s is not among %v", name, log.Unreadable)
		}
	}
}

func TestALogWhoseFirstLineIsDamagedIsRead(t *testing.T) {
	for _, damaged := range []string{`{`, `{"type":"user",`, `{"message":{"content":[`, `[1,2]},"uuid":"0"}`, "\x00\x00\x00ab", "\xff\x01"} {
		log := folder(t, "s.jsonl", damaged+"\n"+exchanged(1, "go"))
		if wantSteps(t, log, "go > re go"); log.Damaged != 1 {
			t.Errorf("%q: %d damaged lines", damaged, log.Damaged)
		}
	}
}

func TestOldFilesAreReadOnlyIfANewerLogContinuesThem(t *testing.T) {
	const parent = "0a1b2c3d-0000-4000-8000-000000000000"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"claude/old.jsonl": exchanged(1, "forgotten"), "claude/earlier.jsonl": exchanged(41, "start"), "other/like.jsonl": exchanged(41, "other"),
		"codex/rollout-" + parent + ".jsonl": numbered(parent, "", 0, exchange("go", "one")...),
	} {
		if err := os.Chtimes(write(t, filepath.Join(dir, name), text), noon, noon); err != nil {
			t.Fatal(err)
		}
	}
	write(t, filepath.Join(dir, "claude/new.jsonl"), lines(link(43, 42, says("on")), link(44, 43, words("two"))))
	write(t, filepath.Join(dir, "codex/fork.jsonl"), lines(`{"type":"session_meta","payload":{"id":"f","forked_from_id":"`+parent+`"}}`))
	log, err := ReadAll(t.Context(), noon.Add(time.Hour), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	if log.Older != 2 || log.Files[claudeFormat] != 2 || log.Files[codexFormat] != 2 {
		t.Errorf("%d older files, and %v", log.Older, log.Files)
	}
	if last := stepsOf(t, log); !slices.ContainsFunc(last, func(e core.Example) bool { return outline(e.Messages) == "start | re start | on" }) {
		t.Errorf("no step of %d continues the old log", len(last))
	}
}

func TestLinesMayEndInACarriageReturn(t *testing.T) {
	wantSteps(t, folder(t, "s.jsonl", strings.ReplaceAll(exchanged(1, "go"), "\n", "\r")), "go > re go")
}

func TestARefusedFileIsNotAmongThoseRead(t *testing.T) {
	log := folder(t, "s.jsonl", exchanged(1, "go"), "events.jsonl", lines(`{"type":"session.start","data":{},"timestamp":"2026-03-01T12:00:00Z"}`))
	if len(log.Files) != 1 || len(log.Unreadable) != 1 {
		t.Errorf("read %v, and refused %v", log.Files, log.Unreadable)
	}
}
