package wire

import (
	"strings"
	"testing"
)

func TestASignatureThatIsSentTwiceIsKeptOnce(t *testing.T) {
	response, err := ParseResponse([]byte(`data: {"type":"message_start","message":{"content":[]}}

data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"hm","signature":"sig"}}

data: {"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}

data: {"type":"message_stop"}

`))
	if err != nil || !strings.Contains(string(response.Messages[0].AppendJSON(nil)), `"signature":"sig"`) {
		t.Errorf("got %+v, %v", response, err)
	}
}
