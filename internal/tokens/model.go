package tokens

import "strings"

// families lists OpenAI's models by the start of their names.
var families = map[string]*Encoding{
	"gpt-3.5": cl100k, "gpt-35": cl100k, "gpt-4": cl100k,
	"gpt-4o": o200k, "chatgpt-4o": o200k, "gpt-4.1": o200k, "gpt-4.5": o200k, "gpt-5": o200k,
	"gpt-6": o200k, "chat-latest": o200k, "o1": o200k, "o3": o200k, "o4": o200k, "codex-mini": o200k,
	"text-embedding-3": cl100k, "text-embedding-ada": cl100k,
}

// ForModel returns the encoding that the model's prompts are billed in. It knows OpenAI's families, also behind a
// provider's prefix (openai/gpt-4o) and as fine-tunes (ft:gpt-4o:acme::id). For any other model it returns o200k as an
// estimate, and exact is false.
func ForModel(model string) (enc *Encoding, exact bool) {
	name := strings.ToLower(model)
	name = strings.TrimPrefix(name[strings.LastIndexByte(name, '/')+1:], "ft:")
	if strings.HasPrefix(name, "gpt-5.") || strings.HasPrefix(name, "gpt-6.") {
		return o200k, true
	}
	for {
		if enc, ok := families[name]; ok {
			return enc, true
		}
		cut := strings.LastIndexAny(name, "-:")
		if cut < 0 {
			return o200k, false
		}
		name = name[:cut]
	}
}
