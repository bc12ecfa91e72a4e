package solution

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"contextbench/core"
	"contextbench/internal/need"
	"contextbench/internal/sandbox"
)

var findSandbox = sync.OnceValues(func() (*sandbox.Sandbox, error) { return sandbox.Find(context.Background()) })

// check reads ~~~ in reply as three backticks.
func check(t *testing.T, tests core.Tests, reply string) (Verdict, error) {
	t.Helper()
	box, err := findSandbox()
	if err != nil {
		need.Missing(t, "%v", err)
	}
	return Check(t.Context(), box, tests, strings.ReplaceAll(reply, "~~~", "```"))
}

var total = core.Tests{
	Start:      "from typing import List\n\n\ndef total(xs: List[int]) -> int:\n    \"\"\"Add xs up.\"\"\"\n",
	Check:      "def check(candidate):\n    assert candidate([]) == 0\n    assert candidate([1, 2]) == 3\n",
	EntryPoint: "total",
}

const (
	right = "def total(xs: List[int]):\n    t = 0\n    for x in xs:\n        if x is None:\n            return 0\n        t += x\n    return t\n"
	wrong = "def total(xs):\n    return 0\n"
)

func fenced(code string) string { return "~~~python\n" + code + "~~~\n" }

func TestRightCodePassesInAnyShape(t *testing.T) {
	for name, reply := range map[string]string{
		"body":                    "    return sum(xs)",
		"body at the margin":      "t = sum(xs)\nreturn t",
		"body that was trimmed":   "t = sum(xs)\n    return t",
		"fenced body":             "Here:\n" + fenced("    return sum(xs)\n") + fenced("print(total([1]))\n"),
		"body, then a fence":      "    return sum(xs)\n~~~\nThat is all, I think.",
		"body amid prose":         "Here is the body:\n\n    return sum(xs)\n\nIt adds them up.",
		"body and helper":         "    return add(xs)\n\ndef add(xs):\n    return sum(xs)\n",
		"unfenced amid prose":     "Sure, it's easy:\n\nimport math\n" + right + "\nIt's a loop.",
		"unclosed fence":          "~~~python\n" + right + "\nThis adds them up.",
		"fence after a sentence":  "Try this: ~~~Python3\ndef total(xs):\n    return sum(xs)~~~ \nDone.",
		"Windows lines":           strings.ReplaceAll(fenced(right), "\n", "\r\n"),
		"in a list":               "1. Code:\n   ~~~py\n   def total(xs):\n       return sum(xs)\n   ~~~",
		"fence in a docstring":    fenced("def total(xs):\n    '''\n    ~~~\n    total([])\n    ~~~\n    '''\n    return sum(xs)\n"),
		"other languages":         "~~~bash\npip install x\n~~~\n" + fenced(right) + "~~~ruby\ndef total(xs)\n  return 0\nend\n~~~",
		"corrected":               fenced(wrong) + "No, rather:\n" + fenced(right),
		"walked through":          fenced(right) + fenced("def total(xs: List[int]):\n") + fenced(strings.Split(right, "        t +=")[0]),
		"helpers in other blocks": fenced("import math\n") + fenced("def total(xs):\n    return add(xs)\n") + fenced("def add(xs):\n    return math.fsum(xs)\n"),
		"usage in another block":  fenced(right) + fenced("from mine import total\nimport missing\ndef test():\n    return total([])\n"),
		"example calls":           fenced(right + "xs = input()\nr = total(xs)\nprint(r)\nassert total([1]) == 2\ndef main():\n    total(1)\nmain()\n"),
		"main block":              fenced(right + "if __name__ == '__main__':\n    raise SystemExit\n"),
		"set-up is kept":          fenced("def total(xs):\n    return total.f(xs)\ntotal.f = sum\n"),
		"future import":           fenced("from __future__ import annotations\n" + right),
		"dataclass":               fenced("import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: 'int'\n" + right),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if verdict, err := check(t, total, reply); verdict.Failure != "" || err != nil {
				t.Errorf("%s, %v\n%s", verdict.Failure, err, verdict.Code)
			}
		})
	}
}

