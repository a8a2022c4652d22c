package sweep

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	opus    = "claude-opus-5-5"
	perCall = pricing.Dollar / 50

	twoArms = "repo: repo\narms: [{name: first, effort: low}, {name: second, effort: high}]\n"
	oneArm  = "repo: repo\narms: [{name: first}]\n"
	oneTask = "tasks: [{name: one, prompt: task.md, check: test -f done, base: start}]\n"
	heldOut = "tasks: [{name: one, prompt: task.md, check: sh test/all.sh, base: start, holdout: {from: main, paths: [test/]}}]\n"
)

var call = usage.Call{Model: opus, Tokens: pricing.Tokens{Output: 1000}}

// toy is a CLI that does what a test tells it to. "modal" has permission modes, and "boxed" a sandbox.
type toy struct {
	name string
	b    *bench
}

func (p toy) Traits() provider.Traits {
	keys := []string{"command", "env", "extraArgs", "settings", "readOnly", "replySchema", "passMcpToCli", "allowGitAndNetwork"}
	if p.name == "modal" {
		keys = append(keys, "permissionMode")
	}
	return provider.Traits{Name: p.name, Keys: keys, CredentialVariables: []string{"TOY_LOGIN"}}
}

func (toy) Describe(provider.Request) (provider.Invocation, error) { return provider.Invocation{}, nil }

func (toy) Check(context.Context, provider.Request) provider.Readiness { return provider.Readiness{} }

func (p toy) Run(ctx context.Context, request provider.Request) provider.Result {
	p.b.mu.Lock()
	p.b.requests = append(p.b.requests, request)
	count := len(p.b.requests)
	p.b.mu.Unlock()
	return p.b.agent(ctx, request, count)
}

// bench has a repository whose tag "start" lacks the file "done", which main has, with a test for it.
type bench struct {
	t       *testing.T
	dir     string
	options Options
	logs    *observer.ObservedLogs
	agent   func(ctx context.Context, request provider.Request, count int) provider.Result

	mu       sync.Mutex
	requests []provider.Request
}

func newBench(t *testing.T, sweep string) *bench {
	t.Parallel()
	b := &bench{t: t, dir: t.TempDir()}
	core, logs := observer.New(zap.InfoLevel)
	b.logs = logs
	b.options = Options{
		File: b.path("sweep.yaml"), Out: b.path("out"), ConfigFile: b.path("config.yaml"), Parallel: 1, Margin: 10, Log: zap.New(core),
		Providers: []provider.Provider{toy{"modal", b}, toy{"boxed", b}},
		Environ:   []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "TMPDIR=" + b.path("tmp"), "LAUNCHER_STATE_DIR=" + b.path("state")},
	}
	b.write("sweep.yaml", sweep)
	b.write("task.md", "Make the file.")
	b.write("criteria.md", "It is tidy.")
	b.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[diff]\nnoprefix = true\n[color]\nui = always\n")
	b.configure("")
	b.shell(b.dir, `mkdir tmp; git init -q -b main repo; cd repo; git remote add origin ../elsewhere
		mkdir test; echo false >test/old.sh; echo 'for t in test/[b-z]*.sh; do sh $t || exit; done' >test/all.sh; echo ignored >.gitignore
		git add .; git commit -qm Start; git tag start
		git rm -q test/old.sh; echo 'test -f done' >test/new.sh; echo the answer >done; git add .; git commit -qm Solve; git tag solved`)
	b.does("touch done")
	return b
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) write(name, text string) { b.must(os.WriteFile(b.path(name), []byte(text), 0o600)) }

func (b *bench) read(name string) string {
	b.t.Helper()
	data, err := os.ReadFile(b.path(name))
	b.must(err)
	return string(data)
}

// configure writes the config, with more keys for llm.
func (b *bench) configure(keys string) {
	b.write("config.yaml", "mcpServers: {docs: {command: docs}}\nllm: {provider: modal, model: "+opus+", "+keys+"}")
}

func (b *bench) shell(dir, script string) string { return b.shellWith(b.options.Environ, dir, script) }

func (b *bench) shellWith(environ []string, dir, script string) string {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, environ
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Errorf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

// does has every run do a script.
func (b *bench) does(script string) {
	b.agent = func(_ context.Context, request provider.Request, _ int) provider.Result {
		return b.work(request, script, "")
	}
}

// work runs a script for the price of one call, and ends with a reason unless that is empty.
func (b *bench) work(request provider.Request, script string, reason provider.Reason) provider.Result {
	b.shellWith(request.Environ, request.Workdir, script)
	result := provider.Result{Text: "Done.", Turns: 1, Calls: []usage.Call{call}}
	if reason != "" {
		result.Failure = provider.Failf(reason, "as scripted")
	}
	return result
}

func (b *bench) try(ctx context.Context) (*Report, error) {
	s, err := Open(ctx, b.options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.Begin(ctx); err != nil {
		return nil, err
	}
	return s.Run(ctx)
}

func (b *bench) ends(want Ending) *Report {
	b.t.Helper()
	report, err := b.try(b.t.Context())
	b.must(err)
	if report.Ending != want {
		b.t.Fatalf("the ending is %s, want %s: %q", report.Ending, want, report.Notes)
	}
	return report
}

// refuses wants an error before any run.
func (b *bench) refuses(parts ...string) {
	b.t.Helper()
	before := len(b.requests)
	_, err := b.try(b.t.Context())
	if err == nil || len(b.requests) > before {
		b.t.Fatalf("it ran, and was to refuse with %q; the error is %v", parts, err)
	}
	b.expectIn(err.Error(), parts...)
}

func (b *bench) expectIn(text string, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%q is not in %q", part, text)
		}
	}
}

func (b *bench) expectLogged(part string) {
	b.t.Helper()
	if b.logs.FilterMessageSnippet(part).Len() == 0 {
		b.t.Errorf("%q was not logged", part)
	}
}

func (b *bench) expectNote(report *Report, parts ...string) {
	b.t.Helper()
	b.expectIn(strings.Join(report.Notes, "\n"), parts...)
}

func (b *bench) expectRuns(want int) {
	b.t.Helper()
	if len(b.requests) != want {
		b.t.Errorf("there were %d runs, want %d", len(b.requests), want)
	}
}

// grades has a letter for each trial: passed, failed, or - if it is not judged.
func (b *bench) expectGrades(report *Report, want string) {
	b.t.Helper()
	got := ""
	for _, row := range report.Trials {
		got += []string{"p", "f", "-"}[slices.Index([]bool{row.Passed, row.Judged, true}, true)]
	}
	if got != want {
		b.t.Errorf("the grades are %s, want %s: %q", got, want, report.Notes)
	}
}

func (b *bench) ledger() (events []usage.Event) {
	_, err := usage.Ledger{Path: b.path("state/ledger.jsonl")}.ReadFrom(0, func(entry usage.Entry) error {
		event, err := entry.Decode()
		events = append(events, event)
		return err
	})
	b.must(err)
	return events
}
