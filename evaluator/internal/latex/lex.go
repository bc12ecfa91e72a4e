package latex

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	symbol tokenKind = iota // an operator, a bracket or a command
	number
	word
	unit // a word that cannot be a product of variables
)

type token struct {
	kind tokenKind
	text string
}

func setOf(words string) map[string]bool {
	set := make(map[string]bool)
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// Layout, delimiters of maths, currency and degree signs do not change a value.
	ignored = setOf(`$ \$ € £ ¥ ₹ ° ~ \( \) \[ \] \, \; \: \! \quad \qquad \left \right \big \Big \bigl \bigr \Bigl
		\Bigr \displaystyle \textstyle \boxed \fbox \mathbf \boldsymbol \bf \rm \operatorname \degree \euro \pounds`)
	textCommands = setOf(`\text \textbf \textit \textrm \textnormal \mbox \mathrm`)
	functions    = setOf(`\sin \cos \tan \cot \sec \csc \arcsin \arccos \arctan \sinh \cosh \tanh \log \ln \exp`)
	shortUnits   = setOf(`cm mm km kg mg ml mL ft in lb lbs oz hr hrs min sec mph day yd mi sq st nd rd th`)
	synonyms     = map[string]string{
		`\dfrac`: `\frac`, `\tfrac`: `\frac`, `\cfrac`: `\frac`, `\dbinom`: `\binom`, `\tbinom`: `\binom`,
		`\cdot`: "*", `\times`: "*", "×": "*", "·": "*", "⋅": "*", `\div`: "/", "÷": "/", "−": "-", "–": "-",
		`\le`: "≤", `\leq`: "≤", `\leqslant`: "≤", "<=": "≤", `\ge`: "≥", `\geq`: "≥", `\geqslant`: "≥", ">=": "≥",
		`\lt`: "<", `\gt`: ">", `\in`: "=", "∈": "=", `\approx`: "≈", `\pm`: "±", `\mp`: "∓", `\cup`: "∪", `\%`: "%",
		`\lbrace`: `\{`, `\rbrace`: `\}`, `\langle`: "(", `\rangle`: ")", `\bar`: `\overline`, `\varnothing`: `\emptyset`,
		"π": `\pi`, "pi": `\pi`, "∞": `\infty`, "infinity": `\infty`, "√": `\sqrt`, "sqrt": `\sqrt`,
		"and": ",", "or": ",", ";": ",", "percent": "%",
	}
	respell = strings.NewReplacer(`^\circ`, "", `^{\circ}`, "", "²", "^2 ", "³", "^3 ", "&=", "=",
		`\begin{align*}`, "", `\end{align*}`, "", `\begin{aligned}`, "", `\end{aligned}`, "",
		"½", `\frac12 `, "⅓", `\frac13 `, "⅔", `\frac23 `, "¼", `\frac14 `, "¾", `\frac34 `)
)

// A comma in LaTeX markup always groups digits. A plain comma does so only outside brackets, because (2,100) is a pair.
const (
	markedGroups = `[1-9]\d{0,2}(?:(?:,\\! ?|\{,\}|\\[, ]|[ \x{a0}\x{2009}\x{202f}])\d{3})+\b`
	plainGroups  = `[1-9]\d{0,2}(?:(?:,\d{2})*,\d{3})+\b`
	decimals     = `(?:\.\d+)?(?:[eE][+-]?\d+)?`
)

// Number is a regular expression for an unsigned number, with its thousands separators and decimals.
const Number = `(?:(?:` + markedGroups + `|` + plainGroups + `|\d+)` + decimals + `|\.\d+)`

var (
	anyNumber       = regexp.MustCompile(`^` + Number)
	bracketedNumber = regexp.MustCompile(`^(?:(?:` + markedGroups + `|\d+)` + decimals + `|\.\d+)`)
)

// decoration is the space after a matrix's row, a colour, and a scale of temperature.
var decoration = regexp.MustCompile(`(\\\\)\[[\d.]+[a-z]{2}\]|\\(?:text)?color\{\w+\}|(?:\^\\circ|\^\{\\circ\}|°) ?[CF]\b`)

// IsName reports whether a word without a backslash is a function or a constant, such as sqrt or pi.
func IsName(word string) bool {
	return functions[`\`+word] || word == "sqrt" || word == "pi" || word == "π"
}

func lex(s string) []token {
	s = respell.Replace(decoration.ReplaceAllString(s, "$1"))
	var tokens []token
	brackets, braces := 0, 0
	textUntil := -1 // the depth of braces to which the end of \text returns
	for s != "" {
		t, size := first(s, brackets > 0)
		s = s[size:]
		switch {
		case strings.TrimSpace(strings.TrimPrefix(t.text, `\`)) == "" || ignored[t.text]:
			continue
		case textCommands[t.text]:
			if rest, ok := strings.CutPrefix(strings.TrimLeft(s, " "), "{"); ok && textUntil < 0 {
				s, textUntil = rest, braces
			}
			continue
		case t.text == "}" && braces == textUntil:
			textUntil = -1
			continue
		case synonyms[t.text] != "":
			t = token{symbol, synonyms[t.text]}
		case t.kind == word && functions[`\`+t.text]:
			t = token{symbol, `\` + t.text}
		case t.kind == word && isUnit(t.text, textUntil >= 0):
			t.kind = unit
		}
		switch t.text {
		case "(", "[", `\{`:
			brackets++
		case ")", "]", `\}`:
			brackets--
		case "{":
			braces++
		case "}":
			braces--
		}
		if n := len(tokens); t.kind == number && n > 1 && tokens[n-1].text == "x" && tokens[n-2].kind == number {
			tokens[n-1] = token{symbol, "*"} // 6 x 7
		}
		tokens = append(tokens, t)
	}
	for n := len(tokens); n > 0 && (tokens[n-1].text == "." || tokens[n-1].text == ","); n-- {
		tokens = tokens[:n-1] // the sentence's own punctuation
	}
	return slices.CompactFunc(tokens, func(a, b token) bool { return a.text == "," && b.text == "," }) // 1, 2, and 3
}

func isUnit(word string, inText bool) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return len(word) > 3 || shortUnits[word] || !unicode.In(r, unicode.Latin, unicode.Greek) ||
		inText && word != "e" && word != "i"
}

// first returns the token that s starts with, and its length there.
func first(s string, bracketed bool) (token, int) {
	r, size := utf8.DecodeRuneInString(s)
	switch {
	case '0' <= r && r <= '9' || r == '.':
		pattern := anyNumber
		if bracketed {
			pattern = bracketedNumber
		}
		if written := pattern.FindString(s); written != "" {
			return token{number, strings.Map(keepInNumber, written)}, len(written)
		}
	case r == '\\':
		size = len(s) - len(strings.TrimLeftFunc(s[1:], isASCIILetter))
		if size == 1 && len(s) > 1 {
			size++
		}
	case isASCIILetter(r):
		size = len(s) - len(strings.TrimLeftFunc(s, isASCIILetter))
		return token{word, s[:size]}, size
	case unicode.IsLetter(r) || unicode.IsMark(r):
		return token{word, s[:size]}, size
	case strings.HasPrefix(s, "<=") || strings.HasPrefix(s, ">="):
		size = 2
	}
	return token{symbol, s[:size]}, size
}

func keepInNumber(r rune) rune {
	if strings.ContainsRune("0123456789.eE+-", r) {
		return unicode.ToLower(r)
	}
	return -1
}

func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
