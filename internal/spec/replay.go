package spec

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"contextbench/core"
	"contextbench/dataset"
)

// defaultReducers are the systems of the replay command, unless the user names some.
var defaultReducers = []string{"cap:2000", "mask:10", "compact:100k", "compact:200k", "ttl:5m", "ttl:1h"}

// replayFlags are the flags that are of use in a replay. It refuses the others, or they change nothing in it.
var replayFlags = strings.Fields(`proxy launch exec filter name sweep reducer meter max-examples seed since
	model system-prompt header api-key-env timeout retries baseline min-compression min-saving monthly-spend
	price prices dry-run max-workers shard config output save no-text`)

// ReplayGroups are [Spec.Groups], with the flags that a replay has no use for hidden from its help. They are still
// read, so that one config file can serve a replay and a run.
func (s *Spec) ReplayGroups() (groups []Group) {
	for _, group := range s.Groups() {
		groups = append(groups, Group{group.Title, func(flags *pflag.FlagSet) {
			Flags(group).VisitAll(func(flag *pflag.Flag) {
				flag.Hidden = !slices.Contains(replayFlags, flag.Name)
				flag.Usage = strings.Replace(flag.Usage, topUsage, "", 1) // a log has no passages
				flags.AddFlag(flag)
			})
		}})
	}
	return groups
}

// SetReplay makes s the run that the replay command stands for: the offline model on the logs at paths, which are one
// dataset. With no paths it takes the agents' usual folders. Call it after the flags and the config file have been read.
func (s *Spec) SetReplay(ctx context.Context, paths []string) (err error) {
	if s.Upstream.Target != "" && !s.offline() {
		return core.BadInput("replay calls no model, so it takes no --upstream. To send your logs to a real model, " +
			"run context-bench --upstream URL --dataset PATH")
	}
	s.Upstream.Target, s.Replay = Offline, true
	if len(s.systems)+len(s.Reducers) == 0 {
		s.Reducers, s.optional = defaultReducers, defaultReducers
	}
	if s.Datasets = slices.Concat(paths, s.Datasets); len(s.Datasets) == 0 {
		s.Datasets, err = findLogs(ctx)
		return err
	}
	for _, path := range s.Datasets {
		switch found, err := dataset.HasLogs(ctx, path); {
		case errors.Is(err, fs.ErrNotExist):
			return core.BadInput("%s does not exist: replay takes files and folders of logs", path)
		case err != nil:
			return err
		case !found:
			return core.BadInput("%s is not a log of an agent or of requests, and holds none. "+
				"To run your own questions, use context-bench --upstream URL --dataset FILE", path)
		}
	}
	return nil
}

// findLogs returns those of the agents' usual folders that hold logs.
func findLogs(ctx context.Context) (folders []string, err error) {
	usual := dataset.LogFolders()
	for _, folder := range usual {
		if found, err := dataset.HasLogs(ctx, folder); found {
			folders = append(folders, folder)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if folders == nil {
		return nil, core.BadInput("no logs of an agent were found in these folders:\n  %s\n"+
			"If your logs are somewhere else, run context-bench replay PATH.\n"+
			"To make a log of any application's calls, use context-bench record.\n"+
			"To see a run that needs no logs, try context-bench demo.", strings.Join(usual, "\n  "))
	}
	return folders, nil
}

func (s *Spec) offline() bool { return strings.EqualFold(s.Upstream.Target, Offline) }

// serverSideEdits are the request fields that make a provider shorten the context itself, each with the value that
// turns it off.
var serverSideEdits = [][2]string{{"context_management", "[]"}, {"compaction", "null"}, {"truncation", `"disabled"`}, {"transforms", "[]"}}

// checkServerSideEdits refuses what the offline model would ignore, since such a system would seem to save nothing.
func (s *Spec) checkServerSideEdits(lineup []System) error {
	if !s.offline() {
		return nil
	}
	for _, one := range lineup {
		body := one.over(s.Access).ExtraBody
		for _, edit := range serverSideEdits {
			if field, off := edit[0], edit[1]; !slices.Contains([]string{"", "null", off}, string(body[field])) {
				return core.BadInput("%s sets %s in its extra body, but the offline model does not simulate a provider's own "+
					"compaction or context editing. Give the provider's URL as --upstream, or try the same idea offline "+
					"with --reducer mask:K or --reducer compact:N", one.Name, field)
			}
		}
	}
	return nil
}

// replayWorkers returns the workers of a run that names no number. A replay of built-in systems waits for no server,
// so it uses all cores. Any other run gets 0, which is the default.
func (s *Spec) replayWorkers(datasets []core.Dataset, lineup []System) int {
	hasLogs := slices.ContainsFunc(datasets, func(d core.Dataset) bool { return d.Sensitive })
	builtIn := !slices.ContainsFunc(lineup, func(one System) bool { return one.Kind != direct && one.Kind != reducer })
	if s.offline() && hasLogs && builtIn && s.judge.Target == "" {
		return runtime.GOMAXPROCS(0)
	}
	return 0
}
