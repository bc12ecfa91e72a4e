package dataset

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestPassagesInACell(t *testing.T) {
	const asItStands = "as it stands"
	for cell, want := range map[string]string{
		`["Die F\u00e4hre\nf\u00e4hrt", "b"]`:                               "Die Fähre\nfährt\n\nb",
		` ['Times\n9:00', "A child's fare",] `:                              "Times\n9:00\n\nA child's fare",
		"['one'\n 'two']":                                                   "one\n\ntwo",
		`('one', "two")`:                                                    "one\n\ntwo",
		`('one',)`:                                                          "one",
		"array(['one',\n 'two'], dtype=object)":                             "one\n\ntwo",
		`[('It sails at noon.', np.float32(0.5))]`:                          "It sails at noon.",
		`({'text': 'one', 'score': nan},)`:                                  "one",
		`("Stop")`:                                                          asItStands,
		`("Stop", "go") he said`:                                            asItStands,
		`array(3) is a call`:                                                asItStands,
		`[{"name": "Ann Lee", "score": 0.5}]`:                               asItStands,
		`[{"review": "It broke in a day.", "score": 1}]`:                    asItStands,
		`[["A mouse with two buttons.", 5.49]]`:                             asItStands,
		`[{"note": "It is by the lake.", "distance_km": 0.2}]`:              asItStands,
		`[{"review": "It broke in a day.", "score": 4.5}]`:                  asItStands,
		`[{"error": "The disk is full."}, {"warning": "The fan is slow."}]`: asItStands,
		`[["Acme Inc.", 12.5]]`:                                             asItStands,
		`[["The disk is full.", 3]]`:                                        asItStands,
		`[["7", "The disk is full."]]`:                                      asItStands,
		`[["fruit", ["apple", "pear"]]]`:                                    asItStands,
		`[{"id": 7, "message": "The disk is full."}]`:                       asItStands,
		`{"text": "The disk is full."}`:                                     asItStands,
		`[]`:                                                                "",
		`[{"id": 1, "value": "ok"}]`:                                        asItStands,
		`[{"role": "user", "content": "hi"}]`:                               asItStands,
		`[["a", "b"], ["c", "d"]]`:                                          asItStands,
		`["row", 2]`:                                                        asItStands,
		`[1, 2]`:                                                            asItStands,
		`[INFO] 'a', 'b'`:                                                   asItStands,
		`["a", "b"] was its reply`:                                          asItStands,
		`["Stop," he said] is a quotation`:                                  asItStands,
		`['Tis the season] is another`:                                      asItStands,
	} {
		if want == asItStands {
			want = cell
		}
		got, err := readTwice(t, writeLocal(t, "a.csv", csvOf([]string{"context", "question"}, []string{cell, "q"})), Options{})
		if err != nil || got[0].Context != want {
			t.Errorf("%s: got %+v, %v", cell, got, err)
		}
	}
}

// inBothFormats writes a record with one JSON value, as a cell and as JSON Lines.
func inBothFormats(t *testing.T, name, value string) []string {
	return []string{
		writeLocal(t, "a.csv", csvOf([]string{name, "turns"}, []string{value, `["q"]`})),
		writeLocal(t, "a.jsonl", `{"`+name+`":`+value+`,"turns":["q"]}`),
	}
}

func TestWrappedPassages(t *testing.T) {
	for value, want := range map[string]string{
		`[{"chunk": "a\nb"}, {"chunk": "c"}]`:                                              "a\nb\n\nc",
		`[{"body": "It sails at noon.", "_score": 7.1}, {"body": "Fares", "_score": 2.0}]`: "It sails at noon.\n\nFares",
		`[["It sails at noon.", 0.25], ["渡轮中午开。", 1e-05]]`:                                 "It sails at noon.\n\n渡轮中午开。",
		`[["Ferry", ["It sails at noon.", " Daily."]], ["Bus", ["None.", "Walk."]]]`:       "Ferry\nIt sails at noon. Daily.\n\nBus\nNone. Walk.",
		`[["It sails at noon.", "It is often late."]]`:                                     "It sails at noon. It is often late.",
	} {
		for _, path := range inBothFormats(t, "context", value) {
			if got, err := readTwice(t, path, Options{}); err != nil || got[0].Context != want {
				t.Errorf("%s in %s: got %+v, %v", value, path, got, err)
			}
		}
	}
}

// Each value is refused or remarked on, with a flag that then reads its text.
func TestTheSuggestedFieldReadsTheText(t *testing.T) {
	suggestion := regexp.MustCompile(`--field '?(context=[^' ]*[^'. ])`)
	for value, want := range map[string]string{
		`{"title": ["T", "U"], "sentences": [["One.", " Two."], ["Three."]]}`:           "One. Two.\n\nThree.",
		`[{"url": "first", "Full Body": "a"}, {"url": "b", "Full Body": "the second"}]`: "a\n\nthe second",
		`{"id": "x", "hits": [{"source": {"kind": "k", "body": "words"}}]}`:             "words",
		`[{"title": "T", "chunk": "words"}]`:                                            "words",
		`[[{"page_content": "words", "metadata": {}}, 0.5]]`:                            "words",
		`[[1, "T", "one"], [2, "U", "two"]]`:                                            "one\n\ntwo",
	} {
		for _, path := range inBothFormats(t, "My Docs", value) {
			var message string
			if _, err := readTwice(t, path, withFields("context=my_docs")); err != nil {
				message = err.Error()
			} else {
				message, _ = remarks(t, path, withFields("context=my_docs"))
			}
			flag := suggestion.FindStringSubmatch(message)
			if flag == nil {
				t.Errorf("%s in %s: no flag in %q", value, path, message)
			} else if got, err := readTwice(t, path, withFields(flag[1])); err != nil || got[0].Context != want {
				t.Errorf("%s in %s with %s: got %+v, %v", value, path, flag[1], got, err)
			}
		}
	}
}

func TestAnswersInACell(t *testing.T) {
	for _, c := range []struct{ name, cell, want string }{
		{"answer", `{'text': ['a', 'b'], 'answer_start': [1, 2]}`, "a|b"},
		{"answer", `[{"text": "a"}, {"text": "b"}]`, "a|b"},
		{"answer", `array(['a', 'b'], dtype=object)`, "a|b"},
		{"answer", `{"city": "Oslo"}`, `{"city": "Oslo"}`},
		{"answer", `('a', 'b')`, `('a', 'b')`},
		{"answers", `('a', 'b')`, "a|b"},
		{"answers", `(1, 2)`, "(1, 2)"},
	} {
		got, err := readTwice(t, writeLocal(t, "a.csv", csvOf([]string{"context", c.name}, []string{"c", c.cell})), Options{})
		if err != nil || !slices.Equal(got[0].Answers, strings.Split(c.want, "|")) {
			t.Errorf("%s: got %+v, %v", c.cell, got, err)
		}
	}
}
