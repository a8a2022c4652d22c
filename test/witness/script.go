package main

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// remark comes before a tool call, and so is never a run's text.
const remark = "A remark before a tool call."

// scripts holds each role's steps. The last one, which calls no tool, answers all further requests.
type scripts map[standin.Role][]standin.Step

// length is about how many requests the scripts make.
func (s scripts) length() (steps int) {
	for _, script := range s {
		steps += len(script)
	}
	return steps
}

// author writes one run's scripts.
type author struct {
	subject
	random     *rand.Rand
	scripts    scripts
	background bool // some sub-agent runs in the background
}

func newAuthor(random *rand.Rand, s subject) *author {
	return &author{subject: s, random: random, scripts: scripts{}}
}

func (a *author) write(reply string) {
	for range oneOf(a.random, 0, 1, 1, 1, 2, 2) {
		a.work(standin.Main)
	}
	a.add(standin.Main, standin.Reply(reply))
}

// work adds one piece of work to a loop. A run has at most one of each kind but the shell.
func (a *author) work(role standin.Role) {
	step := standin.Step{Text: oneOf(a.random, "", remark, remark), Thinking: oneOf(a.random, "", "", "A thought.")}
	shell := oneOf(a.random, "true", "sleep 0.3")
	switch kind := oneOf(a.random, standin.Main, standin.Sub, standin.Side, standin.Compaction); {
	case kind == standin.Sub && role == standin.Main && a.scripts[kind] == nil:
		step.Subagent = &standin.Subagent{Prompt: "Do a part.", Model: oneOf(a.random, "", a.models().small), Background: a.random.IntN(4) == 0}
		a.background = step.Subagent.Background
		for range a.random.IntN(2) {
			a.work(standin.Sub)
		}
		a.add(kind, standin.Reply("A sub-agent's report."))
	case kind == standin.Side && a.cli != harness.Codex && a.scripts[kind] == nil: // Codex makes no side calls
		step.Tool = &standin.ToolCall{Name: "WebSearch", Input: `{"query":"a dummy query"}`}
		a.add(kind, standin.Reply("What the search found."))
	case kind == standin.Compaction && a.scripts[kind] == nil:
		if a.scripts[role] == nil && a.cli != harness.Codex {
			a.add(role, standin.Shell("true")) // Claude Code does not compact a single turn
		}
		step.Shell, step.FillContext = shell, true
		a.add(kind, standin.Reply("<summary>The work so far.</summary>"))
	default:
		step.Shell = shell
	}
	a.add(role, step)
}

// add appends a step, and lets it take time.
func (a *author) add(role standin.Role, step standin.Step) {
	step.Delay = oneOf(a.random, 0, upTo(a.random, 200*time.Millisecond))
	step.MidDelay = oneOf(a.random, 0, upTo(a.random, 400*time.Millisecond))
	step.Late = a.random.IntN(3) == 0
	a.scripts[role] = append(a.scripts[role], step)
}

// spoil gives one response a flaw. It goes ahead of a sound copy if the CLI may ask again.
func (a *author) spoil(rerouteUnseen bool) {
	role := oneOf(a.random, slices.Sorted(maps.Keys(a.scripts))...)
	script := a.scripts[role]
	i := a.random.IntN(len(script))
	step := script[i]
	flaws := []func(){
		func() { step.Fault = standin.BreakOff },
		func() { step.Fault = standin.Cut },
		func() { step.NoUsage = true },
	}
	if rerouteUnseen || role == standin.Main || role == standin.Sub {
		flaws = append(flaws, func() { step.Model = a.models().other })
	}
	oneOf(a.random, flaws...)()
	if step.Fault != "" || i == len(script)-1 {
		a.scripts[role] = slices.Insert(script, i, step)
	} else {
		script[i] = step
	}
}

// flawOf names what is wrong with a response, if anything is.
func flawOf(step standin.Step) string {
	flaws := []string{string(step.Fault)}
	if step.NoUsage {
		flaws = append(flaws, "no-usage")
	}
	if step.Model != "" {
		flaws = append(flaws, "other-model")
	}
	return strings.TrimSpace(strings.Join(flaws, " "))
}
