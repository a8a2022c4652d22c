package trace

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// maxNameBytes is the longest name that the APIs allow a tool.
const maxNameBytes = 128

// Run is a run that has ended, and its place in a trace.
type Run struct {
	Context Context
	Record  *record.Run
	// ExportedByCLI lists the attempts, by index, whose CLI puts their tokens on spans of its own.
	ExportedByCLI []int
}

// span is one span, with those beneath it.
type span struct {
	key        string // unique in the run
	name       string
	isClient   bool
	start, end time.Time // end is zero if it was not seen
	attributes attributes
	failure    string // its error.type
	children   []*span
}

// spansOf makes a run's spans. Only a step's has tokens and a cost, so that a sum
// over the trace counts each once. None has a text that a person, a model or a tool wrote.
func spansOf(run Run, vendorOf func(provider string) string) []*tracepb.Span {
	event := run.Record.Event
	root := runSpan(run.Record, vendorOf(cmp.Or(event.Provider, event.RequestedProvider)))
	for i, hop := range event.Hops {
		steps := stepper{hop: hop, vendor: vendorOf(hop.Provider), usagePrefix: "gen_ai.usage."}
		if slices.Contains(run.ExportedByCLI, i) {
			steps.usagePrefix = "launcher.usage."
		}
		attempt := attemptSpan(i, hop, run.Record.Attempts[i])
		attempt.children = steps.tree(run.Record.Attempts[i].Steps)
		if hop.Outcome == usage.Interrupted { // its steps may know of a later moment than its journal
			attempt.stretch()
		}
		root.children = append(root.children, attempt)
	}
	root.stretch()

	traceID, _ := hex.DecodeString(run.Context.TraceID) // Join has checked both
	caller, _ := hex.DecodeString(run.Context.Parent)
	out := flattener{eventID: event.EventID, traceID: traceID, state: run.Context.State}
	out.add(root, caller, root.start, root.end)
	return out.spans
}

func runSpan(run *record.Run, vendor string) *span {
	event := run.Event
	s := &span{key: "run", name: "invoke_agent " + event.AgentID, start: run.Start, end: event.Timestamp, failure: failureOf(event.Outcome, event.Reason)}
	a := &s.attributes
	a.text("gen_ai.operation.name", "invoke_agent")
	a.text("gen_ai.provider.name", vendor)
	a.text("gen_ai.agent.name", event.AgentID)
	a.text("gen_ai.request.model", event.RequestedModel)
	a.text("gen_ai.request.reasoning.level", event.RequestedEffort)
	a.text("gen_ai.conversation.id", event.SessionID)
	a.texts("launcher.", map[string]string{
		"run_id": event.RunID, "event_id": event.EventID, "parent_run_id": event.ParentRunID, "task": event.Task, "repo": event.Repo,
		"category": event.Category, "profile": event.Profile, "config_hash": event.ConfigHash, "hop": event.Hop,
		"outcome": string(event.Outcome), "reason": event.Reason, "fallback_reason": event.FallbackReason,
	})
	a.texts("launcher.label.", event.RunLabels)
	a.positive("launcher.issue_number", event.IssueNumber)
	a.positive("launcher.round", event.Round)
	a.boolean("launcher.fallback", event.Fallback)
	a.boolean("launcher.exact", event.Exact)
	a.boolean("launcher.priced", event.Priced)
	return s
}

func attemptSpan(index int, hop usage.Attempt, attempt record.Attempt) *span {
	s := &span{key: attemptKey(index), name: "attempt " + hop.Name, start: attempt.Start, end: attempt.End, failure: failureOf(hop.Outcome, hop.Reason)}
	if hop.Outcome == usage.Skipped {
		s.name = "skip " + hop.Name
	}
	s.attributes.texts("launcher.", map[string]string{
		"hop": hop.Name, "provider": hop.Provider, "model": hop.Model, "effort": hop.Effort, "cli_version": hop.CLIVersion,
		"billing": string(hop.Billing), "outcome": string(hop.Outcome), "reason": hop.Reason,
	})
	s.attributes.boolean("launcher.exact", !hop.Inexact)
	return s
}

// failureOf is a reason, and never an error's text, which may quote the agent or a tool.
func failureOf(outcome usage.Outcome, reason string) string {
	if outcome == usage.Completed || outcome == usage.Skipped {
		return ""
	}
	return cmp.Or(reason, string(outcome))
}

// stepper makes the spans of one attempt's steps.
type stepper struct {
	hop                 usage.Attempt
	vendor, usagePrefix string
}

