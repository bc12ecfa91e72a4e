package process

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"contextbench/internal/secret"
)

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

var (
	quoted = regexp.MustCompile(`(?s)\\.|'[^']*'|"(\\.|[^"\\])*"`)
	// An operator inside a word is left alone, as in a URL's query or pkg>=1.
	operator = regexp.MustCompile(`(?:^|\s)(\d?[|&;<>]+)|([|&;]+)(?:\s|$)`)
)

// parse is split for a command that is to be run. It refuses a shell's operators, which the program would get as
// arguments. The words are then returned with the error.
func parse(command string) (words []string, err error) {
	words, err = split(command)
	if found := operator.FindStringSubmatch(quoted.ReplaceAllString(command, "_")); err == nil && found != nil {
		err = fmt.Errorf("no shell runs the command, so its %q would not work. Write it as sh -c '...', "+
			"or put that word in quotes if it is an argument", found[1]+found[2])
	}
	return words, err
}

// Split returns the NAME=VALUE words that a command begins with, and its words from the program on.
func Split(command string) (variables, words []string, err error) {
	words, err = parse(command)
	for len(words) > 0 && assignment.MatchString(words[0]) {
		variables, words = append(variables, words[0]), words[1:]
	}
	return variables, words, err
}

// Program returns a command's words from its program on, without the variables that it sets first.
func Program(command string) []string {
	_, words, _ := Split(command) // Start says what is wrong with it
	return words
}

// allWords lists a command's words. A word may itself be a command, as after sh -c, and then its own words are listed
// after it.
func allWords(command string) (all []string) {
	words, _ := split(command)
	for _, word := range words {
		if all = append(all, word); len(word) < len(command) && strings.ContainsAny(word, " \t\n") {
			for _, inner := range allWords(word) {
				all = append(all, strings.TrimRight(inner, ";"))
			}
		}
	}
	return all
}

// Secrets returns the credentials in a command: the values of NAME=VALUE, --name=VALUE and --name VALUE that are
// credentials, judging by the name or by the form of the value.
func Secrets(command string) secret.Set {
	var values []string
	words := allWords(command)
	for i, word := range words {
		name, value, found := strings.Cut(word, "=")
		if !found && strings.HasPrefix(word, "-") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		named := secret.Credential(strings.TrimLeft(name, "-"))
		if assignment.MatchString(word) && (named || secret.Random(value)) ||
			named && secret.Mask(name+"=x") != name+"=x" { // not --api-key-env or --secret-file
			values = append(values, value, value[strings.LastIndexByte(value, ' ')+1:]) // also without Bearer
		}
	}
	return secret.NewSet(6, values...)
}

// Fill replaces the placeholders in command. They are given in pairs of a placeholder and its value. A value stays within
// one word, even if it holds spaces.
func Fill(command string, oldnew ...string) string {
	replacer := strings.NewReplacer(oldnew...)
	words, err := parse(command)
	for i, word := range words {
		words[i] = replacer.Replace(word)
	}
	asTyped := replacer.Replace(command)
	if again, unreadable := parse(asTyped); err != nil || unreadable == nil && slices.Equal(again, words) {
		return asTyped
	}
	return join(words)
}

var (
	access = regexp.MustCompile(`(?i)^(--?)?([\w-]*[_-])?(api[_-]?(key|base|url)|base[_-]?url|auth[_-]token|openai_endpoint)$`)
	given  = regexp.MustCompile(`\$\{?(OPENAI|ANTHROPIC)_(API_KEY|BASE_URL)\b`)
)

// SetsAccess reports whether a command has a variable or flag for the key or URL of an API. One that only passes on
// OpenAI's or Anthropic's variable does not count.
func SetsAccess(command string) bool {
	words := allWords(command)
	for i, word := range words {
		name, value, found := strings.Cut(word, "=")
		if !found && i+1 < len(words) {
			value = words[i+1]
		}
		if (assignment.MatchString(word) || strings.HasPrefix(word, "-")) && !given.MatchString(value) &&
			(access.MatchString(name) || strings.HasPrefix(value, "sk-")) {
			return true
		}
	}
	return false
}
