package tasks

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
)

// Success is the score of a task: 1 if every part of the answer is right, and otherwise 0.
const Success = "success"

// A field is one line of an answer. Its values are amounts of dollars, or ids with one prefix.
type field struct {
	label, hint string
	values      []string
}

// Checker gives [Success].
type Checker struct{}

// Fields implements [core.Evaluator].
func (Checker) Fields(core.Example) []string { return []string{Success} }

// Score implements [core.Evaluator].
func (Checker) Score(_ context.Context, example core.Example, answer core.Answer) (core.Score, error) {
	d, err := detailOf(example)
	if err != nil {
		return core.Score{}, err
	}
	t, _ := d.task()
	reply, success, read := plain.Replace(answer.Text), 1.0, []string{}
	for _, f := range t.answer {
		given := f.read(reply)
		if !slices.Equal(given, f.values) {
			success = 0
		}
		read = append(read, f.label+": "+strings.Join(given, ", "))
	}
	return core.Score{Values: map[string]float64{Success: success}, Extracted: strings.Join(read, "; ")}, nil
}

var (
	plain = strings.NewReplacer("*", "", "`", "", `"`, "", `\`, "", "\r", "", "\u2010", "-", "\u2011", "-", "\u2013", "-", "\u00a0", " ")
	// A value is an id, a date, or a number with what shows it to be money or a share.
	value  = regexp.MustCompile(`(?i)\b([a-z]{2,3})-(\d+)\b|\d{4}-\d\d-\d\d|(-?\$|-)?(\d+(?:,\d{3})*(\.\d+)?)(%?)`)
	bullet = regexp.MustCompile(`^\s*(?:[-•]|\d\.) `)
	listed = regexp.MustCompile(`(?i)^\s*(?:(?:[-•]|\d\.) [a-z]{2,3}-\d+|[a-z]{2,3}-\d+[\s,\]]*$)`)
	aside  = regexp.MustCompile(`\([^()]*\)`)
	// ending is where the values after a label stop: at a reason, a new sentence or another label.
	ending = regexp.MustCompile(`(?i) (?:after|because|since|as|not|instead|which|-|—) |\. |\b[a-z_]+\s*:`)
)

// read returns the values that reply gives for f, sorted: those after the last label that has any or, with no label,
// all that it has of their kind. So a reply that offers several is wrong, and one that explains itself is not.
func (f field) read(reply string) []string {
	labels := regexp.MustCompile(`(?i)\b`+f.label+`(?:[ _][a-z]+){0,2}\s*[:=|]\s*`).FindAllStringIndex(reply, -1)
	if labels == nil {
		return f.among(reply, false)
	}
	for _, at := range slices.Backward(labels) {
		if given := f.among(statement(reply[at[1]:]), true); len(given) > 0 {
			return given
		}
	}
	return nil
}

// statement returns the start of text that states values: a line, with any lines of a list that goes on from it.
func statement(text string) string {
	lines := strings.Split(aside.ReplaceAllString(text, ""), "\n")
	n := 1
	for n < len(lines) && listed.MatchString(lines[n]) {
		n++
	}
	if sum := strings.LastIndex(lines[0], " = "); sum >= 0 && !strings.ContainsAny(lines[0][:sum], ":,;") {
		lines[0] = lines[0][sum:]
	}
	for i := range lines[:n] {
		lines[i] = ending.Split(bullet.ReplaceAllString(lines[i], ""), 2)[0]
	}
	return strings.Join(lines[:n], "\n")
}

// among finds the values of f's kind in text. Away from a label, a whole number counts only with a dollar sign.
func (f field) among(text string, afterLabel bool) (given []string) {
	prefix, _, isID := strings.Cut(f.values[0], "-")
	for _, m := range value.FindAllStringSubmatch(text, -1) {
		kind, digits, sign, number, fraction, percent := m[1], m[2], m[3], m[4], m[5], m[6]
		if isID && strings.EqualFold(kind, prefix) {
			given = append(given, prefix+"-"+digits)
		} else if !isID && number != "" && percent == "" && (afterLabel || sign+fraction != "") {
			amount, _ := strconv.ParseFloat(strings.ReplaceAll(number, ",", ""), 64) // the pattern has checked it
			given = append(given, strings.TrimSuffix(sign, "$")+dollars(int(math.Round(100*amount))))
		}
	}
	slices.Sort(given)
	return slices.Compact(given)
}
