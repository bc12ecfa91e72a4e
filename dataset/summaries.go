package dataset

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/dataset/internal/records"
	"contextbench/evaluator"
)

const stemmedRouge = "Google's ROUGE with stemming."

// summary makes an example that is scored by ROUGE-L.
func summary(id, document, instruction string, references ...string) core.Example {
	return core.Example{ID: id, Context: document, Question: instruction + " Reply with the summary alone.",
		Answers: nonBlank(references...), MainScores: []string{"rouge_l_f1"}}
}

// Multi-News: Fabbri et al., 2019.
var multiNews = Benchmark{
	Name: "multi-news", Task: "summarise news articles", MainScore: "rouge_l_f1", Size: "5,621 (76 MB)",
	Licence: "non-commercial research",
	Note:    stemmedRouge + " The paper reports ROUGE-SU4 in place of ROUGE-L.",
	files:   sameFiles(hub.Repo{Name: "alexfabbri/multi_news", Branch: "main"}, "data/test.src.cleaned", "data/test.tgt"),
	read: func(l *loader) {
		var summaries []string
		l.lines(l.files[1], func(line string) { summaries = append(summaries, strings.TrimPrefix(line, "– ")) })
		l.lines(l.files[0], func(line string) {
			articles := nonBlank(strings.Split(strings.ReplaceAll(line, "NEWLINE_CHAR", "\n"), "|||||")...)
			for i, article := range articles {
				articles[i] = titled(fmt.Sprintf("Article %d:", i+1), article)
			}
			switch i := l.row - 1; {
			case len(articles) == 0 || i >= len(summaries): // one line is empty, and its summary has nothing to go on
			case strings.TrimSpace(summaries[i]) == "":
				l.reject("summary", "is empty in %s", l.files[1].Path)
			default:
				example := summary(strconv.Itoa(i), "", "Sum up the news articles provided as one story of about 220 words.", summaries[i])
				example.Passages = articles
				l.add(example)
			}
		})
		if l.row != len(summaries) {
			l.fail(fmt.Errorf("%s has %d lines for the %d of %s", l.file.name(), l.row, len(summaries), l.files[1].Path))
		}
	},
}

// lines calls read with every line of file, blank ones too.
func (l *loader) lines(file sourceFile, read func(string)) {
	l.open(file, func(content io.Reader) {
		scanner := bufio.NewScanner(content)
		scanner.Buffer(nil, records.MaxSize)
		for l.err == nil && scanner.Scan() {
			l.row, l.read = l.row+1, l.read+1
			read(scanner.Text())
		}
		if err := scanner.Err(); err != nil {
			l.fail(fmt.Errorf("%s, line %d: %w", file.name(), l.row+1, err))
		}
	})
}

// DialogSum: Chen et al., 2021.
var dialogSum = Benchmark{
	Name: "dialogsum", Task: "summarise a short dialogue", MainScore: "rouge_l_f1", Size: "500", Licence: "CC BY-NC-SA 4.0",
	LittleContext: true, Note: stemmedRouge + " Scores are averaged over the three references, as in the paper.",
	files: sameFiles(hub.Repo{Name: "knkarthick/dialogsum", Branch: "main"}, "test.csv"),
	read: func(l *loader) {
		type row struct {
			Dialogue string `json:"dialogue"`
			Summary  string `json:"summary"`
		}
		l.evaluators = []core.Evaluator{evaluator.Summarization{MeanOverReferences: true}}
		var dialogues []string
		references := map[string][]string{} // each is a row of its own
		for _, r := range rows[row](l, l.files...) {
			if references[r.Dialogue] == nil {
				dialogues = append(dialogues, r.Dialogue)
			}
			references[r.Dialogue] = append(references[r.Dialogue], r.Summary)
		}
		for i, dialogue := range dialogues {
			l.add(summary(strconv.Itoa(i), dialogue, "Sum up the dialogue provided in a sentence or two. Call a speaker "+
				"who has no name #Person1# or #Person2#, as it does.", references[dialogue]...))
		}
	},
}

// MeetingBank: Hu et al., 2023.
var meetingBank = Benchmark{
	Name: "meetingbank", Task: "summarise a council's agenda item", MainScore: "rouge_l_f1", Size: "862 (13 MB)",
	Licence: "CC BY-NC-SA 4.0", Note: stemmedRouge,
	files: sameFiles(hub.Repo{Name: "huuuyeah/meetingbank", Branch: "main"}, "test.json"),
	read: func(l *loader) {
		type row struct {
			ID         string `json:"uid"`
			Transcript string `json:"transcript"`
			Summary    string `json:"summary"`
		}
		for _, r := range rows[row](l, l.files...) {
			l.add(summary(r.ID, r.Transcript, "The transcript provided covers one item at a city council's meeting. "+
				"Sum it up in a few sentences, as the clerk would for the minutes.", r.Summary))
		}
	},
}

// GovReport: Huang et al., 2021.
var govReport = Benchmark{
	Name: "govreport", Task: "summarise a government report", MainScore: "rouge_l_f1", Size: "973 (24 MB)",
	Licence: "none stated", Note: stemmedRouge,
	files: sameFiles(hub.Repo{Name: "ccdv/govreport-summarization", Pin: "4e21184e01ae8017e2c036e180fe5e541fef60a0"},
		"document"+testShard),
	read: func(l *loader) {
		type row struct {
			Report  string `json:"report"`
			Summary string `json:"summary"`
		}
		for i, r := range rows[row](l, l.files...) {
			l.add(summary(strconv.Itoa(i), r.Report, "Sum up the report provided in about 500 words.", r.Summary))
		}
	},
}
