package runner

import (
	"slices"

	"rig.internal/launcher/chain"
)

// DryRun is what a run would do.
type DryRun struct {
	Profile  string      `json:"profile"`
	Workdir  string      `json:"workdir"`
	Hops     []DryRunHop `json:"hops"`
	Warnings []string    `json:"warnings"`
}

// DryRunHop is one hop of a DryRun, with its secrets masked.
type DryRunHop struct {
	Name            string            `json:"name"`
	Provider        string            `json:"provider"`
	Model           string            `json:"model"`
	Effort          string            `json:"effort"`
	RequestedEffort string            `json:"requestedEffort"`
	Argv            []string          `json:"argv"`
	Env             map[string]string `json:"env"`
	UnsetEnv        []string          `json:"unsetEnv"`
	Details         map[string]string `json:"details"`
	Skip            string            `json:"skip"` // the reason, or empty
	SkipMessage     string            `json:"skipMessage"`
	Sources         map[string]string `json:"sources"`
	Estimate        Estimate          `json:"estimate"`
}

// DryRun describes the run by the code that would start it. It starts nothing
// and writes nothing.
func (run *Run) DryRun() (DryRun, error) {
	job := run.job
	if run.request.Task != "" {
		job.Work, _ = run.runner.task(run.request.Task).Get()
	}
	dry := DryRun{Profile: run.Plan.Profile, Workdir: run.base.Workdir, Warnings: slices.Concat([]string{}, run.warnings, run.Plan.Warnings)}
	steps := run.Plan.Preview(job)
	estimates, err := run.estimate(steps)
	if err != nil {
		dry.Warnings = append(dry.Warnings, "there is no estimate, as the ledger cannot be read: "+err.Error())
	}
	for i, step := range steps {
		hop, err := run.describe(step)
		if err != nil {
			return DryRun{}, run.blame("", step.Hop, err)
		}
		hop.Estimate = estimates[i]
		dry.Hops = append(dry.Hops, hop)
		dry.Warnings = append(dry.Warnings, step.Warnings...)
	}
	if dry.Warnings == nil {
		dry.Warnings = []string{}
	}
	return dry, nil
}

func (run *Run) describe(step chain.Step) (DryRunHop, error) {
	hop := step.Hop
	invocation, err := hop.Provider.Describe(run.requestFor(hop, step.Opening))
	if err != nil {
		return DryRunHop{}, err
	}
	described := DryRunHop{
		Name: hop.Name, Provider: hop.Settings.Provider, Model: hop.Settings.Model,
		Effort: hop.Settings.Effort, RequestedEffort: hop.RequestedEffort,
		Argv: run.secrets.Args(invocation.Argv), UnsetEnv: append([]string{}, invocation.UnsetEnv...),
		Env: map[string]string{}, Details: map[string]string{}, Sources: map[string]string{},
	}
	for name, value := range invocation.Env {
		described.Env[name] = run.secrets.Named(name, value)
	}
	for name, value := range invocation.Details {
		described.Details[name] = run.secrets.Text(value)
	}
	traits := hop.Provider.Traits()
	for key, source := range hop.Sources {
		if traits.Reads(key) {
			described.Sources[key] = source.Kind
		}
	}
	if hop.Skip != nil {
		described.Skip, described.SkipMessage = string(hop.Skip.Reason), hop.Skip.Message
	}
	return described, nil
}
