package dataset

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator"
	"contextbench/evaluator/benchmark"
)

// A longTask is one task of LongBench or InfiniteBench.
type longTask struct {
	// prompt has {input} where the row's own input goes, if it is used.
	prompt string
	// scorer's first field is the main score. It is nil for multiple choice.
	scorer core.Evaluator
}

// example returns false if the prompt needs an input and has none.
func (t longTask) example(id, context, input string, answers []string) (core.Example, bool) {
	answers = slices.DeleteFunc(slices.Clone(answers), func(answer string) bool { return strings.TrimSpace(answer) == "" })
	example := core.Example{ID: id, Context: context, Answers: answers,
		Question: strings.Replace(t.prompt, "{input}", strings.Trim(input, "\n"), 1)}
	if t.scorer != nil {
		example.MainScores = t.scorer.Fields(example)[:1]
	}
	return example, strings.TrimSpace(input) != "" || !strings.Contains(t.prompt, "{input}")
}

const (
	brieflyInChinese = "只回复答案本身，越短越好。"
	nextLine         = "Reply with that one line alone, indented as it would be in the file, with no comment."
	likeTheExamples  = " in the manner of the solved examples provided. Reply with one line that holds nothing else.\n\n{input}"
)

var longBenchTasks = func() map[string]longTask {
	words, characters := squadRules, evaluator.AnswerQuality{Rules: evaluator.Characters}
	rouge, chineseRouge := benchmark.RougeL(), benchmark.CharacterRougeL()
	class, number, code := benchmark.FirstLine(benchmark.ClassMatch()), benchmark.NumberShare(), benchmark.EditSimilarity()
	passages := longTask{ask("passages", "{input}", briefly), words}
	return map[string]longTask{
		"narrativeqa":     {ask("story", "{input}", briefly), words},
		"qasper":          {ask("paper", "{input}", onAPaper), words},
		"multifieldqa_en": {ask("document", "{input}", briefly), words},
		"multifieldqa_zh": {"根据所给的文档回答问题。" + brieflyInChinese + "\n\n问题：{input}", characters},
		"hotpotqa":        passages,
		"2wikimqa":        passages,
		"musique":         passages,
		"dureader":        {"根据所给的几篇文章，用中文回答问题。\n\n问题：{input}", chineseRouge},

		"gov_report": {"Sum up the report provided in about 400 words. Reply with the summary alone.", rouge},
		"multi_news": {"Sum up the news provided as one story of about 220 words. Reply with the summary alone.", rouge},
		"qmsum":      {ask("transcript", "{input}", inAParagraph), rouge},
		"vcsum":      {"用中文为所给的会议记录写一段摘要，只回复摘要。", chineseRouge},

		"trec":     {"Give this question's type" + likeTheExamples, class},
		"lsht":     {"仿照所给的例子，写出这条新闻的类别。只回复类别的名称。\n\n{input}", class},
		"triviaqa": {"Answer this question from its passage" + likeTheExamples, benchmark.FirstLine(words)},
		"samsum":   {"Sum up this dialogue" + likeTheExamples, benchmark.FirstLine(rouge)},

		"passage_count": {"Some of the paragraphs provided are copies of others. How many different paragraphs are " +
			"there? Reply with the number alone, in digits.", number},
		"passage_retrieval_en": {"Which of the numbered paragraphs provided does this summary describe? Reply with " +
			"\"Paragraph\" and its number, and nothing else.\n\nSummary: {input}", number},
		"passage_retrieval_zh": {"这段摘要概括的是所给的哪一个段落？" +
			"只回复“段落”和它的编号。\n\n摘要：{input}", number},

		"lcc": {"The code provided breaks off. What is its next line? " + nextLine, code},
		"repobench-p": {"The code provided is from other files of a repository. What is the next line of this file? " +
			nextLine + "\n\n{input}", code},
	}
}()

