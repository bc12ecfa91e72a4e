package spec

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"contextbench/internal/process"
)

// outputsFile, in the cache folder, lists the files that programs were seen to write. Each stays as it was before that
// in the identity of a program, or else one that keeps a log could never resume.
const (
	outputsFile = "outputs.txt"
	outputLine  = "%q %q\n" // the path and the digest
)

// digestFiles gives each command of lineup a digest of the files that it names. None may have started yet.
func (r *resources) digestFiles(lineup []System) {
	list := filepath.Join(r.spec.cacheDir, outputsFile)
	outputs, watched := readOutputs(list), map[string]process.File{}
	for i, s := range lineup {
		if !s.isCommand() {
			continue
		}
		hash := sha256.New()
		for _, f := range process.Files(s.Target) {
			digest, isOutput := outputs[f.Path]
			if !isOutput {
				digest, watched[f.Path] = f.Digest, f
			}
			if digest != "" {
				fmt.Fprintln(hash, digest)
			}
		}
		lineup[i].files = fmt.Sprintf("%x", hash.Sum(nil))
	}
	if len(watched) > 0 {
		r.watch(watched, list)
	}
}

func readOutputs(list string) map[string]string {
	outputs := map[string]string{}
	text, _ := os.ReadFile(list) // without it, systems are only asked afresh
	for line := range strings.Lines(string(text)) {
		var path, digest string
		if _, err := fmt.Sscanf(line, outputLine, &path, &digest); err == nil {
			outputs[path] = digest
		}
	}
	return outputs
}

// watch adds files to the list as they turn out to be outputs. It does not wait for the end, which may be a kill.
func (r *resources) watch(files map[string]process.File, list string) {
	closing, closed := make(chan struct{}), make(chan struct{})
	r.onClose(func() error {
		close(closing)
		<-closed
		return nil
	})
	go func() {
		defer close(closed)
		for last := false; !last; {
			select {
			case <-closing:
				last = true
			case <-time.After(200 * time.Millisecond):
			}
			maps.DeleteFunc(files, func(_ string, f process.File) bool { return f.IsOutput() && r.addOutput(list, f) })
		}
	}()
}

// addOutput fails until the store has made the folder.
func (r *resources) addOutput(list string, f process.File) (added bool) {
	file, err := os.OpenFile(list, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false
	}
	defer file.Close()
	if _, err := fmt.Fprintf(file, outputLine, f.Path, f.Digest); err != nil {
		return false
	}
	r.host.Say(fmt.Sprintf("%s is taken for a program's output, so a change to it asks nothing afresh (see %s)", f.Path, list))
	return true
}
