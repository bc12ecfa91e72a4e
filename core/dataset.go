package core

import (
	"context"
	"encoding/json"
	"iter"
)

// A Dataset is a named stream of examples.
type Dataset struct {
	Name string
	// Source says where the examples came from, precisely enough to fetch them again. It holds no secret.
	Source string
	// Examples may be ranged over several times and must give the same examples each time: [Evaluate] checks all of them before
	// its first request. An error ends the stream.
	Examples iter.Seq2[Example, error]
	// Size, if set, counts the examples of which Examples is a sample. It is called after they have been read.
	Size func() int
	// Evaluators are the benchmark's own scorers. Where a run's evaluator makes a score of the same name, these win.
	Evaluators []Evaluator
	// Start, if set, makes each example a closed loop. It is called afresh for each example and system.
	Start func(ctx context.Context, example Example) (Episode, error)
	// Driver, if set, has an outside agent work on each example. Start is then not used.
	Driver Driver
	// Notes are sentences that a reader of the figures needs, such as what a log held that cannot be replayed.
	Notes []string
	// Sensitive is set for logs, which may hold source code and secrets. Files with their text are kept private.
	Sensitive bool
	// Close releases what Examples reads from. It may be nil. Whoever opened the dataset calls it.
	Close func() error
}

// An Episode is one system's way through one example: it turns each reply into the next messages.
type Episode interface {
	// Next returns what is said to the model after reply, such as its calls' results from [prompt.NewResult].
	// No messages end the episode, and that reply is scored. An error fails the example, unless it is [ErrFatal].
	Next(ctx context.Context, reply Reply) ([]Message, error)
	// Close is called once, however the episode ends.
	Close() error
}

// NewDataset makes a dataset of examples held in memory.
func NewDataset(name string, examples ...Example) Dataset {
	return Dataset{Name: name, Size: func() int { return len(examples) }, Examples: func(yield func(Example, error) bool) {
		for _, example := range examples {
			if !yield(example, nil) {
				return
			}
		}
	}}
}

// An Example is one task: a prompt, which systems see, and references, which only evaluators see.
type Example struct {
	// ID is unique within Dataset. Left empty, it becomes the example's position, counted from 1.
	ID string `json:"id"`
	// Dataset is the example's row in the breakdown. Left empty, it becomes the name of its [Dataset].
	Dataset string `json:"dataset,omitempty"`
	// Group is shared by examples on the same document, whose scores are not independent. It may span datasets.
	Group string `json:"group,omitempty"`
	// Category is the type of question, by which the dataset's scores are broken down.
	Category string `json:"category,omitempty"`

	// Context is the material that a system may compress. Question holds the instruction and any choices.
	Context  string `json:"context,omitempty"`
	Question string `json:"question,omitempty"`
	// Passages is Context as the list that it was given as, or nil. Context is then their [JoinPassages].
	Passages []string `json:"passages,omitempty"`
	// NeedsContext is set in a file of questions alone, where each system finds its own context.
	NeedsContext bool `json:"needs_context,omitempty"`
	// Messages is a conversation that comes before Question, or the whole prompt where there is no Question.
	Messages []Message `json:"messages,omitempty"`
	// Tools is a JSON array of tool schemas in OpenAI's form.
	Tools json.RawMessage `json:"tools,omitempty"`
	// Turns are user turns that follow Question. Each is sent after the system's own reply to the one before.
	Turns []string `json:"turns,omitempty"`
	// Replay first sends each prefix of Messages that ends before an assistant turn. With a reference, only the last
	// reply is scored. With none, each prefix becomes a Step.
	Replay bool `json:"replay,omitempty"`
	// Envelope is set if Messages and Tools are those of a logged request, in its own protocol.
	Envelope *Envelope `json:"envelope,omitempty"`
	// Step numbers the requests of a logged conversation from 1, and is otherwise 0. The steps of a conversation come
	// one after another, in rising order and with one Group. Each system is asked them in that order.
	Step int `json:"step,omitempty"`
	// Sessions is the history in Messages as a memory layer is given it, and Query is the bare question that the layer
	// searches for. Left empty, they follow from Context, Messages and Question.
	Sessions []Session `json:"sessions,omitempty"`
	Query    string    `json:"query,omitempty"`
	// Logged is what a log knows of how the request went. Systems never see it.
	Logged *Logged `json:"logged,omitempty"`

	// Answers are the accepted answers. The best match counts.
	Answers []string `json:"answers,omitempty"`
	// Choices are lettered from A, and CorrectLetter names the right one.
	Choices       []string `json:"choices,omitempty"`
	CorrectLetter string   `json:"correct_letter,omitempty"`
	// Tests check a reply that is a Python program.
	Tests *Tests `json:"tests,omitempty"`
	// Instructions are IFEval's checkable constraints.
	Instructions []Instruction `json:"instructions,omitempty"`
	// Calls are the tool calls that a reply should make.
	Calls *ExpectedCalls `json:"calls,omitempty"`
	// Detail is JSON for the dataset's own evaluators, such as DROP's spans.
	Detail json.RawMessage `json:"detail,omitempty"`

	// MainScores names the example's main score: the first that the run's evaluators can give. Left empty, it follows
	// from the references: pass_at_1 for Tests, mc_accuracy for Choices, f1 for Answers, and so on.
	MainScores []string `json:"main_scores,omitempty"`
	// Depth is where the answer lies in the context, from 0 (start) to 1 (end), if the dataset knows.
	Depth *float64 `json:"depth,omitempty"`
	// Gated keeps the example's text out of results, for datasets whose terms forbid publishing it.
	Gated bool `json:"gated,omitempty"`
}

// Tests hold either HumanEval's form (Start, Check and EntryPoint) or MBPP's (Asserts).
type Tests struct {
	// Start is the beginning of the program, which the reply completes or repeats.
	Start string `json:"start,omitempty"`
	// Check defines a function check, which is called on EntryPoint.
	Check      string `json:"check,omitempty"`
	EntryPoint string `json:"entry_point,omitempty"`
	// Setup runs after the reply's code and before Asserts.
	Setup   string   `json:"setup,omitempty"`
	Asserts []string `json:"asserts,omitempty"`
}

// An Instruction is one IFEval constraint, such as "punctuation:no_comma", with its arguments as a JSON object.
type Instruction struct {
	ID   string          `json:"id"`
	Args json.RawMessage `json:"args,omitempty"`
}

// ExpectedCalls are references in the form of the Berkeley Function Calling Leaderboard.
type ExpectedCalls struct {
	// Functions is a JSON array of {name, parameters}, with BFCL's type names.
	Functions json.RawMessage `json:"functions"`
	// GroundTruth is a JSON array with one {name: {parameter: [accepted values]}} for each expected call.
	GroundTruth json.RawMessage `json:"ground_truth"`
}
