package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
)

// APIToken is the bearer token that Serve sets, unless the world's Env names another.
const APIToken = "dummy-launcher-api-token"

// Server is a running `launcher serve`.
type Server struct {
	*Process
	URL        string // of the run API, with no path
	MetricsURL string // with no path
	Token      string
}

// Response is an HTTP answer, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Serve starts `launcher serve ARGS` on free ports, and waits until it is ready.
// With LAUNCHER_API_TOKEN set to "", the launcher makes its own token.
func (w *World) Serve(args ...string) *Server {
	w.T.Helper()
	for {
		api, metrics := FreeAddress(w.T), FreeAddress(w.T)
		cmd := w.Command("launcher", append([]string{"serve", "--listen", api, "--metrics-listen", metrics}, args...)...)
		token, chosen := w.Env["LAUNCHER_API_TOKEN"]
		if !chosen {
			token = APIToken
			cmd.Env = append(cmd.Env, "LAUNCHER_API_TOKEN="+token)
		}
		s := &Server{Process: w.StartCommand(cmd), URL: "http://" + api, MetricsURL: "http://" + metrics, Token: token}
		portTaken := func() bool { return strings.Contains(s.Stderr(), "address already in use") }
		s.Await("serve to be ready", func() bool { return portTaken() || s.ready() })
		if portTaken() {
			continue
		}
		if token == "" {
			s.Token = strings.TrimSpace(w.Read(w.State + "/token"))
		}
		return s
	}
}

// FreeAddress returns a loopback address that was free a moment ago.
func FreeAddress(t T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

func (s *Server) ready() bool {
	response, err := Fetch(http.MethodGet, s.MetricsURL+"/readyz", "", nil)
	return err == nil && response.Status == http.StatusOK
}

// Call sends a request to the run API, with the token; see Fetch for body.
func (s *Server) Call(method, path string, body any) Response {
	s.t.Helper()
	response, err := Fetch(method, s.URL+path, s.Token, body)
	check(s.t, err)
	return response
}

// Run posts a run, which must get a 200, and returns its result.
func (s *Server) Run(request Map) Result {
	s.t.Helper()
	response := s.Call(http.MethodPost, "/v1/runs", request)
	var result Result
	if err := json.Unmarshal([]byte(response.Body), &result); err != nil || response.Status != http.StatusOK {
		s.t.Fatalf("POST /v1/runs: status %d, body %s (%v)", response.Status, response.Body, err)
	}
	return result
}

// Post starts a run without waiting for it. The channel yields the answer; if
// there is none, its status is 0 and its body says why.
func (s *Server) Post(request any) <-chan Response {
	answer := make(chan Response, 1)
	go func() {
		response, err := Fetch(http.MethodPost, s.URL+"/v1/runs", s.Token, request)
		if err != nil {
			response = Response{Body: err.Error()}
		}
		answer <- response
	}()
	return answer
}

// OpenStream posts a run, from any goroutine, and asks for its live events.
// The caller reads and closes the body.
func (s *Server) OpenStream(request any) (*http.Response, error) {
	return send(http.MethodPost, s.URL+"/v1/runs", s.Token, "application/x-ndjson", request)
}

// Metrics returns the exposition.
func (s *Server) Metrics() string {
	s.t.Helper()
	response, err := Fetch(http.MethodGet, s.MetricsURL+"/metrics", "", nil)
	if err != nil || response.Status != http.StatusOK {
		s.t.Fatalf("GET /metrics: status %d (%v)", response.Status, err)
	}
	return response.Body
}

// Fetch makes one HTTP request, from any goroutine. A string or []byte is sent as it
// is, nil not at all, and any other as JSON. An empty token is not sent.
func Fetch(method, url, token string, body any) (Response, error) {
	response, err := send(method, url, token, "", body)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(data)}, err
}

func send(method, url, token, accept string, body any) (*http.Response, error) {
	payload, err := encodeBody(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(method, url, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if accept != "" {
		request.Header.Set("Accept", accept)
	}
	return (&http.Client{Timeout: Patience}).Do(request)
}

func encodeBody(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	case []byte:
		return body, nil
	default:
		return json.Marshal(body)
	}
}
