package spec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"contextbench/core"
)

const maxConfigBytes = 4 << 20

// ReadConfig applies the file that --config names, if any, to those of s's flags that were not given.
func (s *Spec) ReadConfig(flags *pflag.FlagSet) error {
	if s.config == "" {
		return nil
	}
	root, err := parseConfig(s.config)
	if err != nil {
		return core.BadInput("%s: %w", s.config, err)
	}
	given := map[string]bool{}
	flags.VisitAll(func(flag *pflag.Flag) { given[flag.Name] = flag.Changed })
	if len(s.systems) > 0 { // naming any system by a flag replaces those of the file
		given["systems"], given["name"], given["sweep"], given[string(Proxy)] = true, true, true, true
		for _, kind := range commandKinds {
			given[string(kind)] = true
		}
	}
	fromFlags, templates := s.Access, map[*yaml.Node]bool{}
	findTemplates(root, templates)
	var listed []System
	err = eachKey(root, func(key string, value *yaml.Node) (err error) {
		flag := lookup(flags, key)
		switch {
		case key == "systems":
			listed, err = readSystems(value)
			return err
		case flag == nil && templates[value]:
			return nil
		case flag == nil || slices.Contains([]string{"config", "help", "version"}, flag.Name):
			return errUnknownKey
		case given[flag.Name]:
			return nil
		}
		return set(flag, value)
	})
	if err != nil {
		return core.BadInput("%s, %w", s.config, err)
	}
	for _, one := range listed {
		if one.Kind != direct { // such a system is nothing but its settings
			if one.Access = fromFlags.over(one.Access); given["system-prompt"] {
				one.SystemPrompt = ""
			}
		}
		if !given["systems"] && (one.Kind != reducer || !given["reducer"]) {
			s.systems = append(s.systems, one)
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
	text, err := io.ReadAll(io.LimitReader(file, maxConfigBytes+1))
	if err != nil {
		return nil, errors.Unwrap(err)
	} else if len(text) > maxConfigBytes {
		return nil, errors.New("a config file may have up to 4 MB")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].Tag != "!!null") {
		return nil, cmp.Or(err, fmt.Errorf("line %d: a config file must hold only one YAML document", next.Line))
	}
	if size(&document, map[*yaml.Node]int{}) > maxConfigBytes {
		return nil, errors.New("a config file may have up to 4 MB, counting each use of an anchor at its full size")
	}
	return document.Content[0], nil
}

// size is about the bytes of node with its aliases written out, but at most just over the limit.
func size(node *yaml.Node, anchors map[*yaml.Node]int) int {
	const tooLarge = maxConfigBytes + 1
	node = resolved(node)
	if n, ok := anchors[node]; ok {
		return n
	}
	if node.Anchor != "" {
		anchors[node] = tooLarge // if it holds itself
	}
	n := len(node.Value) + 1
	for _, child := range node.Content {
		n = min(n+size(child, anchors), tooLarge)
	}
	if node.Anchor != "" {
		anchors[node] = n
	}
	return n
}

// findTemplates adds the mappings that << takes in anywhere under node. Such a mapping may be kept under any key.
func findTemplates(node *yaml.Node, found map[*yaml.Node]bool) {
	for i, child := range node.Content {
		if i > 0 && node.Content[i-1].Tag == "!!merge" {
			found[child.Alias] = true
			for _, item := range child.Content {
				found[item.Alias] = true
			}
		}
		findTemplates(child, found)
	}
}

func readSystems(list *yaml.Node) (systems []System, err error) {
	if list.Kind != yaml.SequenceNode {
		return nil, errors.New("want a list of systems")
	}
	for _, item := range list.Content {
		var one System
		if err := fill(Flags(Group{Define: one.ownFlags}), item); err != nil {
			return nil, err
		}
		if one.Kind == "" { // it is the upstream, asked in another way
			if one.Model+one.SystemPrompt+one.agent+one.setup == "" && len(one.ExtraBody) == 0 {
				return nil, at(item, errors.New("a system needs "+oneKind+", or else a model, system_prompt, extra_body, agent or setup of its own"))
			}
			if one.Kind, one.Name = direct, cmp.Or(one.Name, one.Model); one.Name+one.agent == "" {
				return nil, at(item, errors.New("this system needs a name"))
			}
		}
		systems = append(systems, one)
	}
	return systems, nil
}

const oneKind = "one of url, launch, exec, filter, memory or reducer"

// ownFlags are the keys of an entry under systems.
func (s *System) ownFlags(flags *pflag.FlagSet) {
	s.flags(flags)
	flags.StringVar(&s.Name, "name", "", "")
	flags.StringVar(&s.agent, "agent", "", "")
	flags.StringVar(&s.setup, "setup", "", "")
	flags.StringVar(&s.SystemPrompt, "system-prompt", "", "")
	target := func(key string, kind Kind) {
		flags.Func(key, "", func(text string) error {
			if s.Kind != "" {
				return errors.New("a system has only " + oneKind)
			}
			s.Kind, s.Target = kind, text
			return nil
		})
	}
	target("url", Proxy)
	for _, kind := range append([]Kind{Proxy, reducer}, commandKinds...) {
		target(string(kind), kind)
	}
}
