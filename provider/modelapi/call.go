package modelapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/usage"
)

const (
	maxReplyBytes = 16 << 20

	firstBackoff = 500 * time.Millisecond
	maxDoublings = 4
	// maxRetryWait is the longest Retry-After that is sat through. Past it the
	// next hop, or the caller's own retry, serves better.
	maxRetryWait = time.Minute
)

// ask gets the model's next reply, through transient errors and rejected fields.
func (a *attempt) ask(ctx context.Context) (reply, *provider.Failure) {
	for retries := 0; ; {
		answer, problem, failure := a.askOnce(ctx)
		if failure == nil {
			return answer, nil
		}
		if interruption := provider.Interruption(ctx); interruption != nil {
			return reply{}, interruption
		}
		if problem != nil {
			if warning, changed := a.fields.dropRejectedField(problem); changed {
				a.warnings.Add(warning)
				continue
			}
		}
		wait, worthwhile := retryWait(failure, retries, a.deadline)
		if !worthwhile || retries >= a.request.Settings.MaxRetries {
			return reply{}, failure
		}
		if limit := a.log.Limit(steps.Main); limit != nil {
			return reply{}, limit // a failed answer can cost money too
		}
		retries++
		a.request.Observer.Notice(fmt.Sprintf("retry %d of %d in %s: %v", retries, a.request.Settings.MaxRetries, wait.Round(time.Millisecond), failure))
		a.setWaiting(true)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return reply{}, provider.Interruption(ctx)
		}
	}
}

// retryWait says how long to wait before a retry, and whether one could help.
// To wait past the deadline would pass a rate limit off as a timeout.
func retryWait(failure *provider.Failure, retries int, deadline time.Time) (wait time.Duration, worthwhile bool) {
	if failure.Reason != provider.RateLimit && failure.Reason != provider.Overloaded && failure.Reason != provider.Network {
		return 0, false
	}
	if failure.ResetAt.IsZero() {
		wait = firstBackoff << min(retries, maxDoublings)
		wait -= rand.N(wait / 4) //nolint:gosec // jitter
	} else {
		wait = max(0, time.Until(failure.ResetAt))
	}
	return wait, wait <= maxRetryWait && (deadline.IsZero() || wait < time.Until(deadline))
}

// askOnce makes one request and accounts for it. The apiError is set when the
// failure is the API's own answer.
func (a *attempt) askOnce(ctx context.Context) (reply, *apiError, *provider.Failure) {
	body, err := encode(a.talk.request(a.fields, a.tools.offered))
	if err != nil {
		return reply{}, nil, provider.Failf(provider.Crashed, "cannot write the request: %v", err)
	}
	a.setWaiting(false)
	step := a.log.Open(provider.CallStep, steps.Main, time.Time{})
	a.checkpoint()
	defer a.checkpoint()
	defer a.log.Rested()

	got, err := a.post(ctx, body)
	served := got.status == http.StatusOK
	if err != nil || served && len(got.body) > maxReplyBytes {
		a.payer.note(got, reply{}, a.request.Prices)
		a.closeUnread(ctx, step, got)
		if err != nil {
			return reply{}, nil, provider.Failf(provider.Network, "no answer from %s: %v", a.to.address(), withoutURL(err))
		}
		return reply{}, nil, provider.Failf(provider.Crashed, "%s answered with more than %d MiB", a.to.address(), maxReplyBytes>>20)
	}

	var answer reply
	if served {
		answer, err = a.talk.read(got.body)
		a.count(step, answer)
	} else if got.mayHoldReply() {
		// Its tokens count, but its words stay out of the conversation.
		answer, _ = a.api.open(a.request).read(got.body)
		a.count(step, answer)
	}
	a.payer.note(got, answer, a.request.Prices)
	if served && err == nil && answer.ending() != endedInError {
		a.log.Close(step, time.Time{}, false)
		return answer, nil, nil
	}
	problem := a.problemIn(got, answer)
	if answer.used.Tokens.Prompt() > 0 || problem.spentNothing() && (served || !got.mayHoldReply()) {
		a.log.Reject(step, time.Time{})
	} else {
		a.log.Break(step, time.Time{})
	}
	return reply{}, problem, problem.failure(a.to, time.Now())
}

