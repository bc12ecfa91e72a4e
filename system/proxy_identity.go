package system

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/jsonline"
	"contextbench/internal/process"
	"contextbench/internal/secret"
	"contextbench/prompt"
)

func profile(name string, kind core.Kind, e Endpoint, server *endpoint.Endpoint) core.Profile {
	p := core.Profile{
		Name: name, Kind: kind, Model: cmp.Or(e.Model, e.FallbackModel), Fallback: e.Model == "",
		SystemPrompt: e.SystemPrompt, Settings: map[string]string{}, Recalls: kind != core.KindProxy,
	}
	if api := e.api(); api != prompt.Chat {
		p.API = api
	}
	addAddress(&p, "url", "headers", e, server)
	if e.Temperature != nil {
		p.Settings["temperature"] = strconv.FormatFloat(*e.Temperature, 'g', -1, 64)
	}
	if e.MaxTokens > 0 {
		p.Settings["max_tokens"] = strconv.Itoa(e.MaxTokens)
	}
	if e.Stream {
		p.Settings["stream"] = "true"
	}
	if body := canonical(e.ExtraBody); body != "" {
		addMasked(&p, "extra_body", body, server.Secrets)
	}
	return p
}

// addAddress adds a URL and the names of headers to p's settings. The query and the headers' values may be secret, so
// they are private, and credentials are left out altogether.
func addAddress(p *core.Profile, urlSetting, headerSetting string, e Endpoint, server *endpoint.Endpoint) {
	p.Settings[urlSetting] = cmp.Or(e.Identity, server.Root())
	query, header := server.Base.Query(), url.Values(maps.Clone(server.Header))
	for _, fields := range []url.Values{query, header} {
		maps.DeleteFunc(fields, func(name string, _ []string) bool { return secret.Credential(name) })
	}
	if len(header) > 0 {
		p.Settings[headerSetting] = strings.Join(slices.Sorted(maps.Keys(header)), ", ")
	}
	p.Private += fmt.Sprintf("%s %s?%s %s\n", urlSetting, cmp.Or(e.Identity, endpoint.Show(server.Base)), query.Encode(),
		header.Encode())
}

// addMasked adds a setting that may hold a key. Masking may hide more than keys, so the whole value is private too.
func addMasked(p *core.Profile, setting, value string, secrets secret.Set) {
	value = secrets.Scrub(value)
	p.Settings[setting] = secret.Mask(value)
	p.Private += fmt.Sprintf("%s %q\n", setting, value)
}

// addCommand adds a command, without the credentials that it sets.
func addCommand(p *core.Profile, command string, secrets secret.Set) {
	addMasked(p, "command", command, secrets)
	p.Settings["command"] = secrets.With(process.Secrets(command)).Hide(command)
}

// canonical returns a valid JSON object without spaces and with its members sorted, or "" if it has none. Deeper
// members keep their order, which matters in a schema.
func canonical(object json.RawMessage) string {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || len(members) == 0 {
		return ""
	}
	return string(jsonline.Raw(members))
}
