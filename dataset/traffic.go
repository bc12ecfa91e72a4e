package dataset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"contextbench/core"
	"contextbench/dataset/internal/records"
	"contextbench/dataset/internal/transcript"
	"contextbench/internal/lists"
	"contextbench/internal/redact"
)

// openLog opens a file of logged traffic. It fails with [transcript.ErrRecords] if its requests have fields of ours.
func openLog(ctx context.Context, f transcript.File, o Options) (core.Dataset, error) {
	log, err := transcript.Read(ctx, f, func(name string) bool {
		name = records.Fold(name)
		return (slices.Contains(localFields, name) || isTruthName(name)) && !slices.Contains([]string{"id", "messages", "tools"}, name)
	})
	if err != nil {
		return core.Dataset{}, unreadable(ctx, err)
	}
	name, _ := records.Split(f.Path)
	return traffic(log, name, f.Path, o)
}

// OpenLogs opens files and folders of logs as one dataset, in which a call counts once however many of them hold it.
// The caller calls the dataset's Close.
func OpenLogs(ctx context.Context, paths []string, o Options) (core.Dataset, error) {
	source := strings.Join(paths, ", ")
	switch {
	case len(paths) == 0:
		return core.Dataset{}, core.BadInput("no file or folder of logs was given")
	case o.Limit < 0:
		return core.Dataset{}, errNegativeLimit("conversations", o.Limit)
	case len(o.Fields) > 0:
		return core.Dataset{}, core.BadInput("--field is for the records of one file, and not for a folder of logs (%s)", source)
	}
	log, err := transcript.ReadAll(ctx, o.Since, paths...)
	if err != nil {
		return core.Dataset{}, unreadable(ctx, err)
	}
	name := "logs"
	if whole, err := filepath.Abs(paths[0]); err == nil && len(paths) == 1 {
		name = filepath.Base(whole)
		if info, err := os.Stat(whole); err == nil && !info.IsDir() {
			name, _ = records.Split(whole)
		}
	}
	return traffic(log, name, source, o)
}

// LogFolders returns the folders in which Claude Code, Codex, pi, opencode and Gemini CLI keep this user's logs. They
// need not exist.
func LogFolders() []string {
	home, _ := os.UserHomeDir() // without one, only the variables count
	under := func(root string, names ...string) string {
		if root == "" {
			return ""
		}
		return filepath.Join(root, filepath.Join(names...))
	}
	all := []string{under(home, ".claude", "projects"), under(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), under(home, ".config")), "claude", "projects")}
	for root := range strings.SplitSeq(os.Getenv("CLAUDE_CONFIG_DIR"), ",") {
		all = append(all, under(strings.TrimSpace(root), "projects"))
	}
	for _, root := range []string{under(home, ".codex"), os.Getenv("CODEX_HOME")} {
		all = append(all, under(root, "sessions"), under(root, "archived_sessions"))
	}
	all = append(all, under(home, ".pi", "agent", "sessions"), under(os.Getenv("PI_CODING_AGENT_DIR"), "sessions"),
		under(cmp.Or(os.Getenv("XDG_DATA_HOME"), under(home, ".local", "share")), "opencode"),
		under(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "tmp"))
	return lists.Union(nil, slices.DeleteFunc(all, func(folder string) bool { return folder == "" }))
}

// HasLogs reports whether a file is a log, or a folder has one somewhere below it.
func HasLogs(ctx context.Context, path string) (bool, error) {
	found, err := transcript.Exists(ctx, path)
	if err != nil {
		return false, unreadable(ctx, err)
	}
	return found, nil
}

func unreadable(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), core.BadInput("%w", err))
}

func errNoTimes(spec string) error {
	return core.BadInput("--since needs logs with times, and %s has none", spec)
}

// traffic makes a dataset of the conversations that o takes. It closes log if it fails.
func traffic(log *transcript.Log, name, path string, o Options) (core.Dataset, error) {
	chosen, err := chooseConversations(log, path, o)
	if err != nil {
		return core.Dataset{}, errors.Join(err, log.Close())
	}
	size, isSample := stepsOf(chosen), o.Limit > 0 && o.Limit < len(chosen)
	chosen = chosen[:min(cmp.Or(o.Limit, len(chosen)), len(chosen))]
	o.notify(path + ": " + logSummary(log, chosen))
	notes := logNotes(log, chosen, o.Since, isSample)
	for i, note := range notes {
		notes[i] = name + ": " + note
	}
	return core.Dataset{
		Name: name, Source: path, Examples: readAhead(log, chosen), Size: func() int { return size }, Notes: notes, Sensitive: true, Close: log.Close,
	}, nil
}

