package transcript

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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

// readBatch makes a conversation of each request: a batch has no order, and no times.
func (r *reader) readBatch(f File) error {
	added := map[string]*step{}
	add := func(o object) error {
		var b Body
		var err error
		if id := o["custom_id"].String(); o["params"].IsObject() {
			b.Request, err = wire.DecodeRequest(prompt.Messages, []byte(o["params"].Raw))
		} else if b, err = bodyOf(o); errors.Is(err, errOtherPath) {
			r.skip(otherPaths, core.Reply{}, time.Time{})
			added[strings.Clone(id)] = nil
			return nil
		}
		if err == nil {
			s := r.stepOf(b, time.Time{})
			s.id = r.idIn(f, o["custom_id"].String())
			c := r.begin(s.id, false)
			c.steps = []step{s}
			added[strings.Clone(o["custom_id"].String())] = &c.steps[0]
		}
		return err
	}
	err := r.each(f, func(line record) error {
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
	if err != nil {
		return err
	}
	return r.joinResults(f.Path, added)
}

// joinResults gives requests their replies from the files beside them. Batches often use the same ids, so a file counts
// only if it has no others, and of several the one whose name is most like the batch's, if one is.
func (r *reader) joinResults(path string, steps map[string]*step) error {
	beside, _ := os.ReadDir(filepath.Dir(path)) // results are a bonus
	likeness := map[string]int{}
	for _, entry := range beside {
		replies := map[string]piece{}
		err := open(filepath.Join(filepath.Dir(path), entry.Name()), func(f File) error {
			for line := range f.records() {
				id := line.object["custom_id"].String()
				if _, known := steps[id]; !known || !isBatchResult(line.object) {
					return ErrRecords
				}
				for _, body := range []gjson.Result{line.object["response"].Get("body"), line.object["result"].Get("message")} {
					if reply := replyOf(body.Raw); reply.Usage != nil && steps[id] != nil {
						reply.Receipt.Tier = "batch"
						replies[strings.Clone(id)] = r.keepJSON(reply)
					}
				}
			}
			return nil
		})
		like := 1 + shared(filepath.Base(path), entry.Name())
		for id, reply := range replies {
			switch {
			case err != nil || like < likeness[id]:
			case like > likeness[id]:
				steps[id].reply, likeness[id] = reply, like
			case reply != steps[id].reply:
				steps[id].reply = 0
			}
		}
	}
	return r.ctx.Err()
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
