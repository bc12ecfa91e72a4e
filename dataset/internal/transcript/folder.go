package transcript

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A found file is one that looks like a log. Its path is from the folder that is read, with slashes.
type found struct {
	path    string
	format  *format
	lineage lineage // of a Codex log
}

// ReadAll reads every log among some files, and in some folders and those below them.
func ReadAll(ctx context.Context, paths ...string) (*Log, error) {
	return read(&reader{ctx: ctx}, func(r *reader) error {
		var logs []found
		for _, root := range paths {
			root, err := filepath.Abs(root)
			if err != nil {
				return err
			}
			if root, err = filepath.EvalSymlinks(root); err != nil {
				return err
			}
			if r.root = root; len(paths) > 1 {
				r.root = filepath.VolumeName(root) + string(filepath.Separator)
			}
			more, err := r.find(root)
			if err != nil {
				return err
			}
			agents := agentFolders(more)
			for _, log := range more {
				if log.isKeptByAgent(root, agents) {
					log.format = nil
				}
				log.path = filepath.Join(root, log.path)
				logs = append(logs, log)
			}
		}
		slices.SortStableFunc(logs, func(a, b found) int { return a.lineage.compare(b.lineage) })
		for _, log := range logs {
			if err := r.unlessGone(open(log.path, func(f File) error { return r.file(f, log.format) })); err != nil {
				return err
			}
		}
		return nil
	})
}

// find lists the logs, and counts the other files.
func (r *reader) find(root string) (logs []found, err error) {
	err = filepath.WalkDir(root, func(whole string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return r.unlessGone(err)
		}
		name, _ := filepath.Rel(root, whole) // it was found there
		return r.unlessGone(open(whole, func(f File) error {
			log := found{path: filepath.ToSlash(name), format: f.format()}
			if log.format == nil {
				r.Others++
				return nil
			}
			if log.format.name == codexFormat {
				log.lineage = lineageOf(f)
				r.bases[log.lineage.base] = nil
			}
			logs = append(logs, log)
			return nil
		}))
	})
	return logs, err
}

// unlessGone forgives the lack of a file, which an agent has just cleared away.
func (r *reader) unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return cmp.Or(r.ctx.Err(), err)
}

// agentFolders returns those that Claude Code keeps beside its logs: one for each session, and its memory.
func agentFolders(logs []found) map[string]bool {
	folders := map[string]bool{}
	for _, log := range logs {
		if log.format.name == claudeFormat {
			dir, name := path.Split(log.path)
			session, _, _ := strings.Cut(name, ".")
			folders[dir+session], folders[dir+"memory"] = true, true
		}
	}
	return folders
}

// isKeptByAgent reports whether a file is an agent's working material, such as a note or a backup, which may hold
// requests that were never sent. A tool's saved output may even be an agent's log.
func (f found) isKeptByAgent(root string, agents map[string]bool) bool {
	own := f.format.name == claudeFormat || f.format.name == codexFormat
	for dir := f.path; dir != "."; {
		dir = path.Dir(dir)
		name := filepath.Base(filepath.Join(root, dir))
		if name == "tool-results" || !own && (agents[dir] || name == ".claude" || name == ".codex") {
			return true
		}
	}
	return false
}
