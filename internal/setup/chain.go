package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
)

// Choices are what a run or a command asks for beyond the config.
type Choices struct {
	// The machine supplies their Env, On and Defaults.
	chain.Choices
	Workdir string
	// Variables are laid over the machine's environment.
	Variables map[string]string
}

// Chain is a plan, with all that its providers need but a prompt.
type Chain struct {
	Plan *chain.Plan
	// Base is what every hop's request shares.
	Base    provider.Request
	Secrets *redact.Redactor
	// AppendSystemPrompt is the run's, and follows each hop's own.
	AppendSystemPrompt string

	machine *Machine
	file    string // of the config, for errors
	policy  *Policy
}

// Resolve makes a chain. It starts nothing and writes nothing; an error means
// that the config or a choice is wrong.
func (s *Setup) Resolve(choices Choices) (*Chain, error) {
	m := s.machine
	choices.On = time.Now()
	choices.Env = OverridesOf(m.Getenv)
	if s.bare {
		// With no config, this is someone's own machine and not an agent's pod.
		choices.Defaults.PermissionMode = "acceptEdits"
	}
	plan, err := chain.NewPlan(s.character.LLM, choices.Choices, m.Catalog)
	if err != nil {
		return nil, s.advise(err)
	}

	c := &Chain{Plan: plan, machine: m, file: s.character.LLM.File}
	c.Base = provider.Request{Agent: s.character.Agent, Prices: m.Catalog.Prices, Scratch: m.ScratchPath("XXXXXXXX")}
	if c.Base.Workdir, err = s.Workdir(choices.Workdir); err != nil {
		return nil, err
	}
	if warning := config.MisspeltOverride(plan, m.Catalog); warning != nil {
		plan.Warnings = append(plan.Warnings, warning.Message())
	}
	for _, hop := range plan.Hops {
		if warning := OutsideReadOnly(hop, c.Base.Agent); warning != "" {
			plan.Warnings = append(plan.Warnings, warning)
			break
		}
	}
	if c.Base.Environ, err = m.environWith(choices.Variables, plan); err != nil {
		return nil, err
	}
	c.Base.ForTools = []string{RepoVariable, IssueVariable, parentVariable}
	c.policy = NewPolicy(m.Catalog, HopsOf(s.character.LLM, plan, m.Catalog), c.requestOf)
	c.policy.spent = append(c.policy.spent, m.parent.Spent...)
	c.Secrets = c.learnSecrets()
	c.Base.Mask = c.Secrets.Text
	return c, nil
}

// advise words a plan's error for someone who has no config to mend, and so must use a flag.
func (s *Setup) advise(err error) error {
	problem, ok := errors.AsType[*chain.ConfigError](err)
	switch {
	case !ok || !s.bare:
	case problem.Field == "llm.model":
		return &chain.ConfigError{Problem: "there is no config file and no model; pass --config FILE or --model MODEL, or set CHARACTER_FILE"}
	case problem.Field == "llm.provider":
		return &chain.ConfigError{Field: "--provider", Problem: problem.Problem}
	}
	return err
}

// Workdir returns the absolute directory of a run that names this one, or none.
func (s *Setup) Workdir(named string) (string, error) {
	workdir, err := filepath.Abs(cmp.Or(s.machine.ExpandHome(named), s.character.WorkDir, "."))
	if err != nil {
		return "", fmt.Errorf("workdir: %w", err)
	}
	return workdir, nil
}

// OutsideReadOnly is the warning for a read-only hop that gets the config's own tools, or else empty.
func OutsideReadOnly(hop chain.Hop, agent provider.Agent) string {
	hasTools := len(agent.MCPServers)+len(agent.Tools) > 0
	if hop.Provider.Traits().Reads("passMcpToCli") {
		hasTools = hop.Settings.PassMCPToCLI && len(agent.MCPServers) > 0
	}
	if !hop.Settings.ReadOnly || !hasTools {
		return ""
	}
	return "readOnly does not cover the config's mcpServers and tools, which can change whatever they reach; give a read-only role only those that read"
}

