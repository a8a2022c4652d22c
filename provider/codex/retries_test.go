package codex

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
)

const (
	brokenSocket = "stream disconnected before completion: WebSocket protocol error"
	tooMany      = "exceeded retry limit, last status: 429 Too Many Requests"
	highDemand   = "We’re currently experiencing high demand, which may cause temporary errors."
	atCapacity   = "Selected model is at capacity. Please try a different model."
)

// roundsFrom is Codex's reports of one error. They start at 2 on the websocket, and at 1 over HTTP.
func roundsFrom(first int, cause string) (messages []string) {
	for round := first; round <= 5; round++ {
		messages = append(messages, fmt.Sprintf("Reconnecting... %d/5 (%s)", round, cause))
	}
	return messages
}

func TestWhichErrorsCountAsRetries(t *testing.T) {
	t.Parallel()
	const limit, never = 2, -1
	const refused = "error sending request: Connection refused"
	for name, row := range map[string]struct {
		messages  []string
		givesUpAt int
	}{
		"a broken socket":         {roundsFrom(2, brokenSocket), never},
		"a refused upgrade":       {roundsFrom(2, "unexpected status 404 Not Found, url: wss://gateway/v1/responses"), never},
		"a failed upgrade":        {roundsFrom(2, highDemand), never},
		"a bad key":               {roundsFrom(2, "unexpected status 401 Unauthorized"), 0},
		"a wait the API asks for": {roundsFrom(2, tooMany), 1},
		"HTTP":                    {roundsFrom(1, "stream disconnected before completion"), 2},
		"HTTP after the socket":   {slices.Concat(roundsFrom(2, brokenSocket), roundsFrom(1, "stream disconnected before completion")), 6},
		"no network":              {append(roundsFrom(2, refused), "Reconnecting... waiting for network ("+refused+")"), 4},
	} {
		var count retries
		got := slices.IndexFunc(row.messages, func(message string) bool {
			_, giveUp := count.note(message, limit)
			return giveUp
		})
		if got != row.givesUpAt {
			t.Errorf("%s: gave up at report %d, want %d", name, got, row.givesUpAt)
		}
	}
}

func TestOnlyATransientErrorThatCodexDidNotRetryIsUnretried(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		before []string
		last   string
		want   bool
	}{
		"at capacity":           {nil, atCapacity, true},
		"a 429 with no wait":    {nil, tooMany, true},
		"after another error":   {roundsFrom(2, brokenSocket), atCapacity, true},
		"a 429 that it retried": {roundsFrom(1, tooMany), tooMany, false},
		"a limit":               {nil, "You’ve hit your usage limit.", false},
	} {
		r := started(t, provider.Request{Settings: provider.Settings{MaxRetries: 100}})
		for _, message := range append(row.before, row.last) {
			r.print(fmt.Sprintf(`{"type":"error","message":%q}`, message))
		}
		r.print(`{"type":"turn.failed"}`)

		if diff := cmp.Diff(row.want, r.finish(proc.Exit{Code: 1}, nil).Failure.Unretried); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
