package run_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
	"rig.internal/launcher/usage"
)

const model = "claude-opus-5-5"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// toy is a provider that does what a test tells it to, and declares as little as it can.
type toy struct {
	name string
	run  func(context.Context, provider.Request) provider.Result
}

func (p toy) Traits() provider.Traits {
	return provider.Traits{Name: p.name, Keys: []string{"env", "region"}, CredentialVariables: []string{"TOY_LOGIN"}}
}

func (toy) Describe(provider.Request) (provider.Invocation, error) { return provider.Invocation{}, nil }

func (toy) Check(context.Context, provider.Request) provider.Readiness { return provider.Readiness{} }

func (p toy) Run(ctx context.Context, request provider.Request) provider.Result {
	return p.run(ctx, request)
}

// spending is a result of 1,000 output tokens: two cents.
func spending(failure *provider.Failure) provider.Result {
	calls := []usage.Call{{Model: model, Tokens: pricing.Tokens{Output: 1000}}}
	return provider.Result{Failure: failure, Text: "Done.", Turns: 1, Calls: calls}
}

// bench is a scratch machine with two toy hops, "first" and "second", which
// complete unless the test says otherwise.
type bench struct {
	t             *testing.T
	state         string
	environ       []string
	config        chain.Config
	first, second func(context.Context, provider.Request) provider.Result
}

func newBench(t *testing.T) *bench {
	dir := t.TempDir()
	completes := func(context.Context, provider.Request) provider.Result { return spending(nil) }
	b := &bench{t: t, state: filepath.Join(dir, "state"), first: completes, second: completes}
	b.environ = []string{"HOME=" + dir, "TMPDIR=" + dir, "LAUNCHER_STATE_DIR=" + b.state}
	b.config.Settings = provider.Settings{Provider: "first", Model: model}
	b.config.FallbackProviders = []string{"second"}
	return b
}

func (b *bench) runner() *run.Runner {
	b.t.Helper()
	runner, err := run.New(run.Options{Config: &b.config, Environ: b.environ, Providers: []provider.Provider{toy{"first", b.first}, toy{"second", b.second}}})
	must(b.t, err)
	return runner
}

func (b *bench) run(request run.Request) run.Result {
	b.t.Helper()
	if request.Prompt == "" {
		request.Prompt = "The task."
	}
	result, err := b.runner().Run(b.t.Context(), request)
	must(b.t, err)
	return result
}

func (b *bench) ledger() (events []usage.Event) {
	b.t.Helper()
	_, err := usage.Ledger{Path: filepath.Join(b.state, "ledger.jsonl")}.ReadFrom(0, func(entry usage.Entry) error {
		event, err := entry.Decode()
		events = append(events, event)
		return err
	})
	must(b.t, err)
	return events
}

// files returns those of the state directory that match a pattern; there must be some.
func (b *bench) files(pattern string) []string {
	b.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(b.state, pattern))
	if len(paths) == 0 {
		b.t.Fatalf("the state directory has no %s", pattern)
	}
	return paths
}

func (b *bench) damage(pattern string) {
	b.t.Helper()
	for _, path := range b.files(pattern) {
		must(b.t, os.Truncate(path, 20))
	}
}

// makeUnreadable puts a link to itself, which even root cannot read, in each file's place.
func (b *bench) makeUnreadable(pattern string) (undo func()) {
	b.t.Helper()
	paths := b.files(pattern)
	for _, path := range paths {
		must(b.t, os.Rename(path, path+".away"))
		must(b.t, os.Symlink(path, path))
	}
	return func() {
		for _, path := range paths {
			if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
				b.t.Errorf("%s could not be read, and was overwritten or removed", path)
			}
			must(b.t, os.Rename(path+".away", path))
		}
	}
}

// trail writes an event's attempts as "name:outcome/reason".
func trail(event usage.Event) string {
	var words []string
	for _, attempt := range event.Hops {
		words = append(words, strings.TrimSuffix(attempt.Name+":"+string(attempt.Outcome)+"/"+attempt.Reason, "/"))
	}
	return strings.Join(words, " ")
}

func expectTrail(t *testing.T, result run.Result, want string) {
	t.Helper()
	if got := trail(result.Event); got != want {
		t.Errorf("the hops are %q, want %q; the error is %q", got, want, result.Error)
	}
}

func expectIn(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is not in %q", want, text)
	}
}
