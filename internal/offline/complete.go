package offline

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/inflight"
	"contextbench/internal/promptcache"
	"contextbench/internal/replay"
	"contextbench/internal/tokens"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A call is one request to the model.
type call struct {
	wire.Request
	cache  string
	counts bool // it asks only for the size of its prompt
	scope  *inflight.Scope
}

// A caller has a prompt cache of its own.
type caller struct {
	mu      sync.Mutex
	builder history.Builder
	cache   promptcache.Cache
}

// complete answers a call and bills it.
func (m *Model) complete(c call) (wire.Response, error) {
	log, now := *cmp.Or(logOf(c.scope, c.Request), new(core.Logged)), time.Now()
	log.Time = cmp.Or(log.Time, now)
	value, _ := m.callers.LoadOrStore(c.cache, new(caller))
	from := value.(*caller)
	from.mu.Lock()
	from.builder.Log = &log
	p := from.builder.Build(c.Model, new(core.NewCall(c.Prompt)))
	from.mu.Unlock()
	rules := promptcache.For(c.Model, p)
	if marks := marksOf(c.Prompt); rules.Scheme == promptcache.AtMarks && marks > maxMarks {
		return wire.Response{}, fmt.Errorf("a request may have %d blocks with cache_control, and this has %d", maxMarks, marks)
	}
	reply := replyTo(c, &log)
	usage := replay.Bill(&from.cache, c.Model, p, &log)
	usage.CompletionTokens = reply.Usage.CompletionTokens
	reply.Usage = &usage
	reply.Receipt = core.Receipt{Model: c.Model, Tier: reply.Receipt.Tier, Time: now, Writes: rules.Scheme != promptcache.AnyPrefix}
	return wire.Response{Reply: reply, API: c.API, ID: wire.ResponseID(c.API, fmt.Sprintf("offline%d", m.calls.Add(1)))}, nil
}

// replyTo chooses what the model says, and counts it. The log has a reply only if its step is being replayed.
func replyTo(c call, log *core.Logged) (reply core.Reply) {
	if log.Reply != nil {
		return replay.Reply(c.Model, log)
	}
	var acted bool
	if reply.Text, reply.ToolCalls, acted = nextTurn(c.Prompt); !acted {
		reply = core.Reply{Text: answer(c.Messages)}
	}
	encoding, _ := tokens.ForModel(c.Model)
	if limit := outputLimit(c.Prompt); limit > 0 && encoding.Count(reply.Text) > limit {
		reply.Text, reply.Outcome = encoding.Head(reply.Text, limit), core.Truncated
	}
	reply.Usage = &core.Usage{CompletionTokens: reply.Count(c.Model)}
	return reply
}

func outputLimit(p prompt.Prompt) int {
	limits := gjson.GetManyBytes(p.Params, "max_completion_tokens", "max_output_tokens", "max_tokens")
	return int(cmp.Or(limits[0].Int(), limits[1].Int(), limits[2].Int()))
}

const maxMarks = 4

func marksOf(p prompt.Prompt) int {
	if p.ToolMark() == prompt.Unmarked {
		return p.Marks()
	}
	return p.Marks() + len(gjson.GetBytes(p.Tools, "#.cache_control.type").Array())
}
