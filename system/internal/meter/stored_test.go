package meter

import (
	"net/http"
	"testing"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/inflight"
	"contextbench/prompt"
)

// Release 0.2.0 stored a reply and not its body. The next request holds that reply, so any change would miss the store.
func TestAStoredReplyComesBackUnchanged(t *testing.T) {
	const item = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"ok"}]}`
	for _, stream := range []bool{false, true} {
		stored := core.Reply{Text: "ok", Messages: []core.Message{must(prompt.ParseMessage(item))}}
		r := newFixture(t, func(http.ResponseWriter, *http.Request) { t.Error("the model was asked") },
			func(r *fixture, key, body string) (int, string) {
				return r.post("/v1/responses", body, "Authorization", key)
			},
			endpoint.Options{API: prompt.Responses, Stream: stream})
		ctx := inflight.With(t.Context(), &inflight.Scope{Recall: func(*core.Call) (core.Call, bool) { return core.Call{Reply: &stored}, true }})
		reply := must(r.route.Complete(ctx, r.client, core.Request{Question: "Well?"}))
		if got, want := reply.Messages[0].AppendJSON(nil), stored.Messages[0].AppendJSON(nil); string(got) != string(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
