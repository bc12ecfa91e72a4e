package offline

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"contextbench/prompt"

	cb "contextbench"
)

type completion struct {
	Choices []struct {
		Message, Delta cb.Message
		Finish         string `json:"finish_reason"`
	}
	Usage struct {
		cb.Usage
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

func serve(h http.Handler, method, path string, body object) *httptest.ResponseRecorder {
	data, _ := json.Marshal(body)
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequest(method, path, strings.NewReader(string(data))))
	return recorder
}

func decode(t *testing.T, data string) (c completion) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &c); err != nil || len(c.Choices) != 1 {
		t.Fatalf("%v in %s", err, data)
	}
	return c
}

const (
	vaults = "The access code for the Marsh vault is 11111. Is the vault old? The access code for the Harlow vault is 48213. " +
		"Harlow is a town.\n\nThe access code for the Dunmore vault is 22222."
	vaultQuestion = "What is the access code for the Harlow vault? Reply with the code alone."
)

func TestAnswers(t *testing.T) {
	for _, test := range []struct{ context, question, want string }{
		{vaults, vaultQuestion, "48213"},
		{strings.Replace(vaults, "Harlow vault is 48213", "Tern vault is 3", 1), vaultQuestion, "not 48213"},
		{"", vaultQuestion, noAnswer},
		{"Bees make honey.", vaultQuestion, noAnswer},
		{`[{"id":"A-1","city":"Oslo","age":3},{"id":"A-2","city":"San Remo","age":4}]`, "Which city has id A-2?", "San Remo"},
		{"[2]{age:int,city:string,id:string}\n3,Oslo,A-1\n4,San Remo,A-2\n", "Which city has id A-2?", "San Remo"},
		{"| Id | Owner | City |\n|--|--|--|\n| A-2 | Ada | San Remo |\n", "Which city has id A-2?", "San Remo"},
		{"10:00 job=wash status=ok\n10:01 job=dry took=3s status=late\n", "What was the status of job dry?", "late"},
		{"Ada Quill\nAda Quill, a much loved painter, was born in Port Ellen.", "Where was Ada Quill born?", "Port Ellen"},
	} {
		for _, placement := range []cb.Placement{cb.AsSystem, cb.AsUser, cb.AsTool} {
			messages := cb.Request{Context: test.context, Question: test.question, ContextAs: placement}.Messages()
			for _, roles := range []string{"as sent", "all user"} {
				got := answer(messages)
				if wrong, negated := strings.CutPrefix(test.want, "not "); (got == wrong) == negated {
					t.Errorf("%q as %s, roles %s: got %q, want %s", test.context, placement, roles, got, test.want)
				}
				for i := range messages {
					messages[i] = prompt.NewMessage("user", messages[i].Text())
				}
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	messages := cb.Request{Context: vaults, Question: vaultQuestion}.Messages()
	tools := json.RawMessage(`[{"type":"function","function":{"name":"open"}}]`)
	body := object{"model": "gpt-4", "messages": messages, "tools": tools}
	want := cb.Usage{PromptTokens: cb.CountPrompt("gpt-4", messages, tools), CompletionTokens: 2}
	ask := func() string { return serve(Handler(), http.MethodPost, "/v1/chat/completions", body).Body.String() }

	if c := decode(t, ask()); c.Choices[0].Message.Text() != "48213" || c.Choices[0].Finish != "stop" || c.Usage.Usage != want {
		t.Errorf("got %+v", c)
	}
	body["stream"] = true
	events := strings.Split(ask(), "data: ")
	if first, last := decode(t, events[1]), decode(t, events[2]); first.Choices[0].Delta.Text() != "48213" ||
		last.Choices[0].Finish != "stop" || last.Usage.Usage != want || events[3] != "[DONE]\n\n" {
		t.Errorf("got %q", events)
	}
	body["stream"], body["max_tokens"] = false, 1
	if c := decode(t, ask()); c.Choices[0].Message.Text() != "482" || c.Choices[0].Finish != "length" {
		t.Errorf("got %+v", c)
	}
}

func TestStatuses(t *testing.T) {
	for _, test := range []struct {
		method, path string
		body         object
		want         int
	}{
		{"GET", "/health", nil, 200},
		{"GET", "/one/v1/models", nil, 200},
		{"GET", "/v1/chat/completions", nil, 405},
		{"POST", "/v1/messages", nil, 404},
		{"POST", "/chat/completions", object{"messages": "hello"}, 400},
		{"POST", "/chat/completions", object{}, 400},
		{"POST", "/chat/completions", object{"messages": []object{{"role": "user", "content": nil}}}, 200},
	} {
		if got := serve(Handler(), test.method, test.path, test.body); got.Code != test.want || !json.Valid(got.Body.Bytes()) {
			t.Errorf("%+v: %d %s", test, got.Code, got.Body)
		}
	}
}

func TestPrefixCache(t *testing.T) {
	h, long := Handler(), strings.Repeat("one two three four ", 500) // 2,000 tokens
	for _, step := range []struct {
		why, path, context string
		least, most        int
	}{
		{"first", "/a", long, 0, 0},
		{"repeated", "/a", long, 2011, 2011},
		{"grown", "/a", long + long, 1950, 2005},
		{"changed late", "/a", long[:len(long)*3/4] + "!" + long, 1450, 1505},
		{"changed early", "/a", long[:len(long)/4] + "!" + long, 0, 0},
		{"another system", "/b", long, 0, 0},
		{"short", "/c", "one", 0, 0},
		{"short again", "/c", "one", 0, 0},
	} {
		body := object{"messages": cb.Request{Context: step.context, Question: "Why?"}.Messages()}
		c := decode(t, serve(h, http.MethodPost, step.path+"/v1/chat/completions", body).Body.String())
		if got := c.Usage.Details.Cached; got < step.least || got > step.most {
			t.Errorf("%s: %d of %d tokens cached", step.why, got, c.Usage.PromptTokens)
		}
	}
}

func TestPrefixCacheForgetsTheOldest(t *testing.T) {
	cache := newPrefixCache(100)
	hit := func(i int) bool {
		text := fmt.Sprint(i, strings.Repeat(" word", 1100))
		return cache.read("", request{Messages: []cb.Message{prompt.NewMessage("user", text)}}) > 0
	}
	for i := range 50 {
		hit(i)
	}
	if held := len(cache.recent) + len(cache.older); held > 200 || !hit(49) || hit(0) {
		t.Errorf("holds %d prefixes, or the wrong ones", held)
	}
}
