package metric

import (
	"slices"

	"contextbench/core"
	"contextbench/metric/internal/stats"
)

// A Referee stops a system once a sequential test shows whether it loses more or less score than the margin. A system
// that is only shown to be worse continues, because its loss may still prove to be within the margin. Each system is
// returned once, and the baseline never. The zero value is ready, for one run at a time.
type Referee struct {
	baseline string
	open     []candidate
}

// Begin implements [core.Referee].
func (ref *Referee) Begin(config core.Config) {
	*ref = Referee{baseline: config.BaselineName()}
	for _, system := range config.Systems {
		if system.Name != ref.baseline {
			ref.open = append(ref.open, candidate{system.Name, monitor(&config)})
		}
	}
}

func monitor(config *core.Config) *stats.Monitor {
	return stats.NewMonitor(-config.Margin(), float64(config.LargestGroup), len(config.Systems)-1)
}

type candidate struct {
	system  string
	monitor *stats.Monitor
}

// Observe implements [core.Referee].
func (ref *Referee) Observe(rows []core.Row) (settled []string) {
	ordered := inOrder(rows)
	of := func(system string) []*core.Row {
		return where(ordered, func(row *core.Row) bool { return row.System == system })
	}
	base := of(ref.baseline)
	ref.open = slices.DeleteFunc(ref.open, func(c candidate) bool {
		done := slices.ContainsFunc(gainUnits(pair(of(c.system), base).differences()), c.monitor.Add)
		if done {
			settled = append(settled, c.system)
		}
		return done
	})
	return settled
}
