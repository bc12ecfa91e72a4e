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
		{"Systems", s.systemFlags}, {"Data", s.dataFlags}, {"Closed loops", s.loopFlags},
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

func (s *Spec) systemFlags(flags *pflag.FlagSet) {
	add := func(kind Kind, usage string) {
		repeated(flags, string(kind), usage, func(target string) error {
			s.systems = append(s.systems, System{Kind: kind, Target: target})
			return nil
		})
	}
	add(Proxy, "add the running proxy at `URL`")
	add(launch, "start the proxy `CMD`, with {port} and {upstream} filled in, and measure its calls")
	add(program, "run `CMD` as a compressor that speaks JSON lines")
	add(memory, "run `CMD` as a memory layer that speaks JSON lines")
	flags.StringArrayVar(&s.names, "name", nil, "`NAME` of each --proxy, --launch, --exec and --memory, in order (default: its host or program)")
	parsed(flags, &s.memoryTokens, "memory-tokens", "show the model up to `N` tokens of what a memory layer retrieves "+
		"(default "+strconv.Itoa(system.DefaultMemoryTokens)+")", atLeast(1))
	repeated(flags, "sweep", "make a system of each value, filling {NAME} in a command: `NAME=A,B,…`; several make a grid", s.addSweep)
	flags.StringArrayVar(&s.Reducers, "reducer", nil, "add a built-in `METHOD`: truncate:R, middle:R or bm25:R keeps a share R of the context, "+
		"mask:K the last K tool results, cap:N N tokens of each, and none nothing; repeatable")
	flags.StringVar(&s.Upstream.Target, "upstream", "", "`URL` of the model itself, or offline for the offline model; adds the system baseline")
	flags.StringVar(&s.meter, "meter", "", "relay the proxies' upstream calls at `HOST:PORT`, to measure them")
}

func (s *Spec) dataFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.Datasets, "dataset", nil, "`NAME` of a built-in set, or the path of your records or logs; required, repeatable")
	s.sampleFlags(flags)
	parsed(flags, &s.since, "since", "take only the logged conversations since `WHEN`: a date, or an age such as 30d", since)
	repeated(flags, "field", "read a file's column as one of our fields: `FIELD=COLUMN`", func(text string) error {
		field, column, _ := strings.Cut(text, "=")
		if field = strings.TrimSpace(field); field == "" || column == "" {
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
	parsed(flags, &s.MaxExamples, "max-examples", "take `N` examples or conversations of each dataset (default "+preset+")", atLeast(1))
	flags.Lookup("max-examples").Shorthand = "n"
	parsed(flags, &s.Seed, "seed", "draw sample number `N`, and shuffle local files too", optional(seed))
	parsed(flags, &s.Repeats, "repeats", "ask each example `K` times, for a model that samples; its repeats count as one draw", atLeast(1))
}

// flags are those that a system in a config file may also have for itself.
func (a *Access) flags(flags *pflag.FlagSet) {
	flags.StringVar(&a.Model, "model", "", "`NAME` of the model to ask for (default: a logged request's own, else "+system.DefaultModel+")")
	parsed(flags, &a.API, "api", "`PROTOCOL` of the prompts that we write: chat, messages or responses (default: by the URL, else chat)", protocol)
	parsed(flags, &a.ExtraBody, "extra-body", "`JSON` object of further request fields", object)
	flags.StringArrayVar(&a.headers, "header", nil, "send `'NAME: VALUE'` to the proxies and the upstream; repeatable")
	flags.StringVar(&a.keyEnv, "api-key-env", "", "`VARIABLE` that holds the key for the proxies and the upstream "+
		"(default: OPENAI_API_KEY or ANTHROPIC_API_KEY, for loopback and its own provider only)")
}

func (s *Spec) requestFlags(flags *pflag.FlagSet) {
	s.flags(flags)
	flags.StringVar((*string)(&s.ContextAs), "context-as", string(core.AsSystem), "`PLACE` of the context: system, user or tool")
	flags.StringVar(&s.SystemPrompt, "system-prompt", "", "`TEXT` of a system message")
	parsed(flags, &s.temperature, "temperature", "sampling temperature `T` (default: the endpoint's)", optional(number))
	parsed(flags, &s.maxTokens, "max-tokens", "limit each reply to `N` tokens", atLeast(1))
	flags.BoolVar(&s.stream, "stream", false, "stream replies, and measure the time to the first token")
	parsed(flags, &s.Timeout, "timeout", "give up an attempt after this `TIME` (default 5m)", duration)
	parsed(flags, &s.Retries, "retries", "repeat a failed request up to `N` times (default 4, or 10 under a rate limit)", optional(atLeast(0)))
}

func (s *Spec) scoringFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.judge.Target, "judge-url", "", "`URL` of a model that rates each answer, as judge_score")
	flags.StringVar(&s.judge.Model, "judge-model", system.DefaultModel, "`NAME` of the judge's model")
	flags.StringVar(&s.judge.keyEnv, "judge-api-key-env", "", "`VARIABLE` that holds the judge's key")
	flags.BoolVar(&s.NoiseFloor, "noise-floor", false, "ask the baseline twice on logged traffic, to see how far it agrees with itself")
	flags.StringArrayVar(&s.ignoreArgs, "ignore-arg", nil, "leave the argument `NAME` out when agreement compares tool calls; repeatable")
	flags.BoolVar(&s.Unsafe, "unsafe-no-sandbox", false, "run model-written code with your own rights")
}

