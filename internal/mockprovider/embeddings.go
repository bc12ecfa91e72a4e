package mockprovider

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

func (p *Provider) serveEmbeddings(x *exchange) error {
	var body struct {
		Model      string
		Input      json.RawMessage
		Dimensions uint16
		Format     string `json:"encoding_format"`
	}
	if err := json.Unmarshal([]byte(x.call.Body), &body); err != nil {
		return err
	}
	texts := make([]string, 1)
	if json.Unmarshal(body.Input, &texts[0]) != nil && json.Unmarshal(body.Input, &texts) != nil ||
		len(texts) == 0 || slices.Contains(texts, "") || body.Model == "" {
		return errors.New("give a model, and as input a string or a list of strings, none of them empty")
	}
	var data []object
	tokens := 0
	for i, text := range texts {
		vector := embed(text, cmp.Or(int(body.Dimensions), p.options.Dimensions, 256))
		entry := object{"object": "embedding", "index": i, "embedding": vector}
		if body.Format == "base64" {
			packed, _ := binary.Append(nil, binary.LittleEndian, vector)
			entry["embedding"] = base64.StdEncoding.EncodeToString(packed)
		}
		data, tokens = append(data, entry), tokens+Count(text)
	}
	x.call.Model, x.call.Input = body.Model, tokens
	x.call.USD = p.priceOf(body.Model, "", x.call.Usage)
	p.enter(x.call)
	x.send(http.StatusOK, object{
		"object": "list", "model": body.Model, "data": data, "usage": object{"prompt_tokens": tokens, "total_tokens": tokens},
	})
	return nil
}

// embed returns a bag of words of length 1, so texts that share words are close.
func embed(text string, dimensions int) []float32 {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		words = []string{text}
	}
	vector := make([]float32, dimensions)
	for _, word := range words {
		vector[crc32.ChecksumIEEE([]byte(word))%uint32(dimensions)]++
	}
	var squares float64
	for _, count := range vector {
		squares += float64(count * count)
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}
