package claude

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
)

const (
	opus    = "claude-opus-5-5"
	session = "615af1d9-ad9a-412e-8c31-b59f5200917c"
)

var prices = sync.OnceValues(func() (*pricing.Table, error) { return pricing.Load("") })

// newRequest has an empty home, an empty workdir and no credential.
func newRequest(tb testing.TB, environ ...string) provider.Request {
	tb.Helper()
	table, err := prices()
	must(tb, err)
	return provider.Request{
		Settings: provider.Settings{Model: opus, MaxRetries: 2},
		Workdir:  tb.TempDir(), Scratch: tb.TempDir(), Environ: append(environ, "HOME="+tb.TempDir()),
		Prices: table, Observer: &providertest.Observer{},
	}
}

// newAttempt prepares an attempt, for a test to feed in place of a CLI.
func newAttempt(tb testing.TB, c cli, request provider.Request) (context.Context, *attempt) {
	tb.Helper()
	l, err := c.newLaunch(request, session)
	must(tb, err)
	ctx, stop := context.WithCancelCause(tb.Context())
	a, err := begin(l, stop)
	must(tb, err)
	tb.Cleanup(a.close)
	if a.hooks != nil {
		tb.Cleanup(a.hooks.close)
	}
	return ctx, a
}

func transcriptPath(request provider.Request) string {
	return filepath.Join(homeOf(request).configDir, "projects", "elsewhere", session+".jsonl")
}

func agentPath(request provider.Request, id string) string {
	return filepath.Join(subagentsDir(transcriptPath(request)), "agent-"+id+".jsonl")
}

// logged is a line of the debug log, later than any recording.
func logged(level, message string) string {
	return "2100-01-01T00:00:00.000Z [" + level + "] " + message
}

// longAgo dates logged lines before the fake clock's start, as logged dates them after any clock's time.
func longAgo(lines string) string { return strings.ReplaceAll(lines, "2100-", "1999-") }

// sent is what the debug log has of a request whose response began.
func sent(source string) string {
	return logged("DEBUG", "[API REQUEST] /v1/messages source="+source) + "\n" + logged("DEBUG", "[API:timing] first byte after 9ms")
}

func completed(agent string) string {
	return logged("INFO", "[Stall] agent_completion agentId="+agent+" agentType=fork exitPath=completed turns=1")
}

// logQuietRun writes the debug log, which the recordings lack, of a run in which nothing broke off.
func logQuietRun(tb testing.TB, a *attempt, responses int) {
	appendLines(tb, a.path(debugFile), append(slices.Repeat([]string{longAgo(sent("sdk"))}, responses), completed("a"), logged("DEBUG", "Exiting"))...)
}

func appendLines(tb testing.TB, path string, lines ...string) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(tb, err)
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	must(tb, err)
	must(tb, file.Close())
}

func recording(tb testing.TB, name string) []string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(tb, err)
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

func reasonOf(failure *provider.Failure) provider.Reason {
	if failure == nil {
		return "completed"
	}
	return failure.Reason
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func same[V any](tb testing.TB, what string, got, want V) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