// ConfigFile is the absolute path of the chain's config, or empty if it has none.
func (c *Chain) ConfigFile() string {
	if c.file == "" {
		return ""
	}
	path, _ := filepath.Abs(c.file) // the workdir has been resolved the same way
	return path
}

// ScratchPath is the temporary directory of the attempt with that marker.
func (m *Machine) ScratchPath(marker string) string {
	path := filepath.Join(cmp.Or(m.Getenv("TMPDIR"), "/tmp"), journal.ScratchName(marker))
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// Request returns what a hop's provider is given.
func (c *Chain) Request(hop chain.Hop, opening chain.Opening) provider.Request {
	request := c.requestOf(hop)
	request.Environ, request.Withheld = c.policy.split(hop, request.Environ)
	request.Prompt, request.History, request.Resume = opening.Prompt, opening.History, opening.Resume
	request.Images = opening.Images
	request.SentBack = opening.SentBack
	return request
}

// requestOf is a hop's request before anything is withheld from it.
func (c *Chain) requestOf(hop chain.Hop) provider.Request {
	request := c.Base
	request.Settings = hop.Settings
	request.Settings.AppendSystemPrompt = paragraphs(hop.Settings.AppendSystemPrompt, c.AppendSystemPrompt)
	if !slices.Contains(hop.Provider.Traits().Keys, "appendSystemPrompt") {
		request.Agent.SystemPrompt = paragraphs(request.Agent.SystemPrompt, request.Settings.AppendSystemPrompt)
		request.Settings.AppendSystemPrompt = ""
	}
	return request
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

// Describe returns what a hop would start. Its error names where the bad value was set.
func (c *Chain) Describe(hop chain.Hop, opening chain.Opening) (provider.Invocation, error) {
	request := c.Request(hop, opening)
	invocation, err := hop.Provider.Describe(request)
	if err == nil {
		return namingWithheld(invocation, request), nil
	}
	blamed := &chain.ConfigError{File: c.file, Line: hop.Line, Field: "hop " + hop.Name, Problem: err.Error()}
	if setting, ok := errors.AsType[*provider.SettingError](err); ok {
		source := hop.Sources[setting.Key]
		blamed.Line, blamed.Field, blamed.Problem = source.Line, cmp.Or(source.Field, setting.Key), setting.Problem
		if slices.Contains([]string{"flag", "env", "session"}, source.Kind) {
			blamed.File = ""
		}
	}
	blamed.Problem = c.Secrets.Text(blamed.Problem)
	return invocation, blamed
}

// Validate asks each provider about its settings. A fallback's bad one is
// better found now than when it is needed.
func (c *Chain) Validate() error {
	for _, hop := range c.Plan.Hops {
		if _, err := c.Describe(hop, chain.Opening{}); err != nil {
			return err
		}
	}
	return nil
}

// CheckWorkdir says why no run could work in the workdir, or returns nil.
func (c *Chain) CheckWorkdir() error {
	if !IsDir(c.Base.Workdir) {
		return fmt.Errorf("workdir: %s is not a directory; create it, or name another", c.Base.Workdir)
	}
	return nil
}

// IsDir says whether there is a directory at path.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Check asks a hop's provider whether it could work here, and on which account.
func (c *Chain) Check(ctx context.Context, hop chain.Hop) provider.Readiness {
	return c.ask(ctx, hop, hop.Provider.Check)
}

func (c *Chain) ask(ctx context.Context, hop chain.Hop, check func(context.Context, provider.Request) provider.Readiness) provider.Readiness {
	request := c.Request(hop, chain.Opening{})
	if state := c.machine.State; IsDir(state.Path) { // a mere check creates no state directory
		request.Cache = state.Cache()
	}
	return hop.WithAccount(check(ctx, request))
}
