package system

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/internal/tokens"
)

// A Reduction is a plain way to shorten a context, which a compressor has to beat.
type Reduction struct {
	// Method is "truncate" (keep the start), "middle" (keep both ends), "bm25" (keep the passages nearest the
	// question, in their order) or "none" (keep nothing). For tool results alone there are "mask" (replace old ones)
	// and "cap" (shorten each).
	Method string
	// Keep is the share of the context's tokens that is kept: above 0 and at most 1, or 0 for "none".
	// For "mask" it is a number of results, and for "cap" one of tokens.
	Keep float64
}

// ParseReducers reads a method and the shares to try it at, such as "bm25:0.1,0.25", or "none". Several of these may
// be joined by commas.
func ParseReducers(spec string) ([]Reduction, error) {
	var reductions []Reduction
	var r Reduction
	for item := range strings.SplitSeq(spec, ",") {
		method, share, named := strings.Cut(strings.ToLower(strings.TrimSpace(item)), ":")
		switch {
		case named || r.Method == "" || methods[method] != nil:
			r = Reduction{Method: method}
		default:
			share = method
		}
		var err error
		if r.Keep = 0; share != "" {
			r.Keep, err = strconv.ParseFloat(strings.TrimSpace(share), 64)
		}
		if err != nil || !r.valid() {
			return nil, core.BadInput("reducer %q: %s", spec, reducerUsage)
		}
		if slices.Contains(reductions, r) {
			return nil, core.BadInput("reducer %q names %s twice", spec, r)
		}
		reductions = append(reductions, r)
	}
	return reductions, nil
}

const reducerUsage = "use truncate:R, middle:R, bm25:R or none, " +
	"where R is the share of tokens to keep, above 0 and at most 1, as in bm25:0.1,0.25; " +
	"or mask:K to keep the last K tool results, or cap:N to keep N tokens of each"

func (r Reduction) valid() bool {
	if r.Method == "none" {
		return r.Keep == 0
	}
	if resultMethods[r.Method] != nil {
		return r.Keep >= 1 && r.Keep <= 1e9 && r.Keep == float64(int(r.Keep))
	}
	return methods[r.Method] != nil && r.Keep > 0 && r.Keep <= 1
}

// String is the name of the reduction's system, such as "bm25:0.1".
func (r Reduction) String() string {
	if r.Method == "none" {
		return r.Method
	}
	return r.Method + ":" + r.share()
}

func (r Reduction) share() string { return strconv.FormatFloat(r.Keep, 'f', -1, 64) }

// NewReducer returns a system that shortens each request's context and history, and then asks upstream. It counts
// with the tokenizer of upstream's model. With a nil upstream the reply is [core.Unanswered].
func NewReducer(r Reduction, upstream core.System) core.System {
	f := newFront(r.String(), core.KindReducer, map[string]string{"reducer": r.Method, "keep": r.share()}, upstream)
	encoding, _ := tokens.ForModel(f.profile.Model)
	apply := func(request core.Request) core.Request { return r.apply(encoding, request) }
	if method := resultMethods[r.Method]; method != nil {
		change := method(int(r.Keep), encoding)
		apply = func(request core.Request) core.Request { return withResults(request, change) }
	}
	return rewriter{f, func(_ context.Context, request core.Request) (core.Request, error) {
		if !r.valid() {
			return request, core.Fatal("reducer %q: %s", r, reducerUsage)
		}
		return apply(request), nil
	}}.system()
}

func (r Reduction) apply(encoding *tokens.Encoding, request core.Request) core.Request {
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