// longBenchConfigs adds LongBench-E, which samples 13 of the tasks evenly by length.
func longBenchConfigs() []string {
	even := strings.Fields(`qasper_e multifieldqa_en_e hotpotqa_e 2wikimqa_e gov_report_e multi_news_e trec_e triviaqa_e
		samsum_e passage_count_e passage_retrieval_en_e lcc_e repobench-p_e`)
	return slices.Sorted(slices.Values(slices.AppendSeq(even, maps.Keys(longBenchTasks))))
}

// LongBench: Bai et al., 2024.
var longBench = Benchmark{
	Name: "longbench", Task: "21 long-context tasks", MainScore: "by config; f1", Size: "150 to 500 each (114 MB)",
	Licence: "MIT; none stated for the data", Configs: longBenchConfigs(), Default: "hotpotqa",
	Note: "Each task has its official metric, except that Chinese is scored by characters and not by words. Nothing " +
		"is cut to fit the model, and replies have no cap unless you set one.",
	files: func(config string) []sourceFile {
		repo := hub.Repo{Name: "zai-org/LongBench", Pin: "5e628be450b7e67fb7ae6e201bd6d8f7056f7672"}
		return filesIn(repo, "data.zip/data/"+config+".jsonl")
	},
	read: func(l *loader) {
		type row struct {
			ID      string   `json:"_id"`
			Input   string   `json:"input" blank:"ok"`
			Context string   `json:"context"`
			Answers []string `json:"answers"`
			Classes []string `json:"all_classes" blank:"ok"`
		}
		name := strings.TrimSuffix(l.config, "_e")
		task := longBenchTasks[name]
		l.evaluators = []core.Evaluator{task.scorer}
		for _, r := range rows[row](l, l.files...) {
			if name == "multi_news" {
				r.Context = strings.ReplaceAll(r.Context, "NEWLINE_CHAR", "\n")
			}
			example, ok := task.example(r.ID, r.Context, r.Input, r.Answers)
			if !ok {
				l.reject("input", "is empty")
				continue
			}
			example.Group = groupOf(r.Context)
			if example.MainScores[0] == "class_match" {
				if len(r.Classes) == 0 {
					l.reject("all_classes", "is empty")
					continue
				}
				example.Detail = mustJSON(r.Classes)
			}
			if strings.HasPrefix(name, "passage_retrieval") {
				example.Depth = cmp.Or(depthOf(r.Context, r.Answers[0]+":"), depthOf(r.Context, r.Answers[0]+"："))
			}
			l.add(example)
		}
	},
}

// LongBench v2: Bai et al., 2025.
var longBenchV2 = Benchmark{
	Name: "longbench-v2", Task: "multiple choice on long documents", MainScore: "mc_accuracy", Size: "503 (465 MB)",
	Licence: "Apache-2.0", Configs: strings.Fields("all easy hard short medium long"), Default: "all",
	Note: "Official accuracy, without reasoning, though we read a letter in more forms. Contexts run to two million " +
		"words and are not cut, so one that does not fit the model scores 0.",
	files: sameFiles(hub.Repo{Name: "zai-org/LongBench-v2", Pin: "2b48e494f2c7a2f0af81aae178e05c7e1dde0fe9"}, "data.json"),
	read: func(l *loader) {
		type row struct {
			ID         string `json:"_id"`
			Difficulty string `json:"difficulty"`
			Length     string `json:"length"`
			Context    string `json:"context"`
			Question   string `json:"question"`
			A          string `json:"choice_A"`
			B          string `json:"choice_B"`
			C          string `json:"choice_C"`
			D          string `json:"choice_D"`
			Answer     string `json:"answer"`
		}
		for _, r := range rows[row](l, l.files...) {
			if l.wants(r.Difficulty, r.Length) {
				example := core.Example{ID: r.ID, Group: groupOf(r.Context), Context: r.Context,
					Question: ask("material", r.Question, "")}
				l.addChoice(example, []string{r.A, r.B, r.C, r.D}, letterIndex(r.Answer), "answer", letterAlone)
			}
		}
	},
}
