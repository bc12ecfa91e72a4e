package transcript

type format struct {
	name string
	// has reports whether a file with such a record is in the format.
	has  func(object) bool
	read func(*reader, File) error
}

const claudeFormat, codexFormat = "Claude Code", "Codex"

func formats() []format {
	return []format{
		{"recording", isRecording, (*reader).readRecording},
		{claudeFormat, isClaude, (*reader).readClaude},
		{codexFormat, isCodex, (*reader).readCodex},
		{"ATIF", isATIF, (*reader).readATIF},
		{"LiteLLM", isLiteLLM, (*reader).readLiteLLM},
		{"batch", isBatch, (*reader).readBatch},
		{"batch result", isBatchResult, func(*reader, File) error { return nil }}, // read with their requests
		{"request", isBody, (*reader).readBodies},
	}
}
