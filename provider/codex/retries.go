package codex

import (
	"cmp"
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
	websocket bool
}

// note takes an error event. It says whether the attempt should give up, and the error's cause.
func (r *retries) note(message string, limit int) (cause string, giveUp bool) {
	round, isRetry := strings.CutPrefix(message, "Reconnecting... ")
	cause = message
	if _, inner, found := strings.Cut(round, " ("); found && isRetry {
		cause = strings.TrimSuffix(inner, ")")
	}
	if !isRetry {
		return cause, false
	}

	// On the websocket Codex hides only its first retry.
	if strings.HasPrefix(round, "1/") {
		r.websocket = false
	} else if r.errors == 0 && strings.HasPrefix(round, "2/") {
		r.websocket, r.errors = true, 1
	}
	status := statusIn(cause)
	switch reason := cmp.Or(reasonOfStatus(status), reasonOfWords(cause)); {
	case status == http.StatusUnauthorized:
		return cause, true
	case r.websocket && strings.Contains(cause, "url: ws"):
		return cause, false // a gateway that refuses the upgrade may still serve HTTP
	case status == http.StatusForbidden, status == http.StatusNotFound:
		return cause, true
	case !r.websocket && !strings.HasPrefix(round, "waiting") && (wasUnsent(cause) || reason == provider.Overloaded):
		r.errors += hiddenRequests
	default:
		r.errors++
	}
	return cause, r.errors > limit
}

// reset starts the count again, after the API has answered.
func (r *retries) reset() { r.errors = 0 }

func wasUnsent(message string) bool {
	return match.ContainsAny(message, "error sending request", "Connection refused", "failed to lookup")
}

// brokeOff says whether an error came after a response had begun.
func brokeOff(message string) bool {
	return !wasUnsent(message) && match.ContainsAny(message, "stream disconnected", "Incomplete response")
}
