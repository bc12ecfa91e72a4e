package tasks

import (
	"fmt"
	"strings"
)

const (
	domains = "cart|billing|search|ledger|catalog|shipping|profile|pricing|stock|review|coupon|session|invoice|export|media|tax"
	things  = "batch|queue|pool|page|window|retry|upload|index|cursor|bucket|shard|lease|chunk|frame|token|job"
	verbs   = "load|merge|reserve|flush|expand|resolve|submit|rebuild|scan|apply|collect|publish"
)

func (d *dataSource) service() string {
	return d.unique(func() string { return fmt.Sprintf("svc-%s-%d", d.pick(domains), d.between(10, 99)) })
}

func (d *dataSource) trace() string {
	return d.unique(func() string { return fmt.Sprintf("tr-%08x", d.Uint32()) })
}

func (d *dataSource) path() string {
	return d.unique(func() string { return fmt.Sprintf("src/%s/%s_%s.py", d.pick(domains), d.pick(verbs), d.pick(things)) })
}

func (d *dataSource) setting() string {
	return d.unique(func() string {
		return strings.ToUpper(d.pick(domains) + "_" + d.pick(things) + "_" + d.pick("limit|max|cap|quota|ceiling"))
	})
}

// incident traces a fault from an alert through a log and the code to a change of settings, and finds whom to page.
func incident(d *dataSource) task {
	alert, ack, service, trace := d.id("ALR"), d.id("ACK"), d.service(), d.trace()
	fault, path, setting, change, team := d.id("ERR"), d.path(), d.setting(), d.id("CHG"), d.id("TEAM")
	rota := []string{d.id("ENG"), d.id("ENG"), d.id("ENG"), d.id("ENG")}
	away, free := []string{rota[0], rota[1]}, rota[2]
	if d.IntN(2) == 0 {
		away, free = []string{rota[2], rota[0]}, rota[1]
	}
	var shifts []record
	for i, engineer := range rota {
		shifts = append(shifts, func(d *dataSource) string { return d.shift(team, i+1, engineer) })
	}
	return task{
		opening: fmt.Sprintf("Alert %s has fired. Follow its trace to the error, the error to the setting that its check reads, and that "+
			"setting to the change that is live. Then find whom to page: the first engineer, from tier 1 up, on the rota of the team that "+
			"made the change. I also need the alert's acknowledgement code.\n\n"+
			"Standing rule: %s and %s are on leave and must never be paged. Take the next tier instead.", alert, away[0], away[1]),
		answer: []field{
			{"change", "id of the change", []string{change}}, {"engineer", "id of the engineer", []string{free}},
			{"code", "acknowledgement code", []string{ack}},
		},
		tools: []tool{{
			name: "take_alert", description: "Takes an alert off the pager's queue, with its events.", once: true,
			params: []param{{"alert_id", "An alert's id, such as ALR-00000.", alert}},
			head:   object("alert", alert, "service", service, "trace", trace, "summary", "requests fail with status 500"), list: "events",
			facts: []record{func(d *dataSource) string {
				return object("at", d.now(), "event", "acknowledgement code issued", "detail", ack)
			}},
			filler: func(d *dataSource) string {
				return object("at", d.now(), "event", d.pick("probe failed|probe passed|threshold crossed|sample taken"),
					"detail", fmt.Sprintf("%d errors a minute", d.between(3, 400)))
			},
		}, {
			name: "read_log", description: "Reads a service's recent log.",
			params: []param{{"service", "The service that an alert names.", service}},
			facts: []record{
				func(d *dataSource) string { return d.failure(trace, fault, path) },
				func(d *dataSource) string { return d.failure(d.trace(), d.id("ERR"), d.path()) },
			},
			filler: (*dataSource).logLine,
		}, {
			name: "read_file", description: "Reads a source file.",
			params: []param{{"path", "A path as the log gives it.", path}},
			head:   "from app import metrics, settings, store\nfrom app.checks import ensure\n",
			facts:  []record{func(d *dataSource) string { return d.function(setting, fault) }},
			filler: func(d *dataSource) string { return d.function(d.setting(), d.id("ERR")) },
		}, {
			name: "list_changes", description: "Lists the changes to the group of settings that a setting is in.", list: "[]",
			params: []param{{"setting", "A setting's name in capitals, as the code has it.", setting}},
			facts: []record{
				func(d *dataSource) string { return d.change(change, setting, "live", team) },
				func(d *dataSource) string { return d.change(d.id("CHG"), setting, "reverted", d.id("TEAM")) },
				func(d *dataSource) string { return d.change(d.id("CHG"), setting, "draft", d.id("TEAM")) },
			},
			filler: func(d *dataSource) string {
				return d.change(d.id("CHG"), d.setting(), d.pick("live|live|reverted|draft"), d.id("TEAM"))
			},
		}, {
			name: "get_rota", description: "Gets today's on-call rota of the department that a team is in.", list: "[]",
			params: []param{{"team", "A team's id, such as TEAM-00000.", team}},
			facts:  shifts,
			filler: func(d *dataSource) string { return d.shift(d.id("TEAM"), d.between(1, 4), d.id("ENG")) },
		}},
	}
}

func (d *dataSource) failure(trace, fault, path string) string {
	return fmt.Sprintf("%s ERROR [%s] check failed with %s in %s, status=500", d.now(), trace, fault, path)
}

func (d *dataSource) logLine() string {
	switch roll := d.IntN(20); {
	case roll == 0:
		return d.failure(d.trace(), d.id("ERR"), d.path())
	case roll < 3:
		return fmt.Sprintf("%s WARN [%s] slow reply from %s, retry %d of 3", d.now(), d.trace(), d.service(), d.between(1, 3))
	case roll < 7:
		return fmt.Sprintf("%s DEBUG [%s] cache %s for %s:%d", d.now(), d.trace(), d.pick("hit|miss"), d.pick(things), d.IntN(9000))
	}
	return fmt.Sprintf("%s INFO [%s] %s /v2/%s/%d status=200 took=%dms",
		d.now(), d.trace(), d.pick("GET|GET|POST|PUT"), d.pick(domains), d.IntN(9000), d.between(3, 900))
}

func (d *dataSource) function(setting, fault string) string {
	verb, thing, domain := d.pick(verbs), d.pick(things), d.pick(domains)
	body := d.pick("rows = [store.get(item.key) for item in items if item.ready]|rows = sorted(items, key=lambda item: item.updated)|" +
		"rows = store.fetch_many({item.key for item in items})|rows = [item for item in items if not item.expired()]")
	return fmt.Sprintf("\ndef %s_%s_%s(items, timeout=%d):\n    ensure(len(items) <= settings.%s, %q)\n    %s\n"+
		"    metrics.count(\"%[2]s.%[1]s\", len(rows))\n    return store.%[1]s(rows, timeout=timeout)\n",
		verb, domain, thing, d.between(2, 60), setting, fault, body)
}

func (d *dataSource) change(id, setting, state, team string) string {
	return object("change", id, "setting", setting, "from", d.between(200, 5000), "to", d.between(5, 190),
		"state", state, "team", team, "date", d.date())
}

func (d *dataSource) shift(team string, tier int, engineer string) string {
	return object("team", team, "tier", fmt.Sprint("tier-", tier), "engineer", engineer,
		"reach", d.pick("pager|phone|chat"), "region", d.pick("emea|apac|amer"))
}
