//go:build linux

package integration

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"contextbench/internal/offline"
)

// A counter stands before the offline model and counts what arrives. It shares no code with the meter: it has another
// tokenizer, and knows an example by the id in its question.
type counter struct {
	t        *testing.T
	encoding *tiktoken.Tiktoken
	reader   http.Handler

	mu     sync.Mutex
	tokens map[[2]string]int // by model and example
}

func newCounter(t *testing.T) *counter {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoding := must(tiktoken.GetEncoding("o200k_base"))
	return &counter{t: t, encoding: encoding, reader: new(offline.Model), tokens: map[[2]string]int{}}
}

func (c *counter) tally(model, example string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tokens[[2]string{model, example}]
}

var exampleID = regexp.MustCompile(`case\d+`)

func (c *counter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := must(io.ReadAll(r.Body))
	var request struct {
		Model    string
		Tools    []any
		Messages []struct {
			Role, Content string
			Calls         []struct {
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(body, &request); err != nil || r.Header.Get("Authorization") != "Bearer "+key {
		c.t.Errorf("%s %s came with %v: %v", r.Method, r.URL, r.Header, err)
	}
	var texts []string
	for _, message := range request.Messages {
		texts = append(texts, message.Role, message.Content)
		for _, call := range message.Calls {
			texts = append(texts, call.Function.Name, call.Function.Arguments)
		}
	}
	if len(request.Tools) > 0 {
		var compact strings.Builder
		encoder := json.NewEncoder(&compact)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(request.Tools)
		texts = append(texts, strings.TrimSpace(compact.String()))
	}
	tokens := 3 * (len(request.Messages) + 1) // OpenAI's framing
	for _, text := range texts {
		tokens += len(c.encoding.EncodeOrdinary(text))
	}
	c.mu.Lock()
	c.tokens[[2]string{request.Model, string(exampleID.Find(body))}] += tokens
	c.mu.Unlock()

	r.Body = io.NopCloser(bytes.NewReader(body))
	c.reader.ServeHTTP(w, r)
}
