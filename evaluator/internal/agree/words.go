package agree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"contextbench/evaluator/internal/numeral"
	"contextbench/evaluator/internal/punkt"
	"contextbench/internal/text"
)

// A kind says how likely a word is to carry a fact, and not just the wording.
type kind int

const (
	wording kind = iota
	// A fact is a number, a name or an identifier. Both texts must have it.
	fact
	// These may be wording, so they differ only where each text has one that the other lacks.
	count    // two
	title    // the Premium plan
	currency // € or %
	unit     // weeks
	// A possibleName is a capitalised, unknown word at the start of a sentence. It counts as a difference only if the
	// other text has another word in the same place.
	possibleName
)

// A word is one token of a reply. Words that mean the same, such as 1,200 and 1200.00, have the same key.
type word struct {
	written, key string
	kind         kind
	clause       int
	// series is the chunk that this word ends, if that has several numbers.
	series string
}

var (
	// chunk is a run of letters and digits with the punctuation inside it, or a sign of currency or percent.
	chunk = regexp.MustCompile(`[%\p{Sc}]|(?:\B-+|\B[.~]*/|\B\.\b)?[\pL\pN\pM]+(?:(?:[-_./@\\'+]+|://)[\pL\pN\pM]+|[,:]\d+)*`)
	// identifier matches snake_case, camelCase, B12, flags, paths, addresses, file names and versions.
	identifier = regexp.MustCompile(`[_@\\]|\p{Ll}\p{Lu}|^\pL.*\d|\d\pL+\d|^-+\pL|^[.~]*/|^\.\pL|/.*[/.]|\w\w\.\pL|\.\pL\pL|\d\.\d+\.`)
	piece      = regexp.MustCompile(`^-?\.?\d+(?:[.,]\d+)*|\d+(?:[.,]\d+)*|[\pL\pM][\pL\pM.']*`)
	listNumber = regexp.MustCompile(`(?m)^[ \t#*]*\d{1,2}[.)]\**[ \t]`)
	enDash     = regexp.MustCompile(`(\d)–`)
	wholeHour  = regexp.MustCompile(`(\d):00\b`)
	ordinal    = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
	halfOfDay  = regexp.MustCompile(`(?i)(\d) ?([ap])\.?m\b`)
	respelt    = strings.NewReplacer("’", "'", "‑", "-", "−", "-", "```", "`")
	expanded   = strings.NewReplacer("can't", "can not", "cannot", "can not", "won't", "will not", "n't", " not", "per cent", "percent")
)

// read splits s into words, and leaves out the articles.
func read(s string) []word {
	s = listNumber.ReplaceAllString(respelt.Replace(text.ASCIIDigits(text.Spaced(text.Fold(s)))), "")
	s = halfOfDay.ReplaceAllString(expanded.Replace(enDash.ReplaceAllString(s, "$1-")), "$1 $2.m")
	s = numeral.Scaled(ordinal.ReplaceAllString(wholeHour.ReplaceAllString(s, "$1"), "$1"))
	inDigits := numeral.InDigits(s)
	figures := map[string]bool{}
	for _, figure := range figure.FindAllString(s, -1) {
		figures[numeral.Canonical(figure)] = true
	}
	var words []word
	end, clause, inCode, inHeading, previous := 0, 0, false, false, ""
	for _, at := range chunk.FindAllStringIndex(inDigits, -1) {
		gap, written := inDigits[end:at[0]], inDigits[at[0]:at[1]]
		if end == 0 || strings.Contains(gap, "\n") {
			inHeading = strings.Contains(gap, "# ")
		}
		inCode = inCode != (strings.Count(gap, "`")%2 == 1)
		opens := end == 0 || inHeading || strings.ContainsAny(gap, ".!?:|\n\"“") && !slices.Contains(honorifics, previous)
		if opens || strings.ContainsAny(gap, ",;") {
			clause++
		}
		isValue := beforeValue.MatchString(gap) && afterValue.MatchString(inDigits[at[1]:min(at[1]+1, len(inDigits))])
		for _, w := range wordsOf(written, opens, inCode || isValue) {
			if w.kind == fact && unicode.IsDigit(first(w.written)) && figure.FindString(w.key) == w.key && !figures[w.key] {
				w.kind = count
			}
			w.clause = clause
			words = append(words, w)
		}
		end, previous = at[1], written
	}
	return words
}

