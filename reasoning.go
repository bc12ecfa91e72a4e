package contextbench

import (
	"regexp"
	"strings"
)

var reasoningTag = regexp.MustCompile(`(?i:<(/?)(?:think|thinking|thought|reasoning)>)|\[(/?)THINK\]`)

// withoutReasoning takes reasoning blocks out of a reply. A block that was never opened began with the reply, since
// the chat template supplied the tag. One that is never closed runs to the end: no answer was reached.
func withoutReasoning(text string) string {
	if !strings.Contains(text, "<") && !strings.Contains(text, "THINK]") {
		return text
	}
	tags := reasoningTag.FindAllStringIndex(text, -1)
	if tags == nil {
		return text
	}
	var kept strings.Builder
	from, inside := 0, false
	for i, tag := range tags {
		closing := text[tag[0]+1] == '/'
		if !inside && (!closing || i > 0) {
			kept.WriteString(text[from:tag[0]])
		}
		from, inside = tag[1], !closing
	}
	if !inside {
		kept.WriteString(text[from:])
	}
	// Only whole blank lines go from the start: a reply that continues a program needs its indentation.
	answer := strings.TrimRight(kept.String(), " \t\r\n")
	blank := len(answer) - len(strings.TrimLeft(answer, " \t\r\n"))
	if line := strings.LastIndexByte(answer[:blank], '\n'); line >= 0 {
		return answer[line+1:]
	}
	return answer[blank:]
}
