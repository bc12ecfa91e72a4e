package dataset

import (
	"encoding/json"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/internal/bfcl"
)

// A function is declared as in BFCL, with either its type names or those of JSON Schema.
type function struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Parameters  struct {
		Type       string                     `json:"type"`
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required,omitempty"`
	} `json:"parameters"`
}

// An expectedCall maps one function's name to its parameters, and those to their accepted values.
// Among these, "" means that the parameter may be left out.
type expectedCall map[string]map[string][]json.RawMessage

var omitted = json.RawMessage(`""`)

func mayOmit(accepted []json.RawMessage) bool {
	return slices.ContainsFunc(accepted, func(value json.RawMessage) bool { return slices.Equal(value, omitted) })
}

// calledTools returns the names under which the expected functions are offered. passable is false if the calls
// disagree with the functions, so that no reply could match them.
func calledTools(functions []function, calls []expectedCall) (names []string, passable bool) {
	passable = len(calls) > 0
	for _, call := range calls {
		for name, parameters := range call {
			i := slices.IndexFunc(functions, func(f function) bool { return f.Name == name || len(functions) == 1 })
			if i < 0 {
				return nil, false
			}
			names = append(names, bfcl.ToolName(functions[i].Name))
			schema := functions[i].Parameters
			for parameter, accepted := range parameters {
				passable = passable && len(accepted) > 0 && (schema.Properties[parameter] != nil || mayOmit(accepted))
			}
			for _, parameter := range schema.Required {
				passable = passable && parameters[parameter] != nil && schema.Properties[parameter] != nil
			}
		}
	}
	return distinct(names...), passable
}

// The Berkeley Function Calling Leaderboard, version 3: Patil et al., 2025.
var berkeleyFunctionCalls = Benchmark{
	Name: "bfcl", Task: "call the right tool", MainScore: "ast_match", Size: "1,311", Licence: "Apache-2.0",
	Configs: strings.Fields(`live live_simple live_multiple live_parallel live_parallel_multiple simple multiple parallel
		parallel_multiple`),
	Default: "live",
	Note: "The default is live_simple and live_multiple. The question is sent with real tools, and the calls are " +
		"matched by the official rules. The few rows that no reply can pass have no score; officially they count as " +
		"wrong. The score contains asks only whether the right function was named.",
	files: func(config string) (files []sourceFile) {
		repo := hub.Repo{Name: "gorilla-llm/Berkeley-Function-Calling-Leaderboard",
			Pin: "61fc0608cfd831fcfbbaa676ebdfef0ed963eeda"}
		subsets := []string{config}
		if config == "live" {
			subsets = []string{"live_simple", "live_multiple"}
		}
		for _, subset := range subsets {
			files = append(files, filesIn(repo, "BFCL_v3_"+subset+".json", "possible_answer/BFCL_v3_"+subset+".json")...)
		}
		return files
	},
	read: func(l *loader) {
		for pair := range slices.Chunk(l.files, 2) {
			readBFCL(l, pair[0], pair[1])
		}
	},
}

func readBFCL(l *loader, questions, answers sourceFile) {
	// A question's id and its answer's may differ after the first hyphen.
	key := func(id string) string { return strings.Split(id, "-")[0] }
	type answer struct {
		ID    string          `json:"id"`
		Calls json.RawMessage `json:"ground_truth"`
	}
	truths := map[string]json.RawMessage{}
	for _, a := range rows[answer](l, answers) {
		truths[key(a.ID)] = a.Calls
	}

	type row struct {
		ID        string           `json:"id"`
		Turns     [][]core.Message `json:"question"`
		Functions json.RawMessage  `json:"function"`
	}
	for _, r := range rows[row](l, questions) {
		var functions []function
		var calls []expectedCall
		tools, err := bfcl.Tools(r.Functions)
		switch truth := truths[key(r.ID)]; {
		case len(r.Turns) != 1:
			l.reject("question", "does not hold one turn")
		case err != nil || json.Unmarshal(r.Functions, &functions) != nil || len(functions) == 0:
			l.reject("function", "is not a list of functions")
		case json.Unmarshal(truth, &calls) != nil:
			l.reject("id", "has no ground_truth with a list of calls in %s", answers.Path)
		default:
			example := core.Example{ID: r.ID, Tools: tools, MainScores: []string{"ast_match"}}
			example.Messages, example.Question = splitQuestion(r.Turns[0])
			var passable bool
			if example.Answers, passable = calledTools(functions, calls); passable {
				example.Calls = &core.ExpectedCalls{Functions: r.Functions, GroundTruth: truth}
			}
			l.add(example)
		}
	}
}

// splitQuestion takes the last message off a conversation, if it is the user's.
func splitQuestion(messages []core.Message) (before []core.Message, question string) {
	if last := len(messages) - 1; messages[last].Role == "user" {
		return messages[:last], messages[last].Text()
	}
	return messages, ""
}
