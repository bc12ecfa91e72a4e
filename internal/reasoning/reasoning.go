// Package reasoning separates a model's answer from its reasoning, by the marks that the model leaves in its reply.
package reasoning

import (
	"regexp"
	"slices"
	"strings"
)

// reasoningMark matches the marks that models leave in a reply where the server has no parser for them. Its groups are
// the marks that open reasoning, those that close it, and those that only frame a part of the reply.
var reasoningMark = func() *regexp.Regexp {
	const (
		name      = `(?:\w+:)?(?:think|thinking|thoughts?|reasoning|scratchpad|inner_monologue)`
		assistant = `(?:<\|start\|>)?(?:assistant)?`
	)
	opening := []string{
		`(?i:<\|?` + name + `\|?>|<\|(?:begin|start)_(?:of_)?` + name + `\|>)`, `◁think▷`, `\[THINK(?:ING)?\]`,
		assistant + `<\|channel\|>(?:analysis|commentary)`, `<\|channel>thought`,
		`^analysis\p{Lu}\p{Ll}*[,:]?[ '’]\pL`, // gpt-oss, where the server drops special tokens
	}
	closing := []string{
		`(?i:<\|?/` + name + `\|?>|<\|end_(?:of_)?` + name + `\|>)`, `◁/think▷`, `\[/THINK(?:ING)?\]`,
		assistant + `<\|channel\|>final(?:[^\n]{0,40}?<\|message\|>)?`, `<channel\|>`, `assistantfinal`,
		// Marks that are plain words can also occur in an ordinary reply, so they count only in pairs.
		`(?s:^\s*Here(?: is|'s) my thought process:.*?Here(?: is|'s) my response:|^Thinking\.\.\.\n.*?\.\.\.done thinking\.)`,
	}
	framing := []string{
		`(?i:<\|(?:(?:begin|start|end)_(?:of_)?(?:solution|response)|end|return)\|>)`,
	}
	var groups []string
	for _, marks := range [][]string{opening, closing, framing} {
		groups = append(groups, "("+strings.Join(marks, "|")+")")
	}
	return regexp.MustCompile(strings.Join(groups, "|"))
}()

// Strip removes blocks of reasoning from a reply. A block with no opening mark starts at the beginning of the reply,
// because the chat template supplied that mark. A block with no closing mark runs to the end, because the model never
// reached an answer.
func Strip(text string) string {
	// Most replies have no mark, and the search for one is slow.
	signs := []string{"<", "◁", "[THINK", "[/THINK", "analysis", "assistantfinal", "thought process:", "hinking."}
	if !slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) }) {
		return text
	}
	var kept strings.Builder
	from, inside, found := 0, false, false
	for _, mark := range reasoningMark.FindAllStringSubmatchIndex(text, -1) {
		opens, closes := mark[2] >= 0, mark[4] >= 0
		if !inside {
			kept.WriteString(text[from:mark[0]])
		}
		if closes && !found {
			kept.Reset()
		}
		from, inside, found = mark[1], opens || inside && !closes, found || opens || closes
	}
	if !found {
		return text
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
