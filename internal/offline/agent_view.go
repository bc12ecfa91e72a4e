package offline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"contextbench/prompt"
)

// A promptView is what an agent can see in its prompt.
type promptView struct {
	opening string // all that was said to it, other than results
	tools   []string
	calls   []prompt.FunctionCall
	results []result
	// retriever is the name of a proxy's tool that returns the text which the proxy removed, if the prompt offers such a
	// tool.
	retriever string
}

// A result is a text that the agent was shown. Its tool is empty if no call is paired with it.
type result struct{ tool, text string }

func viewOf(p prompt.Prompt) promptView {
	s, called := promptView{tools: p.ToolNames()}, map[string]string{}
	for i, part := range p.Parts() {
		switch {
		case part.Kind() == prompt.Call:
			s.calls = append(s.calls, prompt.FunctionCall{Name: part.Name(), Arguments: part.Text()})
			called[part.ID()] = part.Name()
			if searched := gjson.Get(part.Text(), "tool").Str; searched != "" {
				called[part.ID()] = searched
			}
		case part.Kind() == prompt.Result:
			s.results = append(s.results, result{called[part.ID()], part.Text()})
		case part.Kind() == prompt.Text: // a proxy may have moved a result here
			s.results = append(s.results, result{"", part.Text()})
			if p.Messages[i].Role != "assistant" {
				s.opening += part.Text() + "\n"
			}
		}
	}
	if i := slices.IndexFunc(s.tools, func(name string) bool { return strings.Contains(name, "retrieve") }); i >= 0 {
		s.retriever = s.tools[i]
	}
	return s
}

func (s promptView) called(tool string) bool {
	return slices.ContainsFunc(s.calls, func(call prompt.FunctionCall) bool { return call.Name == tool })
}

var marker = regexp.MustCompile(`(?:hash[=:]\s*"?|ccr:)([0-9a-f]{8,})`)

// retrievalHashes lists the hashes that a proxy left in the tool's results, in place of the text that it removed.
func (s promptView) retrievalHashes(tool string) (hashes []string) {
	for _, r := range s.results {
		if r.tool != tool && r.tool != "" {
			continue
		}
		for _, m := range marker.FindAllStringSubmatch(r.text, -1) {
			if !slices.Contains(hashes, m[1]) {
				hashes = append(hashes, m[1])
			}
		}
	}
	return hashes
}

// find returns the match of pattern, or its first group, in each entry that holds all of the words.
func (s promptView) find(pattern *regexp.Regexp, words ...string) (found []string) {
	for _, entry := range s.entries(words...) {
		if m := pattern.FindStringSubmatch(entry); m != nil {
			found = append(found, m[min(1, len(m)-1)])
		}
	}
	return found
}

// entries returns the records and lines that hold all of the words. Values are recognised by their form and not by the
// names of columns, so it does not matter whether a record is JSON or the row of a table.
func (s promptView) entries(words ...string) (entries []string) {
	holds := func(text string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
	var split func(text string)
	var walk func(value gjson.Result)
	walk = func(value gjson.Result) {
		var members []string
		value.ForEach(func(_, member gjson.Result) bool {
			switch nested := member.IsObject() || member.IsArray(); {
			case nested && holds(member.Raw):
				walk(member)
			case nested:
			case value.IsArray() && len(member.Str) > longestCell || strings.ContainsAny(member.Str, "\n{"):
				split(member.Str)
			default:
				members = append(members, member.Raw)
			}
			return true
		})
		if entry := strings.Join(members, " "); holds(entry) {
			entries = append(entries, entry)
		}
	}
	split = func(text string) {
		if !holds(text) {
			return
		}
		if value := gjson.Parse(text); value.Type == gjson.JSON && gjson.Valid(text) {
			walk(value)
			return
		}
		for line := range strings.Lines(recordBreaks.Replace(text)) {
			if holds(line) {
				entries = append(entries, line)
			}
		}
	}
	for _, r := range s.results {
		split(r.text)
	}
	return entries
}

// longestCell is the length above which a string in an array counts as a line of text, and not as a cell of a row.
const longestCell = 40

// recordBreaks puts each record on its own line, in JSON that has been cut or that is quoted within other text.
var recordBreaks = strings.NewReplacer(`\n`, "\n", "{", "\n{", "],[", "\n")
