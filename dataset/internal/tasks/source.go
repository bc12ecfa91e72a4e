package tasks

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A dataSource draws random values, either for the facts of a task or for the filler around them. The value of a fact
// is marked as taken, so that it is never drawn again.
type dataSource struct {
	*rand.Rand
	key    string
	taken  map[string]bool
	filler bool
	clock  time.Time
}

func newDataSource(taken map[string]bool, key ...any) *dataSource {
	d := &dataSource{key: fmt.Sprintln(key...), taken: taken, clock: time.Date(2026, 3, 9, 8, 0, 0, 0, time.UTC)}
	d.Rand = rand.New(rand.NewChaCha8(sha256.Sum256([]byte(d.key))))
	return d
}

// fillerFor returns the dataSource for the records of one tool.
func (d *dataSource) fillerFor(tool string) *dataSource {
	filler := newDataSource(d.taken, d.key, tool)
	filler.filler = true
	return filler
}

func (d *dataSource) unique(draw func() string) string {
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
func (d *dataSource) id(prefix string) string {
	return d.unique(func() string { return fmt.Sprint(prefix, "-", d.between(10_000, 99_999)) })
}

func (d *dataSource) between(low, high int) int { return low + d.IntN(high-low+1) }

// pick draws one of the choices, which are separated by "|".
func (d *dataSource) pick(choices string) string {
	all := strings.Split(choices, "|")
	return all[d.IntN(len(all))]
}

// now returns a time a little after the last.
func (d *dataSource) now() string {
	d.clock = d.clock.Add(time.Duration(d.between(1, 40)) * time.Second)
	return d.clock.Format(time.RFC3339)
}

func (d *dataSource) date() string {
	return d.clock.AddDate(0, 0, -d.between(10, 400)).Format(time.DateOnly)
}

func (d *dataSource) cents() int { return 20 * d.between(200, 4900) } // so that 5% of it is whole cents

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
