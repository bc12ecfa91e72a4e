package endpoint

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"contextbench/internal/secret"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// DefaultAPI returns the protocol that a URL calls for: the one that it ends in, or Messages for Anthropic's own API.
// It is empty if the URL does not tell.
func DefaultAPI(rawURL string) prompt.API {
	api := wire.OfPath(strings.TrimSpace(rawURL))
	if u, err := ParseBase(rawURL); api == "" && err == nil && isProvider(u, anthropic) {
		return prompt.Messages
	}
	return api
}

const anthropic, openAI = "api.anthropic.com", "api.openai.com"

func isProvider(u *url.URL, host string) bool {
	return u.Scheme == "https" && strings.HasSuffix("."+u.Host, "."+host)
}

// keyFromEnvironment returns the key in the environment that may go to u although the user did not name it. A provider gets
// its own key, and loopback gets the key of the protocol's provider.
func keyFromEnvironment(u *url.URL, api prompt.API) string {
	switch {
	case u.User != nil:
	case isProvider(u, anthropic), IsLoopback(u) && api == prompt.Messages:
		return os.Getenv("ANTHROPIC_API_KEY")
	case isProvider(u, openAI), IsLoopback(u):
		return os.Getenv("OPENAI_API_KEY")
	}
	return ""
}

// TakesKeysOf reports whether a key that was meant for a protocol's provider is safe with e: on loopback, or at that provider.
func (e *Endpoint) TakesKeysOf(api prompt.API) bool {
	if api == prompt.Messages {
		return IsLoopback(e.Base) || isProvider(e.Base, anthropic)
	}
	return IsLoopback(e.Base) || isProvider(e.Base, openAI)
}

// authorized returns the user's headers with the credentials of a call in a protocol.
func authorized(own http.Header, base *url.URL, api prompt.API, key string) http.Header {
	header := own.Clone()
	switch {
	case header.Get("Authorization") != "":
	case key != "":
		setKey(header, api, key)
		// Azure's classic API takes keys in a header of its own, and only Entra's tokens as bearer values.
		azure := strings.Contains(base.Path, "/openai/deployments/")
		if azure && !strings.HasPrefix(key, "eyJ") && header.Get("Api-Key") == "" {
			header.Set("Api-Key", key)
		}
	case base.User != nil:
		password, _ := base.User.Password()
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(base.User.Username()+":"+password)))
	}
	return header
}

// setKey puts a key where a protocol has it. A gateway's own X-Api-Key stays, and Anthropic's OAuth tokens are bearer values.
func setKey(header http.Header, api prompt.API, key string) {
	if api == prompt.Messages && header.Get("X-Api-Key") == "" && !strings.HasPrefix(key, "sk-ant-oat") {
		header.Set("X-Api-Key", key)
	} else {
		header.Set("Authorization", "Bearer "+key)
	}
}

func (e *Endpoint) collectSecrets(key string) {
	password, _ := e.Base.User.Password()
	credentials := []string{secret.Bare(key), cmp.Or(password, e.Base.User.Username())}
	others := []string{e.Base.RawQuery}
	for _, fields := range []map[string][]string{e.headers[prompt.Chat], e.headers[prompt.Messages], e.Base.Query()} {
		for name, values := range fields {
			for _, value := range values {
				if secret.Credential(name) {
					credentials = append(credentials, secret.Bare(value))
				} else if len(value) >= 8 {
					others = append(others, value)
				}
			}
		}
	}
	// Local servers are given keys such as "ollama" and "placeholder". Hiding those in a reply would change its score.
	e.Secrets = secret.NewSet(9, credentials...).Unusual()
	e.credentials, e.Private = credentials, secret.NewSet(4, slices.Concat(credentials, others)...)
}

// IsCredential reports whether a key or a header's value is, or holds, one of the endpoint's credentials.
func (e *Endpoint) IsCredential(value string) bool {
	return secret.Bare(value) != "" && slices.Contains(e.credentials, secret.Bare(value)) || e.Secrets.In(value)
}
