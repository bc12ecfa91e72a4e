package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/printable"
)

func (a *app) datasetsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "datasets",
		Short: "List, show or download the built-in datasets",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.listDatasets() },
	}
	command.AddCommand(&cobra.Command{
		Use:               "show NAME[:CONFIG]",
		Short:             "Print a dataset's configs and its first prompt",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeDatasets,
		RunE:              func(_ *cobra.Command, args []string) error { return a.showDataset(args[0]) },
	}, &cobra.Command{
		Use:               "pull NAME[:CONFIG]...",
		Short:             "Download datasets ahead of a run",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeDatasets,
		RunE:              func(_ *cobra.Command, args []string) error { return a.pullDatasets(args) },
	})
	return command
}

func (a *app) listDatasets() error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tTASK\tMAIN SCORE\tSIZE\tLICENCE")
	for _, b := range dataset.Catalog() {
		if b.LittleContext {
			b.Name += " *"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", b.Name, b.Task, b.MainScore, b.Size, licence(b))
	}
	fmt.Fprintln(table, "\n* Too little context to compress: these only show whether a system does harm.")
	return table.Flush()
}

func licence(b dataset.Benchmark) string {
	if b.Gated {
		return b.Licence + " (gated)"
	}
	return b.Licence
}

func (a *app) showDataset(spec string) error {
	b, _, err := dataset.Find(spec)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "%s: %s\n", b.Name, b.Task)
	for _, fact := range [][2]string{
		{"Main score", b.MainScore}, {"Size", b.Size}, {"Licence", licence(b)},
		{"Configs", strings.Join(b.Configs, ", ")}, {"Default", b.Default}, {"Note", b.Note},
	} {
		if fact[1] != "" {
			fmt.Fprintf(a.stdout, "%-12s%s\n", fact[0]+":", fact[1])
		}
	}
	opened, err := a.Open(spec, dataset.Options{Limit: 1})
	if err != nil {
		return err
	}
	defer opened.Close()
	fmt.Fprintf(a.stdout, "%-12s%s\n", "Source:", opened.Source)
	for example, err := range opened.Examples {
		if err != nil {
			return err
		}
		a.showExample(example)
	}
	return nil
}

func (a *app) showExample(e core.Example) {
	const shown = 1200 // characters at each end of a long part
	part := func(title, text string) {
		if runes := []rune(text); len(runes) > 3*shown {
			text = fmt.Sprintf("%s\n[%d characters left out]\n%s", string(runes[:shown]), len(runes)-2*shown, string(runes[len(runes)-shown:]))
		}
		if text != "" {
			fmt.Fprintf(a.stdout, "\n--- %s\n", title)
		}
		for line := range strings.Lines(text) {
			words := strings.TrimLeft(line, " ")
			fmt.Fprintln(a.stdout, line[:len(line)-len(words)]+printable.Line(strings.TrimRight(words, "\r\n")))
		}
	}
	part("tools", string(e.Tools))
	for _, m := range (core.Request{Context: e.Context, History: e.Messages, Question: e.Question}).Messages() {
		text := m.Text()
		for _, call := range m.ToolCalls() {
			text += call.Function.String() + "\n"
		}
		part(m.Role, text)
	}
	for _, turn := range e.Turns {
		part("user, after the reply", turn)
	}
	part("reference (never sent)", cmp.Or(e.CorrectLetter, strings.Join(e.Answers, "\n")))
}

func (a *app) pullDatasets(specs []string) error {
	for _, spec := range specs {
		if _, _, err := dataset.Find(spec); err != nil {
			return err
		}
	}
	display := a.newDisplay()
	defer display.close()
	for _, spec := range specs {
		if err := dataset.Pull(a.draining, spec, dataset.Options{Progress: display.download, Notify: a.Say}); err != nil {
			return err
		}
		a.Say(spec + " is ready")
	}
	return nil
}

// completeDatasets offers names, and configs after a colon. Where neither fits, the shell offers files.
func completeDatasets(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	for _, b := range dataset.Catalog() {
		offers = append(offers, b.Name)
		if strings.HasPrefix(typed, b.Name+":") {
			for _, config := range b.Configs {
				offers = append(offers, b.Name+":"+config)
			}
		}
	}
	other := func(offer string) bool { return !strings.HasPrefix(offer, typed) }
	return slices.DeleteFunc(offers, other), cobra.ShellCompDirectiveDefault
}
