package system

import (
	"cmp"
	"maps"
	"slices"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/system/internal/meter"
)

// A Meter is a relay on loopback between proxies and the model. It measures what each proxy forwards and what that is
// billed, and keeps the model's key from the proxies. One meter serves any number of them.
type Meter struct{ relay *meter.Meter }

// StartMeter listens on addr, a loopback address such as 127.0.0.1:9900. With "" it takes any free port.
func StartMeter(addr string) (*Meter, error) {
	relay, err := meter.Start(addr)
	if err != nil {
		return nil, err
	}
	return &Meter{relay}, nil
}

// URL returns the address that a proxy must be given as its upstream.
func (m *Meter) URL() string { return m.relay.URL() }

// Notes describes the calls that reached the meter and are in no system's figures.
func (m *Meter) Notes() []string { return m.relay.Notes() }

// Close stops the meter.
func (m *Meter) Close() error { return m.relay.Close() }

// Proxy returns a system for a running proxy that has m as its upstream. Requests have the settings of proxy. The
// proxy's calls go on to upstream's URL, with upstream's key and headers. A credential that both endpoints have is not
// sent to the proxy.
//
// Before its first request in each protocol, the proxy is sent a generated one, which the meter answers itself. If the
// reply comes from anywhere else, the error is [core.ErrFatal] and the proxy gets no request in that protocol.
func (m *Meter) Proxy(name string, proxy, upstream Endpoint) (*Proxy, error) {
	model, err := upstream.open(true)
	if err != nil {
		return nil, err
	}
	proxy = withoutCredentials(proxy, model)
	proxy.API = cmp.Or(proxy.api(), upstream.api())
	proxy.KeyHint = "check that the proxy's upstream is the meter, " + m.URL() +
		"; if it is a gateway that needs its own key, give it an api_key_env in a --config file"
	p, err := newProxy(name, core.KindMetered, proxy, false)
	if err != nil {
		return nil, err
	}
	if p.route, err = m.relay.Route(model, p.server.Header.Get("Authorization") != ""); err != nil {
		return nil, err
	}
	p.route.Name = name
	addAddress(&p.profile, "upstream", "upstream_headers", upstream, model)
	return p, nil
}

// withoutCredentials returns proxy without the key and headers that hold a credential of the model.
func withoutCredentials(proxy Endpoint, model *endpoint.Endpoint) Endpoint {
	if model.IsCredential(proxy.APIKey) {
		proxy.APIKey = ""
	}
	proxy.Header = proxy.Header.Clone()
	maps.DeleteFunc(proxy.Header, func(_ string, values []string) bool {
		return slices.ContainsFunc(values, model.IsCredential)
	})
	return proxy
}
