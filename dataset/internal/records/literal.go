package records

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"
)

// ErrTextFollows is the error for a text that begins with a value and has more text after it.
var ErrTextFollows = errors.New("more text follows the closing bracket")

// Literal turns a list or object that is written out as text into JSON. It may be spelt as JSON, as Python prints it,
// or as NumPy does, since those are what a data frame leaves in a cell.
func Literal(text string) ([]byte, error) {
	text = strings.TrimSpace(text)
	if value := []byte(text); json.Valid(value) {
		return value, nil
	}
	l := literal{rest: text}
	if err := l.value(0); err != nil {
		return nil, err
	}
	if l.rest != "" {
		return nil, ErrTextFollows
	}
	if !json.Valid(l.json) {
		return nil, errors.New("it holds a broken number, key or escape")
	}
	return l.json, nil
}

// A literal is a parser. It consumes the text in rest, and appends the same value to json.
type literal struct {
	rest string
	json []byte
}

const maxNesting = 100

var (
	// numpyCall is the start of array([1], dtype=int32) or np.str_('a'), which stand for their first argument.
	numpyCall = regexp.MustCompile(`^(?:array|list|np\.\w+)\(`)
	numpyEnd  = regexp.MustCompile(`^(?:,\s*dtype=[^)]*)?\)`)
	// instance is the start of an object such as LangChain's Document(page_content='a').
	instance = regexp.MustCompile(`^[A-Z]\w*\(`)
	keyword  = regexp.MustCompile(`^(\w+)=`)
	words    = map[string]string{"None": "null", "nan": "null", "True": "true", "False": "false"}
)

// take consumes prefix and the space after it, if the remaining text begins with prefix.
func (l *literal) take(prefix string) bool {
	rest, ok := strings.CutPrefix(l.rest, prefix)
	if ok {
		l.rest = strings.TrimSpace(rest)
	}
	return ok
}

func (l *literal) unexpected() error {
	if l.rest == "" {
		return errors.New("it is cut short")
	}
	return fmt.Errorf("it cannot be read from %.20q on", l.rest)
}

func (l *literal) value(depth int) error {
	switch {
	case depth > maxNesting:
		return fmt.Errorf("it is nested over %d deep", maxNesting)
	case l.take("["):
		return l.items("[]", "]", depth)
	case l.take("("):
		return l.items("[]", ")", depth)
	case l.take("{"):
		return l.items("{}", "}", depth)
	case strings.HasPrefix(l.rest, "'"), strings.HasPrefix(l.rest, `"`):
		return l.text()
	}
	if class := instance.FindString(l.rest); class != "" && l.take(class) {
		return l.items("{}", ")", depth)
	}
	if call := numpyCall.FindString(l.rest); call != "" {
		l.take(call)
		if err := l.value(depth + 1); err != nil {
			return err
		}
		if end := numpyEnd.FindString(l.rest); end != "" && l.take(end) {
			return nil
		}
		return l.unexpected()
	}
	word := l.rest[:max(0, strings.IndexAny(l.rest, `,:]}) '"`+"\t\r\n"))]
	spelt, ok := words[word]
	if !ok {
		if spelt = word; !json.Valid([]byte(word)) {
			return l.unexpected()
		}
	}
	l.take(word)
	l.json = append(l.json, spelt...)
	return nil
}

// items reads on to end. NumPy puts no commas between items.
func (l *literal) items(brackets, end string, depth int) error {
	l.json = append(l.json, brackets[0])
	for first := true; !l.take(end); first = false {
		if !first {
			l.json = append(l.json, ',')
		}
		if brackets == "{}" {
			if err := l.key(depth); err != nil {
				return err
			}
			l.json = append(l.json, ':')
		}
		if err := l.value(depth + 1); err != nil {
			return err
		}
		l.take(",")
	}
	l.json = append(l.json, brackets[1])
	return nil
}

// key reads 'name': or name=.
func (l *literal) key(depth int) (err error) {
	if match := keyword.FindStringSubmatch(l.rest); match != nil && l.take(match[0]) {
		l.json, err = appendQuoted(l.json, match[1])
	} else if err = l.value(depth + 1); err == nil && !l.take(":") {
		err = l.unexpected()
	}
	return err
}

// text reads a quoted string. As in Python, a backslash that begins no escape stands for itself.
func (l *literal) text() (err error) {
	quote := l.rest[:1]
	var text []byte
	for l.rest = l.rest[1:]; !strings.HasPrefix(l.rest, quote); {
		at := strings.IndexAny(l.rest, quote+`\`)
		switch {
		case at < 0:
			l.rest = ""
			return l.unexpected()
		case at > 0:
			text, l.rest = append(text, l.rest[:at]...), l.rest[at:]
		case strings.HasPrefix(l.rest, `\'`), strings.HasPrefix(l.rest, `\"`):
			text, l.rest = append(text, l.rest[1]), l.rest[2:]
		default:
			r, _, rest, err := strconv.UnquoteChar(l.rest, 0)
			if err != nil {
				r, rest = '\\', l.rest[1:]
			}
			text, l.rest = utf8.AppendRune(text, r), rest
		}
	}
	l.take(quote)
	l.json, err = appendQuoted(l.json, text)
	return err
}
