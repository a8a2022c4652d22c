package modelapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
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
		retries++
		a.request.Observer.Notice(fmt.Sprintf("retry %d of %d in %s: %v", retries, a.request.Settings.MaxRetries, wait.Round(time.Millisecond), failure))
		a.request.Observer.Alive(true)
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
	a.request.Observer.Alive(false)
	a.checkpoint(true)
	defer a.checkpoint(false)

	got, err := a.post(ctx, body)
	served := got.status == http.StatusOK
	switch {
	case err != nil:
		// The server may have finished, and billed, a request that was left unanswered.
		a.result.Inexact = a.result.Inexact || served || (got.sent && got.status == 0)
		return reply{}, nil, provider.Failf(provider.Network, "no answer from %s: %v", a.to.address(), withoutURL(err))
	case served && len(got.body) > maxReplyBytes:
		a.result.Inexact = true
		return reply{}, nil, provider.Failf(provider.Crashed, "%s answered with more than %d MiB", a.to.address(), maxReplyBytes>>20)
	case served:
		answer, err := a.talk.read(got.body)
		if err == nil || answer.counted {
			a.account(answer)
		}
		if err == nil {
			return answer, nil, nil
		}
	}
	problem := parseError(got.status, got.header, a.withoutKey(got.body), a.request.Mask)
	failure := problem.failure(a.to, time.Now())
	if problem.status == http.StatusOK && failure.Reason == provider.Crashed {
		a.result.Inexact = true
		failure.Message += "; that is no model's reply, so check baseUrl"
	}
	return reply{}, problem, failure
}

// exchange is as much of an HTTP exchange as took place.
type exchange struct {
	sent   bool
	status int
	header http.Header
	body   []byte // at most one byte over maxReplyBytes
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
