package benchmark

import (
	"regexp"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/text"
)

var (
	pathLike = regexp.MustCompile(`[\w.+/-]*\w`)
	// fileName matches the name of a file, but not prose such as "and/or" or a dotted name in code.
	fileName = regexp.MustCompile(`/[^/]*\.[A-Za-z]\w*$|\.(?:py[ix]?|[ch]|cfg|toml|ini|ya?ml|rst|md|txt)$`)
)

// FileLocalisation gives file_localisation_f1: the F1 of the files that the reply names against those that the
// reference lists, one to a line. A path may have folders in front, such as the repository's name.
func FileLocalisation() core.Evaluator {
	return scorer{"file_localisation_f1", nil, func(_ core.Example, answer, reference string) float64 {
		want := strings.Split(reference, "\n")
		var got []string
		for _, path := range pathLike.FindAllString(answer, -1) {
			ends := func(file string) bool { return strings.HasSuffix(path, "/"+file) }
			switch i := slices.IndexFunc(want, ends); {
			case slices.Contains(want, path), i < 0 && fileName.MatchString(path):
				got = append(got, path)
			case i >= 0:
				got = append(got, want[i])
			}
		}
		slices.Sort(got)
		return text.Compare(slices.Compact(got), want).F1
	}}
}
