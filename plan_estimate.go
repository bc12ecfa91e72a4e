package contextbench

import "context"

// An Estimate is what a run would send to one system, before any compression and with no stored reply reused.
// It leaves out the replies, which are not known yet, and so the judge.
type Estimate struct {
	System      string `json:"system"`
	Model       string `json:"model"`
	Requests    int    `json:"requests"`
	InputTokens int    `json:"input_tokens"`
	// InputUSD is the price of InputTokens with no cache discount, or nil for a model without a price.
	InputUSD *float64 `json:"input_usd"`
}

// DryRun checks run as [Evaluate] does, and counts what it would send without sending anything.
func DryRun(ctx context.Context, run Run) ([]Estimate, error) {
	p, err := newPlan(ctx, run)
	if err != nil {
		return nil, err
	}
	defer p.close()
	estimates, byName := make([]Estimate, len(p.Systems)), map[string]*Estimate{}
	for i, profile := range p.config.Systems {
		estimates[i], byName[profile.Name] = Estimate{System: profile.Name, Model: profile.Model}, &estimates[i]
		if _, priced := p.price(profile.Model, Usage{}); priced {
			estimates[i].InputUSD = new(0.0)
		}
	}
	for t, err := range p.trials {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, c := range t.due() {
			estimate := byName[c.profile.Name]
			p.script(t.example, c.profile, func(request Request) (string, bool) {
				n := t.counter.request(c.profile.Model, request)
				estimate.Requests++
				estimate.InputTokens += n
				if usd, priced := p.price(c.profile.Model, Usage{PromptTokens: n}); priced {
					*estimate.InputUSD += usd
				}
				return "", true
			})
		}
	}
	return estimates, nil
}
