package spec

import (
	"strings"
	"testing"

	"contextbench/core"
)

func TestAPriceThatNoCallUsesIsNamed(t *testing.T) {
	result := &core.Result{Rows: make([]core.Row, 1)}
	result.Rows[0].Metadata.Charges = []core.Charge{{Model: "alias", Served: "own-9"}}
	p := pricing{price: []string{"", "1,2", "ALIAS=1,2", "own-9=1,2", "own9=1,2"}}
	if got := p.PriceWarnings(result); len(got) != 1 || !strings.Contains(got[0], "own9=1,2 has no effect") || !strings.HasSuffix(got[0], "alias, own-9") {
		t.Errorf("got %q", got)
	}
}
