package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/process"
)

// A sweep is a setting of commands, and the values to try.
type sweep struct {
	name   string
	values []string
}

func (w sweep) placeholder() string { return "{" + w.name + "}" }

func (w sweep) fills(s System) bool {
	return s.isCommand() && strings.Contains(s.Target, w.placeholder()) || strings.Contains(s.agent+s.setup, w.placeholder())
}

func (s *Spec) addSweep(text string) error {
	name, list, _ := strings.Cut(text, "=")
	w := sweep{name: strings.TrimSpace(name)}
	switch {
	case !regexp.MustCompile(`^[A-Za-z_][\w.-]*$`).MatchString(w.name) || list == "":
		return errors.New("want NAME=A,B,…, such as rate=0.25,0.5")
	case w.name == "port" || w.name == "upstream":
		return fmt.Errorf("--launch fills in %s itself; choose another name", w.placeholder())
	case slices.ContainsFunc(s.sweeps, func(other sweep) bool { return other.name == w.name }):
		return fmt.Errorf("%s is swept twice; list all its values once", w.name)
	case strings.Count(list, ",") >= maxSystems:
		return errTooMany
	}
	for value := range strings.SplitSeq(list, ",") {
		if value = strings.TrimSpace(value); value == "" || slices.Contains(w.values, value) {
			return fmt.Errorf("each value of %s must be given once, and none can be empty", w.name)
		}
		w.values = append(w.values, value)
	}
	s.sweeps = append(s.sweeps, w)
	return nil
}

// expand makes a system of each point in the grid of those sweeps that its command uses. The systems have their names.
func (s *Spec) expand(lineup []System) (expanded []System, err error) {
	for _, w := range s.sweeps {
		if !slices.ContainsFunc(lineup, w.fills) {
			return nil, core.BadInput("--sweep %s has nothing to fill: put %s in a command", w.name, w.placeholder())
		}
	}
	for _, family := range lineup {
		grid := [][]string{nil} // each point is pairs of a placeholder and its value
		for _, w := range s.sweeps {
			if !w.fills(family) {
				continue
			}
			var finer [][]string
			for _, point := range grid {
				for _, value := range w.values {
					finer = append(finer, slices.Concat(point, []string{w.placeholder(), value}))
				}
			}
			if grid = finer; len(grid) > maxSystems {
				return nil, errTooMany
			}
		}
		for _, point := range grid {
			expanded = append(expanded, family.at(point))
		}
	}
	return expanded, nil
}

// at returns the member of a family at a point. Its name is the family's, with the settings that this does not place.
func (s System) at(point []string) System {
	if point == nil {
		return s
	}
	var settings []string
	for pair := range slices.Chunk(point, 2) {
		if !strings.Contains(s.Name, pair[0]) {
			settings = append(settings, strings.Trim(pair[0], "{}")+"="+pair[1])
		}
	}
	s.series, s.Name, s.Target = s.Name, strings.NewReplacer(point...).Replace(s.Name), process.Fill(s.Target, point...)
	s.agent, s.setup = process.Fill(s.agent, point...), strings.NewReplacer(point...).Replace(s.setup)
	if settings != nil {
		s.Name += ":" + strings.Join(settings, ",")
	}
	return s
}
