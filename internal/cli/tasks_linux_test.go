package cli

import (
	"cmp"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/internal/need"
	"contextbench/internal/sandbox"
	"contextbench/runs"
)

// scriptedAgent makes CALLS calls, and then solves its task.
const scriptedAgent = `body='{"model":"'"${MODEL:-m}"'","messages":[{"role":"user","content":"'"$1"'"}]}' address=${ANTHROPIC_BASE_URL#http://}
for ((i = 0; i < ${CALLS:-2}; i++)); do
  exec 5<>"/dev/tcp/${address/://}"
  printf 'POST /v1/chat/completions HTTP/1.0\r\nX-Api-Key: %s\r\nContent-Length: %d\r\n\r\n%s' "$OPENAI_API_KEY" ${#body} "$body" >&5
  cat <&5
done
echo '<script>mine</script>' > solved`

const agentCommand = "bash agent.sh {prompt}"

// A taskBench is a folder with two tasks and an agent for them.
type taskBench struct {
	*bench
	provider *mockprovider.Provider
}

func newTaskBench(t *testing.T) taskBench {
	t.Parallel()
	need.Program(t, "git")
	need.Program(t, "bash")
	if _, err := sandbox.FindExecutor(t.Context()); err != nil {
		need.Missing(t, "%v", err)
	}
	provider := mockprovider.New(mockprovider.Options{Price: mockprovider.Price{Input: 1000, Output: 1000}, Reply: func(p mockprovider.Prompt) mockprovider.Reply {
		if strings.Contains(p.Text(), "summary") {
			return mockprovider.Reply{} // on which compact fails
		}
		return mockprovider.Reply{Text: "ok", Delay: 10 * time.Millisecond}
	}})
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	b := taskBench{&bench{t: t, dir: t.TempDir(), url: server.URL}, provider}
	const task = `{"question": "Task %d", "repo": "repo", "check": "test -e solved"}` + "\n"
	for name, content := range map[string]string{"repo/file": "", "tmp/.keep": "", "agent.sh": scriptedAgent, "tasks.jsonl": fmt.Sprintf(task+task, 1, 2)} {
		path := filepath.Join(b.dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() {
		if left, _ := filepath.Glob(b.dir + "/tmp/context-bench*"); left != nil {
			t.Errorf("%v is left", left)
		}
	})
	return b
}

func (b taskBench) start(agent string, args ...string) *process {
	p := &process{stderr: filepath.Join(b.t.TempDir(), "stderr"), Cmd: exec.CommandContext(b.t.Context(), "context-bench", append([]string{
		"--upstream", b.url, "--dataset", "tasks.jsonl", "--output", "json", "--price", "m=1000,1000,1000", "--agent", agent,
	}, args...)...)}
	stderr, err := os.Create(p.stderr)
	if err != nil {
		b.t.Fatal(err)
	}
	defer stderr.Close()
	p.Dir, p.Env = b.dir, append(isolation(b.dir), "PATH=/usr/local/bin:/usr/bin:/bin", "TMPDIR="+b.dir+"/tmp")
	p.Stdout, p.Stderr = &p.stdout, stderr
	if err := p.Start(); err != nil {
		b.t.Fatal(err)
	}
	return p
}

func (b taskBench) shell(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = b.dir, append(isolation(b.dir), "PATH=/usr/local/bin:/usr/bin:/bin")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.t.Fatalf("%v: %s", err, out)
	}
}

func describe(rows []core.Row) string {
	var all []string
	for _, row := range rows {
		score, _ := row.Score("")
		all = append(all, fmt.Sprint(row.System, " ", row.Outcome, " ", score, " ", row.Metadata.Requests))
	}
	return strings.Join(slices.Sorted(slices.Values(all)), ", ")
}

func TestFurtherAgentsAreSystems(t *testing.T) {
	b := newTaskBench(t)
	args := []string{
		"--agent", "CALLS={n} " + agentCommand, "--name", "calls", "--sweep", "n=1,9", "--max-steps", "3", "-n", "1", "--repeats", "2",
		"--cache-dir", "store", "--max-workers", "2", "--save", "page.html",
	}
	const want = "baseline answered 1 2, baseline answered 1 2, calls:n=1 answered 1 1, calls:n=1 answered 1 1, " +
		"calls:n=9 max_steps 0 3, calls:n=9 max_steps 0 3"
	for range 2 { // the second run is read from the store
		result, cost := b.finish(b.start(agentCommand, args...), 0), 0.0
		for _, row := range result.Rows {
			cost += *row.CostUSD
		}
		if got := describe(result.Rows); got != want || len(b.provider.Ledger()) != 12 || math.Abs(cost-b.provider.Total()) > 1e-9 {
			t.Errorf("got %s for $%v, and the ledger has %d calls for $%v", got, cost, len(b.provider.Ledger()), b.provider.Total())
		}
	}
	if page, _ := os.ReadFile(b.dir + "/page.html"); len(page) == 0 || strings.Contains(string(page), "<script>mine") {
		t.Error("the page is missing, or has the agent's text as markup")
	}
}

