package standin

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/coder/websocket"

	"rig.internal/launcher/pricing"
)

// maxFrame is far above any request of Codex's, images included.
const maxFrame = 256 << 20

// Websocket is how the API answers Codex's request for a websocket.
type Websocket struct {
	Refuse int               // a status to answer with, in place of the upgrade
	Header map[string]string // added to the answer
}

// sockets is the API's websocket side.
type sockets struct {
	mu       sync.Mutex
	offer    *Websocket // nil sends Codex to HTTP at once
	prewarms int
}

// ServeWebsocket makes the API take Codex's default transport, as OpenAI does.
// Until then it serves only HTTP, as most gateways do.
func (a *API) ServeWebsocket(offer Websocket) {
	a.sockets.mu.Lock()
	defer a.sockets.mu.Unlock()
	a.sockets.offer = &offer
}

// Prewarms counts the requests that only loaded a prompt. They report usage,
// but take no step and are in neither Requests nor the tally.
func (a *API) Prewarms() int {
	a.sockets.mu.Lock()
	defer a.sockets.mu.Unlock()
	return a.sockets.prewarms
}

// OverWebsocket says which transport the request came by.
func (r Request) OverWebsocket() bool { return r.Header.Get("Sec-Websocket-Key") != "" }

func (a *API) serveSocket(w http.ResponseWriter, r *http.Request) {
	a.sockets.mu.Lock()
	offer := a.sockets.offer
	a.sockets.mu.Unlock()
	if offer == nil {
		offer = &Websocket{Refuse: http.StatusUpgradeRequired} // any other refusal costs Codex seven seconds of retries
	}
	for name, value := range offer.Header {
		w.Header().Set(name, value)
	}
	if offer.Refuse != 0 {
		w.WriteHeader(offer.Refuse)
		return
	}

	// The server stops counting a connection that it has handed over.
	a.countConnection(nil, http.StateNew)
	defer a.countConnection(nil, http.StateClosed)
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxFrame)
	ctx, leave := context.WithCancel(r.Context())
	defer leave()

	s := socket{api: a, conn: conn, upgrade: r.WithContext(ctx), history: map[string][]any{}}
	frames := make(chan []byte)
	go s.receive(frames, leave)
	for {
		select {
		case frame := <-frames:
			s.answer(frame)
		case <-ctx.Done():
			return
		case <-a.closing:
			return
		}
	}
}

// socket is one connection, on which requests come one at a time.
type socket struct {
	api     *API
	conn    *websocket.Conn
	upgrade *http.Request // its context ends when the client leaves
	// history holds each response's input and output, as a request sends only what is new since one.
	history map[string][]any
}

// receive reads on while a request is answered, to see the client leave.
func (s socket) receive(frames chan<- []byte, leave func()) {
	defer leave()
	ctx := s.upgrade.Context()
	for {
		_, frame, err := s.conn.Read(ctx)
		if err != nil {
			return
		}
		select {
		case frames <- frame:
		case <-ctx.Done():
			return
		}
	}
}

// answer serves a frame as the HTTP request that it stands for, so that every step and fault holds on both transports.
func (s socket) answer(frame []byte) {
	var body Object
	if json.Unmarshal(frame, &body) != nil || body["type"] != "response.create" {
		return
	}
	previous, _ := body["previous_response_id"].(string)
	added, _ := body["input"].([]any)
	input := slices.Concat(s.history[previous], added)
	body["input"] = input

	w := &frameWriter{ctx: s.upgrade.Context(), conn: s.conn, header: http.Header{}}
	if body["generate"] == false {
		s.prewarm(w)
	} else {
		s.api.serveResponses(w, s.asRequest(body))
	}
	w.finish()
	if id, whole := w.completed["id"].(string); whole {
		output, _ := w.completed["output"].([]any)
		s.history[id] = slices.Concat(input, output)
	}
}

func (s socket) asRequest(body Object) *http.Request {
	request := s.upgrade.Clone(s.upgrade.Context())
	request.Body = io.NopCloser(bytes.NewReader([]byte(encode(body))))
	metadata, _ := body["client_metadata"].(Object) // the headers that change from request to request
	for name, value := range metadata {
		text, _ := value.(string)
		request.Header.Set(name, text)
	}
	return request
}

func (s socket) prewarm(w *frameWriter) {
	s.api.sockets.mu.Lock()
	s.api.sockets.prewarms++
	id := "resp_prewarm_" + encode(s.api.sockets.prewarms)
	s.api.sockets.mu.Unlock()
	events := responsesStream(Object{"id": id, "status": "completed", "output": []any{}, "usage": responsesUsage(pricing.Tokens{Input: 9000})})
	for _, event := range slices.Concat(events.opening, events.closing) {
		writeEvent(w, event)
	}
}