// readAhead yields the steps of conversations in order, and prepares the next few conversations meanwhile.
func readAhead(log *transcript.Log, conversations []*transcript.Conversation) iter.Seq2[core.Example, error] {
	const mostAhead, mostSteps = 4, 2000 // these bound the memory
	type prepared struct {
		steps []core.Example
		err   error
	}
	return func(yield func(core.Example, error) bool) {
		var working sync.WaitGroup
		defer working.Wait()
		var queue []chan prepared
		for i := range conversations {
			for next := i + len(queue); next < len(conversations); next++ {
				if len(queue) > 0 && (len(queue) >= min(runtime.GOMAXPROCS(0), mostAhead) || stepsOf(conversations[i:next+1]) > mostSteps) {
					break
				}
				done := make(chan prepared, 1)
				queue = append(queue, done)
				working.Go(func() {
					steps, err := log.Steps(conversations[next])
					done <- prepared{steps, err}
				})
			}
			ready := <-queue[0]
			if queue = queue[1:]; ready.err != nil {
				yield(core.Example{}, ready.err)
				return
			}
			for _, step := range ready.steps {
				if !yield(step, nil) {
					return
				}
			}
		}
	}
}

// chooseConversations returns those that are recent enough, in the order in which they are taken.
func chooseConversations(log *transcript.Log, path string, o Options) ([]*transcript.Conversation, error) {
	chosen := slices.DeleteFunc(slices.Clone(log.Conversations), func(c *transcript.Conversation) bool { return c.End().Before(o.Since) })
	switch {
	case len(log.Conversations) == 0 && log.Older > 0:
		return nil, core.BadInput("%s has no conversation since %s: its other files were last changed on %s", path, o.Since.Format(minutes),
			log.Changed.Local().Format(minutes))
	case len(log.Files) == 0 && len(log.Unreadable) > 0:
		return nil, core.BadInput("%s has no log that can be read. %w", path, redact.Errorf("%s", strings.Join(unreadableNotes(log), " ")))
	case len(log.Files) == 0:
		return nil, core.BadInput("%s is a folder with no logs of an agent or of requests: for records of your own, name a file in it (%s)",
			path, strings.Join(records.Extensions, ", "))
	case len(log.Conversations) == 0:
		details := append([]string{"it has " + logFiles(log) + "."}, logNotes(log, nil, o.Since, false)...)
		return nil, core.BadInput("%s has no request that can be replayed: %w", path, redact.Errorf("%s", strings.Join(details, " ")))
	case len(chosen) == 0:
		last := slices.MaxFunc(log.Conversations, func(a, b *transcript.Conversation) int { return a.End().Compare(b.End()) }).End()
		if last.IsZero() {
			return nil, errNoTimes(path)
		}
		return nil, core.BadInput("%s has no conversation since %s: the last ended on %s", path, o.Since.Format(minutes), last.Local().Format(minutes))
	}
	if o.Seed != nil || o.Shuffle { // by a hash, so that a conversation keeps its turn as the logs grow
		lots := map[*transcript.Conversation][sha256.Size]byte{}
		for _, c := range chosen {
			lots[c] = sha256.Sum256(fmt.Appendf(nil, "%d %s", o.seed(), c.ID))
		}
		slices.SortFunc(chosen, func(a, b *transcript.Conversation) int {
			first, second := lots[a], lots[b]
			return slices.Compare(first[:], second[:])
		})
	}
	return chosen, nil
}

const minutes = "2006-01-02 15:04"

// addRequest makes e the logged request that a record is, if it is one.
func (l layout) addRequest(e *core.Example, record records.Record, v *values) bool {
	if inParquet := record.Line == 0; inParquet || record.Cells || l.renamed["messages"]+l.renamed["tools"] != "" ||
		v.json["context"] != nil || v.json["question"] != nil || v.json["turns"] != nil {
		return false
	}
	body, ok, err := transcript.ReadBody(record.Fields)
	if err != nil {
		v.failf("%w", err)
	} else if ok {
		e.Messages, e.Tools, e.Envelope = body.Messages, body.Tools, body.Envelope()
	}
	if body.Reply != nil {
		e.Logged = &core.Logged{Reply: body.Reply}
	}
	return ok
}
