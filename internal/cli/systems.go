package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	cb "contextbench"
	"contextbench/system"
)

// A rig is the systems of a run, with the servers and processes behind them.
type rig struct {
	*options
	closer
	reader *system.Offline
	relay  *system.Meter
}

// start starts the systems of specs. Even if it fails, the caller closes the rig.
func (r *rig) start(ctx context.Context, specs []systemSpec) (systems []cb.System, err error) {
	if strings.EqualFold(r.upstream, offline) {
		if r.reader, err = system.StartOffline(""); err != nil {
			return nil, err
		}
		r.add(r.reader.Close)
	}
	if r.meter != "" || slices.ContainsFunc(specs, func(s systemSpec) bool { return s.kind == "launch" }) {
		if r.relay, err = system.StartMeter(r.meter); err != nil {
			return nil, err
		}
		r.add(r.relay.Close)
	}
	for _, spec := range specs {
		started, err := r.system(ctx, spec)
		if err != nil {
			return nil, err
		}
		if stoppable, ok := started.(interface{ Close() error }); ok {
			r.add(stoppable.Close)
		}
		systems = append(systems, started)
	}
	return systems, nil
}

func (r *rig) system(ctx context.Context, spec systemSpec) (cb.System, error) {
	own, err := r.endpoint(spec.target, spec.access)
	if err != nil {
		return nil, err
	}
	switch {
	case r.dryRun && (spec.kind == "launch" || spec.kind == "exec"): // a dry run starts no program
		own.URL = "http://127.0.0.1"
		return system.NewProxy(spec.name, own)
	case spec.kind == "launch" || spec.kind == "proxy" && r.meter != "":
		upstream, err := r.endpoint(r.upstream, access{model: spec.model})
		if err != nil {
			return nil, err
		}
		if spec.kind == "launch" {
			return r.relay.Launch(ctx, spec.name, spec.target, own, r.pointed(spec.name, upstream))
		}
		return r.relay.Proxy(spec.name, own, r.pointed(spec.name, upstream))
	case spec.kind == "proxy":
		return system.NewProxy(spec.name, own)
	}
	var model cb.System
	if r.upstream != "" {
		if model, err = system.NewDirect(spec.name, r.pointed(spec.name, own)); err != nil {
			return nil, err
		}
	}
	switch spec.kind {
	case "exec":
		return system.StartCommand(ctx, spec.name, spec.target, model, r.timeout)
	case "reducer":
		reductions, err := system.ParseReducers(spec.target)
		if err != nil {
			return nil, err
		}
		return renamed{system.NewReducer(reductions[0], model), spec.name}, nil
	}
	return model, nil
}

// renamed gives a system another name.
type renamed struct {
	cb.System
	name string
}

func (r renamed) Name() string        { return r.name }
func (r renamed) Profile() cb.Profile { return cb.ProfileOf(r.System) }

// pointed returns e pointed at the upstream, on behalf of the named system.
func (r *rig) pointed(name string, e system.Endpoint) system.Endpoint {
	if r.reader != nil {
		return r.reader.Endpoint(name, e)
	}
	e.URL = r.upstream
	return e
}

// notes are what the rig knows that the rows do not.
func (r *rig) notes() (notes []string) {
	if r.relay != nil {
		notes = r.relay.Notes()
	}
	if r.reader != nil {
		notes = append(notes, system.OfflineNote)
	}
	return notes
}

// endpoint applies the request flags to url. What own sets wins over them.
func (o *options) endpoint(url string, own access) (e system.Endpoint, err error) {
	e = system.Endpoint{
		URL: url, Model: cmp.Or(own.model, o.model), Temperature: o.temperature, MaxTokens: o.maxTokens,
		Timeout: o.timeout, Retries: o.retries, Stream: o.stream, Header: http.Header{},
	}
	if o.extraBody != "" {
		e.ExtraBody = json.RawMessage(o.extraBody)
	}
	for _, header := range slices.Concat(o.headers, own.headers) {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return e, cb.BadInput("--header must have the form 'Name: value'") // it may be a key, so it is not quoted
		}
		e.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	e.APIKey, e.KeyHint, err = o.key("--api-key-env", cmp.Or(own.keyEnv, o.keyEnv))
	return e, err
}

// judgeSystem shares only time-outs and retries with the systems under test.
func (o *options) judgeSystem() (*system.Proxy, error) {
	e := system.Endpoint{URL: o.judgeURL, Model: o.judge.model, Timeout: o.timeout, Retries: o.retries}
	var err error
	if e.APIKey, e.KeyHint, err = o.key("--judge-api-key-env", o.judge.keyEnv); err != nil {
		return nil, err
	}
	return system.NewDirect("judge", e)
}

// takeKeys moves every key that the user named out of the environment, so that no program we start inherits one.
func (o *options) takeKeys(specs []systemSpec) {
	o.keys = map[string]string{}
	for _, spec := range slices.Concat(specs, []systemSpec{{access: o.access}, {access: o.judge}}) {
		if value, set := os.LookupEnv(spec.keyEnv); set {
			o.keys[spec.keyEnv] = strings.TrimSpace(value)
		}
	}
	for variable := range o.keys {
		if variable != "OPENAI_API_KEY" { // other endpoints may need the default, and no program inherits it anyway
			os.Unsetenv(variable)
		}
	}
}

// key returns the value of the variable that flag named, if any, and says how to mend a refused key.
func (o *options) key(flag, variable string) (key, hint string, err error) {
	if variable == "" {
		return "", "name the variable that holds its key with " + flag, nil
	}
	if key = o.keys[variable]; key != "" {
		return key, "check the key in " + variable + ", or name another variable with " + flag, nil
	}
	if !regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`).MatchString(variable) { // it may be the key itself
		return "", "", cb.BadInput("%s takes the name of a variable that is set, such as MY_KEY, and not the key", flag)
	}
	return "", "", cb.BadInput("%s names %s, which is not set or is empty", flag, variable)
}
