package offline

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"contextbench/internal/bm25"
	"contextbench/internal/tokens"
)

// The usual size of a vector, and OpenAI's limits on a request.
const usualDimensions, maxDimensions, maxInputs = 1536, 4096, 2048

// embed answers a request for embeddings. Texts that share words get vectors that are near each other.
func embed(w http.ResponseWriter, body []byte) error {
	request := gjson.ParseBytes(body).Map()
	inputs, dimensions := request["input"].Array(), cmp.Or(request["dimensions"].Int(), usualDimensions)
	switch {
	case !gjson.ValidBytes(body) || len(inputs) == 0:
		return errors.New("the body is not a JSON object with an input")
	case inputs[0].Type == gjson.Number: // one text, as tokens
		inputs = []gjson.Result{request["input"]}
	}
	if len(inputs) > maxInputs || dimensions < 1 || dimensions > maxDimensions {
		return fmt.Errorf("a request may have %d inputs, and from 1 to %d dimensions", maxInputs, maxDimensions)
	}
	encoding, _ := tokens.ForModel(request["model"].Str)
	data, count := make([]object, len(inputs)), 0
	for i, input := range inputs {
		if count += encoding.Count(input.Str); input.IsArray() {
			count += len(input.Array())
		}
		numbers := vector(input.String(), int(dimensions))
		data[i] = object{"object": "embedding", "index": i, "embedding": numbers}
		if request["encoding_format"].Str == "base64" {
			data[i]["embedding"], _ = binary.Append(nil, binary.LittleEndian, numbers) // JSON has bytes in base64
		}
	}
	send(w, object{"object": "list", "model": request["model"].Str, "data": data, "usage": object{"prompt_tokens": count, "total_tokens": count}})
	return nil
}

// vector counts the terms of a text by their hashes, and has length 1.
func vector(text string, dimensions int) []float32 {
	counts, squares := make([]float32, dimensions), 0.0
	for term := range bm25.Terms(text) {
		if !commonWords[string(term)] {
			counts[xxh3.Hash(term)%uint64(dimensions)]++
		}
	}
	for _, n := range counts {
		squares += float64(n * n)
	}
	if squares == 0 {
		counts[0], squares = 1, 1
	}
	for i := range counts {
		counts[i] /= float32(math.Sqrt(squares))
	}
	return counts
}
