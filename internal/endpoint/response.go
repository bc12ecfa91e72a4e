package endpoint

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	cb "contextbench"
)

// The caps on a response. A stream spends some 250 bytes on each token, and so may be longer.
const (
	MaxBody   = 16 << 20
	MaxStream = 64 << 20
)

// Limit returns a reader that fails once r has given more than limit bytes.
func Limit(r io.Reader, limit int64) io.Reader { return &capped{r: r, limit: limit} }

type capped struct {
	r           io.Reader
	read, limit int64
}

func (c *capped) Read(p []byte) (int, error) {
	if c.read > c.limit {
		return 0, fmt.Errorf("it is longer than the limit of %d MiB", c.limit>>20)
	}
	n, err := c.r.Read(p)
	c.read += int64(n)
	return n, err
}

// IsStream reports whether a body holds server-sent events. Proxies get Content-Type wrong in both directions, so it
// goes by the first bytes.
func IsStream(body *bufio.Reader) bool {
	for skip := 0; ; skip++ {
		start, err := body.Peek(skip + 1)
		if err != nil {
			return false
		}
		if first := start[skip]; first == ':' {
			return true
		} else if first > ' ' {
			start, _ = body.Peek(skip + len("event:"))
			field, _, _ := bytes.Cut(start[skip:], []byte(":"))
			return slices.Contains([]string{"data", "event", "id", "retry", "error"}, string(field))
		}
	}
}

// read fills a from a response, and returns the error that the response holds or that reading it met.
func (e *Endpoint) read(ctx context.Context, response *http.Response, a *answer) *Fault {
	body := bufio.NewReaderSize(response.Body, 1024)
	ok := response.StatusCode/100 == 2
	var err error
	if ok && IsStream(body) {
		err = a.readStream(Limit(body, MaxStream))
		a.ended = time.Now()
	} else {
		var data []byte
		data, err = io.ReadAll(Limit(body, MaxBody))
		a.ended = time.Now()
		if !ok {
			return e.refused(response, data)
		}
		if err == nil {
			err = a.add(data)
		}
	}
	if bad, ok := errors.AsType[badPayload](err); ok {
		return e.refused(response, bad)
	}
	if err != nil {
		return e.Broken(ctx, err)
	}
	return nil
}

// A badPayload is a body or event that is an error, or is no part of a reply.
type badPayload []byte

func (badPayload) Error() string { return "not a chat completion" }

func (a *answer) readStream(body io.Reader) error {
	a.streamed = true
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxBody)
	var event []byte
	for more := true; more; {
		more = lines.Scan()
		if lines.Err() != nil {
			break
		}
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		switch {
		case isData && string(bytes.TrimSpace(data)) == "[DONE]" && len(event) == 0:
			a.done = true
			return nil
		case isData:
			// An event is used as soon as it is whole, since some servers leave out the blank line after it.
			event = append(event, data...)
			if err := a.add(event); !errors.Is(err, io.ErrUnexpectedEOF) {
				if event = event[:0]; err != nil {
					return err
				}
			}
		case bytes.HasPrefix(data, []byte("error:")): // llama.cpp has used a field of its own
			return badPayload(data[len("error:"):])
		case len(data) == 0 && len(bytes.TrimSpace(event)) > 0:
			return errors.New("an event is not whole")
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than the limit of %d MiB", MaxBody>>20)
	}
	return lines.Err()
}

// incomplete returns the fault of a response that ended well but holds no whole reply.
func (e *Endpoint) incomplete(a *answer) *Fault {
	switch {
	case a.finish == "error":
		return e.fault(garbled, "failed while it wrote the reply (finish_reason is error)")
	case !a.chosen:
		return e.fault(garbled, "sent a reply with no choices")
	case a.streamed && !a.done && a.finish == "":
		return e.fault(garbled, "ended its stream before the reply was finished")
	}
	return nil
}

// Bill reads a response that has already been received, from chat completions or from Anthropic's Messages. It returns
// the usage, which is nil where the response gives none, or the error that the response holds.
func (e *Endpoint) Bill(response *http.Response, body []byte) (*cb.Usage, *Fault) {
	received := *response
	received.Body = io.NopCloser(bytes.NewReader(body))
	var a answer
	if fault := e.read(context.Background(), &received, &a); fault != nil {
		return nil, fault
	}
	return a.usage.billed(), nil
}
