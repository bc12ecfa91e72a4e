package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"contextbench/prompt"
)

// knownAgents add what each agent needs for an unattended run: the gateway's address, no questions, no sandbox of its
// own and no other traffic. Searching the web is turned off, since the provider would do it and could find the solution.
var knownAgents = map[string]func(*command, *launch){"claude": claudeCode, "codex": codex, "pi": pi, "opencode": opencode}

type object = map[string]any

func encode(value object) string {
	text, _ := json.Marshal(value) // of strings, which cannot fail
	return string(text)
}

// addModel names the run's model, unless the user's own arguments name one.
func (l *launch) addModel(c *command, prefix string) {
	if c.Model != "" && c.ownModel() == "" {
		l.args = append(l.args, "--model", prefix+c.Model)
	}
}

// addSubcommand puts name after the program, unless the user has typed it.
func (l *launch) addSubcommand(name string) {
	if !slices.Contains(l.args, name) {
		l.args = slices.Insert(l.args, 1, name)
	}
}

func claudeCode(c *command, l *launch) {
	l.addModel(c, "")
	l.args = append(l.args, "--print", "--dangerously-skip-permissions", "--disallowedTools", "WebSearch,WebFetch")
	l.env = append(l.env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "IS_SANDBOX=1", "API_TIMEOUT_MS=3600000")
}

func codex(c *command, l *launch) {
	l.addSubcommand("exec")
	l.addModel(c, "")
	for _, setting := range strings.Fields(`model_provider=gateway web_search="disabled" analytics.enabled=false
		check_for_update_on_startup=false features.plugins=false features.remote_plugin=false features.apps=false`) {
		l.args = append(l.args, "-c", setting)
	}
	l.args = append(l.args, "-c", fmt.Sprintf(`model_providers.gateway={name="gateway",base_url="%s/v1",env_key="OPENAI_API_KEY",`+
		`wire_api="responses",stream_idle_timeout_ms=3600000}`, l.url), "--dangerously-bypass-approvals-and-sandbox", "-")
}

// providers are pi's and opencode's names for each protocol's provider. We define the last.
var providers = map[prompt.API]string{prompt.Messages: "anthropic", prompt.Responses: "openai", prompt.Chat: "gateway"}

// chatModel is the model of the provider that we define.
func (c *command) chatModel() string {
	return cmp.Or(c.Model, strings.TrimPrefix(c.ownModel(), "gateway/"), "default")
}

// offerOneProvider leaves an agent that chooses a model by its keys only the key of the upstream's provider.
func (l *launch) offerOneProvider(c *command) {
	for api, variable := range map[prompt.API]string{prompt.Messages: "ANTHROPIC_API_KEY", prompt.Responses: "OPENAI_API_KEY"} {
		if c.API != api && c.ownModel() == "" {
			l.env = slices.DeleteFunc(l.env, func(set string) bool { return strings.HasPrefix(set, variable+"=") })
		}
	}
	l.addModel(c, providers[c.API]+"/")
}

func pi(c *command, l *launch) {
	l.offerOneProvider(c)
	l.settingsFile = ".pi/agent/models.json"
	l.settings = object{"providers.anthropic.baseUrl": l.url, "providers.openai.baseUrl": l.url + "/v1"}
	if c.API == prompt.Chat {
		l.settings["providers.gateway"] = object{
			"baseUrl": l.url + "/v1", "api": "openai-completions", "apiKey": l.key, "models": []object{{"id": c.chatModel()}},
		}
	}
	l.args, l.env = append(l.args, "--print"), append(l.env, "PI_OFFLINE=1", "PI_TELEMETRY=0")
}

func opencode(c *command, l *launch) {
	l.addSubcommand("run")
	l.offerOneProvider(c)
	options := object{"baseURL": l.url + "/v1"}
	settings := map[string]object{"anthropic": {"options": options}, "openai": {"options": options}}
	if c.API == prompt.Chat {
		settings["gateway"] = object{"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": l.url + "/v1", "apiKey": l.key}}
	}
	if c.Model != "" || c.API == prompt.Chat { // it refuses a model that is not on its list
		settings[providers[c.API]]["models"] = object{c.chatModel(): object{}}
	}
	l.env = append(l.env, "OPENCODE_CONFIG_CONTENT="+encode(object{
		"share": "disabled", "provider": settings, "enabled_providers": []string{"anthropic", "openai", "gateway"},
		"permission": object{"*": "allow", "webfetch": "deny", "websearch": "deny"},
	}))
	for _, feature := range strings.Fields("AUTOUPDATE MODELS_FETCH LSP_DOWNLOAD DEFAULT_PLUGINS") {
		l.env = append(l.env, "OPENCODE_DISABLE_"+feature+"=1")
	}
}
