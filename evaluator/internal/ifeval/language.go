package ifeval

import (
	"cmp"
	"fmt"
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

// commonWords identify a language that the detector lacks (Swahili), or that it often misses in a short text or a list.
// Words that are just as common in another of the candidates are left out.
var commonWords = []struct{ code, words string }{
	{"en", `the of and that with this you your are were have from they their what which not but it its she his our can
		would there about who how when been these if`},
	{"sw", `kwa wa katika kuwa kama lakini hii hiyo huu huo hizi hilo hili hivyo yake wake zake yako wako yangu wangu
		yetu wetu yao pia baada kabla ambayo ambao ambaye kwamba kwenye kutoka kuna hakuna nini sababu watu mtu kila
		zaidi ili vya bila mimi wewe yeye sisi hapa sasa wakati ndani kubwa moja hadi ndiyo habari nyingi sana`},
	{"hi", `है हैं और के में से की नहीं लिए था`},
	{"mr", `आहे आहेत आणि व हे नाही एका तुम्ही मी`},
	{"ne", `र छ छन् पनि लागि गर्न यो भएको हुन्छ गर्नुहोस्`},
}

// commonShare is the share of a text that a language's common words must make up. In prose they are about twice that.
const commonShare = 1.0 / 12

func detectable(code string) bool {
	for language := range candidates() {
		if codeOf(language) == code {
			return true
		}
	}
	return code == "sw"
}

// inLanguage reports whether s is in the language with that ISO 639-1 code. Text without letters is in any language.
func inLanguage(s, code string) bool {
	s = strings.ToLower(fmt.Sprintf("%.*s", sampleSize, s))
	if !strings.ContainsFunc(s, unicode.IsLetter) {
		return true
	}
	words := strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })
	if told := byCommonWords(words); told != "" {
		return told == code
	}
	s = strings.Join(words, " ")
	best := whatlanggo.DetectLangWithOptions(s, whatlanggo.Options{Whitelist: candidates()})
	if code != "en" || best == whatlanggo.Eng || len(words) < 5 {
		return codeOf(best) == code
	}
	// The detector knows a language mostly by its function words. English verse and lists have few of them, so they
	// pass unless another language is clearly ahead.
	rivals := map[whatlanggo.Lang]bool{whatlanggo.Eng: true, best: true}
	duel := whatlanggo.DetectWithOptions(s, whatlanggo.Options{Whitelist: rivals})
	return duel.Script == unicode.Latin && duel.Confidence < 0.5
}

func byCommonWords(words []string) (code string) {
	most := commonShare * float64(len(words))
	for _, language := range commonWords {
		common, n := strings.Fields(language.words), 0.0
		for _, word := range words {
			if slices.Contains(common, word) {
				n++
			}
		}
		if n > most {
			code, most = language.code, n
		}
	}
	return code
}
