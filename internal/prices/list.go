package prices

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

//go:generate go run ./generate

//go:embed list.json
var listJSON []byte

// List returns a new Table of the makers' list prices, from LiteLLM's price file and generate/supplement.json.
// It is cheap, since all such tables share the list.
func List() *Table { return &Table{listed: true} }

type builtIn struct {
	layer
	aliases map[string][]string
}

// list reads the built-in prices when they are first needed.
var list = sync.OnceValue(func() builtIn {
	entries, syntaxErr := decode(listJSON)
	models, priceErr := readModels(entries)
	text, _ := entries["date"].(string)
	date, dateErr := time.Parse(time.DateOnly, text)
	if err := errors.Join(syntaxErr, priceErr, dateErr); err != nil {
		panic(err)
	}
	return builtIn{layer{listSource(date, time.Now()), models}, aliases(models)}
})

// aliases pairs each undated name with its snapshots of the same price, in both directions.
func aliases(models map[string]*model) map[string][]string {
	pairs := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		alias := Undated(name)
		if alias != name && models[alias] != nil && models[alias].plain() == models[name].plain() {
			pairs[name], pairs[alias] = append(pairs[name], alias), append(pairs[alias], name)
		}
	}
	return pairs
}

func listSource(date, now time.Time) string {
	source := "list prices of " + date.Format(time.DateOnly)
	if now.After(date.AddDate(0, 4, 0)) {
		source += ", over four months old"
	}
	return source
}
