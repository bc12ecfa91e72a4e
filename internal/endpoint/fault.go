package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"contextbench/internal/secret"
	"contextbench/internal/wire"
	"contextbench/prompt"
)

// A kind says what a fault shows about the endpoint.
type kind int

const (
	garbled      kind = iota // it replied, with a server error or with nonsense
	silent                   // it gave no reply, or a gateway says so
	unreachable              // it took no connection
	limited                  // it wants fewer requests
	rejected                 // it refuses this request, and may take others
	forbidden                // it refuses either this request or the key
	denied                   // it says that the key may not do this
	misaddressed             // it does not know the path or the model
	barred                   // it refuses the key, or the account has no quota
	overflow                 // the prompt does not fit the model
)

// A Fault is a failed attempt. Its message names the URL and holds no secret.
type Fault struct {
	kind       kind
	message    string
	cure       string
	retry      bool
	status     int
	retryAfter time.Duration
	said       string // the endpoint's own words, in lower case
}

func (f *Fault) Error() string { return f.message }

// Hangup reports whether the endpoint may have ended in the middle of the attempt, or before it.
func (f *Fault) Hangup() bool { return f.status == 0 }

func (f *Fault) pushback() bool {
	return f.kind == limited || f.status == http.StatusServiceUnavailable || f.status == 529
}

const checkServer = "check that the server is running at that address, and read its log"

func (e *Endpoint) fault(kind kind, format string, args ...any) *Fault {
	return &Fault{kind: kind, message: e.String() + " " + fmt.Sprintf(format, args...), cure: checkServer, retry: true}
}

