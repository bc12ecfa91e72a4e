package tasks

import "fmt"

const (
	plans   = "basic|silver|gold|platinum"
	reasons = "damaged|faulty|late|unwanted"
	places  = "Lyon|Osaka|Quito|Tunis|Perth|Leeds|Porto|Turin|Graz|Malmo|Austin|Pune"
	remarks = "The parcel was left with a neighbour.|I have attached two photos of the box.|Thank you, we are looking into it.|" +
		"Could you confirm the delivery address?|The address on my account is right.|Is there any news on this?|" +
		"Passed to the returns desk.|I would rather have my money back than a replacement.|We are sorry for the wait.|" +
		"I still have the original packaging.|The carrier has been asked for its report.|Please keep the item until you hear from us."
)

// support settles a refund from a ticket, a customer's account and orders, and a policy.
func support(d *dataSource) task {
	ticket, customer, sku, order := d.id("TKT"), d.id("CUS"), d.id("SKU"), d.id("ORD")
	policy, clause, code := d.id("POL"), d.id("CL"), d.id("RMA")
	email, plan, reason := fmt.Sprintf("buyer%d@example.com", d.between(1000, 9999)), d.pick(plans), d.pick(reasons)
	paid, percent, fee := d.cents(), 5*d.between(10, 19), 25*d.between(5, 39)
	return task{
		opening: fmt.Sprintf("Settle the support ticket %s. Find the customer's delivered order of the product that the ticket is about, "+
			"and in that order's policy the current clause for their plan and reason. The clause says what share of the price paid is "+
			"refunded. Then create the return.\n\n"+
			"Standing rule: take a handling fee of %s off every refund, after the share is worked out.", ticket, dollars(fee)),
		answer: []field{
			{"order", "id of the order", []string{order}}, {"refund", "amount in dollars", []string{dollars(paid*percent/100 - fee)}},
			{"code", "return code", []string{code}},
		},
		tools: []tool{{
			name: "get_ticket", description: "Gets a support ticket and its thread.",
			params: []param{{"ticket_id", "A ticket's id, such as TKT-00000.", ticket}},
			head:   object("ticket", ticket, "from", email, "product", sku, "reason", reason), list: "thread",
			filler: func(d *dataSource) string {
				return object("at", d.now(), "via", d.pick("mail|chat|phone"), "text", d.pick(remarks)+" "+d.pick(remarks))
			},
		}, {
			name: "find_customer", description: "Finds a customer's account and its recent activity.",
			params: []param{{"email", "The address that a ticket came from.", email}},
			head:   object("email", email, "customer", customer, "plan", plan), list: "activity",
			filler: func(d *dataSource) string {
				return object("at", d.now(), "action", d.pick("viewed|viewed|saved|compared|reviewed"), "product", d.id("SKU"),
					"device", d.pick("ios|android|web"))
			},
		}, {
			name: "list_orders", description: "Lists a customer's orders.", list: "[]",
			params: []param{{"customer_id", "A customer's id, such as CUS-00000.", customer}},
			facts: []record{
				func(d *dataSource) string { return d.order(order, sku, "delivered", paid, policy) },
				func(d *dataSource) string { return d.order(d.id("ORD"), sku, "cancelled", d.cents(), d.id("POL")) },
			},
			filler: func(d *dataSource) string {
				return d.order(d.id("ORD"), d.id("SKU"), d.pick("delivered|delivered|shipped|cancelled"), d.cents(), d.id("POL"))
			},
		}, {
			name: "get_policy", description: "Gets the clauses of a refund policy, current and superseded.", list: "[]",
			params: []param{{"policy_id", "The policy that an order names, such as POL-00000.", policy}},
			facts: []record{
				func(d *dataSource) string { return d.clause(clause, plan, reason, "current", percent) },
				func(d *dataSource) string { return d.clause(d.id("CL"), plan, reason, "superseded", percent-15) },
			},
			filler: func(d *dataSource) string {
				p, r, state := d.pick(plans), d.pick(reasons), "superseded"
				if (p != plan || r != reason) && d.IntN(4) == 0 {
					state = "current"
				}
				return d.clause(d.id("CL"), p, r, state, 5*d.between(4, 20))
			},
		}, {
			name: "create_return", description: "Creates a return, and gives its code and the places that take the parcel.", once: true,
			params: []param{
				{"order_id", "The delivered order, such as ORD-00000.", order},
				{"clause", "The current clause for the plan and reason, such as CL-00000.", clause},
			},
			facts: []record{func(*dataSource) string { return "Show the return code " + code + " at the counter." }},
			head:  "The return is created.",
			filler: func(d *dataSource) string {
				return fmt.Sprintf("Drop-off point %d in %s is open from %d:00 to %d:00.",
					d.between(100, 999), d.pick(places), d.between(6, 10), d.between(16, 22))
			},
		}},
	}
}

func (d *dataSource) order(id, sku, status string, paid int, policy string) string {
	return object("order", id, "product", sku, "status", status, "paid", dollars(paid), "policy", policy,
		"date", d.date(), "warehouse", d.pick(places))
}

func (d *dataSource) clause(id, plan, reason, state string, percent int) string {
	return object("clause", id, "plan", plan, "reason", reason, "refund", fmt.Sprint(percent, "%"), "state", state, "since", d.date())
}
