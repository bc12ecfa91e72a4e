package transcript

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/prompt"
)

// Recent versions of Claude Code also log each request: its system prompt and tools, its parameters, its cache marks,
// and the SHA-256 of each message. They write out a message only if it differs from what the other lines hold.

// claudeRequests is what a file has told of its requests so far.
type claudeRequests struct {
	requests map[uint64]*claudeRequest // by id
	shapes   map[uint64]piece          // the system prompt and tools, by their hash
	fronts   map[[2]uint64]front       // by the shape and the marks in it
	messages map[uint64]piece          // by their hash; 0 until one that a request names is found

	// replied and said are the turns that such a message may be.
	replied []*claudeCall
	said    [][]piece
}

// A front is a system prompt, as a message, and tools. Both have their cache marks.
type front struct{ system, tools piece }

// A claudeRequest has the first messages of an earlier request, followed by its own.
type claudeRequest struct {
	front
	envelope piece
	time     int64
	base     *claudeRequest
	keep     int
	hashes   []uint64
	marks    []messageMark

	tail []piece // as many of hashes as were found
	// history has no marks in its turns, and length of those are known. whole is set if that is all of them.
	history history
	length  int
	whole   bool
	built   bool
}

// A messageMark is a cache mark on a part of a message.
type messageMark struct {
	message, part int
	mark          prompt.Mark
}

func (p *claudeParser) addRequestLine(kind string, e *claudeEntry) {
	if !strings.HasPrefix(kind, "api-request") {
		return
	}
	if p.requests == nil {
		p.requests, p.shapes, p.fronts, p.messages = map[uint64]*claudeRequest{}, map[uint64]piece{}, map[[2]uint64]front{}, map[uint64]piece{}
	}
	switch shape := hashOf(view(e.ShapeHash)); kind {
	case "api-request-shape":
		p.shapes[shape] = p.keep(view(e.Shape).Raw)
	case "api-request-blob":
		if message := view(e.Message); isMessage(message) {
			p.messages[hashOf(view(e.Hash))] = p.keep(message.Raw)
		}
	case "api-request":
		q := &claudeRequest{
			envelope: p.keepJSON(envelopeOf(view(e.Params))), time: nanoseconds(timeOf(view(e.Timestamp))),
			base: p.requests[hashOf(view(e.Base))], keep: max(int(view(e.Keep).Int()), 0),
		}
		for _, hash := range view(e.Tail).Array() {
			q.hashes = append(q.hashes, hashOf(hash))
			p.messages[hashOf(hash)] += 0
		}
		var inFront []gjson.Result
		for _, control := range view(e.CacheControl).Array() {
			path, mark := control.Get("path"), prompt.ShortMark
			if path.Get("0").Str != "messages" {
				inFront = append(inFront, control)
				continue
			}
			if control.Get("value.ttl").Str == "1h" {
				mark = prompt.LongMark
			}
			q.marks = append(q.marks, messageMark{int(path.Get("1").Int()), int(path.Get("3").Int()), mark})
		}
		if id := hashOf(view(e.ID)); id != 0 {
			q.front, p.requests[id] = p.front(shape, inFront), q
		}
	}
}

func isMessage(message gjson.Result) bool {
	content := message.Get("content")
	return message.Get("role").Str != "" && (content.Type == gjson.String ||
		content.IsArray() && !slices.ContainsFunc(content.Array(), func(block gjson.Result) bool { return !block.IsObject() }))
}

// envelopeOf takes apart the parameters of Anthropic's SDK, which sends betas as a header.
func envelopeOf(params gjson.Result) core.Envelope {
	members := params.Map()
	envelope := core.Envelope{API: prompt.Messages, Model: members["model"].Str}
	var betas []string
	for _, beta := range members["betas"].Array() {
		betas = append(betas, beta.Str)
	}
	if betas != nil {
		envelope.Headers = map[string]string{"anthropic-beta": strings.Join(betas, ",")}
	}
	for _, name := range []string{"model", "betas", "stream"} {
		delete(members, name)
	}
	envelope.Params = json.RawMessage(encode(members))
	return envelope
}

// front returns a shape with cache marks. It is zero if the log lacks the shape.
func (p *claudeParser) front(shape uint64, controls []gjson.Result) front {
	key := [2]uint64{shape}
	for _, control := range controls {
		key[1] = xxh3.HashStringSeed(control.Raw, key[1])
	}
	if p.fronts[key].system != 0 {
		return p.fronts[key]
	}
	text := p.text(p.shapes[shape])
	for _, control := range controls {
		path := gjson.Escape(control.Get("path.0").Str) + "." + strconv.FormatInt(control.Get("path.1").Int(), 10)
		if mark := control.Get("value"); gjson.Get(text, path).IsObject() && mark.IsObject() {
			text, _ = sjson.SetRaw(text, path+".cache_control", mark.Raw) // the path exists
		}
	}
	var made front
	if system := `{"role":"system","content":` + gjson.Get(text, "system").Raw + "}"; isMessage(gjson.Parse(system)) {
		made.system = p.keep(system)
	}
	if tools := gjson.Get(text, "tools"); tools.IsArray() && tools.Get("0").Exists() {
		made.tools = p.keep(tools.Raw)
	}
	p.fronts[key] = made
	return made
}

