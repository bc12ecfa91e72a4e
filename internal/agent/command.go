package agent

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"contextbench/internal/fspath"
	"contextbench/internal/process"
	"contextbench/internal/relay"
)

// A command is an agent's command, read and ready to be filled in.
type command struct {
	Agent
	variables, words []string
	// installed is set if the program is on this machine, and so does not come from a setup or the working copy.
	installed bool
	// readable are the user's files that the command names, and digests identify their content.
	readable, digests []string
	// known is nil unless the program is an agent whose arguments we add.
	known func(*command, *launch)
}

var script = regexp.MustCompile(`\.(py|[cm]?js|ts|rb|sh)$`)

func parseCommand(a Agent) (c *command, err error) {
	c = &command{Agent: a}
	if c.variables, c.words, err = process.Split(a.Command); err != nil {
		return nil, err
	} else if len(c.words) == 0 {
		return nil, errors.New("its command names no program")
	}
	if !strings.Contains(a.Command, "{prompt}") {
		c.known = knownAgents[strings.TrimSuffix(filepath.Base(c.words[0]), filepath.Ext(c.words[0]))]
	}
	if own := c.ownModel(); own != "" && a.Model != "" && !strings.HasSuffix(own, a.Model) {
		return nil, fmt.Errorf("it asks for the model %s, but --model would send every call to %s: leave one of them out", own, a.Model)
	}
	// The agent runs in the working copy, so words that name the user's own files are made absolute.
	for i, word := range c.words {
		word = fspath.ExpandHome(word)
		named := filepath.IsAbs(word) || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") ||
			i == 0 && strings.Contains(word, "/") || i == 1 && script.MatchString(word)
		if info, err := os.Stat(word); !named || err != nil || !info.Mode().IsRegular() || strings.HasPrefix(word, "/dev/") {
			continue
		}
		c.words[i], _ = filepath.Abs(word) // it fails only without a working folder
		c.readable = append(c.readable, c.words[i])
	}
	path, err := exec.LookPath(c.words[0])
	c.installed = err == nil
	c.digests = slices.Concat(process.FileDigests(a.Command), process.FileDigests(a.Setup),
		process.Digests(c.readable...), process.Digests(manifests(path)...))
	return c, nil
}

// manifests lists the files that may hold the version of a program from npm. The program itself is often a short script
// that is the same in every version.
func manifests(program string) (paths []string) {
	for dir := realPath(program); strings.Contains(dir, "node_modules"); dir = filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, "package.json"))
	}
	return paths
}

// ownModel returns the model that a known agent's command names, if any.
func (c *command) ownModel() string {
	if c.known == nil {
		return ""
	}
	for i, word := range c.words {
		if model, ok := strings.CutPrefix(word, "--model="); ok {
			return model
		} else if (word == "--model" || word == "-m") && i+1 < len(c.words) {
			return c.words[i+1]
		}
	}
	return ""
}

// A launch is how an agent is started on one task.
type launch struct {
	url, key  string
	args, env []string
	stdin     string
	// settings are added to the JSON file settingsFile in the agent's home. Their keys are paths with dots.
	settingsFile string
	settings     object
}

var (
	beforeScript = regexp.MustCompile(`\b(ba|da|z)?sh( -\w+| -\w*o \w+)* -\w*c$`)
	quotedPrompt = strings.NewReplacer(`"{prompt}"`, `"$TASK_PROMPT"`, `'{prompt}'`, `"$TASK_PROMPT"`, `{prompt}`, `"$TASK_PROMPT"`)
)

// launch fills in the command. One that has no {prompt} gets the question on its standard input.
func (c *command) launch(question, url, key string) launch {
	l := launch{url: url, key: key, env: relay.VariablesWithKey(url, key)}
	fill := strings.NewReplacer("{prompt}", question, "{url}", url, "{key}", key).Replace
	for i, word := range c.words {
		switch {
		case i == 0 || !strings.Contains(word, "{prompt}"):
		case beforeScript.MatchString(strings.Join(c.words[:i], " ")):
			word, l.env = quotedPrompt.Replace(word), append(l.env, "TASK_PROMPT="+question) // or a shell would run parts of it
		case strings.HasPrefix(word, "{prompt}") && strings.HasPrefix(question, "-") && !slices.Contains(c.words[:i], "--"):
			word = " " + word // or it would be read as an option
		}
		l.args = append(l.args, fill(word))
	}
	if !strings.Contains(c.Command, "{prompt}") {
		l.stdin = question
	}
	if c.known != nil {
		c.known(c, &l)
	}
	for _, variable := range c.variables {
		l.env = append(l.env, fill(variable))
	}
	return l
}
