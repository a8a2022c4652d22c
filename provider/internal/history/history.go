// Package history is the part of a provider.SessionReader that no CLI's format decides: it
// numbers the steps, gathers a response's words, and holds tool calls until their results come.
package history

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"time"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
)

const (
	// MaxOpen bounds the tool calls that wait for a result. Past it, the oldest is given up.
	MaxOpen = 1024
	// maxRecent is how many ids, at least, are remembered to know a copy by.
	maxRecent = 1 << 16
)

// Session is one reading of a session. T is what the reader keeps with an open tool call.
type Session[T any] struct {
	ctx     context.Context
	visit   func(provider.Step)
	lastID  int
	open    []*Tool[T] // the oldest first
	problem error

	seed          maphash.Seed
	recent, older map[uint64]struct{}
}

// Tool is a tool call that has not been visited yet.
type Tool[T any] struct {
	provider.Step
	Notes T

	loop   *Loop[T]
	callID string
}

// New begins a reading.
func New[T any](ctx context.Context, visit func(provider.Step)) *Session[T] {
	return &Session[T]{ctx: ctx, visit: visit, seed: maphash.MakeSeed(), recent: map[uint64]struct{}{}}
}

// Stopped says that the reading was cancelled.
func (s *Session[T]) Stopped() bool { return s.ctx.Err() != nil }

// Miss notes a part of the session that cannot be read. The rest still is.
func (s *Session[T]) Miss(format string, args ...any) {
	if s.problem == nil {
		s.problem = fmt.Errorf(format, args...)
	}
}

// Repeats says whether an id has come before, as it has for what a fork or a compaction copies.
func (s *Session[T]) Repeats(id []byte) bool {
	if len(id) == 0 {
		return false
	}
	key := maphash.Bytes(s.seed, id)
	_, isRecent := s.recent[key]
	_, isOlder := s.older[key]
	if len(s.recent) == maxRecent {
		s.recent, s.older = map[uint64]struct{}{}, s.recent
	}
	s.recent[key] = struct{}{}
	return isRecent || isOlder
}

// Finish visits the tool calls that have had no result, and says why the reading is not whole, if it is not.
func (s *Session[T]) Finish() error {
	for len(s.open) > 0 {
		s.abandon(s.open[0])
	}
	return errors.Join(s.ctx.Err(), s.problem)
}

func (s *Session[T]) abandon(tool *Tool[T]) {
	tool.Unfinished = true
	tool.loop.Close(tool, tool.End)
}

func (s *Session[T]) newID() string {
	s.lastID++
	return strconv.Itoa(s.lastID)
}

func (s *Session[T]) tell(step provider.Step) {
	if step.ID == "" {
		step.ID = s.newID()
	}
	if step.End.Before(step.Start) {
		step.End = step.Start
	}
	if step.Start.IsZero() {
		step.Start = step.End
	}
	if !s.Stopped() {
		s.visit(step)
	}
}

// Loop is the main loop of a session, or one sub-agent's.
type Loop[T any] struct {
	session *Session[T]
	agent   provider.Step // a sub-agent's step while it works
	call    provider.Step // the response whose words are being gathered
	inputAt time.Time     // when the model was last given something
}

// NewLoop returns a loop, which is the main one unless BeginAgent is called.
func (s *Session[T]) NewLoop() *Loop[T] { return &Loop[T]{session: s} }

// Agent is the ID of the sub-agent's step, or "" in the main loop and between a sub-agent's turns.
func (l *Loop[T]) Agent() string { return l.agent.ID }

// BeginAgent makes the steps that follow those of a sub-agent.
func (l *Loop[T]) BeginAgent(task provider.ToolCall, parent string, at time.Time) {
	l.agent = provider.Step{ID: l.session.newID(), Parent: parent, Kind: provider.AgentStep, Tool: task, Start: at}
	l.inputAt = at
}

// SetTask gives a better account of a sub-agent's task than it was begun with.
func (l *Loop[T]) SetTask(task provider.ToolCall) { l.agent.Tool = task }

// HasAnswered says that words are the last that a sub-agent has given.
func (l *Loop[T]) HasAnswered() bool { return l.call.Words != "" || l.agent.Words != "" }

// End ends the loop's turn. A sub-agent's answer is what it said after its last tool call, and without one it is unfinished.
func (l *Loop[T]) End(at time.Time, failed bool) {
	l.EndResponse()
	if agent := l.agent; agent.ID != "" {
		agent.End, agent.Failed, agent.Unfinished = at, failed, agent.Words == "" && !failed
		l.agent = provider.Step{}
		l.session.tell(agent)
	}
}

// Prompt visits what the user said, less the instructions that a provider adds for a replySchema.
func (l *Loop[T]) Prompt(words string, at time.Time) {
	if words != "" {
		l.Tell(provider.Step{Kind: provider.PromptStep, Words: replyschema.WithoutInstructions(words), Start: at, End: at})
	}
}

// Say adds to the words of the present response.
func (l *Loop[T]) Say(words string, at time.Time) {
	l.call.Words, l.call.End = steps.JoinWords(l.call.Words, words), at
}

// EndResponse visits the present response, if it has words.
func (l *Loop[T]) EndResponse() {
	if call := l.call; call.Words != "" {
		call.Kind, call.Parent, call.Start = provider.CallStep, l.agent.ID, l.inputAt
		l.call, l.agent.Words, l.inputAt = provider.Step{}, call.Words, call.End
		l.session.tell(call)
	}
}

// Tell visits a step that is whole.
func (l *Loop[T]) Tell(step provider.Step) {
	l.EndResponse()
	step.Parent, l.inputAt = l.agent.ID, step.End
	l.session.tell(step)
}

// Open holds a tool call until Close.
func (l *Loop[T]) Open(callID string, call provider.ToolCall, at time.Time) *Tool[T] {
	l.EndResponse()
	s := l.session
	if len(s.open) == MaxOpen {
		s.abandon(s.open[0])
	}
	tool := &Tool[T]{Step: provider.Step{Kind: provider.ToolStep, Parent: l.agent.ID, Tool: call, Start: at}, loop: l, callID: callID}
	s.open, l.agent.Words = append(s.open, tool), ""
	return tool
}

// Find returns the latest open call with that id, as a gateway may repeat one, or nil.
func (l *Loop[T]) Find(callID string) *Tool[T] {
	for _, tool := range slices.Backward(l.session.open) {
		if tool.loop == l && tool.callID == callID {
			return tool
		}
	}
	return nil
}

// Close visits a tool call, unless it has been given up already.
func (l *Loop[T]) Close(tool *Tool[T], at time.Time) {
	s := l.session
	if i := slices.Index(s.open, tool); i >= 0 {
		l.EndResponse()
		s.open = slices.Delete(s.open, i, i+1)
		tool.End, tool.Failed = at, tool.Failed && !tool.Unfinished
		if at.After(l.inputAt) {
			l.inputAt = at
		}
		s.tell(tool.Step)
	}
}
