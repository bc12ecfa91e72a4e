package spec

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/secret"
	"contextbench/internal/words"
	"contextbench/prompt"
)

func (s *Spec) loopFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.mcp, "mcp", "", "let the model call the tools of the MCP server `CMD`, for real")
	parsed(flags, &s.MaxSteps, "max-steps", fmt.Sprintf("score a task 0 after `N` replies with no answer (default %d, or %d with --agent)",
		core.DefaultMaxSteps, core.DefaultTaskSteps), atLeast(1))
}

// Loops reports whether s makes a closed loop of every record, which then needs no context.
func (s *Spec) Loops() bool { return s.mcp != "" || s.Episode != nil }

// closeLoops gives the datasets the user's tools, if there are any, and says what follows from that.
func (s *Spec) closeLoops(ctx context.Context, host Host, datasets []core.Dataset) (err error) {
	switch {
	case s.mcp != "" && s.Episode != nil:
		return core.BadInput("mcp and episode each give the tools of a closed loop: choose one")
	case s.mcp != "":
		err = s.serveTools(ctx, host, datasets)
	case s.Episode != nil:
		for i, d := range datasets {
			if datasets[i].Start = s.Episode; d.Start != nil {
				return core.BadInput("%s is a closed loop already: give it a run without an episode", d.Name)
			}
		}
	}
	if err == nil && s.DryRun && slices.ContainsFunc(datasets, func(d core.Dataset) bool { return d.Start != nil }) {
		host.Say(fmt.Sprintf("a dry run counts only the first request of each task: a closed loop makes up to %d, each longer than "+
			"the last, so try -n 3 or set --budget", s.StepLimit(false)))
	}
	return err
}

func (s *Spec) serveTools(ctx context.Context, host Host, datasets []core.Dataset) (err error) {
	server := dataset.MCP{Command: s.mcp, Timeout: s.Timeout, Secrets: slices.Collect(maps.Values(s.keys))}
	for _, variable := range defaultKeys {
		server.Secrets = append(server.Secrets, os.Getenv(variable))
	}
	for _, header := range s.headers {
		if name, value, _ := strings.Cut(header, ":"); secret.Credential(strings.TrimSpace(name)) {
			server.Secrets = append(server.Secrets, strings.Fields(value)...) // the key, apart from a word such as Bearer
		}
	}
	var tools json.RawMessage
	if s.DryRun {
		host.Say("a dry run starts no MCP server, so the schemas of its tools are not counted")
	} else if tools, err = server.Tools(ctx); err != nil {
		return err
	} else {
		host.Say(fmt.Sprintf("the model will call the %s of %s for real, with your rights, for each task and system, "+
			"and again when a run resumes", words.Count(len(prompt.Prompt{Tools: tools}.ToolNames()), "tool"), server))
	}
	for i, d := range datasets {
		datasets[i] = server.Loop(d, tools)
	}
	return nil
}