// quote makes an endpoint's words fit for a message: one short line without secrets.
func (e *Endpoint) quote(text string) string {
	const limit = 400
	text = e.Private.Scrub(text)
	text = strings.Join(strings.FieldsFunc(text[:min(len(text), 8*limit)], func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	if text = secret.Mask(text); len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// Unanswered explains an error of [http.Client.Do] for a request with the context ctx.
func (e *Endpoint) Unanswered(ctx context.Context, err error) *Fault {
	err = cause(err)
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return e.fault(silent, "had not answered when the request ended")
	case ctx.Err() != nil:
		fault := e.fault(silent, "did not answer within %v", e.Timeout)
		fault.cure = "check the server, or raise --timeout"
		return fault
	case untrusted, errors.Is(err, http.ErrSchemeMismatch):
		fault := e.fault(unreachable, "cannot be reached: %s", e.quote(err.Error()))
		fault.retry, fault.cure = false, "use http:// for a server without TLS, or SSL_CERT_FILE for a private certificate"
		return fault
	case op != nil && (op.Op == "dial" || op.Op == "proxyconnect") && !errors.Is(err, syscall.ECONNRESET):
		return e.fault(unreachable, "cannot be reached: %s", e.quote(op.Err.Error()))
	}
	return e.fault(silent, "dropped the connection: %s", e.quote(err.Error()))
}

// Broken explains an error in reading the body of a response to a request with the context ctx.
func (e *Endpoint) Broken(ctx context.Context, err error) *Fault {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return e.fault(garbled, "did not finish its reply within %v", e.Timeout)
	}
	return e.fault(garbled, "sent a broken reply: %s", e.quote(err.Error()))
}

// What servers say, in lower case. Statuses alone do not tell these apart, and gateways change them.
var (
	saysOverflow = regexp.MustCompile(`context_length_exceeded|exceed_context_size|context_?window_?exceeded|` +
		`maximum (context|prompt|model) length|(prompt|input) is too long|exceeds the maximum number of tokens|` +
		`(exceed|longer than|greater than|too long for)[^.]{0,40} context (length|size|window|limit)|` +
		`context (length|size|window) (has been |was |is )?exceeded|reduce the length of the messages|` +
		`input tokens exceed|max_tokens must be at least 1, got -`)
	saysNoQuota = regexp.MustCompile(`insufficient[_ ](quota|credits|balance)|credit balance is too low|` +
		`billing_hard_limit|budget_exceeded|exceeded your current quota`)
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
)

// refused explains an error response, or an error inside a 200.
func (e *Endpoint) refused(response *http.Response, body []byte) *Fault {
	p, found := parseProblem(body)
	message := e.quote(p.message)
	if !found && response.StatusCode < 300 { // these may be the model's words, which say nothing of the endpoint
		fault := e.fault(garbled, "sent something other than a model's reply: %s", cmp.Or(message, "an empty body"))
		fault.status, fault.cure = response.StatusCode, "check that the URL is that of a model's API"
		return fault
	}
	fault := e.fault(garbled, "answered %s", strings.TrimSuffix(statusLine(response.StatusCode)+": "+message, ": "))
	fault.status = response.StatusCode
	if fault.status < 300 {
		fault.status = cmp.Or(p.status, fault.status)
	}
	fault.said = strings.ToLower(p.labels + " " + p.message[:min(len(p.message), 1000)])
	fault.kind = classify(fault.status, fault.said)
	fault.retry = fault.kind == garbled || fault.kind == silent || fault.kind == limited
	switch fault.kind {
	case limited:
		fault.cure = "lower --max-workers or set --rpm, or go on later with the same --cache-dir"
	case barred, forbidden, denied:
		fault.cure = e.keyCure(fault)
	case misaddressed:
		fault.cure = "check the URL: a path that does not end in " + wire.Path(e.api) + " gets that added, and most need /v1"
		if saysNoModel.MatchString(fault.said) {
			fault.cure = "name a model that it serves with --model"
		} else if target, err := response.Location(); err == nil {
			fault.message = fmt.Sprintf("%s redirects to %s, which is not followed", e, e.quote(Show(target)))
			fault.retry, fault.cure = true, "if you trust that address, give it as the URL"
		} else if e.api != prompt.Chat {
			fault.message += fmt.Sprintf(" (it seems to have no route for the protocol %s)", e.api)
			fault.cure = "choose another protocol with --api, though a logged request keeps its own; or " + fault.cure
		}
	}
	if override, err := strconv.ParseBool(response.Header.Get("X-Should-Retry")); err == nil {
		fault.retry = override
	}
	if fault.retryAfter = retryAfter(response.Header); fault.retry && fault.retryAfter > 0 {
		e.pause.extend(fault.retryAfter)
	}
	return fault
}

func statusLine(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}

func (e *Endpoint) keyCure(fault *Fault) string {
	switch {
	case fault.status == http.StatusPaymentRequired || saysNoQuota.MatchString(fault.said):
		return "the account has no quota left: add credit, or use another key"
	case slices.ContainsFunc(slices.Collect(maps.Keys(e.Header)), secret.Name):
		return "the key was refused: " + e.keyHint
	}
	return "no key of yours was sent: " + e.keyHint
}

func classify(status int, said string) kind {
	waits := saysWait.MatchString(said)
	switch {
	case (status == 400 || status == 403) && saysFlagged.MatchString(said): // it may quote the prompt
		return rejected
	case status == 401, status == 402, status == 407, strings.Contains(said, "insufficient_quota"),
		saysNoQuota.MatchString(said) && !waits: // Gemini words its limit for a minute as OpenAI does an empty account
		return barred
	case status == 429, status == 413 && waits:
		if neverFits(said) {
			return rejected
		}
		return limited
	case status == 413, saysOverflow.MatchString(said):
		return overflow
	case saysNoModel.MatchString(said), status == 404, status == 405, status == 501, status/100 == 3:
		return misaddressed
	case saysBadKey.MatchString(said), status == 403 && saysNoRight.MatchString(said):
		return denied
	case status == 403:
		return forbidden
	case status == 502, status == 503, status == 504:
		return silent
	case status/100 == 4 && status != 408 && status != 409:
		return rejected
	}
	return garbled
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

// refusedField returns the one of fields that the fault blames, if any, and whether the endpoint lacks that field
// rather than dislikes its value.
func (f *Fault) refusedField(ours fields) (field string, unknown bool) {
	unknown = saysUnknown.MatchString(f.said)
	if f.kind != rejected || f.status == http.StatusTooManyRequests || !unknown && !saysInvalid.MatchString(f.said) {
		return "", false
	}
	for _, word := range strings.FieldsFunc(f.said, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }) {
		if ours[word] != nil && word != "model" {
			return word, unknown
		}
	}
	return "", false
}

// retryAfter returns the wait that a response asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	seconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	if seconds /= 1000; err != nil {
		seconds, _ = strconv.ParseFloat(header.Get("Retry-After"), 64)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil && seconds == 0 {
		seconds = time.Until(date).Seconds()
	}
	if !(seconds > 0) || math.IsInf(seconds, 0) {
		return 0
	}
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}
