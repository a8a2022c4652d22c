package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// subject is a provider on one version of its CLI.
type subject struct {
	provider string
	cli      harness.CLI
}

// subjects has two for each plain name, so that the providers get equal shares.
var subjects = map[string][]subject{
	"claude-cli":        {{"claude-cli", harness.Claude}, {"claude-cli", harness.ClaudeFleet}},
	"claude-cli@new":    {{"claude-cli", harness.Claude}},
	"claude-cli@fleet":  {{"claude-cli", harness.ClaudeFleet}},
	"claude-tmux":       {{"claude-tmux", harness.Claude}, {"claude-tmux", harness.ClaudeFleet}},
	"claude-tmux@new":   {{"claude-tmux", harness.Claude}},
	"claude-tmux@fleet": {{"claude-tmux", harness.ClaudeFleet}},
	"codex-cli":         {{"codex-cli", harness.Codex}, {"codex-cli", harness.Codex}},
}

// models are the hop's, the one that may answer in its place, and a sub-agent's.
type models struct{ asked, other, small string }

func (s subject) models() models {
	if s.cli == harness.Codex {
		return models{"gpt-6.1-sol", "gpt-6-sol", "gpt-6-luna"}
	}
	return models{"claude-opus-5-5", "claude-sonnet-5", "haiku"}
}

// session is runs in one world, each of which resumes the one before, however that ended.
type session struct {
	subject
	// aliased has another model answer every request for the hop's, as behind a gateway.
	aliased bool
	// websocket has the API take that transport of Codex's, and not only HTTP.
	websocket bool
	plans     []plan
}

// plan is all that the seed decides about one run.
type plan struct {
	number    int
	scripts   scripts
	maxTurns  int
	budgetUSD float64
	// abandons says that the CLI may exit with a sub-agent still at work.
	abandons bool
	stop     stop
}

// stop is how a run is cut short. The zero value leaves it alone.
type stop struct {
	timeout time.Duration

	signal syscall.Signal
	atCLI  bool
	pick   int // which of the CLI's processes is signalled
	// The delay counts from the arrival of this request, or from its end. Zero is the launch.
	request int
	fromEnd bool
	delay   time.Duration
}

// makeSessions gives each session a generator of its own, so that a longer campaign begins as a shorter one does.
func makeSessions(o options) []session {
	var sessions []session
	last := max(o.runs, o.only)
	for number := 1; number <= last; {
		random := rand.New(rand.NewPCG(o.seed, uint64(len(sessions))))
		s := session{subject: o.subjects[len(sessions)%len(o.subjects)], aliased: random.IntN(10) == 0}
		s.websocket = s.cli == harness.Codex && len(sessions)%2 == 0 // its two subjects are neighbours
		for left := oneOf(random, 1, 1, 2, 3); left > 0 && number <= last; left-- {
			s.plans = append(s.plans, makePlan(random, o, s.subject, number))
			if number == o.only {
				return []session{s}
			}
			number++
		}
		sessions = append(sessions, s)
	}
	return sessions
}

func makePlan(random *rand.Rand, o options, s subject, number int) plan {
	author := newAuthor(random, s)
	author.write(replyOf(number))
	p := plan{
		number: number, abandons: author.background && s.cli == harness.Codex,
		maxTurns:  oneOf(random, 0, 0, 0, 50, 50, 1+random.IntN(3)),
		budgetUSD: oneOf(random, 0, 0, 0, 0, 1000, 1000, 0.002+0.01*random.Float64()),
	}
	const none, flaws, stops, both = 0, 1, 2, 3
	trouble := oneOf(random, none, none, none, flaws, flaws, stops, stops, stops, both)
	if trouble&flaws != 0 {
		for range oneOf(random, 1, 1, 2) {
			author.spoil(o.rerouteUnseen)
		}
	}
	p.scripts = author.scripts
	if trouble&stops != 0 {
		p.stop = makeStop(random, o, p.scripts.length())
	}
	return p
}

func makeStop(random *rand.Rand, o options, requests int) stop {
	// About as long as a CLI takes to start, when all the others want the processor too.
	startUp := time.Duration(2+o.parallel) * 250 * time.Millisecond
	if random.IntN(7) == 0 {
		return stop{timeout: startUp/2 + upTo(random, startUp*3/2)}
	}
	s := stop{
		signal: oneOf(random, syscall.SIGTERM, syscall.SIGINT, syscall.SIGKILL),
		atCLI:  random.IntN(3) == 0, pick: random.IntN(1 << 16),
		request: 1 + random.IntN(requests), fromEnd: random.IntN(2) == 0,
		// The short window is for the moments between a response, its record and the next request.
		delay: upTo(random, oneOf(random, 60*time.Millisecond, 400*time.Millisecond)),
	}
	if random.IntN(10) == 0 {
		s.request, s.delay = 0, upTo(random, startUp)
	}
	return s
}

func replyOf(number int) string { return fmt.Sprintf("Reply of run %d.", number) }

func oneOf[V any](random *rand.Rand, values ...V) V { return values[random.IntN(len(values))] }

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

func (p plan) settings(s subject) harness.Map {
	llm := harness.Map{"provider": s.provider, "model": s.models().asked, "timeoutMs": hangAfter.Milliseconds()}
	if s.cli == harness.Codex {
		llm["dangerouslyBypassApprovalsAndSandbox"] = true
	}
	if p.maxTurns > 0 {
		llm["maxTurns"] = p.maxTurns
	}
	if p.budgetUSD > 0 {
		llm["maxBudgetUsd"] = p.budgetUSD
	}
	if p.stop.timeout > 0 {
		llm["timeoutMs"] = p.stop.timeout.Milliseconds()
	}
	return llm
}

// kind names a stop for the report.
func (s stop) kind() string {
	switch {
	case s.timeout > 0:
		return "timeout"
	case s.atCLI:
		return signalNames[s.signal] + " to the CLI"
	}
	return signalNames[s.signal] + " to the launcher"
}

var signalNames = map[syscall.Signal]string{syscall.SIGTERM: "SIGTERM", syscall.SIGINT: "SIGINT", syscall.SIGKILL: "SIGKILL"}

func (s stop) String() string {
	moment := "the launch"
	switch {
	case s.timeout > 0:
		return "timeout after " + s.timeout.Round(time.Millisecond).String()
	case s.request > 0 && s.fromEnd:
		moment = fmt.Sprintf("request %d ended", s.request)
	case s.request > 0:
		moment = fmt.Sprintf("request %d arrived", s.request)
	}
	return fmt.Sprintf("%s %s after %s", s.kind(), s.delay.Round(time.Millisecond), moment)
}

// describe says in a few words what a step does, and what is wrong with it.
func describe(step standin.Step) string {
	action := "text"
	switch {
	case step.FillContext:
		action = "fill"
	case step.Shell != "":
		action = "shell"
	case step.Tool != nil:
		action = step.Tool.Name
	case step.Subagent != nil && step.Subagent.Background:
		action = "background-agent"
	case step.Subagent != nil:
		action = "agent"
	}
	if step.Late && step.Fault != "" {
		action += " late"
	}
	return strings.TrimSpace(action + " " + flawOf(step))
}
