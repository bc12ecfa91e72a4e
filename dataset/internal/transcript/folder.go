package transcript

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"contextbench/internal/fspath"
)

// A found file may be a log.
type found struct {
	root, path string // as they were given, made absolute
	changed    time.Time

	// These are set once it has been opened.
	opened  bool
	format  *format
	lineage lineage     // of a Codex log
	claude  *claudeFile // which is read at once
	needs   []string    // the ids of what it may continue in other files
	err     error
}

// ReadAll reads every log among some files, and in some folders and those below them. It does not read a file that was
// last changed before since, unless a newer log continues it.
func ReadAll(ctx context.Context, since time.Time, paths ...string) (*Log, error) {
	return read(&reader{ctx: ctx}, func(r *reader) error {
		w := walker{reader: r, visited: map[string]bool{}}
		for _, path := range paths {
			if err := w.addRoot(path); err != nil {
				return err
			}
			if r.root = w.root; len(paths) > 1 {
				r.root = filepath.VolumeName(w.root) + string(filepath.Separator)
			}
		}
		next := slices.DeleteFunc(slices.Clone(w.found), func(f *found) bool { return f.changed.Before(since) })
		for len(next) > 0 && r.err == nil {
			r.openAll(next)
			next = continued(next, w.found)
		}
		r.readFound(w.found)
		return nil
	})
}

// Exists reports whether a file is a log, or a folder has one somewhere below it. It reads only the starts of files,
// from the newest back to the first log.
func Exists(ctx context.Context, path string) (bool, error) {
	w := walker{reader: &reader{Log: newLog(), ctx: ctx}, visited: map[string]bool{}}
	if err := w.addRoot(path); err != nil {
		return false, err
	}
	slices.SortFunc(w.found, func(a, b *found) int { return b.changed.Compare(a.changed) })
	for _, f := range w.found {
		err := open(f.path, func(file File) (err error) {
			f.format, err = file.format()
			return err
		})
		if f.format != nil || ctx.Err() != nil || f.path == f.root {
			return f.format != nil, cmp.Or(ctx.Err(), err)
		}
	}
	return false, ctx.Err()
}

// A walker lists files. It follows links, and takes each file once.
type walker struct {
	*reader
	root    string
	visited map[string]bool // by the path without links
	found   []*found
}

func (w *walker) addRoot(path string) (err error) {
	if w.root, err = filepath.Abs(path); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(w.root)
	if err != nil {
		return err
	}
	return w.add(w.root, target)
}

// add lists what is at path, which leads to target.
func (w *walker) add(path, target string) error {
	if w.visited[target] || w.ctx.Err() != nil {
		return nil
	}
	w.visited[target] = true
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		f := &found{root: w.root, path: path, changed: info.ModTime()}
		if filepath.Ext(path) == ".db" { // SQLite writes to another file first
			if pending, err := os.Stat(target + "-wal"); err == nil {
				f.changed = latest(f.changed, pending.ModTime())
			}
		}
		w.found = append(w.found, f)
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		inner, leadsTo := filepath.Join(path, entry.Name()), filepath.Join(target, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			var broken error
			if leadsTo, broken = filepath.EvalSymlinks(leadsTo); broken != nil || fspath.Within(target, leadsTo) {
				w.Unreadable = append(w.Unreadable, fmt.Errorf("%s: the link leads in a circle, or to nothing that can be read", inner))
				continue
			}
		}
		w.noteUnreadable(w.add(inner, leadsTo))
	}
	return err
}

// noteUnreadable forgives the lack of a file, which an agent has just cleared away.
func (r *reader) noteUnreadable(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Unreadable = append(r.Unreadable, err)
	}
}

const uuidPattern = `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`

var uuids = regexp.MustCompile(uuidPattern)

