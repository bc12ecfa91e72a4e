//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// replies has the same answer at each protocol's path.
var replies = map[string]string{
	"/v1/chat/completions": `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"light"}}],` +
		`"usage":{"prompt_tokens":1000,"completion_tokens":1,"total_tokens":1001}}`,
	"/v1/messages": `{"type":"message","role":"assistant","content":[{"type":"text","text":"light"}],"stop_reason":"end_turn",` +
		`"usage":{"input_tokens":1000,"output_tokens":1}}`,
	"/v1/responses": `{"object":"response","status":"completed",` +
		`"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"light"}]}],` +
		`"usage":{"input_tokens":1000,"output_tokens":1,"total_tokens":1001}}`,
}

// serve starts an endpoint that answers every request after delay, and returns its URL.
func serve(delay time.Duration) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			must(io.Copy(io.Discard, r.Body))
			time.Sleep(delay)
			w.Header().Set("Content-Type", "application/json")
			must(io.WriteString(w, replies[r.URL.Path]))
		})))
	}()
	return "http://" + listener.Addr().String()
}

// floor is the least that any harness must do: it decodes each record and posts it.
func floor(url, path string, workers int) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	lines := make(chan []byte)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for line := range lines {
				var record struct{ Context, Question string }
				check(json.Unmarshal(line, &record))
				body := must(json.Marshal(map[string]any{"model": "floor", "messages": []map[string]string{
					{"role": "system", "content": record.Context},
					{"role": "user", "content": record.Question},
				}}))
				response, err := client.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
				check(err)
				must(io.Copy(io.Discard, response.Body))
				response.Body.Close()
			}
		})
	}
	scanner := bufio.NewScanner(must(os.Open(path)))
	scanner.Buffer(nil, 1<<30)
	for scanner.Scan() {
		lines <- bytes.Clone(scanner.Bytes())
	}
	close(lines)
	running.Wait()
	check(scanner.Err())
}