// noteSaid adds a line to the user's turn in a thread.
func (p *claudeParser) noteSaid(t *thread, said piece) {
	if t.saying == 0 {
		p.said = append(p.said, nil)
		t.saying = len(p.said)
	}
	p.said[t.saying-1] = append(p.said[t.saying-1], said)
}

// noteReply ends the user's turn in a thread.
func (p *claudeParser) noteReply(t *thread, call *claudeCall) {
	p.replied = append(p.replied, call)
	t.saying = 0
}

// resolveRequests finds the messages that were not written out among the turns of the file.
func (p *claudeParser) resolveRequests() {
	if len(p.requests) == 0 {
		return
	}
	try := func(role string, blocks []string) bool {
		if len(blocks) == 0 {
			return false
		}
		for i := range blocks {
			blocks[i] = asBlock(blocks[i])
		}
		message := `{"content":[` + strings.Join(blocks, ",") + `],"role":"` + role + `"}`
		sorted, err := jsontext.AppendFormat(nil, []byte(message), hashedForm...)
		if err != nil {
			return false
		}
		sum := sha256.Sum256(sorted)
		hash := xxh3.HashString(hex.EncodeToString(sum[:]))
		found, wanted := p.messages[hash]
		if wanted && found == 0 {
			p.messages[hash] = p.keep(message)
		}
		return wanted
	}
	for _, call := range p.replied {
		try("assistant", p.blocks(call.blocks...))
	}
	for _, lines := range p.said {
		all := p.blocks(lines...)
		// A turn is cut in two where a system message came between, and loses lines where the user went back.
		if !try("user", all) && len(all) > 1 {
			results := max(slices.IndexFunc(all, func(block string) bool { return gjson.Get(block, "type").Str != "tool_result" }), 0)
			try("user", all[:results])
			try("user", all[results:])
			try("user", p.blocks(lines[len(lines)-1]))
		}
	}
	for _, q := range p.requests {
		for _, hash := range q.hashes {
			if p.messages[hash] == 0 {
				break
			}
			q.tail = append(q.tail, p.messages[hash])
		}
	}
}

// asBlock makes a block of text of a JSON string, and leaves a block as it is.
func asBlock(raw string) string {
	if raw[0] == '"' {
		return `{"type":"text","text":` + raw + "}"
	}
	return raw
}

// hashedForm is JSON as Claude Code hashes it: with no spaces, and with the members of objects in order.
var hashedForm = []jsontext.Options{
	jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
}

// buildRequest works out the history of q, as far as its messages are known.
func (l *Log) buildRequest(q *claudeRequest) {
	if q.built || q.system == 0 {
		return
	}
	q.built, q.history = true, l.extendWith(0, q.system)
	if q.keep > 0 && q.base != nil {
		l.buildRequest(q.base)
		q.length = min(q.keep, q.base.length)
		if kept := l.prefix(q.base.history, 1+q.length); q.base.system == q.system {
			q.history = kept
		} else if q.length > 0 {
			for _, h := range l.prefixes(kept)[1:] {
				q.history = l.extendWith(q.history, l.nodes[h].message)
			}
		}
	}
	if q.length == q.keep {
		for _, message := range q.tail {
			q.history = l.extendWith(q.history, message)
		}
		q.length += len(q.tail)
		q.whole = len(q.tail) == len(q.hashes) && q.length > 0
	}
}

// exactStep returns the step of a request that is known whole. The usual mark, at the very end, is kept beside the
// messages, so that the next step shares them all.
func (l *Log) exactStep(q *claudeRequest) step {
	s := step{history: q.history, tools: q.tools, envelope: q.envelope, exact: true, described: true}
	if len(q.marks) == 1 && q.marks[0].message == q.length-1 {
		s.mark = q.marks[0].mark
		return s
	}
	from := q.length
	for _, m := range q.marks {
		from = min(from, max(m.message, 0))
	}
	s.history = l.prefix(q.history, 1+from)
	for i, h := range l.prefixes(q.history)[1+from:] {
		n := l.nodes[h]
		message := l.message(n.message)
		message.Parts = slices.Clone(message.Parts)
		for _, m := range q.marks {
			if m.message == from+i && m.part >= 0 && m.part < len(message.Parts) {
				message.Parts[m.part] = message.Parts[m.part].WithMark(m.mark)
			}
		}
		s.history = l.addNode(s.history, l.keepMessage(message), n.sum)
	}
	return s
}
