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
	"unicode/utf8"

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

// The reasons for which a commit is skipped without being tried.
var (
	errMerge     = errors.New("it is a merge")
	errNoParent  = errors.New("it is the first commit")
	errShallow   = errors.New("this clone is shallow, and lacks its parent: run git fetch --unshallow")
	errNoTests   = errors.New("it adds or changes no test")
	errOnlyTests = errors.New("it changes only tests")
	errNotUTF8   = errors.New("the name of one of its test files is not UTF-8")
)

var reasons = []error{errMerge, errNoParent, errShallow, errNoTests, errOnlyTests, errNotUTF8, errSetup, errAlreadyPasses, errSolutionFails}

// Tasks gives emit a task for each suitable commit, newest first, and says why it skips the others.
func (h History) Tasks(ctx context.Context, o Options, emit func(Record) error) error {
	repo, log, err := h.commits(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), core.BadInput("%w", err))
	}
	o.Hidden = repo.paths
	s, err := newWorkspace(ctx, o)
	if err != nil {
		return err
	}
	defer s.Close()

	made, seen, skipped := 0, 0, map[error]int{}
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
			if skipped[reasons[i]]++; record.ID != "" {
				o.Say("skipped, because " + err.Error())
			}
			err = nil
		}
		if err != nil {
			return err
		}
	}
	o.Say(fmt.Sprintf("Made %s from %s.", words.Count(made, "task"), words.Count(seen, "commit")))
	for _, reason := range reasons {
		if n := skipped[reason]; n > 0 {
			o.Say(fmt.Sprintf("  skipped %d: %v", n, reason))
		}
	}
	if made == 0 && skipped[errSolutionFails] > 0 {
		return errors.New("no commit makes a task. The check runs in a fresh copy with no network, " +
			"so give it what it needs with --setup or --allow-read")
	} else if made == 0 {
		return errors.New("no commit makes a task")
	}
	return nil
}

// commits opens the repository. Each line of log has a commit and its parents.
func (h History) commits(ctx context.Context) (repo source, log string, err error) {
	if repo, err = openSource(ctx, h.Repo, nil); err != nil {
		return repo, "", err
	} else if repo.content != "" {
		return repo, "", fmt.Errorf("%s is not the top folder of a git repository", h.Repo)
	}
	head, err := repo.commit(ctx, "HEAD")
	if err != nil {
		return repo, "", err
	}
	log, err = repo.git(ctx, "rev-list", "--parents", fmt.Sprintf("--max-age=%d", max(0, h.Since.Unix())), head, "--")
	return repo, log, err
}

var (
	// testFile matches the usual names of tests and of their data.
	testFile = regexp.MustCompile(`(^|/)([Tt]ests?|__tests__|__snapshots__|testdata|e2e|[^/]*\.Tests?)/|^spec/|` +
		`(^|/)(test[_-][^/]*|tests?\.\w+|conftest\.py)$|([_.-](test|spec)s?|[a-z0-9](Test|Spec)s?)\.\w+$`)
	// testName matches an added line that begins a test in Go, Python, JavaScript, Ruby, Rust, Java and the like.
	testName = regexp.MustCompile(`(?m)^\+\s*(?:(?:\w+ )*(?:func|def|fn|void|fun|function) ((?:[Tt]est|Example|Fuzz)\w*)|` +
		`(?:it|test)[( ]\s*(?:'((?:\\.|[^'\n])+)'|"((?:\\.|[^"\n])+)"|\x60(.+?)\x60))`)
)

// candidate returns the task that a commit would make.
func (h History) candidate(ctx context.Context, repo source, commit string, parents []string) (r Record, err error) {
	if len(parents) > 1 {
		return r, errMerge
	} else if len(parents) == 0 {
		if shallow, _ := repo.git(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true\n" {
			return r, errShallow
		}
		return r, errNoParent
	}
	if err := checkFetched(ctx, repo.dir, parents[0], commit); err != nil {
		return r, err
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
	} else if !utf8.ValidString(strings.Join(tests, "/")) { // JSON cannot hold it
		return r, errNotUTF8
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
		names = append(names, strings.Join(match[1:], ""))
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
