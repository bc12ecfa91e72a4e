package endpoint

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Patterns for error messages in lower case. The status alone does not identify an error, and gateways change it.
var (
	// saysSpent always means that no credit is left. saysNoQuota may not: Gemini also says that of its limit for each minute.
	saysSpent   = regexp.MustCompile(`insufficient_quota|spend(ing)?[_ ](limit|cap)|usage_limit_reached|credit_balance_exhausted|billing_(error|hard_limit|not_active)`)
	saysNoQuota = regexp.MustCompile(`insufficient[_ ](quota|credits|balance)|credit balance is too low|budget_exceeded|` +
		`exceeded your current quota|api usage limits?`)
	saysWait    = regexp.MustCompile(`resource_exhausted|retry in|per minute|rate[_ ]limit`)
	saysBadKey  = regexp.MustCompile(`(valid|incorrect|missing)[_ ](x-)?api.?key|api.key (is )?(not valid|invalid|expired)`)
	saysNoRight = regexp.MustCompile(`\bkey\b|authenticat|authoriz|credential|permission|access to|country`)
	saysFlagged = regexp.MustCompile(`moderat|flagged|content[_ ](policy|filter|management)|safety|guardrail`)
	saysNoModel = regexp.MustCompile(`model_not_found|deploymentnotfound|(unknown|invalid|no such|not a valid)[_ ]model|` +
		`\bmodel\b.{0,120}(not found|not exist)|not_found_error model:`)
	saysUnknown = regexp.MustCompile(`unsupported|not support|unknown|unrecogni[sz]ed|not permitted|not allowed|` +
		`extra_forbidden|deprecated|instead`)
	saysInvalid = regexp.MustCompile(`invalid_value|invalid (value|type|')|must be|too large|out of range|should be`)
	saysAmounts = regexp.MustCompile(`limit:? (\d+),.*requested:? (\d+)`)
	saysDelay   = regexp.MustCompile(`(?i)(?:retry_?delay\W+|(?:retry|try again) in )((?:[\d.]+(?:ms|h|m|s))+)\b`)
)

func classify(status int, said string) kind {
	waits := saysWait.MatchString(said)
	switch {
	case (status == 400 || status == 403) && saysFlagged.MatchString(said): // it may quote the prompt
		return rejected
	case status == 401, status == 402, status == 407, saysSpent.MatchString(said), saysNoQuota.MatchString(said) && !waits:
		return badKey
	case status == 429, status == 413 && waits:
		if neverFits(said) {
			return rejected
		}
		return rateLimited
	case status == 413, overflows(said):
		return overflow
	case saysNoModel.MatchString(said), status == 404, status == 405, status == 501, status/100 == 3:
		return notFound
	case saysBadKey.MatchString(said), status == 403 && saysNoRight.MatchString(said):
		return denied
	case status == 403:
		return forbidden
	case status == 502, status == 503, status == 504:
		return noReply
	case status/100 == 4 && status != 408 && status != 409:
		return rejected
	}
	return badReply
}

// Providers word an overflow in many ways. Each message names a size of the prompt and says that it is too much. But so
// do errors about the limit on the reply, on a rate, or on one field, and those are not overflows.
var (
	namesOverflow = regexp.MustCompile(`context_length_exceeded|exceed_context_size|context_?window_?exceeded|` +
		`maximum context length|reduce the length of the (messages|prompt|input)|max_tokens must be at least 1, got -|` +
		`(prompt|输入|上下文) ?(内容)?(超长|[过太]长|长度超[过出])`)
	namesSize = regexp.MustCompile(`(context|input|prompt|sequence|seq|model|payload|request|messages|conversation|current|total)` +
		`(:|s| text)?[_ ](length|len|size|window|limit|token)|\btokens\b|token (limit|count)|n_ctx|length limit|` +
		`\b(context|input|prompt|messages?|conversation)( is| are| was)? (too|exceeds?|longer)\b|#/prompt:|` +
		`'(messages|input)(\[\d+\]\.(content|output)(\[\d+\]\.text)?)?': string too`)
	namesExcess = regexp.MustCompile(`exceed|too (long|lengthy|large|many|big)|\b(over|above|beyond) the|(longer|greater|larger|more|less|fewer) than|` +
		`max(imum|length| |_(seq|model|context|input|prompt|total))|at most|up to|limit|<=|overflow|range of|\bfit\b|length: 1\.\.`)
	namesReply  = regexp.MustCompile(`(max_?(completion_?|output_?|new_)?|budget_|(output|completion) )tokens`)
	namesPrompt = regexp.MustCompile(`context|\binputs?\b[^.]{0,8}(token|length)|tokens (of|in|from) (the )?(text )?(input|messages)|prompt`)
	namesOther  = regexp.MustCompile(`per (min|hour|day|month)|\bt[pm][mdh]\b|rate[_ ]limit|throttl|quota|credit|afford|daily|monthly|` +
		`\bwait\b|deadline|timed? ?out|memory|image|cache_control`)
	// namesWhole counts images as a part of the prompt, and so is not about the limit on one.
	namesWhole = regexp.MustCompile(`images? and text|text and images?`)
)

// overflows reports whether an error says that the prompt does not fit the model.
func overflows(said string) bool {
	said = namesWhole.ReplaceAllString(said, "text")
	return namesOverflow.MatchString(said) || namesSize.MatchString(said) && namesExcess.MatchString(said) &&
		!namesOther.MatchString(said) && (!namesReply.MatchString(said) || namesPrompt.MatchString(said))
}

// neverFits reports whether one request alone is over a rate limit.
func neverFits(said string) bool {
	amounts := saysAmounts.FindStringSubmatch(said)
	if amounts == nil {
		return strings.Contains(said, "request too large")
	}
	limit, _ := strconv.Atoi(amounts[1])
	requested, _ := strconv.Atoi(amounts[2])
	return requested > limit
}

// statedWait returns the wait that an error's body asks for, or 0. Gemini gives it nowhere else.
func statedWait(body []byte) (wait time.Duration) {
	for _, match := range saysDelay.FindAllSubmatch(body[:min(len(body), 64<<10)], -1) {
		stated, _ := time.ParseDuration(string(match[1]))
		wait = max(wait, stated)
	}
	return wait
}

var serial = regexp.MustCompile(`[\w:-]{8,}`)

// refusal returns the message of a fault that rejects a request, without ids and times, so that messages can be
// compared. It is empty for any other fault, and if the message blames this one prompt.
func (f *Fault) refusal() string {
	if f.kind != rejected || f.status == 429 || f.status == 413 || saysFlagged.MatchString(f.said) {
		return ""
	}
	return strconv.Itoa(f.status) + serial.ReplaceAllStringFunc(f.said, func(word string) string {
		if strings.ContainsAny(word, "0123456789") {
			return "#"
		}
		return word
	})
}
