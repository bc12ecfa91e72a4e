package dataset

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/records"
	"contextbench/internal/lists"
)

// Prompts never say "above" or "below": the context may come before the question or after it.

// Instructions that several benchmarks share.
const (
	briefly     = "Reply with the answer alone, in as few words as possible."
	letterAlone = "Reply with the letter of the correct option and nothing else."
	letterLast  = `Think it through, then end with a line of the form "Answer: <letter>".`
)

// paragraphs joins the parts that are not blank.
func paragraphs(parts ...string) string { return strings.Join(nonBlank(parts...), "\n\n") }

// nonBlank returns the texts that hold something, trimmed.
func nonBlank(texts ...string) (kept []string) {
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return kept
}

// distinct is like nonBlank, and drops repeats.
func distinct(texts ...string) []string { return lists.Union(nil, nonBlank(texts...)) }

// titled puts a title on the line before its text. A title without text is dropped.
func titled(title, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return strings.TrimSpace(title + "\n" + text)
}

// ask writes a question about the context. source is what the question calls the context, such as "story". The question
// also says what form the answer should take.
func ask(source, question, form string) string {
	return paragraphs("Answer the question from the "+source+" provided. "+form, "Question: "+strings.TrimSpace(question))
}

// addChoice adds example as a multiple-choice question. correct counts from 0, and came from column.
func (l *loader) addChoice(example core.Example, choices []string, correct int, column, form string) {
	if correct < 0 || correct >= len(choices) || len(choices) > 'Z'-'A'+1 {
		l.reject(column, "names none of the %d choices", len(choices))
		return
	}
	var list strings.Builder
	for i, choice := range choices {
		example.Choices = append(example.Choices, strings.TrimSpace(choice))
		fmt.Fprintf(&list, "%c. %s\n", 'A'+i, example.Choices[i])
	}
	example.Question = paragraphs(example.Question, list.String(), form)
	example.CorrectLetter, example.Answers = string(rune('A'+correct)), nonBlank(choices[correct])
	l.add(example)
}

// letterIndex turns A into 0, and anything that is no letter into -1.
func letterIndex(letter string) int {
	if letter = strings.TrimSpace(letter); len(letter) != 1 || letter < "A" || letter > "Z" {
		return -1
	}
	return int(letter[0] - 'A')
}

// randomFor returns a generator that depends on key alone, so that an example is the same in every run.
func randomFor(key string) *rand.Rand { return rand.New(rand.NewChaCha8(sha256.Sum256([]byte(key)))) }

// shuffleChoices shuffles the choices of a source that always has the answer in the same place, and keeps track of where
// the answer goes.
func shuffleChoices(key string, choices []string, correct int) (shuffled []string, moved int) {
	order := randomFor(key).Perm(len(choices))
	for _, i := range order {
		shuffled = append(shuffled, choices[i])
	}
	return shuffled, slices.Index(order, correct)
}

// groupOf names a document that has no id.
func groupOf(document string) string {
	sum := sha256.Sum256([]byte(document))
	return fmt.Sprintf("%x", sum[:6])
}

// depthOf says where mark first stands in context, if it does.
func depthOf(context, mark string) *float64 {
	i := strings.Index(context, mark)
	if i < 0 || len(context) == len(mark) {
		return nil
	}
	return new(float64(i) / float64(len(context)-len(mark)))
}

// A scalar is a JSON string or number, as text.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		*s = ""
	case '[', '{':
		return fmt.Errorf("%.40s stands where a text or a number is expected", data)
	default:
		*s = scalar(records.Unquote(data))
	}
	return nil
}

// mustJSON encodes a value that is made of texts, numbers and valid JSON.
func mustJSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
