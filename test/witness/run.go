package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

const (
	// hangAfter is the timeout of a run that is not meant to meet one.
	hangAfter = time.Minute
	// maxRequests is far more than any script needs. Past it, a run's requests are refused.
	maxRequests = 40
)

// run is a plan being carried out, and then all that came of it.
type run struct {
	plan
	session  session
	world    *harness.World
	previous *run // in the same world
	earlier  int  // how many requests the runs before it made

	mu    sync.Mutex
	steps []standin.Step // one for each request
	asked map[standin.Role]int

	process   *harness.Process
	signalled bool
	requests  []standin.Request
	events    []usage.Event  // its own in the ledger, of which there should be one
	result    harness.Result // empty if the launcher printed none
	// stepFaults says how its record differs from its event and its requests.
	stepFaults []string
}

func (r *run) id() string { return fmt.Sprintf("run-%d", r.number) }

// resumes returns the id of the session that the run goes on with, if any.
func (r *run) resumes() string {
	if r.previous == nil || len(r.previous.events) == 0 {
		return ""
	}
	return r.previous.events[0].SessionID
}

func (r *run) play() {
	w := r.world
	r.earlier, r.asked = len(w.API.Requests()), map[standin.Role]int{}
	w.API.Decide(r.answer)
	w.LLM(r.settings(r.session.subject))
	args := []string{"run", "--run-id", r.id(), "--output", "json"}
	if id := r.resumes(); id != "" {
		args = append(args, "--resume", id)
	}
	r.process = w.Start(append(args, "Do the task.")...)
	if r.stop.signal != 0 && r.awaitMoment() {
		r.signalled = r.strike()
	}
	if r.process.Code() < 0 {
		w.Launcher("flush").Exits(0)
	}

	// What outlives its run may still spend, and the event must answer for that too.
	harness.Eventually(w.T, "the run's processes to end", func() bool { return len(w.Strays()) == 0 })
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	if !w.API.AwaitDeparture(ctx) {
		w.T.Fatalf("the stand-in still has a client after %v", harness.Patience)
	}
	r.requests = w.API.Requests()[r.earlier:]
	r.events = slices.DeleteFunc(w.Ledger(), func(event usage.Event) bool { return event.RunID != r.id() })
	_ = json.Unmarshal([]byte(r.process.Stdout()), &r.result) // a killed launcher prints none
	if len(r.events) == 1 {
		r.stepFaults = w.StepFaults(r.events[0], r.requests, r.process.Code() < 0)
	}
}

func (r *run) answer(request standin.Request) (standin.Step, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	step := standin.Reply("An answer that no script gave.")
	if script := r.scripts[request.Role]; len(script) > 0 {
		step = script[min(r.asked[request.Role], len(script)-1)]
	}
	if models := r.session.models(); r.session.aliased && request.Model == models.asked {
		step.Model = models.other
	}
	if len(r.steps) >= maxRequests {
		step = standin.Step{Fault: standin.Unauthorized}
	}
	r.asked[request.Role]++
	r.steps = append(r.steps, step)
	return step, true
}

// awaitMoment waits for the moment of the stop, and says whether the run lasted until then.
func (r *run) awaitMoment() bool {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	go func() {
		<-r.process.Done()
		cancel()
	}()
	count := r.earlier + r.stop.request
	r.world.API.Await(ctx, count)
	if r.stop.fromEnd {
		r.world.API.AwaitOver(ctx, count)
	}
	select {
	case <-time.After(r.stop.delay):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// strike sends the signal, and says whether there was a process to take it.
func (r *run) strike() bool {
	if !r.stop.atCLI {
		r.process.SignalIfRunning(r.stop.signal)
		return true
	}
	processes := r.world.Strays()
	maps.DeleteFunc(processes, func(_ int, command string) bool { return !isCLI(command) })
	if len(processes) == 0 {
		return false
	}
	pids := slices.Sorted(maps.Keys(processes))
	process, found := proc.Find(pids[r.stop.pick%len(pids)])
	if found {
		process.Signal(r.stop.signal)
	}
	return found
}

// isCLI is true of both of Codex's processes: Node's wrapper and the program that it starts.
func isCLI(command string) bool {
	program, arguments, _ := strings.Cut(command, " ")
	name := filepath.Base(program)
	return name == "claude" || name == "codex" || name == "node" && strings.Contains(arguments, "codex.js")
}

func (r *run) subjectName() string {
	name := r.session.provider + " " + r.session.cli.Version(r.world.T)
	if r.session.websocket {
		name += " websocket"
	}
	return name
}

// String tells in one line what happened to the run.
func (r *run) String() string {
	facts := []string{r.subjectName()}
	if r.resumes() != "" {
		facts = append(facts, fmt.Sprintf("resumes run %d (%s)", r.previous.number, r.previous.events[0].Outcome))
	}
	if r.maxTurns > 0 {
		facts = append(facts, fmt.Sprint("maxTurns ", r.maxTurns))
	}
	if r.budgetUSD > 0 {
		facts = append(facts, fmt.Sprintf("budget $%.4g", r.budgetUSD))
	}
	if r.wasStopped() {
		facts = append(facts, r.stop.String())
	}
	var calls []string
	for i, request := range r.requests {
		call := fmt.Sprintf("%s: %s", request.Role, describe(r.steps[i]))
		if request.Answered == "" {
			call += " (unserved)"
		}
		calls = append(calls, call)
	}
	facts = append(facts, "["+strings.Join(calls, ", ")+"]")
	for _, event := range r.events {
		facts = append(facts, strings.TrimSpace(fmt.Sprintf("%s %s", event.Outcome, event.Reason)))
	}
	return strings.Join(facts, "; ")
}

func (r *run) details() string {
	var text strings.Builder
	for i, request := range r.requests {
		fmt.Fprintf(&text, "request %d: %s, for %s, answered by %q: %+v\n", i+1, request.Role, request.Model, request.Answered, request.Served)
	}
	events, _ := json.Marshal(r.events)
	fmt.Fprintf(&text, "%s\n--- ledger\n%s", r.process, events)
	return text.String()
}
