package spec

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/internal/jsonline"
	"contextbench/prompt"
	"contextbench/system"
)

// Access says how an endpoint is asked. The run has one, and each system may have its own.
type Access struct {
	Model     string
	API       prompt.API
	ExtraBody map[string]json.RawMessage
	Timeout   time.Duration
	Retries   *int
	// Key is the key itself, which only Python gives. It wins over keyEnv.
	Key     string
	keyEnv  string
	headers []string
}

// over returns a with what it leaves unset taken from base. Headers and the body's members are taken one by one.
func (a Access) over(base Access) Access {
	body := map[string]json.RawMessage{}
	maps.Copy(body, base.ExtraBody)
	maps.Copy(body, a.ExtraBody)
	return Access{
		Model: cmp.Or(a.Model, base.Model), API: cmp.Or(a.API, base.API), ExtraBody: body,
		Timeout: cmp.Or(a.Timeout, base.Timeout), Retries: cmp.Or(a.Retries, base.Retries),
		Key: cmp.Or(a.Key, base.Key), keyEnv: cmp.Or(a.keyEnv, base.keyEnv), headers: slices.Concat(base.headers, a.headers),
	}
}

// Endpoint applies the request flags to a system's Target. What the system has of its own wins over them.
func (s *Spec) Endpoint(of System) (e system.Endpoint, err error) {
	a := of.over(s.Access)
	e = system.Endpoint{
		URL: of.Target, API: a.API, Model: a.Model, FallbackModel: system.DefaultModel, SystemPrompt: of.SystemPrompt,
		Temperature: s.temperature, MaxTokens: s.maxTokens, Stream: s.stream,
		Timeout: a.Timeout, Retries: a.Retries, Header: http.Header{},
	}
	if len(a.ExtraBody) > 0 {
		if e.ExtraBody, err = jsonline.Marshal(a.ExtraBody); err != nil { // it is part of a stored reply's key, as the user spelt it
			return e, err
		}
	}
	for _, header := range a.headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return e, core.BadInput("--header must have the form 'Name: value'") // it may be a key, so it is not quoted
		}
		e.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	e.APIKey, e.KeyHint, err = s.key("--api-key-env", a, of.KeyHint)
	return e, err
}

// Judge returns the evaluator that asks model. It shares only time-outs and retries with the systems under test.
func (s *Spec) Judge(model System) (_ core.Evaluator, err error) {
	e := system.Endpoint{
		URL: model.Target, Model: cmp.Or(model.Model, system.DefaultModel),
		Timeout: cmp.Or(model.Timeout, s.Timeout), Retries: cmp.Or(model.Retries, s.Retries),
	}
	if e.APIKey, e.KeyHint, err = s.key("--judge-api-key-env", model.Access, model.KeyHint); err != nil {
		return nil, err
	}
	direct, err := system.NewDirect("judge", e)
	return evaluator.Judge{Model: direct}, err
}

// defaultKeys stay in the environment, since other endpoints may need them. No program inherits them anyway.
var defaultKeys = []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}

// takeKeys moves every key that the user named out of the environment, so that no program we start inherits one.
func (s *Spec) takeKeys(lineup []System) {
	s.keys = map[string]string{}
	for _, of := range slices.Concat(lineup, []System{{Access: s.Access}, s.judge}) {
		if value, set := os.LookupEnv(of.keyEnv); set {
			s.keys[of.keyEnv] = value
		}
	}
	for variable := range s.keys {
		if !slices.Contains(defaultKeys, variable) {
			os.Unsetenv(variable)
		}
	}
}

// key returns a's key, if it has or names one, and says how to fix a refused key. Flag is what names its variable.
func (s *Spec) key(flag string, a Access, usualHint string) (key, hint string, err error) {
	if a.Key != "" || a.keyEnv == "" {
		return a.Key, cmp.Or(usualHint, "name the variable that holds its key with "+flag), nil
	}
	if key = strings.TrimSpace(cmp.Or(s.keys[a.keyEnv], os.Getenv(a.keyEnv))); key != "" {
		return key, "check the key in " + a.keyEnv + ", or name another variable with " + flag, nil
	}
	if !regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`).MatchString(a.keyEnv) { // it may be the key itself
		return "", "", core.BadInput("%s takes the name of a variable that is set, such as MY_KEY, and not the key", flag)
	}
	return "", "", core.BadInput("%s names %s, which is not set or is empty", flag, a.keyEnv)
}
