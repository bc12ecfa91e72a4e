package spec

import (
	"cmp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/system"
)

// maxSystems is more than a report can show, and keeps a typing mistake from starting thousands of programs.
const maxSystems = 200

var errTooMany = core.BadInput("a run may have up to %d systems, and each value of a --sweep counts as one", maxSystems)

// A System is one that the user asked for.
type System struct {
	Kind   Kind
	Target string // the URL, command or reducer
	Name   string // derived from Target if empty
	series string // in a sweep, its name before the values were filled in
	// agent works on tasks through the system, after the shell command setup.
	agent, setup string
	// SystemPrompt and Access are its own, and win over the run's.
	SystemPrompt string
	Access
	// KeyHint says how to give it a key, where that is not by a flag.
	KeyHint string
	// Front makes a system of the kind [Own]. The upstream is nil if the run has none.
	Front func(upstream core.System) core.System
	// Memory is the layer of an [OwnMemory].
	Memory system.Memory
}

// A Kind of [System] is the flag that adds one.
type Kind string

// The kinds that Python has objects for.
const (
	Proxy     Kind = "proxy"
	Own       Kind = "own"
	OwnMemory Kind = "own memory"
)

const (
	launch  Kind = "launch"
	program Kind = "exec"
	filter  Kind = "filter"
	memory  Kind = "memory"
	reducer Kind = "reducer"
	direct  Kind = "upstream"
)

// commandKinds have a command as their Target.
var commandKinds = []Kind{launch, program, filter, memory}

func (s System) isCommand() bool  { return slices.Contains(commandKinds, s.Kind) }
func (s System) isBaseline() bool { return core.Profile{Name: s.Name}.NamedBaseline() }

func has(lineup []System, kinds ...Kind) bool {
	return slices.ContainsFunc(lineup, func(s System) bool { return slices.Contains(kinds, s.Kind) })
}

// lineup lists and names the run's systems: the added baseline, those that the user gave, and the reducers.
func (s *Spec) lineup() ([]System, error) {
	lineup := slices.Clone(s.systems)
	if len(s.names) > len(lineup) {
		return nil, core.BadInput("there are more --name flags (%d) than --proxy, --launch, --exec, --filter, --memory and "+
			"further --agent flags (%d); the baseline and the reducers take no --name", len(s.names), len(lineup))
	}
	for i, name := range s.names {
		if lineup[i].Name = name; strings.TrimSpace(name) == "" {
			return nil, core.BadInput("--name cannot be empty")
		}
	}
	for _, target := range s.Reducers {
		lineup = append(lineup, System{Kind: reducer, Target: target})
	}
	lineup, err := splitReducers(slices.Concat(s.Objects, lineup))
	if err != nil {
		return nil, err
	}
	if s.Upstream.Target != "" && !slices.ContainsFunc(lineup, System.isBaseline) {
		lineup = slices.Insert(lineup, 0, System{Kind: direct, Name: "baseline"})
	}
	deriveNames(lineup)
	if err := s.checkAgents(lineup); err != nil {
		return nil, err
	}
	if lineup, err = s.expand(lineup); err != nil {
		return nil, err
	}
	return lineup, s.checkLineup(lineup)
}

// splitReducers makes a system of each share in a reducer's list.
func splitReducers(lineup []System) (split []System, err error) {
	for _, s := range lineup {
		if s.Kind != reducer {
			split = append(split, s)
			continue
		}
		reductions, err := system.ParseReducers(s.Target)
		if err != nil {
			return nil, err
		}
		for _, r := range reductions {
			one := s
			one.Target, one.Name = r.String(), cmp.Or(s.Name, r.String())
			split = append(split, one)
		}
	}
	return split, nil
}

func (s *Spec) checkLineup(lineup []System) error {
	const needsUpstream = " needs --upstream: give the URL of the model, or offline for the offline model"
	alone := s.Upstream.Target == ""
	switch {
	case len(lineup) == 0:
		return core.BadInput("there is nothing to benchmark: give --proxy URL or --upstream URL, " +
			"or try context-bench replay or context-bench demo")
	case len(lineup) > maxSystems:
		return errTooMany
	case alone && has(lineup, reducer):
		return core.BadInput("--reducer" + needsUpstream)
	case alone && has(lineup, direct):
		return core.BadInput("a system that only changes the model or its settings" + needsUpstream)
	case alone && has(lineup, launch):
		return core.BadInput("--launch" + needsUpstream)
	case alone && has(lineup, memory, OwnMemory):
		return core.BadInput("--memory" + needsUpstream)
	case s.memoryTokens > 0 && !has(lineup, memory, OwnMemory):
		return core.BadInput("--memory-tokens has nothing to limit: give --memory CMD")
	case alone && s.meter != "":
		return core.BadInput("--meter" + needsUpstream)
	case s.meter != "" && !has(lineup, Proxy, launch):
		return core.BadInput("--meter has nothing to measure: give --proxy URL, and point that proxy at http://%s", s.meter)
	case s.NoiseFloor && s.Baseline == "" && !slices.ContainsFunc(lineup, System.isBaseline):
		return core.BadInput("--noise-floor needs a baseline: give --upstream or --baseline")
	}
	names := make([]string, len(lineup))
	for i, one := range lineup {
		if names[i] = one.Name; slices.Contains(names[:i], one.Name) {
			return core.BadInput("two systems are named %q; give each its own name", one.Name)
		}
	}
	return cmp.Or(s.checkServerSideEdits(lineup), s.checkAnalysis(names))
}
