package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/history"
	"contextbench/internal/redact"
	"contextbench/prompt"
)

// A toolSurvey finds the tools whose results a run may hold, so that a reducer cannot name one that is not there.
type toolSurvey struct {
	names    map[string]bool
	previous []core.Message // of the example before, which a step of a conversation extends
}

func (s *toolSurvey) note(name string) {
	if s.names == nil {
		s.names = map[string]bool{}
	}
	s.names[name] = true
}

// surveyTools notes the tools that an example has called, and those that it offers if the model may go on to call them.
func (p *Plan) surveyTools(source int, e *core.Example) {
	if !slices.ContainsFunc(p.Config.Systems, func(s core.Profile) bool { return toolsOf(s) != nil }) {
		return
	}
	for _, m := range e.Messages[history.SharedMessages(p.tools.previous, e.Messages):] {
		for _, part := range m.Parts {
			if part.Kind() == prompt.Call {
				p.tools.note(part.Name())
			}
		}
	}
	if p.tools.previous = e.Messages; p.Loops(source) {
		for _, name := range (prompt.Prompt{Tools: e.Tools}).ToolNames() {
			p.tools.note(name)
		}
	}
}

// toolsOf returns the tools that a reducer is limited to.
func toolsOf(system core.Profile) []string {
	if system.Kind != core.KindReducer || system.Settings["tool"] == "" {
		return nil
	}
	return strings.FieldsFunc(system.Settings["tool"], func(r rune) bool { return r == '+' })
}

// missing describes the first tool that a system names and the survey lacks. It is nil if there is none.
func (s *toolSurvey) missing(systems []core.Profile) error {
	names := slices.Sorted(maps.Keys(s.names))
	for _, system := range systems {
		for _, tool := range toolsOf(system) {
			if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, tool) }) {
				return core.BadInput("%s names the tool %s, but the data has no call to it. %w", system.Name, tool,
					redact.Errorf("The tools in the data are: %s", cmp.Or(strings.Join(names, ", "), "none")))
			}
		}
	}
	return nil
}

// checkTools refuses a reducer for a tool that the data lacks. An outside agent's tools are known only afterwards.
func (p *Plan) checkTools() error {
	if p.hasAgent() {
		return nil
	}
	return p.tools.missing(p.Config.Systems)
}

func (p *Plan) hasAgent() bool {
	return slices.ContainsFunc(p.Datasets, func(d core.Dataset) bool { return d.Driver != nil })
}

// ToolNotes is the check for a run with an outside agent, once its rows are there.
func (p *Plan) ToolNotes(rows []core.Row) []string {
	if !p.hasAgent() {
		return nil
	}
	var called toolSurvey
	for i := range rows {
		for kind := range rows[i].Metadata.Content {
			if name, ok := strings.CutPrefix(kind, core.ContentToolResult); ok {
				called.note(name)
			}
		}
	}
	if err := called.missing(p.Config.Systems); err != nil {
		return []string{err.Error() + "."}
	}
	return nil
}
