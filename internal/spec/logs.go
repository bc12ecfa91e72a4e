package spec

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/endpoint"
)

// since reads a date or a time, which is local unless it names a zone, or an age.
func since(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return t, nil
		}
	}
	const day, century = 24 * time.Hour, 100 * 365 * 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"h": time.Hour, "d": day, "w": 7 * day} {
		count, found := strings.CutSuffix(strings.ToLower(text), suffix)
		if n, err := strconv.ParseFloat(strings.TrimSpace(count), 64); found && err == nil && n > 0 {
			return time.Now().Add(-time.Duration(min(n*float64(unit), float64(century)))), nil
		}
	}
	return time.Time{}, errors.New("want a date such as 2026-03-01, or an age in hours, days or weeks such as 12h, 30d or 2w")
}

// sayWhereLogsGo names the servers that will be sent text from logs. That includes servers on this machine, which
// may pass the text on, unless their upstream is the offline model.
func (s *Spec) sayWhereLogsGo(host Host, datasets []core.Dataset, lineup []System) {
	if s.DryRun || !slices.ContainsFunc(datasets, func(d core.Dataset) bool { return d.Sensitive }) {
		return
	}
	offline := s.offline()
	var hosts []string
	add := func(target string, beforeOffline bool) {
		if !strings.Contains(target, "://") {
			target = "//" + target
		}
		if u, err := url.Parse(target); err == nil && u.Host != "" && !slices.Contains(hosts, u.Host) && (!beforeOffline || !endpoint.IsLoopback(u)) {
			hosts = append(hosts, u.Host)
		}
	}
	for _, system := range lineup {
		if system.Kind == Proxy && (!offline || s.meter != "") { // a replay refuses any other proxy
			add(system.Target, offline)
		}
	}
	if !offline {
		add(s.Upstream.Target, false)
	}
	if add(s.judge.Target, false); hosts != nil {
		host.Say("the logs, with any source code and secrets in them, will be sent to " + strings.Join(hosts, " and "))
	}
}
