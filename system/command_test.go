package system_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/system"
)

const scriptedVariable = "SCRIPTED_PROGRAM"

// The test binary doubles as the program under test. The variable says how it starts, and each request's question
// what to do with that request.
func init() {
	switch os.Getenv(scriptedVariable) {
	case "":
		return
	case "broken":
		fmt.Fprintln(os.Stderr, "no module named torch")
		os.Exit(1)
	case "deaf":
		time.Sleep(time.Hour)
	case "slow":
		time.Sleep(time.Second)
	}
	var held map[string]any
	lines, out := bufio.NewScanner(os.Stdin), json.NewEncoder(os.Stdout)
	for lines.Buffer(nil, 1<<24); lines.Scan(); {
		var request map[string]any
		_ = json.Unmarshal(lines.Bytes(), &request)
		reply := map[string]any{"id": request["id"], "response": request["context"]}
		switch action, argument, _ := strings.Cut(request["question"].(string), " "); action {
		case "crash":
			fmt.Fprintln(os.Stderr, "out of memory")
			os.Exit(3)
		case "hang":
			fmt.Fprintln(os.Stderr, "waiting for a lock")
			time.Sleep(time.Hour)
		case "stray":
			fmt.Fprintln(os.Stderr, "about to print")
			fmt.Println(argument)
		case "work":
			time.Sleep(200 * time.Millisecond)
		case "swap":
			if held == nil {
				held = reply
				continue
			}
			_ = out.Encode(reply)
			reply, held = held, nil
		case "show":
			reply["response"] = lines.Text()
		case "environment":
			reply["response"] = strings.Join(os.Environ(), "\n")
		case "echo":
			reply = request
			_ = json.Unmarshal([]byte(argument), &reply)
		case "only":
			delete(reply, "response")
			_ = json.Unmarshal([]byte(argument), &reply)
		}
		_ = out.Encode(reply)
	}
	os.Exit(0)
}

