package modelapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/test/harness"
)

func stdioServer(t *testing.T) provider.MCPServer {
	t.Helper()
	return provider.MCPServer{Command: harness.Program(t, "test/mcpserver")}
}

func TestStdioToolsAnswerAndFail(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on, use("mcp_my_box_echo", `{"text":"hi"}`), use("mcp_my_box_fail", `{"text":"no"}`),
			use("mcp_my_box_echo", `{"text":1}`), use("mcp_my_box_big", `{"bytes":1000000}`))
		f.request.Agent.MCPServers = map[string]provider.MCPServer{"my.box": stdioServer(t)}
		if diff := cmp.Diff([]string{"of a result of mcp_my_box_big, the model was not given what came after 128 KiB"}, f.run("").Warnings); diff != "" {
			t.Error(diff)
		}
		results := f.toolResults()
		if diff := cmp.Diff([]string{`{"data":"echo: hi"}`, `{"error":"no"}`}, results[:2]); diff != "" {
			t.Error(diff)
		}
		mustContain(t, results[2], `{"error":`, "text")
		if want := `{"data":"` + strings.Repeat("x", maxToolOutput) + `","truncated":true}`; results[3] != want {
			t.Errorf("a long result has %d bytes, want %d", len(results[3]), len(want))
		}
	})
}

func TestTheModelsKeyNeverReachesATool(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on, use("mcp_t_env", "{}"), use("get_headers", "{}"))
		service := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header) })
		server, reference := stdioServer(t), "${"+on.api.keyVariables[0]+"}"
		server.Args, server.Env = []string{reference}, map[string]string{"ASKED": "Bearer " + reference, "OWN": "${KEPT}!"}
		f.request.Agent.MCPServers = map[string]provider.MCPServer{"t": server}
		f.request.Agent.Tools = []provider.HTTPTool{{URL: service, Endpoints: []provider.Endpoint{{Path: "/headers"}}}}
		f.request.Environ = append(f.request.Environ, "COPY="+dummyKey, "KEPT=yes", "CLAUDE_CODE_OAUTH_TOKEN=another-hops", "CODEX_ACCESS_TOKEN=another-hops", "LAUNCHER_API_TOKEN=the-launchers")
		f.request.Marker = "marker-" + on.api.name + strconv.Itoa(os.Getpid())

		mustContain(t, fmt.Sprint(f.run("").Warnings), `"t" is not given the model's key`)
		seen := fmt.Sprint(f.toolResults())
		mustContain(t, seen, "KEPT=yes", "OWN=yes!", "User-Agent", f.request.Marker)
		if match.ContainsAny(seen, dummyKey, "another-hops", "the-launchers") {
			t.Errorf("a tool saw a secret: %s", seen)
		}
	})
}

func TestADeadServerIsAWarningAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openAISide, use("mcp_doomed_crash", "{}"), use("mcp_doomed_echo", `{"text":"a"}`), use("mcp_good_echo", `{"text":"b"}`))
	f.request.Agent.MCPServers = map[string]provider.MCPServer{
		"absent": {Command: "no-such-server"},
		"broken": {Command: "sh", Args: []string{"-c", "echo needs a token >&2; exit 3"}},
		"doomed": stdioServer(t),
		"empty":  {},
		"good":   {Command: "sh", Args: []string{"-c", `echo Listening...; echo '{"level":"info"}'; exec "$0"`, stdioServer(t).Command}},
	}
	warnings := f.run("").Warnings
	if len(warnings) != 4 {
		t.Fatalf("warned %q", warnings)
	}
	for i, want := range []string{"no-such-server", "exit status 3: needs a token", "ended during the run: exit status 1: crashing", "needs a command"} {
		mustContain(t, warnings[i], want)
	}
	if diff := cmp.Diff([]string{"mcp_doomed_crash failed", "mcp_doomed_echo failed", "mcp_good_echo"}, f.seen.tools); diff != "" {
		t.Error(diff)
	}
}

func TestAMessageOverTheLimitEndsItsServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openAISide, use("mcp_t_big", fmt.Sprintf(`{"bytes":%d}`, maxMessageBytes)))
	f.request.Agent.MCPServers = map[string]provider.MCPServer{"t": stdioServer(t)}
	mustContain(t, fmt.Sprint(f.run("").Warnings), "over 8 MiB")
	mustContain(t, f.toolResults()[0], `{"error":`, "over 8 MiB")
}

func TestALineWithNoEndIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	output, server := io.Pipe()
	defer output.Close()
	go func() { _, _ = server.Write(make([]byte, 2*maxMessageBytes)) }() // and it never closes
	if _, err := io.ReadAll(onlyMessages(output)); !errors.Is(err, errLongMessage) {
		t.Errorf("got %v, want %v", err, errLongMessage)
	}
}

func TestCancelingEndsAServerAndItsChildren(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openAISide, use("mcp_t_shell", `{"command":"sleep 600 >/dev/null 2>&1 & echo $PPID $! >pids"}`), use("mcp_t_hang", "{}"))
	f.request.Agent.MCPServers = map[string]provider.MCPServer{"t": stdioServer(t)}
	f.request.Marker = "cancel-" + strconv.Itoa(os.Getpid())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.seen.onTool = func() {
		if len(f.seen.tools) == 1 {
			go cancel()
		}
	}
	if result := f.runIn(ctx, provider.Canceled); len(result.Calls) != 2 || result.Inexact || len(result.Warnings) > 0 {
		t.Errorf("got %+v", result)
	}

	written, _ := os.ReadFile(filepath.Join(f.request.Workdir, "pids"))
	var server, sleeper int
	if _, err := fmt.Sscan(string(written), &server, &sleeper); err != nil {
		t.Fatal(err)
	}
	for _, pid := range []int{server, sleeper} {
		if left, runs := proc.Find(pid); runs {
			t.Errorf("%s is left", left.Name)
		}
	}
}

func TestRemoteServersGetTheirHeadersAndNobodyElseDoes(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "ping"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "pong"}, &mcp.ImageContent{Data: []byte("x"), MIMEType: "image/png"}}}, nil, nil
	})
	remote := func(kind string, handler http.Handler) provider.MCPServer {
		return provider.MCPServer{Type: kind, Headers: map[string]string{"x-token": "${TOKEN}"}, URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("X-Token"); got != "own" {
				t.Errorf("%s got the token %q", kind, got)
			}
			handler.ServeHTTP(w, r)
		})}
	}
	pick := func(*http.Request) *mcp.Server { return server }
	f := newFixture(t, anthropicSide, use("mcp_http_ping", "{}"), use("mcp_sse_ping", "{}"))
	f.request.Environ = append(f.request.Environ, "TOKEN=own")
	f.request.Agent.MCPServers = map[string]provider.MCPServer{
		"http":  remote("http", mcp.NewStreamableHTTPHandler(pick, nil)),
		"sse":   remote("sse", mcp.NewSSEHandler(pick, nil)),
		"moved": remote("http", http.RedirectHandler(neverCalled(t), http.StatusTemporaryRedirect)),
	}
	mustContain(t, fmt.Sprint(f.run("").Warnings), `"moved" is left out`)
	pong := `{"data":"pong\n[content that is not text is left out]"}`
	if diff := cmp.Diff([]string{pong, pong}, f.toolResults()); diff != "" {
		t.Error(diff)
	}
}

func TestARemoteAnswerOverTheLimitIsNotRead(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "big"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.Repeat("x", maxMessageBytes)}}}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{JSONResponse: true})
	f := newFixture(t, openAISide, use("mcp_r_big", "{}"))
	f.request.Agent.MCPServers = map[string]provider.MCPServer{"r": {URL: serve(t, handler.ServeHTTP)}}
	f.run("")
	mustContain(t, f.toolResults()[0], `{"error":`, "too large")
}
