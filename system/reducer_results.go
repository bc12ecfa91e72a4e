package system

import (
	"context"
	"slices"
	"sort"
	"strings"
	"sync"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/inflight"
	"contextbench/internal/memo"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// A resultEdit changes tool results, and nothing else.
type resultEdit struct {
	// change returns what to make of a result's text. Its call is zero if the history lacks it.
	change func(ctx context.Context, text string, call prompt.Part) (string, error)
	// oldest, if set, limits the change to so many of n results.
	oldest func(n int) int
	// withFiles is set if a result's images and files go with its text.
	withFiles bool
}

const (
	masked = "[This old result was removed. Call the tool again if you need it.]"
	cut    = "\n[...]\n"
)

// mask keeps at least the last k results. It masks k more only once 2k are whole, since each batch breaks the cache.
func mask(k int) *resultEdit {
	return &resultEdit{
		withFiles: true,
		oldest:    func(n int) int { return max((n-k)/k*k, 0) },
		change: func(_ context.Context, text string, _ prompt.Part) (string, error) {
			if text == "" {
				return text, nil
			}
			return masked, nil
		},
	}
}

// capEach keeps limit tokens of each result, half from each end. With a tool, it changes only that one's results.
func capEach(limit int, tool string, encoding *tokens.Encoding) *resultEdit {
	capped := &memo.Cache[string]{Limit: 8 << 20}
	return &resultEdit{change: func(_ context.Context, text string, call prompt.Part) (string, error) {
		if tool != "" && !strings.EqualFold(tool, call.Name()) || len(text) <= limit || encoding.CountOnce(text) <= limit {
			return text, nil
		}
		return capped.Get(text, min(len(text), 8*limit), func(text string) string {
			room := max(limit-encoding.Count(cut), 0)
			head := encoding.Head(text, room-room/2)
			return head + cut + encoding.Tail(text[len(head):], room/2)
		}), nil
	}}
}

// editedResults is what a resultEdit remembers of a conversation, so that it works only on new messages.
type editedResults struct {
	mu sync.Mutex
	editedList
	before  []int // the number of results before each message, and then that of all
	changed int   // how many of the oldest results were to be changed
	calls   map[string]prompt.Part
}

// apply changes each tool result of request, the context included if it is sent as one.
func (e *resultEdit) apply(ctx context.Context, request core.Request) (_ core.Request, err error) {
	s, messages := inflight.Value[editedResults](ctx, e), turnsOf(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == nil {
		s.calls, s.before = map[string]prompt.Part{}, []int{0}
	}
	same := history.SharedMessages(s.in, messages)
	s.before = s.before[:same+1]
	for _, m := range messages[same:] {
		n := s.before[len(s.before)-1]
		for _, part := range m.Parts {
			if part.Kind() == prompt.Result {
				n++
			}
		}
		s.before = append(s.before, n)
	}
	asResult := request.ContextAs == core.AsTool && request.Context != "" && (request.Question != "" || len(request.History) > 0)
	changed := s.before[len(messages)]
	if asResult {
		changed++
	}
	if e.oldest != nil {
		changed = e.oldest(changed)
	}
	if asResult && s.before[len(request.History)] < changed { // it lies between the history and the follow-ups
		if request.Context, err = e.change(ctx, request.Context, prompt.Part{}); err != nil {
			return request, err
		}
		changed--
	}
	if e.oldest != nil && changed != s.changed {
		same = min(same, sort.SearchInts(s.before, min(changed, s.changed)+1)-1)
	}
	s.changed = changed
	messages, err = s.update(messages, same, func(at int, m core.Message) (core.Message, error) {
		parts, i := m.Parts, s.before[at]
		for j, part := range parts {
			if part.Kind() == prompt.Call {
				s.calls[part.ID()] = part
			}
			if part.Kind() != prompt.Result || i >= changed {
				continue
			}
			if e.withFiles {
				part = part.FilesAsText(elided)
			}
			text, err := e.change(ctx, part.Text(), s.calls[part.ID()])
			if i++; err != nil {
				return m, err
			} else if text != part.Text() {
				m.Parts = slices.Clone(m.Parts)
				m.Parts[j] = part.WithText(text)
			}
		}
		return m, nil
	})
	return withTurns(request, messages), err
}

// An editedList is a list of messages with what was made of each.
type editedList struct{ in, out []core.Message }

// update returns in with each message edited. The first same are known to come out as they did the last time. Lists that
// it returned earlier stay as they are.
func (l *editedList) update(in []core.Message, same int, edit func(at int, m core.Message) (core.Message, error)) ([]core.Message, error) {
	if same < len(l.out) {
		l.out = append(make([]core.Message, 0, len(in)+64), l.out[:same]...)
	}
	for at := same; at < len(in); at++ {
		m, err := edit(at, in[at])
		if err != nil {
			l.in = in[:at]
			return in, err
		}
		l.out = append(l.out, m)
	}
	l.in = in
	return slices.Clip(l.out), nil
}

// turnsOf returns a request's history and then its follow-ups.
func turnsOf(request core.Request) []core.Message {
	if len(request.FollowUps) == 0 {
		return request.History
	}
	return slices.Concat(request.History, request.FollowUps)
}

// withTurns puts back an edited list from [turnsOf].
func withTurns(request core.Request, messages []core.Message) core.Request {
	split := len(request.History)
	request.History, request.FollowUps = messages[:split:split], messages[split:]
	return request
}
