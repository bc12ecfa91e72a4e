// Package bridge is the engine's side of the Python package. One process serves one job over JSON lines: Python
// sends the job, answers the calls that come back for its own systems, evaluators and metrics, and gets an outcome.
package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"contextbench/core"
	"contextbench/internal/spec"
	"contextbench/metric"
	"contextbench/report"
)

// A Host opens datasets and carries out runs. It may show their progress.
type Host interface {
	spec.Host
	Evaluate(run *spec.Run) (*core.Result, error)
}

// A job has exactly one of its first six fields.
type job struct {
	Evaluate  *arguments     `json:"evaluate"`
	Load      *loadArguments `json:"load"`
	Ask       *proxyCall     `json:"ask"`
	Summarize *saved         `json:"summarize"`
	Render    *saved         `json:"render"`
	Rank      summary        `json:"rank"`

	Metrics []part `json:"metrics"` // nil for the standard ones
	Format  string `json:"format"`
	Quality string `json:"quality"`
	Cost    string `json:"cost"`
}

// An outcome is the last line of a job. A run that could not go on has both a value and an error.
type outcome struct {
	Value    any    `json:"value"`
	Error    string `json:"error,omitempty"`
	BadInput bool   `json:"bad_input,omitempty"`
	Gate     bool   `json:"gate,omitempty"`
}

// Serve does one job. It calls disconnect when Python goes away, which must end ctx and whatever host is doing.
func Serve(ctx context.Context, in io.Reader, out io.Writer, host func(progress bool) Host, disconnect func()) error {
	decoder := json.NewDecoder(in)
	var j job
	if err := decoder.Decode(&j); err != nil {
		return json.NewEncoder(out).Encode(outcome{Error: "cannot read the arguments: " + err.Error(), BadInput: true})
	}
	l := &link{encoder: json.NewEncoder(out), waiting: map[int]chan response{}, gone: make(chan struct{})}
	go func() {
		l.listen(decoder)
		disconnect()
	}()
	value, err := j.do(ctx, l, host)
	last := outcome{Value: value, BadInput: errors.Is(err, core.ErrBadInput), Gate: errors.Is(err, spec.ErrGate)}
	if err != nil {
		last.Error = err.Error()
	}
	return l.send(last)
}

func (j job) do(ctx context.Context, l *link, host func(bool) Host) (any, error) {
	switch {
	case j.Evaluate != nil:
		return j.Evaluate.evaluate(ctx, l, host(j.Evaluate.Progress), j.Metrics)
	case j.Load != nil:
		return j.Load.load(host(false))
	case j.Ask != nil:
		return j.Ask.ask(ctx)
	case j.Summarize != nil:
		result := j.Summarize.result()
		result.Summarize(l.metrics(j.Metrics)...)
		return save(result), nil
	case j.Render != nil:
		var text strings.Builder
		err := report.Write(&text, j.Format, j.Render.result())
		return text.String(), err
	}
	return metric.ParetoRanks(j.Rank.figures(), j.Quality, j.Cost), nil
}

// A link carries calls to Python's objects. Responses may come in any order.
type link struct {
	writing sync.Mutex
	encoder *json.Encoder

	mu      sync.Mutex
	waiting map[int]chan response
	lastID  int
	gone    chan struct{}
}

type response struct {
	ID    int             `json:"id"`
	Value json.RawMessage `json:"value"`
	Error string          `json:"error"`
}

func (l *link) send(message any) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.encoder.Encode(message)
}

func (l *link) listen(decoder *json.Decoder) {
	defer close(l.gone)
	for {
		var r response
		if decoder.Decode(&r) != nil {
			return
		}
		l.mu.Lock()
		if waiter, ok := l.waiting[r.ID]; ok {
			waiter <- r
			delete(l.waiting, r.ID)
		}
		l.mu.Unlock()
	}
}

// call runs a method of Python's object with the given index, and decodes what it returns into value.
func (l *link) call(ctx context.Context, method string, index int, arguments map[string]any, value any) error {
	waiter := make(chan response, 1)
	l.mu.Lock()
	l.lastID++
	id := l.lastID
	l.waiting[id] = waiter
	l.mu.Unlock()
	if err := l.send(map[string]any{"id": id, "method": method, "index": index, "arguments": arguments}); err != nil {
		return core.Fatal("calling Python: %w", err)
	}
	select {
	case r := <-waiter:
		if r.Error != "" {
			return errors.New(r.Error)
		}
		if err := json.Unmarshal(r.Value, value); err != nil {
			return fmt.Errorf("%s returned something of the wrong type: %w", method, err)
		}
		return nil
	case <-l.gone:
		return core.Fatal("Python has gone away")
	case <-ctx.Done():
		return ctx.Err()
	}
}
