package claude

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// maxShellWait bounds the wait for background shells after a reply: a build
	// ends and wakes the agent, a server never does.
	maxShellWait = 2 * time.Minute
	maxWarnings  = 20
	maxWarning   = 300
)

// errFinished stops a CLI that has given its last reply but has not exited.
var errFinished = errors.New("the reply is final")

// attempt is a launch under way.
type attempt struct {
	*launch
	stop    context.CancelCauseFunc
	records *transcript
	hooks   *switchboard // nil if none is needed
}

// begin writes the attempt's files and reports its checkpoint.
func begin(l *launch, stop context.CancelCauseFunc) (*attempt, error) {
	if err := l.writeFiles(); err != nil {
		return nil, err
	}
	from := checkpoint{
		Version: checkpointVersion, ConfigDir: l.home.configDir, Workdir: l.Workdir, Session: l.session,
		Model: l.Settings.Model, Effort: l.Settings.Effort, Billing: l.billing(),
		Short: l.interactive && l.env.Get(envNoExtras) == "",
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
		a.hooks, err = openSwitchboard(l.path(hookDir))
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

// noteCut records that a response broke off, which no file of the CLI's would tell Recover.
func (a *attempt) noteCut() {
	if !a.records.Short {
		a.records.Short = true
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

// cutShort is the failure of an attempt that was told to stop, or nil. Running
// out of time takes nothing from one that had already replied.
func cutShort(ctx context.Context, replied bool) *provider.Failure {
	failure := provider.Interruption(ctx)
	outOfTime := []provider.Reason{provider.Timeout, provider.Stalled, provider.Deadline}
	if failure == nil || errors.Is(context.Cause(ctx), errFinished) || replied && slices.Contains(outOfTime, failure.Reason) {
		return nil
	}
	return failure
}

// conclude adds what both modes say of a finished attempt.
func (a *attempt) conclude(result provider.Result, exit proc.Exit) provider.Result {
	if result.Failure != nil {
		result.Text = ""
		if result.Failure.Reason == provider.SessionLost {
			result.Session = ""
		}
	}
	if file := a.effortCap(result.Effort); file != "" {
		result.Warnings = append(result.Warnings, fmt.Sprintf("effort was capped at %s by maxEffortLevel in %s", result.Effort, file))
	}
	result.Inexact = result.Inexact || slices.ContainsFunc(result.Calls, a.mayBeLong)
	if len(exit.Leftovers) > 0 {
		a.Observer.Notice("ended what Claude Code left running: " + strings.Join(exit.Leftovers, ", "))
	}
	if exit.SweepErr != nil {
		result.Warnings = append(result.Warnings, exit.SweepErr.Error())
	}
	return result
}

// mayBeLong says whether a sum could hide a request that is priced at a dearer tier.
func (a *attempt) mayBeLong(call usage.Call) bool {
	return call.Summed && a.Prices != nil && a.Prices.IsLong(call.Model, call.Tokens, time.Now())
}

// warnings is a bounded list without repeats.
type warnings []string

func (w *warnings) addf(format string, args ...any) {
	if warning := plaintext.Shorten(fmt.Sprintf(format, args...), maxWarning); len(*w) < maxWarnings && !slices.Contains(*w, warning) {
		*w = append(*w, warning)
	}
}

func (w *warnings) denied(call provider.ToolCall) {
	w.addf("the tool %s was denied, as nobody can approve it: %s", call.Name, call.Input)
}

func (w *warnings) stopped(task string) { w.addf("background work was stopped: %s", task) }

func (w *warnings) deadServer(name string) { w.addf("the MCP server %s did not start", name) }
