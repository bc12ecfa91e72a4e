package records

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestLiteral(t *testing.T) {
	for text, want := range map[string]string{
		` [1.0, "a"] `: `[1.0, "a"]`,
		`['it\'s', "it's", 'a "b"', '\xa0\u200b\U0001f600\t\\', 'C:\data']`: `["it's","it's","a \"b\"","` + "\u00a0\u200b😀" + `\t\\","C:\\data"]`,
		`{'a': (None, True, False, nan, -1e-05), 'b': {},}`:                 `{"a":[null,true,false,null,-1e-05],"b":{}}`,
		"[array(['a',\n 'b'], dtype='<U1') np.str_('c') list([1])]":         `[["a","b"],"c",[1]]`,
		"[\"two\nlines\"]": `["two\nlines"]`,
	} {
		if got, err := Literal(text); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{``, `['a'`, `['a\`, `[a]`, `[2024-01-02]`, `{'a'}`, `{1: 2}`, `['a'] b`, `[f('a')]`, strings.Repeat("[", 1e4)} {
		if got, err := Literal(text); err == nil {
			t.Errorf("%.20s: got %s", text, got)
		}
	}
}

func FuzzLiteral(f *testing.F) {
	f.Add(`[{'a': array(['\xe9' "b"], dtype=object)}, (None,)]`)
	f.Fuzz(func(t *testing.T, text string) {
		if value, err := Literal(text); err == nil && !json.Valid(value) {
			t.Errorf("%q is not JSON", value)
		}
	})
}
