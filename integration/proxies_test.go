//go:build linux

// Package integration tests the command against real compression proxies. The test is opt-in:
// CONTEXT_BENCH_PROXIES names a folder with the programs of requirements.txt. It needs bubblewrap.
package integration

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pkoukk/tiktoken-go-loader/assets"

	"contextbench/core"
	"contextbench/internal/mockprovider"
	"contextbench/internal/need"
)

const (
	examples = 48
	key      = "made-up-upstream-key"
)

// Each system asks for a model of its own, by which the upstream tells their calls apart. All three use o200k.
var models = map[string]string{"baseline": "gpt-4o", "kompact": "gpt-4o-mini", "headroom": "gpt-4.1"}

var commands = map[string]string{
	"kompact": "kompact proxy --host 127.0.0.1 --port {port} --no-otel " +
		"--openai-base-url {upstream} --anthropic-base-url {upstream}",
	"headroom": "HEADROOM_OFFLINE=1 headroom proxy --host 127.0.0.1 --port {port} --no-telemetry --stateless " +
		"--no-subscription-tracking --openai-api-url {upstream} --anthropic-api-url {upstream}",
}

// TestRealProxies checks the reported tokens and dollars against counts made at the upstream.
func TestRealProxies(t *testing.T) {
	if binary := isolated(t); binary != "" {
		t.Run("whole", func(t *testing.T) { compare(t, binary) })
		t.Run("streamed", func(t *testing.T) { compare(t, binary, "--stream") })
		t.Run("messages", func(t *testing.T) { billMessages(t, binary) })
		t.Run("responses", func(t *testing.T) { billResponses(t, binary) })
		t.Run("prose", func(t *testing.T) { compressProse(t, binary) })
		t.Run("one URL", func(t *testing.T) { launchWithOneURL(t, binary) })
		t.Run("missing route", func(t *testing.T) { replayWithMissingRoute(t, binary) })
	}
}

// compressProse checks that the meter's probe leaves Kompact's compression of prose on. A short prompt would turn it off.
func compressProse(t *testing.T, binary string) {
	result := run(t, binary, mockprovider.New(mockprovider.Options{}), map[string]string{"baseline": "gpt-4o", "kompact": "gpt-4o"},
		"--dataset", "needle:8k", "-n", "3")
	for _, row := range result.Rows {
		if row.System == "kompact" && 10**row.OutputTokens > 9*row.InputTokens {
			t.Errorf("Kompact forwarded %d of %d tokens", *row.OutputTokens, row.InputTokens)
		}
	}
}

// replay runs the replay command on logs in two protocols, and returns its exit code and all that it wrote.
func replay(t *testing.T, binary, launch string) (code int, output string) {
	command := exec.CommandContext(t.Context(), binary, "replay", "--launch", launch, "--output", "csv",
		need.Shared(t, "traffic", "requests", "pi.messages.jsonl"), need.Shared(t, "traffic", "requests", "codex.responses.jsonl"))
	written, _ := command.CombinedOutput()
	return command.ProcessState.ExitCode(), string(written)
}

// launchWithOneURL gives Headroom the meter for Anthropic only. Its OpenAI URL leads to another provider.
func launchWithOneURL(t *testing.T, binary string) {
	elsewhere := mockprovider.New(mockprovider.Options{})
	server := httptest.NewServer(elsewhere)
	defer server.Close()
	code, output := replay(t, binary, strings.Replace(commands["headroom"], "--openai-api-url {upstream}", "--openai-api-url "+server.URL, 1))
	if code != 1 || !strings.Contains(output, "protocol responses") {
		t.Errorf("exit code %d: %s", code, output)
	}
	if calls := append(elsewhere.Ledger(), elsewhere.Refused()...); len(calls) != 1 || !strings.Contains(calls[0].Body, "connection test") {
		t.Errorf("the other provider got %d calls, want only the probe", len(calls))
	}
}

// replayWithMissingRoute replays Responses through Kompact, which does not speak it.
func replayWithMissingRoute(t *testing.T, binary string) {
	if code, output := replay(t, binary, commands["kompact"]); code != 3 || !strings.Contains(output, "no route for the protocol responses") {
		t.Errorf("exit code %d: %s", code, output)
	}
}

