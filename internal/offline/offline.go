// Package offline is a stand-in for a model that needs no key and no network. It is no language model: it answers by
// matching the question's words against the rest of the prompt. Its token counts are true.
package offline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	cb "contextbench"
	"contextbench/internal/tokens"
)

const maxRequestSize = 256 << 20

type object = map[string]any

// Handler serves OpenAI's chat completions at any path that ends in /chat/completions. What comes before that names a
// simulated prefix cache, so that systems which use different paths do not share one. It also serves paths that end
// in /health and /models.
func Handler() http.Handler {
	cache := newPrefixCache(cacheBlocks)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch prefix, isChat := strings.CutSuffix(r.URL.Path, "/chat/completions"); {
		case isChat && r.Method == http.MethodPost:
			chat(w, r, cache, prefix)
		case isChat:
			w.Header().Set("Allow", http.MethodPost)
			refuse(w, http.StatusMethodNotAllowed, "use POST")
		case strings.HasSuffix(r.URL.Path, "/health"):
			send(w, http.StatusOK, object{"status": "ok"})
		case strings.HasSuffix(r.URL.Path, "/models"):
			model := object{"id": "offline", "object": "model", "owned_by": "context-bench"}
			send(w, http.StatusOK, object{"object": "list", "data": []object{model}})
		default:
			refuse(w, http.StatusNotFound, "the offline reader serves only /v1/chat/completions, /v1/models and /health")
		}
	})
}

type request struct {
	Model               string          `json:"model"`
	Messages            []cb.Message    `json:"messages"`
	Tools               json.RawMessage `json:"tools"`
	Stream              bool            `json:"stream"`
	MaxTokens           int             `json:"max_tokens"`
	MaxCompletionTokens int             `json:"max_completion_tokens"`
}

func chat(w http.ResponseWriter, r *http.Request, cache *prefixCache, cacheName string) {
	var req request
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestSize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MiB", maxRequestSize>>20))
		return
	}
	if err := cmp.Or(err, json.Unmarshal(body, &req)); err != nil {
		refuse(w, http.StatusBadRequest, "the body is not a chat request: "+err.Error())
		return
	}
	if len(req.Messages) == 0 {
		refuse(w, http.StatusBadRequest, "the request has no messages")
		return
	}

	encoding, _ := tokens.ForModel(req.Model)
	text, finish := answer(req.Messages), "stop"
	if limit := cmp.Or(req.MaxCompletionTokens, req.MaxTokens); limit > 0 && encoding.Count(text) > limit {
		text, finish = encoding.Head(text, limit), "length"
	}
	prompt, completion := cb.CountPrompt(req.Model, req.Messages, req.Tools), encoding.Count(text)
	usage := object{
		"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion,
		"prompt_tokens_details": object{"cached_tokens": cache.read(cacheName, req)},
	}
	reply := func(kind string, choice, usage object) object {
		choice["index"] = 0
		return object{
			"id": "chatcmpl-offline", "object": kind, "created": time.Now().Unix(), "model": req.Model,
			"choices": []object{choice}, "usage": usage,
		}
	}
	message := object{"role": "assistant", "content": text}
	if !req.Stream {
		send(w, http.StatusOK, reply("chat.completion", object{"message": message, "finish_reason": finish}, usage))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []object{
		reply("chat.completion.chunk", object{"delta": message, "finish_reason": nil}, nil),
		reply("chat.completion.chunk", object{"delta": object{}, "finish_reason": finish}, usage),
	} {
		data, _ := json.Marshal(chunk) // of strings and numbers, which cannot fail
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func refuse(w http.ResponseWriter, status int, message string) {
	send(w, status, object{"error": object{"message": message, "type": "invalid_request_error"}})
}

func send(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