func TestShardsOfTasksMerge(t *testing.T) {
	b := newTaskBench(t)
	b.finish(b.start(agentCommand, "--shard", "0/2", "--save", "0.json"), 0)
	b.finish(b.start(agentCommand, "--shard", "1/2", "--save", "1.json"), 0)
	cmd := exec.Command("context-bench", "report", "0.json", "1.json", "--save", "all.json")
	cmd.Dir, cmd.Env = b.dir, isolation(b.dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if result, err := runs.Load(b.dir + "/all.json"); err != nil || describe(result.Rows) != "baseline answered 1 2, baseline answered 1 2" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestTheBudgetStopsARunningAgent(t *testing.T) {
	b := newTaskBench(t)
	p := b.start("CALLS=200 "+agentCommand, "--budget", "0.05")
	_ = p.Wait()
	if ledger := b.provider.Ledger(); len(ledger) == 0 || b.provider.Total() > 0.05+ledger[0].USD || !strings.Contains(p.said(), "budget") {
		t.Errorf("$%v was spent: %s", b.provider.Total(), p.said())
	}
}

func TestABudgetNeedsThePriceOfTheAgentsModel(t *testing.T) {
	b := newTaskBench(t)
	p := b.start("MODEL=unpriced CALLS=50 "+agentCommand, "--budget", "0.05")
	if err := p.Wait(); err == nil || len(b.provider.Ledger()) > 1 || !strings.Contains(p.said(), "--price") {
		t.Errorf("%v after %d calls: %s", err, len(b.provider.Ledger()), p.said())
	}
}

func TestAnInterruptStopsARunningAgent(t *testing.T) {
	b := newTaskBench(t)
	p := b.start("CALLS=200 " + agentCommand)
	b.await(func() bool { return len(b.provider.Ledger()) > 0 })
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if code := exitStatus(p.Wait()); code != exitInterrupted || len(b.provider.Ledger()) == 200 {
		t.Errorf("exit code %d after %d calls: %s", code, len(b.provider.Ledger()), p.said())
	}
}

func TestAnInterruptStopsTheCheckOfTasks(t *testing.T) {
	b := newTaskBench(t)
	if err := os.WriteFile(b.dir+"/tasks.jsonl", []byte(`{"question": "q", "repo": "repo", "check": "touch begun; sleep 60"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	p := b.start(agentCommand)
	b.await(func() bool {
		begun, _ := filepath.Glob(b.dir + "/tmp/*/*/repo/begun")
		return begun != nil
	})
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if code := exitStatus(p.Wait()); code != exitInterrupted {
		t.Errorf("exit code %d: %s", code, p.said())
	}
}

func TestTasksThatSendNothing(t *testing.T) {
	b := newTaskBench(t)
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{agentCommand, "--dry-run"}, 0, "-n 3"},
		{[]string{"CALLS=0 " + agentCommand, "-n", "1"}, exitFailures, "OPENAI_BASE_URL"},
		{[]string{"no-such-agent", "--dry-run"}, exitBadInput, "was not found"},
		{[]string{"X={n} " + agentCommand, "--sweep", "n=1,2"}, exitBadInput, "further --agent"},
		{[]string{agentCommand, "--upstream", "offline"}, exitBadInput, "offline model"},
	} {
		p := b.start(c.args[0], c.args[1:]...)
		if code := exitStatus(p.Wait()); code != c.code || !strings.Contains(p.said(), c.want) ||
			strings.Contains(p.stdout.String(), `"input_usd": 0`) || len(b.provider.Ledger()) > 0 {
			t.Errorf("%q: exit code %d: %s", c.args, code, p.said())
		}
	}
}

func TestTheStoreMayShareAFolderWithTheProject(t *testing.T) {
	for _, prepare := range []string{"true", "git init -q && git add . && git -c user.name=t -c user.email=t@localhost commit -qm Start"} {
		t.Run(prepare[:3], func(t *testing.T) {
			b := newTaskBench(t)
			b.shell(`echo '{"question": "q", "repo": "repo", "check": "test -e solved && test \"$(ls store)\" = cart.go"}' > tasks.jsonl
				cd repo && mkdir store && touch store/cart.go && ` + prepare)
			for range 2 {
				rows := b.finish(b.start(agentCommand, "--cache-dir", "repo/store"), 0).Rows
				if got := describe(rows); got != "baseline answered 1 2" || len(b.provider.Ledger()) != 2 {
					t.Errorf("got %s after %d calls", got, len(b.provider.Ledger()))
				}
			}
		})
	}
}

func TestOnlyTheTasksThatWillRunAreChecked(t *testing.T) {
	b := newTaskBench(t)
	for _, c := range []struct{ args, want string }{
		{"--shard 0/2", "checking 1 task "},
		{"", "checking 1 task "},
		{"", ""},
		{"--repeats 3", "checking 2 tasks "},
		{"--reducer cap:100", "checking 2 tasks "},
		{"--refresh baseline", "checking 2 tasks "},
	} {
		p := b.start(agentCommand, strings.Fields("--cache-dir store "+c.args)...)
		if b.finish(p, 0); regexp.MustCompile(`checking \d+ tasks? `).FindString(p.said()) != c.want {
			t.Errorf("%q said %q, want %q", c.args, p.said(), c.want)
		}
	}
}

func TestAStoredTaskKeepsTheCostOfItsFailedSteps(t *testing.T) {
	b := newTaskBench(t)
	// The second question becomes three turns of the agent's request, which compact has to summarise.
	turns := strings.Repeat("word ", 2000) + `"},{"role":"assistant","content":"a"},{"role":"user","content":"b`
	agent := fmt.Sprintf(`sh -c 'bash $0 first; CALLS=1 bash $0 "$1"' %s/agent.sh '%s'`, b.dir, turns)
	for range 2 {
		rows := b.finish(b.start(agent, "--reducer", "compact:1k", "-n", "1", "--cache-dir", "store"), 0).Rows
		billed := 0.0
		for _, row := range rows {
			billed += *cmp.Or(row.BilledUSD, row.CostUSD)
		}
		if got := describe(rows); got != "baseline answered 1 3, compact:1k answered 1 2" || math.Abs(billed-b.provider.Total()) > 1e-9 {
			t.Errorf("got %s for $%v, and the ledger has $%v", got, billed, b.provider.Total())
		}
	}
}
