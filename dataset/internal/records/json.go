package records

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// lenient accepts half of a surrogate pair, which Python writes where it has cut a string. checkRecord checks that the
// bytes are valid UTF-8. A repeated name is also accepted here, and is checked by the code that reads that field.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// readJSON reads a series of objects, as in JSON Lines, or one array of them.
func readJSON(s *stream, r io.Reader) error {
	text, err := OpenText(s.File, r)
	if err != nil {
		return err
	}
	w := &window{r: text, line: 1}
	d := jsontext.NewDecoder(w, lenient...)
	// next moves to the start of the next token.
	next := func() jsontext.Kind {
		w.drop(len(w.upTo(d.InputOffset())))
		kind := d.PeekKind()
		w.skip(" \t\r\n,")
		s.Line = w.line
		return kind
	}
	inArray := next() == '['
	if inArray {
		if _, err := d.ReadToken(); err != nil {
			return err
		}
	}
	for kind := next(); kind != ']' || !inArray; kind = next() {
		if inArray {
			s.Index++
		}
		if err := readObject(s, d); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return explain(err, w)
		}
		if err := checkRecord(w.upTo(d.InputOffset())); err != nil {
			return err
		}
		if err := s.send(); err != nil {
			return err
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return explain(err, w)
	}
	s.Index = 0
	next()
	if _, err := d.ReadToken(); err == nil || w.kept.Len() > 0 {
		return errors.New("there is more after the JSON array: write one array, or one object on each line")
	} else if !errors.Is(err, io.EOF) {
		return explain(err, w)
	}
	return nil
}

// readObject adds the members of the next object to s.
func readObject(s *stream, d *jsontext.Decoder) error {
	if open, err := d.ReadToken(); err != nil {
		return err
	} else if open.Kind() != '{' {
		return errors.New(`a record must be a JSON object, such as {"context": "…"}`)
	}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		name := token.String()
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		s.add(name, append(s.values, value...))
	}
}

// strayText lists the usual causes of broken JSON. Each is recognised by the text at the place of the error.
var strayText = map[string]string{
	",":        "there is a comma too many",
	"NaN":      "NaN is not a JSON value; write null",
	"Infinity": "Infinity is not a JSON value; write null",
	"//":       "JSON has no comments; remove this one",
	"```":      "remove the Markdown fence around it",
	"'":        "text needs double quotes; from Python, write it with json.dumps",
}

// explain rewrites a decoder's error for the person who has to fix the file.
func explain(err error, w *window) error {
	var syntax *jsontext.SyntacticError
	if !errors.As(err, &syntax) {
		if cause := errors.Unwrap(err); cause != nil {
			return cause // a failure to read
		}
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("broken JSON: the file ends too soon")
	}
	before := w.upTo(syntax.ByteOffset)
	after := w.kept.Bytes()[len(before):]
	if r, size := utf8.DecodeRune(after); size == 1 && (r == utf8.RuneError || r == 0) {
		return errNotText
	}
	if syntax.ByteOffset < w.start {
		after = []byte(",") // the window has dropped it
	}
	for start, cause := range strayText {
		if bytes.HasPrefix(after, []byte(start)) {
			return errors.New("broken JSON: " + cause)
		}
	}
	line := w.line + bytes.Count(before, []byte("\n"))
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	if line == w.line {
		return fmt.Errorf("broken JSON: %w, at character %d of the record", syntax.Err, column)
	}
	return fmt.Errorf("broken JSON: %w, at line %d, character %d", syntax.Err, line, column)
}

// Unquote returns the text of a well-formed JSON string. Any other value is returned as it is spelt.
// Contexts are most of what a run reads, and this is over twice as fast as the JSON libraries, which check the text again.
func Unquote(value []byte) string {
	if len(value) == 0 || value[0] != '"' {
		return string(value)
	}
	var text strings.Builder
	text.Grow(len(value))
	for rest := value[1 : len(value)-1]; ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			text.Write(rest)
			return text.String()
		}
		text.Write(rest[:at])
		if rest = rest[at:]; rest[1] != 'u' {
			text.WriteByte("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, rest[1])])
			rest = rest[2:]
			continue
		}
		r := codeUnit(rest)
		if rest = rest[6:]; utf16.IsSurrogate(r) && bytes.HasPrefix(rest, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, codeUnit(rest)); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		text.WriteRune(r) // half a surrogate pair becomes U+FFFD
	}
}

// codeUnit reads the \uXXXX that escape begins with.
func codeUnit(escape []byte) rune {
	var unit [2]byte
	_, _ = hex.Decode(unit[:], escape[2:6])
	return rune(unit[0])<<8 | rune(unit[1])
}

// WithoutNulls drops the null members of every object in a value. Parquet writes a null for each member that a row lacks
// and other rows have.
func WithoutNulls(value []byte) []byte {
	d := jsontext.NewDecoder(bytes.NewReader(value), lenient...)
	var kept []byte
	for start := int64(0); ; start = d.InputOffset() {
		kind, length := d.StackIndex(d.StackDepth())
		token, err := d.ReadToken()
		if err != nil {
			return kept
		}
		text := value[start:d.InputOffset()]
		if isName := kind == '{' && length%2 == 0 && token.Kind() == '"'; isName && d.PeekKind() == 'n' {
			_ = d.SkipValue() // the value is well-formed
			continue
		}
		if bytes.HasSuffix(kept, []byte("{")) {
			text = bytes.TrimLeft(text, ", ")
		}
		kept = append(kept, text...)
	}
}

// appendQuoted appends text as a JSON string.
func appendQuoted[T string | []byte](dst []byte, text T) ([]byte, error) {
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return dst, errNotText
	}
	return dst, nil
}
