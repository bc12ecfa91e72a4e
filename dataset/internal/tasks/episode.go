package tasks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/prompt"
)

// maxFound is the most entries that a search returns.
const maxFound = 20

// An episode remembers only what it has shown, so the same calls always get the same results.
type episode struct {
	task
	facts *dataSource
	size  int
	shown map[string][]string // the records of each tool that has given its result
}

// Start begins the task that example stands for.
func Start(_ context.Context, example core.Example) (core.Episode, error) {
	d, err := detailOf(example)
	if err != nil {
		return nil, err
	}
	t, facts := d.task()
	return &episode{t, facts, d.Size, map[string][]string{}}, nil
}

func (e *episode) Next(_ context.Context, reply core.Reply) (results []core.Message, _ error) {
	for _, call := range reply.ToolCalls {
		results = append(results, prompt.NewResult(call.ID, e.run(call.Function)))
	}
	return results, nil
}

func (*episode) Close() error { return nil }

// run answers any call, and says what is wrong with a mistaken one.
func (e *episode) run(call core.FunctionCall) string {
	t, known := e.find(call.Name)
	if !known {
		return e.unknown(call.Name)
	}
	var values []string
	for _, p := range t.params {
		value := strings.TrimSpace(gjson.Get(call.Arguments, p.name).String())
		if value == "" {
			return fmt.Sprintf("%s needs a JSON object of arguments that has %q. %s", t.name, p.name, p.description)
		}
		values = append(values, value)
	}
	if t.name == search.name {
		return e.search(values[0], values[1])
	}
	for i, p := range t.params {
		if !matches(values[i], p.right) {
			return fmt.Sprintf("Nothing for this case is on record under %s %.80q. %s", p.name, values[i], p.description)
		}
	}
	if e.shown[t.name] == nil {
		share := (1 - onceShare) / float64(len(e.tools)-1)
		if t.once {
			share = onceShare
		}
		e.shown[t.name] = t.records(e.facts.fillerFor(t.name), int(share*float64(e.size)))
	} else if t.once {
		return gone(t)
	}
	return t.show(e.shown[t.name])
}

// matches compares an argument with the right one. It ignores case and a short prefix or suffix, so that
// ./src/a.py:12 matches src/a.py.
func matches(given, right string) bool {
	return strings.Contains(strings.ToLower(given), strings.ToLower(right)) && len(given) <= len(right)+len("settings.")
}

func (e *episode) find(name string) (t tool, known bool) {
	if i := slices.IndexFunc(e.tools, func(t tool) bool { return t.name == name }); i >= 0 {
		return e.tools[i], true
	}
	return search, name == search.name
}

func (e *episode) unknown(name string) string {
	known := []string{search.name}
	for _, t := range e.tools {
		known = append(known, t.name)
	}
	slices.Sort(known)
	return fmt.Sprintf("There is no tool named %.80q. The tools are %s.", name, strings.Join(known, ", "))
}

func gone(t tool) string { return "The output of " + t.name + " was shown once, and is gone." }

func (e *episode) search(name, words string) string {
	t, known := e.find(strings.TrimPrefix(name, "functions.")) // as OpenAI's models know their tools
	switch {
	case !known:
		return e.unknown(name)
	case e.shown[t.name] == nil:
		return t.name + " has given no output to search."
	case t.once:
		return gone(t)
	}
	wanted := strings.Fields(strings.ToLower(strings.NewReplacer(",", " ", `"`, " ").Replace(words)))
	found := slices.DeleteFunc(append([]string{t.head}, e.shown[t.name]...), func(entry string) bool {
		entry = strings.ToLower(entry)
		return entry == "" || slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(entry, word) })
	})
	if len(found) == 0 {
		return "No entry holds all of those words. Try fewer."
	}
	if more := len(found) - maxFound; more > 0 {
		found = append(found[:maxFound], fmt.Sprintf("(%d more entries match: add a word to narrow them)", more))
	}
	return strings.Join(found, "\n")
}
