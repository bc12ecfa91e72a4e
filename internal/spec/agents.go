package spec

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/agent"
	"contextbench/internal/process"
	"contextbench/internal/store"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// agentSettings are those of a run whose datasets are tasks for an outside agent.
type agentSettings struct {
	// first drives every system that has no agent of its own.
	first string
	agent.Options
}

func (s *Spec) agentFlags(flags *pflag.FlagSet) {
	repeated(flags, "agent", "run the agent `CMD` on each task of --dataset: claude, codex, pi, opencode, or a command with {prompt}; "+
		"each further one is a system of its own", func(command string) error {
		switch {
		case strings.TrimSpace(command) == "":
			return errors.New("want a command, such as claude")
		case s.agents.first == "":
			s.agents.first = command
		default:
			s.systems = append(s.systems, System{Kind: direct, agent: command})
		}
		return nil
	})
	sandboxFlags(flags, &s.agents.Options)
}

func sandboxFlags(flags *pflag.FlagSet, o *agent.Options) {
	parsed(flags, &o.TimeLimit, "task-timeout", "stop a task's setup, agent or check after this `TIME` (default 30m)", duration)
	flags.StringArrayVar(&o.Readable, "allow-read", nil, "let a task's commands read the `FOLDER`, such as a module cache; repeatable")
}

// HistoryGroups are the flags of the command that makes tasks from commits.
func HistoryGroups(h *agent.History, o *agent.Options) []Group {
	return []Group{{"Flags", func(flags *pflag.FlagSet) {
		flags.StringVar(&h.Check, "check", "", "shell `COMMAND` that runs the tests, with no network; required")
		flags.StringVar(&h.Setup, "setup", "", "shell `COMMAND` that prepares a working copy, and may use the network")
		h.Limit = 60
		parsed(flags, &h.Limit, "max-examples", "stop at `N` tasks (default 60)", atLeast(1))
		flags.Lookup("max-examples").Shorthand = "n"
		parsed(flags, &h.Since, "since", "take only the commits since `WHEN`: a date, or an age such as 30d", since)
		sandboxFlags(flags, o)
		flags.BoolVar(&o.Unsafe, "unsafe-no-sandbox", false, "run the setup and the check with your own rights")
	}}}
}

// checkAgents gives each system of lineup its agent, if the run has any.
func (s *Spec) checkAgents(lineup []System) error {
	if s.agents.first == "" && !slices.ContainsFunc(lineup, func(one System) bool { return one.agent+one.setup != "" }) {
		if s.agents.TimeLimit > 0 || s.agents.Readable != nil {
			return core.BadInput("--task-timeout and --allow-read are for tasks: give --agent")
		}
		return nil
	}
	switch {
	case s.Loops():
		return core.BadInput("an agent brings its own tools, so --agent cannot be used with --mcp or an episode")
	case has(lineup, memory, OwnMemory):
		return core.BadInput("--agent cannot be used with --memory: give the memory layer to a further --agent, as its own tool or hook")
	case len(s.Evaluators) > 0 || s.judge.Target != "":
		return core.BadInput("a task is scored by its check, so --agent cannot be used with a judge or with evaluators")
	case s.offline():
		return core.BadInput("the offline model cannot work on tasks: give --upstream the URL of a model")
	case s.Upstream.Target == "" && (len(lineup) == 0 || has(lineup, direct)):
		return core.BadInput("--agent needs --upstream: the URL of the model")
	}
	for _, w := range s.sweeps {
		if slices.Contains([]string{"prompt", "url", "key"}, w.name) {
			return core.BadInput("--agent fills in %s itself; choose another name for --sweep", w.placeholder())
		} else if strings.Contains(s.agents.first, w.placeholder()) {
			return core.BadInput("the first --agent drives the baseline, so it cannot be swept: put %s in a further --agent", w.placeholder())
		}
	}
	for i, one := range lineup {
		if lineup[i].agent = cmp.Or(one.agent, s.agents.first); lineup[i].agent == "" {
			return core.BadInput("the system %s has no agent: give --agent, or the key agent at the top of the config file", one.Name)
		}
	}
	s.stream = true // as agents do themselves; proxies treat other calls differently
	return nil
}

// openTasks opens a file of tasks for the agents of lineup.
func (r *resources) openTasks(ctx context.Context, file string, o dataset.Options, lineup []System) (core.Dataset, error) {
	s, agents := r.spec, map[string]agent.Agent{}
	for _, one := range lineup {
		access := one.over(s.Upstream.over(s.Access))
		agents[one.Name] = agent.Agent{
			Command: one.agent, Setup: one.setup, Model: access.Model, API: cmp.Or(access.API, likelyAPI(s.Upstream.Target, access.Model)),
		}
	}
	tasks, err := dataset.OpenTasks(ctx, file, o)
	if err != nil {
		return tasks, err
	}
	defer tasks.Close() //nolint:errcheck // the driver keeps what it needs
	options := s.agents.Options
	options.Unsafe, options.Workers, options.Say = s.Unsafe, s.Workers, r.host.Say
	if options.Hidden = slices.Concat(s.Datasets, s.Saves); s.config != "" {
		options.Hidden = append(options.Hidden, s.config)
	}
	if s.cacheDir != "" {
		options.Hidden = slices.Concat(options.Hidden, []string{s.cacheDir}, store.Files(s.cacheDir))
	}
	folder := filepath.Dir(file)
	if s.Records {
		folder = "."
	}
	driver, err := agent.NewDriver(ctx, &tasks, folder, agents, options)
	if err != nil {
		return tasks, err
	}
	if tasks.Close = driver.Close; s.DryRun {
		r.host.Say("a dry run checks the tasks, but cannot know what an agent will send: a run with -n 3 will show the price")
	}
	return tasks, nil
}

// likelyAPI is the protocol for an agent that speaks several, where the user has named none.
func likelyAPI(upstream, model string) prompt.API {
	switch api := wire.OfPath(upstream); {
	case api != "":
		return api
	case strings.Contains(upstream, "api.openai.com"), strings.HasPrefix(model, "gpt-"):
		return prompt.Responses
	case model == "", strings.HasPrefix(model, "claude"), strings.Contains(upstream, "api.anthropic.com"):
		return prompt.Messages
	}
	return prompt.Chat
}

// withAgent returns a system's settings with its agent and setup, so that reports show them and unlike runs do not merge.
func (s System) withAgent(settings map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, settings)
	for name, command := range map[string]string{"agent": s.agent, "setup": s.setup} {
		if command != "" {
			all[name] = process.Secrets(command).Hide(command)
		}
	}
	return all
}
