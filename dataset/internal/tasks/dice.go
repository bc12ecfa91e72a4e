package tasks

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// dice draw either the facts of a task, each of which is then taken, or filler, which avoids all that is taken.
type dice struct {
	*rand.Rand
	key    string
	taken  map[string]bool
	filler bool
	clock  time.Time
}

func newDice(taken map[string]bool, key ...any) *dice {
	d := &dice{key: fmt.Sprintln(key...), taken: taken, clock: time.Date(2026, 3, 9, 8, 0, 0, 0, time.UTC)}
	d.Rand = rand.New(rand.NewChaCha8(sha256.Sum256([]byte(d.key))))
	return d
}

// fillerFor returns the dice for the records of one tool.
func (d *dice) fillerFor(tool string) *dice {
	filler := newDice(d.taken, d.key, tool)
	filler.filler = true
	return filler
}

func (d *dice) unique(draw func() string) string {
	value := draw()
	for d.taken[value] {
		value = draw()
	}
	if !d.filler {
		d.taken[value] = true
	}
	return value
}

// id draws a name such as ORD-48213.
func (d *dice) id(prefix string) string {
	return d.unique(func() string { return fmt.Sprint(prefix, "-", d.between(10_000, 99_999)) })
}

func (d *dice) between(low, high int) int { return low + d.IntN(high-low+1) }

// pick draws one of the choices, which are a bar apart.
func (d *dice) pick(choices string) string {
	all := strings.Split(choices, "|")
	return all[d.IntN(len(all))]
}

// now returns a time a little after the last.
func (d *dice) now() string {
	d.clock = d.clock.Add(time.Duration(d.between(1, 40)) * time.Second)
	return d.clock.Format(time.RFC3339)
}

func (d *dice) date() string { return d.clock.AddDate(0, 0, -d.between(10, 400)).Format(time.DateOnly) }

func (d *dice) cents() int { return 20 * d.between(200, 4900) } // so that 5% of it is whole cents

func dollars(cents int) string { return fmt.Sprintf("$%d.%02d", cents/100, cents%100) }

// object writes names and values, in turn, as a JSON object on one line. Values are plain ASCII, numbers or nil.
func object(pairs ...any) string {
	members := make([]string, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		value := "null"
		if pairs[i+1] != nil {
			value = fmt.Sprintf("%#v", pairs[i+1])
		}
		members = append(members, fmt.Sprintf("%q: %s", pairs[i], value))
	}
	return "{" + strings.Join(members, ", ") + "}"
}
