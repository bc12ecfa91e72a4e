package cli

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"contextbench/internal/printable"

	"github.com/dustin/go-humanize"

	cb "contextbench"
)

func (a *app) dryRun(run cb.Run, format string) error {
	estimates, err := cb.DryRun(a.draining, run)
	if err != nil {
		return err
	}
	if format == "json" {
		return a.printJSON(estimates)
	}
	total := cb.Estimate{System: "total", InputUSD: new(0.0)}
	for _, e := range estimates {
		total.Requests, total.InputTokens = total.Requests+e.Requests, total.InputTokens+e.InputTokens
		if e.InputUSD == nil {
			total.InputUSD = nil
		} else if total.InputUSD != nil {
			*total.InputUSD += *e.InputUSD
		}
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "System\tmodel\trequests\tinput tokens\tinput cost")
	for _, e := range append(estimates, total) {
		cost := "n/a"
		if e.InputUSD != nil {
			cost = fmt.Sprintf("$%.4f", *e.InputUSD)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", printable.Line(e.System), printable.Line(e.Model),
			humanize.Comma(int64(e.Requests)), humanize.Comma(int64(e.InputTokens)), cost)
	}
	fmt.Fprintln(table, "\nNothing was sent. These are our own counts before compression, cache discounts and stored replies."+
		"\nReplies and a judge cost extra.")
	for _, e := range estimates {
		if source := run.Prices.Source(e.Model); source != "" {
			fmt.Fprintf(table, "Prices: %s.\n", printable.Line(source))
			break
		}
	}
	return table.Flush()
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