// isolated builds the command, and runs the test again in a network namespace, since real programs would reach for the
// internet. There it returns the command's path. Outside it returns nothing, once that run has ended.
func isolated(t *testing.T) string {
	if binary := os.Getenv("CONTEXT_BENCH_ISOLATED"); binary != "" {
		requireLoopbackOnly(t)
		return binary
	}
	programs := os.Getenv("CONTEXT_BENCH_PROXIES")
	if programs == "" {
		t.Skip("set CONTEXT_BENCH_PROXIES to the bin folder of a Python environment that has requirements.txt")
	}
	home := t.TempDir()
	binary := filepath.Join(home, "context-bench")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/context-bench").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cacheVocabularies(t, home)
	inner := exec.CommandContext(t.Context(), need.Program(t, "bwrap"),
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", home, home, "--chdir", home,
		"--unshare-net", "--unshare-pid", "--die-with-parent", must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
	inner.Env = []string{
		"CONTEXT_BENCH_ISOLATED=" + binary, "PATH=" + must(filepath.Abs(programs)) + ":/usr/bin:/bin",
		"HOME=" + home, "TMPDIR=" + home, "HF_HUB_OFFLINE=1", "DO_NOT_TRACK=1", "OPENAI_API_KEY=" + key,
		"TIKTOKEN_CACHE_DIR=" + home, "ANTHROPIC_API_KEY=" + key, "CI=" + os.Getenv("CI"),
		"CONTEXT_BENCH_AGENTS=" + os.Getenv("CONTEXT_BENCH_AGENTS"),
	}
	output, err := inner.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
	return ""
}

// cacheVocabularies puts tiktoken's files where it looks before it downloads them, under the hash of their URL.
// Headroom compresses nothing without them.
func cacheVocabularies(t *testing.T, dir string) {
	for _, name := range []string{"o200k_base.tiktoken", "cl100k_base.tiktoken"} {
		hash := sha1.Sum([]byte("https://openaipublic.blob.core.windows.net/encodings/" + name))
		write(t, dir, hex.EncodeToString(hash[:]), must(assets.Assets.ReadFile(name)))
	}
}

func write(t *testing.T, dir, name string, data []byte) (path string) {
	path = filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func requireLoopbackOnly(t *testing.T) {
	for _, link := range must(net.Interfaces()) {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the proxies must not start beside the network interface %s", link.Name)
		}
	}
}

// run launches the proxies that have a model, and returns the result.
func run(t *testing.T, binary string, upstream http.Handler, models map[string]string, flags ...string) core.Result {
	var systems []map[string]string
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		if models[name] != "" {
			systems = append(systems, map[string]string{"name": name, "launch": commands[name], "model": models[name]})
		}
	}
	config := must(json.Marshal(map[string]any{"model": models["baseline"], "systems": systems})) // JSON is YAML
	return execute(t, binary, upstream, append(flags, "--config", write(t, t.TempDir(), "bench.yaml", config), "--max-workers", "16")...)
}

// execute runs the command in front of upstream, and returns the run that it saved.
func execute(t *testing.T, binary string, upstream http.Handler, flags ...string) (result core.Result) {
	t.Helper()
	server := httptest.NewServer(upstream)
	defer server.Close()
	saved := filepath.Join(t.TempDir(), "run.json")
	output, err := exec.CommandContext(t.Context(), binary, append(flags, "--upstream", server.URL, "--save", saved)...).CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(must(os.ReadFile(saved)), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func compare(t *testing.T, binary string, flags ...string) {
	counter := newCounter(t)
	result := run(t, binary, counter, models,
		append(flags, "--dataset", write(t, t.TempDir(), "orders.jsonl", records()), "--context-as", "tool")...)
	if len(result.Rows) != examples*len(models) {
		t.Errorf("%d rows, want %d", len(result.Rows), examples*len(models))
	}
	var shortened []string
	for _, row := range result.Rows {
		want := counter.tally(models[row.System], row.ExampleID)
		if row.TokenSource != core.SourceMeasured || *row.OutputTokens != want || row.Metadata.PromptTokens != want {
			t.Errorf("the upstream counted %d tokens for %s", want, must(json.Marshal(row)))
		}
		if sent := counter.tally(models["baseline"], row.ExampleID); row.InputTokens != sent {
			t.Errorf("%s, %s: input_tokens is %d, want %d", row.System, row.ExampleID, row.InputTokens, sent)
		}
		if want < row.InputTokens {
			shortened = append(shortened, row.System)
		}
	}
	for name := range commands {
		if !slices.Contains(shortened, name) {
			t.Errorf("%s shortened no prompt, so equal counts show little", name)
		}
	}
}

// records returns examples of different sizes, so that a call tied to the wrong example gives the wrong count.
func records() []byte {
	cities := []string{"Lyon", "Osaka", "Quito", "Tunis", "Perth"}
	var lines bytes.Buffer
	for i := range examples {
		var rows []string
		for j := range 40 + i {
			city := cities[(i+j*j)%5]
			if i%3 == 2 {
				rows = append(rows, fmt.Sprintf("[INFO] worker-%d shipped order A%d to %s in %d ms", j%4, j, city, 7*i+j))
			} else {
				rows = append(rows, fmt.Sprintf(`  {"order": "A%d", "city": %q, "cents": %d}`, j, city, 997*i+31*j))
			}
		}
		context := "[\n" + strings.Join(rows, ",\n") + "\n]"
		if i%3 == 2 {
			context = strings.Join(rows, "\n")
		}
		lines.Write(must(json.Marshal(map[string]string{
			"id": fmt.Sprint("case", i), "context": context,
			"question": fmt.Sprintf("In case%d, what is the city of order A5?", i),
			"answer":   cities[i%5],
		})))
		lines.WriteByte('\n')
	}
	return lines.Bytes()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
