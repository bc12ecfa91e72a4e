package spec

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"contextbench/core"
	"contextbench/evaluator"
)

// read returns the spec that arguments and a config file describe.
func read(t *testing.T, config string, arguments ...string) (*Spec, *pflag.FlagSet, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bench.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	s := &Spec{}
	flags := Flags(s.Groups()...)
	if err := flags.Parse(append(arguments, "--config", path)); err != nil {
		t.Fatal(err)
	}
	return s, flags, s.ReadConfig(flags)
}

func TestEveryFlagIsAKeyAndAKeyword(t *testing.T) {
	source, err := os.ReadFile("../../python/context_bench/_evaluate.py")
	if err != nil {
		t.Fatal(err)
	}
	signature := regexp.MustCompile(`(?s)\ndef evaluate\(.*?\n\)`).Find(source)
	keywords := map[string]bool{}
	for _, match := range regexp.MustCompile(`\n    (\w+):`).FindAllSubmatch(signature, -1) {
		keywords[string(match[1])] = true
	}
	Flags(new(Spec).Groups()...).VisitAll(func(flag *pflag.Flag) {
		name := strings.ReplaceAll(flag.Name, "-", "_")
		if !keywords[name] {
			t.Errorf("--%s is no keyword: add %s to evaluate in python/context_bench/_evaluate.py", flag.Name, name)
		}
		delete(keywords, name)
		if _, flags, err := read(t, name+":"); name != "config" && (err != nil || !flags.Changed(flag.Name)) {
			t.Errorf("--%s is no key of a config file: %v", flag.Name, err)
		}
		if strings.HasSuffix(flag.Usage, "repeatable") && flag.Value.Type() != listType {
			t.Errorf("--%s takes no list: define it with repeated", flag.Name)
		}
	})
	for name := range keywords {
		if !regexp.MustCompile(`_NOT_FLAGS = {[^}]*"` + name + `"`).Match(source) {
			t.Errorf("the keyword %s is no flag", name)
		}
	}
}

func TestIgnoredArgumentsReachAgreement(t *testing.T) {
	s, _, err := read(t, "ignore_arg: [timeout, note]", "--baseline", "b")
	if err != nil {
		t.Fatal(err)
	}
	run, err := s.newRun(nil)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(run.Evaluators, func(e core.Evaluator) bool {
		agreement, ok := e.(evaluator.Agreement)
		return ok && slices.Equal(agreement.IgnoreArgs, []string{"timeout", "note"})
	}) {
		t.Errorf("got %+v", run.Evaluators)
	}
}
