package plan

import (
	"strings"
	"testing"

	"contextbench/core"
)

type anyDriver struct{ core.Driver }

func TestAnAgentsToolsAreCheckedAfterTheRun(t *testing.T) {
	rows := []core.Row{{Metadata: core.Metadata{Content: map[string]core.ContentTokens{"tool_result:Bash": {}, "user": {}}}}}
	for tool, want := range map[string]string{"bash": "", "Shell": "The tools in the data are: Bash."} {
		p := &Plan{Run: core.Run{Datasets: []core.Dataset{{Driver: anyDriver{}}}}}
		p.Config.Systems = []core.Profile{{Name: "cap", Kind: core.KindReducer, Settings: map[string]string{"tool": tool}}}
		note := strings.Join(p.ToolNotes(rows), "")
		if err := p.checkTools(); err != nil || (note == "") != (want == "") || !strings.HasSuffix(note, want) {
			t.Errorf("%s: the error is %v, and the note %q", tool, err, note)
		}
	}
}
