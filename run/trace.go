package run

import (
	"context"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/internal/trace"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// joinTrace finds the run's place in a trace, if it is to have one.
func (p *Prepared) joinTrace() {
	if p.machine.Traces == nil {
		return
	}
	parent, state := p.machine.Getenv(trace.ParentVariable), p.machine.Getenv(trace.StateVariable)
	if named, isNamed := p.request.Env[trace.ParentVariable]; isNamed { // the machine's state is then another trace's
		parent, state = named, p.request.Env[trace.StateVariable]
	}
	var warning string
	if p.trace, warning = p.machine.Traces.Join(p.identity.EventID, parent, state); warning != "" {
		p.warnings = append(p.warnings, warning)
	}
}

// traced puts an attempt's children under its span, and says whether its CLI exports its tokens itself.
func (h *host) traced(launch chain.Launch, request provider.Request) (_ provider.Request, cliExports bool) {
	if h.trace == nil {
		return request, false
	}
	exports := launch.Hop.Provider.Traits().ExportsUsage
	cliExports = exports != nil && exports(request, launch.Record.CLIVersion)
	return setup.UnderSpan(request, h.trace.Under(h.identity.EventID, h.ended), h.trace.State), cliExports
}

// sendTrace sends the run's trace in the background. The function that it returns waits for that.
func (x *execution) sendTrace(ctx context.Context, event usage.Event) (await func()) {
	if x.trace == nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := x.machine.Traces.Send(ctx, x.journal.TraceOf(x.record.Run(record.Ending{Event: event}))); err != nil {
			x.faults.warn("trace", x.chain.Secrets.Text(err.Error()))
		}
	}()
	return func() { <-done }
}
