// Serve runs the mock provider on loopback, for programs outside Go, and prints its URL.
//
// GET /ledger returns {"usd", "calls", "refused"}, POST /flush empties the prompt cache, and POST /advance/6m moves the
// clock forward.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"contextbench/internal/mockprovider"
)

func main() {
	var options mockprovider.Options
	var reply mockprovider.Reply
	port := flag.Int("port", 0, "the port; by default a free one")
	flag.StringVar(&reply.Text, "reply", "ok", "the text of every reply")
	flag.StringVar(&reply.Thinking, "thinking", "", "the thinking of every reply")
	flag.DurationVar(&reply.Delay, "delay", 0, "the wait before each reply")
	flag.StringVar((*string)(&options.Rules), "rules", "", "marks, implicit, ends, prefix or none; by default the model's")
	flag.IntVar(&options.MinCache, "min-cache", 0, "the shortest cached prefix; by default the model's")
	flag.IntVar(&options.Window, "window", 0, "the most tokens in a prompt")
	flag.IntVar(&options.Dimensions, "dimensions", 0, "the size of an embedding")
	flag.Func("price", "`IN,OUT,READ,WRITE,LONG` in dollars per million tokens (default 1,5,0.1,1.25,2)", func(s string) error {
		p := &options.Price
		_, err := fmt.Sscanf(s, "%g,%g,%g,%g,%g", &p.Input, &p.Output, &p.Read, &p.Write, &p.LongWrite)
		return err
	})
	flag.Parse()
	options.Reply = func(mockprovider.Prompt) mockprovider.Reply { return reply }
	provider := mockprovider.New(options)

	mux := http.NewServeMux()
	mux.Handle("/", provider)
	mux.HandleFunc("POST /flush", func(http.ResponseWriter, *http.Request) { provider.Flush() })
	mux.HandleFunc("POST /advance/{by}", func(w http.ResponseWriter, r *http.Request) {
		if by, err := time.ParseDuration(r.PathValue("by")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			provider.Advance(by)
		}
	})
	mux.HandleFunc("GET /ledger", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"usd": provider.Total(), "calls": provider.Ledger(), "refused": provider.Refused()})
	})
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, mux))
}
