package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/setup"
)

// maxKeptPrompt bounds each system prompt in a session's record.
const maxKeptPrompt = 256 << 10

// The flags whose values a record may be unable to hold.
const (
	systemPromptFlag = "--system-prompt-file"
	appendPromptFlag = "--append-system-prompt-file"
	cliArgFlag       = "--cli-arg"
)

// toKeep returns what a session that this run begins keeps for its resumes.
func (p *Prepared) toKeep() journal.Kept {
	q, secrets := p.request, p.chain.Secrets
	kept := journal.Kept{
		ConfigFile: p.chain.ConfigFile(), ReadOnly: q.role().ReadOnly, PermissionMode: q.PermissionMode,
		MaxTurns: q.MaxTurns, TimeoutMs: q.TimeoutMs, MaxBudgetUSD: q.MaxBudgetUSD,
		Repo: p.identity.Repo, IssueNumber: p.identity.IssueNumber, Category: q.Category, Labels: map[string]string{},
	}
	for key := range q.RunLabels {
		kept.Labels[key] = p.identity.RunLabels[key]
	}
	holds := func(flag string, fits bool) bool {
		if !fits {
			kept.Lost = append(kept.Lost, flag)
		}
		return fits
	}
	fits := func(prompt string) bool { return len(prompt) <= maxKeptPrompt && secrets.Known(prompt) == prompt }
	if q.SystemPrompt != nil && holds(systemPromptFlag, fits(*q.SystemPrompt)) {
		kept.SystemPrompt = q.SystemPrompt
	}
	if holds(appendPromptFlag, fits(q.AppendSystemPrompt)) {
		kept.AppendSystemPrompt = q.AppendSystemPrompt
	}
	if len(q.CLIArgs) > 0 && holds(cliArgFlag, slices.Equal(secrets.Args(q.CLIArgs), q.CLIArgs)) {
		kept.CLIArgs, kept.CLIArgsFamily = q.CLIArgs, cmp.Or(p.cliArgsFamily, p.chain.Plan.Hops[0].Family())
	}
	return kept
}

// restore gives the request what its session began with, and is not given again.
func (p *Prepared) restore(kept journal.Kept) {
	q := &p.request
	isGiven := map[string]bool{systemPromptFlag: q.SystemPrompt != nil, appendPromptFlag: q.AppendSystemPrompt != "", cliArgFlag: len(q.CLIArgs) > 0}
	for _, flag := range kept.Lost {
		if !isGiven[flag] {
			p.warnings = append(p.warnings, "the session's "+flag+" held a secret or was too long to be kept, so this run lacks it; give it again")
		}
	}
	if kept.ReadOnly && q.ReadOnly == nil && q.PermissionMode != "" && q.PermissionMode != kept.PermissionMode {
		p.warnings = append(p.warnings, "the session is read-only, which beats --permission-mode; to let it write, pass --read-only=false")
	}
	q.ReadOnly = cmp.Or(q.ReadOnly, &kept.ReadOnly)
	q.PermissionMode = cmp.Or(q.PermissionMode, kept.PermissionMode)
	q.MaxTurns = cmp.Or(q.MaxTurns, kept.MaxTurns)
	q.TimeoutMs = cmp.Or(q.TimeoutMs, kept.TimeoutMs)
	q.MaxBudgetUSD = cmp.Or(q.MaxBudgetUSD, kept.MaxBudgetUSD)
	q.SystemPrompt = cmp.Or(q.SystemPrompt, kept.SystemPrompt)
	q.AppendSystemPrompt = cmp.Or(q.AppendSystemPrompt, kept.AppendSystemPrompt)
	if len(q.CLIArgs) == 0 {
		q.CLIArgs, p.cliArgsFamily = kept.CLIArgs, kept.CLIArgsFamily
	}
	p.restoreAttribution(kept)
}

// restoreAttribution books a resume to its session's work, unless the request or
// the environment names other work.
func (p *Prepared) restoreAttribution(kept journal.Kept) {
	q := &p.request
	variable := func(name string) string { return cmp.Or(q.Env[name], p.machine.Getenv(name)) }
	if repo := cmp.Or(q.Repo, variable(setup.RepoVariable)); repo == "" || repo == kept.Repo {
		q.Repo = kept.Repo
		if variable(setup.IssueVariable) == "" {
			q.IssueNumber = cmp.Or(q.IssueNumber, kept.IssueNumber)
		}
	}
	q.Category = cmp.Or(q.Category, kept.Category)
	labels := map[string]string{}
	maps.Copy(labels, kept.Labels)
	maps.Copy(labels, q.RunLabels)
	q.RunLabels = labels
}

// configFor returns the runner's config or, if it has none, the session's.
func (p *Prepared) configFor(own *setup.Setup, kept journal.Kept) (config *setup.Setup, lost error) {
	if !own.IsBare() || kept.ConfigFile == "" {
		return own, nil
	}
	config, err := p.machine.Load(kept.ConfigFile)
	if err != nil {
		return own, fmt.Errorf("the config that the session began with is left out, as it cannot be read (%w); pass --config", err)
	}
	return config, nil
}
