package claude

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/match"
)

const probeTimeout = time.Minute

// probeInput has the CLI start as for a run, and report on itself. It gives no prompt, so no model is called.
const probeInput = `{"type":"control_request","request_id":"1","request":{"subtype":"initialize"}}
{"type":"control_request","request_id":"2","request":{"subtype":"get_settings"}}
`

// errNoReport is a command that ends well and says nothing of itself, as a wrapper may.
var errNoReport = errors.New("it gave no report of its settings")

// report is what the CLI says of itself once it has loaded its settings and its login.
type report struct {
	Account struct {
		Service      string `json:"apiProvider"`
		TokenSource  string `json:"tokenSource"`
		KeySource    string `json:"apiKeySource"`
		Subscription string `json:"subscriptionType"`
	} `json:"account"`
	PermissionMode string `json:"current_permission_mode"`
	Applied        struct {
		Model  string `json:"model"`
		Effort string `json:"effort"`
	} `json:"applied"`
	Sources []struct {
		Name     string `json:"source"`
		Settings policy `json:"settings"`
	} `json:"sources"`
	Faults []struct {
		File    string `json:"file"`
		Key     string `json:"path"`
		Message string `json:"message"`
	} `json:"errors"`
}

func (r *report) policy() policy {
	for _, source := range r.Sources {
		if source.Name == "policySettings" {
			return source.Settings
		}
	}
	return policy{}
}

// probe starts the CLI in print mode as a run would, but with no prompt, hook, MCP server or session.
func (l *launch) probe(ctx context.Context) (*report, error) {
	dir, err := os.MkdirTemp(l.env.Get("TMPDIR"), "launcher-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	spec, err := l.prepareProbe(dir, probeInput, map[string]string{envNoExtras: "1"})
	if err != nil {
		return nil, err
	}
	output, err := l.ask(ctx, spec)
	if err != nil {
		return nil, err
	}
	return readReport(output)
}

func readReport(output []byte) (*report, error) {
	var answers struct {
		Response struct {
			Report report `json:"response"`
		} `json:"response"`
	}
	decodeAnswers(output, &answers)
	if answers.Response.Report.Applied.Model == "" {
		return nil, errNoReport
	}
	return &answers.Response.Report, nil
}

// decodeAnswers has each answer fill in its own fields.
func decodeAnswers(output []byte, into any) {
	for line := range bytes.Lines(output) {
		if jsontext.Value(line).Kind() == '{' { // a wrapper's null would clear them all
			intake.DecodeAll(line, into)
		}
	}
}

// prepareProbe sets the variables over those of the config and of any settings file.
func (l *launch) prepareProbe(dir, input string, variables map[string]string) (proc.Spec, error) {
	request := l.Request
	request.Scratch, request.Resume, request.Images, request.Settings.ReplySchema = dir, "", nil, nil
	if l.passesMCP() { // a policy may refuse any server at all
		request.Agent.MCPServers = map[string]provider.MCPServer{"probe": {Command: "true"}}
	}
	makesWorktree := func(arg string) bool { return match.HasAnyPrefix(arg, "--worktree", "-w") }
	if slices.ContainsFunc(request.Settings.ExtraArgs, makesWorktree) {
		request.Settings.ExtraArgs = nil
	}
	quiet, err := cli{}.newLaunch(request, exampleSession)
	if err != nil {
		return proc.Spec{}, err
	}
	settings, pins := quiet.settings(), quiet.pinnedEnvironment()
	for name, value := range variables {
		quiet.env.Set(name, value)
		pins[name] = value
	}
	settings["disableAllHooks"], settings["env"] = true, pins
	if err := errors.Join(quiet.writeFiles(), writeJSON(quiet.path(settingsFile), settings)); err != nil {
		return proc.Spec{}, err
	}
	spec := quiet.spec()
	spec.Argv = append(spec.Argv, "--input-format", "stream-json", "--no-session-persistence")
	if _, err := os.Stat(filepath.Join(managedSettingsDir(), managedServers)); err != nil { // beside that file, the flag is refused
		spec.Argv = append(spec.Argv, "--strict-mcp-config")
	}
	spec.Stdin = strings.NewReader(input)
	return spec, nil
}

// ask runs the CLI to its end, which must be a good one.
func (l *launch) ask(ctx context.Context, spec proc.Spec) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	output, exit, err := proc.Output(ctx, spec)
	switch {
	case err != nil:
		return nil, err
	case exit.Stopped:
		return nil, fmt.Errorf("it gave no answer in time%s", l.quoted(exit.Stderr))
	case exit.Code != 0:
		return nil, fmt.Errorf("it ended with %s%s", exit, l.quoted(exit.Stderr))
	}
	return output, nil
}

// skippedSettings returns the entries that the CLI would skip, such as a malformed permission rule. Each
// stops interactive mode at a dialog, and only `claude doctor` lists them.
func (l *launch) skippedSettings(ctx context.Context) ([]string, error) {
	argv := []string{l.argv[0]}
	if sources := flagValues(l.argv)["--setting-sources"]; len(sources) > 0 {
		argv = append(argv, "--setting-sources="+sources[len(sources)-1])
	}
	env := slices.DeleteFunc(l.env.List(), func(entry string) bool { return match.HasAnyPrefix(entry, envTempDir+"=", envNoExtras+"=") })
	output, err := l.ask(ctx, proc.Spec{Argv: append(argv, "doctor"), Env: append(env, envNoExtras+"=1"), Dir: l.Workdir, Marker: l.Marker})
	return readSkipped(string(output)), err
}

func readSkipped(output string) (entries []string) {
	_, section, _ := strings.Cut(output, "\nInvalid settings\n")
	section, _, _ = strings.Cut(section, "\n\n")
	for line := range strings.Lines(section) {
		// A faulty MCP server is listed too, but brings no dialog.
		entry, found := strings.CutPrefix(strings.TrimSpace(line), "- ")
		if found && !strings.Contains(entry, "mcpServers") && !strings.Contains(entry, ".mcp.json") {
			entries = append(entries, entry)
		}
	}
	return entries
}
