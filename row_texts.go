package contextbench

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"contextbench/prompt"
)

// Bounds on the text that a result keeps.
const (
	maxExhibits     = 40
	maxExhibitBytes = 6 << 20 // over all exhibits
	maxQuoteBytes   = 4000    // of a question, a reference or an extracted answer
)

// info describes the example for reports.
func (t *trial) info() ExampleInfo {
	e := t.example
	info := ExampleInfo{
		Dataset: e.Dataset, ID: t.id, Position: t.position, Digest: t.digest.String(), Depth: e.Depth, Gated: e.Gated,
	}
	if e.Gated {
		return info
	}
	question := e.Question
	for _, m := range slices.Backward(e.Messages) {
		if question == "" && m.Role == "user" {
			question = m.Text()
		}
	}
	info.Question = abridge(strings.Join(append([]string{cmp.Or(question, e.Context)}, e.Turns...), "\n\n"))
	if e.CorrectLetter != "" {
		info.References = []string{e.CorrectLetter}
	}
	for _, answer := range e.Answers {
		info.References = union(info.References, []string{abridge(answer)})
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

// exhibits keeps the full texts of the most telling examples. Which those are does not depend on the order of offers.
type exhibits struct {
	mu      sync.Mutex
	kept    []exhibit // best first
	bytes   int
	evicted *exhibit // the best that did not fit; none worse may take its place
}

type exhibit struct {
	loss      float64 // the most that a system lost against the baseline
	dropped   int     // how many systems removed the answer
	position  int
	context   string
	forwarded map[string]string
	bytes     int
}

func (a exhibit) compare(b exhibit) int {
	return cmp.Or(cmp.Compare(b.loss, a.loss), cmp.Compare(b.dropped, a.dropped), cmp.Compare(a.position, b.position))
}

func (x *exhibits) offer(t *trial, rows []Row) {
	if t.example.Gated {
		return
	}
	candidate := exhibit{position: t.position}
	base := slices.IndexFunc(rows, func(row Row) bool { return row.System == t.baseline.profile.Name })
	for _, row := range rows {
		if score, ok := row.Score(""); ok && base >= 0 && row.TokenSource == SourceMeasured {
			best, _ := rows[base].Score("")
			candidate.loss = max(candidate.loss, best-score)
		}
		if row.Retained != nil && !*row.Retained {
			candidate.dropped++
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.evicted != nil && candidate.compare(*x.evicted) > 0 {
		return
	}
	if candidate.fill(t); candidate.forwarded == nil || candidate.bytes > maxExhibitBytes {
		return
	}
	at, _ := slices.BinarySearchFunc(x.kept, candidate, exhibit.compare)
	x.kept, x.bytes = slices.Insert(x.kept, at, candidate), x.bytes+candidate.bytes
	for last := len(x.kept) - 1; last >= maxExhibits || x.bytes > maxExhibitBytes; last-- {
		worst := x.kept[last]
		x.kept, x.bytes = slices.Delete(x.kept, last, last+1), x.bytes-worst.bytes
		x.evicted = &exhibit{loss: worst.loss, dropped: worst.dropped, position: worst.position}
	}
}

// fill takes the texts of the systems whose forwarded prompt was seen.
func (a *exhibit) fill(t *trial) {
	for _, c := range t.dialogues {
		if !c.ended || c.err != nil || mainCall(c.last().reply.Forwarded) < 0 {
			continue
		}
		if a.forwarded == nil {
			a.context, a.forwarded = transcript(c.last().sent), map[string]string{}
			a.bytes = len(a.context)
		}
		calls := c.last().reply.Forwarded
		a.forwarded[c.profile.Name] = transcript(calls[mainCall(calls)].Prompt())
		a.bytes += len(a.forwarded[c.profile.Name])
	}
}

// transcript is the text of a prompt, a paragraph for each part.
func transcript(p prompt.Prompt) string {
	parts := []string{p.Schemas()}
	for _, part := range p.Parts() {
		if part.Kind() == prompt.Call {
			parts = append(parts, FunctionCall{Name: part.Name(), Arguments: part.Text()}.String())
		} else {
			parts = append(parts, part.Text())
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// attach gives the kept texts to their examples, which are ordered by position.
func (x *exhibits) attach(examples []ExampleInfo) {
	for _, kept := range x.kept {
		byPosition := func(e ExampleInfo, position int) int { return cmp.Compare(e.Position, position) }
		if i, found := slices.BinarySearchFunc(examples, kept.position, byPosition); found {
			examples[i].Context, examples[i].Forwarded = kept.context, kept.forwarded
		}
	}
}
