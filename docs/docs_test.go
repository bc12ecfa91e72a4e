// Package docs tests the manual: that its commands work, and that its links lead somewhere.
package docs

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"

	"contextbench/internal/cli"
	"contextbench/internal/need"
)

// TestMain puts this test binary on PATH as context-bench.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"context-bench": func() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }})
}

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	fileName = regexp.MustCompile(`^# (\w+\.\w+)\n`)
	webURL   = regexp.MustCompile(`https?://[\w.:-]+`)
	command  = regexp.MustCompile(`(?m)^ {4,}context-bench ((?:.*\\\n)*.*)`)
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)`)
	unlinked = regexp.MustCompile(`[^\pL\pN _-]`)
)

// TestExamples runs the blocks of a page that are fenced as sh or python, in order, in a fresh home folder with a log of
// Claude Code and a recording, calls.jsonl. A block whose first line is a comment such as "# name.py" is saved there
// as that file. An example that needs a key, the network, a fixed port or another program must be an
// indented block instead.
func TestExamples(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		home := newHome(t)
		for _, block := range fenced.FindAllStringSubmatch(withoutNetwork(t, text), -1) {
			language, code := block[1], block[2]
			if name := fileName.FindStringSubmatch(code); name != nil {
				write(t, filepath.Join(home, name[1]), code)
			} else if language == "python" {
				installPython(t, home)
				run(t, home, need.Program(t, "python3"), "-c", code)
			} else if language == "sh" {
				if strings.Contains(code, "python3") {
					need.Program(t, "python3")
				}
				run(t, home, need.Program(t, "sh"), "-ec", code)
			}
		}
	})
}

// TestFlags checks that the other commands have only flags that exist. With --help, a command does nothing else.
func TestFlags(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, line := range command.FindAllStringSubmatch(fenced.ReplaceAllString(withoutNetwork(t, text), ""), -1) {
			words, err := shellquote.Split(line[1])
			if err != nil {
				t.Fatalf("%s: %v", line[0], err)
			}
			if end := slices.IndexFunc(words, func(word string) bool { return slices.Contains([]string{"--", ">", "|", "#"}, word) }); end >= 0 {
				words = words[:end]
			}
			run(t, t.TempDir(), "context-bench", append(words, "--help")...)
		}
	})
}

func TestLinks(t *testing.T) {
	eachPage(t, func(t *testing.T, page, text string) {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			if webURL.MatchString(match[1]) {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Error(err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: there is no such heading", match[1])
			}
		}
	})
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "../README.md")
	eachPage(t, func(t *testing.T, page, _ string) {
		if filepath.Dir(page) == "." && !strings.Contains(readme, "(docs/"+page+")") {
			t.Error("the README has no link to this page")
		}
	})
}

func eachPage(t *testing.T, test func(t *testing.T, page, text string)) {
	pages, err := filepath.Glob("*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			test(t, page, read(t, page))
		})
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		names = append(names, strings.ReplaceAll(unlinked.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

// withoutNetwork points every URL in text at a local server, and fails the test if that is called.
func withoutNetwork(t *testing.T, text string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("an example needs the network: %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return webURL.ReplaceAllString(text, server.URL)
}

// run runs a program in a home folder, with none of the user's variables but PATH.
func run(t *testing.T, home, program string, args ...string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.WaitDelay = home, 5*time.Second // a command that is left in the background fails the test
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "USERPROFILE=" + home, "HF_HUB_OFFLINE=1", "GORACE=atexit_sleep_ms=0"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

// newHome makes a home folder. Its session of Claude Code has today's date, so that --since finds it.
func newHome(t *testing.T) string {
	const (
		entry = `{"sessionId": "s", "timestamp": %q, "uuid": "%d", "parentUuid": "%d", "type": %q, "message": {"role": %[4]q, %s}}` + "\n"
		reply = `"model": "claude-sonnet-5", "id": "%s", "content": [%s], "usage": {"input_tokens": %d, "output_tokens": 15}`
	)
	var log strings.Builder
	for i, message := range []string{
		`"content": "What is in the notes?"`,
		fmt.Sprintf(reply, "first", `{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "cat notes.txt"}}`, 20),
		`"content": [{"type": "tool_result", "tool_use_id": "t", "content": "` + strings.Repeat(`Rain fell all week.\n`, 1000) + `"}]`,
		fmt.Sprintf(reply, "second", `{"type": "text", "text": "It rained."}`, 5050),
	} {
		fmt.Fprintf(&log, entry, time.Now().Format(time.RFC3339), i+1, i, []string{"user", "assistant"}[i%2], message)
	}
	home := t.TempDir()
	write(t, filepath.Join(home, ".claude", "projects", "notes", "s.jsonl"), log.String())
	write(t, filepath.Join(home, "calls.jsonl"), read(t, "../internal/cli/testdata/store-v2/calls.jsonl"))
	return home
}

// installPython puts our Python package into a folder, with this test binary as its engine.
func installPython(t *testing.T, folder string) {
	folder = filepath.Join(folder, "context_bench")
	if _, err := os.Stat(folder); err == nil {
		return
	}
	engine := filepath.Join(folder, "bin", "context-bench")
	if err := errors.Join(os.CopyFS(folder, os.DirFS("../python/context_bench")), os.RemoveAll(filepath.Dir(engine)),
		os.Mkdir(filepath.Dir(engine), 0o700), os.Symlink(need.Program(t, "context-bench"), engine)); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func write(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
