package prices

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 64 << 20

// Load adds the prices in a file of LiteLLM's format, model_prices_and_context_window.json. They win over those that
// the table has. An entry without prices per token, such as an image model's, adds nothing.
func (t *Table) Load(path string) error {
	entries, err := readEntries(path)
	if err != nil {
		return err
	}
	models := map[string][]tier{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		fields, _ := entries[name].(map[string]any)
		if name == "sample_spec" { // the format's own description
			continue
		}
		tiers, err := entry(fields).tiers()
		if err != nil {
			return fmt.Errorf("%s: %s: %w", path, name, err)
		}
		if tiers != nil {
			models[strings.ToLower(name)] = tiers
		}
	}
	if len(models) == 0 {
		return fmt.Errorf(`%s prices no model; write {"MODEL": {%q: 1e-6, %q: 5e-6}}`, path, inputKey, outputKey)
	}
	t.layers = append(t.layers, layer{filepath.Base(path), models})
	return nil
}

func readEntries(path string) (map[string]any, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	var entries map[string]any
	if err := json.Unmarshal(data, &entries); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("%s is not a JSON object of models in LiteLLM's format: %w", path, err)
	}
	return entries, nil
}

// The keys of an entry's prices, which are in dollars per token.
const (
	inputKey     = "input_cost_per_token"
	outputKey    = "output_cost_per_token"
	readKey      = "cache_read_input_token_cost"
	hitKey       = "input_cost_per_token_cache_hit" // another name for readKey
	writeKey     = "cache_creation_input_token_cost"
	longWriteKey = writeKey + "_above_1hr"
)

var longPromptKey = regexp.MustCompile(`^(?:` + inputKey + `|` + outputKey + `)(_above_(\d{1,6})k_tokens)$`)

// An entry is one model's fields, or those of one of its tiered_pricing ranges.
type entry map[string]any

// tiers returns nil unless e prices both input and output.
func (e entry) tiers() ([]tier, error) {
	// Bring both ways of writing tiers into one form: the fields that change, by the prompt length that they start above.
	changes := map[int]entry{0: nil}
	for key := range e {
		if match := longPromptKey.FindStringSubmatch(key); match != nil {
			thousands, _ := strconv.Atoi(match[2])
			changes[thousands*1000] = e.withSuffix(match[1])
		}
	}
	ranges, _ := e["tiered_pricing"].([]any)
	for _, item := range ranges {
		fields, _ := item.(map[string]any)
		if bounds, _ := fields["range"].([]any); len(bounds) == 2 {
			if from, ok := bounds[0].(float64); ok {
				changes[int(from)] = fields
			}
		}
	}
	var tiers []tier
	current := entry{}
	maps.Copy(current, e)
	for _, above := range slices.Sorted(maps.Keys(changes)) {
		maps.Copy(current, changes[above])
		if current[inputKey] == nil || current[outputKey] == nil {
			return nil, nil
		}
		next, err := current.tier(above)
		if err != nil {
			return nil, err
		}
		// Files often leave out the hour's write for long prompts. It rises as the ordinary write does.
		if n := len(tiers); n > 0 && changes[above][longWriteKey] == nil && tiers[n-1].cacheWrite > 0 {
			next.longCacheWrite = tiers[n-1].longCacheWrite * next.cacheWrite / tiers[n-1].cacheWrite
		}
		tiers = append(tiers, next)
	}
	if tiers[0].input == 0 && tiers[0].output == 0 && e.charges() {
		return nil, nil // it is not free, but billed by the request, the second or the like
	}
	return tiers, nil
}

func (e entry) charges() bool {
	for key, value := range e {
		if price, _ := value.(float64); price > 0 && strings.Contains(key, "cost") {
			return true
		}
	}
	return false
}

// withSuffix returns the fields whose keys end in suffix, without it.
func (e entry) withSuffix(suffix string) entry {
	found := entry{}
	for key, value := range e {
		if key, ok := strings.CutSuffix(key, suffix); ok && value != nil {
			found[key] = value
		}
	}
	return found
}

func (e entry) tier(above int) (tier, error) {
	var err error
	price := func(keys ...string) float64 { // the first that e has
		for _, key := range keys {
			if e[key] == nil {
				continue
			}
			perToken, ok := e[key].(float64)
			if !ok || perToken < 0 {
				err = cmp.Or(err, fmt.Errorf("%s must be a number of dollars, not %#v", key, e[key]))
			}
			return perToken * 1e6
		}
		return 0
	}
	t := tier{above, price(inputKey), price(outputKey), price(readKey, hitKey, inputKey), price(writeKey), price(longWriteKey)}
	return t, err
}
