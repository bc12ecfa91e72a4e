package metric

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"contextbench/core"
	"contextbench/internal/words"
	"contextbench/prompt"
)

// Caveats returns the reasons why r cannot support a claim. They are r.Caveats if [Compare] has set those, and otherwise
// they are worked out from the rows.
func Caveats(r *core.Result) []core.Caveat {
	if len(r.Caveats) > 0 || r.Caveats != nil && len(r.Comparisons) > 0 {
		return r.Caveats
	}
	return newRun(r).caveats()
}

// Describe returns a caveat's message, with the name of its dataset if it has one.
func Describe(c core.Caveat) string {
	if c.Dataset != "" {
		return c.Message + " The dataset is " + c.Dataset + "."
	}
	return c.Message
}

// about returns the caveats that hold for the whole run, or for one of the systems.
func about(caveats []core.Caveat, systems ...string) []core.Caveat {
	return slices.DeleteFunc(slices.Clone(caveats), func(c core.Caveat) bool { return !c.About(systems...) })
}

// blocking returns the first caveat that blocks all of the claims, or nil.
func blocking(caveats []core.Caveat, claims ...core.Claim) *core.Caveat {
	if i := slices.IndexFunc(caveats, func(c core.Caveat) bool { return c.Blocking(claims...) }); i >= 0 {
		return &caveats[i]
	}
	return nil
}

// hidesSaving reports whether a caveat leaves it unknown whether a system costs more or less. Its savings are then n/a.
func hidesSaving(c core.Caveat) bool {
	return slices.Contains([]core.CaveatCode{core.CaveatNoCall, core.CaveatUncounted, core.CaveatUnmetered, core.CaveatSharedCache}, c.Code)
}

var (
	onCost    = []core.Claim{core.ClaimCost}
	onQuality = []core.Claim{core.ClaimQuality}
	onBoth    = []core.Claim{core.ClaimCost, core.ClaimQuality}
)

// A caveatList collects the caveats of one system, or of the whole run.
type caveatList struct {
	system string
	all    []core.Caveat
}

func (l *caveatList) add(code core.CaveatCode, blocks []core.Claim, format string, args ...any) {
	l.all = append(l.all, core.Caveat{Code: code, System: l.system, Blocks: blocks, Message: fmt.Sprintf(format, args...)})
}

// addWhere adds a caveat if it holds for any row. The format has one verb, for as many as "3 of 50 examples".
func (l *caveatList) addWhere(rows []*core.Row, holds func(*core.Row) bool, code core.CaveatCode, blocks []core.Claim, format string) {
	if n := count(rows, holds); n > 0 {
		noun := "example"
		if !slices.ContainsFunc(rows, func(row *core.Row) bool { return row.Step == 0 }) {
			noun = "step"
		}
		l.add(code, blocks, format, words.Whole(n)+" of "+words.Count(len(rows), noun))
	}
}

// caveats lists those of the whole run first, and then each system's, the most serious first.
func (r *run) caveats() []core.Caveat {
	l := &caveatList{all: []core.Caveat{}}
	r.checkRun(l)
	for _, system := range r.Config.Systems {
		l.system = system.Name
		r.checkReplies(l)
		switch {
		case len(r.Config.Systems) == 1:
			continue // the rest are about comparisons
		case system.Name == r.baseline:
			checkBaselineScore(l, r.rows[system.Name])
		case severalDatasets(r.rows[system.Name]):
			checkDatasets(l, pair(r.rows[system.Name], r.rows[r.baseline]), &r.Config)
		}
		r.checkCost(l)
	}
	return l.all
}

const offlineMessage = "The offline model answered. It is not a language model, so the scores say nothing about a real one."

// offline reports whether the offline model answered for a system, in this process or through context-bench serve.
func (r *run) offline(system string) bool {
	return r.profile(system).Offline() || slices.ContainsFunc(r.rows[system], found(core.FoundOffline))
}

func (r *run) checkRun(l *caveatList) {
	if r.Config.Incomplete != "" {
		l.add(core.CaveatIncomplete, onBoth, "The run is incomplete.")
	}
	switch {
	case r.replay:
		l.add(core.CaveatOffline, onQuality, "This is a replay: the replies are those in your logs, and the prompt cache is simulated. "+
			"It cannot show whether the agent would still do its work as well.")
	case r.offline(r.baseline):
		l.add(core.CaveatOffline, onQuality, offlineMessage)
	}
}

func uncounted(row *core.Row) bool { return len(row.Metadata.Uncounted) > 0 }

func lateCallsUnchecked(row *core.Row) bool { return row.Metadata.LateCallsUnchecked }

// missesCalls reports whether a row lacks calls that the meter should have counted.
func missesCalls(row *core.Row) bool { return uncounted(row) || found(core.FoundNoCall)(row) }

