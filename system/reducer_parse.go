package system

import (
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
)

// A Reduction is a plain way to shorten a context, which a compressor has to beat.
type Reduction struct {
	// Method says what is kept, and Keep how much:
	//
	//   - "truncate" keeps the start, "middle" both ends, and "bm25" the passages nearest the question, in their order.
	//     Keep is a share of the context's tokens, above 0 and at most 1.
	//   - "top" keeps the first Keep passages, and "none" keeps nothing.
	//   - "mask" keeps the last Keep tool results, and "cap" keeps Keep tokens of each.
	//   - "compact" summarises the history whenever the prompt passes Keep tokens.
	//   - "ttl" changes no text, and gives the cache marks a lifetime of Keep minutes: 5 or 60.
	Method string
	Keep   float64
	// Tool limits "cap" to the results of one tool.
	Tool string
	// Then, unless it is nil, is applied to what this reduction leaves.
	Then *Reduction

	inThousands bool // Keep was written as in "100k"
}

const reducerUsage = "use truncate:R, middle:R or bm25:R, where R is the share of tokens to keep, above 0 and at most 1, as in bm25:0.1,0.25; " +
	"top:K to keep the first K passages; none; mask:K to keep the last K tool results; cap:N or cap:N@TOOL to keep N tokens of each; " +
	"compact:N to summarise the history past N tokens; or ttl:5m or ttl:1h. Join several with + to apply them in turn"

// ParseReducers reads a method and the amounts to try it at, such as "bm25:0.1,0.25", "none" or "cap:2000+mask:10".
// Several of these may be joined by commas.
func ParseReducers(spec string) (reductions []Reduction, err error) {
	method := ""
	for item := range strings.SplitSeq(spec, ",") {
		if item = strings.TrimSpace(item); method != "" && item != "" && strings.ContainsAny(item[:1], "0123456789.") {
			item = method + ":" + item
		}
		r, ok := parseReduction(item)
		if !ok {
			return nil, core.BadInput("reducer %q: %s", spec, reducerUsage)
		}
		if slices.ContainsFunc(reductions, func(other Reduction) bool { return other.String() == r.String() }) {
			return nil, core.BadInput("reducer %q names %s twice", spec, r)
		}
		if reductions, method = append(reductions, r), r.Method; r.Then != nil {
			method = ""
		}
	}
	return reductions, nil
}

var lifetimes = map[string]float64{"5m": 5, "1h": 60}

func parseReduction(text string) (r Reduction, ok bool) {
	text, rest, chained := strings.Cut(text, "+")
	if chained {
		then, ok := parseReduction(rest)
		if r.Then = &then; !ok {
			return r, false
		}
	}
	text, tool, hasTool := strings.Cut(text, "@")
	method, amount, _ := strings.Cut(strings.ToLower(text), ":")
	r.Method, r.Tool, amount = strings.TrimSpace(method), strings.TrimSpace(tool), strings.TrimSpace(amount)
	var err error
	if r.Method == "ttl" {
		r.Keep = lifetimes[amount]
	} else if amount != "" {
		amount, r.inThousands = strings.CutSuffix(amount, "k")
		if r.Keep, err = strconv.ParseFloat(amount, 64); r.inThousands {
			r.Keep *= 1000
		}
	}
	return r, err == nil && hasTool == (r.Tool != "") && r.valid()
}

func (r Reduction) valid() bool {
	if r.Tool != "" && r.Method != "cap" || r.Then != nil && !r.Then.valid() {
		return false
	}
	switch r.Method {
	case "none":
		return r.Keep == 0
	case "ttl":
		return r.Keep == 5 || r.Keep == 60
	case "mask", "cap", "top", "compact":
		return r.Keep >= 1 && r.Keep <= 1e9 && r.Keep == float64(int(r.Keep))
	}
	return methods[r.Method] != nil && r.Keep > 0 && r.Keep <= 1
}

// String is the name of the reduction's system, such as "bm25:0.1".
func (r Reduction) String() string {
	name := r.Method + ":" + r.amount()
	switch {
	case r.Method == "none":
		name = r.Method
	case r.Method == "ttl" && r.Keep == 60:
		name = "ttl:1h"
	case r.Method == "ttl":
		name += "m"
	case r.inThousands:
		name = r.Method + ":" + strconv.FormatFloat(r.Keep/1000, 'f', -1, 64) + "k"
	}
	if r.Tool != "" {
		name += "@" + r.Tool
	}
	if r.Then != nil {
		name += "+" + r.Then.String()
	}
	return name
}

func (r Reduction) amount() string { return strconv.FormatFloat(r.Keep, 'f', -1, 64) }

// settings returns those of the reduction's profile. The values for a chain are joined by "+".
func (r Reduction) settings() map[string]string {
	settings := map[string]string{"reducer": r.Method, "keep": r.amount()}
	tools := r.Tool
	for then := r.Then; then != nil; then = then.Then {
		settings["reducer"], settings["keep"], tools = settings["reducer"]+"+"+then.Method, settings["keep"]+"+"+then.amount(), tools+"+"+then.Tool
	}
	if strings.Trim(tools, "+") != "" {
		settings["tool"] = tools
	}
	return settings
}
