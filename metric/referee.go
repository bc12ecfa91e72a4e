package metric

import (
	"slices"

	cb "contextbench"
	"contextbench/internal/stats"
)

// NewReferee returns a referee that settles a system once an anytime-valid test shows on which side of −margin its
// difference from the baseline lies. A system that is merely shown to be worse goes on, as it may yet prove to be
// within the margin. Each system is returned once, and the baseline never.
//
// A referee serves one run, and takes its [cb.Config.BaselineName] and [cb.Analysis.Margin].
func NewReferee(systems []string, baseline string, margin float64) cb.Referee {
	ref := &referee{baseline: baseline}
	for _, system := range systems {
		if system != ref.baseline {
			ref.open = append(ref.open, candidate{system, stats.NewMonitor(-margin)})
		}
	}
	return ref
}

type referee struct {
	baseline string
	open     []candidate
}

type candidate struct {
	system  string
	monitor *stats.Monitor
}

func (ref *referee) Observe(rows []cb.Row) (settled []string) {
	ordered := inOrder(rows)
	of := func(system string) []*cb.Row {
		return where(ordered, func(row *cb.Row) bool { return row.System == system })
	}
	base := newReference(of(ref.baseline))
	ref.open = slices.DeleteFunc(ref.open, func(c candidate) bool {
		done := slices.ContainsFunc(gainUnits(base.differences(of(c.system))), c.monitor.Add)
		if done {
			settled = append(settled, c.system)
		}
		return done
	})
	return settled
}
