package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"rig.internal/launcher/usage"
)

// mood is how the conductor treats a post.
type mood int

const (
	healthy  mood = iota
	down          // hangs up at once
	failing       // answers 503
	slow          // takes the event, and answers later than a run waits
	dropping      // takes the event, and hangs up
)

const slowAnswer = 2500 * time.Millisecond

// receipt is one event that the conductor took.
type receipt struct {
	sender   string
	event    usage.Event
	key      string
	answered bool // with a prompt 2xx
}

// conductor gives each launcher an address of its own, and so knows who sent what.
type conductor struct {
	server *httptest.Server

	mu       sync.Mutex
	mood     mood
	receipts []receipt
}

func newConductor() *conductor {
	c := &conductor{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{sender}/api/events", c.receive)
	c.server = httptest.NewServer(mux)
	return c
}

func (c *conductor) address(sender string) string { return c.server.URL + "/" + sender }

func (c *conductor) setMood(to mood) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mood = to
}

func (c *conductor) taken() []receipt {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.receipts)
}

func (c *conductor) receive(w http.ResponseWriter, r *http.Request) {
	got := receipt{sender: r.PathValue("sender"), key: r.Header.Get("Idempotency-Key")}
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &got.event) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	switch c.take(got) {
	case healthy:
	case failing:
		w.WriteHeader(http.StatusServiceUnavailable)
	case slow:
		select {
		case <-time.After(slowAnswer):
		case <-r.Context().Done():
		}
	case down, dropping:
		panic(http.ErrAbortHandler)
	}
}

func (c *conductor) take(got receipt) mood {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mood != down && c.mood != failing {
		got.answered = c.mood == healthy
		c.receipts = append(c.receipts, got)
	}
	return c.mood
}
