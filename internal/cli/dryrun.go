package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"contextbench/internal/printable"

	"github.com/dustin/go-humanize"

	"contextbench/core"
	"contextbench/internal/runner"
	"contextbench/internal/spec"
)

func (a *app) dryRun(run *spec.Run, format string) error {
	estimates, err := runner.DryRun(a.draining, run.Run)
	if err != nil {
		return err
	}
	for i := range estimates {
		estimates[i].System = run.ShownMessage(estimates[i].System)
	}
	if format == "json" {
		return a.printJSON(estimates)
	}
	if run.Datasets[0].Driver != nil { // then all of them are tasks
		_, err := fmt.Fprintln(a.stdout, "The tasks and the agents are ready. Nothing was sent.")
		return err
	}
	total := core.Estimate{System: "total", InputUSD: new(0.0), UncachedUSD: new(0.0)}
	for _, e := range estimates {
		total.Requests, total.InputTokens = total.Requests+e.Requests, total.InputTokens+e.InputTokens
		total.CacheReadTokens += e.CacheReadTokens
		total.InputUSD, total.UncachedUSD = plus(total.InputUSD, e.InputUSD), plus(total.UncachedUSD, e.UncachedUSD)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "System\tmodel\trequests\tinput tokens\tinput cost\tcache reads\twith no cache")
	for _, e := range append(estimates, total) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable.Line(e.System), printable.Line(e.Model),
			humanize.Comma(int64(e.Requests)), humanize.Comma(int64(e.InputTokens)), dollars(e.InputUSD),
			humanize.Comma(int64(e.CacheReadTokens)), dollars(e.UncachedUSD))
	}
	fmt.Fprintln(table, "\nNothing was sent. These are our own counts before compression and stored replies. A system that"+
		"\nbreaks the prompt cache pays nearer the last column. Replies, a judge and a program's\nown calls, such as a memory layer's ingest, cost extra.")
	for _, e := range estimates {
		model, _, _ := strings.Cut(e.Model, ", ")
		if source := run.Prices.Source(model); source != "" {
			fmt.Fprintf(table, "Prices: %s.\n", printable.Line(source))
			break
		}
	}
	return table.Flush()
}

func plus(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

func dollars(usd *float64) string {
	if usd == nil {
		return "n/a"
	}
	return fmt.Sprintf("$%.4f", *usd)
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