// tree puts each sub-agent's steps under its span, and returns the spans of the main loop.
func (t stepper) tree(steps []record.Step) (top []*span) {
	spans, parents := make(map[string]*span, len(steps)), map[string]string{}
	for _, step := range steps {
		spans[step.ID] = t.span(step)
	}
	for _, step := range steps {
		// Steps that were each other's parents would be under no attempt, and their tokens lost.
		ancestor := step.Parent
		for ancestor != "" && ancestor != step.ID {
			ancestor = parents[ancestor]
		}
		if parent := spans[step.Parent]; parent != nil && ancestor == "" {
			parents[step.ID], parent.children = step.Parent, append(parent.children, spans[step.ID])
		} else {
			top = append(top, spans[step.ID])
		}
	}
	for _, s := range top {
		s.stretchAll()
	}
	return top
}

func (t stepper) span(step record.Step) *span {
	s := &span{key: step.ID, name: string(step.Kind), start: step.Start, end: step.End}
	a := &s.attributes
	a.text("launcher.step.id", step.ID)
	a.text("launcher.step.kind", string(step.Kind))
	a.positive("launcher.step.count", step.Count)
	if step.OK == nil && step.Count == 0 && step.Kind != provider.UnattributedStep {
		a.boolean("launcher.step.unfinished", true)
	}
	if step.Failed() {
		s.failure = string(step.Kind) + "_error"
	}

	model, name := cmp.Or(step.Model, t.hop.Model), identifier(step.Tool)
	switch step.Kind {
	case provider.ToolStep:
		s.name = "execute_tool " + name
		a.text("gen_ai.operation.name", "execute_tool")
		a.text("gen_ai.tool.name", name)
	case provider.AgentStep:
		s.name = "invoke_agent " + name
		a.text("gen_ai.agent.name", name)
		t.describeModel(a, "invoke_agent", step.Model, step.Effort)
	case provider.CallStep:
		s.name, s.isClient = "chat "+model, true
		fallthrough
	default:
		t.describeModel(a, "chat", model, step.Effort)
		a.text("gen_ai.response.model", step.Model)
	}
	if spend := step.Spend; spend != nil {
		a.integer(t.usagePrefix+"input_tokens", spend.InputTokens+spend.CacheReadTokens+spend.CacheCreationTokens)
		a.integer(t.usagePrefix+"output_tokens", spend.OutputTokens)
		a.integer(t.usagePrefix+"cache_read.input_tokens", spend.CacheReadTokens)
		a.integer(t.usagePrefix+"cache_write.input_tokens", spend.CacheCreationTokens)
		a.number("launcher.cost_usd", spend.CostUSD.Float())
	}
	return s
}

func (t stepper) describeModel(a *attributes, operation, model, effort string) {
	a.text("gen_ai.operation.name", operation)
	a.text("gen_ai.provider.name", t.vendor)
	a.text("gen_ai.request.model", model)
	a.text("gen_ai.request.reasoning.level", effort)
}

// identifier returns "" for what is more than a name, as a model can put any words in a name's place.
func identifier(name string) string {
	isOther := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/", r)
	}
	if len(name) > maxNameBytes || strings.ContainsFunc(name, isOther) {
		return ""
	}
	return name
}

// stretch makes a span last as long as its children. One whose end was not seen lasts as long as its parent.
func (s *span) stretch() {
	if s.end.IsZero() {
		return
	}
	for _, child := range s.children {
		s.end = slices.MaxFunc([]time.Time{s.end, child.start, child.end}, time.Time.Compare)
	}
}

// stretchAll is for a sub-agent, which may work on in the background after it has been reported as done.
func (s *span) stretchAll() {
	for _, child := range s.children {
		child.stretchAll()
	}
	s.stretch()
}

// flattener lists a tree of spans as OTLP has them.
type flattener struct {
	eventID string
	traceID []byte
	state   string
	spans   []*tracepb.Span
}

// add keeps a span within its parent's time, as some of a CLI's times are estimates.
func (f *flattener) add(s *span, parentID []byte, from, until time.Time) {
	start := clamp(s.start, from, until)
	end := clamp(cmp.Or(s.end, until), start, until)
	out := &tracepb.Span{
		TraceId: f.traceID, TraceState: f.state, SpanId: spanID(f.eventID, s.key), ParentSpanId: parentID,
		Name: validText(strings.TrimSpace(s.name)), Kind: tracepb.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: uint64(start.UnixNano()), EndTimeUnixNano: uint64(end.UnixNano()),
	}
	if s.isClient {
		out.Kind = tracepb.Span_SPAN_KIND_CLIENT
	}
	if s.failure != "" {
		s.attributes.text("error.type", s.failure)
		out.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR}
	}
	out.Attributes = s.attributes
	f.spans = append(f.spans, out)
	for _, child := range s.children {
		f.add(child, out.SpanId, start, end)
	}
}

func clamp(t, from, until time.Time) time.Time {
	if t.After(until) {
		t = until
	}
	if t.Before(from) {
		t = from
	}
	return t
}
