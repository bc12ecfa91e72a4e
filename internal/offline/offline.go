// Package offline is the offline model: a stand-in that needs no key and no network. It is no language model. It gives a
// logged step its logged reply, plays the agent tasks, and answers anything else by matching the question's words against
// the rest of the prompt. Its token counts are true, and its cache follows each provider's rules.
package offline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"contextbench/internal/inflight"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

const maxRequestSize = 256 << 20

type object = map[string]any

// A Model serves the three protocols, their token counts, embeddings, /models and /health. Each prefix of those paths has
// its own prompt cache, so systems that use different prefixes do not share one. The zero value is ready to use.
type Model struct {
	callers sync.Map // of *caller, by name
	calls   atomic.Int64
}

var routes = regexp.MustCompile(`^(.*?)(/(?:chat/completions|messages|responses|embeddings|models|health))(/count_tokens|/input_tokens)?/?$`)

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var cache, route, counts string
	if match := routes.FindStringSubmatch(r.URL.Path); match != nil {
		cache, route, counts = match[1], match[2], match[3]
	}
	api := wire.OfPath(route)
	switch {
	case route == "":
		refuse(w, api, http.StatusNotFound, "the offline model serves /v1/chat/completions, /v1/messages, /v1/responses and /v1/embeddings")
	case route == "/health":
		send(w, object{"status": "ok"})
	case route == "/models":
		send(w, object{"object": "list", "data": []object{{"id": "offline", "object": "model", "owned_by": "context-bench"}}})
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, api, http.StatusMethodNotAllowed, "use POST")
	default:
		body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), wire.MaxBody)+bytes.MinRead))
		_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequestSize))
		if err == nil && api == "" {
			err = embed(w, body.Bytes())
		} else if err == nil {
			err = m.serve(w, call{cache: cache, counts: counts != "", scope: inflight.From(r.Context())}, api, body.Bytes())
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			refuse(w, api, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MiB", maxRequestSize>>20))
		} else if err != nil {
			refuse(w, api, http.StatusBadRequest, err.Error())
		}
	}
}

// serve answers a call to the model, or says what is wrong with it.
func (m *Model) serve(w http.ResponseWriter, c call, api prompt.API, body []byte) (err error) {
	if c.Request, err = wire.DecodeRequest(api, body); err != nil {
		return err
	}
	if len(c.Messages) == 0 {
		return errors.New("the request has no messages")
	}
	if c.counts {
		send(w, object{"input_tokens": c.Count(c.Model)})
		return nil
	}
	if c.scope == nil && asksForEdits(c.Params) { // a run checks its own settings, and may replay logs that ask for edits
		return errors.New("the offline model does not simulate a provider's own compaction or context editing, " +
			"so it refuses context_management; use the provider's URL")
	}
	response, err := m.complete(c)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", wire.ContentType(c.Stream))
	_, _ = w.Write(wire.EncodeResponse(response, c.Stream)) // like every write here, it fails only if the client has gone
	return nil
}

// asksForEdits reports whether a request asks the provider to shorten its context. Claude Code always sends an edit of
// thinking blocks, which we let pass.
func asksForEdits(params []byte) bool {
	edits := gjson.GetBytes(params, "context_management")
	if edits.IsObject() {
		edits = edits.Get("edits")
	}
	return slices.ContainsFunc(edits.Array(), func(edit gjson.Result) bool { return !strings.HasPrefix(edit.Get("type").Str, "clear_thinking") })
}

func refuse(w http.ResponseWriter, api prompt.API, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(wire.EncodeError(api, status, message))
}

func send(w http.ResponseWriter, body object) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
