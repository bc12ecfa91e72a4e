package transcript

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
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

// ReadFolder reads every log in a folder and in those below it.
func ReadFolder(ctx context.Context, root string) (*Log, error) {
	return read(&reader{ctx: ctx, root: root}, func(r *reader) error {
		logs, err := r.find()
		if err != nil {
			return err
		}
		agents := agentFolders(logs)
		whole, _ := filepath.Abs(root) // only for its name
		for _, log := range logs {
			if log.isKeptByAgent(whole, agents) {
				log.format = nil
			}
			if err := r.unlessGone(open(filepath.Join(root, log.path), func(f File) error { return r.file(f, log.format) })); err != nil {
				return err
			}
		}
		return nil
	})
}

// find lists the logs in the order in which to read them, and counts the other files.
func (r *reader) find() (logs []found, err error) {
	err = fs.WalkDir(os.DirFS(r.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return r.unlessGone(err)
		}
		return r.unlessGone(open(filepath.Join(r.root, name), func(f File) error {
			log := found{path: name, format: f.format()}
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
	slices.SortStableFunc(logs, func(a, b found) int { return a.lineage.compare(b.lineage) })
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
