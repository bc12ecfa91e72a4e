package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTaskFiles(t *testing.T) {
	const task = `{"id": 7, "Question": "Fix it.", "repo": "shop ", "check": "make test", "test_files": ["a"], "solution": null}`
	for name, content := range map[string]string{
		"plain.jsonl":   task + "\n",
		"windows.jsonl": "\ufeff" + task + "\r\n\r\n",
		"array.json":    "[" + task + "]",
		"sheet.csv":     "id,question,repo,check,test_files,solution\n7,Fix it.,shop,make test,\"[\"\"a\"\"]\",\n",
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		tasks, err := OpenTasks(t.Context(), path, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for e := range tasks.Examples {
			got += fmt.Sprint(e.ID, " ", e.Question, " ", string(e.Detail))
		}
		if want := `7 Fix it. {"check":"make test","repo":"shop","solution":"","test_files":["a"]}`; got != want {
			t.Errorf("%s: got %s", name, got)
		}
		if _, err := OpenTasks(t.Context(), path, Options{Limit: -1}); err == nil || !strings.Contains(err.Error(), "negative") {
			t.Errorf("%s with a limit of -1: %v", name, err)
		}
		questions, err := Open(t.Context(), path, Options{})
		if err == nil {
			for _, err = range questions.Examples {
			}
			questions.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "--agent") {
			t.Errorf("%s was read as questions: %v", name, err)
		}
	}
}
