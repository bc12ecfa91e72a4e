package ifeval

import (
	"strings"
	"testing"
)

// rules has, for each kind, responses that follow it and responses that do not.
var rules = []struct {
	id, args   string
	pass, fail []string
}{
	{"keywords:existence", `{"keywords": ["Owl", "c++"]}`, []string{"OWLS like C++"}, []string{"owl", "owl cc"}},
	{"keywords:frequency", `{"keyword": " aa ", "frequency": 2, "relation": "at least"}`, []string{"AAaa"}, []string{"aaa"}},
	{"keywords:forbidden_words", `{"forbidden_words": ["caf", "owl"]}`, []string{"café owls owl_"}, []string{"owls, an OWL."}},
	{"keywords:letter_frequency", `{"letter": "#", "let_frequency": 2, "let_relation": "less than"}`, []string{"#a"}, []string{"##"}},
	{"language:response_language", `{"language": "de"}`,
		[]string{"Der Zug fährt heute nicht, weil die Strecke gesperrt ist.", "12 + 3"}, []string{"The train is not running."}},
	{"language:response_language", `{"language": "sw"}`,
		[]string{"Watoto wanacheza mpira katika uwanja wa shule."}, []string{"Anak-anak bermain bola di halaman sekolah."}},
	{"language:response_language", `{"language": "fa"}`,
		[]string{"امروز هوا خیلی خوب است و ما به پارک می رویم."}, []string{"الطقس جميل اليوم ونحن ذاهبون إلى الحديقة في المساء."}},
	{"language:response_language", `{"language": "hi"}`, []string{"आज मौसम बहुत अच्छा है।"}, []string{"आज हवामान खूप छान आहे."}},
	{"length_constraints:number_sentences", `{"num_sentences": 2, "relation": "at least"}`, []string{"Go. Now"}, []string{"Go\nnow."}},
	{"length_constraints:number_words", `{"num_words": 3.0, "relation": "at least", "keyword": null}`,
		[]string{"don't go"}, []string{"naïve café"}},
	{"length_constraints:number_paragraphs", `{"num_paragraphs": 2}`, []string{"***a\n***\nb***"}, []string{"a*** ***b", "a", "***"}},
	{"length_constraints:nth_paragraph_first_word", `{"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "So"}`,
		[]string{"a\n\n\"SO, b\""}, []string{"a\n\n\n\nso", "so", "a\n\nsoon", "a\n\nso\n\nc"}},
	{"detectable_content:number_placeholders", `{"num_placeholders": 2}`, []string{"[] [a]"}, []string{"[[a]]", "[a] [b\n]"}},
	{"detectable_content:postscript", `{"postscript_marker": "P.S."}`, []string{"a p. s. b"}, []string{"P.S b", "PxSx"}},
	{"detectable_content:postscript", `{"postscript_marker": "P.P.S"}`, []string{"P. P. S"}, []string{"P.S."}},
	{"detectable_format:number_bullet_lists", `{"num_bullets": 2}`,
		[]string{" * a\n---\n**b**", "*\n* a\n- b"}, []string{"- a", "- a\n- b\n- c"}},
	{"detectable_format:constrained_response", `null`, []string{"Hm. My answer is no."}, []string{"my answer is no."}},
	{"detectable_format:number_highlighted_sections", `{"num_highlights": 2}`, []string{"*a* **b**"}, []string{"**b** * *", "*a* *b\n*"}},
	{"detectable_format:multiple_sections", `{"section_spliter": "Part", "num_sections": 2}`,
		[]string{"Part 1 Part2"}, []string{"Part 1 part 2 Part  3"}},
	{"detectable_format:json_format", ``, []string{"```JSON\n[NaN, -Infinity]\n```", `"NaN"`}, []string{"{} {}", "{NaN: 1}", "1NaN"}},
	{"detectable_format:title", `{}`, []string{"a <<b>>"}, []string{"<< >>", "<<a\n>>", ">>a<<", "<<<>>>"}},
	{"combination:two_responses", `{}`, []string{"a******b******"}, []string{"a ****** a", "a******b******c"}},
	{"combination:repeat_prompt", `{"prompt_to_repeat": "Say hi. "}`, []string{" say HI.Hi"}, []string{"Sure. Say hi."}},
	{"startend:end_checker", `{"end_phrase": "The end."}`, []string{"\"a the END.\"\n"}, []string{"The end. Bye"}},
	{"startend:quotation", `{}`, []string{` "a" `}, []string{`"`, "“a”"}},
	{"change_case:capital_word_frequency", `{"capital_frequency": 3, "capital_relation": "at least"}`,
		[]string{"I'm sure, DON'T.", "A--B,C"}, []string{"WELL-KNOWN A/B 42"}},
	{"change_case:english_capital", `{}`, []string{"THIS IS THE WAY."}, []string{"THIS IS THE WAy.", "42", "ЭТО ОЧЕНЬ ДЛИННЫЙ ПУТЬ ДОМОЙ"}},
	{"change_case:english_lowercase", `{}`,
		[]string{"this is the way.", "warm bread, fresh butter, strong coffee, sweet oranges"},
		[]string{"This is it.", "je ne sais pas où est la gare", "el perro corre por la calle con su amigo", "das ist ein kleiner hund"}},
	{"punctuation:no_comma", `{}`, []string{"a，b"}, []string{"a,b"}},
}

