// Package report renders a result as a Markdown table, JSON, CSV or an HTML page.
//
// A report is a pure function of its result. It shows the figures that the summary has, whichever metrics made them.
package report

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"contextbench/core"
	"contextbench/report/internal/page"
)

// Formats lists the formats that [Write] takes.
var Formats = []string{"table", "json", "html", "csv"}

// Write renders r in one of [Formats].
func Write(w io.Writer, format string, r *core.Result) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if format != "json" { // JSON keeps its hashes, by which runs are merged and paired
		r = r.Numbered()
	}
	var err error
	switch format {
	case "table":
		_, err = out.WriteString(table(r))
	case "json":
		err = writeJSON(out, r)
	case "html":
		err = page.Write(out, r)
	case "csv":
		err = writeCSV(out, r)
	default:
		err = core.BadInput("unknown report format %q: use one of %s", format, strings.Join(Formats, ", "))
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// FormatOf returns the format that a file's extension asks for.
func FormatOf(path string) (string, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		return "json", nil
	case ".html", ".htm":
		return "html", nil
	case ".csv":
		return "csv", nil
	case ".md", ".txt":
		return "table", nil
	}
	return "", core.BadInput("cannot tell the format of %q: end its name in .json, .html, .csv, .md or .txt", path)
}

// Save writes r in the format of path's extension. The file is replaced in one step, or else left as it was.
// A new file gets the usual permissions, an existing one keeps its own, and a symbolic link is followed.
// A [core.Result.Private] one is for its owner alone, in either case.
func Save(path string, r *core.Result) error {
	format, err := FormatOf(path)
	if err != nil {
		return err
	}
	err = replace(path, r.Private(), func(w io.Writer) error { return Write(w, format, r) })
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // without the name of the temporary file
	}
	return fmt.Errorf("cannot save %s: %w", path, err)
}

func replace(path string, private bool, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// os.CreateTemp would make the file private, whatever the umask.
	temporary := filepath.Join(filepath.Dir(path), ".report-"+rand.Text())
	mode := os.FileMode(0o666)
	if private {
		mode = 0o600
	}
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	defer file.Close()
	if old, err := os.Stat(path); err == nil && !private {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	if err := write(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
