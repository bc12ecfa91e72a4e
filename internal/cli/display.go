package cli

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/printable"
	"contextbench/internal/words"
)

// A display shows progress on stderr. Calls to it do not overlap.
type display interface {
	advance(core.Progress)
	download(dataset.Download)
	close()
}

func (a *app) newDisplay() display {
	say := a.Say
	if a.quiet {
		say = func(string) {}
	} else if file, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return &bars{app: a, bars: map[string]*bar{}}
	}
	return &lines{say: say, systems: map[string]core.Progress{}, files: map[string]bool{}}
}

// bars is the display for a terminal.
type bars struct {
	app      *app
	progress *mpb.Progress // nil until there is something to draw
	bars     map[string]*bar
}

type bar struct {
	*mpb.Bar
	errors atomic.Int64
}

// bar returns the named bar, which starts at first use.
func (d *bars) bar(name string, total int64, counts, rate decor.Decorator) *bar {
	if d.progress == nil {
		d.progress = mpb.New(mpb.WithOutput(d.app.stderr), mpb.WithWidth(30))
		d.app.mu.Lock()
		d.app.bars = d.progress
		d.app.mu.Unlock()
	}
	b := &bar{}
	errors := decor.Any(func(decor.Statistics) string {
		if n := b.errors.Load(); n > 0 {
			return fmt.Sprintf("  %d failed", n)
		}
		return ""
	})
	b.Bar = d.progress.AddBar(total,
		mpb.PrependDecorators(decor.Name(printable.Line(name), decor.WCSyncSpaceR), counts),
		mpb.AppendDecorators(rate, decor.OnAbortOrOnComplete(decor.Name("  left "), ""),
			decor.OnAbortOrOnComplete(decor.AverageETA(decor.ET_STYLE_GO), ""), errors))
	d.bars[name] = b
	return b
}

func (d *bars) advance(p core.Progress) {
	b := d.bars[p.System]
	if b == nil {
		start := time.Now()
		var rate float64
		b = d.bar(p.System, int64(p.Total), decor.CountersNoUnit("%d/%d", decor.WCSyncWidth),
			decor.Any(func(s decor.Statistics) string {
				if rate == 0 || !s.Completed {
					rate = float64(s.Current) / time.Since(start).Seconds()
				}
				return fmt.Sprintf("%.1f/s", rate)
			}, decor.WCSyncWidth))
	}
	b.errors.Store(int64(p.Errors))
	b.SetCurrent(int64(p.Done))
}

func (d *bars) download(p dataset.Download) {
	b := d.bars[p.File]
	if b == nil {
		b = d.bar(p.File, p.Total, decor.CountersKiloByte("% .1f/% .1f"), decor.AverageSpeed(decor.SizeB1000(0), "% .1f"))
	}
	b.SetCurrent(p.Done)
}

func (d *bars) close() {
	if d.progress == nil {
		return
	}
	d.app.mu.Lock()
	defer d.app.mu.Unlock()
	d.app.bars = nil
	for _, b := range d.bars {
		b.Abort(false)
	}
	d.progress.Wait()
}

// lines is the display for a log. It writes at most one line for each tenth of the run, and none in quick succession.
type lines struct {
	say     func(string)
	systems map[string]core.Progress
	files   map[string]bool
	sum     core.Progress

	start, shown time.Time
	tenth        int
}

func (d *lines) advance(p core.Progress) {
	if d.start.IsZero() {
		d.start, d.shown = time.Now(), time.Now()
		d.say("running " + words.Count(p.Total, "example") + " through each system")
	}
	before := d.systems[p.System]
	d.systems[p.System] = p
	d.sum.Done, d.sum.Total = d.sum.Done+p.Done-before.Done, d.sum.Total+p.Total-before.Total
	d.sum.Errors += p.Errors - before.Errors
	if tenth := 10 * d.sum.Done / max(1, d.sum.Total); tenth > d.tenth && tenth < 10 && time.Since(d.shown) > 5*time.Second {
		d.tenth, d.shown = tenth, time.Now()
		left := time.Since(d.start) / time.Duration(d.sum.Done) * time.Duration(d.sum.Total-d.sum.Done)
		d.say(fmt.Sprintf("%s, about %v left", d.counts(), left.Round(time.Second)))
	}
}

func (d *lines) counts() string {
	return fmt.Sprintf("%d/%d done, %d failed", d.sum.Done, d.sum.Total, d.sum.Errors)
}

func (d *lines) download(p dataset.Download) {
	if !d.files[p.File] {
		d.files[p.File] = true
		size := ""
		if p.Total > 0 {
			size = " (" + humanize.Bytes(uint64(p.Total)) + ")"
		}
		d.say("downloading " + p.File + size)
	}
}

func (d *lines) close() {
	if d.sum.Done > 0 {
		d.say(fmt.Sprintf("%s, in %v", d.counts(), time.Since(d.start).Round(time.Millisecond)))
	}
}
