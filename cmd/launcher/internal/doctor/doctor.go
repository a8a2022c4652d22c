// Package doctor says whether each hop of a chain can run on this machine, who
// would be billed, and what to do if not. It spends no tokens and posts no event.
package doctor

import (
	"context"
	"slices"
	"sync"

	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/runner"
)

// Report is what was found.
type Report struct {
	// OK says that a run could start: some hop is ready, and the workdir is there.
	OK        bool      `json:"ok"`
	Config    string    `json:"config"` // the file, if any
	Profile   string    `json:"profile"`
	Warnings  []string  `json:"warnings"` // about the config
	Hops      []Hop     `json:"hops"`
	Workdir   Place     `json:"workdir"`
	State     State     `json:"state"`
	Conductor Conductor `json:"conductor"`
}

// anyModel stands in where no model was chosen. The price table does not know
// it, so nothing is held against it.
const anyModel = "any"

// Examine looks at the chain that a request would walk. With no config file and
// no model, it looks at every provider. An error means that the config or the
// request is wrong.
func Examine(ctx context.Context, r *runner.Runner, character *config.Character, request runner.Request) (*Report, error) {
	report := &Report{Config: character.LLM.File, Warnings: []string{}}
	for _, warning := range character.Warnings {
		report.Warnings = append(report.Warnings, warning.String())
	}
	var probe sync.WaitGroup
	defer probe.Wait()
	probe.Go(func() { report.Conductor = examineConductor(ctx, r) })

	for _, request := range requestsFor(r, character, request) {
		request.Prompt = "unused" // so that Ready has only the workdir to object to
		run, err := r.Prepare(character, request)
		if err != nil {
			return nil, err
		}
		dry, err := run.DryRun()
		if err != nil {
			return nil, err
		}
		report.Profile, report.Workdir = run.Plan.Profile, placeAt(dry.Workdir, run.Ready())
		report.Warnings = append(report.Warnings, run.Plan.Warnings...)
		for _, status := range run.Inspect(ctx) {
			report.Hops = append(report.Hops, describeHop(run.Plan, status))
		}
	}
	report.State = examineState(r.State)
	report.OK = report.Workdir.OK && slices.ContainsFunc(report.Hops, func(hop Hop) bool { return hop.Ready })
	return report, nil
}

func requestsFor(r *runner.Runner, character *config.Character, request runner.Request) []runner.Request {
	if character.LLM.File != "" || request.Model != "" || r.Getenv("LAUNCHER_MODEL") != "" {
		return []runner.Request{request}
	}
	request.Model = anyModel
	if request.Provider != "" || r.Getenv("LAUNCHER_PROVIDER") != "" {
		return []runner.Request{request}
	}
	var requests []runner.Request
	for _, p := range r.Catalog.Providers {
		request.Provider = p.Traits().Name
		requests = append(requests, request)
	}
	return requests
}
