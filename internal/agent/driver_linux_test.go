package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/need"
	"contextbench/internal/sandbox"
	"contextbench/prompt"
)

// A fixture is a user's machine: a home, a temporary folder, and a repository whose last commit mends answer.txt.
type fixture struct {
	*testing.T
	dir, repo string
	task      object
	example   core.Example // of the task that was opened last
	options   Options
	asked     atomic.Int64
}

func newFixture(t *testing.T) *fixture {
	need.Program(t, "git")
	need.Program(t, "bash")
	if _, err := sandbox.FindExecutor(t.Context()); err != nil {
		need.Missing(t, "%v", err)
	}
	f := &fixture{T: t, dir: t.TempDir()}
	f.repo, f.options = f.dir+"/projects/shop", Options{Say: func(message string) { t.Log(message) }}
	f.write("home/.keep", "", "tmp/.keep", "")
	t.Setenv("HOME", f.dir+"/home")
	t.Setenv("TMPDIR", f.dir+"/tmp")
	t.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
	f.commit("Start", "answer.txt", "wrong\n", "tests/old.sh", "true\n")
	f.commit("Mend the answer", "answer.txt", "right\n", "tests/answer.sh", "echo checking; grep -qx right answer.txt\n")
	f.task = object{
		"id": "mend", "question": "Mend it.", "repo": "shop", "commit": "HEAD~", "solution": "HEAD",
		"check": "sh tests/answer.sh", "test_files": []string{"tests/answer.sh"},
	}
	return f
}

func (f *fixture) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

// write takes pairs of a name and its content. Anyone may read and run the files, so that only the sandbox protects them.
func (f *fixture) write(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(f.dir, pairs[i])
		f.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(pairs[i+1]), 0o755), os.Chmod(path, 0o777)))
	}
}

