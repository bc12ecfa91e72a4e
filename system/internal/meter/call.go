package meter

import (
	"time"

	cb "contextbench"
	"contextbench/internal/endpoint"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A call is one prompt on its way through the meter. The prompt is kept as bytes, and read only after the proxy has
// answered, so that reading adds nothing to the proxy's latency.
type call struct {
	began time.Time
	body  []byte
	api   prompt.API

	done  chan struct{}
	usage *cb.Usage // usage and fault are set before done is closed
	fault *endpoint.Fault

	claimed bool      // claimed and noted are guarded by Meter.mu
	noted   *cb.Usage // what the notes count for it
}

// read returns a finished call.
func (c *call) read() (cb.Call, error) {
	request, err := wire.DecodeRequest(c.api, c.body)
	seen := cb.NewCall(request.Prompt)
	seen.Model, seen.Usage, seen.Refused = request.Model, c.usage, c.fault != nil
	return seen, err
}