// checkReplies looks for reasons to distrust a system's replies, whatever it is compared with.
func (r *run) checkReplies(l *caveatList) {
	rows, offline := r.rows[l.system], r.offline(l.system)
	if allFailed(rows) {
		l.add(core.CaveatAllFailed, onBoth, "Every request failed.")
	}
	l.addWhere(rows, found(core.FoundNoCall), core.CaveatNoCall, onBoth,
		"The meter saw no call to the model on %s, so the saving is unknown. Point the proxy at the meter, and turn off any response cache.")
	l.addWhere(rows, uncounted, core.CaveatUncounted, onBoth, "Some calls could not be counted on %s, so the cost is too low and the saving is unknown.")
	l.addWhere(rows, found(core.FoundPromptCut), core.CaveatPromptCut, onBoth,
		"The server cut the prompt on %s: it billed far fewer tokens than were sent. Raise its context length, such as Ollama's num_ctx.")
	if offlineRun := r.replay || r.offline(r.baseline); offline && !offlineRun {
		l.add(core.CaveatOffline, onQuality, offlineMessage)
	} else if !offlineRun {
		return // a real provider has accepted or refused each request
	}
	l.addWhere(rows, found(core.FoundResultParted), core.CaveatRefused, onBoth,
		"Providers would refuse the request on %s, because a tool result is separated from its call.")
	l.addWhere(rows, found(core.FoundSignedChanged), core.CaveatRefused, onBoth,
		"Providers would refuse the request on %s, because the history changed before a signed thinking block.")
}

// checkBaselineScore looks for a baseline that cannot do the task.
func checkBaselineScore(l *caveatList, rows []*core.Row) {
	var main scorer
	scored := main.scored(rows)
	switch score := mean(scored, main.score); {
	case !(score < core.LeastBaseline) || allFailed(scored):
	case 2*count(scored, overflowed) > float64(len(scored)):
		l.addWhere(scored, overflowed, core.CaveatLowBaseline, onBoth,
			"The prompt did not fit the model on %s, so there is almost no score to keep. Choose another system with --baseline.")
	default:
		advice := "Read the replies, and check the model and --score-field."
		if slices.ContainsFunc(scored, func(row *core.Row) bool { return row.Task != nil }) {
			advice = "Read the agent's diffs and the output of the checks, and try easier tasks or a stronger model."
		}
		l.add(core.CaveatLowBaseline, onBoth, "The score is only %s, so even a system that sent nothing would keep it. %s", words.Score(score), advice)
	}
}

func severalDatasets(rows []*core.Row) bool {
	return slices.ContainsFunc(rows, func(row *core.Row) bool { return row.Dataset != rows[0].Dataset })
}

// checkDatasets looks for a loss on one of several datasets, which the mean over all of them could hide.
func checkDatasets(l *caveatList, p pairs, config *core.Config) {
	paired, gains := p.differences()
	if !severalDatasets(paired) {
		return
	}
	rowsOf, gainsOf := map[string][]*core.Row{}, map[string][]float64{}
	for i, row := range paired {
		rowsOf[row.Dataset], gainsOf[row.Dataset] = append(rowsOf[row.Dataset], row), append(gainsOf[row.Dataset], gains[i])
	}
	for _, dataset := range slices.Sorted(maps.Keys(rowsOf)) {
		sample := gainSample(rowsOf[dataset], gainsOf[dataset], config)
		if sample.Mean() >= -config.Margin() {
			continue
		}
		if low, high := sample.Interval(); high < -config.Margin() {
			l.add(core.CaveatDatasetLoss, onQuality, "On one dataset of %s, the score changes by %s, which is a larger loss than the allowed %g.",
				words.Count(len(rowsOf[dataset]), "example"), words.WithInterval(words.ScoreChange, sample.Mean(), &low, &high), config.Margin())
			l.all[len(l.all)-1].Dataset = dataset
		}
	}
}

