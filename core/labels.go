package core

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A labelFunc returns what a report shows in place of a name. The kind says what is named, such as "dataset" or "tool".
type labelFunc func(kind, name string) string

// hashOf is the label of a private name in a saved run. It is the same in every run, so that runs still merge and pair.
func hashOf(name string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))) }

var hashPattern = regexp.MustCompile(`\b[0-9a-f]{16}\b`)

// Numbered returns a result of [Result.WithoutText] with numbers in place of its hashes, such as dataset-1. A hash lets a
// reader confirm a guess at a name, and a number does not. Numbers differ from run to run, so they are only for display.
// Any other result is returned as it is.
func (r *Result) Numbered() *Result {
	if !r.Config.NoText {
		return r
	}
	labels, counts := map[[2]string]string{}, map[string]int{}
	return r.relabel(slices.Clone(r.Rows), func(kind, name string) string {
		key := [2]string{kind, name}
		if _, known := labels[key]; !known {
			labels[key] = hashPattern.ReplaceAllStringFunc(name, func(hash string) string {
				noun := kind
				if kind == "system" { // the hash stands for one value in its name
					noun = "value"
				}
				if labels[[2]string{noun, hash}] == "" {
					counts[noun]++
					labels[[2]string{noun, hash}] = noun + "-" + strconv.Itoa(counts[noun])
				}
				return labels[[2]string{noun, hash}]
			})
		}
		return labels[key]
	})
}

// pathPattern matches a separator of folders, a home folder, or a file's extension.
var pathPattern = regexp.MustCompile(`[/\\~]|\.[\pL_]|\.\d+\pL`)

// amount matches a number, perhaps with a unit such as k or %.
const amount = `[-+]?\d*\.?\d+(?:e-?\d+|[kKmMsh%])?`

var (
	amountPattern      = regexp.MustCompile(`^` + amount + `$`)
	placeholderPattern = regexp.MustCompile(`\\\{[^{}]*\\\}`) // as regexp.QuoteMeta writes it
)

// nameWithoutPaths returns a system's name with a hash for each value of a sweep that may be a path, as any word may. A
// sweep names a system SERIES:NAME=VALUE,… or, where the series has {NAME} in it, puts the value there.
func (p Profile) nameWithoutPaths() string {
	if p.Series == "" || p.Series == p.Name {
		return p.Name
	}
	amounts := placeholderPattern.ReplaceAllLiteralString(regexp.QuoteMeta(strings.ToValidUTF8(p.Series, "")), amount)
	parts := regexp.MustCompile(`^(` + amounts + `)(?::(.*))?$`).FindStringSubmatch(p.Name)
	switch {
	case parts == nil:
		return p.Series + ":" + hashOf(p.Name)
	case parts[2] == "":
		return p.Name
	}
	settings := strings.Split(parts[2], ",")
	for i, setting := range settings {
		if name, value, _ := strings.Cut(setting, "="); !amountPattern.MatchString(value) {
			settings[i] = name + "=" + hashOf(value)
		}
	}
	return parts[1] + ":" + strings.Join(settings, ",")
}