func startScripted(t *testing.T, start string, upstream core.System, timeout time.Duration) *system.Command {
	t.Helper()
	command := fmt.Sprintf(`%s=%s GORACE=atexit_sleep_ms=0 "%s"`, scriptedVariable, start, os.Args[0])
	c, err := system.StartCommand(t.Context(), "scripted", command, upstream, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// askTogether asks all questions at once, checks that each reply is to its own request, and returns the errors.
func askTogether(t *testing.T, c *system.Command, questions ...string) []error {
	errs := make([]error, len(questions))
	var group sync.WaitGroup
	for i, question := range questions {
		group.Go(func() {
			own := strings.Repeat(fmt.Sprint(i, " "), 20_000) // together they overfill a pipe
			var reply core.Reply
			reply, errs[i] = c.Process(t.Context(), core.Request{ExampleID: "same", Context: own, Question: question})
			if errs[i] == nil && reply.Text != own {
				t.Errorf("request %d got the reply %.20q", i, reply.Text)
			}
		})
	}
	group.Wait()
	return errs
}

func TestCommandInput(t *testing.T) {
	request := core.Request{Context: "a <b>\n", Question: "show", ContextAs: core.AsUser, Tools: json.RawMessage("[\n{}\n]")}
	reply, err := startScripted(t, "plain", nil, 0).Process(t.Context(), request)
	want := `{"id":"1","context":"a <b>\n","question":"show",` +
		`"messages":[{"content":"a <b>\n\n\nshow","role":"user"}],"tools":[{}]}`
	if err != nil || reply.Text != want || reply.Forwarded != nil {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestCommandOutput(t *testing.T) {
	c := startScripted(t, "plain", nil, 0)
	const short = `"messages":[{"role":"user","content":"all new"}]`
	for _, test := range []struct{ question, first, response, err string }{
		{question: `only {"context":"short"}`, first: "short"},
		{question: `only {"context":""}`, first: `only {"context":""}`},
		{question: `only {` + short + `}`, first: "all new"},
		{question: `echo {}`, first: "long"},
		{question: `echo {"context":"short","error":null,"response":null}`, first: "short"},
		{question: `echo {` + short + `}`, first: "all new"},
		{question: `echo {"context":"short",` + short + `}`, first: "all new"},
		{question: `echo {"context":"short","response":"42","error":""}`, response: "42"},
		{question: `echo {"response":"42","error":"too long"}`, err: "too long"},
		{question: `only {"error":{"code":7}}`, err: `{"code":7}`},
		{question: `only {"text":"short"}`, err: "none of"},
		{question: `only {"context":["short"]}`, first: "short"},
		{question: `only {"context":7}`, err: `"context" is not a string`},
		{question: `only {"response":42}`, err: `"response" is not a string`},
		{question: `only {"messages":[{"content":"x"}]}`, err: "no role"},
		{question: `only {"messages":[]}`, err: "empty"},
	} {
		for _, placement := range []core.Placement{core.AsSystem, core.AsTool} {
			reply, err := c.Process(t.Context(), core.Request{Context: "long", Question: test.question, ContextAs: placement})
			if (err == nil) != (test.err == "") || err != nil && !strings.Contains(err.Error(), test.err) {
				t.Errorf("%s: error %v, want %q", test.question, err, test.err)
			}
			var first string
			if reply.Outcome == core.Unanswered {
				messages := reply.Forwarded[0].Messages
				first = messages[map[core.Placement]int{core.AsTool: len(messages) - 1}[placement]].Text()
			}
			if first != test.first || reply.Text != test.response {
				t.Errorf("%s, as %s: forwarded %q and answered %q", test.question, placement, first, reply.Text)
			}
		}
	}
}

func TestCommandChangesTools(t *testing.T) {
	c := startScripted(t, "plain", nil, 0)
	const tools = `[{"b": 1, "a": 2}, {}]`
	for question, want := range map[string]string{
		`echo {}`: tools, `only {"context":"x"}`: tools, `echo {"tools":[{}]}`: `[{}]`, `echo {"tools":[]}`: "",
	} {
		reply, err := c.Process(t.Context(), core.Request{Question: question, Tools: json.RawMessage(tools)})
		if err != nil || string(reply.Forwarded[0].Tools) != want {
			t.Errorf("%s: got %+v, %v", question, reply, err)
		}
	}
}

func TestCommandRepliesInAnyOrder(t *testing.T) {
	if err := errors.Join(askTogether(t, startScripted(t, "plain", nil, 0), "swap", "swap", "swap", "swap")...); err != nil {
		t.Error(err)
	}
}

func TestCommandFailureCostsOneExample(t *testing.T) {
	for question, want := range map[string][]string{
		"crash":            {"exit status 3", "out of memory"},
		"hang":             {"no reply within 2s", "waiting for a lock"},
		"stray Loading...": {`"Loading..."`, "about to print"},
		`stray {"id":"0"}`: {"id of an open request"},
	} {
		t.Run(question, func(t *testing.T) {
			t.Parallel()
			c := startScripted(t, "plain", nil, 2*time.Second)
			errs := askTogether(t, c, "ok", "ok", "ok", question, "ok", "ok", "ok")
			for _, text := range want {
				if err := errs[3]; err == nil || errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), text) {
					t.Errorf("got %v, want an error with %q", err, text)
				}
			}
			errs[3] = askTogether(t, c, "ok")[0]
			if err := errors.Join(errs...); err != nil {
				t.Errorf("another request failed: %v", err)
			}
		})
	}
}

func TestCommandTimeoutLeavesOutQueueing(t *testing.T) {
	t.Parallel()
	c := startScripted(t, "plain", nil, 2*time.Second)
	if err := errors.Join(askTogether(t, c, strings.Fields(strings.Repeat("work ", 12))...)...); err != nil {
		t.Error(err)
	}
}

func TestCommandThatCannotStart(t *testing.T) {
	t.Parallel()
	if _, err := system.StartCommand(t.Context(), "x", "./no-such-program", nil, 0); !errors.Is(err, core.ErrBadInput) {
		t.Errorf("a missing program: %v", err)
	}
	for start, want := range map[string]string{"broken": "no module named torch", "deaf": "read none of its input"} {
		c := startScripted(t, start, nil, 2*time.Second)
		_, err := c.Process(t.Context(), core.Request{Context: strings.Repeat("x", 1<<20), Question: "ok"})
		if !errors.Is(err, core.ErrFatal) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", start, err)
		}
	}
}

func TestCommandThatNeverReplies(t *testing.T) {
	t.Parallel()
	c := startScripted(t, "plain", nil, 0)
	var fatal []bool
	for range 11 {
		fatal = append(fatal, errors.Is(askTogether(t, c, "crash")[0], core.ErrFatal))
	}
	if diff := cmp.Diff(append(make([]bool, 9), true, true), fatal); diff != "" {
		t.Error(diff)
	}
}

func TestCommandLatencyLeavesOutStartUp(t *testing.T) {
	t.Parallel()
	request := core.Request{Question: "ok"}
	if runtime.GOOS != "linux" {
		request.Context = strings.Repeat("x", 1<<18)
	}
	c := startScripted(t, "slow", nil, 0)
	start := time.Now()
	reply, err := c.Process(t.Context(), request)
	if waited := time.Since(start); err != nil || reply.Latency <= 0 || reply.Latency > waited/2 {
		t.Errorf("a latency of %s after %s; error %v", reply.Latency, waited, err)
	}
}

func TestCommandOutlivesCancelledRequest(t *testing.T) {
	c := startScripted(t, "plain", nil, 0)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := c.Process(ctx, core.Request{Question: "swap"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(askTogether(t, c, "swap")[0], askTogether(t, c, "ok")[0]); err != nil {
		t.Errorf("the late reply was taken for stray output: %v", err)
	}
	c.Close()
	if err := askTogether(t, c, "ok")[0]; !errors.Is(err, core.ErrFatal) {
		t.Errorf("after Close: %v", err)
	}
}

func TestCommandIsNotGivenTheKey(t *testing.T) {
	const key = "made-up-0123456789abcdef"
	t.Setenv("MY_GATEWAY", key)
	upstream, err := system.NewDirect("model", system.Endpoint{URL: "http://127.0.0.1:1", Model: "m", APIKey: key})
	if err != nil {
		t.Fatal(err)
	}
	reply, err := startScripted(t, "plain", upstream, 0).Process(t.Context(), core.Request{Question: "environment"})
	if err != nil || strings.Contains(reply.Text, key) || !strings.Contains(reply.Text, scriptedVariable) {
		t.Errorf("the key is inherited: %t; error %v", strings.Contains(reply.Text, key), err)
	}
}
