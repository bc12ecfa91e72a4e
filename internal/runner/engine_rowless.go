package runner

import (
	"fmt"
	"slices"
	"sync"

	"contextbench/core"
)

// rowless gathers what was billed for work that has no row, so that the figures and the notes add up to the whole bill.
type rowless struct {
	mu      sync.Mutex
	charges map[expense][]core.Charge
}

type expense struct{ system, purpose string }

// The purposes.
const (
	forUnfinished = "work on examples that the run stopped before finishing"
	forNoiseFloor = "the second replies of --noise-floor"
	forSettled    = "examples that were under way when the verdict was settled"
)

func (r *rowless) add(system, purpose string, charges []core.Charge) {
	if len(charges) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.charges == nil {
		r.charges = map[expense][]core.Charge{}
	}
	r.charges[expense{system, purpose}] = append(r.charges[expense{system, purpose}], charges...)
}

func (r *rowless) addCalls(system, purpose string, calls ...billedCall) {
	r.add(system, purpose, billOf(calls...).Charges)
}

func (r *rowless) addDialogue(d *dialogue, purpose string) {
	for _, x := range d.exchanges {
		r.addCalls(d.profile.Name, purpose, x.billed...)
	}
}

func (r *rowless) notes(prices *core.Prices) (notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for e, charges := range r.charges {
		tokens := 0
		for _, c := range charges {
			tokens += c.Total()
		}
		spent := fmt.Sprintf("%d tokens", tokens)
		if usd := core.BilledUSD(charges, prices); usd != nil {
			spent = fmt.Sprintf("$%.4g", *usd)
		}
		notes = append(notes, fmt.Sprintf("%s was billed %s for %s%s", e.system, spent, e.purpose, core.InNoFigure))
	}
	slices.Sort(notes)
	return notes
}
