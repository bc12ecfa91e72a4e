package offline

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/prompt"
)

// tries is how often an agent makes the same call before it gives up.
const tries = 2

// An agent takes one turn at an agent task. It knows how each kind is solved, and nothing else that is not in the
// prompt: it keeps no notes, and works backwards from the answer to the first fact that it cannot see.
type agent struct {
	sight
	// The turn ends at the first fact that is missing, with either calls for it or the tool whose result is lost.
	next []prompt.FunctionCall
	lost string
}

// act returns the next turn of an agent task. It reports false if p is none.
func act(p prompt.Prompt) (text string, calls []prompt.ToolCall, ok bool) {
	for _, kind := range taskKinds {
		if !slices.Contains(p.ToolNames(), kind.tool) {
			continue
		}
		a := &agent{sight: look(p)}
		subject := kind.subject.FindStringSubmatch(a.opening)
		if subject == nil {
			continue
		}
		text = kind.solve(a, subject[1])
		if a.lost != "" {
			return "I cannot finish: what " + a.lost + " returned is no longer to be had.", nil, true
		}
		for i, call := range a.next {
			id := fmt.Sprintf("call%03d%02d", len(p.Messages), i)
			text, calls = "", append(calls, prompt.ToolCall{ID: id, Type: "function", Function: call})
		}
		return text, calls, true
	}
	return "", nil, false
}

func (a *agent) stuck() bool { return a.next != nil || a.lost != "" }

// A fact is a value that is looked for only when it is needed. It is empty once the agent is stuck.
type fact func() string

func known(value string) fact { return func() string { return value } }

// A source is a tool, with the facts that are its arguments.
type source struct {
	*agent
	tool   string
	params []param
	once   bool
}

type param struct {
	name  string
	value fact
}

func (a *agent) source(tool string, params ...param) source { return source{a, tool, params, false} }

func (s source) shownOnce() source {
	s.once = true
	return s
}

// recalled is value, or the argument that it has already been given as, which outlasts the result that it came from.
func (a *agent) recalled(tool, name string, value fact) fact {
	return func() string {
		for _, call := range slices.Backward(a.calls) {
			if given := gjson.Get(call.Arguments, name).Str; call.Name == tool && given != "" {
				return given
			}
		}
		return value()
	}
}

// fact is what has the shape in an entry of the source that holds all of the keys.
func (s source) fact(shape *regexp.Regexp, keys ...fact) fact {
	return func() string {
		words := make([]string, len(keys))
		for i, key := range keys {
			words[i] = key()
		}
		if s.stuck() {
			return ""
		}
		if found := s.find(shape, words...); len(found) > 0 {
			return found[0]
		}
		s.fetch(words)
		return ""
	}
}

// fetch decides how to see the entries that hold each list of words: by a first call, through a proxy's offer to give
// back what it took out, or by a search. What is shown only once is asked for again, in vain.
func (s source) fetch(wanted ...[]string) {
	arguments := map[string]string{}
	for _, p := range s.params {
		arguments[p.name] = s.recalled(s.tool, p.name, p.value)()
	}
	if s.stuck() {
		return
	}
	if s.call(s.tool, arguments, 1) {
		return
	}
	for _, hash := range s.offers(s.tool) {
		s.call(s.retriever, map[string]string{"hash": hash}, 1)
	}
	switch {
	case s.next != nil:
	case s.once || !slices.Contains(s.tools, "search_output"):
		s.call(s.tool, arguments, tries)
	default:
		for _, words := range wanted {
			s.call("search_output", map[string]string{"tool": s.tool, "words": strings.Join(words, " ")}, tries)
		}
	}
	if s.next == nil {
		s.lost = s.tool
	}
}

// call adds a call to the turn, unless the tool is not offered or the call has been made limit times.
func (a *agent) call(tool string, arguments map[string]string, limit int) bool {
	for _, made := range a.calls {
		same := made.Name == tool
		for name, value := range arguments {
			same = same && gjson.Get(made.Arguments, name).Str == value
		}
		if same {
			limit--
		}
	}
	if limit <= 0 || !slices.Contains(a.tools, tool) {
		return false
	}
	encoded, _ := json.Marshal(arguments) // strings cannot fail
	a.next = append(a.next, prompt.FunctionCall{Name: tool, Arguments: string(encoded)})
	return true
}
