package prices

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 64 << 20

// Load adds the prices in a file of LiteLLM's format, model_prices_and_context_window.json. They win over those that
// the table has. An entry without prices per token, such as an image model's, adds nothing.
func (t *Table) Load(path string) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	entries, err := decode(data)
	if err != nil {
		return fmt.Errorf("%s is not a JSON object of models in LiteLLM's format: %w", path, err)
	}
	models, err := readModels(entries)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(models) == 0 {
		return fmt.Errorf(`%s prices no model; write {"MODEL": {%q: 1e-6, %q: 5e-6}}`, path, inputKey, outputKey)
	}
	t.given = append(t.given, layer{filepath.Base(path), models})
	return nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return data, err
}

func decode(data []byte) (entries map[string]any, err error) {
	err = json.Unmarshal(data, &entries)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	return entries, err
}

func readModels(entries map[string]any) (map[string]*model, error) {
	models := map[string]*model{}
	delete(entries, "sample_spec") // the format's own description
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		m, err := asEntry(entries[name]).model()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if m != nil {
			models[strings.ToLower(name)] = m
		}
	}
	aliases := map[string]*model{}
	for name, fields := range entries {
		if target, ok := asEntry(fields)["alias_of"].(string); ok && models[strings.ToLower(target)] != nil {
			aliases[strings.ToLower(name)] = models[strings.ToLower(target)]
		}
	}
	maps.Copy(aliases, models)
	return aliases, nil
}
