// Package ifeval checks the 25 kinds of instruction of IFEval (Zhou et al., 2023), by the rules of its own checker.
package ifeval

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"contextbench/internal/text"
)

// A Rule reports whether a response follows one instruction.
type Rule func(response string) bool

// Compile returns the rule for an instruction, whose arguments are a JSON object. It fails for an unknown instruction,
// a missing or unusable argument, and a language that cannot be detected.
func Compile(id string, arguments json.RawMessage) (Rule, error) {
	kind, known := kinds[id]
	if !known {
		return nil, fmt.Errorf("unknown instruction %q", id)
	}
	var a args
	if len(arguments) > 0 && json.Unmarshal(arguments, &a.values) != nil {
		return nil, fmt.Errorf("instruction %s: its kwargs are not a JSON object", id)
	}
	rule := kind(&a)
	if a.err != nil {
		return nil, fmt.Errorf("instruction %s: %w", id, a.err)
	}
	return rule, nil
}

// Strict reports whether response, as it stands, follows r. A blank one follows nothing.
func (r Rule) Strict(response string) bool { return !blank(response) && r(response) }

// Loose also tries response without its first line, its last line or both, and each of those without asterisks.
func (r Rule) Loose(response string) bool {
	withoutFirst := func(s string) string { _, rest, _ := strings.Cut(s, "\n"); return rest }
	withoutLast := func(s string) string { return s[:max(0, strings.LastIndexByte(s, '\n'))] }
	variants := []string{
		response,
		text.Trim(withoutFirst(response)),
		text.Trim(withoutLast(response)),
		text.Trim(withoutLast(withoutFirst(response))),
	}
	return slices.ContainsFunc(variants, func(variant string) bool {
		return r.Strict(variant) || strings.Contains(variant, "*") && r.Strict(strings.ReplaceAll(variant, "*", ""))
	})
}

func blank(s string) bool { return text.Trim(s) == "" }
