// Package standin is a scripted model API and a conductor, on loopback, for the
// tests and the demo. The API keeps a tally of what it served: the truth that a
// run's event is compared with.
package standin

import (
	"context"
	"io"
	"net"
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

// The roles. Each has a script of its own.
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

	// Served is set in full at the response's first byte, however it ends. It
	// stays zero if the request was refused or its client left before then.
	Served   pricing.Tokens
	Answered string // the model that served it
	Midway   bool   // the first part of the response has been sent
	Over     bool   // the API has finished with it
}

// API serves Anthropic's Messages, and OpenAI's Responses and Chat Completions.
type API struct {
	URL      string // with no path
	Accounts *Accounts
	Plans    *Plans

	server  *httptest.Server
	closing chan struct{}
	sockets sockets

	mu          sync.Mutex
	scripts     map[scriptKey][]Step
	decide      func(Request) (Step, bool)
	requests    []Request
	connections int           // those that are open
	changed     chan struct{} // closed and replaced whenever requests or connections changes
}

type scriptKey struct {
	vendor Vendor
	role   Role
}

// NewAPI starts an API. With no script, or at its end, it replies "Done.".
func NewAPI() *API {
	api := &API{closing: make(chan struct{}), scripts: map[scriptKey][]Step{}, changed: make(chan struct{})}
	mux := http.NewServeMux()
	api.routeMessages(mux)
	api.routeResponses(mux)
	api.routeChat(mux)
	api.Plans = newPlans(mux)
	api.server = httptest.NewUnstartedServer(mux)
	api.server.Config.ConnState = api.countConnection
	api.server.Start()
	api.URL = api.server.URL
	return api
}

func (a *API) countConnection(_ net.Conn, state http.ConnState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.connections += map[http.ConnState]int{http.StateNew: 1, http.StateClosed: -1, http.StateHijacked: -1}[state]
	a.announce()
}

// Close stops the API and lets go of held requests.
func (a *API) Close() {
	close(a.closing)
	a.server.CloseClientConnections()
	a.server.Close()
}

// Script replaces the steps that answer a vendor's main loop.
func (a *API) Script(vendor Vendor, steps ...Step) { a.ScriptRole(vendor, Main, steps...) }

// ScriptSubagents replaces the steps that answer a vendor's sub-agents.
func (a *API) ScriptSubagents(vendor Vendor, steps ...Step) { a.ScriptRole(vendor, Sub, steps...) }

// ScriptRole replaces the steps that answer a vendor's requests of one role.
func (a *API) ScriptRole(vendor Vendor, role Role, steps ...Step) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.scripts[scriptKey{vendor, role}] = steps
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
	return a.await(ctx, func(requests []Request) bool { return len(requests) >= count })
}

// AwaitRequest waits until some request matches, and says whether one did.
func (a *API) AwaitRequest(ctx context.Context, matches func(Request) bool) bool {
	return a.await(ctx, func(requests []Request) bool { return slices.ContainsFunc(requests, matches) })
}

// AwaitOver waits until the first count requests are over, and says whether they were.
func (a *API) AwaitOver(ctx context.Context, count int) bool {
	isOpen := func(request Request) bool { return !request.Over }
	return a.await(ctx, func(requests []Request) bool {
		return len(requests) >= count && !slices.ContainsFunc(requests[:count], isOpen)
	})
}

// AwaitDeparture waits until every client has hung up and all that it sent has
// been dealt with, after which the tally is final. It says whether they did.
func (a *API) AwaitDeparture(ctx context.Context) bool {
	// Connections are accepted in order, so once this one is answered none is waiting unseen.
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, a.URL, nil)
	if err != nil {
		return false
	}
	probe.Close = true
	response, err := a.server.Client().Do(probe)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return a.await(ctx, func([]Request) bool { return a.connections == 0 })
}

func (a *API) await(ctx context.Context, holds func([]Request) bool) bool {
	return awaitCount(ctx, 1, func() (int, <-chan struct{}) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if holds(a.requests) {
			return 1, nil
		}
		return 0, a.changed
	})
}

// Tally sums the tokens served, by the normalised id of the model that answered.
func Tally(requests []Request) map[string]pricing.Tokens {
	tally := map[string]pricing.Tokens{}
	for _, request := range requests {
		if request.Served != (pricing.Tokens{}) {
			model := pricing.Normalize(request.Answered)
			tally[model] = tally[model].Add(request.Served)
		}
	}
	return tally
}

// serve records a request, parsed by its protocol, and picks its step. It plays
// what comes before the first byte, and calls answer if the client is still there.
func (a *API) serve(w http.ResponseWriter, r *http.Request, parse func(body []byte) Request, answer func(exchange)) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := parse(body)
	request.Header, request.Body = r.Header, body
	e := a.record(request)
	e.w, e.gone = w, r.Context().Done()
	defer e.update(func(request *Request) { request.Over = true })

	if e.step.Fault == Drop {
		hangUp()
	}
	hold := e.step.Hold
	if hold == nil && e.step.Fault == Stall {
		hold = make(chan struct{})
	}
	e.wait(e.step.Delay, hold)
	for name, value := range e.step.Header {
		w.Header().Set(name, value)
	}
	if e.step.Error != nil {
		e.step.Error.write(w)
		return
	}
	answer(e)
}

func (a *API) record(request Request) exchange {
	a.mu.Lock()
	defer a.mu.Unlock()
	e := exchange{api: a, index: len(a.requests), request: request, step: a.nextStep(request)}
	a.requests = append(a.requests, request)
	a.announce()

	n := int64(e.index % 100)
	e.tokens = pricing.Tokens{Input: 100 + 7*n, Output: 20 + 3*n, CacheRead: 3000 + 11*n, CacheWriteShort: 400 + 5*n, CacheWriteLong: 50 + n}
	if e.step.Tokens != nil {
		e.tokens = *e.step.Tokens
	}
	return e
}

// announce wakes those who wait on the requests. The caller holds the lock.
func (a *API) announce() {
	close(a.changed)
	a.changed = make(chan struct{})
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
