package endpoint

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"contextbench/internal/wire"
)

// A problem is an error as a server words it.
type problem struct {
	message string
	labels  string // its type, code and parameter
	implied int    // the status that one of its labels stands for
	status  int    // its code, where that is an HTTP status
}

var markup = regexp.MustCompile(`(?is)<(script|style).*?</(script|style)>|<[^>]*>`)

// parseProblem reads an error body of any shape: nested objects, an array of them, a string, plain text or HTML.
// Where it finds no error in JSON, the message is the body's text.
func parseProblem(body []byte) (p problem, found bool) {
	var value any
	if json.Unmarshal(body, &value) == nil {
		p.gather(value)
	}
	found = p.message != "" || p.labels != "" || p.status != 0
	text := strings.TrimSpace(string(body[:min(len(body), 64<<10)]))
	if strings.HasPrefix(text, "<") {
		text = markup.ReplaceAllString(text, " ")
	}
	p.message = cmp.Or(p.message, text)
	return p, found
}

func (p *problem) gather(value any) {
	switch value := value.(type) {
	case string:
		p.message = cmp.Or(p.message, value)
	case []any:
		if len(value) > 0 {
			p.gather(value[0])
		}
	case map[string]any:
		for _, name := range []string{"error", "message", "detail", "msg", "details"} {
			p.gather(value[name])
		}
		for _, name := range []string{"param", "loc", "code", "error_code", "status", "type"} {
			p.label(value[name])
		}
		// OpenRouter keeps the provider's own words apart.
		if metadata, ok := value["metadata"].(map[string]any); ok {
			if raw, ok := metadata["raw"].(string); ok {
				p.message += ": " + raw
			}
		}
	}
}

func (p *problem) label(value any) {
	switch value := value.(type) {
	case float64:
		if value >= 400 && value < 600 {
			p.status = cmp.Or(p.status, int(value))
		}
	case string:
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			p.label(number)
		} else if value != "error" {
			p.labels, p.implied = p.labels+" "+value, cmp.Or(p.implied, wire.StatusOf(value))
		}
	case []any:
		for _, item := range value {
			p.label(item)
		}
	}
}
