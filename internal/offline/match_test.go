package offline

import (
	"strings"
	"testing"

	"contextbench/prompt"

	"contextbench/core"
)

const (
	vaults = "The access code for the Marsh vault is 11111. Is the vault old? The access code for the Harlow vault is 48213. " +
		"Harlow is a town.\n\nThe access code for the Dunmore vault is 22222."
	vaultQuestion = "What is the access code for the Harlow vault? Reply with the code alone."
)

func TestAnswers(t *testing.T) {
	for _, test := range []struct{ context, question, want string }{
		{vaults, vaultQuestion, "48213"},
		{strings.Replace(vaults, "Harlow vault is 48213", "Tern vault is 3", 1), vaultQuestion, "not 48213"},
		{"", vaultQuestion, noAnswer},
		{"Bees make honey.", vaultQuestion, noAnswer},
		{`[{"id":"A-1","city":"Oslo","age":3},{"id":"A-2","city":"San Remo","age":4}]`, "Which city has id A-2?", "San Remo"},
		{"[2]{age:int,city:string,id:string}\n3,Oslo,A-1\n4,San Remo,A-2\n", "Which city has id A-2?", "San Remo"},
		{"| Id | Owner | City |\n|--|--|--|\n| A-2 | Ada | San Remo |\n", "Which city has id A-2?", "San Remo"},
		{"10:00 job=wash status=ok\n10:01 job=dry took=3s status=late\n", "What was the status of job dry?", "late"},
		{"Ada Quill\nAda Quill, a much loved painter, was born in Port Ellen.", "Where was Ada Quill born?", "Port Ellen"},
	} {
		for _, placement := range []core.Placement{core.AsSystem, core.AsUser, core.AsTool} {
			messages := core.Request{Context: test.context, Question: test.question, ContextAs: placement}.Messages()
			for _, roles := range []string{"as sent", "all user"} {
				got := answer(messages)
				if wrong, negated := strings.CutPrefix(test.want, "not "); (got == wrong) == negated {
					t.Errorf("%q as %s, roles %s: got %q, want %s", test.context, placement, roles, got, test.want)
				}
				for i := range messages {
					messages[i] = prompt.NewMessage("user", messages[i].Text())
				}
			}
		}
	}
}
