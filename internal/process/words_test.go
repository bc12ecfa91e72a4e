package process

import "testing"

func TestSetsAccess(t *testing.T) {
	for command, want := range map[string]bool{
		`python compress.py --rate 0.5 api_key.txt`:                           false,
		`HF_TOKEN=made-up python compress.py`:                                 false,
		`sh -c 'layer --base-url $OPENAI_BASE_URL --api-key=$OPENAI_API_KEY'`: false,
		`GEMINI_API_KEY=made-up layer`:                                        true,
		`MINE=sk-made-up layer`:                                               true,
		`env ANTHROPIC_BASE_URL=http://127.0.0.1:1 layer`:                     true,
		`sh -c 'cd here; layer --api-base http://127.0.0.1:1'`:                true,
	} {
		if SetsAccess(command) != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}

func TestSplitRefusesAShellsOperators(t *testing.T) {
	for command, refused := range map[string]bool{
		"grep x | head": true, "grep x| head": true, "a && b": true, "a; b": true, "a 2>/dev/null": true, "a >log": true, "a &": true,
		`sh -c "grep x | head"`: false, `cut -d "|" -f 1`: false, "a --url http://127.0.0.1/?b=1&c=2": false, "uv run --with a>=1 b": false,
	} {
		if _, _, err := Split(command); (err != nil) != refused {
			t.Errorf("%s: %v", command, err)
		}
	}
	if _, _, err := Split(Fill("grep {word} | head", "{word}", "two words")); err == nil {
		t.Error("a value has hidden the pipe")
	}
	if _, words, err := Split(Fill("cut -d {mark}", "{mark}", "|")); err != nil || words[2] != "|" {
		t.Errorf("a value was taken for a pipe: %q, %v", words, err)
	}
}
