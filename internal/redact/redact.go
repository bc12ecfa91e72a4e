// Package redact marks the errors that may quote the user's data, so that a message can be shown without them.
package redact

import (
	"fmt"
	"slices"
	"strings"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Errorf is like [fmt.Errorf], for a message that may quote the user's data. Wrap its error only with %w.
func Errorf(format string, args ...any) error { return marked{fmt.Errorf(format, args...)} }

// Message returns err's message, with placeholder in place of each error from [Errorf] that it wraps.
func Message(err error, placeholder string) string {
	texts := markedTexts(err)
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	var pairs []string
	for _, text := range texts {
		pairs = append(pairs, text, placeholder)
	}
	return strings.NewReplacer(pairs...).Replace(err.Error())
}

func markedTexts(err error) (texts []string) {
	switch err := err.(type) { //nolint:errorlint // errors.As would find only the first
	case marked:
		return []string{err.Error()}
	case interface{ Unwrap() error }:
		return markedTexts(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			texts = append(texts, markedTexts(inner)...)
		}
	}
	return texts
}
