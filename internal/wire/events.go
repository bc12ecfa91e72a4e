package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/tidwall/gjson"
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

// IsStream reports whether a body holds server-sent events. It looks at the first bytes, because proxies often send the
// wrong Content-Type.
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

// done is the data of the event that ends a stream of chat completions. That of any other event is valid JSON.
const done = "[DONE]"

// events yields the data of each event as soon as it is whole, since some servers leave out the blank line after it.
func events(body io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		lines := bufio.NewScanner(Limit(body, MaxStream))
		lines.Buffer(nil, MaxBody)
		var event []byte
		for more := true; more; {
			if more = lines.Scan(); lines.Err() != nil {
				break
			}
			data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
			switch data = bytes.TrimSpace(data); {
			case isData:
				if event = append(event, data...); string(event) == done || gjson.ValidBytes(event) {
					if !yield(string(event), nil) {
						return
					}
					event = event[:0]
				}
			case bytes.HasPrefix(data, []byte("error:")): // llama.cpp has used a field of its own
				yield("", ErrorBody(data[len("error:"):]))
				return
			case len(data) == 0 && len(event) > 0:
				yield("", errors.New("an event is not whole"))
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield("", fmt.Errorf("a line is longer than the limit of %d MiB", MaxBody>>20))
		} else if err != nil {
			yield("", err)
		}
	}
}
