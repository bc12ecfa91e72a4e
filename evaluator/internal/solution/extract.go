package solution

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/reasoning"
)

// A program is the code found in a reply.
type program struct {
	code string
	// whole is set if code defines the function that is tested. Otherwise, code is treated as the body of the function
	// that the prompt begins.
	whole bool
	// prose is set if no fence marks the end of the code.
	prose bool
}

const word = `[\w\x80-\x{10ffff}]+`

var (
	unixLines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")

	identifier = regexp.MustCompile(word)
	definition = regexp.MustCompile(`(?m)^(?:(?:(?:async +)?def|class) +(` + word + `)|(` + word + `) *= *lambda\b)`)
	provision  = regexp.MustCompile(`(?m)^(?:(?:from +\S+ +)?import +(.+)|([A-Z_][A-Z\d_]+) *=)`)
	returns    = regexp.MustCompile(`(?m)(?:^|[:;])[ \t]*(?:return|yield)\b`)
	codeStart  = regexp.MustCompile(
		`(?m)^(?:(?:async +)?def +\S+ *\(|class +\w+ *[:(]|(?:from +\S+ +)?import +\w|@\w|[\w, ]+ = )`)
)

// maxBlocks bounds the search for helpers, which compares blocks in pairs.
const maxBlocks = 64

// extract chooses the code in reply. Where a reply gives several solutions, its last one counts.
func extract(reply string, tests core.Tests) program {
	tested := words(cmp.Or(tests.EntryPoint, strings.Join(tests.Asserts, "\n")+"\n"+tests.Check))
	solves := func(code string) bool {
		return slices.ContainsFunc(captured(definition, code), func(name string) bool { return tested[name] })
	}
	lead, blocks := splitFences(unixLines.Replace(reasoning.LongAnswer(reply)))
	blocks = withoutExcerpts(blocks[max(0, len(blocks)-maxBlocks):])

	var whole, body *block
	for i, b := range blocks {
		switch code := dedent(b.code); {
		case solves(code) && (whole == nil || returns.MatchString(code) || !returns.MatchString(whole.code)):
			blocks[i].code, whole = code, &blocks[i]
		case returns.MatchString(code) && (body == nil || !definition.MatchString(b.code)):
			body = &blocks[i]
		}
	}
	switch {
	case whole != nil:
		helpers := slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return solves(dedent(b.code)) })
		return program{code: withHelpers(whole.code, helpers), whole: true, prose: whole.unclosed}
	case solves(dedent(lead)):
		lead = dedent(lead)
		if start := codeStart.FindStringIndex(lead); start != nil {
			lead = lead[start[0]:]
		}
		return program{code: lead, whole: true, prose: true}
	case body != nil:
		return program{code: body.code, prose: body.unclosed}
	case len(blocks) > 0 && !returns.MatchString(lead):
		return program{code: blocks[0].code, prose: blocks[0].unclosed}
	}
	return program{code: withoutIntroduction(lead), prose: true}
}

// completions lists the ways to join p to the start of the program, best first. The first that parses is run.
func (p program) completions(start string) []string {
	if strings.TrimSpace(start) == "" {
		return []string{p.code}
	}
	start = unixLines.Replace(start)
	begun := strings.TrimRight(start, " \t\n")
	last := begun[strings.LastIndexByte(begun, '\n')+1:]
	indent := indentation(last)
	if strings.HasSuffix(last, ":") {
		indent += "    "
	}
	begun += "\n"
	if p.whole {
		// The start supplies imports and helpers. It may end in a bare signature, or not be Python at all.
		return []string{begun + p.code, begun + indent + "pass\n" + p.code, p.code}
	}
	return []string{
		begun + p.code,
		begun + indent + strings.ReplaceAll(dedent(p.code), "\n", "\n"+indent), // a body written at the margin
		begun + indent + strings.TrimLeft(p.code, " \t\n"),                     // one that lost its first indentation
		start + p.code, // one that goes on in the middle of a line
	}
}

// withoutExcerpts drops the blocks that only quote an earlier block, as an explanation of the code often does.
func withoutExcerpts(blocks []block) []block {
	var kept []block
	var seen []map[string]bool
	for _, b := range blocks {
		lines := map[string]bool{}
		for line := range strings.Lines(b.code) {
			if line = strings.TrimSpace(line); line != "" && line != "..." && line[0] != '#' {
				lines[line] = true
			}
		}
		// A corrected solution may also be an earlier one with some lines removed. Unlike an excerpt, it ends as a
		// function does.
		complete := definition.MatchString(b.code) && outerReturn.MatchString(b.code)
		if complete || !slices.ContainsFunc(seen, func(earlier map[string]bool) bool { return subset(lines, earlier) }) {
			kept, seen = append(kept, b), append(seen, lines)
		}
	}
	return kept
}

var outerReturn = regexp.MustCompile(`(?m)^(?: {2}| {4}|\t)return\b`)

func subset(part, whole map[string]bool) bool {
	for key := range part {
		if !whole[key] {
			return false
		}
	}
	return true
}

// withHelpers prepends the other blocks that define a name which code uses but does not define.
func withHelpers(code string, blocks []block) string {
	provided := func(code string) []string { return append(captured(definition, code), captured(provision, code)...) }
	offers := make([][]string, len(blocks))
	for i, b := range blocks {
		offers[i] = provided(b.code)
	}
	used, have := map[string]bool{}, map[string]bool{"as": true}
	taken := make([]bool, len(blocks))
	for queue := []string{code}; len(queue) > 0; queue = queue[1:] {
		for name := range words(queue[0]) {
			used[name] = true
		}
		for _, name := range provided(queue[0]) {
			have[name] = true
		}
		for i := range blocks {
			if !taken[i] && slices.ContainsFunc(offers[i], func(name string) bool { return used[name] && !have[name] }) {
				taken[i], queue = true, append(queue, blocks[i].code)
			}
		}
	}
	var joined strings.Builder
	for i, b := range blocks {
		if taken[i] {
			joined.WriteString(b.code + "\n")
		}
	}
	return joined.String() + code
}

var introduction = regexp.MustCompile(`\A\s*(?:[A-Z][a-z']*[,!]? [^=\n]*[.:!]\s*\n)+`)

// withoutIntroduction drops the sentences that open an unfenced reply.
func withoutIntroduction(text string) string { return introduction.ReplaceAllString(text, "") }

// captured lists the identifiers in the groups of each match.
func captured(pattern *regexp.Regexp, code string) []string {
	var names []string
	for _, match := range pattern.FindAllStringSubmatch(code, -1) {
		names = append(names, identifier.FindAllString(strings.Join(match[1:], " "), -1)...)
	}
	return names
}

func words(code string) map[string]bool {
	set := map[string]bool{}
	for _, name := range identifier.FindAllString(code, -1) {
		set[name] = true
	}
	return set
}
