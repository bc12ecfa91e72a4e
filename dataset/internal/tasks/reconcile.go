package tasks

import (
	"fmt"
	"slices"
)

func (d *dataSource) supplier() string {
	return d.unique(func() string {
		return d.pick("Ash|Birch|Cold|Elm|Fair|Glen|High|Iron|Long|Mill|North|Oak|Red|Stone|West") +
			d.pick("brook|dale|field|ford|gate|haven|moor|ridge|water|wood") + " " +
			d.pick("Freight|Paper|Metals|Textiles|Plastics|Foods|Optics|Timber")
	})
}

// reconcile compares a supplier's statement with our payments. Of five open invoices, one was paid in full, one is
// settled by a credit note, one is short by too little to count, and two are owed.
func reconcile(d *dataSource) task {
	name, vendor, account, ledger, note := d.supplier(), d.id("VEN"), d.id("ACC"), d.id("LED"), d.id("CN")
	tolerance, credit := 100*d.between(4, 12), d.between(1500, 3500)
	shortfalls := []int{credit, 0, d.between(100, tolerance-50), tolerance + d.between(50, 600), d.between(1500, 3500)}
	var owed []string
	var billed, paid []record
	for i, short := range shortfalls {
		invoice, amount := d.id("INV"), d.cents()
		var settledBy any
		if i == 0 {
			settledBy = note
		} else if short > tolerance {
			owed = append(owed, invoice)
		}
		billed = append(billed, func(d *dataSource) string { return d.item(invoice, amount, "OPEN") })
		paid = append(paid, func(d *dataSource) string { return d.payment(invoice, settledBy, amount-short) })
	}
	slices.Sort(owed)
	return task{
		opening: fmt.Sprintf("Reconcile the statement of the supplier %q with the payments in the active ledger of our account with them. "+
			"Only the invoices that the statement marks OPEN matter. An invoice's shortfall is what was billed, less what we paid, less "+
			"any credit note that the payment names. Tell me which invoices we still owe on, and the sum of their shortfalls.\n\n"+
			"Standing rule: a shortfall of %s or less is written off, so leave that invoice out of both.", name, dollars(tolerance)),
		answer: []field{
			{"invoices", "ids of the invoices", owed}, {"total", "amount in dollars", []string{dollars(shortfalls[3] + shortfalls[4])}},
		},
		tools: []tool{{
			name: "list_vendors", description: "Lists our suppliers.", list: "[]",
			facts:  []record{func(d *dataSource) string { return d.vendor(vendor, name) }},
			filler: func(d *dataSource) string { return d.vendor(d.id("VEN"), d.supplier()) },
		}, {
			name: "download_statement", description: "Downloads a supplier's statement through a link that then expires.", once: true,
			params: []param{{"vendor_id", "A supplier's id, such as VEN-00000.", vendor}},
			head:   fmt.Sprintf("Statement of %s for account %s, with %d open invoices\ninvoice,date,billed,state", vendor, account, len(billed)),
			facts:  billed,
			filler: func(d *dataSource) string { return d.item(d.id("INV"), d.cents(), "SETTLED") },
		}, {
			name: "list_ledgers", description: "Lists the ledgers of the office that keeps an account.", list: "[]",
			params: []param{{"account", "The account that a statement names, such as ACC-00000.", account}},
			facts: []record{
				func(d *dataSource) string { return d.ledger(ledger, account, "active") },
				func(d *dataSource) string { return d.ledger(d.id("LED"), account, "closed") },
			},
			filler: func(d *dataSource) string { return d.ledger(d.id("LED"), d.id("ACC"), d.pick("active|closed")) },
		}, {
			name: "list_payments", description: "Lists the payments in a ledger, one for each invoice.", list: "[]",
			params: []param{{"ledger_id", "An active ledger's id, such as LED-00000.", ledger}},
			facts:  paid,
			filler: func(d *dataSource) string {
				var settledBy any
				if d.IntN(6) == 0 {
					settledBy = d.id("CN")
				}
				return d.payment(d.id("INV"), settledBy, d.cents())
			},
		}, {
			name: "get_credit_notes", description: "Gets the page of the register that holds a credit note.", list: "[]",
			params: []param{{"note_id", "The credit note that the payment of an open invoice names, such as CN-00000.", note}},
			facts:  []record{func(d *dataSource) string { return d.creditNote(note, credit) }},
			filler: func(d *dataSource) string { return d.creditNote(d.id("CN"), d.between(500, 9000)) },
		}},
	}
}

func (d *dataSource) vendor(id, name string) string {
	return object("vendor", id, "name", name, "city", d.pick(places), "terms", d.pick("net 14|net 30|net 60"), "since", d.date())
}

func (d *dataSource) item(invoice string, cents int, state string) string {
	return fmt.Sprintf("%s,%s,%s,%s", invoice, d.date(), dollars(cents), state)
}

func (d *dataSource) ledger(id, account, state string) string {
	return object("ledger", id, "account", account, "state", state, "opened", d.date(), "entries", d.between(20, 900))
}

func (d *dataSource) payment(invoice string, note any, cents int) string {
	return object("payment", d.id("PAY"), "invoice", invoice, "credit_note", note, "paid", dollars(cents),
		"date", d.date(), "method", d.pick("wire|card|cheque"))
}

func (d *dataSource) creditNote(id string, cents int) string {
	return object("note", id, "amount", dollars(cents), "state", "approved",
		"cause", d.pick("short delivery|breakage|price error|volume rebate"), "date", d.date())
}
