package core

// Spend says where one system's dollars go. Each of the four splits adds up to its cost_usd.
type Spend struct {
	// ByTokenType has cache_read, cache_write, input and output.
	ByTokenType map[string]float64 `json:"by_token_type"`
	// ByContent has the keys of [Metadata.Content], and output. A text pays for its write and for every later read.
	ByContent map[string]float64 `json:"by_content"`
	ByModel   map[string]float64 `json:"by_model"`
	ByProject map[string]float64 `json:"by_project"`
	// CacheMisses is what misses cost beyond a read.
	CacheMisses map[MissCause]float64 `json:"cache_misses"`
	// MissCounts counts the calls that missed.
	MissCounts map[MissCause]int `json:"cache_miss_counts"`
	// Summaries counts the calls that compacted a history, and SummaryUSD is their part of cost_usd.
	Summaries  int     `json:"summaries"`
	SummaryUSD float64 `json:"summary_usd"`
}

// Unnamed is the key for dollars whose model or project is not known.
const Unnamed = "unknown"

// The kinds of content in a prompt.
const (
	ContentInstructions = "instructions" // the system prompt and the tool schemas
	ContentUser         = "user"
	ContentAssistant    = "assistant"
	ContentToolCall     = "tool_call"
	ContentToolResult   = "tool_result:" // followed by the tool's name
	ContentUnlogged     = "unlogged"     // history that the provider billed and that the log does not show
	ContentOutput       = "output"       // the model's replies, in [Spend.ByContent] only
)

// ContentTokens counts the prompt tokens that one kind of content was billed for.
type ContentTokens struct {
	CacheRead  int `json:"cache_read,omitempty"`
	CacheWrite int `json:"cache_write,omitempty"`
	Input      int `json:"input,omitempty"`
}

// TokenCosts splits dollars by the type of token. Output includes any fees that are not for tokens.
type TokenCosts struct {
	CacheRead  float64 `json:"cache_read,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
	Input      float64 `json:"input,omitempty"`
	Output     float64 `json:"output,omitempty"`
}

// A Miss is a call that paid again for a history that the provider had cached, or could have.
type Miss struct {
	Cause MissCause `json:"cause"`
	// Tokens were written or sent as plain input instead of being read.
	Tokens int `json:"tokens"`
	// USD is what they cost beyond a read. It is nil unless [Result.Price] has found their price.
	USD *float64 `json:"usd"`
}

// A MissCause says why a [Miss] happened.
type MissCause string

// The causes.
const (
	MissExpired        MissCause = "expired"         // the pause was longer than the cache's lifetime
	MissModelChanged   MissCause = "model_changed"   // each model has its own cache
	MissCompacted      MissCause = "compacted"       // a summary replaced the history
	MissHistoryChanged MissCause = "history_changed" // earlier turns, the tools or the instructions were changed
	MissMarksDropped   MissCause = "marks_dropped"   // the request lost its cache marks
	MissUnexplained    MissCause = "unexplained"
)
