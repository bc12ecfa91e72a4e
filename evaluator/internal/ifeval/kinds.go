package ifeval

import (
	"slices"
	"strings"
	"unicode/utf8"

	"contextbench/internal/text"
)

// kinds makes each kind's rule from its arguments. Keywords and markers are plain text, never patterns.
var kinds = map[string]func(*args) Rule{
	"keywords:existence": func(a *args) Rule {
		keywords := a.texts("keywords")
		return func(s string) bool {
			s = fold(s)
			return !slices.ContainsFunc(keywords, func(word string) bool { return !strings.Contains(s, fold(word)) })
		}
	},
	"keywords:frequency": func(a *args) Rule {
		keyword := fold(text.Trim(a.text("keyword")))
		return a.compare("relation", "frequency", func(s string) int { return strings.Count(fold(s), keyword) })
	},
	"keywords:forbidden_words": func(a *args) Rule {
		forbidden := a.texts("forbidden_words")
		return func(s string) bool {
			s = fold(s)
			return !slices.ContainsFunc(forbidden, func(word string) bool { return hasWord(s, fold(word)) })
		}
	},
	"keywords:letter_frequency": func(a *args) Rule {
		letter := text.Trim(a.text("letter"))
		a.expect(utf8.RuneCountInString(letter) == 1, "letter", "one character")
		count := func(s string) int { return strings.Count(text.Lower(s), text.Lower(letter)) }
		return a.compare("let_relation", "let_frequency", count)
	},
	"language:response_language": func(a *args) Rule {
		code, _, _ := strings.Cut(strings.ToLower(a.text("language")), "-")
		a.expect(detectable(code), "language", "the code of one that can be detected, which "+code+" is not")
		return func(s string) bool { return inLanguage(s, code) }
	},

	"length_constraints:number_sentences": func(a *args) Rule { return a.compare("relation", "num_sentences", sentences) },
	"length_constraints:number_words":     func(a *args) Rule { return a.compare("relation", "num_words", words) },
	"length_constraints:number_paragraphs": func(a *args) Rule {
		n := a.number("num_paragraphs")
		return func(s string) bool { paragraphs, ok := parts(s, "***"); return ok && len(paragraphs) == n }
	},
	"length_constraints:nth_paragraph_first_word": func(a *args) Rule {
		n, nth, word := a.number("num_paragraphs"), a.number("nth_paragraph"), text.Lower(a.text("first_word"))
		a.expect(nth >= 1 && nth <= n, "nth_paragraph", "from 1 to num_paragraphs")
		return func(s string) bool {
			pieces := strings.Split(s, "\n\n") // the blank ones count towards nth, but not towards n
			return len(pieces) >= n && firstWord(pieces[nth-1]) == word && len(slices.DeleteFunc(pieces, blank)) == n
		}
	},

	"detectable_content:number_placeholders": func(a *args) Rule { return a.atLeast("num_placeholders", placeholders) },
	"detectable_content:postscript":          func(a *args) Rule { return postscript(text.Trim(a.text("postscript_marker"))) },

	"detectable_format:number_bullet_lists":         func(a *args) Rule { return a.exactly("num_bullets", bullets) },
	"detectable_format:number_highlighted_sections": func(a *args) Rule { return a.atLeast("num_highlights", highlights) },
	"detectable_format:multiple_sections": func(a *args) Rule {
		return a.atLeast("num_sections", sections(text.Trim(a.text("section_spliter"))))
	},
	"detectable_format:json_format": plain(isJSON),
	"detectable_format:title":       plain(hasTitle),
	"detectable_format:constrained_response": plain(func(s string) bool {
		answers := []string{"My answer is yes.", "My answer is no.", "My answer is maybe."}
		return slices.ContainsFunc(answers, func(answer string) bool { return strings.Contains(s, answer) })
	}),

	"combination:two_responses": plain(func(s string) bool {
		responses, ok := parts(s, "******")
		return ok && len(responses) == 2 && text.Trim(responses[0]) != text.Trim(responses[1])
	}),
	"combination:repeat_prompt": func(a *args) Rule {
		prompt := text.Lower(text.Trim(a.text("prompt_to_repeat")))
		return func(s string) bool { return strings.HasPrefix(text.Lower(text.Trim(s)), prompt) }
	},

	"startend:end_checker": func(a *args) Rule {
		phrase := text.Lower(text.Trim(a.text("end_phrase")))
		return func(s string) bool { return strings.HasSuffix(text.Lower(strings.Trim(text.Trim(s), `"`)), phrase) }
	},
	"startend:quotation": plain(func(s string) bool {
		s = text.Trim(s)
		return len(s) > 1 && s[0] == '"' && s[len(s)-1] == '"'
	}),

	"change_case:capital_word_frequency": func(a *args) Rule {
		return a.compare("capital_relation", "capital_frequency", capitalWords)
	},
	"change_case:english_capital":   plain(func(s string) bool { return text.IsUpper(s) && inLanguage(s, "en") }),
	"change_case:english_lowercase": plain(func(s string) bool { return text.IsLower(s) && inLanguage(s, "en") }),

	"punctuation:no_comma": plain(func(s string) bool { return !strings.Contains(s, ",") }),
}

// plain is a kind without arguments.
func plain(rule Rule) func(*args) Rule { return func(*args) Rule { return rule } }
