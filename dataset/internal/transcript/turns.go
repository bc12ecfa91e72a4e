package transcript

import (
	"slices"

	"github.com/segmentio/encoding/json"

	"contextbench/core"
	"contextbench/prompt"
)

// A turn is one entry of an agent's history, in no protocol yet. It also stands for the history that ends with it, and
// nil stands for the empty history. Turns never change, so branches share their start.
type turn struct {
	id string // the log's own, if later entries refer to it
	// A turn with the role "assistant" may make calls. A turn of any role may hold results, of its own calls or earlier ones.
	role string
	content
	calls   []core.ToolCall
	results []toolResult

	before *turn
	// built is the history in the protocol and under the system prompt of builtFor, once a call has been made on it.
	built    history
	builtFor frame
}

type content struct {
	text   string
	images []string // as data URLs
}

type toolResult struct {
	call string
	content
}

// A frame is what a history is sent in.
type frame struct {
	api    prompt.API
	system string
}

func userSays(text string) turn { return turn{role: "user", content: content{text: text}} }

// add returns the history t followed by turns.
func (t *turn) add(turns ...turn) *turn {
	for _, next := range turns {
		next.before, next.builtFor = t, frame{}
		t = &next
	}
	return t
}

// cut splits the history before its last turn with the id. If there is none, the rest is empty.
func (t *turn) cut(id string) (start *turn, rest []turn) {
	for at := t; at != nil && id != ""; at = at.before {
		if at.id == id {
			return at.before, t.after(at.before)
		}
	}
	return t, nil
}

// after lists the turns that follow start.
func (t *turn) after(start *turn) (turns []turn) {
	for ; t != start; t = t.before {
		turns = append(turns, *t)
	}
	slices.Reverse(turns)
	return turns
}

// edit returns the history in which the last turn with each id has been changed. It copies no more of it than it must.
func (t *turn) edit(changes ...change) *turn {
	byID := map[string][]change{}
	for _, c := range changes {
		if c.id != "" {
			byID[c.id] = append(byID[c.id], c)
		}
	}
	var walked []turn // latest first
	start, copied := t, 0
	for at := t; at != nil && len(byID) > 0; at = at.before {
		walked = append(walked, *at)
		for _, c := range byID[at.id] {
			c.apply(&walked[len(walked)-1])
			start, copied = at.before, len(walked)
		}
		delete(byID, at.id)
	}
	slices.Reverse(walked[:copied])
	return start.add(walked[:copied]...)
}

type change struct {
	id    string
	apply func(*turn)
}

// build stores the history that ends with last. It converts only the turns since the previous call.
func (l *Log) build(last *turn, in frame) (history, error) {
	start := last
	for start != nil && start.builtFor != in {
		start = start.before
	}
	var h history
	w := chatWriter{api: in.api}
	if start != nil {
		h = start.built
	} else if in.system != "" {
		w.messages = append(w.messages, prompt.NewMessage("system", in.system))
	}
	for _, t := range last.after(start) {
		w.write(t)
	}
	w.answer()
	if n := len(w.messages); n == 0 && h == 0 || n > 0 && (w.messages[n-1].Role == "assistant" || w.messages[n-1].Instructs()) {
		w.messages = append(w.messages, prompt.NewMessage("user", lostTurn))
	}
	sent, err := prompt.Prompt{Messages: w.messages}.In(in.api)
	if err != nil {
		return 0, err
	}
	if h = l.extend(h, sent.Messages...); last != nil {
		last.built, last.builtFor = h, in
	}
	return h, nil
}

// A chatWriter writes turns as messages of chat completions, with exactly one result for each call.
type chatWriter struct {
	api      prompt.API // that the messages will be converted to
	messages []prompt.Message
	// calls are those of the latest reply, and results has what is known of their results so far.
	calls   []core.ToolCall
	results map[string]content
}

func (w *chatWriter) write(t turn) {
	if t.role == "assistant" && (t.text != "" || len(t.calls) > 0) {
		w.answer()
		w.messages, w.calls, w.results = append(w.messages, prompt.NewReply(t.text, t.calls...)), t.calls, map[string]content{}
		for _, call := range t.calls {
			w.results[call.ID] = content{text: lostResult}
		}
	}
	var said []content
	for _, r := range t.results {
		if _, called := w.results[r.call]; called {
			w.results[r.call] = r.content
		} else { // a provider refuses a result without its call
			said = append(said, r.content)
		}
	}
	if t.role != "assistant" {
		said = append(said, t.content)
	}
	for _, c := range said {
		if c.text != "" || len(c.images) > 0 {
			w.answer()
			w.messages = append(w.messages, c.message(""))
		}
	}
}

// answer writes the results of the latest calls.
func (w *chatWriter) answer() {
	var images []string
	for _, call := range w.calls {
		c := w.results[call.ID]
		if w.api == prompt.Chat { // only the user can send images there
			images, c.images = append(images, c.images...), nil
		}
		w.messages = append(w.messages, c.message(call.ID))
	}
	if w.calls, w.results = nil, nil; images != nil {
		w.messages = append(w.messages, content{images: images}.message(""))
	}
}

// message returns c as the result of a call, or as the user's if call is empty.
func (c content) message(call string) prompt.Message {
	switch {
	case c.images == nil && call == "":
		return prompt.NewMessage("user", c.text)
	case c.images == nil:
		return prompt.NewResult(call, c.text)
	}
	type members = map[string]any
	var parts []members
	if c.text != "" {
		parts = append(parts, members{"type": "text", "text": c.text})
	}
	for _, url := range c.images {
		parts = append(parts, members{"type": "image_url", "image_url": members{"url": url}})
	}
	message := members{"role": "user", "content": parts}
	if call != "" {
		message["role"], message["tool_call_id"] = "tool", call
	}
	text, _ := json.Marshal(message)          // it holds only texts
	m, _ := prompt.ParseMessage(string(text)) // it is well-formed
	return m
}

// write adds a line of text.
func (c *content) write(text string) {
	if c.text != "" && text != "" {
		c.text += "\n"
	}
	c.text += text
}
