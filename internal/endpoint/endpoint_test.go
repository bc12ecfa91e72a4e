package endpoint

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"contextbench/prompt"

	"contextbench/core"
)

func TestURLForms(t *testing.T) {
	for raw, want := range map[string]string{
		"http://localhost:7878":                   "http://localhost:7878/v1/chat/completions",
		" localhost:7878/ ":                       "http://localhost:7878/v1/chat/completions",
		"http://[::1]:80/v1/":                     "http://[::1]/v1/chat/completions",
		"HTTPS://Host.test:443/v1beta/openai":     "https://host.test/v1beta/openai/chat/completions",
		"https://host.test/chat/completions/":     "https://host.test/chat/completions",
		"https://me:pw@host.test/a%2Fb?version=1": "https://host.test/a%2Fb/chat/completions?version=1",
	} {
		e, err := NewEndpoint(Address{URL: raw})
		if err != nil {
			t.Fatal(err)
		}
		shown, _, _ := strings.Cut(want, "?")
		if got := e.URL("/chat/completions").String(); got != want || e.String() != shown {
			t.Errorf("%s goes to %s and is shown as %s", raw, got, e)
		}
	}
}

func TestAKeyInThePathIsNotShown(t *testing.T) {
	e, err := NewEndpoint(Address{URL: "https://host.test/" + testKey + "/sk-another-made-up/v1", Key: testKey})
	if want := "https://host.test/***/***/v1/chat/completions"; err != nil || e.String() != want {
		t.Errorf("shown as %s, %v", e, err)
	}
}

func TestBadAddresses(t *testing.T) {
	for _, address := range []Address{
		{}, {URL: "host.test/v1?key=hunter2"}, {URL: "ftp://me:hunter2@host.test"}, {URL: "http://localhost:99999"},
		{URL: "http://localhost", Key: "hunter2\nmore"}, {URL: "http://localhost", Timeout: -1},
		{URL: "http://localhost", Header: http.Header{"Bearer hunter2": {""}}},
	} {
		if _, err := NewEndpoint(address); !errors.Is(err, core.ErrBadInput) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", address, err)
		}
	}
}

func TestCredentialHeaders(t *testing.T) {
	for _, test := range []struct {
		address    Address
		name, want string
	}{
		{Address{URL: "http://localhost"}, "Authorization", ""},
		{Address{URL: "http://localhost", Key: "k\r\n"}, "Authorization", "Bearer k"},
		{Address{URL: "http://me:pw@localhost"}, "Authorization", "Basic bWU6cHc="},
		{Address{URL: "http://localhost", Key: "k", Header: http.Header{"authorization": {"Own"}}}, "Authorization", "Own"},
		{Address{URL: "http://localhost/openai/deployments/d", Key: "k"}, "Api-Key", "k"},
	} {
		if e, _ := NewEndpoint(test.address); e.Header.Get(test.name) != test.want {
			t.Errorf("%+v sends %v", test.address, e.Header)
		}
	}
}

func TestAmbientKeysGoOnlyToLoopbackAndTheirOwnProvider(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "o")
	t.Setenv("ANTHROPIC_API_KEY", "a")
	const loopback = "Bearer o|a|Bearer o"
	for url, want := range map[string]string{ // on chat, Messages and Responses
		"http://localhost:1": loopback, "http://127.0.0.2": loopback, "http://[::1]:1/v1/messages": loopback,
		"https://api.openai.com": "Bearer o|o|Bearer o", "https://eu.api.openai.com/v1": "Bearer o|o|Bearer o",
		"https://api.anthropic.com": "Bearer a|a|Bearer a", "http://api.anthropic.com": "||", "http://api.openai.com": "||",
		"https://api.openai.com.host.test": "||", "https://localhost.host.test": "||", "https://host.test/v1/messages": "||",
		"https://localhost@host.test": strings.Repeat("|Basic bG9jYWxob3N0Og==", 3)[1:],
	} {
		e, _ := NewEndpoint(Address{URL: url, Ambient: true})
		var sent []string
		for _, api := range protocols {
			sent = append(sent, e.For(api).Header.Get("Authorization")+e.For(api).Header.Get("X-Api-Key"))
		}
		if got := strings.Join(sent, "|"); got != want {
			t.Errorf("%s gets %s, want %s", url, got, want)
		}
	}
}

var protocols = []prompt.API{prompt.Chat, prompt.Messages, prompt.Responses}

func TestDefaultAPI(t *testing.T) {
	for url, want := range map[string]prompt.API{
		"localhost:1": "", "https://host.test/v1/messages/?beta=true": prompt.Messages, "https://host.test/responses ": prompt.Responses,
		"https://api.anthropic.com/v1": prompt.Messages, "https://api.anthropic.com/v1/chat/completions": prompt.Chat,
	} {
		if got := DefaultAPI(url); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}
