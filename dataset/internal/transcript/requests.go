package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"contextbench/core"
	"contextbench/dataset/internal/records"
	"contextbench/internal/recording"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A request is a call that was logged as it was sent, and is not yet in a conversation.
type request struct {
	step
	run *run
	api prompt.API
	// session is what its headers say of its conversation, and parent the same without a subagent's id. Both may be empty.
	session, parent string
	// opening is the sum of the first turn, and calls have the ids of the last tool calls, latest first.
	opening uint64
	calls   []string
}

func (r *reader) stepOf(b Body, at time.Time) step {
	if b.history == 0 {
		b.history = r.extend(0, b.Messages...)
	}
	s := step{history: b.history, tools: r.keep(string(b.Tools)), envelope: r.keepJSON(b.Envelope()), time: at}
	if b.Reply != nil {
		s.reply = r.keepJSON(b.Reply)
	}
	return s
}

// addRequest adds a call that is yet to be chained. Its id may be empty.
func (r *reader) addRequest(id string, b Body, at time.Time) {
	const recent = 3 // turns with calls
	q := request{step: r.stepOf(b, at), run: r.run, api: b.API}
	q.session, q.parent = sessionOf(b.session)
	for i := len(b.Messages) - 1; i >= 0 && len(q.calls) < recent; i-- {
		if m := b.Messages[i]; m.Has(prompt.Call) {
			q.calls = append(q.calls, strings.Clone(m.ToolCalls()[0].ID))
		}
	}
	if i := slices.IndexFunc(b.Messages, func(m prompt.Message) bool { return !m.Instructs() }); i >= 0 {
		for _, part := range b.Messages[i].Parts {
			q.opening = 31*q.opening + part.Sum()
		}
	}
	q.id, q.format = id, r.format
	r.requests = append(r.requests, q)
}

// sessionOf returns the conversation that a request's headers name, and the one that started it if it is a subagent's.
// An agent's id alone names none: an application may send the same one in all its conversations.
func sessionOf(headers map[string]string) (session, parent string) {
	var agents string
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if strings.Contains(name, "agent") {
			agents += " " + headers[name]
		} else if headers[name] != "" {
			session += " " + headers[name]
		}
	}
	if session == "" || agents == "" {
		return session, ""
	}
	return session + agents, session
}

// chain puts each request in the session that its headers name, or else in the conversation of an earlier request that it
// begins with. Failing that, as where a proxy or the agent has rewritten the history, it goes with one that had the same
// first turn and one of its last tool calls.
func (r *reader) chain() {
	type end struct {
		api           prompt.API
		sum           uint64
		call, session string
	}
	if !slices.ContainsFunc(r.requests, func(q request) bool { return q.time.IsZero() }) {
		slices.SortStableFunc(r.requests, func(a, b request) int { return a.time.Compare(b.time) })
	}
	// Conversations can start alike. Each is continued once, and only the last of them again, as a branch.
	ends := map[end][]*Conversation{}
	for _, q := range r.requests {
		if q.session != "" {
			key := end{api: q.api, session: q.session}
			if ends[key] == nil {
				ends[key] = []*Conversation{r.begin(q.session, false)}
				ends[key][0].Origin.Parent = q.parent
			}
			ends[key][0].steps = append(ends[key][0].steps, q.step)
			continue
		}
		var key end
		for h := r.nodes[q.history].before; h != 0 && ends[key] == nil; h = r.nodes[h].before {
			key = end{api: q.api, sum: r.nodes[h].sum}
		}
		for i := 0; i < len(q.calls) && ends[key] == nil; i++ {
			key = end{api: q.api, sum: q.opening, call: q.calls[i]}
		}
		var c *Conversation
		if ends[key] == nil {
			c = r.begin(fmt.Sprint(r.nodes[q.history].sum), false)
		} else if c = ends[key][0]; len(ends[key]) > 1 {
			ends[key] = ends[key][1:]
		}
		c.steps = append(c.steps, q.step)
		own := end{api: q.api, sum: r.nodes[q.history].sum}
		if ends[own] = append(ends[own], c); len(q.calls) > 0 && q.calls[0] != "" {
			ends[end{api: q.api, sum: q.opening, call: q.calls[0]}] = []*Conversation{c}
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

// A recording is known by its header or, if that is damaged, by a call.
func isRecording(o object) bool {
	return o["format"].Exists() && recording.Is([]byte(encode(o))) || o["known"].Type == gjson.Number && o["prompt"].IsArray() && o["path"].Exists()
}

func (r *reader) readRecording(f File) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	// Calls share the messages that they repeat, so those need not be encoded again.
	type link struct {
		before history
		parts  *prompt.Part
	}
	stored := map[link]history{}
	for call, err := range recording.Read(text) {
		if errors.Is(err, recording.ErrDamaged) {
			r.Damaged++
			continue
		} else if err = cmp.Or(r.ctx.Err(), err); err != nil {
			return records.Position{File: f.Path}.Wrap(err)
		}
		b := Body{Request: call.Request, Headers: call.Headers, Reply: &call.Reply, session: call.Session}
		for _, m := range b.Messages {
			if len(m.Parts) == 0 {
				b.history = r.extend(b.history, m)
				continue
			}
			key := link{b.history, &m.Parts[0]}
			if b.history = stored[key]; b.history == 0 {
				b.history = r.extend(key.before, m)
				stored[key] = b.history
			}
		}
		switch r.run = r.newRun().add(call, call.Request.Model, r.nodes[b.history].sum); {
		case call.Replayable():
			r.addRequest("", b, call.Time)
		case wire.OfPath(call.Path) == "":
			r.skip(otherPaths, call.Reply, call.Time)
		case call.Incomplete && call.Error == "":
			r.skip("calls whose prompt was partly on a damaged or missing line", call.Reply, call.Time)
		default:
			r.skip(failed, call.Reply, call.Time)
		}
	}
	return nil
}

const failed = "failed calls"
