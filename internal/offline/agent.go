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

// maxTries is how often an agent makes the same call before it gives up.
const maxTries = 2

// An agent plays one turn of an agent task. It knows how to solve each kind of task, but all its facts come from the
// prompt, and it remembers nothing between turns. It works backwards from the answer until it needs a fact that the
// prompt lacks.
type agent struct {
	promptView
	// The turn ends at the first missing fact. Then next has the calls that would fetch it, or else lost names the tool
	// whose result cannot be fetched again.
	next []prompt.FunctionCall
	lost string
}

// nextTurn returns the next turn of an agent task. ok is false if p is not an agent task.
func nextTurn(p prompt.Prompt) (text string, calls []prompt.ToolCall, ok bool) {
	for _, kind := range taskKinds {
		if !slices.Contains(p.ToolNames(), kind.tool) {
			continue
		}
		a := &agent{promptView: viewOf(p)}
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

// reuseArgument returns the value that an earlier call of tool had for this argument, or else value. The earlier call
// stays in the prompt even if the result that the value came from has been removed.
func (a *agent) reuseArgument(tool, name string, value fact) fact {
	return func() string {
		for _, call := range slices.Backward(a.calls) {
			if given := gjson.Get(call.Arguments, name).Str; call.Name == tool && given != "" {
				return given
			}
		}
		return value()
	}
}

// fact returns the text that matches pattern in a record or line that holds all of the keys. If the prompt has none, the
// agent tries to fetch it from s.
func (s source) fact(pattern *regexp.Regexp, keys ...fact) fact {
	return func() string {
		words := make([]string, len(keys))
		for i, key := range keys {
			words[i] = key()
		}
		if s.stuck() {
			return ""
		}
		if found := s.find(pattern, words...); len(found) > 0 {
			return found[0]
		}
		s.fetch(words)
		return ""
	}
}

// fetch adds the calls that would show the entries that hold each list of words. It calls the tool if it has not done so
// yet. Otherwise it asks a proxy for the text that the proxy removed, or else searches. A tool that shows its result only
// once is called again, although that will not help.
func (s source) fetch(wanted ...[]string) {
	arguments := map[string]string{}
	for _, p := range s.params {
		arguments[p.name] = s.reuseArgument(s.tool, p.name, p.value)()
	}
	if s.stuck() {
		return
	}
	if s.call(s.tool, arguments, 1) {
		return
	}
	for _, hash := range s.retrievalHashes(s.tool) {
		s.call(s.retriever, map[string]string{"hash": hash}, 1)
	}
	switch {
	case s.next != nil:
	case s.once || !slices.Contains(s.tools, "search_output"):
		s.call(s.tool, arguments, maxTries)
	default:
		for _, words := range wanted {
			s.call("search_output", map[string]string{"tool": s.tool, "words": strings.Join(words, " ")}, maxTries)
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
