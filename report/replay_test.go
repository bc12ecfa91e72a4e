package report_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"contextbench/core"
	"contextbench/metric"
	"contextbench/report"
	"contextbench/report/internal/brief"
)

// lineUp is a replay of the default reducers on logs of an agent, in conversations of 50 steps. At each step the
// baseline pays 6 cents for reads, 3 for writes and 1 for output.
func lineUp(agent string, conversations int) *core.Result {
	r := &core.Result{Config: core.Config{Settings: core.Settings{Replay: true}}}
	for _, s := range []struct {
		name, keep             string
		reads, writes, refetch float64 // in cents
		miss                   core.MissCause
	}{
		{"baseline", "", 6, 3, 0, ""}, {"cap:2000", "2000", 5, 3, 0.5, ""}, {"mask:10", "10", 4, 8, 1, core.MissHistoryChanged},
		{"compact:100k", "100000", 3, 4, 1.8, ""}, {"compact:200k", "200000", 4, 3.5, 0.1, ""}, {"ttl:5m", "5", 6, 3, 0, ""}, {"ttl:1h", "60", 6, 4, 0, ""},
	} {
		method, _, _ := strings.Cut(s.name, ":")
		profile := core.Profile{Name: s.name, Kind: core.KindReducer, Settings: map[string]string{"url": "offline", "reducer": method, "keep": s.keep}}
		if s.name == "baseline" {
			profile.Kind = core.KindDirect
		}
		r.Config.Systems = append(r.Config.Systems, profile)
		for i := range 50 * conversations {
			usd := (s.reads + s.writes + 1) / 100
			row := core.Row{
				System: s.name, Dataset: "logs", ExampleID: fmt.Sprint(i), Group: fmt.Sprint(i / 50), Position: i, Step: i%50 + 1,
				Outcome: core.Answered, Unscored: core.Replayed, InputTokens: 9000, OutputTokens: new(int(1500 * s.reads)), TokenSource: core.SourceMeasured,
				CostUSD: &usd, Costs: core.TokenCosts{CacheRead: s.reads / 100, CacheWrite: s.writes / 100, Output: 0.01}, RefetchUSD: s.refetch / 100,
				Metadata: core.Metadata{Usage: core.Usage{PromptTokens: 9000}, Requests: 1},
			}
			charge := core.Charge{Model: fmt.Sprintf("claude-sonnet-4-%d-20250929", i/50%6), CostUSD: &usd}
			switch {
			case row.Step == 10:
				charge.Miss = &core.Miss{Cause: []core.MissCause{core.MissExpired, core.MissCompacted, core.MissUnexplained}[i/50%3], USD: new(0.02)}
			case row.Step%20 == 0 && s.miss != "":
				charge.Miss = &core.Miss{Cause: s.miss, USD: new(0.05)}
			case row.Step == 50:
				row.Metadata.Content = map[string]core.ContentTokens{core.ContentInstructions: {CacheRead: 3}, core.ContentUser: {CacheRead: 1}}
				for n, tool := range []string{"Read", "Bash", "Grep"} {
					row.Metadata.Content[core.ContentToolResult+tool] = core.ContentTokens{CacheRead: 3 - n, CacheWrite: 3 - n}
				}
			}
			row.Metadata.Charges = []core.Charge{charge}
			r.Rows = append(r.Rows, row)
			if s.name == "baseline" {
				origin := &core.Origin{Agent: agent, Project: fmt.Sprint("secret-project-", i/50%8)}
				r.Examples = append(r.Examples, core.ExampleInfo{Dataset: "logs", ID: row.ExampleID, Position: i, Origin: origin})
			}
		}
	}
	r.Summarize(metric.Standard()...)
	return r
}

func TestAReplayFitsOneScreen(t *testing.T) {
	table := render(t, "table", lineUp("Claude Code", 20))
	checkGolden(t, "replay", table)
	if screen, _, _ := strings.Cut(table, "## Systems"); strings.Count(screen, "\n") > 36 {
		t.Errorf("the advice, the table and the spending take %d lines", strings.Count(screen, "\n"))
	}
}

func TestOnlyAReducerThatSavesHasItsSetting(t *testing.T) {
	for agent, want := range map[string][]string{
		"Claude Code": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW=233000", "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS=2000"},
		"Codex":       {"-c model_auto_compact_token_limit=200000", "-c tool_output_token_limit=2000"},
		"opencode":    nil,
	} {
		table := unwrapped(t, lineUp(agent, 20))
		for _, setting := range want {
			if !strings.Contains(table, setting) {
				t.Errorf("%s lacks %s", agent, setting)
			}
		}
		if strings.Contains(table, "TTL") || want == nil && strings.Contains(table, "In "+agent) {
			t.Errorf("%s has a setting that saves nothing, or that is not confirmed:\n%s", agent, table)
		}
	}
}

func TestAnotherModelChangesOnlyThePriceInAReplay(t *testing.T) {
	r := replay(1)
	r.Config.Systems[1].Kind, r.Config.Systems[1].Model = core.KindDirect, "small"
	for i := range r.BySystem()["s"] {
		r.BySystem()["s"][i].Metadata.Charges[0].Model = "small"
	}
	if table := unwrapped(t, r); !strings.Contains(table, "s: Sends the same prompts to small. In a replay, that changes only the price") {
		t.Error(table)
	}
}

func TestSpendWithoutText(t *testing.T) {
	bare := lineUp("Claude Code", 20).WithoutText()
	for range 2 {
		if all := render(t, "table", bare) + render(t, "json", bare); strings.Contains(all, "secret") || strings.Contains(all, "Grep") ||
			!strings.Contains(all, "By project") {
			t.Errorf("a project or a tool is named, or the split is missing:\n%s", render(t, "table", bare))
		}
		bare.Summarize(metric.Standard()...)
	}
}

func TestTheDecisionAndItsThreeFigures(t *testing.T) {
	scoring := func(score float64, analysis core.Analysis) *core.Result {
		return paired(func(r *core.Result, row *core.Row) {
			if r.Config.Analysis, row.Group = analysis, ""; row.System == "s" {
				row.Scores["f1"] = score
			}
		})
	}
	loose := core.Analysis{MaxDrop: new(0.5)}
	regressed := scoring(0.1, core.Analysis{})
	regressed.Against = metric.Against(regressed, scoring(1, core.Analysis{}), 0.02)
	for want, r := range map[string]*core.Result{
		"use s −50% ±0.000 Sure":                    scoring(1, loose),
		"try s −50% ±0.000 Not sure yet":            scoring(1, core.Analysis{}),
		"keep s −50% −0.900 Sure":                   scoring(0.1, core.Analysis{}),
		"failed s −50% −0.900 Sure":                 scoring(0.1, core.Analysis{MaxDrop: new(0.1)}),
		"failed s ±0% −0.900 Sure":                  regressed,
		"try compact:200k −14% Unknown An estimate": lineUp("Codex", 20),
	} {
		d := brief.Of(r, brief.Public).Decision
		got := fmt.Sprint(d.Kind, " ", d.System)
		for _, figure := range d.Figures {
			got += " " + figure.Value
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkReplayTable(b *testing.B) {
	for _, conversations := range []int{60, 1430} { // 21,000 and 500,500 rows
		r := lineUp("Claude Code", conversations)
		b.Run(fmt.Sprint(len(r.Rows), " rows"), func(b *testing.B) {
			for b.Loop() {
				r.Summarize(metric.Standard()...)
				if err := report.Write(io.Discard, "table", r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