func (o *Output) analysisFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.ScoreField, "score-field", "", "`FIELD` to use as every dataset's main score (default: its own, else f1)")
	parsed(flags, &o.Threshold, "threshold", "least main `SCORE` that passes (default 0.7)", optional(number))
	flags.StringVar(&o.Baseline, "baseline", "", "`NAME` of the system to compare with (default: baseline, else the first)")
	parsed(flags, &o.MaxDrop, "max-drop", "exit 4 unless every system is shown to lose less than `D` of score", optional(number))
	parsed(flags, &o.MinCompression, "min-compression", "exit 4 unless every system saves a share `R` of the prompt", optional(number))
	parsed(flags, &o.MinSaving, "min-saving", "exit 4 unless every system is shown to save a share `R` of the dollars", optional(number))
	parsed(flags, &o.MonthlySpend, "monthly-spend", "give savings in dollars a month, where the baseline costs this many `USD`", positive)
	flags.StringVar(&o.ParetoCost, "pareto-cost", "", "cost `FIGURE` of pareto_rank: usd_per_pass (default, given prices), cost_of_pass or latency")
}

func (s *Spec) moneyFlags(flags *pflag.FlagSet) {
	s.priceFlags(flags)
	parsed(flags, &s.BudgetUSD, "budget", "start no request once this many `USD` are spent", positive)
	flags.BoolVar(&s.DryRun, "dry-run", false, "print the requests, tokens and input cost, and send nothing")
	flags.BoolVar(&s.stopEarly, "stop-early", false, "stop asking a system once its verdict is settled")
}

func (s *Spec) runningFlags(flags *pflag.FlagSet) {
	parsed(flags, &s.Workers, "max-workers", "keep up to `N` requests in flight, or auto (default 1)", workers)
	parsed(flags, &s.RPM, "rpm", "start at most `N` requests a minute", positive)
	flags.StringVar(&s.cacheDir, "cache-dir", "", "store replies in `DIR`, and resume from it")
	flags.StringArrayVar(&s.refresh, "refresh", nil, "ask the system `NAME` afresh; repeatable")
	parsed(flags, &s.Shard, "shard", "run part `K/N` of the sample, K from 0; report merges the parts", shard)
	flags.StringVar(&s.config, "config", "", "read the run from a YAML `FILE`; flags override it")
}

func (o *Output) outputFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Format, "output", "table", "`FORMAT` of the report on stdout: table, json, html or csv")
	flags.StringArrayVar(&o.Saves, "save", nil, "also write the report to `FILE`, as .json, .html, .csv or .md; repeatable")
	flags.BoolVar(&o.noText, "no-text", false, "leave all prompts, replies, paths and error messages out of the reports, to share them")
}
