package serve

import (
	"bufio"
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
	"go.yaml.in/yaml/v4"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// client calls a `launcher serve`, and holds each exchange to the OpenAPI file.
type client struct {
	*harness.Server
	t        *testing.T
	spec     harness.Map
	specURL  string
	compiler *jsonschema.Compiler
}

func startServer(t *testing.T, w *harness.World, args ...string) *client {
	t.Helper()
	path := filepath.Join(harness.Root(t), "schema", "openapi.yaml")
	data, err := os.ReadFile(path)
	must(t, err)
	c := &client{t: t, specURL: "file://" + path, compiler: jsonschema.NewCompiler()}
	must(t, yaml.Unmarshal(data, &c.spec))
	c.compiler.AssertFormat()
	must(t, c.compiler.AddResource(c.specURL, c.spec))
	c.Server = w.Serve(args...)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newWorld is a world whose one hop is Claude.
func newWorld(t *testing.T) *harness.World {
	t.Helper()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	return w
}

// holdReply makes Claude's next reply wait until release is called.
func holdReply(w *harness.World, reply string) (release func()) {
	hold := make(chan struct{})
	w.API.Script(standin.Anthropic, standin.Step{Text: reply, Hold: hold})
	return func() { close(hold) }
}

func awaitModelCall(w *harness.World) {
	w.T.Helper()
	harness.Eventually(w.T, "a model call", func() bool { return len(w.MainRequests()) > 0 })
}

// operation returns the spec's entry for a call, and its JSON pointer.
func (c *client) operation(method, path string) (harness.Map, string) {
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

func (c *client) validate(pointer, mediaType, text string) {
	c.t.Helper()
	schema, err := c.compiler.Compile(c.specURL + pointer + "/content/" + strings.ReplaceAll(mediaType, "/", "~1") + "/schema")
	must(c.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		c.t.Errorf("%s breaks the OpenAPI file: %v", text, err)
	}
}

// check fails unless the response has that status and is as the spec says.
func (c *client) check(want int, method, path string, response harness.Response) harness.Map {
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
	must(c.t, json.Unmarshal([]byte(response.Body), &body))
	return body
}

// expect makes a call that must get that status, and returns its body.
func (c *client) expect(want int, method, path string, body any) harness.Map {
	c.t.Helper()
	if want == http.StatusOK && body != nil {
		text, err := json.Marshal(body)
		must(c.t, err)
		_, pointer := c.operation(method, path)
		c.validate(pointer+"/requestBody", "application/json", string(text))
	}
	return c.check(want, method, path, c.Call(method, path, body))
}

// refuse makes a call that must get that status and an error with those words.
func (c *client) refuse(want int, method, path string, body any, words string) {
	c.t.Helper()
	if message, _ := c.expect(want, method, path, body)["error"].(string); !strings.Contains(message, words) {
		c.t.Errorf("%s %s: error %q lacks %q", method, path, message, words)
	}
}

func (c *client) result(method, path string, body any) harness.Result {
	c.t.Helper()
	return decodeResult(c.t, c.expect(http.StatusOK, method, path, body))
}

func (c *client) run(request harness.Map) harness.Result {
	c.t.Helper()
	return c.result(http.MethodPost, "/v1/runs", request)
}

func decodeResult(t *testing.T, body harness.Map) harness.Result {
	t.Helper()
	text, err := json.Marshal(body)
	must(t, err)
	var result harness.Result
	must(t, json.Unmarshal(text, &result))
	return result
}

// eventStream is a run's NDJSON answer.
type eventStream struct {
	client   *client
	response *http.Response
	lines    *bufio.Reader
	seen     []string // the types read so far
}

func (c *client) stream(request harness.Map) *eventStream {
	c.t.Helper()
	response, err := c.OpenStream(request)
	must(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	if kind := response.Header.Get("Content-Type"); kind != "application/x-ndjson" {
		c.t.Fatalf("status %d with %s, want a stream", response.StatusCode, kind)
	}
	return &eventStream{client: c, response: response, lines: bufio.NewReader(response.Body)}
}

// until reads up to the first line of that type.
func (s *eventStream) until(eventType string) harness.Map {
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

func (s *eventStream) result() harness.Result {
	s.client.t.Helper()
	return decodeResult(s.client.t, s.until("RESULT"))
}

// metricValue sums the series of a metric that have all the given label="value" pairs.
func metricValue(t *testing.T, exposition, name string, labels ...string) float64 {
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
		must(t, err)
		sum, found = sum+value, true
	}
	if !found {
		t.Fatalf("no %s%v in:\n%s", name, labels, exposition)
	}
	return sum
}
