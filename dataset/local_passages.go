package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/records"
)

// context reads text, or a list of passages and the text that they make.
func (v *values) context() (text string, passages []string) {
	value := v.json["context"]
	switch {
	case records.IsList(value) || records.IsObject(value):
		passages = v.mustBePassages(value)
	case v.cells:
		text = records.Unquote(value)
		passages = v.passagesInCell(text)
	default:
		text = records.Unquote(value)
	}
	if passages == nil {
		return text, nil
	}
	return core.JoinPassages(passages), passages
}

func (v *values) mustBePassages(value []byte) []string {
	passages := v.passages(value, false)
	if passages == nil {
		v.failf("context must be text or a list of passages, not %.60s: %s. To send records as they are, "+
			"give them as a string in JSON Lines", value, v.textHint(value))
	}
	return passages
}

// passagesInCell returns the passages that a cell holds, or nil if it is to be sent as it is written. A cell that holds
// other records may be a document, such as a tool's results, so it is not refused.
func (v *values) passagesInCell(cell string) []string {
	if !opensValue.MatchString(cell) && !quotedTuple.MatchString(cell) {
		return nil
	}
	value, err := records.Literal(cell)
	if err != nil {
		if !errors.Is(err, records.ErrTextFollows) && quotedList.MatchString(cell) && endOfItem.MatchString(cell) {
			v.failf("context looks like a list of passages, but %w: write it as JSON, such as [\"one\", \"two\"]", err)
		}
		return nil
	}
	if passages := v.passages(value, true); passages != nil {
		return passages
	}
	if records.IsList(value) && all(slices.Collect(records.Items(value)), isRetrieved) {
		return v.mustBePassages(value) // it fails, and says why
	}
	if strings.ContainsAny(cell, `"'`) {
		v.notes = append(v.notes, note{"context", func() string {
			return "a context that holds records is sent as it is written, with its brackets and escapes: " +
				"if they are passages, " + v.textHint(value)
		}})
	}
	return nil
}

// passages reads a list of passages, or returns nil for any other value. A table of data can have the same shape. So at
// least half of the items that are not plain strings must clearly be passages, and all objects must keep their text
// under the same name. In a cell, a list that holds a bare number is data.
func (v *values) passages(list []byte, inCell bool) (passages []string) {
	votes, name, scored := 0, "", false
	for item := range records.Items(list) {
		if isString(item) || !inCell && !records.IsList(item) && !records.IsObject(item) {
			passages = append(passages, v.item("context", item))
			continue
		}
		p, ok := unwrap(item, inCell)
		if name = cmp.Or(name, p.name); !ok || p.name != "" && p.name != name {
			return nil
		}
		passages = append(passages, p.text)
		if votes, scored = votes-1, scored || p.scored; p.sure {
			votes += 2
		}
	}
	if votes < 0 || !records.IsList(list) {
		return nil
	}
	if scored {
		v.notes = append(v.notes, note{"score", func() string {
			return "the number beside each passage is taken for a retriever's score, and is not sent"
		}})
	}
	if len(passages) == 0 {
		return []string{""} // an empty list would be left out of the example's JSON, and then no longer be a list
	}
	return passages
}

var (
	scoreName = regexp.MustCompile(`^_?(?:(?:relevance|similarity|rerank|retrieval|bm25)_?)?score$|^_?(?:distance|similarity|relevance)$`)
	// prose matches text of at least eight words, or a shorter text that ends as a sentence does.
	prose = regexp.MustCompile(`(?:\S+\s+){7}\S|(?:\S+\s+){3}\S+[.!?]|[。！？]`)
)

// A passage is the text of an item.
type passage struct {
	text string
	name string // of its member, unless that is one of passageNames
	// sure is set if the text is prose or is named as a passage is, and scored if a number was left out.
	sure, scored bool
}

