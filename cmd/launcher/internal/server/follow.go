package server

import (
	"net/http"
	"strings"
	"time"

	"rig.internal/launcher/run"
)

const (
	ndjson = "application/x-ndjson"
	// keepAliveInterval is well under the idle limits of proxies and of Node's fetch.
	keepAliveInterval = 15 * time.Second
)

// answer is a 200 that is sent over time. Its status goes out with its first
// byte, so until then the request can still be refused.
type answer struct {
	w         http.ResponseWriter
	streaming bool
	begun     bool
	broken    bool // the client has gone, or does not read
}

// follow answers with a run's result, after its live events if the client
// accepts them. It returns early if the client goes; the run goes on.
func follow(w http.ResponseWriter, r *http.Request, active *activeRun) error {
	accepted := strings.ToLower(strings.Join(r.Header.Values("Accept"), ","))
	a := &answer{w: w, streaming: r.Method == http.MethodPost && strings.Contains(accepted, ndjson)}
	keepAlive := time.NewTicker(keepAliveInterval)
	defer keepAlive.Stop()
	for seen := 0; !a.broken; {
		ended := active.hasEnded() // asked first, so that no event is left behind
		var changed <-chan struct{}
		if a.streaming {
			var events []run.LiveEvent
			events, seen, changed = active.since(seen)
			for _, event := range events {
				a.write(encodeLine(event))
			}
		}
		if ended {
			return a.finish(active)
		}
		select {
		case <-changed:
		case <-active.done:
		case <-keepAlive.C:
			a.keepAlive(active.id)
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}

func (a *answer) keepAlive(runID string) {
	if !a.streaming {
		a.write([]byte("\n")) // JSON may begin with white space
		return
	}
	a.write(encodeLine(struct {
		Type      string    `json:"type"`
		RunID     string    `json:"runId"`
		Timestamp time.Time `json:"timestamp"`
	}{"KEEPALIVE", runID, time.Now().UTC().Truncate(time.Millisecond)}))
}

func (a *answer) finish(active *activeRun) error {
	switch {
	case active.err == nil:
		a.write(encodeLine(active.result))
	case a.begun:
		// Too late for a status. A client whose connection drops asks again, and gets it then.
		panic(http.ErrAbortHandler)
	}
	return active.err
}

func (a *answer) write(data []byte) {
	if !a.begun {
		contentType := "application/json"
		if a.streaming {
			contentType = ndjson
		}
		a.w.Header().Set("Content-Type", contentType)
		a.begun = true
	}
	a.broken = a.broken || send(a.w, data) != nil
}
