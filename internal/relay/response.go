package relay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/internal/wire"
)

// A Response makes one call to the upstream, and copies the answer to the caller.
type Response struct {
	*Exchange
	// Send makes the call.
	Send func(context.Context) (*http.Response, error)
	// EditBody may change a response that is no stream, and EditLine each line of one. Either may be nil.
	EditBody, EditLine func([]byte) []byte
	// Ended is called once, when the exchange is complete and before the caller gets the end of the response.
	Ended func()
}

// Copy answers r, a line at a time if the response is a stream. If the caller hangs up, it keeps reading until ctx is
// done. If a stream breaks, it aborts the handler, so that the caller sees the break too.
func (p Response) Copy(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := p.Send(ctx)
	if err != nil {
		p.broke, p.abandoned = p.Upstream.Unanswered(ctx, err), ctx.Err() != nil
		p.fail(w, r)
		return
	}
	defer response.Body.Close()
	p.response = response

	body := bufio.NewReader(response.Body)
	if response.StatusCode == http.StatusOK && wire.IsStream(body) {
		p.stream(ctx, cancel, w, body)
		return
	}
	if p.received, err = io.ReadAll(wire.Limit(body, maxBody)); err != nil {
		p.broke = p.Upstream.Broken(ctx, err)
		p.fail(w, r)
		return
	}
	out := edited(p.EditBody, p.received)
	p.Ended()
	w.Header().Set("Content-Length", strconv.Itoa(len(out)))
	p.writeHeader(w)
	_, _ = w.Write(out)
	flush(w)
}

func (p Response) fail(w http.ResponseWriter, r *http.Request) {
	message := p.broke.Error()
	p.Ended()
	Refuse(w, r, http.StatusBadGateway, message)
}

func (p Response) stream(ctx context.Context, cancel func(), w http.ResponseWriter, body io.Reader) {
	p.writeHeader(w)
	lines := bufio.NewReader(wire.Limit(body, wire.MaxStream))
	closed, end := false, sync.OnceFunc(p.Ended)
	for {
		line, err := lines.ReadBytes('\n')
		broken := err != nil && !errors.Is(err, io.EOF) && !closed
		if broken {
			p.broke = p.Upstream.Broken(ctx, err)
		}
		if !closed {
			p.received = append(p.received, line...)
			if closed = closes(line); closed {
				defer time.AfterFunc(50*time.Millisecond, cancel).Stop() // a server may leave the body open
			}
		}
		if closed || err != nil {
			end()
		}
		if _, _ = w.Write(edited(p.EditLine, line)); lines.Buffered() == 0 {
			flush(w)
		}
		if broken {
			panic(http.ErrAbortHandler)
		} else if err != nil {
			return
		}
	}
}

var closingEvents = []string{"message_stop", "response.completed", "response.incomplete", "response.failed", "error"}

// closes reports whether a line is the last one of a stream that a caller needs.
func closes(line []byte) bool {
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	if data = bytes.TrimSpace(data); !isData || string(data) == "[DONE]" {
		return isData
	}
	return slices.Contains(closingEvents, gjson.GetBytes(data, "type").Str) && gjson.ValidBytes(data)
}

func edited(edit func([]byte) []byte, data []byte) []byte {
	if edit == nil {
		return data
	}
	return edit(data)
}

func (p Response) writeHeader(w http.ResponseWriter) {
	maps.Copy(w.Header(), Header(p.response.Header))
	w.WriteHeader(p.response.StatusCode)
}

// flush, like every write, fails only if the caller has hung up.
func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }
