package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	cb "contextbench"
	"contextbench/system"
)

const baseline = "baseline"

// lineup lists and names the run's systems: the added baseline, those that the user gave, and the reducers.
func (o *options) lineup() ([]systemSpec, error) {
	specs := slices.Clone(o.systems)
	if len(o.names) > len(specs) {
		return nil, cb.BadInput("there are more --name flags (%d) than --proxy, --launch and --exec flags (%d); "+
			"the baseline and reducers name themselves", len(o.names), len(specs))
	}
	for i, name := range o.names {
		if specs[i].name = name; strings.TrimSpace(name) == "" {
			return nil, cb.BadInput("--name cannot be empty")
		}
	}
	for _, reducer := range o.reducers {
		specs = append(specs, systemSpec{kind: "reducer", target: reducer})
	}
	specs, err := splitReducers(specs)
	if err != nil {
		return nil, err
	}
	if o.upstream != "" && !slices.ContainsFunc(specs, systemSpec.isBaseline) {
		specs = slices.Insert(specs, 0, systemSpec{kind: baseline, name: baseline})
	}
	deriveNames(specs)
	return specs, o.checkLineup(specs)
}

func (s systemSpec) isBaseline() bool { return cb.Profile{Name: s.name}.NamedBaseline() }

// splitReducers makes a system of each share in a reducer's list.
func splitReducers(specs []systemSpec) (split []systemSpec, err error) {
	for _, spec := range specs {
		if spec.kind != "reducer" {
			split = append(split, spec)
			continue
		}
		reductions, err := system.ParseReducers(spec.target)
		if err != nil {
			return nil, err
		}
		for _, r := range reductions {
			split = append(split, systemSpec{spec.kind, r.String(), cmp.Or(spec.name, r.String()), spec.access})
		}
	}
	return split, nil
}

// deriveNames names the unnamed after their host or program, and numbers those that would still collide.
func deriveNames(specs []systemSpec) {
	var urls []string
	taken := map[string]bool{}
	for _, spec := range specs {
		if taken[spec.name] = true; spec.name == "" && spec.kind == "proxy" {
			urls = append(urls, spec.target)
		}
	}
	hosts := system.Names(urls)
	for i, spec := range specs {
		if spec.name != "" {
			continue
		}
		base := programName(spec.target)
		if spec.kind == "proxy" {
			base, hosts = hosts[0], hosts[1:]
		}
		name := base
		for n := 2; taken[name]; n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		specs[i].name, taken[name] = name, true
	}
}

// programName is the name of a command's script if it runs one, and else of its program.
func programName(command string) string {
	words := slices.DeleteFunc(strings.Fields(command), func(word string) bool { return strings.Contains(word, "=") })
	if len(words) == 0 {
		return "command"
	}
	isScript := func(word string) bool {
		return slices.Contains([]string{".py", ".js", ".mjs", ".ts", ".rb", ".sh"}, filepath.Ext(strings.Trim(word, `"'`)))
	}
	name := filepath.Base(strings.Trim(words[max(0, slices.IndexFunc(words, isScript))], `"'`))
	return strings.TrimSuffix(name, filepath.Ext(name))
}

func (o *options) checkLineup(specs []systemSpec) error {
	has := func(kinds ...string) bool {
		return slices.ContainsFunc(specs, func(s systemSpec) bool { return slices.Contains(kinds, s.kind) })
	}
	const cure = " needs --upstream: the URL of the model, or offline for the built-in reader"
	switch {
	case len(specs) == 0:
		return cb.BadInput("there is nothing to benchmark: give --proxy URL or --upstream URL, or try context-bench demo")
	case o.upstream == "" && has("reducer"):
		return cb.BadInput("--reducer" + cure)
	case o.upstream == "" && has("launch"):
		return cb.BadInput("--launch" + cure)
	case o.upstream == "" && o.meter != "":
		return cb.BadInput("--meter" + cure)
	case o.meter != "" && !has("proxy", "launch"):
		return cb.BadInput("--meter has nothing to measure: give --proxy URL, and point that proxy at http://%s", o.meter)
	case o.NoiseFloor && o.Baseline == "" && !slices.ContainsFunc(specs, systemSpec.isBaseline):
		return cb.BadInput("--noise-floor needs a baseline: give --upstream or --baseline")
	}
	names := make([]string, len(specs))
	for i, spec := range specs {
		if names[i] = spec.name; slices.Contains(names[:i], spec.name) {
			return cb.BadInput("two systems are named %q; give each its own name", spec.name)
		}
	}
	return o.checkAnalysis(names)
}
