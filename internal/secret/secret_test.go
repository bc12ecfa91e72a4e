package secret

import "testing"

func TestName(t *testing.T) {
	for _, name := range []string{
		"OPENAI_API_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "Authorization", "x-api-key", "api-key", "Helicone-Auth",
		"Cookie", "OPENAI_KEY_2", "GITHUB_PAT", "apikey", "X-Session-Token",
	} {
		if !Name(name) || !Credential(name) {
			t.Errorf("%s is not taken for a credential", name)
		}
	}
	for _, name := range []string{
		"PATH", "TOKENIZERS_PARALLELISM", "TIKTOKEN_CACHE_DIR", "max_tokens", "x-headroom-bypass", "api-version", "COMPAT",
	} {
		if Name(name) {
			t.Errorf("%s is taken for a credential", name)
		}
	}
	if Credential("X-Cache-Key") {
		t.Error("X-Cache-Key is taken for a credential")
	}
}

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		`proxy --api-key hunter2 --port {port}`:       `proxy --api-key *** --port {port}`,
		`proxy --token='hunter2' -v`:                  `proxy --token='***' -v`,
		`MY_KEY=hunter2 proxy --max-tokens 5`:         `MY_KEY=*** proxy --max-tokens 5`,
		`proxy -H 'Authorization: Bearer hunter2'`:    `proxy -H 'Authorization: Bearer ***'`,
		`proxy --to https://me:pw@host/v1?key=a&b=c`:  `proxy --to https://***@host/v1?key=***&b=c`,
		`proxy sk-made-up-123456 --no-auth --rate .5`: `proxy *** --no-auth --rate .5`,
		`{"api_key":"hunter2","seed":1}`:              `{"api_key":"***","seed":1}`,
		`{"session_token":12,"seed":1}`:               `{"session_token":***,"seed":1}`,
		`python task-runner-script.py`:                `python task-runner-script.py`,
	} {
		if got := Mask(text); got != want {
			t.Errorf("Mask(%s) = %s, want %s", text, got, want)
		}
	}
}

func TestScrubHidesEscapedAndNestedSecrets(t *testing.T) {
	set := NewSet(4, "ab/cd", "ab/cd+ef", "x")
	if got := set.Scrub(`ab/cd+ef ab%2Fcd ab\/cd x`); got != "*** *** *** x" {
		t.Errorf("got %s", got)
	}
}
