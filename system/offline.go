package system

import (
	"cmp"
	"encoding/hex"
	"net"
	"net/http"
	"time"

	"contextbench/internal/offline"
)

// Offline is the offline model, which stands in for a real one at no cost. It speaks all three protocols, answers by
// matching words or from the log that is being replayed, and reports true usage under each provider's cache rules.
type Offline struct {
	// URL is the model's base URL.
	URL    string
	model  offline.Model
	server *http.Server
}

// StartOffline starts the offline model at addr, or on a free loopback port if addr is empty.
func StartOffline(addr string) (*Offline, error) {
	listener, err := net.Listen("tcp", cmp.Or(addr, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	o := &Offline{URL: "http://" + listener.Addr().String()}
	o.server = &http.Server{Handler: &o.model, ReadHeaderTimeout: time.Minute}
	go o.server.Serve(listener) //nolint:errcheck // it ends with Close, and otherwise its clients report the failure
	return o, nil
}

// Endpoint returns e pointed at the offline model. Each system's name has a prompt cache of its own.
func (o *Offline) Endpoint(system string, e Endpoint) Endpoint {
	e.URL, e.Identity, e.offline = o.URL+"/"+hex.EncodeToString([]byte(system))+"/v1", "offline", o
	return e
}

// Close stops the offline model.
func (o *Offline) Close() error { return o.server.Close() }