// relabel returns a copy of r in which label has replaced every name. It calls label in the same order for equal results.
// Rows is a copy of r's, and is changed in place.
func (r *Result) relabel(rows []Row, label labelFunc) *Result {
	l := newRelabeler(r.Config.Systems, label)
	c := *r
	c.Config.Baseline = l.system(c.Config.Baseline)
	c.Config.Systems = edited(c.Config.Systems, func(p *Profile) { p.Name = l.system(p.Name) })
	c.Config.Datasets = edited(c.Config.Datasets, func(d *DatasetInfo) { d.Name = l.name("dataset", d.Name) })
	for i := range rows {
		row := &rows[i]
		row.System, row.Dataset, row.Category = l.system(row.System), l.name("dataset", row.Dataset), l.name("category", row.Category)
		row.ExampleID, row.Group = l.name("example", row.ExampleID), l.name("group", row.Group)
		row.Metadata.Content = rekeyed(row.Metadata.Content, l.content)
	}
	c.Rows = rows
	c.Examples = edited(c.Examples, func(e *ExampleInfo) {
		if e.Dataset, e.ID = l.name("dataset", e.Dataset), l.name("example", e.ID); e.Origin != nil {
			e.Origin = &Origin{Agent: e.Origin.Agent, Project: l.project(e.Origin.Project), Parent: l.name("group", e.Origin.Parent)}
		}
	})
	c.Summary, c.Spend, c.Timing = rekeyed(c.Summary, l.system), rekeyed(c.Spend, l.system), rekeyed(c.Timing, l.system)
	for _, system := range slices.Sorted(maps.Keys(c.Summary)) {
		c.Summary[system] = rekeyed(c.Summary[system], l.figure)
	}
	for _, system := range slices.Sorted(maps.Keys(c.Spend)) {
		spend := c.Spend[system]
		spend.ByContent, spend.ByProject = rekeyed(spend.ByContent, l.content), rekeyed(spend.ByProject, l.project)
		c.Spend[system] = spend
	}
	c.Comparisons, c.Caveats = edited(c.Comparisons, l.comparison), edited(c.Caveats, l.caveat)
	c.Expenses = edited(c.Expenses, func(e *Expense) { e.System = l.system(e.System) })
	c.Notes = edited(c.Notes, func(note *string) { *note = l.sentences.Replace(*note) })
	if old := c.Recommendation; old != nil {
		c.Recommendation = &Recommendation{System: l.system(old.System), Reason: l.sentences.Replace(old.Reason), Try: l.system(old.Try)}
	}
	if c.Against != nil {
		against := *c.Against
		against.Caveats = edited(against.Caveats, l.caveat)
		against.Unpaired = edited(against.Unpaired, func(system *string) { *system = l.name("system", *system) })
		against.Changes = edited(against.Changes, func(change *Change) {
			l.comparison(&change.Comparison)
			change.Before, change.After = rekeyed(change.Before, l.figure), rekeyed(change.After, l.figure)
			change.Doubt = l.sentences.Replace(change.Doubt)
		})
		c.Against = &against
	}
	return &c
}

// A relabeler applies a labelFunc to the parts of a result.
type relabeler struct {
	label     labelFunc
	systems   map[string]string
	sentences *strings.Replacer // of the systems' names
}

func newRelabeler(systems []Profile, label labelFunc) relabeler {
	l := relabeler{label: label, systems: map[string]string{}}
	var names, pairs []string
	for _, p := range systems {
		names, l.systems[p.Name] = append(names, p.Name), l.name("system", p.Name)
	}
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) }) // one name may start with another
	for _, name := range names {
		pairs = append(pairs, name, l.systems[name])
	}
	l.sentences = strings.NewReplacer(pairs...)
	return l
}

func (l relabeler) name(kind, name string) string {
	if name == "" {
		return ""
	}
	return l.label(kind, name)
}

func (l relabeler) system(name string) string { return cmp.Or(l.systems[name], name) }

func (l relabeler) project(name string) string {
	if name == Unnamed {
		return name
	}
	return l.name("project", name)
}

// content relabels the tool in a key of [Metadata.Content].
func (l relabeler) content(key string) string {
	if tool, ok := strings.CutPrefix(key, ContentToolResult); ok {
		return ContentToolResult + l.name("tool", tool)
	}
	return key
}

// figure relabels a figure that is part of a breakdown, such as dataset:NAME.
func (l relabeler) figure(key string) string {
	if kind, name, ok := strings.Cut(key, ":"); ok {
		return kind + ":" + l.name(kind, name)
	}
	return key
}

func (l relabeler) comparison(c *Comparison) {
	c.System, c.Baseline = l.system(c.System), l.system(c.Baseline)
}

func (l relabeler) caveat(c *Caveat) {
	c.System, c.Dataset, c.Message = l.system(c.System), l.name("dataset", c.Dataset), l.sentences.Replace(c.Message)
}

// edited returns a copy of a list, with edit applied to each item.
func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// rekeyed returns a copy of a map with new keys, which must be distinct.
func rekeyed[M ~map[string]V, V any](m M, key func(string) string) M {
	if m == nil {
		return nil
	}
	changed := make(M, len(m))
	for _, old := range slices.Sorted(maps.Keys(m)) {
		changed[key(old)] = m[old]
	}
	return changed
}
