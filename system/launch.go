package system

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
	"contextbench/internal/process"
)

// launchTimeout leaves a proxy time to load a model.
const launchTimeout = 5 * time.Minute

// A Launched is a metered proxy that runs in a process which we started.
type Launched struct {
	proxy   *Proxy
	process *process.Process
}

// Launch starts a proxy and waits until it listens. In command, {port} stands for the
// port that it must listen on at 127.0.0.1, and {upstream} for the meter's URL, without /v1. The command is split into
// words as a shell would, and inherits no key variable. The endpoints are as for [Meter.Proxy]; proxy.URL is ignored.
func (m *Meter) Launch(ctx context.Context, name, command string, proxy, upstream Endpoint) (*Launched, error) {
	if err := process.CheckProxy(command); err != nil {
		return nil, core.BadInput("cannot start %s: %w", name, err)
	}
	port, err := freePort()
	if err != nil {
		return nil, core.Fatal("finding a port for %s: %w", name, err)
	}
	addr := net.JoinHostPort("127.0.0.1", port)
	proxy.URL, proxy.Identity = "http://"+addr, "launched"
	p, err := m.Proxy(name, proxy, upstream)
	if err != nil {
		return nil, err
	}
	secrets := p.route.Upstream().Secrets
	delete(p.profile.Settings, "url")
	addCommand(&p.profile, command, secrets)
	own := process.Secrets(command) // its errors and replies may quote them
	p.server.Private, p.server.Secrets = p.server.Private.With(own), p.server.Secrets.With(own.Unusual())

	command = strings.NewReplacer("{port}", port, "{upstream}", p.route.URL()).Replace(command)
	running, err := process.Start(command, process.Options{Secrets: secrets})
	if err != nil {
		return nil, err
	}
	l := &Launched{p, running}
	if err := l.awaitListener(ctx, addr); err != nil {
		running.Stop()
		return nil, err
	}
	return l, nil
}

// freePort avoids the ports that operating systems hand out by themselves. One of those could go to another program
// while the proxy is starting.
func freePort() (port string, err error) {
	const first, count, tries = 20_000, 10_000, 100
	for range tries {
		port = strconv.Itoa(first + rand.N(count))
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", port)); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

func (l *Launched) awaitListener(ctx context.Context, addr string) error {
	deadline := time.After(launchTimeout)
	for {
		if conn, err := net.DialTimeout("tcp", addr, time.Second); err == nil {
			connectedToItself := conn.LocalAddr().String() == addr // TCP allows that, on a port that is free
			if conn.Close(); !connectedToItself {
				return nil
			}
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		case <-l.process.Done():
			return core.Fatal("%s ended before it listened: %w", l.Name(), l.process.Err())
		case <-deadline:
			return core.Fatal("%s did not listen on %s within %v; its last output:\n%s",
				l.Name(), addr, launchTimeout, l.process.Output())
		}
	}
}

// Name returns the name that l was given.
func (l *Launched) Name() string { return l.proxy.Name() }

// Profile identifies l by its command and its real upstream, never by a port.
func (l *Launched) Profile() core.Profile { return l.proxy.Profile() }

// Process is [Proxy.Process]. Once the process has ended, the error is [core.ErrFatal] and shows its last output.
func (l *Launched) Process(ctx context.Context, request core.Request) (core.Reply, error) {
	requestCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-l.process.Done():
			cancel()
		case <-requestCtx.Done():
		}
	}()
	reply, err := l.proxy.Process(requestCtx, request)
	if fault, ok := errors.AsType[*endpoint.Fault](err); ok && fault.Hangup() {
		select { // a process's sockets close a moment before its end is known
		case <-requestCtx.Done():
		case <-time.After(500 * time.Millisecond):
		}
	}
	if ended := l.process.Err(); err != nil && ended != nil {
		return reply, core.Fatal("%s ended during the run: %w", l.Name(), ended)
	}
	return reply, err
}

// Settle is [Proxy.Settle].
func (l *Launched) Settle(ctx context.Context) { l.proxy.Settle(ctx) }

// Close stops the process and its children.
func (l *Launched) Close() error {
	err := l.proxy.Close() // first, since a server may wait for open connections
	l.process.Stop()
	return err
}
