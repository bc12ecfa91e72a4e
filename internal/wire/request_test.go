package wire

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"contextbench/internal/jsonline"
	"contextbench/prompt"
)

func TestBodiesComeBackEqual(t *testing.T) {
	for body, api := range map[string]prompt.API{
		`{"model":"m","messages":[{"role":"user","content":"a","name":"n"}],"functions":[{"name":"f"}],"tools":[],"seed":1}`: prompt.Chat,
		`{"model":"m","system":"s","messages":[{"role":"user","content":"a"}],"tools":[{"name":"f"}]}`:                       prompt.Messages,
		`{"model":"m","system":[{"type":"text","text":"s","cache_control":{"type":"ephemeral"}}],"messages":[]}`:             prompt.Messages,
		`{"model":"m","system":[],"messages":[{"role":"user","content":[]}]}`:                                                prompt.Messages,
		`{"model":"m","instructions":"s","input":"a"}`:                                                                       prompt.Responses,
		`{"model":"m","instructions":null,"input":[{"role":"system","content":"s"},` + reasoning + `,{"id":"stored"}]}`:      prompt.Responses,
	} {
		request, err := DecodeRequest(api, []byte(body))
		var want, got any
		_ = json.Unmarshal([]byte(body), &want)
		_ = json.Unmarshal(EncodeRequest(request.Prompt, map[string]json.RawMessage{"model": jsonline.Raw(request.Model)}), &got)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v %s", body, err, diff)
		}
	}
}

func TestBadBodies(t *testing.T) {
	for _, body := range []string{``, `null`, `[]`, `{}`, `{"messages":"a"}`, `{"messages":[1]}`, `{"messages":[]} x`, `{"messages":[{"content":1}]}`} {
		if _, err := DecodeRequest(prompt.Chat, []byte(body)); err == nil {
			t.Errorf("%s was read", body)
		}
	}
}
