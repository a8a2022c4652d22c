package main

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"
)

// episodePlan is all that the seed decides about one episode.
type episodePlan struct {
	number int
	kind   string
	tasks  []taskPlan

	viaServer bool
	// twoServers shares the state directory, and the callers, with a second server.
	twoServers bool

	signal syscall.Signal // for the launcher or the first server; zero leaves it alone
	after  milestone
	delay  time.Duration

	fillsDisk bool
	// staysFull keeps the disk full until the tasks have been run again.
	staysFull bool
	// flushWhileFull has a flush try to close the first runs on the full disk.
	flushWhileFull bool
}

// taskPlan is a task's first run, and its second if the first does not complete.
type taskPlan struct {
	provider, nextProvider string
	crashes                bool // the first CLI fails after its tool
	// grandchild leaves a process that only SIGKILL ends, which makes recovery take seconds.
	grandchild bool
	callers    int // who post the first run's id at once
	cancel     cancelTime
	delay      time.Duration // before the DELETE
}

// cancelTime is when a client sends DELETE for a task's first run.
type cancelTime int

const (
	never cancelTime = iota
	beforeSignal
	afterRestart
)

// The milestones of an episode, besides launch.
const (
	toolStarted milestone = "tool's start"
	toolEnded   milestone = "tool's end"
)

// episodeKind lays what makes a kind of episode over a random plan.
type episodeKind struct {
	name  string
	apply func(*episodePlan, *rand.Rand)
}

var serverKinds = []episodeKind{
	{"repeated ids", func(p *episodePlan, _ *rand.Rand) { p.signal = 0 }},
	{"kill", func(p *episodePlan, _ *rand.Rand) { p.signal = syscall.SIGKILL }},
	{"drain", func(p *episodePlan, _ *rand.Rand) { p.signal = syscall.SIGTERM }},
	{"DELETE during recovery", func(p *episodePlan, _ *rand.Rand) {
		p.signal, p.after, p.twoServers = syscall.SIGKILL, toolStarted, false
		p.tasks[0].grandchild, p.tasks[0].cancel = true, afterRestart
	}},
}

var diskKinds = []episodeKind{
	{"full disk under a server", fillDisk},
	{"full disk under a run", func(p *episodePlan, random *rand.Rand) {
		fillDisk(p, random)
		p.viaServer, p.twoServers, p.tasks = false, false, p.tasks[:1]
		p.tasks[0].crashes, p.tasks[0].cancel = true, never
	}},
}

func fillDisk(p *episodePlan, random *rand.Rand) {
	p.fillsDisk, p.staysFull, p.flushWhileFull = true, random.IntN(2) == 0, random.IntN(3) == 0
	p.after = oneOf(random, toolStarted, toolEnded)
}

// planEpisode takes the kinds in turn, so that a few episodes meet them all.
// Each episode has its own random stream, and so can be played alone.
func planEpisode(seed uint64, number int, kinds []episodeKind) episodePlan {
	random := rand.New(rand.NewPCG(seed, uint64(number)))
	kind := kinds[(number-1)%len(kinds)]
	p := episodePlan{
		number: number, kind: kind.name, viaServer: true, twoServers: random.IntN(3) == 0,
		signal: oneOf(random, 0, syscall.SIGTERM, syscall.SIGKILL),
		after:  oneOf(random, launch, toolStarted, toolStarted, toolEnded), delay: upTo(random, 30*time.Millisecond),
	}
	for range 1 + random.IntN(3) {
		p.tasks = append(p.tasks, taskPlan{
			provider: oneOf(random, "claude-cli", "codex-cli"), nextProvider: oneOf(random, "claude-cli", "codex-cli"),
			crashes: random.IntN(2) == 0, grandchild: random.IntN(12) == 0, callers: 1 + random.IntN(3),
			cancel: oneOf(random, never, never, beforeSignal, afterRestart), delay: upTo(random, 100*time.Millisecond),
		})
	}
	kind.apply(&p, random)
	return p
}

func (p episodePlan) String() string {
	fault := "no signal"
	if p.signal != 0 {
		fault = fmt.Sprintf("%s %s after the %s", p.signal, p.delay.Round(time.Microsecond), p.after)
	}
	if p.staysFull {
		fault += ", disk stays full"
	}
	return fmt.Sprintf("episode %d (%s; %s)", p.number, p.kind, fault)
}
