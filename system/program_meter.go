package system

import (
	"context"
	"slices"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/process"
	"contextbench/internal/relay"
	"contextbench/system/internal/meter"
)

// A programMeter adds the calls that a program makes to the model to the bills of its requests. The zero value measures
// nothing.
type programMeter struct {
	env    []string // for [process.Options]
	relay  *meter.Meter
	route  *meter.Route
	key    string // the program key
	unseen string // describes the calls that may bypass the meter, if there can be any
}

// meterProgram starts a meter for a command, if upstream is an endpoint. Call close when the program has ended.
func meterProgram(command string, upstream core.System) (m programMeter, err error) {
	model := endpointOf(upstream)
	if model == nil {
		return m, nil
	}
	if process.SetsAccess(command) {
		return programMeter{unseen: "calls with the key or URL that its command sets"}, nil
	}
	if m.relay, err = meter.Start(""); err != nil {
		return m, err
	}
	if m.route, err = m.relay.Route(model, false); err != nil {
		m.close()
		return m, err
	}
	m.key = m.route.ProgramKey()
	m.env = relay.VariablesWithKey(m.relay.URL(), m.key)
	return m, nil
}

// endpointOf returns the endpoint of the model behind a system, or nil.
func endpointOf(upstream core.System) *endpoint.Endpoint {
	switch s := upstream.(type) {
	case *Launched:
		return endpointOf(s.proxy)
	case *Proxy:
		if s.route != nil {
			return s.route.Upstream()
		}
		return s.server
	}
	return nil
}

// A programBill is what a program spends on one request.
type programBill struct {
	group  *meter.CallGroup
	unseen string
	calls  []core.Call
}

// open begins a bill, before the program is handed the request.
func (m programMeter) open(ctx context.Context, request core.Request) *programBill {
	b := &programBill{unseen: m.unseen}
	if m.route != nil {
		b.group = m.route.Open(ctx, request)
	}
	return b
}

// close ends b, once the program has answered or failed. The response is nil unless the program gave the final one.
func (b *programBill) close(response *string) {
	if b.group != nil {
		b.calls = b.group.Close(response)
	}
}

// addTo returns reply with the calls of a closed bill added. They come before the calls that we made for the program.
func (b *programBill) addTo(reply core.Reply) core.Reply {
	ours := len(reply.Forwarded) > 0 && !slices.ContainsFunc(reply.Forwarded, func(c core.Call) bool { return c.Answered })
	if reply.Forwarded = slices.Concat(b.calls, reply.Forwarded); ours {
		reply.Forwarded[len(reply.Forwarded)-1].Answered = true
	}
	if b.unseen != "" {
		if len(reply.Forwarded) == 0 {
			reply.Forwarded = []core.Call{{}}
		}
		reply.Forwarded[0].Uncounted = b.unseen
	}
	return reply
}

// settle is [core.Settler.Settle].
func (m programMeter) settle(ctx context.Context) {
	if m.route != nil {
		m.route.Settle(ctx)
	}
}

// notes is [Meter.Notes].
func (m programMeter) notes() []string {
	if m.relay == nil {
		return nil
	}
	return m.relay.Notes()
}

func (m programMeter) close() {
	if m.relay != nil {
		_ = m.relay.Close() // nothing is lost if that fails
	}
}
