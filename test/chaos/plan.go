package main

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"
)

// plan is all that the seed decides about one run.
type plan struct {
	id       string
	provider string
	real     bool
	turns    int
	// fallsBack makes the fake's first hop crash after its tools.
	fallsBack bool
	// grandchild makes the fake leave a process that only SIGKILL ends.
	grandchild bool

	signal syscall.Signal // zero leaves the run alone
	atCLI  bool
	after  milestone
	delay  time.Duration
	pick   int // which of a real CLI's processes is signalled

	outage outage // begins as this run is handed out
	// flush starts a flush beside the run, and kills it after flushLife if that is not zero.
	flush     bool
	flushLife time.Duration
}

// milestone is the point of a run from which a signal's delay is counted.
type milestone string

const (
	launch    milestone = "launch"
	firstCall milestone = "call"
	result    milestone = "result"
)

type outage struct {
	conductor mood
	diskFull  bool
}

func makePlans(o options) []plan {
	random := rand.New(rand.NewPCG(o.seed, 0))
	outages := makeOutages(random, o)
	plans := make([]plan, o.runs)
	for rank, i := range random.Perm(o.runs) {
		p := plan{id: fmt.Sprintf("run-%05d", i), outage: outages[i], turns: 1 + random.IntN(3), pick: random.IntN(1 << 16)}
		if p.real = rank < o.real; p.real {
			p.provider = []string{"claude-cli", "claude-tmux", "codex-cli"}[rank%3]
		} else {
			p.provider = oneOf(random, "claude-cli", "codex-cli")
			p.fallsBack, p.grandchild = random.IntN(6) == 0, random.IntN(30) == 0
		}
		p.aim(random)
		// Only recovery can end what these leave, so they leave more.
		if !p.real && !p.atCLI && p.signal == syscall.SIGKILL && p.after == firstCall {
			p.turns, p.grandchild = 3, random.IntN(4) == 0
		}
		p.flush = random.IntN(6) == 0
		p.flushLife = oneOf(random, 0, upTo(random, 40*time.Millisecond))
		plans[i] = p
	}
	return plans
}

func (p *plan) aim(random *rand.Rand) {
	p.signal = oneOf(random, 0, 0, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL)
	p.atCLI = random.IntN(3) == 0
	p.after = oneOf(random, launch, firstCall, firstCall, result)
	if p.atCLI {
		p.after, p.turns = firstCall, max(p.turns, 2)
	}
	// Just after the result is when the ledger and the outbox are written.
	window := time.Duration(map[milestone]int{launch: 30, firstCall: 20, result: 6}[p.after]) * time.Millisecond
	if p.real {
		window *= 25
	}
	p.delay = upTo(random, window)
}

// makeOutages deals spells from shuffled decks, so that a short campaign meets
// every kind.
func makeOutages(random *rand.Rand, o options) []outage {
	deck := []outage{
		{}, {}, {}, {}, {}, {}, {}, {}, {conductor: down}, {conductor: failing}, {conductor: slow}, {conductor: dropping},
		{diskFull: o.fullDisk}, {diskFull: o.fullDisk, conductor: down},
	}
	longest := min(max(o.runs/len(deck), 1), 16)
	var outages []outage
	for len(outages) < o.runs {
		for _, i := range random.Perm(len(deck)) {
			for range longest - random.IntN(longest/2+1) {
				outages = append(outages, deck[i])
			}
		}
	}
	return outages
}

func oneOf[V any](random *rand.Rand, values ...V) V { return values[random.IntN(len(values))] }

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

func (p plan) String() string {
	kind, target := "fake", "launcher"
	if p.real {
		kind = "real"
	}
	if p.atCLI {
		target = "CLI"
	}
	if p.signal == 0 {
		return fmt.Sprintf("%s (%s %s, no signal)", p.id, kind, p.provider)
	}
	return fmt.Sprintf("%s (%s %s, %s %s %s after the %s)", p.id, kind, p.provider, target, p.signal, p.delay.Round(time.Microsecond), p.after)
}