// openAll finds the formats of files, and reads those of Claude Code, on all cores.
func (r *reader) openAll(files []*found) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, log := range files {
		if log.opened = true; log.isUnder("tool-results") || r.ctx.Err() != nil { // a tool's saved output may even be an agent's log
			continue
		}
		group.Go(func() error {
			texts := store{spool: r.spool}
			log.err = open(log.path, func(f File) (err error) {
				if log.format, err = f.format(); log.format == nil {
					return err
				}
				if log.format.name == claudeFormat {
					log.claude, err = parseClaude(r.ctx, &texts, f)
					log.needs = log.claude.sessions
					return err
				}
				if log.format.name == codexFormat {
					log.lineage = lineageOf(f)
				}
				for header := range f.rawRecords() { // a fork names its parent there
					log.needs = uuids.FindAllString(string(header.text[:min(len(header.text), 1<<20)]), 100)
					break
				}
				return nil
			})
			return texts.err
		})
	}
	r.err = group.Wait()
}

// continued returns the files that have not been opened, and that some logs go on from. Agents name a file after its
// session. Claude Code may name only a line, which is then looked for in the folders that hold the log.
func continued(logs, all []*found) (older []*found) {
	sessions := map[string]bool{}
	var orphans []*found
	for _, log := range logs {
		for _, id := range log.needs {
			sessions[id] = true
		}
		if log.claude != nil && log.claude.parents != nil {
			orphans = append(orphans, log)
		}
	}
	for _, f := range all {
		if f.opened {
			continue
		}
		name, _, _ := strings.Cut(filepath.Base(f.path), ".")
		var lines []string
		for _, orphan := range orphans {
			if fspath.Within(orphan.path, filepath.Dir(f.path)) {
				lines = append(lines, orphan.claude.parents...)
			}
		}
		if sessions[name] || slices.ContainsFunc(uuids.FindAllString(name, -1), func(id string) bool { return sessions[id] }) || f.mentions(lines) {
			older = append(older, f)
		}
	}
	return older
}

// mentions reports whether a file has any of some texts, without parsing it.
func (f *found) mentions(texts []string) bool {
	return texts != nil && errors.Is(open(f.path, func(f File) error {
		for raw := range f.rawRecords() {
			if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(raw.text, []byte(text)) }) {
				return io.EOF
			}
		}
		return nil
	}), io.EOF)
}

// readFound reads the logs that have been opened, parents first, and counts the other files.
func (r *reader) readFound(files []*found) {
	agents := map[string]bool{} // the folders that Claude Code keeps beside its logs: one for each session, and its memory
	for _, f := range files {
		if f.claude != nil {
			dir, name := filepath.Split(f.path)
			session, _, _ := strings.Cut(name, ".")
			agents[dir+session], agents[dir+"memory"] = true, true
		} else if f.format != nil && f.format.name == codexFormat {
			r.bases[f.lineage.base] = nil
		}
	}
	slices.SortStableFunc(files, func(a, b *found) int { return a.lineage.compare(b.lineage) })
	for _, f := range files {
		switch {
		case cmp.Or(r.ctx.Err(), r.err) != nil:
			return
		case !f.opened:
			r.Older, r.Changed = r.Older+1, latest(r.Changed, f.changed)
		case f.claude != nil:
			r.Files[claudeFormat]++
			r.addClaude(f.claude)
		case f.err != nil:
		case f.format == nil || f.format.name != codexFormat && f.isKeptByAgent(agents):
			r.Others++
		default:
			f.err = open(f.path, func(file File) error { return r.file(file, f.format) })
		}
		r.noteUnreadable(f.err)
	}
}

// isKeptByAgent reports whether a file is an agent's working material, such as a note or a backup, which may hold
// requests that were never sent.
func (f *found) isKeptByAgent(agents map[string]bool) bool {
	return f.isUnder(".claude") || f.isUnder(".codex") || slices.ContainsFunc(f.folders(), func(dir string) bool { return agents[dir] })
}

func (f *found) isUnder(name string) bool {
	return slices.ContainsFunc(f.folders(), func(dir string) bool { return filepath.Base(dir) == name })
}

// folders lists those that hold f, up to its root.
func (f *found) folders() (all []string) {
	for dir := f.path; len(dir) > len(f.root); {
		dir = filepath.Dir(dir)
		all = append(all, dir)
	}
	return all
}
