package recorder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"contextbench/core"
	"contextbench/internal/recording"
	"contextbench/internal/relay"
	"contextbench/internal/secret"
	"contextbench/internal/wire"
)

func (r *Recorder) save(x *relay.Exchange, request *http.Request) {
	r.mu.Lock()
	r.secrets = r.secrets.With(keysOf(request, x.Body)) // a later call may quote the key of an earlier one
	secrets := r.secrets
	r.mu.Unlock()

	x.Body, x.Upstream.Private = []byte(secrets.ScrubJSON(string(x.Body))), x.Upstream.Private.With(secrets)
	outcome := x.Outcome()
	call := recording.Call{
		Time: x.Began.UTC(), Path: x.Path, Request: x.Request(), Reply: scrubbed(outcome.Reply, secrets),
		Headers: matching(request.Header, wire.Meaningful, secrets), Session: matching(request.Header, recording.NamesSession, secrets),
	}
	if call.Reply.Latency = time.Since(x.Began); x.Embeds() {
		call.Request.Messages = nil // they cannot be replayed, and may be a whole corpus
	}
	if outcome.Fault != nil {
		call.Error = outcome.Fault.Error()
	} else {
		call.Error = outcome.Uncounted
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.keepFile()
	if err := r.file.write(call); err != nil {
		r.fail(fmt.Errorf("calls after the first %d were relayed and not saved: %w", r.counts.Saved, err))
	} else if r.counts.Saved++; outcome.Fault != nil {
		r.counts.Failed++
	}
}

// keepFile stops counting the calls that the file has lost.
func (r *Recorder) keepFile() {
	if err := r.file.keep(); err != nil {
		r.counts.Saved, r.counts.Failed = 0, 0
		r.fail(err)
	}
}

// fail reports the first error at once, and keeps it for [Recorder.Close].
func (r *Recorder) fail(err error) {
	if r.err == nil {
		r.err = err
		r.warn(err.Error())
	}
}

func matching(header http.Header, wanted func(name string) bool, secrets secret.Set) map[string]string {
	found := map[string]string{}
	for name, values := range header {
		if name = strings.ToLower(name); wanted(name) {
			found[name] = secrets.Scrub(strings.Join(values, ","))
		}
	}
	return found
}

// scrubbed works on the whole reply, since a stream may have split a key.
func scrubbed(reply core.Reply, secrets secret.Set) core.Reply {
	text, _ := json.Marshal(reply) // it was read from JSON
	hidden := secrets.ScrubJSON(string(text))
	if hidden == string(text) {
		return reply
	}
	var clean core.Reply
	if json.Unmarshal([]byte(hidden), &clean) != nil {
		return core.Reply{Usage: reply.Usage, Receipt: reply.Receipt}
	}
	return clean
}

// bodyKeys are the places in a body for the credentials of a gateway or of a remote tool.
var bodyKeys = []string{"api_key", "mcp_servers.#.authorization_token", "tools.#.authorization"}

// keysOf returns the credentials that a request bears.
func keysOf(request *http.Request, body []byte) secret.Set {
	var values []string
	add := func(name string, more ...string) {
		if secret.Credential(name) {
			values = append(values, more...)
		}
	}
	for _, fields := range []map[string][]string{request.Header, request.URL.Query()} {
		for name, more := range fields {
			add(name, more...)
		}
	}
	for _, found := range gjson.GetManyBytes(body, bodyKeys...) {
		for _, value := range found.Array() {
			values = append(values, strings.Clone(value.Str))
		}
	}
	for _, headers := range gjson.GetBytes(body, "tools.#.headers").Array() {
		for name, value := range headers.Map() {
			add(name, strings.Clone(value.Str))
		}
	}
	return keys(values)
}

// environmentKeys are those that an agent would see if it listed its variables.
func environmentKeys() secret.Set {
	var values []string
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secret.Credential(name) && !isPath(value) {
			values = append(values, value)
		}
	}
	return keys(values)
}

// isPath tells the path of a key's file from a key that happens to begin with a slash.
func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Lstat(value)
	return !errors.Is(err, fs.ErrNotExist)
}

// keys has each value whole, and without a scheme such as Bearer. It leaves out the plain words that local servers take
// as keys, since prompts use them too.
func keys(values []string) secret.Set {
	var forms []string
	for _, value := range values {
		if forms = append(forms, strings.TrimSpace(value)); len(strings.Fields(value)) == 2 {
			forms = append(forms, secret.Bare(value))
		}
	}
	return secret.NewSet(6, slices.DeleteFunc(forms, secret.Ordinary)...)
}
