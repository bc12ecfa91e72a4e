package system

import (
	"cmp"
	"encoding/hex"
	"net"
	"net/http"
	"time"

	"contextbench/internal/offline"
)

// Offline is the built-in reader, which stands in for a model at no cost. It speaks OpenAI's chat protocol, answers
// by lexical match from the prompt alone, and reports true usage.
type Offline struct {
	// URL is the reader's base URL.
	URL    string
	server *http.Server
}

// StartOffline starts the reader at addr, or on a free loopback port if addr is empty.
func StartOffline(addr string) (*Offline, error) {
	listener, err := net.Listen("tcp", cmp.Or(addr, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: offline.Handler(), ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends with Close, and otherwise its clients report the failure
	return &Offline{URL: "http://" + listener.Addr().String(), server: server}, nil
}

// Endpoint returns e pointed at the reader. Each system's name has a simulated prefix cache of its own.
func (o *Offline) Endpoint(system string, e Endpoint) Endpoint {
	e.URL, e.Identity = o.URL+"/"+hex.EncodeToString([]byte(system))+"/v1", "offline"
	return e
}

// Close stops the reader.
func (o *Offline) Close() error { return o.server.Close() }
