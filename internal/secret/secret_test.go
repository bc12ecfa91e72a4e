package secret

import (
	"encoding/json"
	"strconv"
	"testing"
	"unicode/utf8"
)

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

func TestScrubJSONChangesOnlyStrings(t *testing.T) {
	set := NewSet(4, "1234567890123", `a":"b`, "name-7", "clé 😀")
	const text = `{"a":"b","n":1234567890123,"s":"1234567890123","t":"\name-7 name-7 cl\u00E9 \ud83d\ude00!"}`
	if got := set.ScrubJSON(text); got != `{"a":"b","n":1234567890123,"s":"***","t":"\name-7 *** ***!"}` {
		t.Errorf("got %s", got)
	}
}

func FuzzScrubJSON(f *testing.F) {
	for _, value := range []string{`pa"ss`, "two words", "line\nbreak\r\n", "contraseña", `back\slash\n`, "<a&b>", "😀"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) {
			t.Skip()
		}
		value = "Q" + value + "Z"
		text, want := "before "+value+" after", "before *** after"
		for range maxEscapes {
			quoted, _ := json.Marshal(text)
			text, want = string(quoted), strconv.Quote(want)
			if got := NewSet(1, value).ScrubJSON(text); got != want {
				t.Fatalf("%s became %s", text, got)
			}
		}
	})
}
