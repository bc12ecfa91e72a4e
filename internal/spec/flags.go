package spec

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"contextbench/core"
	"contextbench/system"
)

// A Group is some flags that belong together, and a section of --help.
type Group struct {
	Title  string
	Define func(*pflag.FlagSet)
}

// Groups are the flags of a run. Each is also a key of a config file, and a keyword of Python's evaluate.
func (s *Spec) Groups() []Group {
	return []Group{
		{"Systems", s.systemFlags}, {"Data", s.dataFlags}, {"Closed loops", s.loopFlags}, {"Your own agent", s.agentFlags},
		{"Requests", s.requestFlags}, {"Scoring", s.scoringFlags},
		{"Verdicts and gates", s.analysisFlags}, {"Money", s.moneyFlags}, {"Running", s.runningFlags},
		{"Output", s.outputFlags},
	}
}

// DemoGroups are the flags that make sense where the systems and datasets are already chosen.
func (s *Spec) DemoGroups() []Group {
	return []Group{{"Data", s.sampleFlags}, {"Verdicts and gates", s.analysisFlags}, {"Output", s.outputFlags}}
}

// Flags defines the flags of groups.
func Flags(groups ...Group) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	for _, group := range groups {
		group.Define(flags)
	}
	return flags
}

const topUsage = "  top:K                         keep the first K passages\n"

func (s *Spec) systemFlags(flags *pflag.FlagSet) {
	add := func(kind Kind, usage string) {
		repeated(flags, string(kind), usage, func(target string) error {
			s.systems = append(s.systems, System{Kind: kind, Target: target})
			return nil
		})
	}
	add(Proxy, "test the proxy that is already running at `URL`")
	add(launch, "start a proxy with `CMD` and measure its calls; put {port} where it takes its port, and {upstream} where it takes "+
		"its OpenAI URL and its Anthropic URL")
	add(program, "test the compressor `CMD`, which reads and writes lines of JSON")
	add(filter, "pipe each distinct tool result or passage through `CMD`, which can read TOOL_NAME and TOOL_INPUT")
	add(memory, "test the memory layer `CMD`, which reads and writes lines of JSON")
	flags.StringArrayVar(&s.names, "name", nil, "`NAME` of each system in order, apart from the baseline and the reducers "+
		"(default: its host or program)")
	parsed(flags, &s.memoryTokens, "memory-tokens", "show the model up to `N` tokens of what a memory layer retrieves "+
		"(default "+strconv.Itoa(system.DefaultMemoryTokens)+")", atLeast(1))
	repeated(flags, "sweep", "test a command once for each value of `NAME=A,B,...`, with the value in place of {NAME}; several sweeps "+
		"give every combination", s.addSweep)
	flags.StringArrayVar(&s.Reducers, "reducer", nil, "test a built-in `METHOD`, or several in turn as A+B:\n"+
		"  truncate:R, middle:R, bm25:R  keep the share R of the context\n"+
		topUsage+
		"  none                          remove the whole context\n"+
		"  mask:K                        keep only the last K tool results\n"+
		"  cap:N, cap:N@TOOL             cut each tool result, or each of one tool, to N tokens\n"+
		"  compact:N                     summarise the history when the prompt passes N tokens\n"+
		"  ttl:5m, ttl:1h                set the lifetime of the prompt cache\n"+
		"repeatable")
	flags.StringVar(&s.Upstream.Target, "upstream", "", "`URL` of the model itself, or offline for the offline model; also adds a "+
		"system named baseline, which changes nothing")
	flags.StringVar(&s.meter, "meter", "", "measure each --proxy by relaying its calls at `HOST:PORT`; set its OpenAI URL and its "+
		"Anthropic URL to that address")
}

func (s *Spec) dataFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.Datasets, "dataset", nil, "`NAME` of a built-in dataset, or the path of your records or logs; repeatable")
	s.sampleFlags(flags)
	parsed(flags, &s.since, "since", "use only the logged conversations since `WHEN`: a date, or an age such as 30d", since)
	repeated(flags, "field", "read one of our fields from a column of your file, given as `FIELD=COLUMN`, such as context=passage", func(text string) error {
		field, column, _ := strings.Cut(text, "=")
		if field = strings.TrimSpace(field); field == "" || column == "" && text != "context=" {
			return errors.New("want FIELD=COLUMN, such as context=passage")
		}
		if s.Fields == nil {
			s.Fields = map[string]string{}
		}
		s.Fields[field] = column
		return nil
	})
}

func (s *Spec) sampleFlags(flags *pflag.FlagSet) {
	preset := "all, or 100 of a generated set"
	if s.MaxExamples > 0 {
		preset = strconv.Itoa(s.MaxExamples)
	}
	parsed(flags, &s.MaxExamples, "max-examples", "use `N` examples or conversations of each dataset (default "+preset+")", atLeast(1))
	flags.Lookup("max-examples").Shorthand = "n"
	parsed(flags, &s.Seed, "seed", "choose another random sample with the seed `N`; this also shuffles local files", optional(seed))
	parsed(flags, &s.Repeats, "repeats", "ask each example `K` times, for a model whose replies vary; the statistics still count it "+
		"as one example", atLeast(1))
}

