package solution

import (
	"regexp"
	"strings"
)

// A block is the inside of a Markdown fence.
type block struct {
	code     string
	unclosed bool
}

var (
	// A fence opens a line, or names its language at the end of a sentence.
	opening = regexp.MustCompile("^[ \t]*(`{3,}|~{3,})[ \t]*([^`\\s]*)[^`]*$|^[^`]*[^`\\s][ \t]*(`{3,})((?i:py)\\w*)\\s*$")
	python  = regexp.MustCompile(`(?i)^\{?\.?(?:i?py|code|text|$)`)
)

// splitFences returns the text before the first fence, and the fenced blocks that may be Python.
func splitFences(text string) (lead string, blocks []block) {
	lead = text
	var fence, margin, language string
	var code strings.Builder
	finish := func(unclosed bool) {
		if python.MatchString(language) && strings.TrimSpace(code.String()) != "" {
			blocks = append(blocks, block{code.String(), unclosed})
		}
		fence = ""
		code.Reset()
	}
	offset := 0
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence == "":
			if !strings.Contains(line, "```") && !strings.Contains(line, "~~~") {
				break
			}
			if match := opening.FindStringSubmatch(line); match != nil {
				fence, language, margin = match[1]+match[3], match[2]+match[4], indentation(line)
				lead = lead[:min(len(lead), offset)]
			}
		case strings.HasPrefix(trimmed, fence) && len(indentation(line)) < len(margin)+4: // deeper, it is in a docstring
			finish(false)
		case closesAfterCode(trimmed, fence):
			code.WriteString(strings.TrimRight(strings.TrimPrefix(line, margin), "` \t\n") + "\n")
			finish(false)
		default:
			code.WriteString(strings.TrimPrefix(line, margin))
		}
		offset += len(line)
	}
	if fence != "" {
		finish(true)
	}
	return lead, blocks
}

func closesAfterCode(line, fence string) bool {
	return fence[0] == '`' && strings.HasSuffix(line, fence) && line[0] != '#' && strings.Count(line, "`") == len(fence) &&
		line != fence
}

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// dedent moves code to the margin, if all its lines are at least as deep as the first.
func dedent(code string) string {
	var margin string
	var out strings.Builder
	for line := range strings.Lines(code) {
		blank := strings.TrimSpace(line) == ""
		if margin == "" && !blank {
			margin = indentation(line)
		}
		rest, ok := strings.CutPrefix(line, margin)
		if !blank && (margin == "" || !ok) {
			return code
		}
		out.WriteString(rest)
	}
	return out.String()
}
