package records

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 64 << 10

var errNotText = errors.New("these bytes are not UTF-8 text: save the file as UTF-8")

// OpenText returns the text in r, without its byte order mark. If its lines end in a bare carriage return, they get a line feed instead.
func OpenText(name string, r io.Reader) (io.Reader, error) {
	r = bufio.NewReaderSize(r, bufferSize)
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("the file is not gzip data, though its name ends in .gz: %w", err)
		}
		r = unzipped
	case ".zst":
		unpacked, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // it then starts no goroutine, and need not be closed
		if err != nil {
			return nil, err
		}
		r = unpacked
	}
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), bufferSize)
	head, _ := text.Peek(bufferSize) // an error comes again after these bytes
	if first, _, _ := bytes.Cut(head, []byte("\n")); bytes.ContainsRune(bytes.TrimRight(first, "\r"), '\r') {
		return oldMacLines{text}, nil
	}
	return text, nil
}

// oldMacLines reads text whose lines end in a bare carriage return, as one of Excel's CSV formats has them.
type oldMacLines struct{ io.Reader }

func (r oldMacLines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// A window is a reader that keeps what was read from the start of the current record on. It knows that record's line
// and raw text, and stops a parser that reads on past [MaxSize].
type window struct {
	r     io.Reader
	kept  bytes.Buffer
	start int64 // the offset of kept
	line  int   // the line at start
}

func (w *window) Read(p []byte) (int, error) {
	if w.kept.Len() > MaxSize+bufferSize {
		return 0, errTooLarge
	}
	n, err := w.r.Read(p[:min(len(p), bufferSize)])
	w.kept.Write(p[:n])
	return n, readError(err)
}

func readError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the compressed data is cut short")
	}
	return err
}

// upTo returns the text from the window's start to offset.
func (w *window) upTo(offset int64) []byte {
	return w.kept.Bytes()[:min(max(offset-w.start, 0), int64(w.kept.Len()))]
}

// drop moves the window's start on by n bytes.
func (w *window) drop(n int) {
	w.line += bytes.Count(w.kept.Next(n), []byte("\n"))
	w.start += int64(n)
}

// skip drops any leading bytes that are in set.
func (w *window) skip(set string) {
	w.drop(w.kept.Len() - len(bytes.TrimLeft(w.kept.Bytes(), set)))
}

// checkRecord refuses a record's raw text if it is too large or no text.
func checkRecord(raw []byte) error {
	switch {
	case len(raw) > MaxSize:
		return errTooLarge
	case !utf8.Valid(raw):
		return errNotText
	case !isText(raw):
		return errors.New("it holds a NUL character: remove that, or save the file as UTF-8")
	}
	return nil
}
