package codex

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/provider/internal/reasons"
)

// refusedRefresh is the code of a login that the sign-in service no longer renews.
const refusedRefresh = "unauthorized"

// classifyError describes one of Codex's errors. Now is in Codex's time zone.
func classifyError(cause turnError, limits rateLimits, now time.Time, mask plaintext.Masker) *provider.Failure {
	decoded, message := cause.decode(), cause.Message
	reason := decoded.Reason()
	failure := &provider.Failure{Reason: reason, Message: cmp.Or(mask.Line(message, maxQuoted), "Codex's turn failed with no message") + decoded.Advice()}
	switch reason {
	case provider.Quota:
		full, reset := limits.exhausted()
		failure.ResetAt = reset
		if reset.IsZero() {
			failure.ResetAt = resetIn(message, now)
		}
		failure.ModelOnly = full && limits.modelOnly() || strings.Contains(message, "usage limit for ")
	case provider.RateLimit:
		failure.ResetAt = resetIn(message, now)
	}
	return failure
}

// decode gathers what Codex kept of the API's answer. After a 400, its message is the whole body.
func (e turnError) decode() reasons.Error {
	kind, status := e.code()
	decoded := reasons.Read(reasons.Codex, cmp.Or(status, statusIn(e.Message)), []byte(e.Message))
	if status == 0 { // a kind that has a status says only that a request failed
		decoded.Kinds = []string{kind}
	}
	return decoded
}

var (
	statusPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:unexpected status|last status:|\(status) (\d{3})\b`)
	})
	resetPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)try again (?:in (\d+(?:\.\d+)?) ?(ms|s|m|h)|at (?:(\w{3} \d{1,2})\w\w(, \d{4} ))?(\d{1,2}:\d\d [AP]M))`)
	})
)

func statusIn(message string) int {
	found := statusPattern().FindStringSubmatch(message)
	if found == nil {
		return 0
	}
	status, _ := strconv.Atoi(found[1])
	return status
}

// resetIn reads "try again in 11s", "at 6:46 AM" or "at Dec 28th, 2026 6:46 AM".
func resetIn(message string, now time.Time) time.Time {
	found := resetPattern().FindStringSubmatch(message)
	if found == nil {
		return time.Time{}
	}
	if wait, err := time.ParseDuration(found[1] + found[2]); err == nil {
		return now.Add(wait).UTC()
	}
	const dateLayout = "Jan 2, 2006 "
	date := cmp.Or(found[3]+found[4], now.Format(dateLayout))
	reset, err := time.ParseInLocation(dateLayout+"3:04 PM", date+found[5], now.Location())
	if err != nil {
		return time.Time{}
	}
	return reset.Add(time.Minute).UTC() // the message drops the seconds
}

// classifyExit gives the reason for a Codex that ended with no result.
func classifyExit(exit proc.Exit, turnStarted bool, mask plaintext.Masker) *provider.Failure {
	said := stderrEnding(exit.Stderr, turnStarted, mask)
	switch {
	case turnStarted: // from here on, stderr may quote a tool
	case match.ContainsAny(exit.Stderr, "no rollout found for thread id", "is archived", "failed to load thread", "failed to read thread",
		"list_turns is not supported", "paginated_threads is not supported", "bounded thread history"):
		return provider.Failf(provider.SessionLost, "%s", said)
	case strings.Contains(exit.Stderr, "exceeds the maximum length"):
		return provider.Failf(provider.ContextOverflow, "%s", said)
	case exit.Code == 126 || exit.Code == 127: // the npm shim found no Node
		return provider.Failf(provider.Unavailable, "cannot start Codex: %s", said)
	default:
		if refused := refusal(exit, mask); refused != nil {
			return refused
		}
	}
	return provider.Failf(provider.Crashed, "Codex ended without a result (%s): %s", exit, cmp.Or(said, "nothing on stderr"))
}

// stderrEnding is the masked end of stderr, without the log lines that any run has.
func stderrEnding(stderr string, turnStarted bool, mask plaintext.Masker) string {
	var kept []string
	for line := range strings.Lines(stderr) {
		if !match.ContainsAny(line, "Z ERROR ", "Z  WARN ", "Z  INFO ") {
			kept = append(kept, line)
		}
	}
	said := strings.Join(kept, "")
	if strings.Trim(said, plaintext.CutMark+"\n") == "" && !turnStarted {
		said = stderr // the log is all there is, and cannot quote the agent yet
	}
	return plaintext.OneLine(mask.Ending(said, maxQuoted))
}
