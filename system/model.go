package system

// DefaultModel is what the command line and the Python package ask for unless told otherwise.
const DefaultModel = "claude-haiku-4-5-20251001"
