package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"contextbench/core"
	"contextbench/internal/memo"
	"contextbench/internal/process"
	"contextbench/internal/secret"
	"contextbench/prompt"
)

const (
	defaultFilterTimeout = time.Minute
	// maxToolInput keeps the variable TOOL_INPUT within what an operating system allows.
	maxToolInput = 100 << 10
)

// NewFilter returns a system that pipes each distinct tool result or passage through a command, once, and sends upstream
// what the command prints. A context that is not a list counts as one passage. The command is split into words as a
// shell would, and finds the tool's name and arguments in TOOL_NAME and TOOL_INPUT. If it fails, or takes longer than
// timeout (0 means a minute), so do the requests that hold that text.
func NewFilter(name, command string, upstream core.System, timeout time.Duration) (core.System, error) {
	f := &filter{command: command, timeout: cmp.Or(timeout, defaultFilterTimeout), outputs: memo.Cache[*filtered]{Limit: 64 << 20}}
	if model := endpointOf(upstream); model != nil {
		f.secrets = model.Secrets
	}
	if err := process.Check(command); err != nil {
		return nil, core.BadInput("cannot start the filter %s: %w", name, err)
	}
	front, results := newFront(name, core.KindCommand, nil, upstream), &resultEdit{change: f.run}
	addCommand(&front.profile, command, f.secrets)
	front.profile.Settings["filter"] = "true"
	return rewriter{front, func(ctx context.Context, request core.Request) (_ core.Request, err error) {
		passages := request.CurrentPassages()
		if passages == nil && request.Context != "" {
			passages = []string{request.Context}
		}
		passages, request.Context = slices.Clone(passages), ""
		for i := range passages {
			if passages[i], err = f.run(ctx, passages[i], prompt.Part{}); err != nil {
				return request, err
			}
		}
		request, err = results.apply(ctx, request)
		return request.WithPassages(slices.DeleteFunc(passages, func(text string) bool { return !hasText(text) })), err
	}}.system(), nil
}

type filter struct {
	command string
	secrets secret.Set
	timeout time.Duration

	mu      sync.Mutex
	outputs memo.Cache[*filtered]
}

type filtered struct {
	mu   sync.Mutex // held while the command runs
	done bool
	text string
	err  error
}

func (f *filter) run(ctx context.Context, text string, call prompt.Part) (string, error) {
	if text == "" {
		return text, nil
	}
	f.mu.Lock()
	out := f.outputs.Get(call.Name()+"\x00"+call.Text()+"\x00"+text, len(text), func(string) *filtered { return new(filtered) })
	f.mu.Unlock()
	out.mu.Lock()
	defer out.mu.Unlock()
	if !out.done {
		out.text, out.err = f.pipe(ctx, text, call)
		out.done = ctx.Err() == nil // an interruption says nothing about the text
	}
	if call.Kind() == prompt.Call && out.err == nil && !hasText(out.text) {
		return elided, nil
	}
	return out.text, out.err
}

func (f *filter) pipe(ctx context.Context, text string, call prompt.Part) (string, error) {
	input := strings.ReplaceAll(call.Text()[:min(len(call.Text()), maxToolInput)], "\x00", "")
	p, err := process.Start(f.command, process.Options{Pipes: true, Secrets: f.secrets, Env: []string{"TOOL_NAME=" + call.Name(), "TOOL_INPUT=" + input}})
	if err != nil {
		return "", errors.New(err.Error()) // by now it is no longer bad input
	}
	defer p.Stop()
	limited, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	defer context.AfterFunc(limited, p.Stop)()
	go func() {
		_, _ = io.WriteString(p.Stdin, text) // a filter such as head need not read it all
		p.Stdin.Close()
	}()
	output, _ := io.ReadAll(io.LimitReader(p.Stdout, maxOutputLine+1)) // a failure shows in how the process ended
	if len(output) > maxOutputLine {
		return "", fmt.Errorf("the filter wrote more than %d MiB", maxOutputLine>>20)
	}
	switch <-p.Done(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", fmt.Errorf("the filter did not end within %v: %w", f.timeout, p.Err())
	case !p.Succeeded():
		return "", fmt.Errorf("the filter failed: %w", p.Err())
	}
	return strings.ToValidUTF8(string(output), "\uFFFD"), nil
}
