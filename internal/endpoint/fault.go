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
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"contextbench/internal/secret"
	"contextbench/internal/wire"
)

// A kind says what a fault shows about the endpoint.
type kind int

const (
	badReply    kind = iota // it replied with a server error, or with something that is not a reply
	noReply                 // it gave no reply, or a gateway says so
	unreachable             // it took no connection
	rateLimited             // it wants fewer requests
	rejected                // it refuses this request, and may take others
	forbidden               // it refuses either this request or the key
	denied                  // it says that the key may not do this
	notFound                // it does not know the path or the model
	badKey                  // it refuses the key, or the account has no quota
	outOfFiles              // this process has no file left to open
	overflow                // the prompt does not fit the model
)

// A Fault is a failed attempt. Its message names the URL and holds no secret.
type Fault struct {
	kind       kind
	message    string
	advice     string
	retry      bool
	noRoute    bool
	status     int
	retryAfter time.Duration
	said       string // the endpoint's own words, in lower case
}

func (f *Fault) Error() string { return f.message }

// Status is the HTTP status that the endpoint answered with, or 0.
func (f *Fault) Status() int { return f.status }

// WithoutText describes the fault and what to do about it, without the endpoint's URL or its words.
func (f *Fault) WithoutText() string {
	if f.Hangup() {
		return "an endpoint gave no reply; " + f.advice
	}
	return "an endpoint answered " + statusLine(f.status) + "; " + f.advice
}

// Hangup reports whether the endpoint may have ended in the middle of the attempt, or before it.
func (f *Fault) Hangup() bool { return f.status == 0 }

// NoRoute reports whether the endpoint does not serve the path of the request's protocol.
func (f *Fault) NoRoute() bool { return f.noRoute }

func (f *Fault) pushback() bool {
	return f.kind == rateLimited || f.status == http.StatusServiceUnavailable || f.status == 529
}

const checkServer = "check that the server is running at that address, and read its log"

func (e *Endpoint) fault(kind kind, format string, args ...any) *Fault {
	return &Fault{kind: kind, message: e.String() + " " + fmt.Sprintf(format, args...), advice: checkServer, retry: true}
}

// quote prepares an endpoint's text for our message: one short line without secrets.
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

// Unanswered returns the fault for an error of [http.Client.Do], in a request with the context ctx.
func (e *Endpoint) Unanswered(ctx context.Context, err error) *Fault {
	err = secret.WithoutURL(err)
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return e.fault(noReply, "had not answered when the request ended")
	case strings.Contains(err.Error(), syscall.EMFILE.Error()): // a failed DNS lookup has this error's text, but does not wrap it
		fault := e.fault(outOfFiles, "was not asked, since context-bench has too many open files")
		fault.advice = "lower --max-workers, or raise the limit with ulimit -n"
		return fault
	case ctx.Err() != nil:
		fault := e.fault(noReply, "did not answer within %v", e.Timeout)
		fault.advice = "check the server, or raise --timeout"
		return fault
	case untrusted, errors.Is(err, http.ErrSchemeMismatch):
		fault := e.fault(unreachable, "cannot be reached: %s", e.quote(err.Error()))
		fault.retry, fault.advice = false, "use http:// for a server without TLS, or SSL_CERT_FILE for a private certificate"
		return fault
	case op != nil && (op.Op == "dial" || op.Op == "proxyconnect") && !errors.Is(err, syscall.ECONNRESET):
		return e.fault(unreachable, "cannot be reached: %s", e.quote(op.Err.Error()))
	}
	return e.fault(noReply, "dropped the connection: %s", e.quote(err.Error()))
}

// Broken explains an error in reading the body of a response to a request with the context ctx.
func (e *Endpoint) Broken(ctx context.Context, err error) *Fault {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return e.fault(badReply, "did not finish its reply within %v", e.Timeout)
	}
	return e.fault(badReply, "sent a broken reply: %s", e.quote(err.Error()))
}

// refused explains an error response, or an error inside a 200.
func (e *Endpoint) refused(response *http.Response, body []byte) *Fault {
	p, found := parseProblem(body)
	message := e.quote(p.message)
	if !found && response.StatusCode < 300 { // these may be the model's words, which say nothing of the endpoint
		fault := e.fault(badReply, "sent something other than a model's reply: %s", cmp.Or(message, "an empty body"))
		fault.status, fault.advice = response.StatusCode, "check that the URL is that of a model's API"
		return fault
	}
	fault := e.fault(badReply, "answered %s", strings.TrimSuffix(statusLine(response.StatusCode)+": "+message, ": "))
	fault.status = response.StatusCode
	if fault.status < 300 {
		fault.status = cmp.Or(p.status, p.implied, fault.status)
	}
	fault.said = strings.ToLower(p.labels + " " + p.message[:min(len(p.message), 1000)])
	fault.kind = classify(fault.status, fault.said)
	fault.retry = fault.kind == badReply || fault.kind == noReply || fault.kind == rateLimited
	switch fault.kind {
	case rateLimited:
		fault.advice = "lower --max-workers or set --rpm, or go on later with the same --cache-dir"
	case rejected:
		fault.advice = "every request is refused in the same way, so check the account, the model and the settings"
	case badKey, forbidden, denied:
		fault.advice = e.keyAdvice(fault)
	case notFound:
		fault.advice = "check the URL: a path that does not end in " + wire.Path(e.api) + " gets that added, and most need /v1"
		if saysNoModel.MatchString(fault.said) {
			fault.advice = "name a model that it serves with --model"
		} else if target, err := response.Location(); err == nil {
			fault.message = fmt.Sprintf("%s redirects to %s, which is not followed", e, e.quote(Show(target)))
			fault.retry, fault.advice = true, "if you trust that address, give it as the URL"
		} else {
			fault.message += fmt.Sprintf(" (it seems to have no route for the protocol %s)", e.api)
			fault.noRoute, fault.advice = true, "choose another protocol with --api, or "+fault.advice
		}
	}
	if override, err := strconv.ParseBool(response.Header.Get("X-Should-Retry")); err == nil {
		fault.retry = override
	}
	if fault.retryAfter = cmp.Or(retryAfter(response.Header), statedWait(body)); fault.retry && fault.retryAfter > 0 {
		e.pause.extend(fault.retryAfter)
	}
	return fault
}

func statusLine(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}

func (e *Endpoint) keyAdvice(fault *Fault) string {
	switch {
	case fault.status == http.StatusPaymentRequired || saysSpent.MatchString(fault.said) || saysNoQuota.MatchString(fault.said):
		return "the account has no quota left: add credit, raise its limit, or use another key"
	case slices.ContainsFunc(slices.Collect(maps.Keys(e.Header)), secret.Name):
		return "the key was refused: " + e.keyHint
	}
	return "no API key was sent: " + e.keyHint
}

// refusedField returns the one of fields that the fault blames, if any, and whether the endpoint does not know
// the field at all. Otherwise it refused the field's value.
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
