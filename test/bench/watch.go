package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const (
	// settleTime lets the work of starting a tool end before its sleep is measured.
	settleTime = time.Second
	sleepTime  = 15 * time.Second
	manyTurns  = 300
)

// watched is a provider whose run has a turn limit and a budget to enforce.
type watched struct {
	provider string
	vendor   standin.Vendor
	isCLI    bool
}

func watchedProviders() []watched {
	return []watched{
		{"claude-cli", standin.Anthropic, true},
		{"claude-tmux", standin.Anthropic, true},
		{"codex-cli", standin.OpenAI, true},
		{"openai-api", standin.OpenAI, false},
		{"anthropic", standin.Anthropic, false},
	}
}

func sleepingTool(t harness.T, rounds int) (rows []row) {
	for _, p := range watchedProviders() {
		var shares series
		for range rounds {
			shares = append(shares, p.shareWhileAsleep(t, sleepTime))
		}
		r := alone("CPU while a tool sleeps, "+p.provider, "% of a core", shares)
		r.verdict = verdict("at most 0.3", shares.median() <= 0.3)
		rows = append(rows, r)
	}
	return rows
}

func longRuns(t harness.T, rounds int) (rows []row) {
	for _, p := range watchedProviders() {
		if !p.isCLI {
			continue
		}
		var ours, theirs series
		for range rounds {
			launcher, cli := p.cpuOverTurns(t, manyTurns)
			ours, theirs = append(ours, milliseconds(launcher)), append(theirs, milliseconds(cli))
		}
		rows = append(rows, compare(fmt.Sprintf("CPU time of %d turns, %s", manyTurns, p.provider), "ms", ours, "the CLI", theirs, atMostPercent(3)))
	}
	return rows
}

// shareWhileAsleep returns the launcher's percentage of a core.
func (p watched) shareWhileAsleep(t harness.T, window time.Duration) float64 {
	w := p.world(t)
	w.Shell("mkfifo " + w.Path("wake"))
	run := p.start(w, standin.Shell("touch asleep; read line <"+w.Path("wake")), standin.Reply(reply))
	run.await("the tool to start", func() bool { return w.Exists("work/asleep") })

	time.Sleep(settleTime)
	share := cpuShare(t, run.pid, window)
	if requests := len(w.MainRequests()); requests != 1 {
		t.Fatalf("%s made %d requests, so it did not wait for its tool", p.provider, requests)
	}
	w.Shell("echo >" + w.Path("wake"))
	run.finish(2)
	return share
}

// cpuOverTurns returns the launcher's CPU time from its start to its end, and
// the CLI's up to its last request, while it can still be found.
func (p watched) cpuOverTurns(t harness.T, turns int) (launcher, cli time.Duration) {
	w, hold := p.world(t), make(chan struct{})
	tool := standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: scripted.input, Output: scripted.output}}
	run := p.start(w, append(slices.Repeat([]standin.Step{tool}, turns-1), standin.Step{Text: reply, Hold: hold})...)
	run.await("the last request", func() bool { return len(w.MainRequests()) == turns })

	// Beside the CLI there are only shells and tmux, which do far less.
	for pid := range w.Strays() {
		if used, err := cpuTime(pid); err == nil && pid != run.pid {
			cli = max(cli, used)
		}
	}
	close(hold)
	return run.finish(turns), cli
}

func (p watched) world(t harness.T) *harness.World {
	w := harness.New(t)
	w.Link("codex", harness.Codex.Path(t)) // without the harness's shell script
	models := map[standin.Vendor]string{standin.Anthropic: opus, standin.OpenAI: sol}
	character := harness.Map{"llm": harness.Map{
		"provider": p.provider, "model": models[p.vendor], "maxTurns": 2 * manyTurns, "maxBudgetUsd": 100, "dangerouslyBypassApprovalsAndSandbox": true,
	}}
	if !p.isCLI {
		w.UseAPIKeys()
		character["mcpServers"] = harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}}
	}
	w.Character(character)
	return w
}

// watchedRun is a launcher that is not reaped when it ends, as its own CPU time
// can only be told from its children's until then.
type watchedRun struct {
	t              harness.T
	pid            int
	reap           func() error
	stdout, stderr strings.Builder
}

func (p watched) start(w *harness.World, script ...standin.Step) *watchedRun {
	w.API.Script(p.vendor, script...)
	run, cmd := &watchedRun{t: w.T}, w.Command("launcher", "run", "--output", "json", prompt)
	cmd.Stdout, cmd.Stderr = &run.stdout, &run.stderr
	must(w.T, cmd.Start())
	run.pid, run.reap = cmd.Process.Pid, cmd.Wait
	return run
}

func (r *watchedRun) hasEnded() bool {
	process, err := procfs.NewProc(r.pid)
	must(r.t, err)
	stat, err := process.Stat()
	must(r.t, err)
	return stat.State == "Z"
}

func (r *watchedRun) await(what string, done func() bool) {
	harness.Eventually(r.t, what, func() bool {
		if r.hasEnded() {
			err := r.reap()
			r.t.Fatalf("the launcher ended (%v) while waiting for %s:\n%s%s", err, what, &r.stdout, &r.stderr)
		}
		return done()
	})
}

// finish waits for the run, which must have done its work, and returns the launcher's CPU time.
func (r *watchedRun) finish(turns int) time.Duration {
	harness.Eventually(r.t, "the launcher to end", r.hasEnded)
	used, err := cpuTime(r.pid)
	must(r.t, err)
	err = r.reap()
	var result harness.Result
	if err == nil {
		err = json.Unmarshal([]byte(r.stdout.String()), &result)
	}
	if err != nil || result.Text != reply || result.Event.Turns != turns || !result.Event.Exact {
		r.t.Fatalf("want an exact run of %d turns that replies %q (%v):\n%s%s", turns, reply, err, &r.stdout, &r.stderr)
	}
	return used
}
