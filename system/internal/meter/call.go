package meter

import (
	"encoding/json"
	"errors"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	cb "contextbench"
	"contextbench/internal/endpoint"
)

// A call is one prompt on its way through the meter. The prompt is kept as bytes, and read only after the proxy has
// answered, so that reading adds nothing to the proxy's latency.
type call struct {
	began     time.Time
	body      []byte
	anthropic bool

	done  chan struct{}
	usage *cb.Usage // usage and fault are set before done is closed
	fault *endpoint.Fault

	claimed bool      // claimed and noted are guarded by Meter.mu
	noted   *cb.Usage // what the notes count for it
}

// read returns a finished call in OpenAI's form.
func (c *call) read() (cb.Call, error) {
	var request struct {
		Model    string          `json:"model"`
		System   json.RawMessage `json:"system"`
		Messages []cb.Message    `json:"messages"`
		Tools    json.RawMessage `json:"tools"`
	}
	if err := fastjson.Unmarshal(c.body, &request); err != nil {
		return cb.Call{}, err
	}
	if request.Messages == nil {
		return cb.Call{}, errors.New("no messages")
	}
	if string(request.Tools) == "null" {
		request.Tools = nil
	}
	seen := cb.Call{
		Model: request.Model, Messages: request.Messages, Tools: request.Tools, Usage: c.usage, Refused: c.fault != nil,
	}
	if c.anthropic {
		return fromAnthropic(seen, request.System)
	}
	return seen, nil
}
