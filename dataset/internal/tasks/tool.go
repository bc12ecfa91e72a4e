package tasks

import (
	"encoding/json"
	"slices"
	"strings"

	"contextbench/internal/tokens"
)

// A tool has one useful result, which it gives for the right arguments.
type tool struct {
	name, description string
	params            []param
	once              bool

	// The result is head, if there is one, and then records: the facts, spread among filler.
	head   string
	facts  []record
	filler record
	// list makes the result JSON. It names the member of head that holds the records, or is "[]" for a bare array.
	list string
}

// A param is a required argument, which is text.
type param struct{ name, description, right string }

// A record writes one entry of a result. It draws from the dataSource only what does not matter to the task.
type record func(*dataSource) string

// onceShare is the part of a task's tokens that is shown only once.
const onceShare = 0.1

const onceWarning = " Its output is shown only once: it cannot be fetched or searched again."

var search = tool{
	name:        "search_output",
	description: "Searches the full output of a tool that you have called, for when you can no longer see the part that you need.",
	params: []param{
		{name: "tool", description: "The tool's name."},
		{name: "words", description: "Entries that hold all of these words are returned."},
	},
}

// schemas lists the tools by name, which does not give away the order to call them in.
func schemas(tools []tool) json.RawMessage {
	type object = map[string]any
	var all []object
	for _, t := range slices.SortedFunc(slices.Values(append(slices.Clip(tools), search)), byName) {
		properties, required := object{}, []string{}
		for _, p := range t.params {
			properties[p.name], required = object{"type": "string", "description": p.description}, append(required, p.name)
		}
		if t.once {
			t.description += onceWarning
		}
		all = append(all, object{"type": "function", "function": object{
			"name": t.name, "description": t.description,
			"parameters": object{"type": "object", "properties": properties, "required": required},
		}})
	}
	encoded, _ := json.Marshal(all) // strings cannot fail
	return encoded
}

func byName(a, b tool) int { return strings.Compare(a.name, b.name) }

// records returns about size tokens of records. Each fact lies at the same depth whatever the size.
func (t tool) records(d *dataSource, size int) (records []string) {
	depths := make([]float64, len(t.facts))
	for i := range depths {
		depths[i] = d.Float64()
	}
	slices.Sort(depths)
	facts, encoding := slices.Clone(t.facts), tokens.O200K()
	d.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
	for total, last := encoding.Count(t.head), 0; len(facts) > 0 || total+last/2 < size; total += last {
		next := t.filler
		if len(facts) > 0 && (float64(total) >= depths[0]*float64(size) || total+last*len(facts) >= size) {
			next, facts, depths = facts[0], facts[1:], depths[1:]
		}
		records = append(records, next(d))
		last = encoding.Count(records[len(records)-1] + "\n")
	}
	return records
}

// show lays records out as the tool's result.
func (t tool) show(records []string) string {
	if t.list == "" {
		return strings.TrimSpace(t.head + "\n" + strings.Join(records, "\n"))
	}
	list := "[\n" + strings.Join(records, ",\n") + "\n]"
	if t.head == "" {
		return list
	}
	return strings.TrimSuffix(t.head, "}") + `, "` + t.list + `": ` + list + "}"
}
