package modelapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	dummyKey  = "sk-dummy-model-key"
	vllmModel = "Qwen/Qwen2.5-32B-Instruct-AWQ"
)

var builtinPrices = sync.OnceValue(func() *pricing.Table {
	table, err := pricing.Load("")
	if err != nil {
		panic(err)
	}
	return table
})

// side is one provider, with a model of its vendor.
type side struct {
	api    *api
	vendor standin.Vendor
	model  string
}

var (
	openAISide    = side{chatCompletions(), standin.OpenAI, "gpt-6.1-sol"}
	vllmSide      = side{chatCompletions(), standin.OpenAI, vllmModel}
	anthropicSide = side{messages(), standin.Anthropic, "claude-opus-5-5"}
)

// fixture is an attempt that is ready to run against the stand-in.
type fixture struct {
	side
	t       *testing.T
	server  *standin.API
	request provider.Request
	seen    *recorder
}

func newFixture(t *testing.T, on side, steps ...standin.Step) *fixture {
	t.Helper()
	f := &fixture{side: on, t: t, server: standin.NewAPI(), seen: &recorder{}}
	t.Cleanup(f.server.Close)
	f.server.Script(on.vendor, steps...)
	f.request = provider.Request{
		Settings: provider.Settings{Model: on.model, BaseURL: f.server.URL},
		Prompt:   "Hello.",
		Workdir:  t.TempDir(),
		Environ:  []string{"PATH=" + os.Getenv("PATH"), on.api.keyVariables[0] + "=" + dummyKey},
		Prices:   builtinPrices(),
		Observer: f.seen,
	}
	return f
}

func onBothSides(t *testing.T, test func(*testing.T, side)) {
	t.Helper()
	t.Parallel()
	for _, on := range []side{openAISide, anthropicSide} {
		t.Run(on.api.name, func(t *testing.T) {
			t.Parallel()
			test(t, on)
		})
	}
}

// run makes the attempt, which must end for that reason, or complete if it is empty.
func (f *fixture) run(want provider.Reason) provider.Result {
	f.t.Helper()
	return f.runIn(f.t.Context(), want)
}

func (f *fixture) runIn(ctx context.Context, want provider.Reason) provider.Result {
	f.t.Helper()
	result := f.api.Run(ctx, f.request)
	if (result.Failure == nil) != (want == "") || (want != "" && result.Failure.Reason != want) {
		f.t.Fatalf("the attempt ended with %v, want %q", result.Failure, want)
	}
	return result
}

// body decodes the request at an index.
func (f *fixture) body(index int) map[string]any {
	f.t.Helper()
	var body map[string]any
	if err := json.Unmarshal(f.server.Requests()[index].Body, &body); err != nil {
		f.t.Fatal(err)
	}
	return body
}

// toolResults returns what the model was told of its tool calls, in order.
func (f *fixture) toolResults() []string {
	f.t.Helper()
	var results []string
	for _, entry := range f.body(len(f.server.Requests()) - 1)["messages"].([]any) {
		message := entry.(map[string]any)
		if message["role"] == "tool" {
			results = append(results, message["content"].(string))
		}
		if blocks, _ := message["content"].([]any); message["role"] == "user" {
			for _, block := range blocks {
				results = append(results, block.(map[string]any)["content"].(string))
			}
		}
	}
	return results
}

// answerWith replaces the stand-in by a server whose handler also gets the request's body.
func (f *fixture) answerWith(handle func(w http.ResponseWriter, body string)) {
	f.request.Settings.BaseURL = serve(f.t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handle(w, string(body))
	})
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// neverCalled is the address of a server that fails the test if it gets a request.
func neverCalled(t *testing.T) string {
	t.Helper()
	return serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s reached a server that it must not", r.URL) })
}

func use(name, input string) standin.Step {
	return standin.Step{Tool: &standin.ToolCall{Name: name, Input: input}}
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %.600s", part, text)
		}
	}
}

// recorder is an Observer. An attempt calls it from one goroutine.
type recorder struct {
	busy        bool
	checkpoints []json.RawMessage
	tools       []string
	notices     []string
	onTool      func()
	// idleInTool says that a tool ran while the attempt was not marked as busy.
	idleInTool bool
}

func (r *recorder) Alive(busy bool)              { r.busy = busy }
func (r *recorder) Progress(int, func() string)  {}
func (r *recorder) Quota([]provider.QuotaWindow) {}
func (r *recorder) Notice(message string)        { r.notices = append(r.notices, message) }

func (r *recorder) Checkpoint(_ string, saved json.RawMessage) {
	r.checkpoints = append(r.checkpoints, saved)
}

func (r *recorder) ToolCalled(provider.ToolCall) {
	if r.onTool != nil {
		r.onTool()
	}
}

func (r *recorder) ToolEnded(name string, failed bool, _ time.Duration) {
	r.idleInTool = r.idleInTool || !r.busy
	if failed {
		name += " failed"
	}
	r.tools = append(r.tools, name)
}