// checkCost looks for reasons to distrust the dollars of a system, in a run that compares systems.
func (r *run) checkCost(l *caveatList) {
	rows, system, isBaseline := r.rows[l.system], r.profile(l.system), l.system == r.baseline
	priced := r.unpriced.without(rows)
	const givePrice = " Give the price with --price or --prices."
	if isBaseline && 2*len(priced) < len(rows) {
		l.add(core.CaveatUnpriced, onCost, "Dollars cover less than half of the run, because a model has no known price."+givePrice)
	} else if isBaseline || !slices.ContainsFunc(r.unpriced.without(r.rows[r.baseline]), unpriced) {
		l.addWhere(priced, unpriced, core.CaveatUnpriced, onCost, "The total cost is unknown, because a model has no known price on %s."+givePrice)
	}
	const meter = " Put the proxy behind the meter, with --launch or --meter."
	switch {
	case r.hidesPrompts(l.system):
		l.add(core.CaveatUnmetered, onCost, "The cost is unknown, because it depends on prompts that the proxy forwarded and we could not see."+meter)
	case !isBaseline && slices.ContainsFunc(rows, func(row *core.Row) bool { return replied(row) && row.Claims(system.Kind) }):
		l.add(core.CaveatSelfReported, onCost, "The cost is only what the system itself reports. To measure it, use --launch or --meter.")
	case !slices.ContainsFunc(rows, missesCalls):
		l.addWhere(rows, estimated, core.CaveatEstimated, onCost, "The cost is only an estimate, because we did not get the full usage on %s.")
	}
	if r.Config.AsBilled && slices.ContainsFunc(rows, func(row *core.Row) bool { return row.Metadata.CacheReadTokens > 0 }) {
		l.add(core.CaveatSharedCache, onCost, "The cost counts cache reads that other systems may have paid for, so the saving is unknown. Run it again.")
	}
	if isBaseline {
		if share := billedShareOfLogs(rows); share < core.LeastReplayed && !system.Offline() {
			l.add(core.CaveatPartialLogs, onCost, "Savings are overstated, because only %s of the prompt tokens in your logs were sent. "+
				"The logs probably lack the system prompt and the tools. A replay with --upstream offline allows for those.", words.Percent(share))
		}
		return
	}
	if !allFailed(rows) && slices.ContainsFunc(rows, failed) {
		var main scorer
		l.addWhere(pair(rows, r.rows[r.baseline]).ours, func(row *core.Row) bool { return failed(row) && !main.has(row) },
			core.CaveatFailedSteps, onCost, "The request failed on %s, so the saving is not reliable.")
	}
	// Few systems make late calls, so only a gate asks for this proof, and only of the kinds that take notes.
	if r.Config.MinSaving != nil && (system.Kind.Watched() || system.Kind.Remembers()) && slices.ContainsFunc(rows, lateCallsUnchecked) {
		l.add(core.CaveatLateCalls, onCost, "The cost may be too low, because the run was too short to see calls that are made some seconds "+
			"after a reply. Run it again with --min-saving, which listens for %.0f seconds, or with more examples.", core.LateCallWindow.Seconds())
	}
	if system.Kind.Remembers() && r.baselineRereads(rows) {
		l.add(core.CaveatUncached, onCost, "The saving is overstated, because the baseline did not read the shared history from the cache. "+
			"Use break_even_questions instead.")
	}
	if r.replay && r.lacksRefetch(rows) {
		l.add(core.CaveatUnknownLosses, onCost, "An older release saved this replay, so the cost of fetching removed text again is unknown. Run it again.")
	}
	r.checkLateCompaction(l)
}

// hidesPrompts reports whether a system is an unmetered proxy whose cost we had to guess from the prompts that we sent
// it. If it rewrote them, it may have read a cache that an earlier run paid for.
func (r *run) hidesPrompts(system string) bool {
	guessed := func(row *core.Row) bool { // a reported read that we priced as a miss cannot make the system look cheaper
		return estimated(row) && (row.Metadata.OwnCacheReadTokens > 0 || row.Metadata.CacheReadTokens == 0)
	}
	return system != r.baseline && r.profile(system).Kind.SelfReported() && slices.ContainsFunc(r.rows[system], guessed)
}

// lacksRefetch reports whether a system lost text in a replay that has no estimates of refetching. Such a replay also has
// no [core.Metadata.Content], since the same release added both.
func (r *run) lacksRefetch(rows []*core.Row) bool {
	return !slices.ContainsFunc(r.rows[r.baseline], func(row *core.Row) bool { return row.Metadata.Content != nil }) &&
		!slices.ContainsFunc(rows, func(row *core.Row) bool { return row.RefetchUSD > 0 }) &&
		slices.ContainsFunc(rows, func(row *core.Row) bool { return row.Retained != nil && !*row.Retained })
}

// baselineRereads reports whether the baseline of a memory layer paid in full for most histories at every question,
// where the provider caches only at marks or at the ends of turns. A real application would lay out its prompts better.
func (r *run) baselineRereads(layer []*core.Row) bool {
	rows := r.rows[r.baseline]
	marked := r.profile(r.baseline).API == prompt.Messages
	if !marked && !slices.ContainsFunc(rows, func(row *core.Row) bool { return row.Metadata.CacheWriteTokens > 0 }) {
		return false
	}
	repeated := 1 - count(layer, hasIngest)/float64(len(rows))
	history := func(row *core.Row) float64 { return float64(*cmp.Or(row.Metadata.HistoryTokens, new(0))) }
	read := func(row *core.Row) float64 { return min(history(row), float64(row.Metadata.OwnCacheReadTokens)) }
	return sum(rows, read) < repeated*sum(rows, history)/2
}

// billedShareOfLogs divides the prompt tokens that rows were billed for by those in their logs. It is NaN with no logs.
func billedShareOfLogs(rows []*core.Row) float64 {
	rows = where(rows, func(row *core.Row) bool { return len(row.Metadata.Logged) > 0 && replied(row) && billed(row) })
	return sum(rows, promptTokens) / sum(rows, func(row *core.Row) float64 { return float64(row.Metadata.Logged[0].PromptTokens) })
}