// unwrap reads the forms of a passage that hold only its text and perhaps a retriever's score: {name: text}, (text, score),
// a list of sentences, and HotpotQA's [title, sentences]. A number of 1 or more may be a price or a rating, so it counts
// as a score only if its name says so.
func unwrap(item []byte, inCell bool) (_ passage, ok bool) {
	object := records.Members(item)
	members := slices.DeleteFunc(slices.Clone(object), func(f records.Field) bool {
		named := isPassage(object) || strings.HasPrefix(f.Name, "_") // as search engines name their own
		return scoreName.MatchString(records.Fold(f.Name)) && (isShare(f.Value) || named && isFraction(f.Value) || string(f.Value) == "null")
	})
	switch parts := slices.Collect(records.Items(item)); {
	case len(members) == 1 && isString(members[0].Value):
		p := passage{text: records.Unquote(members[0].Value), sure: true, scored: len(object) > 1}
		if !isPassage(members) {
			p.name, p.sure = members[0].Name, prose.MatchString(p.text)
		}
		return p, true
	case len(parts) == 2 && isString(parts[0]) && isShare(parts[1]):
		text := records.Unquote(parts[0])
		return passage{text: text, sure: prose.MatchString(text), scored: true}, true
	case len(parts) == 2 && isString(parts[0]) && records.IsList(parts[1]):
		sentences := slices.Collect(records.Items(parts[1]))
		text, inProse := paragraph(sentences)
		return passage{text: strings.TrimSpace(records.Unquote(parts[0]) + "\n" + text), sure: inProse > 0}, all(sentences, isString)
	default:
		text, inProse := paragraph(parts)
		return passage{text: text, sure: !inCell || 2*inProse > len(parts)}, records.IsList(item) && all(parts, isString)
	}
}

// paragraph joins sentences, which may bring their own spaces, and counts those that are prose.
func paragraph(sentences [][]byte) (text string, inProse int) {
	var trimmed []string
	for _, sentence := range sentences {
		text := strings.Trim(records.Unquote(sentence), " ")
		if trimmed = append(trimmed, text); prose.MatchString(text) {
			inProse++
		}
	}
	return strings.Join(trimmed, " "), inProse
}

func all(values [][]byte, is func([]byte) bool) bool {
	return !slices.ContainsFunc(values, func(value []byte) bool { return !is(value) })
}

// isFraction reports whether a value is a number with a point or an exponent. Scores are written so, and counts, ratings
// and ids are not.
func isFraction(value []byte) bool {
	return strings.IndexByte("-0123456789", value[0]) >= 0 && strings.ContainsAny(string(value), ".eE")
}

func isShare(value []byte) bool {
	n, err := strconv.ParseFloat(string(value), 64)
	return err == nil && isFraction(value) && math.Abs(n) < 1
}

// passageNames are what retrievers and datasets call the text of a passage.
var passageNames = []string{"text", "page_content", "pagecontent", "content", "passage", "passage_text", "paragraph_text", "chunk", "chunk_text"}

// isPassage reports whether an object is a retriever's result, and not a row of data or a turn of a chat.
func isPassage(object records.Fields) bool {
	return object.Get("role") == nil && slices.ContainsFunc(passageNames, func(name string) bool { return isString(object.Get(name)) })
}

// isRetrieved reports whether an item looks like a retriever's result: a string, a null, a passage object, or a pair of a
// passage object and its score.
func isRetrieved(item []byte) bool {
	if parts := slices.Collect(records.Items(item)); len(parts) == 2 && isFraction(parts[1]) {
		return isPassage(records.Members(parts[0]))
	}
	return isString(item) || string(item) == "null" || isPassage(records.Members(item))
}

// textHint names the flag that reads the part of a context which holds the most text.
func (v *values) textHint(value []byte) string {
	flag := "context=" + inFlag(v.named["context"]) + mostText(value)
	if strings.ContainsAny(flag, "*$()") {
		flag = "'" + flag + "'"
	}
	return fmt.Sprintf("say where the text is, such as --field %s", flag)
}

// mostText returns the path to the part of a value that holds the most text, with a dot before each step. Text under one
// of passageNames counts double, so that a short passage wins over its metadata.
func mostText(value []byte) (best string) {
	const maxDepth = 8
	sizes := map[string]int{}
	var weigh func(value []byte, path string, depth int)
	weigh = func(value []byte, path string, depth int) {
		if isString(value) {
			if sizes[path] += len(value); slices.Contains(passageNames, path[strings.LastIndex(path, ".")+1:]) {
				sizes[path] += len(value)
			}
			if sizes[path] > sizes[best] {
				best = path
			}
		}
		if depth == maxDepth {
			return
		}
		for _, f := range records.Members(value) {
			weigh(f.Value, path+"."+inFlag(f.Name), depth+1)
		}
		for item := range records.Items(value) {
			parts := slices.Collect(records.Items(item))
			if all(parts, isString) || all(parts, records.IsObject) || all(parts, records.IsList) {
				weigh(item, path, depth+1)
				continue
			}
			for i, part := range parts { // a tuple, whose parts are told by their places
				weigh(part, fmt.Sprintf("%s.*.%d", path, i), depth+1)
			}
		}
	}
	if weigh(value, "", 0); best == "" {
		return ".*"
	}
	return best
}
