package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/tokens"
	"contextbench/prompt"
)

// NewReducer returns a system that shortens each request's context and history, and then asks upstream. It counts
// with the tokenizer of upstream's model. With a nil upstream the reply is [core.Unanswered].
func NewReducer(r Reduction, upstream core.System) core.System {
	s := &reducer{front: newFront(r.String(), core.KindReducer, r.settings(), upstream), reduction: r}
	encoding, _ := tokens.ForModel(s.profile.Model)
	if r.valid() {
		s.reduce = r.chain(encoding, upstream)
	}
	// A reducer is our own code, so a stored reply stands for it. One that asks for summaries must see them again.
	if upstream == nil || core.ProfileOf(upstream).Kind.Transparent() {
		s.profile.Recalls = s.profile.Recalls && strings.Contains(s.profile.Settings["reducer"], "compact")
	}
	if !s.profiled() {
		return struct {
			core.Settler
			core.Checker
		}{s, s}
	}
	return s
}

type reducer struct {
	front
	reduction Reduction
	reduce    stage
}

// A stage changes a request, and returns any calls that it made to the model for that.
type stage func(context.Context, core.Request) (core.Request, []core.Call, error)

// chain returns r and the reductions after it as one stage.
func (r *Reduction) chain(encoding *tokens.Encoding, upstream core.System) stage {
	if r == nil {
		return func(_ context.Context, request core.Request) (core.Request, []core.Call, error) {
			return request, nil, nil
		}
	}
	rest := r.Then.chain(encoding, upstream)
	first := r.stage(encoding, upstream, rest)
	return func(ctx context.Context, request core.Request) (core.Request, []core.Call, error) {
		request, made, err := first(ctx, request)
		if err != nil {
			return request, made, err
		}
		request, calls, err := rest(ctx, request)
		return request, append(made, calls...), err
	}
}

func (r Reduction) stage(encoding *tokens.Encoding, upstream core.System, rest stage) stage {
	change := func(_ context.Context, request core.Request) (core.Request, error) {
		return r.cut(encoding, request), nil
	}
	switch n := int(r.Keep); r.Method {
	case "compact":
		return (&compactor{n, upstream, rest}).compact
	case "mask":
		change = mask(n).apply
	case "cap":
		change = capEach(n, r.Tool, encoding).apply
	case "ttl":
		change = new(r.mark()).apply
	case "top":
		change = func(_ context.Context, request core.Request) (core.Request, error) {
			passages := request.CurrentPassages()
			if passages == nil && request.Context != "" {
				return request, errors.New("top needs a list of passages, and an earlier reducer has joined them: put top first")
			}
			return request.WithPassages(passages[:min(len(passages), n)]), nil
		}
	}
	return func(ctx context.Context, request core.Request) (core.Request, []core.Call, error) {
		request, err := change(ctx, request)
		return request, nil, err
	}
}

func (s *reducer) Process(ctx context.Context, request core.Request) (reply core.Reply, err error) {
	if s.reduce == nil {
		return reply, core.Fatal("reducer %q: %s", s.reduction, reducerUsage)
	}
	start := time.Now()
	request, made, err := s.reduce(ctx, request)
	if err != nil {
		return core.Reply{Forwarded: made}, err
	}
	reply, err = s.forward(ctx, request, time.Since(start))
	if made != nil {
		reply.Forwarded = append(made, reply.Forwarded...)
	}
	return reply, err
}

// Check refuses a context that top cannot cut, and says where the reducer would change nothing.
func (s *reducer) Check(e core.Example) error {
	err, joined := core.ErrNoEffect, ""
	for r := &s.reduction; r != nil; r = r.Then {
		switch {
		case r.Method == "top" && joined != "":
			return fmt.Errorf("%s cannot work, because %s turns the passages into one text: put top first", s.Name(), joined)
		case r.Method == "top" && e.Passages == nil:
			return fmt.Errorf("%s keeps the first passages of a list, and this context is not a list: give it as a list of passages", s.Name())
		case r.mayChange(&e):
			err = nil
		}
		if methods[r.Method] != nil {
			joined = r.Method
		}
	}
	return err
}

// mayChange is false for a logged step that r leaves as it is, unless r has changed an earlier step.
func (r Reduction) mayChange(e *core.Example) bool {
	if e.Step == 0 || e.Logged == nil || len(e.Messages) == 0 {
		return true
	}
	last := e.Messages[len(e.Messages)-1]
	switch r.Method {
	case "mask", "cap":
		return last.Has(prompt.Result)
	case "compact":
		reply := e.Logged.Reply
		return reply == nil || !reply.Usage.Known() || reply.Usage.PromptTokens > int(r.Keep)
	case "ttl":
		if e.Envelope == nil {
			return true
		}
		mark := max(e.Logged.Mark, prompt.Prompt{Params: e.Envelope.Params}.AutoMark())
		for _, part := range last.Parts {
			mark = max(mark, part.Mark())
		}
		cached := e.Logged.Reply == nil || !e.Logged.Unwritten
		return cached && e.Envelope.API != prompt.Responses && !slices.Contains([]prompt.Mark{prompt.Unmarked, prompt.Mark(r.mark())}, mark)
	}
	return true
}

// cut applies one of the methods that keep a share of all the text.
func (r Reduction) cut(encoding *tokens.Encoding, request core.Request) core.Request {
	texts, query := reducible(request)
	total := 0
	for _, text := range texts {
		total += encoding.CountOnce(text)
	}
	budget := int(r.Keep*float64(total) + 0.5)
	if budget == total {
		return request
	}
	return withTexts(request, methods[r.Method](reducing{encoding, texts, query, budget}))
}