// flags are those that a system in a config file may also have for itself.
func (a *Access) flags(flags *pflag.FlagSet) {
	flags.StringVar(&a.Model, "model", "", "`NAME` of the model to ask for (default: a logged request's own, else "+system.DefaultModel+")")
	parsed(flags, &a.API, "api", "`PROTOCOL` for datasets other than logs: chat, messages or responses (default: chosen by the URL, "+
		"else chat)", protocol)
	parsed(flags, &a.ExtraBody, "extra-body", "`JSON` object of extra fields to add to each request", object)
	flags.StringArrayVar(&a.headers, "header", nil, "send `'NAME: VALUE'` to the proxies and the upstream; repeatable")
	flags.StringVar(&a.keyEnv, "api-key-env", "", "`VARIABLE` that holds the key for the proxies and the upstream "+
		"(default: OPENAI_API_KEY or ANTHROPIC_API_KEY, which go only to their own provider and to this machine)")
}

func (s *Spec) requestFlags(flags *pflag.FlagSet) {
	s.flags(flags)
	flags.StringVar((*string)(&s.ContextAs), "context-as", string(core.AsSystem), "put the context in this `MESSAGE`: system, user or tool")
	flags.StringVar(&s.SystemPrompt, "system-prompt", "", "send `TEXT` as the system prompt")
	parsed(flags, &s.temperature, "temperature", "sampling temperature `T` (default: the endpoint's)", optional(number))
	parsed(flags, &s.maxTokens, "max-tokens", "limit each reply to `N` tokens", atLeast(1))
	flags.BoolVar(&s.stream, "stream", false, "stream replies, and measure the time to the first token")
	parsed(flags, &s.Timeout, "timeout", "give up on an attempt after this `TIME` (default 5m)", duration)
	parsed(flags, &s.Retries, "retries", "repeat a failed request up to `N` times (default 4, or 10 under a rate limit)", optional(atLeast(0)))
}

func (s *Spec) scoringFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.judge.Target, "judge-url", "", "`URL` of a model that rates each answer, as judge_score")
	flags.StringVar(&s.judge.Model, "judge-model", system.DefaultModel, "`NAME` of the judge's model")
	flags.StringVar(&s.judge.keyEnv, "judge-api-key-env", "", "`VARIABLE` that holds the judge's key")
	flags.BoolVar(&s.NoiseFloor, "noise-floor", false, "send each logged request twice, unchanged, to see how much replies differ by chance")
	flags.StringArrayVar(&s.ignoreArgs, "ignore-arg", nil, "leave the argument `NAME` out when agreement compares tool calls; repeatable")
	flags.BoolVar(&s.Unsafe, "unsafe-no-sandbox", false, "run code that the model wrote without a sandbox, with your own permissions")
}

func (o *Output) analysisFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.ScoreField, "score-field", "", "use `FIELD` as the main score of every dataset (default: the dataset's own, else f1)")
	parsed(flags, &o.Threshold, "threshold", "an example passes if its main score is at least `SCORE` (default 0.7)", optional(number))
	flags.StringVar(&o.Baseline, "baseline", "", "`NAME` of the system to compare with (default: baseline, else the first)")
	parsed(flags, &o.MaxDrop, "max-drop", "exit with 4 unless the run shows that every system's score drops by less than `D`, "+
		"such as 0.02", optional(number))
	parsed(flags, &o.MinCompression, "min-compression", "exit with 4 unless every system shortens the prompt by at least the share "+
		"`R`, such as 0.3", optional(number))
	parsed(flags, &o.MinSaving, "min-saving", "exit with 4 unless the run shows that every system cuts the cost by at least the "+
		"share `R`, such as 0.2", optional(number))
	parsed(flags, &o.MonthlySpend, "monthly-spend", "show savings in dollars a month, given that you now spend this many "+
		"`USD` a month", positive)
	flags.StringVar(&o.ParetoCost, "pareto-cost", "", "`FIGURE` that pareto_rank uses as the cost: usd_per_pass (the default, if "+
		"prices are known), cost_of_pass or latency")
}

func (s *Spec) moneyFlags(flags *pflag.FlagSet) {
	s.priceFlags(flags)
	parsed(flags, &s.BudgetUSD, "budget", "send no more requests once this many `USD` are spent", positive)
	flags.BoolVar(&s.DryRun, "dry-run", false, "print the requests, tokens and input cost, and send nothing")
	flags.BoolVar(&s.stopEarly, "stop-early", false, "stop asking a system once it is clear whether it keeps the score")
}

func (s *Spec) runningFlags(flags *pflag.FlagSet) {
	parsed(flags, &s.Workers, "max-workers", "send up to `N` requests at a time, or auto to find the limit (default 1, or all cores "+
		"in a replay of built-in reducers)", workers)
	parsed(flags, &s.RPM, "rpm", "start at most `N` requests a minute", positive)
	flags.StringVar(&s.cacheDir, "cache-dir", "", "store replies in `DIR`, and reuse them in later runs")
	flags.StringArrayVar(&s.refresh, "refresh", nil, "ignore the stored replies of the system `NAME`; repeatable")
	parsed(flags, &s.Shard, "shard", "run only part `K/N` of the examples, with K counted from 0; the report command merges the parts", shard)
	flags.StringVar(&s.config, "config", "", "read the run from a YAML `FILE`; flags override it")
}

func (o *Output) outputFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Format, "output", "table", "`FORMAT` of the report on stdout: table, json, html or csv")
	flags.StringArrayVar(&o.Saves, "save", nil, "also write the report to `FILE`, as .json, .html, .csv or .md; repeatable")
	flags.BoolVar(&o.noText, "no-text", false, "leave all prompts, replies, paths and error messages out of the reports, so that you "+
		"can share them")
}
