package mockprovider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// foreignFields lists, for each protocol, the parameters that belong only to the others.
var foreignFields = map[string][]string{
	Chat: strings.Fields(`system input instructions max_output_tokens stop_sequences output_config context_management
		include text previous_response_id truncation`),
	Messages: strings.Fields(`input instructions max_output_tokens max_completion_tokens stream_options stop n seed user
		response_format reasoning reasoning_effort parallel_tool_calls frequency_penalty presence_penalty store include text
		previous_response_id prompt_cache_key prompt_cache_options`),
	Responses: strings.Fields(`messages system max_tokens max_completion_tokens stop stop_sequences n seed response_format
		reasoning_effort thinking output_config cache_control`),
}

// decode reads a body into each of targets, and refuses the fields of other protocols.
func decode(protocol, body string, targets ...any) error {
	var fields map[string]json.RawMessage
	for _, target := range append(targets, &fields) {
		if err := json.Unmarshal([]byte(body), target); err != nil {
			return fmt.Errorf("invalid body: %w", err)
		}
	}
	for _, name := range foreignFields[protocol] {
		if fields[name] != nil {
			return fmt.Errorf("%s: unknown parameter", name)
		}
	}
	return nil
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)

// check applies the rules that do not depend on how a protocol spells things. It also places a top-level mark.
func (r *request) check() error {
	switch {
	case r.Model == "":
		return errors.New("model: field required")
	case len(r.Turns) == 0:
		return errors.New("at least one message is required")
	case r.limit != nil && *r.limit < 0:
		return errors.New("the limit of output tokens must not be negative")
	}
	for _, tool := range r.Tools {
		if !toolName.MatchString(tool.Name) {
			return fmt.Errorf("tools: the name %q does not match %s", tool.Name, toolName)
		}
	}
	return cmp.Or(r.checkPairs(), r.checkMarks())
}

// checkPairs wants one result for each call: in the very next turn or, on Responses, in any later one.
func (r *request) checkPairs() error {
	var open []string
	for _, turn := range r.Turns {
		for _, result := range turn.Results {
			i := slices.Index(open, result.ID)
			if i < 0 {
				return fmt.Errorf("the tool result for %q does not follow a call with that id", result.ID)
			}
			open = slices.Delete(open, i, i+1)
		}
		if len(open) > 0 && r.Protocol != Responses {
			break
		}
		for _, call := range turn.Calls {
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the tool call %q is not followed by its result", open[0])
	}
	return nil
}

func (r *request) checkMarks() error {
	var lifetimes []time.Duration
	var eligible *block
	for i, b := range r.blocks {
		if b.mark != nil {
			lifetimes = append(lifetimes, b.mark.lifetime())
		}
		if b.kind != thinkingBlock && !b.empty() {
			eligible = &r.blocks[i]
		}
	}
	if r.Mark != nil && eligible != nil {
		if eligible.mark != nil && eligible.mark.lifetime() != r.Mark.lifetime() {
			return errors.New("cache_control: the last block is marked with another ttl")
		}
		eligible.mark, lifetimes = r.Mark, append(lifetimes, r.Mark.lifetime())
	}
	if len(lifetimes) > 4 {
		return fmt.Errorf("a maximum of 4 blocks with cache_control may be provided; found %d", len(lifetimes))
	}
	if !slices.IsSortedFunc(lifetimes, func(a, b time.Duration) int { return cmp.Compare(b, a) }) {
		return errors.New("cache_control: a ttl of 1h must not come after one of 5m")
	}
	return nil
}
