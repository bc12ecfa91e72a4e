// Package numeral normalises numbers, which prose can write in several ways.
package numeral

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var written = regexp.MustCompile(`\\[dt]?frac(?:\{\d{1,20}\}\{\d{1,20}\}|\d\d)|\d+(?:[.,/]\d+)*|\B\.\d+`)

// value matches the numbers that [Canonical] rewrites. It leaves out versions, dates, lists, codes such as 007 and very
// long numbers.
var value = regexp.MustCompile(`^(?:(?:[1-9]\d{0,2}(?:,\d{3}){1,9}|[1-9]\d{0,30}|0\d?)?(?:\.\d{1,20})?|[1-9]\d{0,20}/[1-9]\d{0,20})$`)

var unfrac = strings.NewReplacer("}{", "/", "{", "", "}", "")

// Canonical writes each number in s as a plain decimal, so that 1,200 is 1200.00 and 1/2 is .50.
func Canonical(s string) string {
	return written.ReplaceAllStringFunc(s, func(number string) string {
		if _, parts, isFraction := strings.Cut(number, "frac"); isFraction {
			if number = unfrac.Replace(parts); number == parts {
				number = parts[:1] + "/" + parts[1:]
			}
		}
		if !value.MatchString(number) {
			return number
		}
		exact, _ := new(big.Rat).SetString(strings.ReplaceAll(number, ",", ""))
		return strings.TrimSuffix(strings.TrimRight(exact.FloatString(20), "0"), ".")
	})
}

var (
	units = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
		sixteen seventeen eighteen nineteen`)
	tens   = strings.Fields(`twenty thirty forty fifty sixty seventy eighty ninety`)
	scales = map[string]float64{"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
)

var spelled = func() *regexp.Regexp {
	below100 := `(?:(?:` + strings.Join(tens, "|") + `)(?:[ -](?:` + strings.Join(units[1:10], "|") + `)\b)?|` +
		strings.Join(units, "|") + `)\b`
	scaled := `(?:[ -](?:dozen|hundred|thousand|[mb]illion)\b(?:(?: and)?[ -]` + below100 + `)?)`
	number := `(?:` + below100 + scaled + `*|a` + scaled + `+)(?: and a half)?`
	// The group matches words that are not a count: a fraction, or "one" as a pronoun.
	return regexp.MustCompile(`(?i)\b(?:(` + below100 + `[ -](?:half|halves|thirds?|quarters?|(?:four|fif|six|seven|eigh|nin|ten)ths?)\b|` +
		`(?:each|every|any|no|this|that|which|the|other|last|first) one\b|` +
		`one (?:of|can|cannot|could|may|might|must|would|should|by one|another|way|moment)\b)|` + number + `)`)
}()

// InDigits writes English number words in digits: "twenty-one" is 21, and "a hundred and five" 105.
func InDigits(s string) string {
	var written strings.Builder
	for line := range strings.Lines(s) {
		if hasNumberWord(line) { // the search is slow
			line = spelled.ReplaceAllStringFunc(line, inDigits)
		}
		written.WriteString(line)
	}
	return written.String()
}

var scaled = regexp.MustCompile(`\b(\d{1,15}(?:\.\d{1,15})?) (thousand|[mb]illion)\b`)

// Scaled multiplies out figures such as 1.5 million.
func Scaled(s string) string {
	return scaled.ReplaceAllStringFunc(s, func(phrase string) string {
		figure, scale, _ := strings.Cut(phrase, " ")
		exact, _ := new(big.Rat).SetString(figure) // the pattern has checked it
		return Canonical(exact.Mul(exact, new(big.Rat).SetFloat64(scales[scale])).FloatString(15))
	})
}

func hasNumberWord(s string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(s), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if scales[word] > 0 || slices.Contains(units, word) || slices.Contains(tens, word) {
			return true
		}
	}
	return false
}

func inDigits(phrase string) string {
	if spelled.FindStringSubmatch(phrase)[1] != "" {
		return phrase
	}
	var total, group float64
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(phrase, "-", " "))) {
		switch scale := scales[word]; {
		case scale >= 1000:
			total, group = total+max(group, 1)*scale, 0
		case scale > 0:
			group = max(group, 1) * scale
		case word == "half":
			group += 0.5
		case slices.Contains(tens, word):
			group += float64(20 + 10*slices.Index(tens, word))
		default:
			group += float64(max(0, slices.Index(units, word)))
		}
	}
	return strconv.FormatFloat(total+group, 'f', -1, 64)
}

// A value is expected at the start of a line or a sentence, or after a verb such as "is". Elsewhere minus subtracts.
const expected = `(?im)((?:^|[.:=]|\b(?:is|was|be|equals|gets?|gives|to|of|at|about)\b|'s)[ *]*)`

var (
	parts = strings.Fields(`half third quarter fifth sixth seventh eighth ninth tenth`)
	sign  = regexp.MustCompile(`(?:` + expected + `\bminus|(?i)\bnegative) (\$?\d|(?:` +
		strings.Join(slices.Concat(units, tens), "|") + `)\b)`)
	fraction = regexp.MustCompile(expected + `(-?)\b(a|` + strings.Join(units[1:10], "|") + `)[ -](` + strings.Join(parts, "|") +
		`|fourth)s?(\**(?:[.,;!]|$))`)
)

// InSymbols writes "negative" and "minus" as a number's sign, and a proper fraction in digits where it is all that a
// clause states: "It is two thirds", but not "two thirds of them".
func InSymbols(s string) string {
	lower := strings.ToLower(s)
	has := func(word string) bool { return strings.Contains(lower, word) } // the searches are slow
	if has("minus ") || has("negative ") {
		s = sign.ReplaceAllString(s, "$1-$2")
	}
	if !slices.ContainsFunc(parts, has) && !has("fourth") {
		return s
	}
	return fraction.ReplaceAllStringFunc(s, func(phrase string) string {
		m := fraction.FindStringSubmatch(phrase)
		above := max(1, slices.Index(units, strings.ToLower(m[3])))
		below := 2 + slices.Index(parts, strings.Replace(strings.ToLower(m[4]), "fourth", "quarter", 1))
		if above >= below {
			return phrase
		}
		return m[1] + m[2] + strconv.Itoa(above) + "/" + strconv.Itoa(below) + m[5]
	})
}

var (
	localNumber   = regexp.MustCompile(`\d+(?:(?:[.,]|\{,\})\d+)+`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:[.,]\d{3})+|(?:,\d{2})+,\d{3})\b`)
)

// FromLocal rewrites numbers in the English way. A point or comma before three digits groups them, and any other starts
// the decimals.
func FromLocal(s string) string {
	return localNumber.ReplaceAllStringFunc(s, func(number string) string {
		number = strings.ReplaceAll(number, "{,}", ",")
		whole := groupedDigits.FindString(number)
		return strings.NewReplacer(".", "", ",", "").Replace(whole) + strings.Replace(number[len(whole):], ",", ".", 1)
	})
}
