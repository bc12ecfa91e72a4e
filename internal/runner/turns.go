package runner

import (
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/prompt"
)

// turnsOf has a turn for each of the [sums] of p, but for tools if there are none. It copies no text.
func turnsOf(p prompt.Prompt) (turns []core.Turn) {
	if schemas := p.Schemas(); schemas != "" {
		turns = append(turns, core.Turn{Kind: "tools", Text: schemas})
	}
	tools := map[string]string{}
	for i, part := range p.Parts() {
		turn := core.Turn{Role: p.Messages[i].Role, Text: part.Text()}
		switch part.Kind() {
		case prompt.Text:
			if turn.Text == "" {
				continue
			}
		case prompt.Call:
			turn.Kind, turn.Tool, turn.ID, tools[part.ID()] = "call", part.Name(), part.ID(), part.Name()
		case prompt.Result:
			turn.Kind, turn.Tool, turn.ID = "result", tools[part.ID()], part.ID()
		case prompt.Reasoning:
			turn.Kind = "reasoning"
		case prompt.Opaque:
			if turn.Kind = "block"; len(part.Blobs()) > 0 {
				turn.Kind = part.Blobs()[0].Type
			}
		}
		turns = append(turns, turn)
	}
	return turns
}

// referBack replaces each forwarded turn that was sent so with its number. Of equal turns it takes the next in order.
func referBack(sent, forwarded []core.Turn) {
	unused, last := map[core.Turn][]int{}, 0
	for i, turn := range sent {
		unused[turn] = append(unused[turn], i+1)
	}
	for i, turn := range forwarded {
		if numbers := unused[turn]; len(numbers) > 0 {
			at, _ := slices.BinarySearch(numbers, last)
			at = min(at, len(numbers)-1)
			last = numbers[at]
			forwarded[i], unused[turn] = core.Turn{Same: last}, slices.Delete(numbers, at, at+1)
		}
	}
}

// size is about the bytes of turns in a saved run.
func size(turns []core.Turn) (bytes int) {
	for _, t := range turns {
		bytes += len(`{"same":100},`) + len(t.Role) + len(t.Kind) + len(t.Tool) + len(t.ID) + len(t.Text)
	}
	return bytes
}

// detach copies the texts of turns, so that they do not keep a whole request in memory.
func detach(turns []core.Turn) {
	for i := range turns {
		t := &turns[i]
		for _, text := range []*string{&t.Role, &t.Kind, &t.Tool, &t.ID, &t.Text} {
			*text = strings.Clone(*text)
		}
	}
}
