package chain

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"rig.internal/launcher/internal/brief"
	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
)

// The pause before a retry doubles from the first to the longest. A server that
// asks for more than that is left for the next hop.
const (
	firstRetryPause   = 500 * time.Millisecond
	longestRetryPause = 30 * time.Second
)

// stint is a hop's attempts in a row. They share its maxTurns and its timeoutMs.
type stint struct {
	settings provider.Settings
	began    time.Time
	turns    int
	retries  int // since the agent last did any work
	sentBack int
}

// serve runs a hop, and runs it again for as long as its failure is one that
// the same hop can mend: a session that is lost or too long, a reply that misses the schema, or an
// error that its CLI did not retry.
func (w *walk) serve(ctx context.Context, launch Launch, isLast bool) *provider.Failure {
	s := stint{settings: launch.Hop.Settings, began: time.Now()}
	for {
		toolsBefore := w.job.Work.Tools.Total
		launch.Opening.SentBack = s.sentBack
		failure := w.attempt(ctx, launch)
		s.turns, s.sentBack = s.turns+w.last.Turns, s.sentBack+w.last.SentBack
		if w.job.Work.Tools.Total > toolsBefore {
			s.retries = 0
		}

		goesOn := false
		switch {
		case failure == nil:
		case launch.Opening.Resume != "" && (failure.Reason == provider.SessionLost || w.outgrew(launch, failure, isLast)):
			s = stint{settings: s.settings, began: time.Now()}
			failure, goesOn = w.startAnew(&launch, failure)
		case w.last.miss != nil:
			goesOn = s.sendBack(&launch, w.last)
		case failure.Unretried:
			goesOn = w.retry(ctx, &s, &launch, failure)
		}
		if !goesOn || !s.share(&launch.Hop.Settings, 0) {
			return failure
		}
		if w.ending = w.limitReached(ctx); w.ending != nil {
			return failure
		}
	}
}

// share gives an attempt what is left of the hop's limits after a pause, and says whether anything is.
func (s *stint) share(settings *provider.Settings, pause time.Duration) bool {
	turns, timeMs := s.settings.MaxTurns-s.turns, s.settings.TimeoutMs-(time.Since(s.began)+pause).Milliseconds()
	if s.settings.MaxTurns > 0 && turns <= 0 || s.settings.TimeoutMs > 0 && timeMs <= 0 {
		return false
	}
	settings.MaxTurns, settings.TimeoutMs = max(turns, 0), max(timeMs, 0)
	return true
}

// outgrew says that a resumed session is too long, and that its hop should start
// from a brief. A fallback comes first, as its window may hold the whole session.
func (w *walk) outgrew(launch Launch, failure *provider.Failure, isLast bool) bool {
	hasBrief := launch.Hop.takesBrief() && len(w.job.Lineage) > 0
	return failure.Reason == provider.ContextOverflow && hasBrief && (isLast || launch.Opening.Resume != w.job.Resume.ID)
}

func (w *walk) startAnew(launch *Launch, lost *provider.Failure) (failure *provider.Failure, goesOn bool) {
	w.job = w.job.afterMiss(launch.Hop, launch.Opening.Resume)
	if w.holdsWork() {
		return lost, false
	}
	opening, obstacle := w.job.opening(launch.Hop)
	if obstacle != nil {
		return provider.Failf(provider.SessionLost, "%s; %s", lost.Message, obstacle.Message), false
	}
	launch.Opening = opening
	return lost, true
}

func (s *stint) sendBack(launch *Launch, last lastAttempt) bool {
	if s.sentBack >= replyschema.MaxSendBacks || last.Session == "" {
		return false
	}
	s.sentBack++
	launch.Opening = Opening{Prompt: replyschema.SendBack(last.miss), Resume: last.Session, FollowsUp: true}
	return true
}

// retry waits out a transient error, and has the session go on.
func (w *walk) retry(ctx context.Context, s *stint, launch *Launch, failure *provider.Failure) bool {
	pause := min(firstRetryPause<<min(s.retries, 16), longestRetryPause)
	pause -= rand.N(pause / 4) //nolint:gosec // it only keeps a fleet's retries apart
	if !failure.ResetAt.IsZero() {
		pause = max(pause, time.Until(failure.ResetAt))
	}
	if s.retries >= s.settings.MaxRetries || pause > longestRetryPause || !s.share(&launch.Hop.Settings, pause) {
		return false
	}
	s.retries++
	if session := w.last.Session; session != "" {
		launch.Opening = Opening{Prompt: brief.Retry, Resume: session, FollowsUp: true}
	} else if opening, obstacle := w.job.opening(launch.Hop); obstacle == nil && !w.holdsWork() {
		launch.Opening = opening
	} else {
		return false
	}
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return true
}

// holdToSchema fails an attempt whose reply misses the hop's schema. One that
// meets it becomes the plain value. miss is for the model alone, as it may quote the reply.
func (h Hop) holdToSchema(result *provider.Result) (value json.RawMessage, miss error) {
	if h.schema == nil {
		return nil, nil
	}
	value, miss = h.schema.Check(result.Text)
	switch {
	case miss == nil:
		result.Text = string(value)
		return value, nil
	case result.Failure != nil:
		result.Text = ""
		return nil, nil
	}
	result.Failure = provider.Failf(provider.BadReply, "its reply does not match the replySchema")
	return nil, miss
}
