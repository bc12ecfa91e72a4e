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
