package spec

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"contextbench/internal/endpoint"
	"contextbench/internal/process"
	"contextbench/internal/secret"
)

// deriveNames names the unnamed after their host or program, and numbers those that would still collide.
func deriveNames(lineup []System) {
	var urls []string
	taken := map[string]bool{}
	for _, s := range lineup {
		if taken[s.Name] = true; s.Name == "" && s.Kind == Proxy {
			urls = append(urls, s.Target)
		}
	}
	hosts := hostNames(urls)
	for i, s := range lineup {
		if s.Name != "" || s.Kind == Own || s.Kind == OwnMemory {
			continue
		}
		base := programName(cmp.Or(s.Target, s.agent))
		if s.Kind == Proxy {
			base, hosts = hosts[0], hosts[1:]
		}
		name := base
		for n := 2; taken[name]; n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		lineup[i].Name, taken[name] = name, true
	}
}

// programName is the name of a command's script if it runs one, and else of its program.
func programName(command string) string {
	words := strings.Fields(process.Secrets(command).Scrub(strings.Join(process.Program(command), " ")))
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "=") })
	if len(words) == 0 {
		return "command"
	}
	isScript := func(word string) bool {
		return slices.Contains([]string{".py", ".js", ".mjs", ".ts", ".rb", ".sh"}, filepath.Ext(strings.Trim(word, `"'`)))
	}
	name := filepath.Base(strings.Trim(words[max(0, slices.IndexFunc(words, isScript))], `"'`))
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// hostNames derives a name for each URL: its host name, with the port and then the path added where names would collide.
// URLs that are alike in all three are numbered.
func hostNames(urls []string) []string {
	names, ports, paths := make([]string, len(urls)), make([]string, len(urls)), make([]string, len(urls))
	for i, raw := range urls {
		names[i] = "proxy" // a URL that cannot be read is refused later
		if u, err := endpoint.ParseBase(raw); err == nil {
			names[i] = u.Hostname()
			ports[i] = ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
			paths[i] = secret.Mask(strings.TrimSuffix(u.Path, "/v1"))
		}
	}
	for _, suffixes := range [][]string{ports, paths} {
		before := slices.Clone(names)
		for i, name := range before {
			if slices.Contains(before[:i], name) || slices.Contains(before[i+1:], name) {
				names[i] += suffixes[i]
			}
		}
	}
	seen := map[string]int{}
	for i, name := range names {
		if seen[name]++; seen[name] > 1 {
			names[i] += "#" + strconv.Itoa(seen[name])
		}
	}
	return names
}
