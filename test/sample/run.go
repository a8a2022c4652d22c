package sample

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// RunID is the id of the run that WriteRun makes up.
const RunID = "shop-42"

// story makes up the steps of one run, and writes its record as a launcher would.
type story struct {
	*rand.Rand
	table  *pricing.Table
	output string // of each tool that fails
	lines  []any
	clock  time.Time
	left   int // steps
	steps  int
	calls  []usage.Call // of the attempt
	hops   []usage.Attempt
}

// speaker is a main loop or a sub-agent.
type speaker struct {
	parent, model, effort string
	context               int64
}

// WriteRun makes up a run of that many steps, and puts its event and record in
// a state directory. With 20 or more it has sub-agents and falls back.
func WriteRun(dir string, steps int, failingOutput string) error {
	table, err := pricing.Load("")
	if err != nil {
		return err
	}
	start := time.Date(2026, 12, 18, 9, 30, 0, 0, time.UTC)
	s := &story{Rand: rand.New(rand.NewPCG(4, 2)), table: table, output: failingOutput, clock: start}
	s.add("begun", map[string]any{"format": record.Format, "runId": RunID, "workdir": "/workspace/shop", "start": start})
	if steps >= 20 {
		s.attempt(usage.Attempt{Name: "claude-cli", Model: "claude-opus-5-5", Outcome: usage.Failed, Reason: "quota"}, steps*7/10, "You've hit your session limit")
		steps -= steps * 7 / 10
	}
	s.attempt(usage.Attempt{Name: "codex-cli", Model: "gpt-6.1-sol", Outcome: usage.Completed}, steps, "")
	event := usage.Event{
		Type: usage.EventType, SchemaVersion: usage.SchemaVersion, EventID: "019b30cc-5d40-7c11-8e52-3f6a1d0b9e47", RunID: RunID, Timestamp: s.clock,
		AgentID: "dev", Repo: "acme/shop", IssueNumber: 42, Hop: "codex-cli", Model: "gpt-6.1-sol", Outcome: usage.Completed,
		DurationMs: s.clock.Sub(start).Milliseconds(), Hops: s.hops,
	}
	event.Sum()
	s.add("ended", record.Ending{Event: event, Text: "The cart now rounds once, after the discount.\nAll 214 tests pass."})
	return s.save(state.Dir{Path: dir}, &event)
}

func (s *story) add(name string, value any) { s.lines = append(s.lines, map[string]any{name: value}) }

func (s *story) save(dir state.Dir, event *usage.Event) error {
	var text []byte
	for _, value := range s.lines {
		line, err := state.EncodeLine(value)
		if err != nil {
			return err
		}
		text = append(text, line...)
	}
	if err := os.MkdirAll(dir.Records(), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir.Records(), event.EventID+".jsonl"), text, 0o600); err != nil {
		return err
	}
	return dir.Ledger().Append(event)
}

func (s *story) attempt(hop usage.Attempt, steps int, message string) {
	start := s.clock
	hop.Provider, hop.Effort, hop.Billing, s.left, s.calls = hop.Name, "high", usage.Subscription, steps, nil
	s.add("launched", record.Attempt{Start: start})
	if len(s.hops) > 0 {
		s.add("brief", map[string]any{"text": "Earlier work changed src/cart/total.ts, and ran: npm test -- cart", "tokens": 16})
	}
	s.add("transcript", "/home/agent/sessions/"+hop.Name+".jsonl")
	s.clock = s.clock.Add(time.Second)
	main := &speaker{model: hop.Model, effort: hop.Effort}
	for turn := 1; s.left > 0; turn++ {
		s.call(main)
		switch {
		case s.left > 8 && hop.Reason != "" && turn%100 == 4, s.left > 8 && hop.Reason != "" && turn%100 == 9:
			s.delegate()
		case s.left > 0:
			s.tool(main, turn)
		}
	}
	hop.DurationMs, hop.Usage = s.clock.Sub(start).Milliseconds(), usage.Price(s.table, start, hop.Billing, s.calls)
	s.add("settled", record.Attempt{End: s.clock, Error: message})
	s.hops = append(s.hops, hop)
}

// begin takes a step that lasts about that many seconds.
func (s *story) begin(by *speaker, kind provider.StepKind, seconds float64) *record.Step {
	s.steps, s.left = s.steps+1, s.left-1
	step := &record.Step{ID: strconv.Itoa(len(s.hops)+1) + "." + strconv.Itoa(s.steps), Parent: by.parent, Kind: kind, Start: s.clock, OK: new(true)}
	step.End = s.clock.Add(time.Duration(seconds * (0.5 + s.Float64()) * float64(time.Second)))
	s.clock = step.End.Add(300 * time.Millisecond)
	s.add("step", step)
	return step
}

func (s *story) call(by *speaker) {
	kind, tokens := provider.CallStep, pricing.Tokens{Input: 4, Output: 100 + s.Int64N(900), CacheRead: by.context, CacheWriteShort: 500 + s.Int64N(6000)}
	if by.context == 0 || s.IntN(30) == 0 {
		tokens.CacheRead, tokens.CacheWriteShort = 0, tokens.CacheWriteShort+max(by.context, 14_000)
	}
	if by.context = tokens.Total(); by.context > 170_000 {
		kind, by.context = provider.CompactionStep, 0
	}
	step, call := s.begin(by, kind, 7), usage.Call{Model: by.model, Tokens: tokens}
	step.Model, step.Effort = by.model, by.effort
	step.Spend = new(record.SpendOf(usage.Price(s.table, s.clock, usage.Subscription, []usage.Call{call})[0]))
	step.Words = []string{"", "The total is rounded twice.", "", "Now the tests.", "That case needs the discount first."}[s.IntN(5)]
	s.calls = append(s.calls, call)
}

func (s *story) tool(by *speaker, turn int) {
	if turn%5 != 2 {
		step := s.begin(by, provider.ToolStep, 1)
		step.Tool, step.Input, step.Output = []string{"Read", "Edit"}[turn%2], fmt.Sprintf("src/cart/%s.ts", []string{"total", "discount", "tax"}[turn%3]), "ok"
		return
	}
	step := s.begin(by, provider.ToolStep, 16)
	step.Tool, step.Input, step.Output = "Bash", "npm test -- cart", "214 passed"
	if turn%50 == 2 {
		step.OK, step.Output = new(false), s.output
	}
}

func (s *story) delegate() {
	step := s.begin(&speaker{}, provider.AgentStep, 0)
	step.Tool, step.Input = "Explore", []string{"Find each caller of total()", "Review the tax rules"}[s.steps%2]
	agent := &speaker{parent: step.ID, model: "claude-sonnet-5-5", effort: "medium"}
	for turn := 3; turn < 6; turn++ {
		s.call(agent)
		s.tool(agent, turn)
	}
	s.call(agent)
	step.End = s.clock
}
