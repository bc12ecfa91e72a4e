package meter

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"contextbench/internal/wire"

	fastjson "github.com/segmentio/encoding/json"
)

// relayStream passes on each line as it comes.
func (x *transit) relayStream(body io.Reader, stop func()) error {
	x.writeHeader()
	lines := bufio.NewReader(wire.Limit(body, wire.MaxStream))
	hidden, ended := false, false
	for {
		line, err := lines.ReadBytes('\n')
		x.received = append(x.received, line...)
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		switch data = bytes.TrimSpace(data); {
		case hidden && len(data) == 0: // the blank line that ends a hidden event
			line, hidden = nil, false
		case !isData:
		case string(data) == "[DONE]" && !ended:
			ended = true
			defer time.AfterFunc(50*time.Millisecond, stop).Stop() // a server may leave the body open
		case x.hideUsage && onlyUsage(data):
			line, hidden = nil, true
		case x.stamp != "":
			line = slices.Concat([]byte("data: "), withStamp(data, x.stamp), []byte("\n"))
		}
		_, _ = io.WriteString(x.w, x.route.upstream.Secrets.Scrub(string(line)))
		if lines.Buffered() == 0 {
			x.flush()
		}
		switch {
		case errors.Is(err, io.EOF), err != nil && ended:
			return nil
		case err != nil:
			return err
		}
	}
}

// askForUsage returns a streaming chat request with include_usage turned on, or nil if there is nothing to change.
func askForUsage(path string, body []byte) []byte {
	if path != "/chat/completions" || !setsTrue(body, "stream") || setsTrue(body, "include_usage") {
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
	asking, _ := fastjson.Append(make([]byte, 0, len(body)+64), fields, fastjson.SortMapKeys|fastjson.TrustRawMessage)
	return asking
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

// withStamp returns a response or event with stamp as its id, which gateways keep even where they drop headers.
func withStamp(data []byte, stamp string) []byte {
	var fields map[string]json.RawMessage
	switch {
	case stamp == "" || fastjson.Unmarshal(data, &fields) != nil:
		return data
	case string(fields["type"]) == `"message_start"` && fields["message"] != nil:
		fields["message"] = withStamp(fields["message"], stamp)
	case fields["id"] != nil || fields["choices"] != nil:
		fields["id"] = json.RawMessage(strconv.Quote(stamp))
	default:
		return data
	}
	stamped, _ := fastjson.Append(nil, fields, fastjson.SortMapKeys) // they have just been decoded
	return stamped
}
