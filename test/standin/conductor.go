package standin

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Answer is how the conductor treats a post. The zero value accepts it.
type Answer struct {
	// Down closes the connection without reading or recording the post.
	Down bool
	// Status refuses the post, unless it is 0 or a 2xx.
	Status     int
	RetryAfter time.Duration
	// Hold puts off the answer until it is closed; the post is recorded at once.
	Hold <-chan struct{}
}

// Post is one request to the conductor's /api/events.
type Post struct {
	Type     string // the body's "type"
	EventID  string // the body's "eventId"
	Header   http.Header
	Body     []byte
	Accepted bool // the conductor took it, whether or not the sender heard so
}

// Conductor records the events that are posted to it.
type Conductor struct {
	URL string // with no path

	server  *httptest.Server
	closing chan struct{}

	mu      sync.Mutex
	usual   Answer
	next    []Answer
	posts   []Post
	arrived chan struct{} // closed and replaced at each post
}

// NewConductor starts a conductor that accepts every post.
func NewConductor() *Conductor {
	c := &Conductor{closing: make(chan struct{}), arrived: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/events", c.receive)
	c.server = httptest.NewServer(mux)
	c.URL = c.server.URL
	return c
}

// Close stops the conductor and lets go of held posts.
func (c *Conductor) Close() {
	close(c.closing)
	c.server.CloseClientConnections()
	c.server.Close()
}

// Always sets the answer to every later post; Answer{} makes it healthy again.
func (c *Conductor) Always(answer Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.usual = answer
}

// Next sets the answers to the next posts, one each, ahead of Always.
func (c *Conductor) Next(answers ...Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next = answers
}

// Posts returns every post so far, refused ones and repeats included.
func (c *Conductor) Posts() []Post {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.posts)
}

// Accepted returns the posts of one type that were taken, repeats included.
func (c *Conductor) Accepted(eventType string) []Post {
	return slices.DeleteFunc(c.Posts(), func(post Post) bool { return !post.Accepted || post.Type != eventType })
}

// Await waits until count posts have arrived, and says whether they did.
func (c *Conductor) Await(ctx context.Context, count int) bool {
	return awaitCount(ctx, count, func() (int, <-chan struct{}) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.posts), c.arrived
	})
}

func (c *Conductor) receive(w http.ResponseWriter, r *http.Request) {
	answer := c.nextAnswer()
	if answer.Down {
		panic(http.ErrAbortHandler)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	var head struct{ Type, EventID string }
	if json.Unmarshal(body, &head) != nil {
		answer = Answer{Status: http.StatusBadRequest}
	}
	c.record(Post{Type: head.Type, EventID: head.EventID, Header: r.Header, Body: body, Accepted: answer.Status < 300})

	if answer.Hold != nil && !c.hold(r.Context(), answer.Hold) {
		panic(http.ErrAbortHandler)
	}
	if answer.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(answer.RetryAfter.Seconds())))
	}
	w.WriteHeader(max(answer.Status, http.StatusOK))
}

func (c *Conductor) nextAnswer() Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.next) == 0 {
		return c.usual
	}
	answer := c.next[0]
	c.next = c.next[1:]
	return answer
}

func (c *Conductor) record(post Post) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.posts = append(c.posts, post)
	close(c.arrived)
	c.arrived = make(chan struct{})
}

// hold waits for release, and reports whether the sender still listens.
func (c *Conductor) hold(ctx context.Context, release <-chan struct{}) bool {
	select {
	case <-release:
		return true
	case <-ctx.Done():
		return false
	case <-c.closing:
		return false
	}
}
