package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/words"
)

// A History says which tasks to make from a repository's commits.
type History struct {
	Repo, Setup, Check string
	// Limit is the most tasks to make, and Since, if set, the earliest time of a commit.
	Limit int
	Since time.Time
}

// A Record is a line of a task file.
type Record struct {
	ID       string `json:"id"`
	Question string `json:"question"`
	Repo     string `json:"repo"`
	task
}

// The reasons for which a commit is passed over without being tried.
var (
	errNotOneParent = errors.New("it is a merge, or the first commit")
	errNoTests      = errors.New("it adds or changes no test")
	errOnlyTests    = errors.New("it changes only tests")
)

var reasons = []error{errNotOneParent, errNoTests, errOnlyTests, errSetup, errAlreadyPasses, errSolutionFails}

// Tasks gives emit a task for each suitable commit, newest first, and says why it passes the others over.
func (h History) Tasks(ctx context.Context, o Options, emit func(Record) error) error {
	repo, err := openSource(ctx, h.Repo, nil)
	if err == nil && repo.content != "" {
		err = fmt.Errorf("%s is not the top folder of a git repository", h.Repo)
	}
	var log string
	if err == nil {
		log, err = repo.git(ctx, "rev-list", "--parents", fmt.Sprintf("--max-age=%d", max(0, h.Since.Unix())), "HEAD", "--")
	}
	if err != nil {
		return cmp.Or(ctx.Err(), core.BadInput("%w", err))
	}
	o.Hidden = repo.paths
	s, err := newWorkspace(ctx, o)
	if err != nil {
		return err
	}
	defer s.Close()

	made, seen, passedOver := 0, 0, map[error]int{}
	for line := range strings.Lines(log) {
		if made == h.Limit {
			break
		}
		hashes := strings.Fields(line)
		record, err := h.candidate(ctx, repo, hashes[0], hashes[1:])
		if seen++; err == nil {
			subject, _, _ := strings.Cut(record.Question, "\n")
			o.Say(fmt.Sprintf("[%d/%d] trying %s %.70s", made, h.Limit, record.ID, subject))
			err = s.validate(ctx, record.task)
		}
		switch i := slices.IndexFunc(reasons, func(reason error) bool { return errors.Is(err, reason) }); {
		case err == nil:
			made, err = made+1, emit(record)
		case i >= 0:
			if passedOver[reasons[i]]++; record.ID != "" {
				o.Say("passed over, because " + err.Error())
			}
			err = nil
		}
		if err != nil {
			return err
		}
	}
	o.Say(fmt.Sprintf("Made %s from %s.", words.Count(made, "task"), words.Count(seen, "commit")))
	for _, reason := range reasons {
		if n := passedOver[reason]; n > 0 {
			o.Say(fmt.Sprintf("  %d passed over because %v", n, reason))
		}
	}
	if made == 0 && passedOver[errSolutionFails] > 0 {
		return errors.New("no commit makes a task. The check has no network, so get what it needs with --setup or --allow-read")
	} else if made == 0 {
		return errors.New("no commit makes a task")
	}
	return nil
}

var (
	// testFile matches the usual names of tests and of their data.
	testFile = regexp.MustCompile(`(^|/)([Tt]ests?|__tests__|__snapshots__|testdata|e2e|[^/]*\.Tests?)/|^spec/|` +
		`(^|/)(test[_-][^/]*|tests?\.\w+|conftest\.py)$|([_.-](test|spec)s?|[a-z0-9](Test|Spec)s?)\.\w+$`)
	// testName matches an added line that begins a test in Go, Python, JavaScript, Ruby, Rust, Java and the like.
	testName = regexp.MustCompile(`(?m)^\+\s*(?:(?:\w+ )*(?:func|def|fn|void|fun|function) ((?:[Tt]est|Example|Fuzz)\w*)|` +
		"(?:it|test)[( ]\\s*['\"`](.+?)['\"`])")
)

// candidate returns the task that a commit would make.
func (h History) candidate(ctx context.Context, repo source, commit string, parents []string) (r Record, err error) {
	if len(parents) != 1 {
		return r, errNotOneParent
	}
	changed, err := repo.changed(ctx, parents[0], commit)
	if err != nil {
		return r, err
	}
	tests := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !testFile.MatchString(name) })
	kept := slices.DeleteFunc(slices.Clone(tests), func(name string) bool { return !repo.has(ctx, commit, name) })
	if len(kept) == 0 {
		return r, errNoTests
	} else if len(tests) == len(changed) {
		return r, errOnlyTests
	}
	kept = kept[:min(len(kept), maxNamed)]
	message, err := repo.git(ctx, "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", commit, "--")
	if err != nil {
		return r, err
	}
	diff, err := git(ctx, repo.dir, []string{"GIT_LITERAL_PATHSPECS=1"}, append([]string{"diff-tree", "-p", parents[0], commit, "--"}, kept...)...)
	if err != nil {
		return r, err
	}
	question := strings.TrimSpace(message) + "\n\nMake this change. It will be checked by new versions of these test files: " +
		strings.Join(kept, ", ") + "."
	var names []string
	for _, match := range testName.FindAllStringSubmatch(diff, maxNamed) {
		names = append(names, match[1]+match[2])
	}
	if names != nil {
		question += " These tests must pass: " + strings.Join(names, ", ") + "."
	}
	return Record{ID: commit[:12], Question: question, Repo: repo.dir, task: task{
		Commit: parents[0], Setup: h.Setup, Check: h.Check, Solution: commit, TestFiles: tests, source: repo,
	}}, nil
}

// maxNamed is the most files, and the most tests, that a question names.
const maxNamed = 40
