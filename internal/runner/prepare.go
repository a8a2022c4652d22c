package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Run is a request that has been checked and planned, and not yet started.
type Run struct {
	Plan *chain.Plan

	runner   *Runner
	request  Request
	identity identity
	job      chain.Job
	// base is what every hop's provider.Request shares.
	base     provider.Request
	secrets  *redact.Redactor
	warnings []string
}

// identity is what names a run in its event. It is fixed before the run starts.
type identity struct {
	EventID     string            `json:"eventId"`
	RunID       string            `json:"runId"`
	Task        string            `json:"task,omitempty"`
	AgentID     string            `json:"agentId,omitempty"`
	Repo        string            `json:"repo,omitempty"`
	IssueNumber int               `json:"issueNumber,omitzero"`
	Category    string            `json:"category"`
	Profile     string            `json:"profile,omitempty"`
	RunLabels   map[string]string `json:"runLabels,omitempty"`
	ConfigHash  string            `json:"configHash"`
}

func (id identity) stamp(event *usage.Event) {
	event.EventID, event.RunID, event.Task = id.EventID, id.RunID, id.Task
	event.AgentID, event.Repo, event.IssueNumber, event.Category = id.AgentID, id.Repo, id.IssueNumber, id.Category
	event.Profile, event.ConfigHash = id.Profile, id.ConfigHash
	event.RunLabels = map[string]string{}
	maps.Copy(event.RunLabels, id.RunLabels)
}

// Prepare checks and plans a request. It starts nothing and writes nothing; an
// error means that the request or the config is wrong.
func (r *Runner) Prepare(character *config.Character, request Request) (*Run, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	run := &Run{runner: r, request: request}
	session, _ := r.session(request.Resume).Get()
	var err error
	if run.Plan, err = chain.NewPlan(character.LLM, r.choices(request, session), r.Catalog); err != nil {
		return nil, err
	}
	run.keepWorkdir(session)
	if run.base, err = r.baseRequest(character, run.request, run.Plan); err != nil {
		return nil, err
	}
	run.secrets = secretsOf(run.base.Environ, character.Agent, run.Plan)
	for _, warning := range character.Warnings {
		run.warnings = append(run.warnings, warning.String())
	}
	if err := run.identify(); err != nil {
		return nil, err
	}
	run.job = chain.Job{
		Prompt: request.Prompt, FreshPrompt: request.FreshPrompt, History: request.History,
		Resume: run.findSession(session), NoFallback: request.NoFallback, Wait: request.Wait,
	}
	// A fallback's bad setting is better found now than when it is needed.
	for _, hop := range run.Plan.Hops {
		if _, err := hop.Provider.Describe(run.requestFor(hop, chain.Opening{})); err != nil {
			return nil, run.blame(character.LLM.File, hop, err)
		}
	}
	return run, nil
}

// ID is the run's id: the request's, or a new one.
func (run *Run) ID() string { return run.identity.RunID }

// Ready says what keeps a run that could be planned from being executed.
func (run *Run) Ready() error {
	if strings.TrimSpace(run.request.Prompt) == "" {
		return errors.New("the prompt is empty; say what the agent should do")
	}
	if !isDir(run.base.Workdir) {
		return fmt.Errorf("workdir: %s is not a directory; create it, or name another", run.base.Workdir)
	}
	return nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (r *Runner) choices(request Request, session sessionRecord) chain.Choices {
	trim := strings.TrimSpace // as the config's and the environment's values are
	return chain.Choices{
		Flags: chain.Overrides{Provider: trim(request.Provider), Model: trim(request.Model), Effort: trim(request.Effort), Profile: trim(request.Profile)},
		Env: chain.Overrides{
			Provider: r.Getenv("LAUNCHER_PROVIDER"), Model: r.Getenv("LAUNCHER_MODEL"),
			Effort: r.Getenv("LAUNCHER_EFFORT"), Profile: r.Getenv("LAUNCHER_PROFILE"),
		},
		Session:   session.Overrides,
		Round:     request.Round,
		ExtraArgs: request.CLIArgs,
		On:        time.Now(),
	}
}

func (r *Runner) baseRequest(character *config.Character, request Request, plan *chain.Plan) (provider.Request, error) {
	base := provider.Request{Agent: character.Agent, Prices: r.Catalog.Prices, Scratch: r.scratchPath("XXXXXXXX")}
	if request.SystemPrompt != nil {
		base.Agent.SystemPrompt = *request.SystemPrompt
	}
	if request.AppendSystemPrompt != "" {
		base.Agent.SystemPrompt = strings.TrimLeft(base.Agent.SystemPrompt+"\n\n"+request.AppendSystemPrompt, "\n")
	}
	var err error
	if base.Workdir, err = filepath.Abs(cmp.Or(request.Workdir, character.WorkDir, ".")); err != nil {
		return base, fmt.Errorf("workdir: %w", err)
	}
	base.Environ, err = r.environFor(request.Env, plan)
	return base, err
}

func (r *Runner) scratchPath(marker string) string {
	path := filepath.Join(cmp.Or(r.Getenv("TMPDIR"), "/tmp"), "launcher-"+marker)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (run *Run) requestFor(hop chain.Hop, opening chain.Opening) provider.Request {
	request := run.base
	request.Settings = hop.Settings
	request.Prompt, request.History, request.Resume = opening.Prompt, opening.History, opening.Resume
	return request
}

func (run *Run) identify() error {
	eventID, err := uuid.NewV7()
	if err != nil {
		return err
	}
	q, environ := run.request, run.base.Environ
	id := identity{
		EventID: eventID.String(), RunID: cmp.Or(q.RunID, eventID.String()), Task: q.Task,
		AgentID: strings.ToValidUTF8(run.runner.Getenv("AGENT_ID"), "?"),
		Repo:    cmp.Or(q.Repo, strings.ToValidUTF8(lookup(environ, "CONDUCTOR_REPO"), "?")), IssueNumber: q.IssueNumber,
		Category: q.Category, Profile: run.Plan.Profile, RunLabels: map[string]string{}, ConfigHash: run.Plan.Hash(),
	}
	if text := lookup(environ, "CONDUCTOR_ISSUE_NUMBER"); text != "" && id.IssueNumber == 0 {
		if id.IssueNumber, err = strconv.Atoi(strings.TrimPrefix(text, "#")); err != nil || id.IssueNumber < 0 {
			return fmt.Errorf("CONDUCTOR_ISSUE_NUMBER: %.40q is no issue number; set it to a whole number, or unset it", text)
		}
	}
	if id.Category == "" {
		if id.Category = "idle"; id.Repo != "" && id.IssueNumber > 0 {
			id.Category = "work"
		}
	}
	for key, value := range q.RunLabels {
		id.RunLabels[key] = run.secrets.Known(value)
	}
	run.identity = id
	return nil
}

// blame turns a provider's complaint into an error that names where the value was set.
func (run *Run) blame(file string, hop chain.Hop, err error) error {
	blamed := &chain.ConfigError{File: file, Line: hop.Line, Field: "hop " + hop.Name, Problem: err.Error()}
	if setting, ok := errors.AsType[*provider.SettingError](err); ok {
		source := hop.Sources[setting.Key]
		blamed.Line, blamed.Field, blamed.Problem = source.Line, cmp.Or(source.Field, setting.Key), setting.Problem
		if slices.Contains([]string{"flag", "env", "session"}, source.Kind) {
			blamed.File = ""
		}
	}
	blamed.Problem = run.secrets.Text(blamed.Problem)
	return blamed
}
