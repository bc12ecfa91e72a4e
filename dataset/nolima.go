package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator/benchmark"
	"contextbench/internal/tokens"
)

// The official grid has these lengths, 26 depths and 5 books.
var noLiMaLengths = strings.Fields("250 500 1k 2k 4k 8k 16k 32k")

const (
	noLiMaDepths = 26
	noLiMaBooks  = 5
	noLiMaLength = "4k"
)

var noLiMaSets = map[string]string{"": "", "hard": "_hard", "direct": "_ONLYDirect", "distractor": "_w_Distractor"}

func noLiMaConfigs() []string {
	configs := slices.Clone(noLiMaLengths)
	for _, set := range slices.Sorted(maps.Keys(noLiMaSets))[1:] {
		configs = append(configs, set)
		for _, length := range noLiMaLengths {
			configs = append(configs, set+"-"+length)
		}
	}
	return configs
}

// parseNoLiMa splits a config such as 8k, hard or hard-8k.
func parseNoLiMa(config string) (set string, length int) {
	set, size, _ := strings.Cut(config, "-")
	if slices.Contains(noLiMaLengths, config) {
		set, size = "", config
	}
	length, _ = strconv.Atoi(strings.Replace(cmp.Or(size, noLiMaLength), "k", "000", 1))
	return set, length
}

// NoLiMa: Modarressi et al., 2025. It has no rows: each example is a needle put into a part of a book.
var noLiMa = Benchmark{
	Name: "nolima", Task: "find a fact by association", MainScore: "accuracy",
	Size: "about 7,500", Licence: "non-commercial research",
	Configs: noLiMaConfigs(), Default: noLiMaLength,
	Note: "Question and needle share almost no words. The config is a length in tokens, a set of needles or both. " +
		"Every question is asked at 26 depths of 5 books. Official metric: the reply holds the character's name.",
	files: func(config string) []sourceFile {
		set, _ := parseNoLiMa(config)
		paths := []string{"needlesets/needle_set" + noLiMaSets[set] + ".json"}
		for book := range noLiMaBooks {
			paths = append(paths, fmt.Sprintf("haystack/rand_shuffle/rand_book_%d.txt", book+1))
		}
		return filesIn(hub.Repo{Name: "amodaresi/NoLiMa", Pin: "378115b1f136b6ba78f90f78682bc55f70ec3ddd"}, paths...)
	},
	read: func(l *loader) {
		_, length := parseNoLiMa(l.config)
		var books []haystack
		for _, file := range l.files[1:] {
			books = append(books, readHaystack(l, file, length))
		}
		// The sample is chosen from the grid before any context is built.
		placements := map[string]placement{}
		l.evaluators = []core.Evaluator{benchmark.Name()}
		l.complete = func(example *core.Example) error {
			placements[example.ID].build(example)
			return nil
		}
		for _, entry := range rows[noLiMaEntry](l, l.files[0]) {
			for _, kind := range slices.Sorted(maps.Keys(entry.Questions)) {
				for _, test := range slices.Sorted(maps.Keys(entry.Tests)) {
					for cell := range noLiMaBooks * noLiMaDepths {
						book, step := cell/noLiMaDepths, cell%noLiMaDepths
						example, p := entry.example(kind, test, fmt.Sprintf("book%d/depth%d", book+1, step))
						if len(example.Answers) == 0 || strings.Contains(example.Question+p.needle, "{") {
							l.reject("tests", "does not fill in the needle, the question and the answer of %s", test)
							break
						}
						p.book, p.depth = &books[book], float64(step)/(noLiMaDepths-1)
						placements[example.ID] = p
						l.add(example)
					}
				}
			}
		}
	},
}

type noLiMaEntry struct {
	ID          string            `json:"id"`
	Needle      string            `json:"needle"`
	Questions   map[string]string `json:"questions"`
	Distractors map[string]string `json:"distractors,omitempty" blank:"ok"`
	Characters  []string          `json:"character_set"`
	Tests       map[string]struct {
		Args    []string `json:"input_args"`
		Answers []string `json:"gold_answers"`
	} `json:"tests"`
}

func (e noLiMaEntry) example(kind, test, cell string) (core.Example, placement) {
	pair := e.ID + "/" + test + "/" + kind
	id := pair + "/" + cell
	name := e.Characters[randomFor(id).IntN(len(e.Characters))]
	fill := func(template string) string {
		for i, arg := range e.Tests[test].Args {
			template = strings.ReplaceAll(template, "{"+strconv.Itoa(i+1)+"}", arg)
		}
		return strings.ReplaceAll(template, "{CHAR}", name)
	}
	answers := nonBlank(e.Tests[test].Answers...)
	if strings.Contains(e.Needle, "{CHAR}") {
		answers = []string{name}
	}
	form := "The answer may follow from the text without being stated in it. " + briefly
	example := core.Example{ID: id, Group: pair, Question: ask("text", fill(e.Questions[kind]), form), Answers: answers,
		MainScores: []string{"accuracy"}}
	return example, placement{needle: fill(e.Needle), distractor: fill(e.Distractors[kind])}
}

// A haystack is a book, from which windows of one length are cut.
type haystack struct {
	text   string
	length int
	// starts are the offsets of the lines that have a whole window after them.
	starts []int
}

func readHaystack(l *loader, file sourceFile, length int) haystack {
	var text strings.Builder
	var starts []int
	l.lines(file, func(line string) {
		starts = append(starts, text.Len())
		text.WriteString(line + "\n")
	})
	l.read -= len(starts) // lines of a book are not rows that could be flawed
	h := haystack{text: text.String(), length: length}
	last := len(h.text) - len(tokens.O200K().Tail(h.text, length))
	if last == 0 {
		l.fail(fmt.Errorf("%s is shorter than %d tokens", file.name(), length))
	}
	end, _ := slices.BinarySearch(starts, last)
	h.starts = starts[:end]
	return h
}

// A placement says what goes where in a book.
type placement struct {
	book               *haystack
	needle, distractor string
	depth              float64
}

// build cuts a window from the book, and puts the needle at the line break that is nearest to the wanted depth. It sets
// Depth to the needle's real position.
func (p placement) build(example *core.Example) {
	random := randomFor("window " + example.ID)
	window := tokens.O200K().Head(p.book.text[p.book.starts[random.IntN(len(p.book.starts))]:], p.book.length)
	lines := strings.Split(strings.TrimSuffix(window, "\n"), "\n")
	depths, offset := []float64{0}, 0
	for _, line := range lines {
		offset += len(line) + 1
		depths = append(depths, min(1, float64(offset)/float64(len(window))))
	}
	at := 0
	for i, depth := range depths {
		if math.Abs(depth-p.depth) < math.Abs(depths[at]-p.depth) {
			at = i
		}
	}
	lines = slices.Insert(lines, at, p.needle)
	if p.distractor != "" {
		var far []int // at least a fifth of the window away, as one end always is
		for i, depth := range depths {
			if math.Abs(depth-depths[at]) >= 0.2 {
				far = append(far, i)
			}
		}
		i := far[random.IntN(len(far))]
		if i > at {
			i++
		}
		lines = slices.Insert(lines, i, p.distractor)
	}
	example.Context, example.Depth = strings.Join(lines, "\n"), new(depths[at])
}
