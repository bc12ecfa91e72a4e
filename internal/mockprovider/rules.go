package mockprovider

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Rules say what a prompt cache keeps. Each model has its own entries, and any rules work with any protocol.
type Rules string

const (
	// Marks are Anthropic's rules, for names with "claude". An entry is written, for a charge, at each cache_control,
	// and found from up to 20 blocks later. It lives 5 minutes or an hour. The minimum is the model's own: 4,096 tokens
	// for Haiku 4.5 and 1,024 for Sonnet 4.6.
	Marks Rules = "marks"
	// Implicit are OpenAI's rules before GPT-5.6. Any shared prefix of 1,024 tokens or more is read, rounded down to a
	// multiple of 128. Writes are free, and live 30 minutes.
	Implicit Rules = "implicit"
	// EligibleEnds are OpenAI's rules from GPT-5.6. An entry of 1,024 tokens or more is written, for a charge, where the
	// last user message or tool result ends, and at explicit breakpoints. It lives 30 minutes or 12 hours.
	EligibleEnds Rules = "ends"
	// AnyPrefix are llama.cpp's rules, for every other name. Any shared prefix is read, and nothing expires.
	AnyPrefix Rules = "prefix"
	// NoCache keeps nothing.
	NoCache Rules = "none"
)

var (
	newGPT = regexp.MustCompile(`(^|/)gpt-(5\.[6-9]|[6-9])`)
	anyGPT = regexp.MustCompile(`(^|/)(gpt-|o\d)`)

	claudeMinimums = map[int]*regexp.Regexp{
		512:  regexp.MustCompile(`opus-5|(sonnet|haiku)-5-5|fable|mythos`),
		2048: regexp.MustCompile(`opus-4-7|3-5-haiku`),
		4096: regexp.MustCompile(`opus-4-[56]|haiku-4-5`),
	}
)

func rulesFor(model string) Rules {
	switch {
	case strings.Contains(model, "claude"):
		return Marks
	case newGPT.MatchString(model):
		return EligibleEnds
	case anyGPT.MatchString(model):
		return Implicit
	}
	return AnyPrefix
}

func (r Rules) minimum(model string) int {
	if r == AnyPrefix {
		return 1
	}
	for tokens, models := range claudeMinimums {
		if r == Marks && models.MatchString(model) {
			return tokens
		}
	}
	return 1024
}

// A plan is what a request does with the cache: the lengths that it tries to read, and its writes in rising order.
type plan struct {
	reads   []int
	writes  []write
	charged bool
}

const lookBack = 20

func (r Rules) plan(req *request, text tokenized, minimum int) (p plan) {
	switch r {
	case Marks:
		p = planMarks(req, text)
	case EligibleEnds:
		p = planEnds(req, text)
	case Implicit:
		lifetime := 30 * time.Minute
		if req.Retention == "in_memory" {
			lifetime = 5 * time.Minute
		}
		p = planEvery(128, req.Tokens, lifetime)
	case AnyPrefix:
		p = planEvery(1, req.Tokens-1, math.MaxInt64) // the last token is always computed
	}
	p.writes = slices.DeleteFunc(p.writes, func(w write) bool { return w.length < minimum })
	return p
}

func planEvery(step, upTo int, lifetime time.Duration) (p plan) {
	for length := step; length <= upTo; length += step {
		p.reads, p.writes = append(p.reads, length), append(p.writes, write{length, lifetime})
	}
	return p
}

func planMarks(req *request, text tokenized) plan {
	p := plan{charged: true}
	for i, b := range req.blocks {
		if b.mark == nil {
			continue
		}
		p.writes = append(p.writes, write{text.ends[i], b.mark.lifetime()})
		for positions := 0; i >= 0 && positions < lookBack; i-- {
			p.reads = append(p.reads, text.ends[i])
			// A run of calls is one position, and so is a run of results.
			if kind := req.blocks[i].kind; i == 0 || kind != req.blocks[i-1].kind || kind != callBlock && kind != resultBlock {
				positions++
			}
		}
	}
	return p
}

func planEnds(req *request, text tokenized) plan {
	var ends, marked []int
	opening, begun := 0, false // where the opening system messages end, and whether anything else has come
	for i, b := range req.blocks {
		if begun = begun || b.kind != toolBlock && b.role != "system"; !begun && b.role == "system" {
			opening = text.ends[i]
		}
		if (b.role == "user" || b.role == "tool") && (i+1 == len(req.blocks) || req.blocks[i+1].opens) {
			ends = append(ends, text.ends[i])
		}
		if b.breakpoint {
			marked = append(marked, text.ends[i])
		}
	}
	ends = slices.Insert(ends, 0, opening)
	lengths := slices.Concat(last(marked, 3), last(ends, 1))
	if req.Options.Mode == "explicit" {
		lengths = last(marked, 4)
	}
	lifetime := 30 * time.Minute
	if req.Options.TTL == "12h" {
		lifetime = 12 * time.Hour
	}
	p := plan{charged: true}
	for _, length := range slices.Sorted(slices.Values(lengths)) {
		p.writes = append(p.writes, write{length, lifetime})
	}
	p.reads = slices.Concat(marked[:min(len(marked), 2)], last(marked, 50))
	if req.Options.Mode != "explicit" {
		p.reads = slices.Concat(p.reads, ends[:1], last(ends, 1+lookBack))
	}
	return p
}

func last(list []int, n int) []int { return list[max(len(list)-n, 0):] }

// bill splits a prompt of which so many tokens were read.
func (p plan) bill(tokens, read int) Usage {
	u, done := Usage{Read: read}, read
	for _, w := range p.writes {
		if !p.charged || w.length <= done {
			continue
		}
		if w.lifetime >= time.Hour {
			u.LongWrite += w.length - done
		} else {
			u.Write += w.length - done
		}
		done = w.length
	}
	u.Input = tokens - done
	return u
}
