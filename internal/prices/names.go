package prices

import (
	"regexp"
	"strings"
	"sync"
)

// A resolvedName is what every table needs to know of a model's name.
type resolvedName struct {
	spellings []string
	listed    *model // nil if the built-in list lacks it
}

// resolved caches [resolve], since a run prices millions of calls to a few models.
var resolved = struct {
	sync.RWMutex
	names map[string]resolvedName
}{names: map[string]resolvedName{}}

func resolve(name string) resolvedName {
	resolved.RLock()
	known, ok := resolved.names[name]
	resolved.RUnlock()
	if ok {
		return known
	}
	name = strings.Clone(name) // it may be a slice of a whole log line
	known.spellings = spellings(name)
	known.listed = list().find(known.spellings)
	resolved.Lock()
	defer resolved.Unlock()
	resolved.names[name] = known
	return known
}

// spellings returns the names that surely mean the same model at the same seller, nearest first. A reseller's prefix,
// such as azure/, is no such name, and nor is just any snapshot: gpt-4o-2024-05-13 costs twice as much as gpt-4o.
func spellings(name string) []string {
	name = strings.ToLower(name)
	if tuned, ok := strings.CutPrefix(name, "ft:"); ok { // priced by the model that it was tuned from
		base, _, _ := strings.Cut(tuned, ":")
		return []string{name, "ft:" + base}
	}
	prefix, bare, ok := strings.Cut(name, "/")
	if !ok {
		prefix, bare = "", name
	}
	own := Maker(bare)
	if own == "" || prefix != "" && prefix != own {
		return []string{name}
	}
	names := []string{name, bare, own + "/" + bare}
	for _, alias := range list().aliases[bare] {
		names = append(names, alias, own+"/"+alias)
	}
	return names
}

// makers lists the starts of each company's model names, by LiteLLM's prefix for its API.
var makers = []struct {
	prefix string
	starts []string
}{
	{"anthropic", []string{"claude-"}},
	{"openai", []string{"gpt-", "chatgpt-", "chat-latest", "o1", "o3", "o4", "text-embedding-3", "text-embedding-ada"}},
	{"gemini", []string{"gemini-"}},
	{"deepseek", []string{"deepseek-"}},
	{"xai", []string{"grok-"}},
	{"mistral", []string{"mistral-", "ministral-", "magistral-", "codestral-", "devstral-"}},
	{"moonshot", []string{"kimi-"}},
	{"zai", []string{"glm-"}},
	{"minimax", []string{"minimax-"}},
	{"dashscope", []string{"qwen"}},
	{"voyage", []string{"voyage-"}},
}

// Maker returns LiteLLM's prefix for the API of the company that makes a model, or "". The name is in lower case.
func Maker(name string) string {
	for _, maker := range makers {
		for _, start := range maker.starts {
			if strings.HasPrefix(name, start) {
				return maker.prefix
			}
		}
	}
	return ""
}

var snapshotDate = regexp.MustCompile(`-(\d{4}|\d{8}|\d{4}-\d\d-\d\d)$`)

// Undated returns a model's name without the date of its snapshot.
func Undated(name string) string { return snapshotDate.ReplaceAllString(name, "") }
