package extract

import "strings"

// A role is what a word does in a sentence that gives, weighs or withdraws an answer. A word can have several.
type role uint32

const (
	answerNoun  role = 1 << iota // the ANSWER is B
	optionNoun                   // OPTION B
	link                         // the answer IS B
	modal                        // it WOULD be B
	filler                       // the answer is CLEARLY THE letter B
	choosing                     // I PICK B
	approving                    // B is CORRECT
	faulting                     // B is WRONG
	negating                     // NOT B
	concluding                   // THEREFORE B
	explaining                   // B BECAUSE
	supposing                    // IF the answer is B
	reviewing                    // CHECK the answer; EACH answer
	retracting                   // WAIT
	declining                    // I CANNOT TELL
	dismissing                   // NONE of A, B and C
	excepting                    // none EXCEPT B
	alternative                  // A OR B
	final                        // FINAL answer
	roughly                      // ABOUT 3
	subject                      // no IT is not
	preposition                  // $64 FOR 16 glasses
)

const refusals = `cannot tell, can't tell, cannot say, can't say, cannot answer, can't answer, cannot determine, can't determine,
	cannot be determined, can't be determined, cannot be answered, unable to, impossible to, not possible to, don't know,
	do not know, not enough information, none of the above, none of the options, none of the choices`

// The words are in English, in the languages of MGSM, and in a few related languages.
var vocabulary = newVocabulary(map[role]string{
	answerNoun: `answer, ans, verdict, label, classification, boxed, fbox, antwort, lösung, réponse, respuesta, resposta,
		risposta, antwoord, jawaban, cevap, odpowiedź, đáp án, ответ, відповідь, jibu, الإجابة, الجواب, उत्तर, উত্তর, సమాధానం,
		คำตอบ, 答案, 答, 答え, 回答, 解答, 正解, 정답, 답`,
	optionNoun: `option, choice, letter, answer choice, answer option, alternative, opción, opção, l'option, opzione,
		вариант, 选项, 選項, 選択肢`,
	link: `is, be, was, are, it's, that's, remains, becomes, equals, being, ist, lautet, beträgt, est, c'est, es, é, è,
		adalah, là, это, равен, ni, هي, هو, হল, হলো, คือ, 是, 为, 為, は, 은, 는`,
	modal: `would, could, might, may, i'd, seems, appears, looks`,
	filler: `the, a, an, my, our, of, to, as, with, also, still, most, likely, probably, clearly, definitely, indeed, actually,
		simply, just, exactly, then, must, should, will, can, has to, does, do, here, equal to, case of,
		la, el, le, die, der, o, 应, 应该, 應該`,
	choosing: `choose, chose, pick, select, go with, going with, go for, opt for, i'd say, i would say, i'll say, decide on,
		corresponds to, corresponding to, matches, leaves, leaving, points to, wähle, elijo, choisis, 选, 選, 选择, 選擇`,
	approving: `correct, right, best, closest, nearest, accurate, appropriate, fits, matches, richtig, richtige, korrekt, correcta,
		correcto, correcte, correta, bonne, правильный, верный, 正确, 正確, 正しい`,
	faulting: `incorrect, wrong, false, tempting, distractor, unlikely, irrelevant, inaccurate, eliminate, eliminated,
		rule out, rules out, ruled out, exclude, excluded, reject, rejected, falsch, incorrecta, faux, неверно, 错误, 錯誤,
		排除, 誤り, 不正解`,
	negating: `not, no, never, neither, nor, nothing, cannot, can't, isn't, aren't, wasn't, don't, doesn't, didn't, won't,
		wouldn't, couldn't, shouldn't, rather than, instead of, unlike, except, without, non, fails to, nicht, kein, pas,
		não, не, 不, 非, ではな, ではあり, ` + refusals,
	concluding: `so, therefore, thus, hence, consequently, but, and, 和, also ist, daher, donc, entonces, поэтому, 所以, 因此, 故,
		したがって, よって`,
	explaining: `because, since, as, which, given, based, weil, car, porque, 因为, です, 입니다`,
	supposing: `if, whether, unless, suppose, assuming, might think, may think, don't think, not think, don't believe,
		not believe, first thought, initially, tempted, tempting, people think, might assume, might expect`,
	reviewing: `check, checking, verify, verifying, confirm, each, every, other, another, previous, possible`,
	retracting: `wait, actually, correction, oops, sorry, hold on, on second thought, on reflection, on rereading,
		scratch that, i was wrong, my mistake, i made a mistake, i made an error, i take that back, i withdraw, let me reconsider`,
	declining:   refusals,
	dismissing:  `none, none of the options, none of the choices, neither, no option, no choice, not any, not one, not among, match any, matches any`,
	excepting:   `except, other than, apart from, besides`,
	alternative: `or, and, oder, ou, или, 或, 和, または`,
	final:       `final, endgültige, finale, 最终, 最終`,
	roughly:     `about, approximately, roughly, around, approx, etwa, environ, 约, 約`,
	subject:     `i, it, he, she, we, you, they, there, this, that, the`,
	preposition: `for, in, after, over, per, on, from, during, within, across, among, with, all, the, those, these, every, of,
		at, by, to, than, above, below, under, least, most, between, exceed, exceeds, exceeding, against, versus`,
})

func newVocabulary(lists map[role]string) *phrases[role] {
	all := new(phrases[role])
	for r, list := range lists {
		for phrase := range strings.SplitSeq(list, ",") {
			roles, _ := all.entry(split(phrase).words)
			*roles |= r
		}
	}
	return all
}
