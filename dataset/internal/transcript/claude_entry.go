package transcript

import (
	"unsafe"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// A claudeEntry has the members of a line that are used. They point into the line.
type claudeEntry struct {
	Type              value `json:"type"`
	Subtype           value `json:"subtype"`
	UUID              value `json:"uuid"`
	ParentUUID        value `json:"parentUuid"`
	Timestamp         value `json:"timestamp"`
	SessionID         value `json:"sessionId"`
	AgentID           value `json:"agentId"`
	IsSidechain       value `json:"isSidechain"`
	Cwd               value `json:"cwd"`
	Message           value `json:"message"`
	RequestID         value `json:"requestId"`
	RequestRef        value `json:"requestRef"`
	IsAPIErrorMessage value `json:"isApiErrorMessage"`
	Attachment        value `json:"attachment"`
	CompactMetadata   value `json:"compactMetadata"`
	Data              value `json:"data"`
	ToolUseResult     value `json:"toolUseResult"`

	// These have the requests as they were sent.
	ID           value `json:"id"`
	Hash         value `json:"hash"`
	ShapeHash    value `json:"shapeHash"`
	Shape        value `json:"shape"`
	Params       value `json:"params"`
	Base         value `json:"base"`
	Keep         value `json:"keep"`
	Tail         value `json:"tail"`
	CacheControl value `json:"cacheControl"`

	// These have the agent's own account of its costs.
	ModelUsage value `json:"modelUsage"`
	StartTime  value `json:"startTime"`

	// The output of --output-format stream-json has other names.
	StreamSession value `json:"session_id"`
	StreamParent  value `json:"parent_tool_use_id"`
	StreamRequest value `json:"request_id"`
}

// A value is well-formed JSON, or is empty.
type value = json.RawMessage

// view parses a value without copying it. Strings that outlive the line must be cloned.
func view(v value) gjson.Result { return gjson.Parse(unsafe.String(unsafe.SliceData(v), len(v))) }

// hashOf stands for an id. It is 0 if there is none.
func hashOf(id gjson.Result) uint64 {
	if id.Str == "" {
		return 0
	}
	return xxh3.HashString(id.Str)
}