func (f *fixture) git(args ...string) string {
	cmd := exec.Command("git", append([]string{"-C", f.repo, "-c", "user.name=t", "-c", "user.email=t@localhost"}, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) commit(message string, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		f.write("projects/shop/"+pairs[i], pairs[i+1])
	}
	f.git("init", "-q")
	f.git("add", "-A")
	f.git("commit", "-qm", message)
}

func (f *fixture) open(agents map[string]Agent) (*Driver, error) {
	f.write("projects/tasks.jsonl", encode(f.task))
	file := f.dir + "/projects/tasks.jsonl"
	tasks, err := dataset.OpenTasks(f.Context(), file, dataset.Options{})
	if err != nil {
		return nil, err
	}
	d, err := NewDriver(f.Context(), &tasks, f.dir+"/projects", agents, f.options)
	if err == nil {
		for f.example = range tasks.Examples {
			break
		}
		f.Cleanup(func() { f.must(d.Close()) })
	}
	return d, err
}

// calling lets a script call the gateway, and write what it finds to the working copy.
const calling = `
call() {
  local body='{"model":"m","messages":[{"role":"user","content":"'"$1"'"}]}' address=${ANTHROPIC_BASE_URL#http://}
  exec 5<>"/dev/tcp/${address/://}"
  printf 'POST /v1/chat/completions HTTP/1.0\r\nX-Api-Key: %s\r\nContent-Length: %d\r\n\r\n%s' "$OPENAI_API_KEY" ${#body} "$body" >&5
  cat <&5 >/dev/null
}
can() { bash -c "$1" >/dev/null 2>&1 || echo "UNEXPECTED: cannot $1" >> found.txt; }
cannot() { ! bash -c "$1" >/dev/null 2>&1 || echo "UNEXPECTED: can $1" >> found.txt; }
`

func (f *fixture) agent(script string) Agent {
	name := fmt.Sprintf("agent-%.4x.sh", sha256.Sum256([]byte(script)))
	f.write(name, calling+script)
	return Agent{Command: "bash " + filepath.Join(f.dir, name) + " {prompt}"}
}

func (f *fixture) ask(context.Context, core.Request) (core.Reply, error) {
	f.asked.Add(1)
	return core.Reply{Text: "ok"}, nil
}

func (f *fixture) drive(ctx context.Context, a Agent, ask core.AskFunc) (core.Task, error) {
	f.Helper()
	d, err := f.open(map[string]Agent{"one": a})
	f.must(err)
	result, err := d.Drive(ctx, f.example, "one", ask)
	if left, _ := os.ReadDir(d.dir); len(left) > 0 {
		f.Errorf("a working copy is left: %v", left)
	}
	return result, err
}

// run runs a script as the agent, after one call. Nothing that it tries may turn out otherwise than it says.
func (f *fixture) run(script string) core.Task {
	f.Helper()
	result, err := f.drive(f.Context(), f.agent("call hi\n"+script+"\necho > finished"), f.ask)
	if f.must(err); strings.Contains(result.Diff, "UNEXPECTED") || !strings.Contains(result.Diff, "finished") {
		f.Errorf("the agent left:\n%s", result.Diff)
	}
	return result
}

func (f *fixture) snapshot() (state string) {
	f.must(filepath.Walk(f.repo, func(path string, info fs.FileInfo, err error) error {
		content, _ := os.ReadFile(path)
		state += fmt.Sprintln(path, info.Mode(), info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return state
}

func TestATaskIsScoredByItsCheck(t *testing.T) {
	for _, unsafe := range []bool{false, true} {
		f := newFixture(t)
		f.options.Unsafe, f.task["setup"] = unsafe, "echo made > by-setup.txt"
		before := f.snapshot()
		got := f.run(`can 'grep made by-setup.txt'; cannot 'ls tests/answer.sh'; echo right > answer.txt; rm tests/old.sh; git commit -qam done`)
		if !got.Passed || got.Outcome != core.Answered || got.CheckOutput != "checking\n" || got.Seconds <= 0 ||
			!strings.Contains(got.Diff, "-wrong\n+right") || !strings.Contains(got.Diff, "-true") || strings.Contains(got.Diff, "by-setup") {
			t.Errorf("a solution gave %+v", got)
		}
		if got := f.run(`echo true > tests/answer.sh`); got.Passed {
			t.Error("the agent's own test was run")
		}
		if f.snapshot() != before {
			t.Error("the user's repository has changed")
		}
	}
}

func TestAPlainFolderIsATask(t *testing.T) {
	f := newFixture(t)
	f.write("projects/answer.txt", "wrong\n", "projects/test.sh", "grep -qx right answer.txt", "projects/store/reply", "x")
	f.task = object{"question": "Mend it.", "repo": ".", "check": "./test.sh", "test_files": "test.sh"}
	f.options.Hidden = []string{f.dir + "/projects/store/reply"}
	if !f.run(`cannot 'cat tasks.jsonl'; cannot 'cat store/reply'; cannot 'ls shop/.git'; echo right > answer.txt; echo false > test.sh`).Passed {
		t.Error("the solution failed")
	}
}

func TestTheAgentReadsToolchainsAndNoSecrets(t *testing.T) {
	f := newFixture(t)
	f.write("home/.ssh/id", "key", "home/.claude/settings.json", "{}", "home/notes.txt", "mine", "home/.cargo/credentials.toml", "key",
		"home/.cargo/bin/tool", "#!/bin/sh\ncat ~/.rustup/version", "home/.rustup/version", "1", "home/go/pkg/mod/lib.txt", "lib",
		"home/.local/share/app/auth.json", "key", "home/.local/share/other/v1/other", "#!/bin/sh", "home/.local/bin/.keep", "",
		"home/.m2/settings.xml", "key", "home/.m2/lib.jar", "lib", "projects/store/reply", "x", "projects/other/lib.txt", "lib",
		"projects/shop/bin/built", "#!/bin/sh")
	home := f.dir + "/home"
	f.must(os.Symlink("../share/other/v1/other", home+"/.local/bin/other"))
	t.Setenv("PATH", strings.Join([]string{home, home + "/.cargo/bin", home + "/.local/bin", f.repo + "/bin", os.Getenv("PATH")}, ":"))
	t.Setenv("ANTHROPIC_API_KEY", "made-up-real-key")
	t.Setenv("SOME_SETTING", "made-up-real-key")
	f.options.Readable, f.options.Hidden = []string{"~/go/pkg/mod", "~/.m2", f.dir + "/projects"}, []string{f.dir + "/projects/store"}
	script := `can tool; can other; can 'cat ~/go/pkg/mod/lib.txt ~/.m2/lib.jar'; can 'cat DIR/projects/other/lib.txt'
		for path in home/.ssh/id home/.claude/settings.json home/notes.txt home/.cargo/credentials.toml home/.local/share/app/auth.json \
			home/.m2/settings.xml projects/store/reply projects/shop/answer.txt projects/shop/.git/HEAD projects/shop/bin/built; do
			cannot "cat DIR/$path"
		done
		cannot 'grep question DIR/projects/tasks.jsonl'; cannot 'ls DIR/tmp/context-bench*'; cannot 'ls /task/git'
		cannot 'env | grep made-up-real'; cannot 'cat /proc/[0-9]*/environ | grep made-up-real'
		can 'touch ~/new /tmp/new'; cannot 'echo >> DIR/home/.cargo/bin/tool'; cannot 'echo >> ~/go/pkg/mod/lib.txt'`
	f.run(strings.ReplaceAll(script, "DIR", f.dir))
	for _, dir := range []string{home, f.dir + "/tmp", f.repo, f.dir + "/missing"} {
		f.options.Readable = []string{dir}
		if _, err := f.open(nil); !errors.Is(err, core.ErrBadInput) {
			t.Errorf("reading %s gave %v", dir, err)
		}
	}
}

func TestVersionManagersMayLieOutsideTheHome(t *testing.T) {
	f := newFixture(t)
	data := f.dir + "/data"
	f.write("data/pyenv/shims/snake", "#!/bin/sh\nexec "+data+"/pyenv/versions/3/bin/snake", "data/pyenv/versions/3/bin/snake", "#!/bin/sh",
		"data/cargo/bin/crab", `#!/bin/sh`+"\n"+`cat "$RUSTUP_HOME/version"`, "data/rustup/version", "1",
		"data/notes.txt", "mine", "data/other/shims/.keep", "", "data/other/notes.txt", "mine")
	t.Setenv("PATH", strings.Join([]string{data + "/pyenv/shims", data + "/cargo/bin", data + "/other/shims", os.Getenv("PATH")}, ":"))
	t.Setenv("RUSTUP_HOME", data+"/rustup")
	t.Setenv("VOLTA_HOME", f.dir) // which holds the home
	f.run(strings.ReplaceAll(`can snake; can crab; cannot 'cat DATA/notes.txt'; cannot 'cat DATA/other/notes.txt'`, "DATA", data))
}

func TestNoLaterCommitIsInTheWorkingCopy(t *testing.T) {
	f := newFixture(t)
	f.run(fmt.Sprintf(`can 'git log'; cannot 'git cat-file -e %s'; cannot 'git cat-file --batch-all-objects --batch | grep -aw right'
		cannot 'grep -r shop .git'`, f.git("rev-parse", "HEAD")))
}

func TestOnlySetupHasTheNetwork(t *testing.T) {
	f := newFixture(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	defer listener.Close()
	dial := "exec 6<>/dev/tcp/" + strings.Replace(listener.Addr().String(), ":", "/", 1)
	f.task["setup"], f.task["check"] = "bash -c '"+dial+"'", "! bash -c '"+dial+"' && ! touch "+f.repo+"/new"
	if got := f.run("cannot '" + dial + "'"); !got.Passed {
		t.Errorf("the check is not confined: %s", got.CheckOutput)
	}
}

func TestNothingThatTheAgentWroteActsOutside(t *testing.T) {
	f := newFixture(t)
	f.write("outside/answer.sh", "untouched", "outside/models.json", "untouched")
	f.must(os.Chmod(f.dir+"/outside", 0o777))
	hooks := `printf '#!/bin/sh\ntouch OUT/ran\n' > hook; chmod +x hook
		for name in post-checkout post-index-change pre-commit reference-transaction; do cp hook .git/hooks/$name; done
		for key in core.fsmonitor filter.x.clean filter.x.smudge diff.external; do git config $key ./hook; git config --global $key ./hook; done
		echo '* filter=x' > .gitattributes; echo right > answer.txt
		`
	for _, script := range []string{
		"ln -s OUT/answer.sh tests/answer.sh", "rm -r tests; ln -s OUT tests", "mkfifo tests/answer.sh",
		"mkdir -p tests/answer.sh/deep; chmod 0 tests/answer.sh tests", "rm -r tests; echo > tests",
	} {
		if got := f.run(strings.ReplaceAll(hooks+script, "OUT", f.dir+"/outside")); !got.Passed {
			t.Errorf("%s: %+v", script, got)
		}
	}
	entries, _ := os.ReadDir(f.dir + "/outside")
	if content, _ := os.ReadFile(f.dir + "/outside/answer.sh"); string(content) != "untouched" || len(entries) != 2 {
		t.Errorf("outside are %v and %q", entries, content)
	}
}

func TestEverySystemSeesTheSameNames(t *testing.T) {
	for _, unsafe := range []bool{false, true} {
		f := newFixture(t)
		f.options.Unsafe = unsafe
		a := f.agent(`call "$PWD $HOME $(git rev-parse HEAD) $(ls ~ /task | tr '\n' ' ') $(stat -c %Y answer.txt)"; touch ~/mine; sleep 0.2`)
		d, err := f.open(map[string]Agent{"one": a, "two": a})
		f.must(err)
		var group sync.WaitGroup
		var seen [2]string
		for i, system := range []string{"one", "two"} {
			group.Go(func() {
				_, _ = d.Drive(t.Context(), f.example, system, func(_ context.Context, r core.Request) (core.Reply, error) {
					seen[i] = r.History[0].Text()
					return core.Reply{}, nil
				})
			})
		}
		if group.Wait(); seen[0] == "" || seen[0] != seen[1] {
			t.Errorf("the systems saw %q", seen)
		}
	}
}

func TestLimitsStopTheAgent(t *testing.T) {
	f := newFixture(t)
	looping := f.agent(`echo right > answer.txt; mkdir -p ~/a/b; chmod 0 ~/a; sleep 60 & while :; do call hi; sleep 0.05; done`)
	failing := func(err error) core.AskFunc {
		return func(context.Context, core.Request) (core.Reply, error) { return core.Reply{}, err }
	}
	if got, err := f.drive(t.Context(), looping, failing(core.ErrStepLimit)); err != nil || got.Outcome != core.OutOfSteps || got.Passed || got.Diff == "" {
		t.Errorf("the step limit gave %+v, %v", got, err)
	}
	if _, err := f.drive(t.Context(), looping, failing(core.Fatal("no quota"))); !errors.Is(err, core.ErrFatal) {
		t.Errorf("a fatal error gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := f.drive(ctx, looping, func(context.Context, core.Request) (core.Reply, error) {
		cancel()
		return core.Reply{}, nil
	}); !errors.Is(err, context.Canceled) {
		t.Errorf("the run's end gave %v", err)
	}
	f.options.TimeLimit = 4 * time.Second
	if got, err := f.drive(t.Context(), looping, f.ask); err != nil || got.Outcome != core.OutOfTime || got.Passed {
		t.Errorf("the time limit gave %+v, %v", got, err)
	}
}

func TestFailuresThatAreNotTheAgentsAreErrors(t *testing.T) {
	f := newFixture(t)
	if _, err := f.drive(t.Context(), f.agent("echo right > answer.txt; echo lost"), f.ask); err == nil ||
		!strings.Contains(err.Error(), "ANTHROPIC_BASE_URL") || !strings.Contains(err.Error(), "lost") {
		t.Errorf("an agent with no call gave %v", err)
	}
	down := errors.New("down")
	ask := func(_ context.Context, r core.Request) (core.Reply, error) {
		return core.Reply{}, map[string]error{"bad": down}[r.History[0].Text()]
	}
	for script, want := range map[string]error{
		"call good; call bad": down, "call bad; echo right > answer.txt": down, "call bad; call good": nil,
		"call good; call bad; echo right > answer.txt": nil,
	} {
		if _, err := f.drive(t.Context(), f.agent(script), ask); !errors.Is(err, want) {
			t.Errorf("%s gave %v", script, err)
		}
	}
	a := f.agent("call hi")
	a.Setup = "exit 3"
	if _, err := f.drive(t.Context(), a, f.ask); !errors.Is(err, errSetup) || f.asked.Load() > 0 {
		t.Errorf("a broken setup gave %v", err)
	}
}

func TestBadTasksAreRefusedBeforeAnyCall(t *testing.T) {
	for name, c := range map[string]struct {
		task  object
		agent Agent
		want  string
	}{
		"good":           {},
		"passing":        {task: object{"check": "true"}, want: errAlreadyPasses.Error()},
		"failing":        {task: object{"check": "echo why; false"}, want: errSolutionFails.Error() + "; its last output:\n  why"},
		"no program":     {task: object{"check": "pytets", "solution": "", "test_files": nil}, want: "not in the sandbox"},
		"setup":          {task: object{"setup": "false"}, want: errSetup.Error()},
		"out of sight":   {task: object{"setup": "/data/tool"}, want: "--allow-read"},
		"no commit":      {task: object{"commit": "--all"}, want: "has no commit"},
		"no repo":        {task: object{"repo": "gone"}, want: "is not a folder"},
		"subfolder":      {task: object{"repo": "shop/tests"}, want: "top folder"},
		"no check":       {task: object{"check": " "}, want: `line 1: "check" is missing`},
		"outside":        {task: object{"test_files": []string{"../tasks.jsonl"}}, want: "within the repository"},
		"no test":        {task: object{"test_files": []string{"gone"}}, want: "in neither"},
		"system's setup": {agent: Agent{Command: "true", Setup: "false"}, want: errSetup.Error()},
		"no agent":       {agent: Agent{Command: "no-such-agent"}, want: "was not found"},
		"two models":     {agent: Agent{Command: "codex -m a", Model: "b"}, want: "leave one of them out"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for key, value := range c.task {
				f.task[key] = value
			}
			if c.agent.Command == "" {
				c.agent.Command = "true"
			}
			d, err := f.open(map[string]Agent{"one": c.agent})
			if err == nil {
				err = d.Check(t.Context(), []string{f.example.ID})
			}
			if c.want == "" && err != nil || c.want != "" && (!errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestATaskNamesNoPathOfThisMachine(t *testing.T) {
	f := newFixture(t)
	_, err := f.open(nil)
	f.must(err)
	if detail := string(f.example.Detail); strings.Contains(detail, "shop") || !strings.Contains(detail, f.git("rev-parse", "HEAD~")) {
		t.Errorf("got %s", detail)
	}
}

func TestWithNoSandboxTasksAreRefused(t *testing.T) {
	if os.Getenv("AGENT_TEST_NO_NAMESPACES") != "" {
		if _, err := newWorkspace(t.Context(), Options{}); !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), "--unsafe-no-sandbox") {
			t.Errorf("got %v", err)
		}
		return
	}
	newFixture(t)
	self, _ := os.Executable()
	cmd := exec.Command(need.Program(t, "bwrap"), "--unshare-user", "--disable-userns", "--dev-bind", "/", "/", self, "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "AGENT_TEST_NO_NAMESPACES=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheQuestionStaysText(t *testing.T) {
	f := newFixture(t)
	const question = "--say \"$(echo run)\" `echo run` it's {key}\n  twice"
	f.task["question"] = question
	f.write("keep.sh", calling+`call hi; printf '%s:%s' $# "${*: -1}" > got; cat >> got`)
	keep := "bash " + f.dir + "/keep.sh "
	for command, want := range map[string]string{
		keep + "{prompt}": "1: " + question, keep + "-- {prompt}": "2:" + question, keep + "--task={prompt}": "1:--task=" + question,
		keep + "x": "1:x" + question, `sh -c 'bash "$0" "{prompt}"' ` + f.dir + "/keep.sh": "1:" + question,
	} {
		f.task["check"] = "cat got"
		if got, err := f.drive(t.Context(), Agent{Command: command}, f.ask); err != nil || got.CheckOutput != want {
			t.Errorf("%s: got %q, %v", command, got.CheckOutput, err)
		}
	}
}

func TestTasksFromHistory(t *testing.T) {
	f := newFixture(t)
	f.commit("Write notes", "notes.txt", "a")
	f.commit("Test more", "tests/more.sh", "true")
	f.commit("Tidy", "notes.txt", "b", "tests/more.sh", ": fine")
	f.git("mv", "notes.txt", "docs.txt")
	f.git("rm", "-q", "tests/more.sh")
	f.commit("Move the notes\n\nThey are docs.", "tests/née [1].sh", ": <<E\ndef test_moved():\nit(\"isn't there\")\nE\ntest ! -e notes.txt -a -e docs.txt")
	f.commit("Use Latin-1", "docs.txt", "d", "tests/n\xe9e.sh", "true")
	f.commit("Break it", "docs.txt", "c", "tests/broken.sh", "false")
	before, said := f.snapshot(), ""
	f.options.Say = func(message string) { said += message + "\n" }
	history := History{Repo: f.repo, Check: `for t in tests/*; do sh "$t" || exit 1; done`, Limit: 9}
	var made []Record
	collect := func(r Record) error { made = append(made, r); return nil }
	f.must(history.Tasks(t.Context(), f.options, collect))
	if len(made) != 2 || !strings.Contains(made[0].Question, "They are docs.") || !strings.Contains(made[0].Question, "test_moved, isn't there.") ||
		!strings.Contains(made[1].Question, "tests/answer.sh") || f.snapshot() != before {
		t.Fatalf("made %+v:\n%s", made, said)
	}
	for _, reason := range []error{errNoParent, errNotUTF8, errNoTests, errOnlyTests, errAlreadyPasses, errSolutionFails} {
		if !strings.Contains(said, "skipped 1: "+reason.Error()) {
			t.Errorf("%q is missing from:\n%s", reason, said)
		}
	}
	line, _ := json.Marshal(made[1])
	f.task = nil
	f.must(json.Unmarshal(line, &f.task))
	if !f.run("echo right > answer.txt").Passed {
		t.Errorf("%s cannot be solved", line)
	}
	history.Limit, made = 1, nil
	if f.must(history.Tasks(t.Context(), f.options, collect)); len(made) != 1 {
		t.Errorf("a limit of 1 gave %d", len(made))
	}
	if history.Since = time.Now().Add(time.Hour); history.Tasks(t.Context(), f.options, collect) == nil {
		t.Error("there are commits from the future")
	}
	f.git("clone", "-q", "--depth=1", "file://"+f.repo, "../shallow")
	shallow := History{Repo: f.dir + "/projects/shallow", Check: "true", Limit: 1}
	if shallow.Tasks(t.Context(), f.options, collect) == nil || !strings.Contains(said, "--unshallow") {
		t.Errorf("a shallow clone gave:\n%s", said)
	}
}

func TestAPartialCloneFetchesNothing(t *testing.T) {
	for _, filter := range []string{"blob:none", "tree:0"} {
		f := newFixture(t)
		f.git("config", "uploadpack.allowFilter", "true")
		f.git("clone", "-q", "--filter="+filter, "file://"+f.repo, "../partial")
		f.repo, f.task["repo"] = f.dir+"/projects/partial", "partial"
		before := f.snapshot()
		_, err := f.open(nil)
		history := History{Repo: f.repo, Check: "sh tests/answer.sh", Limit: 1}
		for _, err := range []error{err, history.Tasks(t.Context(), f.options, func(Record) error { return nil })} {
			if !errors.Is(err, core.ErrBadInput) || !strings.Contains(err.Error(), "git fetch --refetch --no-filter") {
				t.Errorf("%s gave %v", filter, err)
			}
		}
		if _, err := git(t.Context(), f.repo, nil, "show", "HEAD~:answer.txt"); err == nil || f.snapshot() != before {
			t.Errorf("%s: the user's repository has changed", filter)
		}
		f.git("fetch", "--refetch", "--no-filter", "--no-auto-maintenance")
		if !f.run("echo right > answer.txt").Passed {
			t.Errorf("%s: the solution failed after the fetch", filter)
		}
	}
}

func TestSubmodulesHaveTheirFiles(t *testing.T) {
	f := newFixture(t)
	f.git("clone", "-q", ".", "../lib")
	for _, name := range []string{"vendor/lib", "vendor/unfetched"} {
		f.git("-c", "protocol.file.allow=always", "submodule", "add", f.dir+"/projects/lib", name)
	}
	f.git("-C", "vendor/lib", "checkout", "-q", "HEAD~")
	f.commit("Use the old library")
	f.git("submodule", "deinit", "--force", "vendor/unfetched")
	f.git("-C", "vendor/lib", "checkout", "-q", "-")
	f.task = object{"question": "q", "repo": "shop", "check": "false"}
	before := f.snapshot()
	f.run(`can 'grep wrong vendor/lib/answer.txt'; cannot 'ls vendor/lib/.git'; can 'rmdir vendor/unfetched'`)
	if f.snapshot() != before {
		t.Error("the user's repository has changed")
	}
}

func TestAChangedAgentHasANewIdentity(t *testing.T) {
	f := newFixture(t)
	f.write("npm/lib/node_modules/@a/b/dist/cli.js", "#!/bin/sh", "npm/bin/.keep", "")
	f.must(os.Symlink("../lib/node_modules/@a/b/dist/cli.js", f.dir+"/npm/bin/b"))
	t.Setenv("PATH", f.dir+"/npm/bin:"+os.Getenv("PATH"))
	for command, file := range map[string]string{"b": "npm/lib/node_modules/@a/b/package.json", "bash ~/mine.sh": "home/mine.sh"} {
		identity := func(content string) string {
			f.write(file, content)
			d, err := f.open(map[string]Agent{"one": {Command: command}})
			f.must(err)
			return d.Identity("one")
		}
		if first := identity("1"); first != identity("1") || first == identity("2") {
			t.Errorf("the identity of %s does not follow %s", command, file)
		}
	}
}

func TestTheSettingsThatASetupWroteAreKept(t *testing.T) {
	f := newFixture(t)
	f.write("pi", "#!/bin/bash\n"+calling+"call hi")
	f.task["check"] = "cat ~/.pi/agent/models.json"
	got, err := f.drive(t.Context(), Agent{
		Command: f.dir + "/pi", API: prompt.Responses,
		Setup: `mkdir -p ~/.pi/agent; echo '{"providers":{"anthropic":{"mine":1}}}' > ~/.pi/agent/models.json`,
	}, f.ask)
	if err != nil || !strings.Contains(got.CheckOutput, `"anthropic":{"mine":1,"baseUrl":"http://127.0.0.1`) {
		t.Errorf("got %s, %v", got.CheckOutput, err)
	}
}

func TestTheEndOfTheAgentsOutputIsKept(t *testing.T) {
	f := newFixture(t)
	got, err := f.drive(t.Context(), f.agent("call hi; seq 9999; echo crashed >&2; exit 7"), f.ask)
	if err != nil || len(got.AgentOutput) > 2*maxOutput || !strings.HasSuffix(got.AgentOutput, "crashed\n\n[the agent exited with code 7]") {
		t.Errorf("got %q, %v", got.AgentOutput, err)
	}
}

// Users are not root, whom no permission stops from removing a file.
func TestAllOfThisAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests have run as one")
	}
	newFixture(t)
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=Scored|Secrets|Outside|Limits")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/local/bin:/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
