package evaluator_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"contextbench/core"
	"contextbench/evaluator"
	"contextbench/evaluator/internal/drop"
	"contextbench/evaluator/internal/porter"
	"contextbench/internal/need"
	"contextbench/internal/text"
)

// A vector is a model's response with the scores that the benchmark's own scorer gave it. A file with more fields
// is read into a struct that embeds this one.
type vector struct {
	ID, Question, Response string
	Answers                []string
	Expected               map[string]float64
}

// readVectors reads a file of the reference data.
func readVectors[T any](t *testing.T, name string) []T {
	t.Helper()
	return readLines[T](t, need.Shared(t, "vectors", name))
}

func readLines[T any](t *testing.T, path string) []T {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var rows []T
	for decoder := json.NewDecoder(file); decoder.More(); {
		var row T
		if err := decoder.Decode(&row); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		rows = append(rows, row)
	}
	return rows
}

// A agreementCount counts the rows on which we agree with a benchmark's scorer.
type agreementCount struct{ agreed, rows int }

func (c *agreementCount) count(agreed bool) {
	c.rows++
	if agreed {
		c.agreed++
	}
}

// compare counts one row, and logs it if it differs.
func (c *agreementCount) compare(t *testing.T, id string, got core.Score, want map[string]float64) {
	t.Helper()
	agreed := hasScores(got.Values, want)
	if c.count(agreed); !agreed {
		t.Logf("%s: got %v from %q, want %v", id, got.Values, got.Extracted, want)
	}
}

// report prints the agreement, and fails the test if it is below bar percent.
func (c *agreementCount) report(t *testing.T, name string, bar float64) {
	t.Helper()
	percent := 100 * float64(c.agreed) / float64(max(c.rows, 1))
	t.Logf("agreement: %s %d/%d = %.2f%% (bar %g%%)", name, c.agreed, c.rows, percent, bar)
	if percent < bar {
		t.Errorf("%s is below the bar", name)
	}
}

func hasScores(got, want map[string]float64) bool {
	for field, expected := range want {
		if value, ok := got[field]; !ok || !(math.Abs(value-expected) <= 1e-9) {
			return false
		}
	}
	return true
}

// scoreText scores a reply that is only text.
func scoreText(t testing.TB, e core.Evaluator, example core.Example, response string) core.Score {
	t.Helper()
	score, err := e.Score(t.Context(), example, core.Answer{Reply: core.Reply{Text: response}})
	if err != nil {
		t.Fatal(err)
	}
	return score
}

func normalizesToNothing(reference string) bool { return text.Normalize(reference) == "" }

func hasOtherScript(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool {
		return unicode.IsLetter(r) && !unicode.In(r, unicode.Latin, unicode.Common)
	})
}

// The exempt rows are those on which docs/scores.md says that we differ on purpose.
func TestConformanceOfAnswers(t *testing.T) {
	for _, c := range []struct {
		file      string
		evaluator core.Evaluator
		bar       float64
		exempt    func(reference string) bool
	}{
		{"qa", evaluator.AnswerQuality{Rules: evaluator.SQuAD}, 100, normalizesToNothing},
		{"rouge", evaluator.Summarization{}, 100, hasOtherScript},
		{"gsm8k", evaluator.Math{}, 99, nil},
		{"math", evaluator.Math{}, 98, nil},
	} {
		t.Run(c.file, func(t *testing.T) {
			var agreement agreementCount
			for _, v := range readVectors[vector](t, c.file+".jsonl") {
				if c.exempt != nil && slices.ContainsFunc(v.Answers, c.exempt) {
					t.Logf("%s is exempt", v.ID)
					continue
				}
				example := core.Example{Question: v.Question, Answers: v.Answers}
				agreement.compare(t, v.ID, scoreText(t, c.evaluator, example, v.Response), v.Expected)
			}
			agreement.report(t, c.file, c.bar)
		})
	}
}

func TestConformanceOfMultipleChoice(t *testing.T) {
	type row struct {
		vector
		Choices       []string
		CorrectLetter string `json:"correct_letter"`
		Extracted     string
		Conflicting   bool
	}
	var verdicts, letters, all agreementCount
	for _, v := range readVectors[row](t, "mc.jsonl") {
		example := core.Example{Choices: v.Choices, CorrectLetter: v.CorrectLetter}
		score := scoreText(t, evaluator.MultipleChoice{}, example, v.Response)
		if all.count(hasScores(score.Values, v.Expected)); v.Conflicting {
			continue // it states several answers; the official scorer takes the first, and we the last
		}
		verdicts.compare(t, v.ID, score, v.Expected)
		if letters.count(score.Extracted == v.Extracted); score.Extracted != v.Extracted {
			t.Logf("%s: read %s, want %s", v.ID, score.Extracted, v.Extracted)
		}
	}
	verdicts.report(t, "multiple choice", 99)
	letters.report(t, "multiple choice, the letter read", 99)
	t.Logf("with the %d exempt rows: %d/%d", all.rows-verdicts.rows, all.agreed, all.rows)
}

func TestConformanceOfDROP(t *testing.T) {
	type row struct {
		vector
		Answers       json.RawMessage
		ResponseSpans []string           `json:"response_spans"`
		ExpectedSpans map[string]float64 `json:"expected_spans"`
	}
	var whole, listed agreementCount
	for _, v := range readVectors[row](t, "drop.jsonl") {
		var references [][]string
		if err := json.Unmarshal(v.Answers, &references); err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(references, func(spans []string) bool { return normalizesToNothing(strings.Join(spans, " ")) }) {
			t.Logf("%s is exempt", v.ID)
			continue
		}
		whole.compare(t, v.ID, scoreText(t, evaluator.DROP{}, core.Example{Detail: v.Answers}, v.Response), v.Expected)
		if v.ResponseSpans == nil {
			continue
		}
		best := map[string]float64{"f1": 0, "exact_match": 0}
		for _, reference := range references {
			f1, exact := drop.Score(v.ResponseSpans, reference)
			if best["f1"] = max(best["f1"], f1); exact {
				best["exact_match"] = 1
			}
		}
		listed.compare(t, v.ID, core.Score{Values: best}, v.ExpectedSpans)
	}
	whole.report(t, "drop", 100)
	listed.report(t, "drop, lists of spans", 100)
}

func TestConformanceOfStems(t *testing.T) {
	type row struct {
		Text     string
		Expected struct{ Stem string }
	}
	var agreement agreementCount
	for _, v := range readVectors[row](t, "stems.jsonl") {
		stem := porter.Stem(v.Text)
		if agreement.count(stem == v.Expected.Stem); stem != v.Expected.Stem {
			t.Logf("%s: got %s, want %s", v.Text, stem, v.Expected.Stem)
		}
	}
	agreement.report(t, "stems", 100)
}