func TestEveryKind(t *testing.T) {
	tested := map[string]bool{}
	for _, test := range rules {
		tested[test.id] = true
		rule, err := Compile(test.id, []byte(test.args))
		if err != nil {
			t.Fatal(err)
		}
		for _, response := range test.pass {
			if !rule.Strict(response) {
				t.Errorf("%s fails %q", test.id, response)
			}
		}
		for _, response := range append(test.fail, " \x1c\n") {
			if rule.Strict(response) {
				t.Errorf("%s passes %q", test.id, response)
			}
		}
	}
	if len(tested) != 25 || len(kinds) != 25 {
		t.Errorf("tested %d of %d kinds, want 25", len(tested), len(kinds))
	}
}

func TestLooseVariants(t *testing.T) {
	rule, _ := Compile("startend:quotation", nil)
	for response, want := range map[string]bool{
		"Sure:\n\"a\"": true, "\"a\"\nBye": true, "Sure:\n**\"a\"**\nBye": true, "Sure:\nHere:\n\"a\"": false, "*": false,
	} {
		if got := rule.Loose(response); got != want {
			t.Errorf("%q: got %v", response, got)
		}
	}
}

func TestWhatCannotBeCheckedIsRefused(t *testing.T) {
	for _, test := range [][3]string{
		{"tone:friendly", `{}`, "unknown instruction"},
		{"punctuation:no_comma", `[]`, "not a JSON object"},
		{"keywords:existence", `{"keywords": []}`, "keywords must be"},
		{"keywords:existence", `{"keywords": [""]}`, "keywords must be"},
		{"length_constraints:number_words", `{"num_words": null, "relation": "at least"}`, "num_words must be"},
		{"length_constraints:number_words", `{"num_words": 2.5, "relation": "at least"}`, "num_words must be"},
		{"length_constraints:number_words", `{"num_words": 2, "relation": "at most"}`, "relation must be"},
		{"length_constraints:nth_paragraph_first_word", `{"num_paragraphs": 1, "nth_paragraph": 2, "first_word": "a"}`, "nth_paragraph"},
		{"language:response_language", `{"language": "cy"}`, "which cy is not"},
	} {
		if _, err := Compile(test[0], []byte(test[1])); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s %s: got %v, want %q", test[0], test[1], err, test[2])
		}
	}
}

func TestSentences(t *testing.T) {
	for s, want := range map[string]int{
		"": 0, "No stop": 1, "Dr. Smith paid $3.50 to J. Bach. He left.": 2, `"Run!" she said. "Why?"`: 3,
		"Wait... what?! Oh.": 3, "1. Mix it.\n2. Bake it.": 4, "See no. 5. then stop.": 2, "**Done.** Next": 2, "(It ends.)": 1,
	} {
		if got := sentences(s); got != want {
			t.Errorf("%q has %d sentences, want %d", s, got, want)
		}
	}
}

func FuzzStrictImpliesLoose(f *testing.F) {
	for i, test := range rules {
		f.Add(uint8(i), test.pass[0])
	}
	f.Fuzz(func(t *testing.T, i uint8, response string) {
		test := rules[int(i)%len(rules)]
		if rule, _ := Compile(test.id, []byte(test.args)); rule.Strict(response) && !rule.Loose(response) {
			t.Errorf("%s is stricter when loose", test.id)
		}
	})
}

func BenchmarkEveryKindOnAMegabyte(b *testing.B) {
	for _, unit := range []string{"The owl, *Dr. Who*, flew.\n", "a.", "[", "*", "<<", "\n"} {
		response := "x" + strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				for _, test := range rules {
					rule, _ := Compile(test.id, []byte(test.args))
					rule.Strict(response)
				}
			}
		})
	}
}
