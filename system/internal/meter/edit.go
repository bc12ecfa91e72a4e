package meter

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

func (x *forwarder) editBody(body []byte) []byte { return x.scrub(withID(body, x.callID)) }

func (x *forwarder) editLine(line []byte) []byte {
	x.begin.Do(func() { x.reach(responding) })
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	switch data = bytes.TrimSpace(data); {
	case x.hiding && len(data) == 0: // the blank line that ends a hidden event
		line, x.hiding = nil, false
	case !isData:
	case x.hideUsage && onlyUsage(data):
		line, x.hiding = nil, true
	case x.callID != "":
		line = slices.Concat([]byte("data: "), withID(data, x.callID), []byte("\n"))
	}
	return x.scrub(line)
}

func (x *forwarder) scrub(data []byte) []byte {
	if len(x.secrets) == 0 {
		return data
	}
	return []byte(x.secrets.Scrub(string(data)))
}

// askForUsage returns a request for a stream of completions with include_usage turned on, or nil if there is nothing to change.
func askForUsage(path string, body []byte) []byte {
	if !strings.HasSuffix(path, "/completions") || !setsTrue(body, "stream") || setsTrue(body, "include_usage") {
		return nil
	}
	var fields map[string]json.RawMessage
	if _, err := fastjson.Parse(body, &fields, fastjson.ZeroCopy); err != nil || string(fields["stream"]) != "true" {
		return nil
	}
	var options map[string]any
	if json.Unmarshal(fields["stream_options"], &options) != nil || options == nil {
		options = map[string]any{}
	}
	options["include_usage"] = true
	fields["stream_options"], _ = json.Marshal(options) // they have just been decoded
	edited, _ := fastjson.Append(make([]byte, 0, len(body)+64), fields, fastjson.SortMapKeys|fastjson.TrustRawMessage)
	return edited
}

// setsTrue reports whether JSON has a member of that name that is true, at any depth. It is much quicker than parsing.
func setsTrue(data []byte, name string) bool {
	for key := []byte(`"` + name + `"`); ; {
		var found bool
		if _, data, found = bytes.Cut(data, key); !found {
			return false
		}
		if bytes.HasPrefix(bytes.TrimLeft(data, ": \t\r\n"), []byte("true")) {
			return true
		}
	}
}

func onlyUsage(event []byte) bool {
	var chunk struct {
		Choices []struct{}
		Usage   *struct{}
	}
	return bytes.Contains(event, []byte(`_tokens"`)) && fastjson.Unmarshal(event, &chunk) == nil &&
		len(chunk.Choices) == 0 && chunk.Usage != nil
}

// withID returns a chat completion, or one of its events, with a new id. Gateways keep the id even if they drop headers.
func withID(data []byte, callID string) []byte {
	if callID == "" || !gjson.ValidBytes(data) || !gjson.GetBytes(data, "choices").Exists() {
		return data
	}
	changed, _ := sjson.SetBytes(data, "id", callID) // it is a valid object
	return changed
}
