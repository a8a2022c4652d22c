package claude

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

const (
	// maxShellWait bounds the wait for background shells after a reply: a build
	// ends and wakes the agent, a server never does.
	maxShellWait = 2 * time.Minute
)

// errFinished stops a CLI that has given its last reply but has not exited.
var errFinished = errors.New("the reply is final")

// attempt is a launch under way.
type attempt struct {
	*launch
	stop    context.CancelCauseFunc
	records *transcript
	hooks   *hookServer // nil if none is needed
}

// begin writes the attempt's files and reports its checkpoint.
func begin(l *launch, stop context.CancelCauseFunc) (*attempt, error) {
	if err := l.writeFiles(); err != nil {
		return nil, err
	}
	from := checkpoint{
		Version: checkpointVersion, ConfigDir: l.home.configDir, Workdir: l.Workdir, Session: l.session,
		Model: l.Settings.Model, Effort: l.Settings.Effort, Billing: l.billing(),
		Inexact: l.interactive && l.env.Get(envNoExtras) == "",
	}
	if l.Resume != "" {
		from.markResume()
	}
	err := from.report(l.Observer)
	if err != nil {
		return nil, err
	}
	a := &attempt{launch: l, stop: stop, records: openTranscript(from)}
	if len(l.hookEvents()) > 0 {
		a.hooks, err = startHookServer(l.path(hookDir))
	}
	return a, err
}

func (c checkpoint) report(observer provider.Observer) error {
	saved, err := json.Marshal(c, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		observer.Checkpoint(c.Session, saved)
	}
	return err
}

// markInexact checkpoints that a response broke off: Recover could not tell from the CLI's files.
func (a *attempt) markInexact() {
	if !a.records.Inexact {
		a.records.Inexact = true
		_ = a.records.report(a.Observer) // it was encoded before
	}
}

func (l *launch) writeFiles() error {
	err := errors.Join(os.Mkdir(l.path(tempDir), 0o700), writeJSON(l.path(settingsFile), l.settings()))
	if l.passesMCP() {
		err = errors.Join(err, writeJSON(l.path(mcpFile), map[string]any{"mcpServers": l.mcpServers()}))
	}
	if l.Agent.SystemPrompt != "" {
		err = errors.Join(err, os.WriteFile(l.path(systemPromptFile), []byte(l.Agent.SystemPrompt), 0o600))
	}
	return err
}

// mcpServers gives a remote server the type that the CLI insists on.
func (l *launch) mcpServers() map[string]provider.MCPServer {
	servers := map[string]provider.MCPServer{}
	for name, server := range l.Agent.MCPServers {
		if server.Type == "" && server.Command == "" {
			server.Type = "http"
		}
		servers[name] = server
	}
	return servers
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (l *launch) spec() proc.Spec {
	return proc.Spec{Argv: l.argv, Env: l.env.List(), Dir: l.Workdir, Marker: l.Marker}
}

func (l *launch) shellWait() time.Duration {
	if idle := l.Settings.IdleStallMs; idle > 0 && idle < maxShellWait.Milliseconds() {
		return time.Duration(idle) * time.Millisecond
	}
	return maxShellWait
}

// notStarted is the result of a CLI that never ran.
func (a *attempt) notStarted(ctx context.Context, err error) provider.Result {
	result := provider.Result{Failure: provider.Interruption(ctx), Session: a.Resume}
	if result.Failure == nil {
		result.Failure = provider.Failf(provider.Unavailable, "cannot start Claude Code: %v", err)
	}
	return result
}

// stopFailure is the failure of an attempt that was told to stop, or nil. One
// that had already replied does not fail by running out of time.
func stopFailure(ctx context.Context, replied bool) *provider.Failure {
	failure := provider.Interruption(ctx)
	if failure == nil || errors.Is(context.Cause(ctx), errFinished) {
		return nil
	}
	outOfTime := slices.Contains([]provider.Reason{provider.Timeout, provider.Stalled, provider.Deadline}, failure.Reason)
	if replied && outOfTime {
		return nil
	}
	return failure
}

// conclude adds what both modes say of a finished attempt.
func (a *attempt) conclude(result provider.Result, exit proc.Exit, warned warningList) provider.Result {
	if result.Failure != nil {
		result.Text = ""
		if result.Failure.Reason == provider.SessionLost {
			result.Session = ""
		}
	}
	if file := a.effortCap(result.Effort); file != "" {
		warned.Addf("effort was capped at %s by maxEffortLevel in %s", result.Effort, file)
	}
	result.Inexact = result.Inexact || slices.ContainsFunc(result.Calls, a.mayBeLong)
	if len(exit.Leftovers) > 0 {
		a.Observer.Notice("ended what Claude Code left running: " + strings.Join(exit.Leftovers, ", "))
	}
	if exit.SweepErr != nil {
		warned.Add(exit.SweepErr.Error())
	}
	result.Warnings = warned.Lines
	return result
}

// mayBeLong says whether a sum could hide a request that is priced at a dearer tier.
func (a *attempt) mayBeLong(call usage.Call) bool {
	return call.Summed && a.Prices.IsLong(call.Model, call.Tokens, time.Now())
}

// warningList has the warnings that both modes give.
type warningList struct{ warnings.List }

func newWarningList(mask plaintext.Masker) warningList { return warningList{warnings.List{Mask: mask}} }

func (w *warningList) denied(call provider.ToolCall) {
	w.Addf("the tool %s was denied, as nobody can approve it: %s", call.Name, call.Input)
}

func (w *warningList) stopped(task string) { w.Addf("background work was stopped: %s", task) }

func (w *warningList) deadServer(name string) { w.Addf("the MCP server %s did not start", name) }
