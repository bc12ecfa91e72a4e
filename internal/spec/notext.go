package spec

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset"
	"contextbench/internal/redact"
)

// Shown returns result as reports are to show it.
func (o *Output) Shown(result *core.Result) *core.Result {
	if !o.noText {
		return result
	}
	return withoutText(result)
}

// ShownError returns the error that ended a run as the user is to see it. Any part of a fatal error may quote a server or a
// program, and they may quote a prompt. Other errors have the parts that quote data marked.
func (o *Output) ShownError(err error) error {
	if !o.noText || err == nil {
		return err
	} else if !errors.Is(err, core.ErrFatal) {
		return rewordedError{err, o.ShownMessage(redact.Message(err, "(the details may quote your data, so --no-text leaves them out)"))}
	}
	cause := "the run stopped on an error"
	if known, ok := errors.AsType[textlessError](err); ok {
		cause = o.ShownMessage(known.WithoutText())
	}
	return core.Fatal("%s (the full message may quote your data, so --no-text leaves it out)", cause)
}

type rewordedError struct {
	error
	message string
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.error }

// A textlessError can describe itself without quoting anyone.
type textlessError interface {
	error
	WithoutText() string
}

// withoutText keeps the names of the built-in datasets.
func withoutText(result *core.Result) *core.Result {
	var public []string
	for _, d := range result.Config.Datasets {
		if _, _, err := dataset.Find(d.Name); err == nil {
			public = append(public, d.Name)
		}
	}
	return result.WithoutText(public...)
}

// ShownMessage returns a message with the labels that reports use in place of the run's private names.
func (o *Output) ShownMessage(message string) string {
	for _, name := range o.private {
		message = name.pattern.ReplaceAllString(message, "${1}"+strings.ReplaceAll(name.label, "$", "$$")+"${2}")
	}
	return message
}

// A privateName is the name or path of a user's dataset, or the name of a system that holds a value of a sweep.
type privateName struct {
	text, label string
	pattern     *regexp.Regexp
}

// hideNames notes the private names of a run under --no-text. It returns a host that does not say them.
func (s *Spec) hideNames(host Host, lineup []System) Host {
	if !s.noText {
		return host
	}
	add := func(text, label string) {
		before := `^|[^\w-]`
		if !strings.ContainsAny(text, `/\.:=_-0123456789`) { // it may be a word of our own sentences, such as data
			before = `^|\bdataset `
		}
		pattern := regexp.MustCompile(`(` + before + `)` + regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD")) + `($|[^\w-])`)
		s.private = append(s.private, privateName{text, label, pattern})
	}
	var named core.Result
	for _, system := range lineup {
		named.Config.Systems = append(named.Config.Systems, core.Profile{Name: system.Name, Series: system.series})
	}
	for i, shown := range named.WithoutText().Numbered().Config.Systems {
		if shown.Name != lineup[i].Name {
			add(lineup[i].Name, shown.Name)
		}
	}
	n := 0
	for _, path := range s.Datasets {
		if _, _, err := dataset.Find(path); err == nil && !s.Replay {
			continue
		}
		if n++; s.Replay { // whose paths are one dataset
			n = 1
		}
		whole, _ := filepath.Abs(path) // it fails only without a working folder
		label := "dataset-" + strconv.Itoa(n)
		add(path, label)
		for name := filepath.Base(whole); name != ""; name = strings.TrimSuffix(name, filepath.Ext(name)) {
			if add(name, label); filepath.Ext(name) == "" {
				break
			}
		}
	}
	if s.Replay {
		add(strings.Join(s.Datasets, ", "), "dataset-1")
	}
	slices.SortStableFunc(s.private, func(a, b privateName) int { return len(b.text) - len(a.text) }) // one may hold another
	return discreetHost{host, &s.Output}
}

// A discreetHost passes its messages through [Output.ShownMessage].
type discreetHost struct {
	Host
	output *Output
}

func (h discreetHost) Say(message string) { h.Host.Say(h.output.ShownMessage(message)) }
