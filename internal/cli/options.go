package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	cb "contextbench"
	"contextbench/system"
)

// offline as --upstream is the built-in reader.
const offline = "offline"

// options are the flags of a run.
type options struct {
	systems  []systemSpec // --proxy, --launch and --exec, in order
	names    []string
	reducers []string
	upstream string
	meter    string

	datasets []string
	fields   map[string]string

	access
	temperature *float64
	maxTokens   int
	extraBody   string
	stream      bool
	timeout     time.Duration
	retries     *int

	judge     access
	judgeURL  string
	unsandbox bool

	price, priceFile string
	dryRun           bool
	stopEarly        bool
	cacheDir         string
	refresh          []string
	config           string

	keys map[string]string // by variable

	cb.Settings
	output
}

// access is the model to ask for, and the credentials to ask with.
type access struct {
	model   string
	keyEnv  string
	headers []string
}

// A systemSpec is a system that the user asked for. Only a config file gives it an access of its own.
type systemSpec struct {
	kind   string // proxy, launch, exec or reducer
	target string // the URL, command or reducer
	name   string
	access
}

func (o *options) groups() []flagGroup {
	return []flagGroup{
		{"Systems", o.systemFlags}, {"Data", o.dataFlags}, {"Requests", o.requestFlags}, {"Scoring", o.scoringFlags},
		{"Verdicts and gates", o.analysisFlags}, {"Money", o.moneyFlags}, {"Running", o.runningFlags},
		{"Output", o.outputFlags},
	}
}

func (o *options) systemFlags(flags *pflag.FlagSet) {
	add := func(kind, usage string) {
		flags.Func(kind, usage+"; repeatable", func(target string) error {
			o.systems = append(o.systems, systemSpec{kind: kind, target: target})
			return nil
		})
	}
	add("proxy", "`URL` of an OpenAI-compatible proxy")
	add("launch", "start the proxy `CMD`, with {port} and {upstream} filled in, behind the meter")
	add("exec", "run `CMD` as a compressor that speaks JSON lines")
	flags.StringArrayVar(&o.names, "name", nil, "`NAME` of each --proxy, --launch and --exec, in their order (default: its host or program)")
	flags.StringArrayVar(&o.reducers, "reducer", nil, "add the yardstick `METHOD:R`, keeping a share R of the tokens: "+
		"truncate:R, middle:R, bm25:R or none; bm25:0.1,0.5 makes two; repeatable")
	flags.StringVar(&o.upstream, "upstream", "", "`URL` of the model itself, or offline for the built-in reader; adds the system baseline")
	flags.StringVar(&o.meter, "meter", "", "relay the proxies' upstream calls at `HOST:PORT`, to measure them")
}

func (o *options) dataFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.datasets, "dataset", nil, "`NAME[:CONFIG]` or the path of a file; required, repeatable")
	o.sampleFlags(flags)
	flags.Func("field", "read a file's column as one of our fields: `FIELD=COLUMN`; repeatable", func(text string) error {
		field, column, _ := strings.Cut(text, "=")
		if field = strings.TrimSpace(field); field == "" || column == "" {
			return errors.New("want FIELD=COLUMN, such as context=passage")
		}
		if o.fields == nil {
			o.fields = map[string]string{}
		}
		o.fields[field] = column
		return nil
	})
}

func (o *options) sampleFlags(flags *pflag.FlagSet) {
	preset := "all, or 100 of a generated set"
	if o.MaxExamples > 0 {
		preset = strconv.Itoa(o.MaxExamples)
	}
	parsed(flags, &o.MaxExamples, "max-examples", "take `N` examples of each dataset (default "+preset+")", atLeast(1))
	flags.Lookup("max-examples").Shorthand = "n"
	parsed(flags, &o.Seed, "seed", "draw sample number `N`, and shuffle local files too", optional(seed))
}

func (o *options) requestFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.model, "model", system.DefaultModel, "`NAME` of the model to ask for")
	flags.StringVar((*string)(&o.ContextAs), "context-as", string(cb.AsSystem), "`PLACE` of the context: system, user or tool")
	flags.StringVar(&o.SystemPrompt, "system-prompt", "", "`TEXT` of a system message")
	parsed(flags, &o.temperature, "temperature", "sampling temperature `T` (default: the endpoint's)", optional(number))
	parsed(flags, &o.maxTokens, "max-tokens", "limit each reply to `N` tokens", atLeast(1))
	flags.StringVar(&o.extraBody, "extra-body", "", "`JSON` object of further request fields")
	flags.StringArrayVar(&o.headers, "header", nil, "send `'NAME: VALUE'` to the proxies and the upstream; repeatable")
	flags.StringVar(&o.keyEnv, "api-key-env", "", "`VARIABLE` that holds the key for the proxies and the upstream "+
		"(default: OPENAI_API_KEY, for loopback and OpenAI only)")
	flags.BoolVar(&o.stream, "stream", false, "stream replies, and measure the time to the first token")
	parsed(flags, &o.timeout, "timeout", "give up an attempt after this `TIME` (default 5m)", duration)
	parsed(flags, &o.retries, "retries", "repeat a failed request up to `N` times (default 4, or 10 under a rate limit)", optional(atLeast(0)))
}

func (o *options) scoringFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.judgeURL, "judge-url", "", "`URL` of a model that rates each answer, as judge_score")
	flags.StringVar(&o.judge.model, "judge-model", system.DefaultModel, "`NAME` of the judge's model")
	flags.StringVar(&o.judge.keyEnv, "judge-api-key-env", "", "`VARIABLE` that holds the judge's key")
	flags.BoolVar(&o.NoiseFloor, "noise-floor", false, "ask the baseline twice on logged traffic, to see how far it agrees with itself")
	flags.BoolVar(&o.unsandbox, "unsafe-no-sandbox", false, "run model-written code with your own rights")
}

func (o *options) moneyFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.price, "price", "", "dollars per million tokens of --model: `IN,OUT[,READ[,WRITE[,HOUR]]]`, the last three for its cache")
	flags.StringVar(&o.priceFile, "prices", "", "`FILE` of prices in LiteLLM's format")
	parsed(flags, &o.BudgetUSD, "budget", "start no request once this many `USD` are spent", positive)
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the requests, tokens and input cost, and send nothing")
	flags.BoolVar(&o.stopEarly, "stop-early", false, "stop asking a system once its verdict is settled")
}

func (o *options) runningFlags(flags *pflag.FlagSet) {
	parsed(flags, &o.Workers, "max-workers", "keep up to `N` requests in flight, or auto (default 1)", workers)
	parsed(flags, &o.RPM, "rpm", "start at most `N` requests a minute", positive)
	flags.StringVar(&o.cacheDir, "cache-dir", "", "store replies in `DIR`, and resume from it")
	flags.StringArrayVar(&o.refresh, "refresh", nil, "ask the system `NAME` afresh; repeatable")
	parsed(flags, &o.Shard, "shard", "run part `K/N` of the sample, K from 0; report merges the parts", shard)
	flags.StringVar(&o.config, "config", "", "read the run from a YAML `FILE`; flags override it")
}
