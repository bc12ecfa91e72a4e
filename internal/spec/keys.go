package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"contextbench/core"
)

// A Keyword is an argument of a Python function that stands for a flag. Its Value is text, a list or a dict.
type Keyword struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
}

// SetKeywords gives flags the values of keywords, which are read as the keys of a config file are.
func SetKeywords(flags *pflag.FlagSet, keywords []Keyword) error {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, keyword := range keywords {
		mapping.Content = append(mapping.Content, nodeOf(keyword.Name), nodeOf(keyword.Value))
	}
	if err := fill(flags, mapping); err != nil {
		return core.BadInput("%w", err)
	}
	return nil
}

// nodeOf takes what JSON decodes to.
func nodeOf(value any) *yaml.Node {
	node := &yaml.Node{}
	switch value := value.(type) {
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item))
		}
	case map[string]any:
		node.Kind = yaml.MappingNode
		for key, item := range value {
			node.Content = append(node.Content, nodeOf(key), nodeOf(item))
		}
	default:
		node.SetString(fmt.Sprint(value))
	}
	return node
}

// fill sets the flags that a mapping's keys name.
func fill(flags *pflag.FlagSet, mapping *yaml.Node) error {
	return eachKey(mapping, func(key string, value *yaml.Node) error {
		if flag := lookup(flags, key); flag != nil {
			return set(flag, value)
		}
		return errUnknownKey
	})
}

// lookup returns the flag that key names, or nil. A repeatable flag also goes by its plural.
func lookup(flags *pflag.FlagSet, key string) *pflag.Flag {
	if flag := flags.Lookup(key); flag != nil {
		return flag
	}
	singular := strings.TrimSuffix(key, "s")
	if stem, ok := strings.CutSuffix(key, "ies"); ok {
		singular = stem + "y"
	}
	if flag := flags.Lookup(singular); flag != nil && flag.Value.Type() == listType {
		return flag
	}
	return nil
}

func set(flag *pflag.Flag, value *yaml.Node) error {
	arguments, err := argumentsOf(flag, value)
	for _, text := range arguments {
		err = cmp.Or(err, flag.Value.Set(text))
	}
	flag.Changed = true
	return err
}

// argumentsOf spells a value as the arguments of a flag.
func argumentsOf(flag *pflag.Flag, node *yaml.Node) (arguments []string, err error) {
	separator := map[string]string{"header": ": ", "field": "=", "sweep": "=", "price": "="}[flag.Name]
	switch {
	case node.Tag == "!!null":
		return nil, nil
	case node.Kind == yaml.ScalarNode:
		return []string{node.Value}, nil
	case flag.Name == "extra-body":
		var body map[string]any
		if err := node.Decode(&body); err != nil {
			return nil, err
		}
		text, err := json.Marshal(body)
		return []string{string(text)}, err
	case node.Kind == yaml.MappingNode && separator != "":
		pairs, err := entries(node)
		for _, pair := range pairs {
			values, failed := texts(pair.value)
			arguments, err = append(arguments, pair.key.Value+separator+strings.Join(values, ",")), cmp.Or(err, failed)
		}
		return arguments, err
	case node.Kind == yaml.SequenceNode && flag.Value.Type() == listType:
		return texts(node)
	}
	return nil, errors.New("want a single value")
}

// texts reads a list, or one value.
func texts(node *yaml.Node) (values []string, err error) {
	if node.Kind == yaml.ScalarNode {
		node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	}
	if node.Decode(&values) != nil {
		return nil, errors.New("want a list of texts; put quotes round one that has a colon and a space")
	}
	return values, nil
}

var errUnknownKey = errors.New("unknown key")

// A placedError has found its place in the file.
type placedError struct{ error }

func at(node *yaml.Node, err error) error {
	if node.Line > 0 { // a keyword has no line
		err = fmt.Errorf("line %d: %w", node.Line, err)
	}
	return placedError{err}
}

// eachKey visits a mapping's entries. Keys come spelt as flags are.
func eachKey(mapping *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	pairs, err := entries(mapping)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		switch err := visit(asFlag(pair.key), pair.value); {
		case errors.As(err, new(placedError)):
			return err
		case errors.Is(err, errUnknownKey):
			return at(pair.key, fmt.Errorf("unknown key %q", pair.key.Value))
		case err != nil:
			return at(pair.key, fmt.Errorf("%s: %w", pair.key.Value, err))
		}
	}
	return nil
}

func asFlag(key *yaml.Node) string { return strings.ToLower(strings.ReplaceAll(key.Value, "_", "-")) }

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own entries in their order, and then those that << adds to them.
func entries(mapping *yaml.Node) (all []entry, err error) {
	if mapping = resolved(mapping); mapping.Kind != yaml.MappingNode {
		return nil, at(mapping, errors.New("want lines of the form key: value"))
	}
	seen, merged := map[string]bool{}, map[string]yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if seen[asFlag(pair[0])] {
			return nil, at(pair[0], fmt.Errorf("%s: given twice", pair[0].Value))
		}
		if seen[asFlag(pair[0])] = true; pair[0].Tag != "!!merge" {
			all = append(all, entry{pair[0], resolved(pair[1])})
		} else if err := (&yaml.Node{Kind: yaml.MappingNode, Content: pair}).Decode(&merged); err != nil {
			return nil, at(pair[0], err)
		}
	}
	byLine := func(a, b string) int { return cmp.Or(merged[a].Line-merged[b].Line, merged[a].Column-merged[b].Column) }
	for _, name := range slices.SortedFunc(maps.Keys(merged), byLine) {
		value := merged[name]
		if key := (&yaml.Node{Value: name, Line: value.Line}); !seen[asFlag(key)] {
			seen[asFlag(key)], all = true, append(all, entry{key, resolved(&value)})
		}
	}
	return all, nil
}

func resolved(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }
