package claude

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

const (
	watchInterval = 50 * time.Millisecond
	// quietWait is how long the CLI must rest after a Stop for that to be the last.
	quietWait = 500 * time.Millisecond
	// dialogWait is how long the CLI's status may say that it waits for a person.
	dialogWait = 5 * time.Second
)

// interactiveRun is an attempt in interactive mode. The CLI never exits by
// itself: the run follows its hooks and its files, and decides when it is over.
type interactiveRun struct {
	*attempt
	terminal terminal
	talk     *conversation
	gate     gate
	log      debugLog

	logFile    intake.Tail
	statusFile string
	heldStart  *hookCall // SessionStart, until the MCP servers are ready
	resting    bool      // the CLI has replied, and is not busy
	shown      string

	began, lastLogged, lastActive, lastUnblocked, lastConnecting, lastLooked time.Time
}

func newInteractiveRun(a *attempt) *interactiveRun {
	r := &interactiveRun{
		attempt: a, talk: newConversation(a.Observer, a.Mask), gate: gate{attempt: a},
		log: debugLog{servers: map[string]serverState{}}, logFile: intake.Tail{Path: a.path(debugFile)},
	}
	if a.passesMCP() {
		for name := range a.Agent.MCPServers {
			r.log.servers[name] = serverStarting
		}
	}
	return r
}

func (a *attempt) runInteractive(ctx context.Context) provider.Result {
	r := newInteractiveRun(a)
	err := a.consent().record(ctx, a.home.stateFile)
	if err == nil {
		r.terminal, err = a.openTerminal(ctx)
	}
	if err != nil {
		a.hooks.close()
		return a.notStarted(ctx, err)
	}
	r.watch(ctx)
	if !r.talk.prompted && r.shown == "" {
		r.shown = r.showing()
	}
	return r.finish(ctx, r.close())
}

// watch returns when ctx has ended, which is also how the run ends itself.
func (r *interactiveRun) watch(ctx context.Context) {
	r.began = time.Now()
	r.lastLogged, r.lastUnblocked = r.began, r.began
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case call := <-r.hooks.calls:
			r.answer(call)
		case <-ticker.C:
			r.look(time.Now())
		case <-ctx.Done():
		}
	}
}

func (r *interactiveRun) answer(call hookCall) {
	first := !r.talk.started
	r.talk.read(&call.hook)
	switch {
	case call.Event == "": // the status line is no sign of life
		call.answer(goOn)
		return
	case call.Event == "SessionStart" && first:
		r.heldStart = &call
		r.readLog(time.Now())
		r.releaseStart(time.Now())
	case call.Event == "PermissionRequest":
		call.answer(decline)
	case call.Event == "Elicitation":
		call.answer(noInput)
	default:
		call.answer(r.gate.answer(&call.hook))
	}
	r.lastActive, r.resting = time.Now(), false
	r.Observer.Alive(r.talk.busy() || r.talk.replied)
	r.records.refresh()
	r.Observer.Progress(r.gate.turns, func() string { return cmp.Or(r.records.words, r.talk.reply) })
	if r.talk.failure != nil {
		// A signal that comes sooner can cost the record that says why.
		r.awaitTranscript(func() bool { return r.records.failure != nil })
		r.stop(cmp.Or(r.records.failure, r.talk.failure).failure(r.credential.source != "", r.Mask))
	}
}

// look checks all that sends no hook.
func (r *interactiveRun) look(now time.Time) {
	r.readLog(now)
	r.releaseStart(now)
	status := r.status()
	dropped := status == "idle" && r.talk.prompted && r.gate.turns == 0 && r.log.requests == 0
	if status != "waiting" && !dropped {
		r.lastUnblocked = now
	}
	r.resting = r.talk.settled() && status != "busy"
	if !r.resting {
		r.lastActive = now
	}
	wait := quietWait
	if len(r.talk.tasks) > 0 {
		wait += r.shellWait()
	}
	switch {
	case r.resting && now.Sub(r.lastActive) >= wait:
		r.stop(errFinished)
	case !r.terminal.running():
		r.stop(r.exited())
	case !r.talk.started:
		r.checkStart(now)
	case now.Sub(r.lastUnblocked) > dialogWait && dropped:
		r.stopAtScreen(provider.Failf(provider.Crashed, notAsked))
	case now.Sub(r.lastUnblocked) > dialogWait:
		r.stopAtScreen(provider.Failf(provider.Stalled, "Claude Code is waiting at a dialog"))
	}
}

// stopAtScreen ends the run with a failure that only the screen can explain.
func (r *interactiveRun) stopAtScreen(failure *provider.Failure) {
	r.shown = r.showing()
	r.stop(failure)
}

// showing quotes the screen, as the end of a failure's message.
func (r *interactiveRun) showing() string {
	return "; its screen showed: " + cmp.Or(r.lastOf(r.terminal.screen()), "nothing")
}

// exited explains a CLI that ended unasked.
func (r *interactiveRun) exited() error {
	if r.talk.settled() {
		r.resting = true
		return errFinished
	}
	r.shown = r.showing()
	if r.Resume != "" && !r.talk.prompted && (r.records.Sizes == nil || refusesSession(r.shown)) {
		return provider.Failf(provider.SessionLost, "Claude Code cannot resume the session %s", r.Resume)
	}
	return provider.Failf(provider.Crashed, "Claude Code ended without a reply")
}

func (r *interactiveRun) readLog(now time.Time) {
	requests := r.log.requests
	for line := range r.logFile.Lines {
		r.log.read(line)
		r.lastLogged = now
	}
	if r.log.requests > requests {
		// Even after a reply: another Stop hook has sent the agent back to work.
		r.Observer.Alive(r.talk.busy() || r.resting)
	}
	if r.log.cut {
		r.markInexact()
	}
	if failure := r.refusedCredential(r.log.refusals); failure != nil {
		r.stop(failure)
	}
}

// status is the CLI's own word for what it is doing, or "" if it gives none.
func (r *interactiveRun) status() string {
	var file struct {
		Pid     int    `json:"pid"`
		Session string `json:"sessionId"`
		Status  string `json:"status"`
	}
	if r.statusFile != "" {
		readJSON(r.statusFile, &file)
		return cmp.Or(file.Status, "idle")
	}
	dir := filepath.Join(r.home.configDir, "sessions")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.ModTime().Before(r.began.Add(-time.Second)) {
			continue
		}
		file.Session = ""
		if readJSON(filepath.Join(dir, entry.Name()), &file); file.Session != r.session {
			continue
		}
		if _, alive := proc.Find(file.Pid); alive { // a killed run of the session leaves its file
			r.statusFile = filepath.Join(dir, entry.Name())
			return file.Status
		}
	}
	return ""
}

// close stops the CLI, and meanwhile refuses whatever it asks to begin.
func (r *interactiveRun) close() proc.Exit {
	if r.heldStart != nil {
		r.heldStart.answer(halt)
	}
	closed := make(chan proc.Exit, 1)
	go func() { closed <- r.terminal.close() }()
	for {
		select {
		case call := <-r.hooks.calls:
			if call.Event == "" {
				r.talk.read(&call.hook)
			}
			call.answer(halt)
		case exit := <-closed:
			r.hooks.close()
			return exit
		}
	}
}

func (r *interactiveRun) finish(ctx context.Context, exit proc.Exit) provider.Result {
	talk, ending := r.talk, stopFailure(ctx, r.resting)
	r.readLog(time.Now()) // the CLI writes it late
	r.records.refresh()
	r.records.Effort = cmp.Or(talk.effort, r.records.Effort)
	result := r.records.result(nil)
	result.Text = talk.reply
	if ending != nil {
		result.Failure = &provider.Failure{Reason: ending.Reason, Message: ending.Message + r.shown, ResetAt: ending.ResetAt, ModelOnly: ending.ModelOnly}
	}
	limited := result.Failure != nil && result.Failure.Reason == provider.Quota
	if talk.quotaUsedUp() && !limited && result.Turns > 0 {
		result.Billing = usage.Metered // only paid overage serves a window that is used up
	}
	r.reportQuota()
	result.Inexact = r.inexact(result.Inexact)
	if talk.prompted {
		for _, name := range append(r.log.serversIn(serverDead), r.log.serversIn(serverStarting)...) {
			talk.warnings.deadServer(name)
		}
	}
	if talk.replied {
		for _, task := range talk.tasks {
			talk.warnings.stopped(task.Description)
		}
	}
	return r.conclude(result, exit, talk.warnings)
}

// inexact says whether the usage may lack something that was served.
func (r *interactiveRun) inexact(totalsInexact bool) bool {
	talk := r.talk
	betweenCalls := r.resting || talk.inTool || talk.failure != nil || r.gate.halted || r.log.unanswered
	switch {
	case r.records.Inexact: // a start-up probe, or a response that broke off
		return true
	case !talk.prompted: // no model was called
		return false
	case !betweenCalls: // a response that the signal cut off is in none of the CLI's records
		return true
	case len(talk.agents) > 0: // nor is a sub-agent's
		return true
	}
	return totalsInexact
}

// reportQuota reports a limit that struck before the status line could show it.
func (r *interactiveRun) reportQuota() {
	if r.records.failure == nil || r.talk.quotaUsedUp() {
		return
	}
	if windows := r.records.failure.limit.windows(); len(windows) > 0 {
		r.Observer.Quota(windows)
	}
}
