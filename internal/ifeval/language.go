package ifeval

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/abadojack/whatlanggo"
)

// sampleSize is how many characters the official detector reads.
const sampleSize = 10_000

// candidates are the languages of the official detector that ours has too. With more, such as Bhojpuri beside Hindi,
// it would turn down right answers that the official one accepts.
var candidates = sync.OnceValue(func() map[whatlanggo.Lang]bool {
	codes := strings.Fields(`af ar bg bn cs da de el en es et fa fi fr gu he hi hr hu id it ja kn ko lt lv mk ml mr
		nb ne nl pa pl pt ro ru sl so sv ta te th tl tr uk ur vi zh`)
	languages := map[whatlanggo.Lang]bool{}
	for language := range whatlanggo.Langs {
		if slices.Contains(codes, codeOf(language)) {
			languages[language] = true
		}
	}
	return languages
})

func codeOf(language whatlanggo.Lang) string {
	return cmp.Or(map[whatlanggo.Lang]string{whatlanggo.Pes: "fa"}[language], language.Iso6391())
}

// commonWords tell Swahili, which the detector lacks, and English, which it often misses in a short text. Words that
// are common in another of the candidates are left out.
var commonWords = map[string]string{
	"en": `the and that with this you your are were have from they their what which not but it its she his our can
		would there about who how when been these if`,
	"sw": `kwa wa katika kuwa kama lakini hii hiyo huu huo hizi hilo hili hivyo yake wake zake lake yako wako yangu
		wangu yetu wetu yao sana pia baada kabla ambayo ambao ambaye kwamba kwenye kutoka kuna hakuna nini sababu watu
		mtu kila zaidi ili vya cha bila hata mimi wewe yeye sisi hapa sasa wakati ndani kubwa moja hadi ndiyo habari`,
}

func detectable(code string) bool {
	for language := range candidates() {
		if codeOf(language) == code {
			return true
		}
	}
	return commonWords[code] != ""
}

// inLanguage reports whether s is in the language with that ISO 639-1 code. Text without letters is in any language.
func inLanguage(s, code string) bool {
	letters := []rune(s[:min(len(s), 4*sampleSize)])
	s = strings.ToLower(string(letters[:min(len(letters), sampleSize)]))
	words := strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })
	return !strings.ContainsFunc(s, unicode.IsLetter) || detect(words) == code
}

func detect(words []string) string {
	for _, code := range []string{"en", "sw"} {
		common, n := strings.Fields(commonWords[code]), 0
		for _, word := range words {
			if slices.Contains(common, word) {
				n++
			}
		}
		if n*12 >= len(words) {
			return code
		}
	}
	return codeOf(whatlanggo.DetectLangWithOptions(strings.Join(words, " "), whatlanggo.Options{Whitelist: candidates()}))
}
