package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
)

const localLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// letterForm matches B, b, (B), B) and "B.", alone or before a choice's text.
var letterForm = regexp.MustCompile(`(?s)^\(?([A-Za-z])(?:[.):]\s*(.*))?$`)

// addChoices works out the correct letter, and adds the choices to the prompt if it does not show them already.
func (v *values) addChoices(e *core.Example) {
	e.Choices = v.texts("choices")
	if len(e.Choices) > len(localLetters) {
		v.failf("there are %d choices, and only %d letters", len(e.Choices), len(localLetters))
		return
	}
	if given := v.label("correct_letter"); given != "" {
		e.CorrectLetter = v.checkLetter(given, len(e.Choices))
	}
	if len(e.Choices) == 0 {
		return
	}
	bare := withoutLetters(e.Choices)
	if e.CorrectLetter == "" && len(e.Answers) > 0 {
		e.CorrectLetter = v.deriveLetter(e.Answers, bare)
	}
	e.Choices = bare
	if !showsChoices(*e) {
		var list strings.Builder
		for i, choice := range e.Choices {
			fmt.Fprintf(&list, "%c. %s\n", localLetters[i], choice)
		}
		extendQuestion(e, list.String()+"\nAnswer with the letter of the correct choice.")
	}
}

// checkLetter checks the correct letter. If the record has no choices, any letter is valid, because the prompt may list
// them.
func (v *values) checkLetter(given string, choices int) string {
	match := letterForm.FindStringSubmatch(given)
	if match == nil {
		v.failf("correct_letter must be a letter, such as B, not %.40q", given)
		return ""
	}
	letter := strings.ToUpper(match[1])
	if choices > 0 && !strings.Contains(localLetters[:choices], letter) {
		v.failf("correct_letter is %s, but the choices end at %c", letter, localLetters[choices-1])
	}
	return letter
}

// deriveLetter finds the one choice that the answers name, by its text or its letter. A position is refused, because some
// files count from 0 and others from 1.
func (v *values) deriveLetter(answers, choices []string) string {
	var named []string
	for i, choice := range choices {
		letter := localLetters[i : i+1]
		if slices.ContainsFunc(answers, func(answer string) bool { return namesChoice(answer, letter, choice) }) {
			named = append(named, letter)
		}
	}
	switch len(named) {
	case 0:
		v.failf("the answer %.40q is neither the text of a choice nor a letter from A to %c: add correct_letter",
			answers[0], localLetters[len(choices)-1])
	case 1:
		return named[0]
	default:
		v.failf("the answer %.40q could mean choice %s: add correct_letter", answers[0], strings.Join(named, " or "))
	}
	return ""
}

func namesChoice(answer, letter, choice string) bool {
	answer, choice = strings.TrimSpace(answer), strings.TrimSpace(choice)
	match := letterForm.FindStringSubmatch(answer)
	return strings.EqualFold(answer, choice) ||
		match != nil && strings.EqualFold(match[1], letter) && (match[2] == "" || strings.EqualFold(match[2], choice))
}

// withoutLetters strips "A. " and so on, if every choice has its own letter in front.
func withoutLetters(choices []string) []string {
	bare := make([]string, len(choices))
	for i, choice := range choices {
		match := letterForm.FindStringSubmatch(choice)
		if match == nil || match[1] != localLetters[i:i+1] || match[2] == "" {
			return choices
		}
		bare[i] = match[2]
	}
	return bare
}

// showsChoices reports whether the prompt gives every choice after its letter. That the text of each occurs
// somewhere is not enough: a passage often mentions them all.
func showsChoices(e core.Example) bool {
	texts := append(promptTexts(e), e.Turns...)
	for i, choice := range e.Choices {
		if !slices.ContainsFunc(texts, func(text string) bool { return showsChoice(text, localLetters[i:i+1], choice) }) {
			return false
		}
	}
	return true
}

func showsChoice(text, letter, choice string) bool {
	choice = strings.TrimSpace(choice)
	for _, mark := range []string{".", ")", ":", "]", " -"} {
		for _, label := range []string{letter + mark, strings.ToLower(letter) + mark} {
			for rest, found := text, true; found; {
				if _, rest, found = strings.Cut(rest, label); found && strings.HasPrefix(strings.TrimLeft(rest, " \t"), choice) {
					return true
				}
			}
		}
	}
	return false
}