// problemIn reads the error of an answer. It never quotes a body that
// may hold the model's words.
func (a *attempt) problemIn(got exchange, answer reply) *apiError {
	record := got.body
	switch {
	case !got.mayHoldReply():
	case answer.problem != nil:
		record = answer.problem
	case answer.ending() == endedInError:
		record = fmt.Appendf(nil, "the answer broke off (%s)", answer.stopReason)
	case decodeOrZero[errorRecord](got.body).Message != "":
	case got.status != http.StatusOK:
		record = fmt.Appendf(nil, "%d bytes that may be a model's reply, which is taken only with status 200", len(got.body))
	default:
		record = fmt.Appendf(nil, "%d bytes of %.40q; that is no model's reply, so check baseUrl", len(got.body), got.header.Get("Content-Type"))
	}
	problem := parseError(got.status, got.header, a.withoutKey(record), a.request.Mask)
	problem.inAnswer = answer.ending() == endedInError
	return problem
}

// closeUnread ends a call whose answer did not arrive whole. The server may have
// finished, and billed, any request that it got and did not refuse.
func (a *attempt) closeUnread(ctx context.Context, step steps.ID, got exchange) {
	if !got.sent || turnsAway(got.status) && !got.mayHoldReply() {
		a.log.Reject(step, time.Time{})
	} else if ctx.Err() == nil {
		a.log.Break(step, time.Time{})
	}
	// A call that a stop cut off stays open, which is how the log knows.
}

// count enters an answer's usage in the log.
func (a *attempt) count(step steps.ID, answer reply) {
	a.model = cmp.Or(answer.used.Model, a.model)
	enter := func(id steps.ID, used usage.Call) {
		used.Model = cmp.Or(used.Model, a.model)
		used.Terms = joinTerms(used.Terms, term("data_residency", a.to.region()))
		a.log.Count(id, used)
	}
	enter(step, answer.used)
	for _, call := range answer.besides {
		id := a.log.Open(call.kind, step, time.Time{})
		enter(id, call.used)
		a.log.Close(id, time.Time{}, false)
	}
	if answer.lacksOutputCount() {
		a.log.Doubt(usage.NoUsage)
	}
}

// exchange is as much of an HTTP exchange as took place.
type exchange struct {
	sent   bool
	status int
	header http.Header
	body   []byte // at most one byte over maxReplyBytes
}

// replyMember matches what only a model's reply has, on either API, also if it is streamed or cut short.
var replyMember = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(choices|stop_reason)"\s*:|"type"\s*:\s*"message"`)
})

// mayHoldReply does not go by the status alone, as a gateway may put any on a reply.
func (e exchange) mayHoldReply() bool {
	return e.status/100 == 2 || replyMember().Match(e.body)
}

func (a *attempt) post(ctx context.Context, body []byte) (exchange, error) {
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.to.url.String(), bytes.NewReader(body))
	if err != nil {
		return exchange{}, err
	}
	request.Header = a.api.headers(a.to.credential)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "launcher")

	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return exchange{sent: sent.Load()}, err
	}
	defer response.Body.Close()
	got := exchange{sent: true, status: response.StatusCode, header: response.Header}
	got.body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	return got, err
}

// withoutKey hides the key from an error that quotes it.
func (a *attempt) withoutKey(body []byte) []byte {
	if !a.to.credential.foundIn(string(body)) {
		return body
	}
	return bytes.ReplaceAll(body, []byte(a.to.credential.secret), []byte(redact.Mask))
}

// minSecretLength tells a key from a placeholder such as vLLM's "EMPTY", which
// could turn up in any text.
const minSecretLength = 8

func (c credential) foundIn(text string) bool {
	return len(c.secret) >= minSecretLength && strings.Contains(text, c.secret)
}

// withoutURL drops net/http's copy of the address, whose query may hold a secret.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
