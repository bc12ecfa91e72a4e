package contextbench

import "contextbench/core"

// Runs. Like all the names in this file, these are documented in package [core].
type (
	Run      = core.Run
	Settings = core.Settings
	Analysis = core.Analysis
	Shard    = core.Shard
	Referee  = core.Referee
	Progress = core.Progress
	Estimate = core.Estimate
	Prices   = core.Prices
)

// Datasets.
type (
	Dataset       = core.Dataset
	Example       = core.Example
	Episode       = core.Episode
	Session       = core.Session
	Logged        = core.Logged
	Tests         = core.Tests
	Instruction   = core.Instruction
	ExpectedCalls = core.ExpectedCalls
)

// Systems.
type (
	System     = core.System
	Profile    = core.Profile
	Profiled   = core.Profiled
	Informed   = core.Informed
	Settler    = core.Settler
	Kind       = core.Kind
	MemoryStep = core.MemoryStep
	MemoryOp   = core.MemoryOp
)

// Requests and replies.
type (
	Request      = core.Request
	Envelope     = core.Envelope
	Placement    = core.Placement
	Message      = core.Message
	ToolCall     = core.ToolCall
	FunctionCall = core.FunctionCall
	Reply        = core.Reply
	Outcome      = core.Outcome
	Call         = core.Call
	LateCall     = core.LateCall
	Usage        = core.Usage
	Receipt      = core.Receipt
	Pass         = core.Pass
)

// Scores and figures.
type (
	Evaluator  = core.Evaluator
	Preparer   = core.Preparer
	Configured = core.Configured
	Consulter  = core.Consulter
	Relative   = core.Relative
	Answer     = core.Answer
	Score      = core.Score
	Metric     = core.Metric
	MetricFunc = core.MetricFunc
	Figures    = core.Figures
)

// Results.
type (
	Result         = core.Result
	Config         = core.Config
	DatasetInfo    = core.DatasetInfo
	ExampleInfo    = core.ExampleInfo
	Transcript     = core.Transcript
	Turn           = core.Turn
	Row            = core.Row
	Metadata       = core.Metadata
	Charge         = core.Charge
	Ingest         = core.Ingest
	TokenSource    = core.TokenSource
	Finding        = core.Finding
	Comparison     = core.Comparison
	Verdict        = core.Verdict
	Recommendation = core.Recommendation
	Caveat         = core.Caveat
	Spend          = core.Spend
	Against        = core.Against
	Change         = core.Change
)

// Errors, to be matched with [errors.Is].
var (
	ErrBadInput    = core.ErrBadInput
	ErrFatal       = core.ErrFatal
	ErrInterrupted = core.ErrInterrupted
	ErrForgotten   = core.ErrForgotten
)

// Version is the version of context-bench.
var Version = core.Version

// Defaults, limits and special values.
const (
	DefaultThreshold = core.DefaultThreshold
	DefaultMargin    = core.DefaultMargin
	DefaultMaxSteps  = core.DefaultMaxSteps
	AutoWorkers      = core.AutoWorkers
	LeastBaseline    = core.LeastBaseline
	LeastReplayed    = core.LeastReplayed
	AnyScore         = core.AnyScore
	Replayed         = core.Replayed
	FormatVersion    = core.FormatVersion
)

// The kinds of system, and what a memory layer is asked to do.
const (
	KindDirect   = core.KindDirect
	KindProxy    = core.KindProxy
	KindMetered  = core.KindMetered
	KindReducer  = core.KindReducer
	KindCommand  = core.KindCommand
	KindMemory   = core.KindMemory
	MemoryAdd    = core.MemoryAdd
	MemorySearch = core.MemorySearch
	MemoryEnd    = core.MemoryEnd
)

// The places of the context.
const (
	AsSystem = core.AsSystem
	AsUser   = core.AsUser
	AsTool   = core.AsTool
)

// The outcomes of a request.
const (
	Answered   = core.Answered
	Truncated  = core.Truncated
	Overflow   = core.Overflow
	Unanswered = core.Unanswered
	OutOfSteps = core.OutOfSteps
	OutOfTime  = core.OutOfTime
	Failed     = core.Failed
)

// The token sources.
const (
	SourceMeasured  = core.SourceMeasured
	SourceBaseline  = core.SourceBaseline
	SourceUsage     = core.SourceUsage
	SourceEstimated = core.SourceEstimated
	SourceNoContext = core.SourceNoContext
)

// The findings.
const (
	FoundUnchanged        = core.FoundUnchanged
	FoundNoCall           = core.FoundNoCall
	FoundExtraCalls       = core.FoundExtraCalls
	FoundRolesChanged     = core.FoundRolesChanged
	FoundToolsAdded       = core.FoundToolsAdded
	FoundToolsDropped     = core.FoundToolsDropped
	FoundModelSwapped     = core.FoundModelSwapped
	FoundMisreported      = core.FoundMisreported
	FoundSharedCache      = core.FoundSharedCache
	FoundMarksDropped     = core.FoundMarksDropped
	FoundMarksAdded       = core.FoundMarksAdded
	FoundHistoryRewritten = core.FoundHistoryRewritten
	FoundThinkingRemoved  = core.FoundThinkingRemoved
	FoundImagesRemoved    = core.FoundImagesRemoved
	FoundResultParted     = core.FoundResultParted
	FoundSignedChanged    = core.FoundSignedChanged
	FoundPromptCut        = core.FoundPromptCut
	FoundFiltered         = core.FoundFiltered
	FoundRefused          = core.FoundRefused
	FoundKeyHidden        = core.FoundKeyHidden
	FoundUnofferedTool    = core.FoundUnofferedTool
	FoundOffline          = core.FoundOffline
)

// The verdicts.
const (
	Better       = core.Better
	WithinMargin = core.WithinMargin
	Worse        = core.Worse
	Inconclusive = core.Inconclusive
	AllFailed    = core.AllFailed
)
