package transcript

type format struct {
	// name is empty for a format whose files are refused.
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
		{piFormat, isPi, (*reader).readPi},
		{opencodeFormat, isOpencode, perObject((*reader).addOpencode)},
		{geminiFormat, isGemini, (*reader).readGemini},
		{miniFormat, isMini, perObject((*reader).addMini)},
		unread("Copilot CLI", isCopilot), unread("Cline", isCline), unread("SWE-agent", isSWEAgent), unread("OpenHands", isOpenHands),
		{has: isPrinted, read: refusePrinted},
		{"ATIF", isATIF, (*reader).readATIF},
		{"LiteLLM", isLiteLLM, perObject((*reader).addLiteLLM)},
		{"batch", isBatch, (*reader).readBatch},
		{"batch result", isBatchResult, func(*reader, File) error { return nil }}, // read with their requests
		{"request", isBody, (*reader).readBodies},
	}
}

// perObject reads a format in which each record stands by itself.
func perObject(add func(*reader, object)) func(*reader, File) error {
	return func(r *reader, f File) error { return r.eachObject(f, func(o object) { add(r, o) }) }
}

// eachObject is [reader.each] for a format that refuses no record.
func (r *reader) eachObject(f File, use func(object)) error {
	return r.each(f, func(line record) error {
		use(line.object)
		return nil
	})
}

// opencodeDatabase is the one format that is not JSON.
var opencodeDatabase = format{name: opencodeFormat, read: (*reader).readOpencodeDatabase}
