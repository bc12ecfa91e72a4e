package runner

import (
	"cmp"
	"slices"
	"strings"

	"contextbench/core"

	"contextbench/internal/lists"
	"contextbench/internal/taken"
	"contextbench/prompt"
)

const (
	maxQuoteBytes = 4000 // of a question, a reference or an extracted answer
	maxLost       = 10   // values of one transcript and system
)

// info describes the example for reports.
func (t *trial) info() core.ExampleInfo {
	e := t.example
	info := core.ExampleInfo{
		Dataset: e.Dataset, ID: t.id, Position: t.position, Digest: t.digest.String(), Depth: e.Depth, Gated: e.Gated,
	}
	if e.Gated {
		return info
	}
	question := e.Question
	for _, m := range slices.Backward(e.Messages) {
		if question != "" || t.step > 0 && m.Role == "assistant" { // an earlier step has what was asked before
			break
		}
		if m.Role == "user" {
			m.Parts = slices.DeleteFunc(slices.Clone(m.Parts), func(p prompt.Part) bool { return p.Kind() == prompt.Result })
			question = m.Text()
		}
	}
	info.Question = abridge(strings.Join(append([]string{cmp.Or(question, e.Context)}, e.Turns...), "\n\n"))
	if e.CorrectLetter != "" {
		info.References = []string{e.CorrectLetter}
	}
	for _, answer := range e.Answers {
		info.References = lists.Union(info.References, []string{abridge(answer)})
	}
	return info
}

// abridge returns a copy of text without the middle of a long one.
func abridge(text string) string {
	if len(text) <= maxQuoteBytes {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:maxQuoteBytes/2]+" […] "+text[len(text)-maxQuoteBytes/2:], "")
}

// A story is what the choice of texts remembers of a conversation.
type story struct {
	bills core.Bills
	// broke has the systems whose cache has broken: true once it did so where the baseline's held.
	broke map[string]bool
	// previous has each system's last exchange of the step before.
	previous map[string]*exchange
}

// exhibit offers the requests of t that explain most: its last, and those at which a system's cache first broke.
// Final says that t ends its conversation.
func (s *story) exhibit(t *trial, rows []core.Row, final bool, to *exhibits) {
	if t.example.Gated {
		return
	}
	offer := func(e exhibit) {
		if slices.ContainsFunc(t.dialogues, func(d *dialogue) bool { return d.shown(e.request) >= 0 }) {
			to.offer(e, func() []core.Transcript { return s.transcripts(t, e.request) })
		}
	}
	last := exhibit{queue: queue{t.dataset, forNothing}, position: t.position, request: lastRequest}
	if t.step > 0 {
		last.conversation = t.group
	}
	base := slices.IndexFunc(rows, func(row core.Row) bool { return row.System == t.baseline.profile.Name })
	for request, systems := range s.firstBreaks(rows, base) {
		broken := last
		broken.reason, broken.request, broken.weight = forBreak, request, float64(systems)
		offer(broken)
	}
	loss, dropped := 0.0, 0.0
	for i := range rows {
		row := &rows[i]
		if score, ok := row.Score(""); ok && base >= 0 && row.TokenSource == core.SourceMeasured {
			best, _ := rows[base].Score("")
			loss = max(loss, best-score)
		}
		if row.Retained != nil && !*row.Retained {
			dropped++
		}
	}
	switch {
	case loss > 0:
		last.reason, last.weight = forLoss, loss+dropped*1e-6 // of equal losses, first those with a cause to show
	case dropped > 0:
		last.reason, last.weight = forRemoval, dropped
	case final:
		last.weight = 1 // it holds the earlier steps
	}
	offer(last)
	if t.step > 0 {
		s.previous = map[string]*exchange{}
		for _, d := range t.dialogues {
			if len(d.exchanges) > 0 {
				s.previous[d.profile.Name] = d.last()
			}
		}
	}
}

// firstBreaks counts for each request the systems whose cache broke there for the first time, or for the first time
// while the baseline's held.
func (s *story) firstBreaks(rows []core.Row, base int) map[int]int {
	if !slices.ContainsFunc(rows, func(row core.Row) bool { return row.Step > 0 || row.Metadata.Requests > 1 }) {
		return nil
	}
	if s.broke == nil {
		s.broke = map[string]bool{}
	}
	each, firsts := make([]*core.Row, len(rows)), map[int]int{}
	for i := range rows {
		each[i] = &rows[i]
	}
	bills := s.bills.Next(each)
	for i, row := range each {
		for request, bill := range bills[i] {
			own := base < 0 || request >= len(bills[base]) || !bills[base][request].Broke
			if ownBefore, before := s.broke[row.System]; bill.Broke && (!before || own && !ownBefore) {
				s.broke[row.System] = own
				firsts[request]++
			}
		}
	}
	return firsts
}

// shown returns the index of a request of d, or -1 unless its forwarded prompt was seen.
func (d *dialogue) shown(request int) int {
	if request == lastRequest {
		request = len(d.exchanges) - 1
	}
	if !d.ended || request < 0 || request >= len(d.exchanges) || mainCall(d.exchanges[request].reply.Forwarded) < 0 {
		return -1
	}
	return request
}

// transcripts has one request of t, for the systems whose forwarded prompt was seen.
func (s *story) transcripts(t *trial, request int) []core.Transcript {
	var all core.ExampleInfo
	for _, d := range t.dialogues {
		at := d.shown(request)
		if at < 0 {
			continue
		}
		x, previous := d.exchanges[at], s.previous[d.profile.Name]
		chain, _ := chainOf(x.reply.Forwarded)
		sent, forwarded := turnsOf(x.sent), turnsOf(chain.main.Prompt())
		referBack(sent, forwarded)
		if at > 0 {
			previous = d.exchanges[at-1]
		}
		if i := previous.divergence(chain.first.Prompt()); i >= 0 && i < len(forwarded) {
			forwarded[i].Diverges = true
		}
		one := core.Transcript{Sent: sent, Forwarded: map[string][]core.Turn{d.profile.Name: forwarded}}
		if len(d.exchanges) > 1 {
			one.Request = at + 1
		}
		if action := t.action(); action != nil && at == len(d.exchanges)-1 {
			lost, _ := taken.Lost(action.Text, action.ToolCalls, x.sent, chain.main.Prompt())
			for _, value := range lost[:min(len(lost), maxLost)] {
				one.Lost = map[string][]string{d.profile.Name: append(one.Lost[d.profile.Name], abridge(strings.TrimSpace(value)))}
			}
		}
		all.AddTranscript(one)
	}
	return all.Transcripts
}

// divergence is the first turn of next that departs from what x forwarded, or -1 if next only adds to that or x is nil.
func (x *exchange) divergence(next prompt.Prompt) int {
	if x == nil || next.Chained() {
		return -1
	}
	chain, _ := chainOf(x.reply.Forwarded)
	before := sums(chain.first.Prompt())
	switch same := shared(before, sums(next)); {
	case same == len(before) || len(chain.first.Messages) == 0:
		return -1
	case next.Schemas() == "":
		return max(same-1, 0)
	default:
		return same
	}
}
