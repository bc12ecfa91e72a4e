// Package generate writes seeded examples shaped like the contexts that proxies compress: prose, JSON, logs, code and
// tool conversations. Each has one answer, which is random and so can only come from the context.
//
// An answer that must be looked up occurs once in the context. An answer that must be counted does not occur in it at
// all. Otherwise, finding that number in a compressed prompt could be mistaken for proof that the evidence was kept.
package generate

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/internal/tokens"
)

// The sizes of context that can be asked for, in o200k tokens.
const (
	MinSize = 500
	MaxSize = 2_000_000
)

// A Set is a kind of example.
type Set struct {
	name  string
	write func(g *generator, size int) core.Example
}

// The sets.
var (
	Needle      = Set{"needle", (*generator).needle}
	JSONRecords = Set{"json-records", (*generator).orders}
	Logs        = Set{"logs", (*generator).logs}
	Code        = Set{"code", (*generator).code}
	AgentTrace  = Set{"agent-trace", (*generator).trace}
)

// Name is the set's name in the catalog.
func (s Set) Name() string { return s.name }

// Example writes the example at index, counted from 0, with a context of about size tokens.
func (s Set) Example(size int, seed uint64, index int) core.Example {
	// Stepping by the golden ratio spreads the answers' depths evenly over any consecutive examples.
	_, depth := math.Modf(source("depth", seed).Float64() + float64(index)*math.Phi)
	g := &generator{Rand: source(s.name, seed, index), index: index, depth: depth, reserved: map[string]bool{}}
	example := s.write(g, size)
	example.ID = strconv.Itoa(index + 1)
	return example
}

func source(key ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, key...))))
}

// A generator writes one example.
type generator struct {
	*rand.Rand
	index    int
	depth    float64 // where the answer should go
	reserved map[string]bool
}

// reserve draws a value, such as the answer, that [generator.fresh] will not give again.
func (g *generator) reserve(draw func() string) string {
	value := g.fresh(draw)
	g.reserved[value] = true
	return value
}

// fresh draws a value that is not reserved.
func (g *generator) fresh(draw func() string) string {
	for {
		if value := draw(); !g.reserved[value] {
			return value
		}
	}
}

// fill joins pieces of text until they have about size tokens. At g.depth it calls piece(true), which returns the piece
// that holds the answer. The depth that fill returns is that of the middle of this piece.
func (g *generator) fill(size int, piece func(target bool) string) (text string, depth *float64) {
	var all strings.Builder
	total, at := 0, -1
	for last := 0; at < 0 || total+last/2 < size; total += last {
		target := at < 0 && float64(total+last) >= g.depth*float64(size)
		next := piece(target)
		all.WriteString(next)
		if last = tokens.O200K().Count(next); target {
			at = total + last/2
		}
	}
	return strings.TrimSpace(all.String()), share(at, total)
}

func share(part, whole int) *float64 { return new(math.Round(1e4*float64(part)/float64(whole)) / 1e4) }

func (g *generator) pick(from []string) string { return from[g.IntN(len(from))] }

func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

// number returns a random number of five digits. No other number in the generated text has five digits.
func (g *generator) number() string { return strconv.Itoa(g.between(10_000, 99_999)) }

func (g *generator) hex(digits int) string {
	return fmt.Sprintf("%c%0*x", 'a'+g.IntN(6), digits-1, g.Uint64N(1<<(4*(digits-1))))
}

// name invents a name for a place or a character.
func (g *generator) name() string { return g.pick(nameStarts) + g.pick(nameEnds) }

// expand replaces each <placeholder> in template. It uses the value in fixed if there is one, and otherwise a random
// name, number or phrase.
func (g *generator) expand(template string, fixed map[string]string) string {
	var text strings.Builder
	for {
		before, rest, found := strings.Cut(template, "<")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		var placeholder string
		placeholder, template, _ = strings.Cut(rest, ">")
		text.WriteString(g.placeholder(placeholder, fixed))
	}
}

func (g *generator) placeholder(placeholder string, fixed map[string]string) string {
	if value, ok := fixed[placeholder]; ok {
		return value
	}
	switch placeholder {
	case "name":
		return g.fresh(g.name)
	case "few":
		return strconv.Itoa(g.between(2, 60))
	case "many":
		return strconv.Itoa(g.between(100, 9999))
	case "year":
		return strconv.Itoa(g.between(1790, 1989))
	case "hex":
		return g.hex(6)
	}
	return g.expand(g.pick(phrases[placeholder]), fixed)
}
