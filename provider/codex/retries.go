package codex

import (
	"net/http"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
)

// hiddenRequests is how many times Codex tries a 5xx or a dropped connection
// over HTTP before it reports one retry.
const hiddenRequests = 5

// retries counts the API errors that Codex has sat through since its last
// response. Codex has no setting for that on OpenAI's own provider.
type retries struct {
	errors    int
	reason    provider.Reason // of the latest
	round     string          // the latest's, such as "2/5"
	websocket bool
}

// note takes an error event. It says whether the attempt should give up, and the error's cause.
func (r *retries) note(message string, limit int) (cause string, giveUp bool) {
	rest, isRetry := strings.CutPrefix(message, "Reconnecting... ")
	if !isRetry {
		return message, false
	}
	round, cause, explained := strings.Cut(strings.TrimSuffix(rest, ")"), " (")
	if !explained {
		cause = message
	}
	// Codex hides its first retry on the websocket, and reports it over HTTP.
	hidOne := strings.HasPrefix(round, "2/") && !strings.HasPrefix(r.round, "1/")
	r.websocket = hidOne || r.websocket && !strings.HasPrefix(round, "1/")
	r.round, r.reason = round, turnError{Message: cause}.decode().Reason()

	switch status := statusIn(cause); {
	case status == http.StatusUnauthorized:
		return cause, true
	case r.reason == provider.Quota, r.reason == provider.Auth && status != http.StatusForbidden: // a 403 may be for the websocket alone
		return cause, true
	case strings.HasPrefix(round, "waiting"): // for the network, which follows a round of requests over HTTP
		r.errors = max(r.errors+1, hiddenRequests)
	case r.websocket && r.reason != provider.RateLimit && !strings.Contains(cause, "at capacity"):
		// Within seconds Codex changes to HTTP, which may work. Only a wait that the API asks for would be the same there.
		return cause, false
	case status == http.StatusForbidden, status == http.StatusNotFound:
		return cause, true
	case hidOne:
		r.errors += 2
	case !r.websocket && (wasUnsent(cause) || r.reason == provider.Overloaded):
		r.errors += hiddenRequests
	default:
		r.errors++
	}
	return cause, r.errors > limit
}

// reset starts the count again, after the API has answered.
func (r *retries) reset() { r.errors, r.reason = 0, "" }

// skipped says that Codex ended its turn at a transient error, and had reported no retry of it.
// It retries an overload or a 429 only when told how long to wait, and a lack of flex capacity never.
func (r *retries) skipped(reason provider.Reason) bool {
	transient := reason == provider.Overloaded || reason == provider.RateLimit || reason == provider.Network
	return transient && reason != r.reason
}

func wasUnsent(message string) bool {
	return match.ContainsAny(message, "error sending request", "Connection refused", "failed to lookup")
}

// brokeOff says whether an error came after a response had begun.
func brokeOff(message string) bool {
	return !wasUnsent(message) && match.ContainsAny(message, "stream disconnected", "Incomplete response")
}
