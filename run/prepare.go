package run

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/internal/trace"
)

// Prepared is a run that has been checked and given its id, and not yet started.
type Prepared struct {
	machine  *setup.Machine
	chain    *setup.Chain
	request  Request
	identity journal.Identity
	job      chain.Job
	warnings []string
	trace    *trace.Context           // nil unless the run is traced
	readers  map[string]sessionReader // of the job's Lineage
	// cliArgsFamily is the CLI that the request's CLIArgs are for, if they are its session's.
	cliArgsFamily string

	started atomic.Bool
}

// Prepare is the first half of Run, for a caller that needs the run's id, or
// must know that the request is sound, before it starts. It writes nothing.
func (r *Runner) Prepare(request Request) (*Prepared, error) {
	p, err := r.plan(request)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(request.Prompt) == "" {
		return nil, errors.New("the prompt is empty; say what the agent should do")
	}
	if err := cmp.Or(p.chain.CheckWorkdir(), p.machine.CheckNesting()); err != nil {
		return nil, err
	}
	p.joinTrace()
	return p, nil
}

// ID is the run's id: the request's, or a new one.
func (p *Prepared) ID() string { return p.identity.RunID }

// plan is what a run and a dry-run share.
func (r *Runner) plan(request Request) (*Prepared, error) {
	config := (*setup.Setup)(r)
	if config == nil || config.Machine() == nil {
		return nil, errors.New("a Runner must come from run.New")
	}
	if err := request.validate(); err != nil {
		return nil, err
	}
	p := &Prepared{machine: config.Machine(), request: request, warnings: []string{}}
	if request.Continue {
		if err := p.findLatestSession(config); err != nil {
			return nil, err
		}
	}
	session := p.recallSession()
	p.restore(session.Kept)
	config, lost := p.configFor(config, session.Kept)
	p.warnings = append(config.Warnings(), p.warnings...)

	err := p.identify()
	if err != nil {
		return nil, err
	}
	if p.chain, err = config.Resolve(p.choices(session)); err != nil {
		return nil, cmp.Or(lost, err)
	}
	if lost != nil {
		p.warnings = append(p.warnings, lost.Error())
	}
	agent := &p.chain.Base.Agent
	agent.SystemPrompt, p.chain.AppendSystemPrompt = *cmp.Or(p.request.SystemPrompt, &agent.SystemPrompt), p.request.AppendSystemPrompt
	if err := p.identifyPlan(); err != nil {
		return nil, err
	}
	p.job = chain.Job{Prompt: request.Prompt, FreshPrompt: request.FreshPrompt, History: request.History, NoFallback: request.NoFallback, Wait: request.Wait}
	if p.job.Images, err = p.findImages(); err != nil {
		return nil, err
	}
	p.job.Resume, p.job.Holders = p.findSession(session)
	p.findLineage(session)
	return p, p.chain.Validate()
}

func (p *Prepared) choices(session journal.Session) setup.Choices {
	q := p.request
	trim := strings.TrimSpace // as the config's and the environment's values are
	flags := chain.Overrides{Provider: trim(q.Provider), Model: trim(q.Model), Effort: trim(q.Effort), Profile: trim(q.Profile)}
	return setup.Choices{
		Choices: chain.Choices{
			Flags: flags, Session: session.Overrides, Round: q.Round, Role: q.role(), Subject: p.subject(session),
			ExtraArgs: q.CLIArgs, ExtraArgsFamily: p.cliArgsFamily, NoFallback: q.NoFallback, HeedQuota: q.Arm != "",
		},
		Workdir: q.Workdir, Variables: q.Env,
	}
}

// subject is none for a caller that has assigned an arm itself.
func (p *Prepared) subject(session journal.Session) chain.Subject {
	if p.request.Arm != "" {
		return chain.Subject{}
	}
	id := p.identity
	return chain.Subject{Repo: id.Repo, Issue: id.IssueNumber, Task: id.Task, Session: p.request.Resume, Run: id.RunID, Assigned: session.Assignment}
}

// variable is the request's, else the machine's.
func (p *Prepared) variable(name string) string {
	if value, given := p.request.Env[name]; given {
		return strings.TrimSpace(value)
	}
	return p.machine.Getenv(name)
}

// identify names the run and its work, on which the plan's arm depends.
func (p *Prepared) identify() error {
	eventID, err := uuid.NewV7()
	if err != nil {
		return err
	}
	q := p.request
	inheritedRepo := strings.ToValidUTF8(p.variable(setup.RepoVariable), "?")
	id := journal.Identity{
		EventID: eventID.String(), RunID: cmp.Or(q.RunID, eventID.String()), Task: q.Task, AgentID: p.machine.AgentID(),
		Repo: cmp.Or(q.Repo, inheritedRepo), IssueNumber: q.IssueNumber, ParentRunID: p.machine.ParentRunID(), Round: q.Round,
	}
	// An inherited issue is one of the inherited repo's.
	sameRepo := inheritedRepo == "" || strings.EqualFold(inheritedRepo, id.Repo)
	if text := p.variable(setup.IssueVariable); text != "" && id.IssueNumber == 0 && sameRepo {
		if id.IssueNumber, err = strconv.Atoi(strings.TrimPrefix(text, "#")); err != nil || id.IssueNumber < 0 {
			return fmt.Errorf("CONDUCTOR_ISSUE_NUMBER: %.40q is no issue number; set it to a whole number, or unset it", text)
		}
	}
	id.Category = cmp.Or(q.Category, "idle")
	if q.Category == "" && id.Repo != "" && id.IssueNumber > 0 {
		id.Category = "work"
	}
	p.identity = id
	return nil
}

// identifyPlan adds what the plan decides.
func (p *Prepared) identifyPlan() (err error) {
	id, plan := &p.identity, p.chain.Plan
	id.Profile, id.ConfigHash = plan.Profile, plan.Hash()
	id.Experiment = cmp.Or(p.request.Experiment, plan.Assignment.Experiment)
	id.Arm = cmp.Or(p.request.Arm, plan.Assignment.Arm)
	if id.RunLabels, err = p.labels(); err != nil {
		return err
	}
	p.chain.ShowWork(id.Repo, id.IssueNumber)
	return nil
}
