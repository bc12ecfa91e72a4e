package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"contextbench/core"
	"contextbench/internal/recording"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A request is a call that was logged as it was sent, with no word of its conversation.
type request struct {
	step
	run *run
	api prompt.API
	// opening is the sum of the first turn, and calls have the ids of the last tool calls, latest first.
	opening uint64
	calls   []string
}

func (r *reader) stepOf(b Body, at time.Time) step {
	s := step{history: r.extend(0, b.Messages...), tools: r.keep(string(b.Tools)), envelope: r.keepJSON(b.Envelope()), time: at}
	if b.Reply != nil {
		s.reply = r.keepJSON(b.Reply)
	}
	return s
}

// addRequest adds a call that is yet to be chained. Its id may be empty.
func (r *reader) addRequest(id string, b Body, at time.Time) {
	const recent = 3 // turns with calls
	q := request{step: r.stepOf(b, at), run: r.run, api: b.API}
	for _, m := range slices.Backward(b.Messages) {
		if len(q.calls) < recent && m.Has(prompt.Call) {
			q.calls = append(q.calls, strings.Clone(m.ToolCalls()[0].ID))
		}
	}
	if i := instructions(b.Messages); i < len(b.Messages) {
		for _, part := range b.Messages[i].Parts {
			q.opening = 31*q.opening + part.Sum()
		}
	}
	q.id = id
	r.requests = append(r.requests, q)
}

// chain puts each request in the conversation of an earlier one that it begins with. Failing that, as where a proxy or
// the agent has rewritten the history, it goes with one that had the same first turn and one of its last tool calls.
func (r *reader) chain() {
	type end struct {
		api  prompt.API
		sum  uint64
		call string
	}
	if !slices.ContainsFunc(r.requests, func(q request) bool { return q.time.IsZero() }) {
		slices.SortStableFunc(r.requests, func(a, b request) int { return a.time.Compare(b.time) })
	}
	// Conversations can start alike. Each is continued once, and only the last of them again, as a branch.
	ends := map[end][]*Conversation{}
	for _, q := range r.requests {
		var keys []end
		for _, h := range r.prefixes(r.nodes[q.history].before) {
			keys = append(keys, end{api: q.api, sum: r.nodes[h].sum})
		}
		for _, id := range q.calls {
			keys = append(keys, end{q.api, q.opening, id})
		}
		var c *Conversation
		if i := slices.IndexFunc(keys, func(key end) bool { return ends[key] != nil }); i < 0 {
			c = r.begin(fmt.Sprint(r.nodes[q.history].sum), false)
		} else if c = ends[keys[i]][0]; len(ends[keys[i]]) > 1 {
			ends[keys[i]] = ends[keys[i]][1:]
		}
		c.steps = append(c.steps, q.step)
		own := end{api: q.api, sum: r.nodes[q.history].sum}
		if ends[own] = append(ends[own], c); len(q.calls) > 0 && q.calls[0] != "" {
			ends[end{q.api, q.opening, q.calls[0]}] = []*Conversation{c}
		}
	}
}

// idIn returns the id of a record of f. In a folder, ids need be unique only within their file.
func (r *reader) idIn(f File, id string) string {
	if r.root == "" {
		return strings.Clone(id)
	}
	path, _ := filepath.Rel(r.root, f.Path) // it was found there
	return label(filepath.ToSlash(path)) + "/" + id
}

func (r *reader) readBodies(f File) error {
	damaged, whole := r.Damaged, r.newRun()
	err := r.each(f, func(line record) error {
		o := line.object
		for name, value := range o {
			if r.own != nil && r.own(name) && value.Type != gjson.Null {
				return ErrRecords
			}
		}
		if !isBody(o) && r.own != nil && o["messages"].Exists() {
			return ErrRecords
		}
		body, at := unwrap(o["body"]), timeOf(first(o, "timestamp", "time", "created_at"))
		sum, response := sumOf(o), unwrap(o["response"])
		if r.run = whole.add(sum); !at.IsZero() || o["id"].String() != "" || response.Get("id").Str != "" {
			r.run = r.newRun().add(sum)
		}
		if !isBody(o) || isWrapped(o) && !body.IsObject() {
			if o["model"].Exists() {
				r.skip("lines that name a model and hold no request of a known protocol", core.Reply{}, at)
			}
			return nil
		}
		var reply core.Reply
		if o["method"].Str == "WS" {
			if body.Get("previous_response_id").Str != "" || body.Get("generate").Raw == "false" || !body.Get("input").Exists() {
				r.skip("WebSocket frames that build on a history which only the provider holds", reply, at)
				return nil
			}
			sent, _ := sjson.Delete(body.Raw, "type") // the path is well-formed
			o["body"], o["headers"] = gjson.Parse(sent), gjson.Result{}
		}
		b, err := bodyOf(o)
		if errors.Is(err, errOtherPath) {
			r.skip(otherPaths, reply, at)
			return nil
		} else if err != nil {
			return err
		}
		if response.IsObject() {
			b.Reply = new(replyOf(response.Raw))
		}
		for _, name := range b.Unsent {
			if !slices.Contains([]string{"id", "response", "timestamp", "time", "created_at"}, name) {
				r.Unsent[strings.Clone(name)] = true
			}
		}
		r.addRequest(r.idIn(f, cmp.Or(strings.TrimSpace(o["id"].String()), line.Number())), b, at)
		return nil
	})
	if err == nil && r.own != nil && r.Damaged > damaged && len(r.Skipped) == 0 {
		return ErrRecords // a file that people write themselves, whose reader says how to mend the line
	}
	return err
}

const otherPaths = "calls to other paths, such as embeddings"

func isRecording(o object) bool { return o["format"].Exists() && recording.Is([]byte(encode(o))) }

func (r *reader) readRecording(f File) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	for call, err := range recording.Read(text) {
		if err = cmp.Or(r.ctx.Err(), err); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		switch r.run = r.newRun().add(call, sumOfPrompt(call.Request)); {
		case call.Replayable():
			r.addRequest("", Body{Request: call.Request, Headers: call.Headers, Reply: &call.Reply}, call.Time)
		case wire.OfPath(call.Path) == "":
			r.skip(otherPaths, call.Reply, call.Time)
		default:
			r.skip(failed, call.Reply, call.Time)
		}
	}
	return nil
}

const failed = "failed calls"