var (
	figure = regexp.MustCompile(`\d+(?:[.,]\d+)*`)
	// A word that has these before and after it is the whole value of a member in JSON.
	beforeValue, afterValue = regexp.MustCompile(`^": ?"?$`), regexp.MustCompile(`["},\n]`)
	honorifics              = []string{"Mr", "Mrs", "Ms", "Mx", "Dr", "Prof"}
	// notNames are written with a capital, but are not names.
	notNames = strings.Fields("i i'm i'll i've i'd hi ok am pm id mr mrs ms mx dr prof")
	units    = strings.Fields("minute hour day week month year mg g kg ml mm cm km mile kb mb gb tb")
	signs    = map[string]string{"usd": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "pound": "£", "percent": "%"}
)

func first(s string) rune { return text.RuneAt(s, 0) }

// wordsOf splits a chunk into words, unless it is an identifier. For example, 30-day is a number and a word.
func wordsOf(chunk string, opens, inCode bool) []word {
	switch {
	case unicode.Is(unicode.Sc, first(chunk)), chunk == "%":
		return []word{{written: chunk, key: chunk, kind: currency}}
	case strings.ContainsFunc(chunk, notLower) && identifier.MatchString(chunk) && !isDate.MatchString(chunk):
		return []word{{written: chunk, key: strings.ToLower(strings.TrimPrefix(strings.TrimSuffix(chunk, "'s"), "./")), kind: fact}}
	}
	var words []word
	for _, written := range piece.FindAllString(chunk, -1) {
		key := strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(written), "'s"), ".", "")
		w := word{written: written, key: key}
		switch sign := signs[strings.TrimSuffix(key, "s")]; {
		case !unicode.IsLetter(first(written)):
			w.key, w.kind = numeral.Canonical(written), fact
		case inCode:
			w.kind = fact
		case strings.EqualFold(written[1:], ".m"):
			w.key, w.kind = key[:1]+".m", unit
		case sign != "":
			w.key, w.kind = sign, currency
		case slices.Contains(units, strings.TrimSuffix(key, "s")):
			w.key, w.kind = strings.TrimSuffix(key, "s"), unit
		case key == "the" || key == "an" || written == "a" || key == "a" && opens:
			continue
		case unicode.IsUpper(first(written)):
			w.key, w.kind = capitalised(key, opens)
		}
		words = append(words, w)
	}
	if len(words) > 1 && len(figure.FindAllString(chunk, 2)) > 1 {
		words[len(words)-1].series = chunk
	}
	return words
}

func notLower(r rune) bool { return r < 'a' || r > 'z' }

var isDate = regexp.MustCompile(`^\d+/\d+/\d+$`)

// capitalised decides whether a capitalised word is a name, or only has a capital because of its position. A month's name
// becomes its number, so that it matches a date such as 2031-03-05.
func capitalised(key string, opens bool) (string, kind) {
	for month := time.January; month <= time.December; month++ {
		if name := strings.ToLower(month.String()); (key == name || key == name[:3]) && (key != "may" || !opens) {
			return strconv.Itoa(int(month)), fact
		}
	}
	seen := punkt.English().OrthoContext[key]
	common := seen&punkt.LowerAnywhere != 0
	switch {
	case slices.Contains(notNames, key), opens && (common || strings.Contains(key, "'")):
		return key, wording
	case common:
		return key, title
	case opens && seen&punkt.UpperInside == 0:
		return key, possibleName
	}
	return key, fact
}
