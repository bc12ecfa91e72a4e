//go:build unix

package process

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestFilesAreThoseThatWordsName(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	want := []string{"prog", "a.env", "b c.py", "d.yaml", "e.sh"}
	for _, name := range append(want[1:], filepath.Join(os.Getenv("PATH"), "prog")) {
		write(t, name, name)
	}
	var got []string
	for _, f := range Files(`A=a.env prog 'b c.py' --config=d.yaml d.yaml absent . /dev/stderr -c 'sh e.sh; true'`) {
		if f.Digest != "" {
			got = append(got, filepath.Base(f.Path))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyWhatIsMadeOrAddedToIsAnOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"log", "prompt", "script.py", "same"} {
		write(t, name, "one\n")
	}
	files := Files("absent new log prompt script.py same")
	for name, text := range map[string]string{"new": "", "log": "one\ntwo\n", "prompt": "another\n", "script.py": "one\ntwo\n"} {
		write(t, name, text)
	}
	var outputs []string
	for _, f := range files {
		if f.IsOutput() {
			outputs = append(outputs, filepath.Base(f.Path))
		}
	}
	if !slices.Equal(outputs, []string{"new", "log"}) {
		t.Errorf("the outputs are %q", outputs)
	}
}
