package agree

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/jsonline"
)

// Calls compares tool calls by structure.
type Calls struct {
	// Tools is the JSON of the schemas on offer, if they are known.
	Tools json.RawMessage
	// Ignored names arguments to leave out, at any depth.
	Ignored []string
}

// Score is 0 unless both replies make the same calls, in any order. If they do, it is the agreement between the prose in
// their arguments, or 1 if there is no prose. It also returns got in the form in which it was compared.
func (c Calls) Score(got, want []core.ToolCall) (score float64, compared string) {
	calls, prose := c.readAll(got)
	wanted, wantedProse := c.readAll(want)
	compared = strings.Join(calls, ", ")
	if !slices.Equal(calls, wanted) {
		return 0, compared
	}
	score = 1
	for _, call := range slices.Compact(calls) {
		same, _ := Texts(prose[call], wantedProse[call])
		score = min(score, same)
	}
	return score, compared
}

// readAll normalises and sorts calls, so that equal calls have the same text. It returns the prose of each call
// separately.
func (c Calls) readAll(calls []core.ToolCall) (written []string, prose map[string]string) {
	prose = map[string]string{}
	for _, call := range calls {
		f := call.Function
		arguments, carried := c.read(f.Name, f.Arguments)
		f.Arguments = arguments
		written = append(written, f.String())
		prose[f.String()] += carried + "\n"
	}
	slices.Sort(written)
	return written, prose
}

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	// scriptCall is a call in the JavaScript that Codex gives its custom tool.
	scriptCall = regexp.MustCompile(`\btools\.(\w+)\((\{(?:` + quoted + `|[^{}"])*\})\)`)
	bareKey    = regexp.MustCompile(quoted + `|\w+:`)
)

// read normalises a call's arguments, and drops those that only explain the call. Free text stays as it is, except for
// any calls inside it.
func (c Calls) read(tool, arguments string) (canonical, prose string) {
	if arguments = strings.TrimSpace(arguments); arguments == "" {
		return "{}", ""
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || int(decoder.InputOffset()) < len(arguments) {
		canonical = scriptCall.ReplaceAllStringFunc(arguments, func(call string) string {
			parts := scriptCall.FindStringSubmatch(call)
			inner, carried := c.read(parts[1], bareKey.ReplaceAllStringFunc(parts[2], quoteKey))
			prose += carried
			return "tools." + parts[1] + "(" + inner + ")"
		})
		return canonical, prose
	}
	value = c.plain(value)
	if members, ok := value.(map[string]any); ok {
		prose = c.takeProse(tool, members)
	}
	return string(jsonline.Raw(value)), prose
}

func quoteKey(token string) string {
	if token[0] == '"' {
		return token
	}
	return `"` + strings.TrimSuffix(token, ":") + `":`
}

// plain normalises the numbers in value, and drops the members that are ignored or carry no information.
func (c Calls) plain(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			// Claude Code logs its editor's default whether or not the model gave it, and shows activeForm in a spinner.
			if v[name] = c.plain(member); slices.Contains(c.Ignored, name) || name == "replace_all" && member == false ||
				name == "activeForm" {
				delete(v, name)
			}
		}
	case []any:
		for i, item := range v {
			v[i] = c.plain(item)
		}
	case json.Number:
		// Integers stay as written, since a float would merge long ids.
		if number, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return number
		}
	}
	return value
}

var (
	explains = regexp.MustCompile(
		`(?i)^(?:description|explanation|justification|reason(?:ing)?|rationale|thoughts?|thinking|purpose|why)$`)
	// storesDescription matches tools such as create_ticket, whose description is what they store.
	storesDescription = regexp.MustCompile(`(?:(?:^|[^a-zA-Z])(?i:create|add|new|update|edit|set|open|submit|report|post|save)|` +
		`Create|Add|Update)(?:[^a-z]|$)`)
	// actionArgument matches the arguments that say in full what a coding agent's call does.
	actionArgument = regexp.MustCompile(`(?i)^(?:command|cmd|code|script|patch)$|path$|file$`)
)

// takeProse removes the arguments that are prose from a call. It returns those that are the content of the call, as
// opposed to an explanation of it.
func (c Calls) takeProse(tool string, arguments map[string]any) string {
	names := slices.Sorted(maps.Keys(arguments))
	alone := !slices.ContainsFunc(names, func(name string) bool { return !explains.MatchString(name) })
	stored := storesDescription.MatchString(tool) && !slices.ContainsFunc(names, actionArgument.MatchString)
	var payload []string
	for _, name := range names {
		value, isText := arguments[name].(string)
		if !isText && arguments[name] != nil || !explains.MatchString(name) && name != "prompt" || c.isCode(tool, name, value) {
			continue
		}
		delete(arguments, name)
		if alone || name == "prompt" || stored && name == "description" {
			payload = append(payload, value)
		}
	}
	return strings.Join(payload, "\n")
}

var code = regexp.MustCompile(`^[a-zA-Z0-9]+(?:_[a-zA-Z0-9]+)+$`)

// isCode reports whether an argument is one of a fixed set, such as the reason for a refund.
func (c Calls) isCode(tool, argument, value string) bool {
	for _, t := range gjson.ParseBytes(c.Tools).Array() {
		if function := t.Get("function"); function.Exists() {
			t = function
		}
		enum := ".properties." + gjson.Escape(argument) + ".enum.0"
		if t.Get("name").Str == tool && (t.Get("parameters"+enum).Exists() || t.Get("input_schema"+enum).Exists()) {
			return true
		}
	}
	return argument == "reason" && code.MatchString(value)
}
