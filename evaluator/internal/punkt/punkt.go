// Package punkt loads the English model of Punkt (Kiss and Strunk, 2006), which knows how 20,000 words are capitalised.
package punkt

import (
	"encoding/json"
	"sync"

	"github.com/neurosnap/sentences/data"
)

// A Model's words are in lower case.
type Model struct {
	AbbrevTypes, Collocations, SentStarters map[string]int
	// OrthoContext holds the cases and places in which each word was seen.
	OrthoContext map[string]int
}

// The bits of an OrthoContext.
const (
	UpperInside   = 1 << 2
	UpperAnywhere = 7 << 1
	LowerAtStart  = 1 << 4
	LowerAnywhere = 7 << 4
)

// English returns the model, which callers share and must not change.
var English = sync.OnceValue(func() *Model {
	var model Model
	if err := json.Unmarshal(data.MustAsset("data/english.json"), &model); err != nil {
		panic(err) // it is compiled in
	}
	return &model
})
