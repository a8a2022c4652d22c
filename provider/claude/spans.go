package claude

import (
	"fmt"
	"slices"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

// span is the part of a session up to one writing of its totals. That is one
// process of the CLI, with any before it that was killed.
type span struct {
	start, end time.Time // of its first prompt, and of that or its main loop's last response
	state      *pastState
	billing    usage.Billing
	cause      usage.InexactCause
	// unanswered is the main loop's requests less its responses. Only that shows a
	// response that ended in an error and was asked for again, and older versions list no requests.
	unanswered int

	explained explained
	added     totals // to those of the span before; nil if unknown
	rest      remainder
}

// pastState is a cost-state line. A resume or a fork counts on from it, and keeps its Began.
type pastState struct {
	ModelUsage totals `json:"modelUsage"`
	Began      int64  `json:"startTime"`
}

// readState replaces the span's totals, which the CLI may write twice.
func (s *span) readState(text []byte) (sound bool) {
	var state pastState
	if sound = intake.DecodeAll(text, &state); sound {
		s.state = &state
	}
	return sound
}

func (s *span) doubt(cause usage.InexactCause) {
	if s.cause == "" {
		s.cause = cause
	}
}

// spanOf places a main file's line by its position, and a sub-agent's by its time.
func (p *pastUsage) spanOf(file *pastFile, at time.Time) *span {
	for _, s := range slices.Backward(p.spans) {
		if file.isMain || !at.Before(s.start) {
			return s
		}
	}
	return p.spans[0]
}

// reconcile holds each span's responses against its totals, and lists both as calls.
func (p *pastUsage) reconcile() {
	for _, r := range p.responses {
		if r.Main && !r.copied {
			r.span.unanswered--
		}
		r.span.explained.add(r.asked, r.Usage[0])
		for _, advice := range r.Usage[1:] {
			r.span.explained.add(advice.Model, advice)
		}
	}
	var baseline totals
	for i, s := range p.spans {
		if s.state != nil {
			s.added, baseline = s.state.ModelUsage.since(baseline), s.state.ModelUsage
		}
		s.rest = s.explained.remainder(s.added, usage.ModelID)
		if i > 0 && s.rest.short {
			p.spans[i-1].yield(s)
		}
	}
	p.Calls = make([]provider.SessionCall, 0, len(p.responses)+len(p.spans))
	for i, s := range p.spans {
		s.judge(len(p.Damaged) > 0)
		if !s.end.IsZero() {
			p.Calls = append(p.Calls, p.remainderOf(s, i == 0))
		}
	}
	for _, r := range p.responses {
		if !r.copied {
			r.Billing, r.Doubt = r.span.billing, r.span.cause
			p.Calls = append(p.Calls, r.SessionCall)
		}
	}
}

// yield takes from a span's remainder the responses that the next span's totals
// lack, if they fit: the CLI writes its totals at once, and other lines late.
func (s *span) yield(next *span) {
	if len(s.rest.calls) == 0 {
		return
	}
	both := totals{}
	for _, added := range []totals{s.added, next.added} {
		for model, sum := range added {
			both[model] = both[model].plus(1, sum)
		}
	}
	if rest := slices.Concat(s.explained, next.explained).remainder(both, usage.ModelID); !rest.short {
		s.doubt(usage.RecordsMissing)
		s.rest, next.rest.calls = rest, nil
	}
}

func (s *span) judge(damaged bool) {
	switch {
	case damaged, !s.rest.known, s.rest.short, s.unanswered < 0:
		s.doubt(usage.RecordsMissing)
	case len(s.rest.calls) > 0:
		s.doubt(usage.UnrecordedCalls)
	case s.unanswered > 0:
		s.doubt(usage.BrokenResponse)
	}
}

// remainderOf is what only the totals show. A fork's first totals include those of
// its origin, so they are left out, or else take the same ID and lose to the origin's.
func (p *pastUsage) remainderOf(s *span, isFirst bool) provider.SessionCall {
	call := provider.SessionCall{ID: fmt.Sprint(p.Session, " from ", s.start.UnixMilli()), At: s.end, Billing: s.billing, Doubt: s.cause}
	if isFirst && p.forked {
		return call
	}
	if isFirst && s.state != nil {
		call.ID = fmt.Sprint("totals from ", s.state.Began)
	}
	for _, used := range s.rest.calls {
		used.Summed = true
		call.Usage = append(call.Usage, used)
	}
	return call
}
