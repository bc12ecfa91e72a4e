package transcript

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/core"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// OpenAI's batch has a request on each line. Anthropic's is one object with a list of them, or that list alone.
func isBatch(o object) bool {
	return o["custom_id"].Exists() && (o["body"].IsObject() || o["params"].IsObject()) || o["requests"].Get("0.params").IsObject()
}

func isBatchResult(o object) bool {
	return o["custom_id"].Exists() && (o["result"].Get("type").Exists() || o["response"].Get("status_code").Exists() || o["error"].IsObject())
}

// A batch is a file of requests.
type batch struct {
	path     string
	requests []*batchRequest
	byID     map[string]*batchRequest
}

type batchRequest struct {
	step
	// sum is equal for requests with the same id and body.
	sum        uint64
	replayable bool
	answer     batchAnswer
	// likeness says how like the batch's name is that of the file that gave the answer.
	likeness int
}

type batchAnswer struct {
	id    string // the provider's
	reply piece
}

func (r *reader) readBatch(f File) error {
	file := &batch{path: f.Path, byID: map[string]*batchRequest{}}
	r.batches = append(r.batches, file)
	add := func(o object) (err error) {
		var b Body
		if o["params"].IsObject() {
			b.Request, err = wire.DecodeRequest(prompt.Messages, []byte(o["params"].Raw))
		} else if b, err = bodyOf(o); errors.Is(err, errOtherPath) {
			err = nil
		}
		if err != nil {
			return err
		}
		id := strings.Clone(o["custom_id"].String())
		q := &batchRequest{sum: xxh3.HashStringSeed(first(o, "params", "body").Get("@ugly").Raw, xxh3.HashString(id)), replayable: b.API != ""}
		if q.replayable {
			q.step = r.stepOf(b, time.Time{})
			q.id = r.idIn(f, id)
		}
		file.requests, file.byID[id] = append(file.requests, q), q
		return nil
	}
	return r.each(f, func(line record) error {
		if isBatch(line.object) && !line.object["requests"].Exists() {
			return add(line.object)
		}
		for _, request := range line.object["requests"].Array() {
			if err := add(request.Map()); err != nil {
				return err
			}
		}
		return nil
	})
}

// endBatches makes a conversation of each request: a batch has no order, and no times. A request that several files have
// counts once, unless their results show that it was answered several times.
func (r *reader) endBatches() {
	folders := map[string][]*batch{}
	for _, b := range r.batches {
		folders[filepath.Dir(b.path)] = append(folders[filepath.Dir(b.path)], b)
	}
	for folder, batches := range folders {
		r.joinResults(folder, batches)
	}
	type call struct {
		sum uint64
		batchAnswer
	}
	holder := map[call]*batch{}
	for _, b := range r.batches {
		for _, q := range b.requests {
			if q.answer.reply != 0 { // so a copy of it that has no result is left out
				holder[call{sum: q.sum}] = b
			}
		}
	}
	for _, b := range r.batches {
		for _, q := range b.requests {
			key := call{q.sum, q.answer}
			if holder[key] = cmp.Or(holder[key], b); holder[key] != b {
				continue
			}
			if q.reply = q.answer.reply; q.replayable {
				r.begin(q.id, false).steps = []step{q.step}
			} else {
				r.skip(otherPaths, core.Reply{}, time.Time{})
			}
		}
	}
}

// joinResults gives requests their replies from the files beside them, which it reads once. Batches often use the same ids,
// so a file of results goes to the batch that has all its ids, and of several to the one whose name is most like its own.
func (r *reader) joinResults(folder string, batches []*batch) {
	withID := map[string][]*batch{}
	for _, b := range batches {
		for id := range b.byID {
			withID[id] = append(withID[id], b)
		}
	}
	entries, _ := os.ReadDir(folder) // a batch can be replayed without its results
	for _, entry := range entries {
		ids, answers := r.readResults(filepath.Join(folder, entry.Name()))
		if len(ids) == 0 {
			continue
		}
		var owners []*batch
		best := 0
		for _, b := range withID[ids[0]] {
			like := 1 + shared(filepath.Base(b.path), entry.Name())
			if like < best || slices.ContainsFunc(ids, func(id string) bool { return b.byID[id] == nil }) {
				continue
			}
			if like > best {
				owners, best = nil, like
			}
			owners = append(owners, b)
		}
		for i := 0; owners != nil && i < len(ids); i++ {
			q := owners[0].byID[ids[i]]
			switch {
			case answers[i].reply == 0 || best < q.likeness:
			case slices.ContainsFunc(owners, func(b *batch) bool { return b.byID[ids[i]].sum != q.sum }): // it may answer either
			case best > q.likeness:
				q.answer, q.likeness = answers[i], best
			case answers[i] != q.answer:
				q.answer = batchAnswer{}
			}
		}
	}
}

// readResults returns the custom ids in a file of results, and the answer to each. It returns nothing for any other file.
func (r *reader) readResults(path string) (ids []string, answers []batchAnswer) {
	_ = open(path, func(f File) error { // what cannot be read gives no results
		for line, err := range f.records() {
			if errors.Is(err, errDamaged) && (ids != nil || line.Line == 1) {
				continue
			} else if !isBatchResult(line.object) || r.ctx.Err() != nil {
				break
			}
			var answer batchAnswer
			for _, body := range []gjson.Result{line.object["response"].Get("body"), line.object["result"].Get("message")} {
				if reply := replyOf(body.Raw); reply.Usage != nil {
					reply.Receipt.Tier = "batch"
					answer = batchAnswer{strings.Clone(body.Get("id").Str), r.keepJSON(reply)}
				}
			}
			ids, answers = append(ids, strings.Clone(line.object["custom_id"].String())), append(answers, answer)
		}
		return nil
	})
	return ids, answers
}

// shared is the number of bytes that two names have in common at their starts and ends.
func shared(a, b string) (n int) {
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		n++
	}
	for i := 1; i <= min(len(a), len(b)) && a[len(a)-i] == b[len(b)-i]; i++ {
		n++
	}
	return n
}
