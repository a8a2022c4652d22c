package claude

import (
	"context"
	"os"
	"path/filepath"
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
	if a.hooks != nil {
		tb.Cleanup(a.hooks.close)
	}
	return ctx, a
}

func transcriptPath(request provider.Request) string {
	return filepath.Join(homeOf(request).configDir, "projects", "elsewhere", session+".jsonl")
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
