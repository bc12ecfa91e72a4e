package offline

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/promptcache"
	"contextbench/internal/tokens"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A call is one request to the model.
type call struct {
	wire.Request
	cache  string
	counts bool  // it asks only for the size of its prompt
	step   *step // nil unless a logged request led to it
}

var idPrefixes = map[prompt.API]string{prompt.Chat: "chatcmpl-", prompt.Messages: "msg_", prompt.Responses: "resp_"}

// complete answers a call and bills it.
func (m *Model) complete(c call) (wire.Response, error) {
	rules, past := promptcache.For(c.Model, c.Prompt), c.step.past(c.Request)
	if marks := marksOf(c.Prompt); rules.Scheme == promptcache.AtMarks && marks > maxMarks {
		return wire.Response{}, fmt.Errorf("a request may have %d blocks with cache_control, and this has %d", maxMarks, marks)
	}
	reply := replyTo(c.Prompt, past.Reply)
	encoding, _ := tokens.ForModel(c.Model)
	if limit := outputLimit(c.Prompt); past.Reply == nil && limit > 0 && encoding.Count(reply.Text) > limit {
		reply.Text, reply.Outcome = encoding.Head(reply.Text, limit), core.Truncated
	}

	now := time.Now()
	usage := core.Usage{PromptTokens: past.Size(c.Count(c.Model)), CompletionTokens: outputTokens(c.Model, reply)}
	cache, _ := m.caches.LoadOrStore(c.cache, new(promptcache.Cache))
	split := cache.(*promptcache.Cache).Use(promptcache.Call{
		Model: c.Model, Prompt: c.Prompt, Rules: rules, Time: cmp.Or(past.Time, now),
		Tokens: usage.PromptTokens, Hidden: past.Hidden, Warm: past.Warm, Lost: past.Lost, Fitted: past.Scale != 0,
		Output: usage.CompletionTokens,
	})
	usage.CacheReadTokens, usage.CacheWriteTokens, usage.LongCacheWriteTokens = split.Read, split.Write, split.LongWrite
	reply.Usage = &usage
	reply.Receipt = core.Receipt{Model: c.Model, Tier: reply.Receipt.Tier, Time: now, Writes: rules.Scheme != promptcache.AnyPrefix}
	return wire.Response{Reply: reply, API: c.API, ID: fmt.Sprintf("%soffline%d", idPrefixes[c.API], m.calls.Add(1))}, nil
}

// replyTo chooses what the model says. Logged is nil, unless a logged step is being replayed.
func replyTo(p prompt.Prompt, logged *core.Reply) core.Reply {
	if logged == nil {
		if text, calls, ok := act(p); ok {
			return core.Reply{Text: text, ToolCalls: calls}
		}
		return core.Reply{Text: answer(p.Messages)}
	}
	reply := *logged
	if reply.Text == "" && len(reply.ToolCalls)+len(reply.Messages) == 0 {
		reply.Text = "Done."
	}
	return reply
}

// outputTokens returns those that a reply was billed, if it is from a log, and else our count.
func outputTokens(model string, reply core.Reply) int {
	if reply.Usage != nil {
		return reply.Usage.CompletionTokens
	}
	return reply.Count(model)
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
