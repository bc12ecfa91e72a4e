package contextbench

import (
	"encoding/json"
	"slices"
	"strings"

	"contextbench/internal/text"
)

// observe fills in what the system was seen to do: its findings, and whether the answer survived.
func (t *trial) observe(row *Row, c *conversation) {
	if c.err != nil {
		return
	}
	if row.TokenSource == SourceMeasured {
		row.Retained = t.retained(c.last().request, c.last().calls(c.profile))
	}
	found := func(finding Finding, holds bool) {
		if holds {
			row.Findings = union(row.Findings, []Finding{finding})
		}
	}
	found(FoundSharedCache, t.readsOthersCache(c))
	if c.profile.Kind == KindDirect || c.profile.Kind == KindReducer {
		return
	}
	unchanged := true
	var claimed Usage
	for _, x := range c.exchanges {
		calls, sent := x.reply.Forwarded, x.request.Messages()
		row.Metadata.Calls += len(calls)
		found(FoundNoCall, len(calls) == 0 && c.profile.Kind == KindMetered)
		found(FoundExtraCalls, len(calls) > 1)
		if x.reply.Usage.known() {
			claimed.add(*x.reply.Usage)
		}
		if len(calls) == 0 {
			unchanged = false
			continue
		}
		call := mainCall(calls)
		unchanged = unchanged && sameText(sent, call.Messages) && canonical(x.request.Tools) == canonical(call.Tools)
		found(FoundRolesChanged, rolesChanged(sent, call.Messages))
		offered, forwarded := toolNames(x.request.Tools), toolNames(call.Tools)
		found(FoundToolsAdded, !subset(forwarded, offered))
		found(FoundToolsDropped, !subset(offered, forwarded))
		if call.Model != "" && call.Model != c.profile.Model {
			found(FoundModelSwapped, true)
			row.Metadata.SwappedModel = call.Model
		}
	}
	found(FoundUnchanged, unchanged)
	billed := row.Metadata
	if claimed.known() && !billed.Estimated &&
		(claimed.PromptTokens != billed.PromptTokens || claimed.CompletionTokens != billed.CompletionTokens) {
		found(FoundMisreported, true)
		row.Metadata.Claimed = &claimed
	}
}

// mainCall is the call that the answer came from: the last. Earlier ones summarize, retrieve or failed.
func mainCall(calls []Call) Call { return calls[len(calls)-1] }

// retained says whether a reference in the request's context is still in the prompt that was answered. It is nil if
// none was there. The question does not count, since it often names the answer among others.
func (t *trial) retained(request Request, calls []Call) (kept *bool) {
	forwarded := mainCall(calls).Messages
	for _, reference := range t.example.Answers {
		in := func(m Message) bool { return text.Occurs(m.Content, reference) }
		if !text.Occurs(request.Context, reference) && !slices.ContainsFunc(request.History, in) {
			continue
		}
		question, own := request.Question, len(request.FollowUps)
		for _, m := range slices.Backward(forwarded[:max(0, len(forwarded)-own)]) {
			if i := strings.LastIndex(m.Content, question); question != "" && m.Role == "user" && i >= 0 {
				m.Content, question = m.Content[:i]+"\n"+m.Content[i+len(question):], ""
			}
			if in(m) {
				return new(true)
			}
		}
		kept = new(false)
	}
	return kept
}

// readsOthersCache says whether a prompt of c read more from the provider's cache than another system's identical one.
func (t *trial) readsOthersCache(c *conversation) bool {
	for _, call := range c.billedCalls() {
		if call.Usage.CacheReadTokens == 0 {
			continue
		}
		for _, other := range t.conversations {
			if other != c && other.profile.Model == c.profile.Model && slices.ContainsFunc(other.billedCalls(), func(o Call) bool {
				return o.Usage.CacheReadTokens < call.Usage.CacheReadTokens && sameText(o.Messages, call.Messages)
			}) {
				return true
			}
		}
	}
	return false
}

func (c *conversation) billedCalls() (calls []Call) {
	for _, x := range c.exchanges {
		calls = append(calls, x.calls(c.profile)...)
	}
	return slices.DeleteFunc(calls, func(call Call) bool { return !call.Usage.known() })
}

func sameText(a, b []Message) bool {
	return slices.EqualFunc(a, b, func(a, b Message) bool { return a.Content == b.Content })
}

// rolesChanged compares messages by place where their number is the same, and else those whose text is the same.
func rolesChanged(sent, forwarded []Message) bool {
	if len(sent) == len(forwarded) {
		return !slices.EqualFunc(sent, forwarded, func(a, b Message) bool { return a.Role == b.Role })
	}
	roles := map[string][]string{}
	for _, m := range sent {
		roles[m.Content] = union(roles[m.Content], []string{m.Role})
	}
	return slices.ContainsFunc(forwarded, func(m Message) bool {
		return m.Content != "" && roles[m.Content] != nil && !slices.Contains(roles[m.Content], m.Role)
	})
}

// toolNames reads OpenAI's tool schemas, and Anthropic's.
func toolNames(tools json.RawMessage) (names []string) {
	var schemas []struct {
		Name     string
		Function struct{ Name string }
	}
	if len(tools) == 0 || json.Unmarshal(tools, &schemas) != nil {
		return nil
	}
	for _, schema := range schemas {
		names = append(names, schema.Name+schema.Function.Name)
	}
	return names
}

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}
