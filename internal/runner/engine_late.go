package runner

import (
	"context"
	"sync"

	"contextbench/core"
)

// A lateCall is one that a system made after its reply, such as to take notes. Waiting for those after each request
// would slow a run many times over, so they join their rows at its end.
type lateCall struct {
	billedCall
	system   string
	position int
	request  int // the row's earlier requests
	tokens   int // our count
}

// lateCalls takes those of one request. It holds no prompt, since the meter keeps it for a while.
type lateCalls struct {
	*engine
	payer
	position, request int
	slot              *slot
	counts            bool // false for a judge, and for the noise floor
	ingests           bool
	// answering is held until the reply has been stored, so that they are stored after it.
	answering sync.Mutex
}

func (e *engine) expectLate(a asking, request core.Request, slot *slot) *lateCalls {
	l := &lateCalls{
		engine: e, payer: e.payer(a, request), position: a.trial.position, slot: slot,
		counts: a.accept == nil && a.about.sample == 0, ingests: request.Ingests(),
	}
	if l.counts {
		l.request = len(a.about.exchanges)
	}
	l.answering.Lock()
	return l
}

func (l *lateCalls) release() { l.answering.Unlock() }

func (l *lateCalls) add(call core.Call) {
	l.answering.Lock()
	defer l.answering.Unlock()
	if err := l.slot.addLate(call); err != nil {
		l.stop(core.Fatal("%w", err))
	}
	billed, ok := l.bill(call, nil)
	if !ok {
		return
	}
	billed.ingest = l.ingests
	l.spend(l.profile, []billedCall{billed})
	late := lateCall{billedCall: billed, system: l.profile.Name, position: l.position, request: l.request}
	if call.HasPrompt() {
		late.tokens = call.Prompt().Count(l.model)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts {
		l.late = append(l.late, late)
	}
}

// settle waits for the calls that the systems still have to make.
func (e *engine) settle(ctx context.Context) {
	for _, s := range e.scopes { // those of a run that stopped early
		e.end(ctx, s)
	}
	var settling sync.WaitGroup
	for _, system := range e.Systems {
		if settler, ok := system.(core.Settler); ok {
			settling.Go(func() { settler.Settle(ctx) })
		}
	}
	settling.Wait()
}

type rowKey struct {
	system   string
	position int
}

func (e *engine) addLateCalls(result *core.Result) {
	e.mu.Lock()
	defer e.mu.Unlock()
	calls := map[rowKey][]lateCall{}
	for _, call := range e.late {
		calls[rowKey{call.system, call.position}] = append(calls[rowKey{call.system, call.position}], call)
	}
	for i := range result.Rows {
		row := &result.Rows[i]
		for _, call := range calls[rowKey{row.System, row.Position}] {
			addCharge(&row.Metadata, call.billedCall, call.request)
			row.Metadata.Calls++
			if !call.ingest {
				addFinding(row, core.FoundExtraCalls, call.request)
			}
			if row.TokenSource == core.SourceMeasured {
				*row.OutputTokens += call.tokens
			} else if row.OutputTokens != nil && call.tokens > 0 {
				*row.OutputTokens += call.usage.PromptTokens
			}
		}
		delete(calls, rowKey{row.System, row.Position})
	}
	for _, left := range calls {
		for _, call := range left {
			e.collector.rowless.addCalls(call.system, forUnfinished, call.billedCall)
		}
	}
}
