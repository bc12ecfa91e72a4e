package system

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/inflight"
	"contextbench/prompt"
)

// A lifetime replaces every cache mark of a request.
type lifetime prompt.Mark

func (r Reduction) mark() lifetime {
	if r.Keep == 60 {
		return lifetime(prompt.LongMark)
	}
	return lifetime(prompt.ShortMark)
}

type remarked struct {
	mu sync.Mutex
	editedList
	tools, newTools []byte
}

func (l *lifetime) apply(ctx context.Context, request core.Request) (core.Request, error) {
	mark := prompt.Mark(*l)
	if request.Mark != prompt.Unmarked {
		request.Mark = mark
	}
	if e := request.Envelope; e != nil && gjson.GetBytes(e.Params, "cache_control").IsObject() {
		request.Envelope = new(*e)
		request.Envelope.Params, _ = sjson.SetRawBytes(slices.Clone(e.Params), "cache_control", []byte(mark.JSON())) // the path is well-formed
	}
	s, messages := inflight.Value[remarked](ctx, l), turnsOf(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !bytes.Equal(s.tools, request.Tools) {
		s.tools, s.newTools = request.Tools, request.Tools
		for i, tool := range gjson.ParseBytes(s.tools).Array() {
			if tool.Get("cache_control").IsObject() {
				s.newTools, _ = sjson.SetRawBytes(slices.Clone(s.newTools), strconv.Itoa(i)+".cache_control", []byte(mark.JSON()))
			}
		}
	}
	request.Tools = s.newTools
	messages, err := s.update(messages, history.SharedMessages(s.in, messages), func(_ int, m core.Message) (core.Message, error) {
		for i, part := range m.Parts {
			if part.Mark() != prompt.Unmarked && part.Mark() != mark {
				m.Parts = slices.Clone(m.Parts)
				m.Parts[i] = part.WithMark(mark)
			}
		}
		return m, nil
	})
	return withTurns(request, messages), err
}
