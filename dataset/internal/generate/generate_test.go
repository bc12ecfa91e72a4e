package generate

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"contextbench/core"
	"contextbench/internal/need"
	"contextbench/internal/text"
	"contextbench/internal/tokens"
)

var sets = []Set{Needle, JSONRecords, Logs, Code, AgentTrace}

// material is the context, or the tool results of a conversation.
func material(e core.Example) string {
	all := e.Context
	for _, m := range e.Messages {
		if m.Role == "tool" {
			all += m.Text() + "\n"
		}
	}
	return all
}

// solvers pair each form of question with a pattern that finds its answer.
var solvers = map[*regexp.Regexp]string{
	regexp.MustCompile(`the (\w+ \w+ for the \w+ \w+)\?`): `The %s is (\d+)\.`,
	regexp.MustCompile(`value of order (\w+)`):            `"%s".*"tracking": "(\w+)"`,
	regexp.MustCompile(`did request (\w+) fail`):          `%s failed with error code (\d+)`,
	regexp.MustCompile(`was request (\w+) assigned`):      `%s was assigned ticket (\d+)`,
	regexp.MustCompile(`limit of the function (\w+)`):     `def %s\(.* = (\d+)\)`,
	regexp.MustCompile(`does the function (\w+) raise`):   `(?s)def %s\(.*?ServiceError\((\d+)`,
}

// solve answers from the prompt alone, with every answer that fits.
func solve(t *testing.T, e core.Example) (answers []string) {
	for question, pattern := range solvers {
		if key := question.FindStringSubmatch(e.Question); key != nil {
			for _, match := range regexp.MustCompile(fmt.Sprintf(pattern, key[1])).FindAllStringSubmatch(material(e), -1) {
				answers = append(answers, match[1])
			}
			return answers
		}
	}
	var orders []struct{ Status string }
	if err := json.Unmarshal([]byte(e.Context), &orders); err != nil {
		t.Fatal(err)
	}
	orders = slices.DeleteFunc(orders, func(o struct{ Status string }) bool { return !strings.Contains(e.Question, o.Status) })
	return []string{strconv.Itoa(len(orders))}
}

func TestOneAnswerInTheContext(t *testing.T) {
	for _, set := range sets {
		for size, count := range map[int]int{MinSize: 40, 4000: 16, 32_000: 4} {
			for i := range count {
				e := set.Example(size, 7, i)
				all, answer := material(e), e.Answers[0]
				name := fmt.Sprintf("%s:%d, example %s", set.name, size, e.ID)
				if got := solve(t, e); !slices.Equal(got, e.Answers) {
					t.Errorf("%s: the context gives %v, the reference %v", name, got, e.Answers)
				}
				if text.Contains(e.Question, answer) {
					t.Errorf("%s: the question gives the answer away", name)
				}
				counted := strings.HasPrefix(e.Question, "How many")
				if text.Contains(all, answer) == counted || (e.Depth == nil) != counted {
					t.Fatalf("%s: an answer must be in the context, with a depth, unless it is counted", name)
				}
				if size == MinSize {
					continue
				}
				if got := core.CountPrompt("gpt-4o", core.Request{Context: e.Context, History: e.Messages}.Messages(), e.Tools); got < size*9/10 || got > size*11/10 {
					t.Errorf("%s: %d tokens", name, got)
				}
				if !counted {
					before := all[:regexp.MustCompile(`\b` + answer + `\b`).FindStringIndex(all)[0]]
					depth := float64(tokens.O200K().Count(before)) / float64(tokens.O200K().Count(all))
					if math.Abs(depth-*e.Depth) > 0.03 {
						t.Errorf("%s: the answer is at %.3f, and Depth says %.3f", name, depth, *e.Depth)
					}
				}
			}
		}
	}
}

func TestSeeded(t *testing.T) {
	for _, set := range sets {
		first := set.Example(1000, 1, 5)
		if !cmp.Equal(first, set.Example(1000, 1, 5)) || material(first) == material(set.Example(1000, 2, 5)) {
			t.Errorf("%s: the text must follow from the seed", set.name)
		}
	}
}

func TestDepthsAreEvenInAnyPrefix(t *testing.T) {
	var fifths [5]int
	for i := range 100 {
		fifths[int(*Needle.Example(2000, 0, i).Depth*5)]++
		if slices.Max(fifths[:])-slices.Min(fifths[:]) > 4 {
			t.Fatalf("after %d examples the fifths hold %v", i+1, fifths)
		}
	}
}

func TestTextIsVaried(t *testing.T) {
	for _, set := range sets {
		var zipped bytes.Buffer
		all := material(set.Example(32_000, 0, 0))
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write([]byte(all))
		w.Close()
		share := float64(zipped.Len()) / float64(len(all))
		if t.Logf("%s: gzip leaves %.0f%%", set.name, 100*share); share < 0.18 {
			t.Errorf("%s compresses too well", set.name)
		}
	}
}

func TestTraceIsWellFormed(t *testing.T) {
	for i := range 8 {
		e := AgentTrace.Example(8000, 0, i)
		if !json.Valid(e.Tools) || !e.Replay {
			t.Fatalf("tools %s, replay %v", e.Tools, e.Replay)
		}
		steps := e.Messages[2 : len(e.Messages)-1]
		for step := range slices.Chunk(steps, 2) {
			call := step[0].ToolCalls()[0]
			if step[1].Parts[0].ID() != call.ID || !json.Valid([]byte(call.Function.Arguments)) ||
				!bytes.Contains(e.Tools, []byte(call.Function.Name)) {
				t.Errorf("bad call %+v", call)
			}
		}
		if text.Contains(steps[len(steps)-1].Text(), e.Answers[0]) {
			t.Error("the answer is in the newest result")
		}
	}
}

func TestCodeIsPython(t *testing.T) {
	check := exec.Command(need.Program(t, "python3"), "-c", "import ast, sys; ast.parse(sys.stdin.read())")
	check.Stdin = strings.NewReader(Code.Example(32_000, 0, 0).Context)
	if output, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
