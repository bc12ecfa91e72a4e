package offline

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// taskKinds lists the kinds of task. Each is recognised by a tool that it offers and by the subject of its first message.
var taskKinds = []struct {
	tool    string
	subject *regexp.Regexp
	solve   func(a *agent, subject string) (answer string)
}{
	{"take_alert", regexp.MustCompile(`\b(ALR-\d{5})\b`), (*agent).incident},
	{"get_ticket", regexp.MustCompile(`\b(TKT-\d{5})\b`), (*agent).support},
	{"download_statement", regexp.MustCompile(`supplier "([^"]+)"`), (*agent).reconcile},
}

// These patterns do not match a value whose start or end has been cut off.
var (
	ids = map[string]*regexp.Regexp{}

	amount      = regexp.MustCompile(`\$(\d+\.\d\d)`)
	percentage  = regexp.MustCompile(`\b(\d+)%`)
	serviceName = regexp.MustCompile(`svc-[a-z]+-\d\d`)
	traceID     = regexp.MustCompile(`tr-[0-9a-f]{8}`)
	sourcePath  = regexp.MustCompile(`src/[\w/]+\.py`)
	settingName = regexp.MustCompile(`settings\.(\w+),`)
	address     = regexp.MustCompile(`buyer\d+@example\.com`)
	planName    = regexp.MustCompile(`\b(?:basic|silver|gold|platinum)\b`)
	reasonName  = regexp.MustCompile(`\b(?:damaged|faulty|late|unwanted)\b`)
	openCount   = regexp.MustCompile(`\b(\d+) open invoices`)
	rule        = regexp.MustCompile(`Standing rule:.*`)
)

func init() {
	for prefix := range strings.FieldsSeq("ACK ERR CHG TEAM ENG CUS SKU ORD POL CL RMA VEN ACC LED INV CN") {
		ids[prefix] = regexp.MustCompile(`\b` + prefix + `-\d{5}`)
	}
}

func (a *agent) incident(id string) string {
	alert := a.source("take_alert", param{"alert_id", known(id)}).shownOnce()
	log := a.source("read_log", param{"service", alert.fact(serviceName, known(id))})
	trace := alert.fact(traceID, known(id))
	file := a.source("read_file", param{"path", log.fact(sourcePath, trace)})
	setting := a.reuseArgument("list_changes", "setting", file.fact(settingName, log.fact(ids["ERR"], trace)))
	changes := a.source("list_changes", param{"setting", setting})
	team := a.reuseArgument("get_rota", "team", changes.fact(ids["TEAM"], setting, known("live")))
	rota := a.source("get_rota", param{"team", team})

	away, engineer := ids["ENG"].FindAllString(rule.FindString(a.opening), -1), ""
	for tier := 1; tier == 1 || slices.Contains(away, engineer); tier++ {
		shift := fmt.Sprint("tier-", tier)
		if name := team(); !a.stuck() && a.find(ids["ENG"], name, shift) == nil {
			rota.fetch([]string{name}) // all tiers at once
		}
		engineer = rota.fact(ids["ENG"], team, known(shift))()
	}
	return fmt.Sprintf("change: %s\nengineer: %s\ncode: %s",
		changes.fact(ids["CHG"], setting, known("live"))(), engineer, alert.fact(ids["ACK"], known("ACK-"))())
}

func (a *agent) support(id string) string {
	ticket := a.source("get_ticket", param{"ticket_id", known(id)})
	email := a.reuseArgument("find_customer", "email", ticket.fact(address, known(id)))
	customer := a.source("find_customer", param{"email", email})
	orders := a.source("list_orders", param{"customer_id", customer.fact(ids["CUS"], email)})
	order := a.reuseArgument("create_return", "order_id", orders.fact(ids["ORD"], ticket.fact(ids["SKU"], known(id)), known("delivered")))
	policy := a.source("get_policy", param{"policy_id", orders.fact(ids["POL"], order)})
	clause := a.reuseArgument("create_return", "clause",
		policy.fact(ids["CL"], ticket.fact(reasonName, known(id)), customer.fact(planName, email), known("current")))
	label := a.source("create_return", param{"order_id", order}, param{"clause", clause}).shownOnce()

	code := label.fact(ids["RMA"], known("RMA-"))()
	refund := digits(orders.fact(amount, order)()) * digits(policy.fact(percentage, clause)()) / 100
	return fmt.Sprintf("order: %s\nrefund: %s\ncode: %s", order(), dollars(refund-a.ruleAmount()), code)
}

func (a *agent) reconcile(name string) string {
	vendor := a.reuseArgument("download_statement", "vendor_id", a.source("list_vendors").fact(ids["VEN"], known(name)))
	statement := a.source("download_statement", param{"vendor_id", vendor}).shownOnce()
	account := a.reuseArgument("list_ledgers", "account", statement.fact(ids["ACC"], vendor))
	ledgers := a.source("list_ledgers", param{"account", account})
	payments := a.source("list_payments", param{"ledger_id", ledgers.fact(ids["LED"], account, known("active"))})

	if a.find(amount, "PAY-") == nil && !a.called("list_payments") {
		payments.fetch()
	}
	count := digits(statement.fact(openCount, vendor)())
	open := slices.Compact(slices.Sorted(slices.Values(a.find(ids["INV"], "OPEN"))))
	if len(open) < count {
		statement.fetch([]string{"OPEN"})
	}
	var unseen [][]string
	for _, invoice := range open {
		if a.find(amount, invoice, "PAY-") == nil {
			unseen = append(unseen, []string{invoice})
		}
	}
	if unseen != nil {
		payments.fetch(unseen...)
	}
	var owed []string
	total := 0
	for _, invoice := range open {
		short := digits(statement.fact(amount, known(invoice), known("OPEN"))()) - digits(payments.fact(amount, known(invoice), known("PAY-"))())
		if notes := a.find(ids["CN"], invoice, "PAY-"); notes != nil {
			note := known(notes[0])
			short -= digits(a.source("get_credit_notes", param{"note_id", note}).fact(amount, note, known("approved"))())
		}
		if short > a.ruleAmount() {
			owed, total = append(owed, invoice), total+short
		}
	}
	return fmt.Sprintf("invoices: %s\ntotal: %s", strings.Join(owed, ", "), dollars(total))
}

// ruleAmount returns the amount that the standing rule names, in cents. It is 0 if the rule is no longer in the prompt.
func (a *agent) ruleAmount() int { return digits(amount.FindString(rule.FindString(a.opening))) }

// digits reads a whole number, or dollars as cents. It returns 0 for a missing fact, which is harmless because the agent
// then gives no answer.
func digits(text string) int {
	n, _ := strconv.Atoi(strings.NewReplacer("$", "", ".", "").Replace(text))
	return n
}

func dollars(cents int) string { return fmt.Sprintf("$%.2f", float64(cents)/100) }
