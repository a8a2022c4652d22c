package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/test/harness"
)

const (
	promptPrefix = "Do the task of "
	pollInterval = time.Millisecond
)

var otherCLI = map[string]string{"claude-cli": "codex-cli", "codex-cli": "claude-cli"}

// run is a plan being carried out.
type run struct {
	plan
	*launcher
	campaign    *campaign
	releaseDisk func()
	signalled   bool
	// noRoom says that the disk was full before the run was surely on it.
	noRoom bool
}

func (c *campaign) startRun(p plan) *run {
	r := &run{plan: p, campaign: c, releaseDisk: func() {}, noRoom: p.outage.diskFull}
	env := []string{"FAKE_LOG=" + r.fakeLog(), fmt.Sprint("FAKE_TURNS=", p.turns), "FAKE_PAUSE=10ms"}
	if p.atCLI && p.signal != 0 {
		env = append(env, "FAKE_GATE="+r.gate()) // else the fake would be gone before it is found
	}
	// Nobody can end the leftovers of a killed run that no disk has a record of.
	if p.grandchild && !p.outage.diskFull {
		c.steadyDisk.RLock()
		r.releaseDisk = c.steadyDisk.RUnlock
		env = append(env, "FAKE_GRANDCHILD=1")
	}
	r.launcher = c.start(p.id, env, "run", "--config", r.config(), "--run-id", p.id, "--output", "json", promptPrefix+p.id+".")
	return r
}

func (r *run) fakeLog() string { return r.campaign.world.Path("runs/" + r.id + ".log") }

func (r *run) gate() string { return r.fakeLog() + ".gate" }

func (r *run) config() string {
	llm := hop(r.provider, r.real)
	if r.fallsBack {
		second := otherCLI[r.provider]
		first := hop(r.provider, r.real)
		first["env"] = harness.Map{"FAKE_END": "crash"}
		llm["fallbackProviders"], llm["providers"] = []string{second}, harness.Map{r.provider: first, second: hop(second, r.real)}
	}
	text, _ := json.Marshal(harness.Map{"llm": llm})
	return r.campaign.world.Write("runs/"+r.id+".json", string(text))
}

func hop(provider string, isReal bool) harness.Map {
	settings := harness.Map{"provider": provider, "model": "claude-opus-5-5"}
	if provider == "codex-cli" {
		settings["model"], settings["dangerouslyBypassApprovalsAndSandbox"] = "gpt-6.1-sol", true
	}
	if !isReal {
		cli, _, _ := strings.Cut(provider, "-")
		settings["command"] = "fake-" + cli
	}
	return settings
}

// see sends the plan's signal, if its time comes, and waits for the run to end.
func (r *run) see() {
	defer r.releaseDisk()
	if r.signal != 0 && r.await(r.after) {
		time.Sleep(r.delay)
		r.signalled = r.strike()
	}
	_ = os.WriteFile(r.gate(), nil, 0o600) // without it the run hangs, which the audit reports
	r.wait()
}

func (r *run) await(point milestone) bool {
	for deadline := time.Now().Add(harness.Patience); !r.reached(point); time.Sleep(pollInterval) {
		if r.ended() || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (r *run) reached(point milestone) bool {
	switch {
	case point == launch:
		return true
	case point == firstCall:
		return r.calls() > 0
	case r.real:
		return r.calls() > 1
	}
	return r.logged(string(result)) > 0
}

func (r *run) strike() bool {
	if !r.atCLI {
		return r.send(r.signal) == nil
	}
	targets := descendants(r.pid)
	if len(targets) == 0 || r.ended() {
		return false
	}
	targets[r.pick%len(targets)].Signal(r.signal)
	return true
}

func descendants(pid int) []proc.Process {
	var all []proc.Process
	for _, child := range harness.ChildrenOf(pid) {
		if process, runs := proc.Find(child); runs {
			all = append(append(all, process), descendants(child)...)
		}
	}
	return all
}

// calls is how many model calls the run has made, by a count that is not the launcher's.
func (r *run) calls() int {
	if !r.real {
		return r.logged("call")
	}
	r.campaign.mu.Lock()
	defer r.campaign.mu.Unlock()
	return r.campaign.realCalls[r.id]
}

func (r *run) inputServed() (tokens int64) {
	if !r.real {
		return int64(r.calls()) * harness.FakeCallInput
	}
	for _, request := range r.campaign.world.API.Requests() {
		if runOf(request) == r.id {
			tokens += request.Served.Input
		}
	}
	return tokens
}

func (r *run) logged(what string) int {
	log, _ := os.ReadFile(r.fakeLog())
	return strings.Count(string(log), what+" ")
}

// started says whether the run owes an event: one whose launcher was killed
// before any CLI began may leave none.
func (r *run) started() bool { return !r.killed || r.cliBegan() }

func (r *run) cliBegan() bool { return r.calls() > 0 || r.logged("start") > 0 }
