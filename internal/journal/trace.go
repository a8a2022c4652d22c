package journal

import (
	"context"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/trace"
)

// TraceOf returns what the trace of a run that has ended is made from.
func (r *Run) TraceOf(steps *record.Run) trace.Run {
	return trace.Run{Context: *r.state.begun.Trace, Record: steps, ExportedByCLI: r.state.exportedByCLI}
}

// sendDeadTrace sends the trace of a run whose own launcher did not live to. It gets one try.
func (r *Run) sendDeadTrace(ctx context.Context) error {
	event := &r.state.ended.Event
	log := r.store.Log.With(zap.String("runId", event.RunID))
	if r.store.Traces == nil {
		log.Warn("the trace of a dead launcher's run is not sent, as this launcher has tracing off (LAUNCHER_TRACES)")
		return nil
	}
	steps, err := r.store.Records.Read(event.EventID, event)
	if err != nil {
		log.Warn("the trace of a dead launcher's run is not sent", zap.Error(err))
		return nil
	}
	r.store.Traces.SendLater(ctx, r.TraceOf(steps))
	return nil
}
