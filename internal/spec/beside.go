package spec

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/report"
	"contextbench/runs"
)

// SaveRun is [Output.Save] for a run that has just ended. One that fell short never replaces a fuller one: its
// reports are saved beside those, as NAME.incomplete.EXT.
func (o *Output) SaveRun(result *core.Result, say func(string)) error {
	safe := *o
	if result.Config.Incomplete != "" || mostlyFailed(result) {
		for n := 1; holdMore(safe.Saves, result); n++ {
			safe.Saves = beside(o.Saves, n)
		}
	}
	if !slices.Equal(safe.Saves, o.Saves) {
		say("this run is incomplete, so it does not replace " + strings.Join(o.Saves, ", "))
	}
	return safe.Save(result, say)
}

// mostlyFailed reports whether most requests of some system did.
func mostlyFailed(r *core.Result) bool {
	lead := map[string]int{} // of failures over replies
	for i := range r.Rows {
		if row := &r.Rows[i]; row.Error != "" {
			lead[row.System]++
		} else {
			lead[row.System]--
		}
	}
	return slices.ContainsFunc(r.Config.Systems, func(s core.Profile) bool { return lead[s.Name] > 0 })
}

// replies counts the rows that did not fail.
func replies(r *core.Result) (n int) {
	for i := range r.Rows {
		if r.Rows[i].Error == "" {
			n++
		}
	}
	return n
}

// holdMore reports whether any of paths may hold a fuller run than result. Only JSON can be read back, so another
// format may, unless it was saved together with a run that is no fuller.
func holdMore(paths []string, result *core.Result) bool {
	var unknown, vouched bool
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			continue
		}
		if format, _ := report.FormatOf(path); format != "json" {
			unknown = true
		} else if old, err := runs.Load(path); err != nil || replies(old) > replies(result) {
			return true
		} else {
			vouched = true
		}
	}
	return unknown && !vouched
}

func beside(paths []string, n int) (others []string) {
	mark := ".incomplete"
	if n > 1 {
		mark += fmt.Sprint("-", n)
	}
	for _, path := range paths {
		others = append(others, strings.TrimSuffix(path, filepath.Ext(path))+mark+filepath.Ext(path))
	}
	return others
}
