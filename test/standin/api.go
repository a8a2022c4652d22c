// Package standin is a scripted model API and a conductor, on loopback, for the
// tests and the demo. The API keeps a tally of what it served: the truth that a
// run's event is compared with.
package standin

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"rig.internal/launcher/pricing"
)

// Vendor selects one of the API's two sides; each has its own script.
type Vendor string

// The vendors.
const (
	Anthropic Vendor = "anthropic"
	OpenAI    Vendor = "openai"
)

// Role says which part of a client made a request.
type Role string

// The roles. Only Main and Sub requests use up a script's steps.
const (
	Main       Role = "main"
	Sub        Role = "sub-agent"
	Compaction Role = "compaction"
	Side       Role = "side" // titles, probes and the like
)

// Request is one model request, as the API saw and answered it.
type Request struct {
	Vendor     Vendor
	Role       Role
	Model      string
	Effort     string
	Fast       bool
	Credential string   // the key or bearer token
	System     string   // system and developer text
	UserTexts  []string // the user's text blocks, in order
	Tools      []string // the names offered
	Header     http.Header
	Body       []byte

	Served pricing.Tokens // zero if it failed or is unanswered
}

// API serves Anthropic's Messages, and OpenAI's Responses and Chat Completions.
type API struct {
	URL      string // with no path
	Accounts *Accounts

	server  *httptest.Server
	closing chan struct{}

	mu       sync.Mutex
	scripts  map[scriptKey][]Step
	decide   func(Request) (Step, bool)
	requests []Request
	arrived  chan struct{} // closed and replaced at each request
}

type scriptKey struct {
	vendor Vendor
	role   Role
}

// NewAPI starts an API. With no script, or at its end, it replies "Done.".
func NewAPI() *API {
	api := &API{closing: make(chan struct{}), scripts: map[scriptKey][]Step{}, arrived: make(chan struct{})}
	mux := http.NewServeMux()
	api.routeMessages(mux)
	api.routeResponses(mux)
	api.routeChat(mux)
	api.server = httptest.NewServer(mux)
	api.URL = api.server.URL
	return api
}

// Close stops the API and lets go of held requests.
func (a *API) Close() {
	close(a.closing)
	a.server.CloseClientConnections()
	a.server.Close()
}

// Script replaces the steps that answer a vendor's main loop.
func (a *API) Script(vendor Vendor, steps ...Step) { a.setScript(scriptKey{vendor, Main}, steps) }

// ScriptSubagents replaces the steps that answer a vendor's sub-agents.
func (a *API) ScriptSubagents(vendor Vendor, steps ...Step) {
	a.setScript(scriptKey{vendor, Sub}, steps)
}

func (a *API) setScript(key scriptKey, steps []Step) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.scripts[key] = steps
}

// Decide sets a function that may answer a request ahead of the scripts, for
// answers that depend on the request. It must not call the API's methods.
func (a *API) Decide(decide func(Request) (Step, bool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.decide = decide
}

// Requests returns every model request so far.
func (a *API) Requests() []Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Await waits until count requests have arrived, and says whether they did.
func (a *API) Await(ctx context.Context, count int) bool {
	return awaitCount(ctx, count, func() (int, <-chan struct{}) {
		a.mu.Lock()
		defer a.mu.Unlock()
		return len(a.requests), a.arrived
	})
}

// Tally sums the tokens served, by normalised model id.
func Tally(requests []Request) map[string]pricing.Tokens {
	tally := map[string]pricing.Tokens{}
	for _, request := range requests {
		if request.Served != (pricing.Tokens{}) {
			model := pricing.Normalize(request.Model)
			tally[model] = tally[model].Add(request.Served)
		}
	}
	return tally
}

// exchange is a request that a protocol is about to answer.
type exchange struct {
	api   *API
	index int
	step  Step
	// tokens is what to report. A protocol drops the kinds that it cannot say.
	tokens pricing.Tokens
}

// served enters tokens in the tally. Call it before writing the answer's end,
// so that the tally is never behind the client.
func (e exchange) served(tokens pricing.Tokens) {
	e.api.mu.Lock()
	defer e.api.mu.Unlock()
	e.api.requests[e.index].Served = tokens
}

// begin records a request, parsed by its protocol, and picks its step. It plays
// holds, stalls and drops itself, and says whether there is an answer to write.
func (a *API) begin(r *http.Request, parse func(body []byte) Request) (exchange, bool) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return exchange{}, false
	}
	request := parse(body)
	request.Header, request.Body = r.Header, body
	e := a.record(request)

	if e.step.Fault == Drop {
		panic(http.ErrAbortHandler) // net/http's way to close a connection unanswered
	}
	if e.step.Hold != nil || e.step.Fault == Stall {
		select {
		case <-e.step.Hold:
		case <-r.Context().Done():
			return e, false
		case <-a.closing:
			return e, false
		}
	}
	return e, true
}

func (a *API) record(request Request) exchange {
	a.mu.Lock()
	defer a.mu.Unlock()
	e := exchange{api: a, index: len(a.requests), step: a.nextStep(request)}
	a.requests = append(a.requests, request)
	close(a.arrived)
	a.arrived = make(chan struct{})

	n := int64(e.index % 100)
	e.tokens = pricing.Tokens{Input: 100 + 7*n, Output: 20 + 3*n, CacheRead: 3000 + 11*n, CacheWriteShort: 400 + 5*n, CacheWriteLong: 50 + n}
	if e.step.Tokens != nil {
		e.tokens = *e.step.Tokens
	}
	return e
}

func (a *API) nextStep(request Request) Step {
	if a.decide != nil {
		if step, decided := a.decide(request); decided {
			return step
		}
	}
	key := scriptKey{request.Vendor, request.Role}
	steps := a.scripts[key]
	if len(steps) == 0 {
		return Reply("Done.")
	}
	if !steps[0].Forever {
		a.scripts[key] = steps[1:]
	}
	return steps[0]
}
