package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// serveClient calls a `launcher serve`, and holds each exchange to the OpenAPI file.
type serveClient struct {
	*harness.Server
	t        *testing.T
	spec     harness.Map
	specURL  string
	compiler *jsonschema.Compiler
}

func serveStart(t *testing.T, w *harness.World, args ...string) *serveClient {
	t.Helper()
	path := filepath.Join(harness.Root(t), "schema", "openapi.yaml")
	data, err := os.ReadFile(path)
	serveMust(t, err)
	c := &serveClient{t: t, specURL: "file://" + path, compiler: jsonschema.NewCompiler()}
	serveMust(t, yaml.Unmarshal(data, &c.spec))
	c.compiler.AssertFormat()
	serveMust(t, c.compiler.AddResource(c.specURL, c.spec))
	c.Server = w.Serve(args...)
	return c
}

func serveMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveClaude is a world whose one hop is Claude.
func serveClaude(t *testing.T) *harness.World {
	t.Helper()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	return w
}

// serveHold makes Claude's next reply wait until release is called.
func serveHold(w *harness.World, reply string) (release func()) {
	hold := make(chan struct{})
	w.API.Script(standin.Anthropic, standin.Step{Text: reply, Hold: hold})
	return func() { close(hold) }
}

func serveAwaitModelCall(w *harness.World) {
	w.T.Helper()
	harness.Eventually(w.T, "a model call", func() bool { return len(w.MainRequests()) > 0 })
}

// operation returns the spec's entry for a call, and its JSON pointer.
func (c *serveClient) operation(method, path string) (harness.Map, string) {
	c.t.Helper()
	for route, item := range c.spec["paths"].(harness.Map) {
		pattern := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "[^/]+")
		operation, ok := item.(harness.Map)[strings.ToLower(method)].(harness.Map)
		if ok && regexp.MustCompile("^"+pattern+"$").MatchString(path) {
			return operation, "#/paths/" + strings.ReplaceAll(route, "/", "~1") + "/" + strings.ToLower(method)
		}
	}
	c.t.Fatalf("the OpenAPI file lacks %s %s", method, path)
	return nil, ""
}

func (c *serveClient) validate(pointer, mediaType, text string) {
	c.t.Helper()
	schema, err := c.compiler.Compile(c.specURL + pointer + "/content/" + strings.ReplaceAll(mediaType, "/", "~1") + "/schema")
	serveMust(c.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		c.t.Errorf("%s breaks the OpenAPI file: %v", text, err)
	}
}

// check fails unless the response has that status and is as the spec says.
func (c *serveClient) check(want int, method, path string, response harness.Response) harness.Map {
	c.t.Helper()
	if response.Status != want {
		c.t.Fatalf("%s %s: status %d, want %d: %s", method, path, response.Status, want, response.Body)
	}
	operation, pointer := c.operation(method, path)
	described, ok := operation["responses"].(harness.Map)[strconv.Itoa(want)].(harness.Map)
	if !ok {
		c.t.Fatalf("the OpenAPI file lacks status %d of %s %s", want, method, path)
	}
	pointer += "/responses/" + strconv.Itoa(want)
	if shared, ok := described["$ref"].(string); ok {
		pointer = shared
	}
	c.validate(pointer, response.Header.Get("Content-Type"), response.Body)
	var body harness.Map
	serveMust(c.t, json.Unmarshal([]byte(response.Body), &body))
	return body
}

// expect makes a call that must get that status, and returns its body.
func (c *serveClient) expect(want int, method, path string, body any) harness.Map {
	c.t.Helper()
	if want == http.StatusOK && body != nil {
		text, err := json.Marshal(body)
		serveMust(c.t, err)
		_, pointer := c.operation(method, path)
		c.validate(pointer+"/requestBody", "application/json", string(text))
	}
	return c.check(want, method, path, c.Call(method, path, body))
}

// refuse makes a call that must get that status and an error with those words.
func (c *serveClient) refuse(want int, method, path string, body any, words string) {
	c.t.Helper()
	if message, _ := c.expect(want, method, path, body)["error"].(string); !strings.Contains(message, words) {
		c.t.Errorf("%s %s: error %q lacks %q", method, path, message, words)
	}
}

func (c *serveClient) result(method, path string, body any) harness.Result {
	c.t.Helper()
	return serveResult(c.t, c.expect(http.StatusOK, method, path, body))
}

func (c *serveClient) run(request harness.Map) harness.Result {
	c.t.Helper()
	return c.result(http.MethodPost, "/v1/runs", request)
}

func serveResult(t *testing.T, body harness.Map) harness.Result {
	t.Helper()
	text, err := json.Marshal(body)
	serveMust(t, err)
	var result harness.Result
	serveMust(t, json.Unmarshal(text, &result))
	return result
}

// serveStream is a run's NDJSON answer.
type serveStream struct {
	client   *serveClient
	response *http.Response
	lines    *bufio.Reader
	seen     []string // the types read so far
}

func (c *serveClient) stream(request harness.Map) *serveStream {
	c.t.Helper()
	body, err := json.Marshal(request)
	serveMust(c.t, err)
	post, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.URL+"/v1/runs", bytes.NewReader(body))
	serveMust(c.t, err)
	post.Header.Set("Authorization", "Bearer "+c.Token)
	post.Header.Set("Accept", "application/x-ndjson")
	response, err := (&http.Client{Timeout: harness.Patience}).Do(post)
	serveMust(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	if kind := response.Header.Get("Content-Type"); kind != "application/x-ndjson" {
		c.t.Fatalf("status %d with %s, want a stream", response.StatusCode, kind)
	}
	return &serveStream{client: c, response: response, lines: bufio.NewReader(response.Body)}
}

// until reads up to the first line of that type.
func (s *serveStream) until(eventType string) harness.Map {
	t := s.client.t
	t.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			t.Fatalf("the stream ended after %v, without %s: %v", s.seen, eventType, err)
		}
		event := s.client.check(http.StatusOK, http.MethodPost, "/v1/runs",
			harness.Response{Status: s.response.StatusCode, Header: s.response.Header, Body: line})
		s.seen = append(s.seen, fmt.Sprint(event["type"]))
		if event["type"] == eventType {
			return event
		}
	}
}

func (s *serveStream) result() harness.Result {
	s.client.t.Helper()
	return serveResult(s.client.t, s.until("RESULT"))
}

// serveMetric sums the series of a metric that have all the given label="value" pairs.
func serveMetric(t *testing.T, exposition, name string, labels ...string) float64 {
	t.Helper()
	sum, found := 0.0, false
series:
	for _, match := range regexp.MustCompile(`(?m)^`+name+`(\{.*\})? (\S+)$`).FindAllStringSubmatch(exposition, -1) {
		for _, label := range labels {
			if !strings.Contains(match[1], label) {
				continue series
			}
		}
		value, err := strconv.ParseFloat(match[2], 64)
		serveMust(t, err)
		sum, found = sum+value, true
	}
	if !found {
		t.Fatalf("no %s%v in:\n%s", name, labels, exposition)
	}
	return sum
}
