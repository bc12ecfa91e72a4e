package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	cb "contextbench"
)

const maxConfigBytes = 4 << 20

// repeatable maps each spelling of a key that takes several values to its flag.
var repeatable = map[string]string{
	"datasets": "dataset", "reducers": "reducer", "proxies": "proxy", "names": "name", "headers": "header",
	"fields": "field", "dataset": "dataset", "reducer": "reducer", "proxy": "proxy", "name": "name",
	"header": "header", "field": "field", "launch": "launch", "exec": "exec", "save": "save", "refresh": "refresh",
}

// systemKeys say which systems run. Naming any system on the command line replaces those of the file.
var systemKeys = []string{"proxy", "launch", "exec", "name", "systems"}

// readConfig applies the config file, whose keys are the flags' names, to the flags that were not given.
func (o *options) readConfig(flags *pflag.FlagSet) error {
	root, err := parseConfig(o.config)
	if err != nil {
		return cb.BadInput("%s: %w", o.config, err)
	}
	var given []string
	flags.Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
	if len(o.systems) > 0 {
		given = append(given, systemKeys...)
	}
	fromFlags := o.access
	var listed []systemSpec
	err = eachKey(root, func(key string, value *yaml.Node) (err error) {
		name := cmp.Or(repeatable[key], key)
		switch {
		case name == "systems":
			listed, err = readSystems(value)
			return err
		case flags.Lookup(name) == nil || slices.Contains([]string{"config", "help", "version"}, name):
			return errUnknownKey
		case slices.Contains(given, name):
			return nil
		}
		values, err := flagValues(name, value)
		for _, text := range values {
			err = cmp.Or(err, flags.Lookup(name).Value.Set(text))
		}
		return err
	})
	if err != nil {
		return cb.BadInput("%s, %w", o.config, err)
	}
	if slices.Contains(given, "systems") {
		return nil
	}
	for _, spec := range listed {
		if slices.Contains(given, "model") {
			spec.model = ""
		}
		spec.keyEnv, spec.headers = cmp.Or(fromFlags.keyEnv, spec.keyEnv), slices.Concat(spec.headers, fromFlags.headers)
		if spec.kind != "reducer" || !slices.Contains(given, "reducer") {
			o.systems = append(o.systems, spec)
		}
	}
	return nil
}

func parseConfig(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxConfigBytes + 1}
	decoder := yaml.NewDecoder(limited)
	var document, next yaml.Node
	err = decoder.Decode(&document)
	switch {
	case limited.N == 0:
		return nil, errors.New("a config file may have up to 4 MB")
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty")
	case err != nil:
		return nil, err
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].Tag != "!!null") {
		return nil, cmp.Or(err, fmt.Errorf("line %d: a config file holds one document", next.Line))
	}
	return document.Content[0], nil
}

var errUnknownKey = errors.New("unknown key")

// A lineError has found its place in the file.
type lineError struct{ error }

// eachKey visits a mapping's entries that have a value. Keys come spelt as flags are.
func eachKey(mapping *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	if mapping = resolved(mapping); mapping.Kind != yaml.MappingNode {
		return lineError{fmt.Errorf("line %d: want lines of the form key: value", mapping.Line)}
	}
	var seen []string
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := strings.ToLower(strings.ReplaceAll(pair[0].Value, "_", "-"))
		err := errors.New("given twice")
		if !slices.Contains(seen, key) {
			seen, err = append(seen, key), visit(key, resolved(pair[1]))
		}
		switch {
		case errors.As(err, new(lineError)):
			return err
		case errors.Is(err, errUnknownKey):
			return lineError{fmt.Errorf("line %d: unknown key %q", pair[0].Line, pair[0].Value)}
		case err != nil:
			return lineError{fmt.Errorf("line %d: %s: %w", pair[0].Line, pair[0].Value, err)}
		}
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// flagValues spells a YAML value as the arguments of a flag.
func flagValues(flag string, node *yaml.Node) (values []string, err error) {
	separator := map[string]string{"header": ": ", "field": "="}[flag]
	switch {
	case node.Tag == "!!null":
		return nil, nil
	case node.Kind == yaml.ScalarNode:
		return []string{node.Value}, nil
	case flag == "extra-body":
		var body map[string]any
		if err := node.Decode(&body); err != nil {
			return nil, err
		}
		text, err := json.Marshal(body)
		return []string{string(text)}, err
	case node.Kind == yaml.MappingNode && separator != "":
		var pairs map[string]string
		err := node.Decode(&pairs)
		for name, value := range pairs {
			values = append(values, name+separator+value)
		}
		return values, err
	case node.Kind == yaml.SequenceNode && repeatable[flag] != "":
		if node.Decode(&values) != nil {
			return nil, errors.New("want a list of texts; put quotes round one that has a colon and a space")
		}
		return values, nil
	}
	return nil, errors.New("want a single value")
}

func readSystems(list *yaml.Node) (specs []systemSpec, err error) {
	if list.Kind != yaml.SequenceNode {
		return nil, errors.New("want a list of systems")
	}
	for _, item := range list.Content {
		var spec systemSpec
		if err := eachKey(item, spec.set); err != nil {
			return nil, err
		}
		if spec.kind == "" {
			return nil, lineError{fmt.Errorf("line %d: a system needs one of url, launch, exec or reducer", item.Line)}
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func (s *systemSpec) set(key string, value *yaml.Node) (err error) {
	field := map[string]*string{"name": &s.name, "model": &s.model, "api-key-env": &s.keyEnv}[key]
	switch key {
	case "header", "headers":
		s.headers, err = flagValues("header", value)
		return err
	case "url", "proxy", "launch", "exec", "reducer":
		if s.kind != "" {
			return errors.New("a system has only one of url, launch, exec and reducer")
		}
		s.kind, field = strings.Replace(key, "url", "proxy", 1), &s.target
	}
	if field == nil {
		return errUnknownKey
	}
	if value.Decode(field) != nil {
		return errors.New("want a single value")
	}
	return nil
}
