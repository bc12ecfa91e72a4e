package extract

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	month = `(?:May|MAY|(?i:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)(?i:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)`
	day   = `[0-3]?\d(?:st|nd|rd|th)?`
	year  = `(?:1[5-9]|20)\d\d`
	clock = `\d\d?:\d\d(?::[\d.]*\d)?(?:Z|[+-]\d\d:\d\d)?`
	// amount follows digits that only look like the end of a date.
	amount = `\b([.,]\d| ?[-+*/=×] ?\d| (?:dollars|euros|of the)\b)?`
)

var (
	// date matches what is a date or a time by its form alone.
	date = regexp.MustCompile(`\b(?:(?:` + day + `(?: of |[ /-])?` + month + `|` + month + `\.?[ /-]?` + day + `\b|` + month + `|Q[1-4]|H[12])` +
		`(?:\.?(?:,? | of |[/-])?` + year + `|\.?(?:[/-]| ?')\d\d)?|[FC]Y ?'?\d+(?:[/–-]\d+)?|` +
		year + `[./-][01]?\d[./-][0-3]?\d(?:[T ]` + clock + `)?|[0-3]?\d[./-][0-3]?\d[./-](?:` + year + `|\d\d)|` +
		`\d\d?(?::\d\d)? ?(?i:[ap]\.?m))` + amount + `|` + year + `年(?:\d\d?月)?(?:\d\d?日)?`)
	// period matches numbers that are a date or a time because of the word before them.
	period = regexp.MustCompile(`(?i)\b(?:(?:in|for|during|since|by|until|through|from|between|early|late|mid|fiscal|year|the|` +
		`(?:as|end|close|start|half|quarter|\w+er) of) \**(?:\d\d?/)?` + year + `(?:[/–-](?:\d\d){1,2}| (?:to|and) ` + year + `)?|` +
		`(?:on|as of|as at|until|dated|end(?:ed|ing)) \**(?:\d\d?/\d\d?|the \d\d?(?:st|nd|rd|th))|(?:at|as of) \**` + clock + `)` + amount)
	asksWhen = regexp.MustCompile(`(?i)\b(?:what|which) (?:\w+ )?(?:year|date|day|time)\b|^\W*when\b[^,]*$`)
	anyYear  = regexp.MustCompile(year)
)

// withoutDates replaces each date in s by a word. If the question asks for a date, it marks each as a result instead.
func withoutDates(s, question string) string {
	wanted := asksWhen.MatchString(question)
	for _, pattern := range []*regexp.Regexp{date, period} {
		s = pattern.ReplaceAllStringFunc(s, func(when string) string {
			switch {
			case pattern.FindStringSubmatch(when)[1] != "":
				return when
			case wanted:
				return "= " + cmp.Or(anyYear.FindString(when), when[strings.LastIndexByte(when, ' ')+1:])
			}
			return "then"
		})
	}
	return s
}