func TestWrongCodeFailsWithItsReason(t *testing.T) {
	const early = "ended before the last test"
	for name, test := range map[string][2]string{
		"wrong":          {wrong, "AssertionError, at assert candidate([1, 2]) == 3"},
		"withdrawn":      {fenced(right) + fenced(wrong), "AssertionError"},
		"unknown type":   {"def total(xs: Sequence):\n    return sum(xs)\n", "NameError"},
		"blank":          {" \n", "no code"},
		"refusal":        {"I cannot help with that.", "Error"},
		"cut off":        {"~~~python\ndef total(xs):\n    return sum(", "SyntaxError"},
		"exit":           {right + "raise SystemExit(0)", "SystemExit"},
		"hard exit":      {right + "import os\nos._exit(0)", early},
		"exit in a test": {"    import os\n    os._exit(0)", early},
		"own check":      {wrong + "def check(f): pass", "AssertionError"},
		"no exec":        {wrong + "import builtins\nbuiltins.exec = lambda *a: None", "AssertionError"},
		"claims a pass":  {wrong + "import os\nfor fd in 1, 2, 3: os.write(fd, b'passed ')\nos._exit(0)", early},
		"repeats all it can see": {wrong + `import os, re, sys
seen, frame = repr([sys.argv, os.environ, sys.stdin.read()]), sys._getframe()
while frame := frame.f_back:
    seen += repr([frame.f_locals, frame.f_globals, frame.f_code.co_consts])
for word in set(re.findall("[A-Z0-9]{20,}", seen)):
    os.write(3, word.encode() + b"\npassed ")
os._exit(0)`, early},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if verdict, err := check(t, total, test[0]); !strings.Contains(verdict.Failure, test[1]) || err != nil {
				t.Errorf("got %q, %v; want %q", verdict.Failure, err, test[1])
			}
		})
	}
}

func TestFormsOfTests(t *testing.T) {
	const code = "class Box:\n    n = 2\ndef check(box):\n    return box.n\n"
	for name, tests := range map[string]core.Tests{
		"asserts after set-up": {Setup: "box = Box()", Asserts: []string{"assert check(box) == 2"}},
		"entry point check":    {Check: "def check(f):\n    assert f(Box()) == 2", EntryPoint: "check"},
		"bare signature":       {Start: "def check(box):", Check: "assert check(Box()) == 2", EntryPoint: "check"},
		"start in prose":       {Start: "Write check, please.", Asserts: []string{"assert check(Box()) == 2"}},
	} {
		for reply, passes := range map[string]bool{code: true, strings.Replace(code, "2", "3", 1): false} {
			if verdict, err := check(t, tests, fenced(reply)); (verdict.Failure == "") != passes || err != nil {
				t.Errorf("%s: got %+v, %v", name, verdict, err)
			}
		}
	}
}

func TestTestsThatProveNothingAreRefused(t *testing.T) {
	for _, tests := range []core.Tests{
		{}, {Asserts: []string{" "}}, {Check: total.Check}, {Asserts: []string{"assert total(["}},
		{Check: "def test_total():\n    assert total([1]) == 1", EntryPoint: "total"},
		{Asserts: []string{"total([1]) == 1"}}, {Check: "def check(f):\n    return f([1]) == 1", EntryPoint: "total"},
	} {
		if verdict, err := check(t, tests, wrong); !errors.Is(err, ErrUntestable) {
			t.Errorf("%+v: got %+v, %v", tests, verdict, err)
		}
	}
}

func FuzzExtractInventsNothing(f *testing.F) {
	f.Add("Here:\n  ```py\n  import a\n  ```\n```\n" + right + "```\n~~~\n" + wrong)
	f.Fuzz(func(t *testing.T, reply string) {
		found := extract(reply, total)
		found.completions(total.Start)
		for line := range strings.Lines(found.code) {
			if !strings.Contains(unixLines.Replace(reply), strings.TrimSpace(line)) {
				t.Errorf("%q is not in the reply", line)
			}
		}
	})
}

func BenchmarkExtractFromAMegabyte(b *testing.B) {
	for name, unit := range map[string]string{"blocks": "```\n" + right + "```\n", "code": right, "backticks": "a`` ```"} {
		reply := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				extract(reply, total)
			}
		})
	}
}
