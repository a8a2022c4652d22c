package claude

import (
	"cmp"
	"context"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// quietWait is how long the CLI must rest after a Stop for that to be the last.
	quietWait = 500 * time.Millisecond
	// shortWaitStep is the time between looks during a wait that the watcher's slow tick would overshoot.
	shortWaitStep = 50 * time.Millisecond
	// workingCheckPause is the least time between two checks on a CLI that is at work.
	workingCheckPause = 900 * time.Millisecond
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

	statusFile string
	heldStart  *hookCall // SessionStart, until the MCP servers are ready
	resting    bool      // the CLI has replied, and is not busy
	held       bool      // it has replied, and is busy with no model: a hook of the user's runs
	shown      string

	began, lastLogged, lastActive, lastUnblocked, lastConnecting, lastLooked, lastChecked time.Time
}

func newInteractiveRun(a *attempt) *interactiveRun {
	r := &interactiveRun{attempt: a, talk: &conversation{account: a.account, warnings: newWarningList(a.Mask)}}
	r.gate = gate{attempt: a, await: r.await}
	r.account.onDenied = r.talk.denied
	if a.passesMCP() {
		for name := range a.Agent.MCPServers {
			r.account.debug.servers[name] = serverStarting
		}
	}
	return r
}

func (a *attempt) runInteractive(ctx context.Context) provider.Result {
	r := newInteractiveRun(a)
	a.account.stopping = func() bool { return ctx.Err() != nil }
	err := a.consent().record(ctx, a.home.stateFile)
	if err == nil {
		r.terminal, err = a.openTerminal(ctx)
	}
	if err != nil {
		a.hooks.close()
		return a.notStarted(ctx, err)
	}
	a.watchFiles()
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
	// Once the API has answered, the debug log is too busy to be worth waking for.
	r.watcher.Add(r.path(debugFile))
	var due <-chan time.Time
	for ctx.Err() == nil {
		select {
		case call := <-r.hooks.calls:
			r.answer(call)
			if call.Event == "" || call.Event == "PostToolBatch" {
				continue // these are most of them, and change nothing that look sees
			}
		case <-r.changed:
		case <-due:
		case <-r.unfound():
		case <-ctx.Done():
			return
		}
		r.look(time.Now())
		due = nil
		if r.resting && !r.talk.hasShells() || r.heldStart != nil {
			due = time.After(shortWaitStep)
		}
	}
}

// await reads on until the account has what is wanted, or should have.
func (r *interactiveRun) await(has func() bool) {
	late := time.After(recordLag)
	for r.refresh(); !has(); r.refresh() {
		select {
		case <-r.changed:
		case <-r.unfound():
		case <-late:
			return
		}
	}
}

// unfound fires soon if the transcript, which cannot be watched before it is found, is due.
func (r *interactiveRun) unfound() <-chan time.Time {
	if !r.talk.prompted || r.account.files.tail.Path != "" {
		return nil
	}
	return time.After(shortWaitStep)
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
	case call.Event == "PermissionRequest":
		call.answer(decline)
	case call.Event == "Elicitation":
		call.answer(noInput)
	default:
		call.answer(r.gate.answer(&call.hook))
	}
	r.lastActive, r.resting, r.held = time.Now(), false, false
	r.account.log.SetWaiting(r.talk.replied)
	r.account.log.Alive()
	if files := &r.account.files; r.talk.failure != nil {
		// A signal that comes sooner can cost the record that says why.
		r.await(func() bool { return files.failure != nil })
		failed := cmp.Or(files.failure, r.talk.failure)
		failed.answer = r.account.debug.lastAnswer(failed.status)
		r.stop(failed.failure(r.credential.source != "", r.Mask))
	}
}

// look checks all that sends no hook.
func (r *interactiveRun) look(now time.Time) {
	r.readFiles(now)
	r.releaseStart(now)
	if r.talk.prompted && !r.talk.replied && now.Sub(r.lastChecked) < workingCheckPause {
		return
	}
	r.lastChecked = now
	status, waitingFor := r.status()
	blocked := r.blockage(status)
	if blocked == notBlocked {
		r.lastUnblocked = now
	}
	r.resting = r.talk.settled() && status != "busy"
	if !r.resting {
		r.lastActive = now
	}
	r.noteHeld(r.talk.settled() && !r.resting && r.account.hasFinalReply())
	wait := quietWait
	if r.talk.teammates() > 0 {
		wait = teamWait
	}
	if r.talk.hasShells() {
		wait += r.shellWait()
	}
	switch {
	case r.resting && now.Sub(r.lastActive) >= wait:
		r.stop(errFinished)
	case !r.terminal.running():
		r.stop(r.exited())
	case !r.talk.started:
		r.checkStart(now)
	case now.Sub(r.lastUnblocked) <= dialogWait:
	case blocked == stopUnreported:
		r.assumeStop(status)
	case blocked == gaveUp:
		r.stop(r.account.files.failure.failure(r.credential.source != "", r.Mask))
	case blocked == promptDropped:
		r.stopAtScreen(provider.Failf(provider.Crashed, notAsked))
	case blocked == atDialog:
		r.stopAtScreen(provider.Failf(provider.Stalled, "Claude Code is waiting at a dialog (%s)", cmp.Or(r.lastOf(waitingFor), "unnamed")))
	}
}

// stopAtScreen ends the run with a failure that only the screen can explain.
func (r *interactiveRun) stopAtScreen(failure *provider.Failure) {
	r.shown = r.showing()
	r.stop(failure)
}

// showing quotes the screen, as the end of a failure's message, unless the agent's words may be on it.
func (r *interactiveRun) showing() string {
	if r.account.main.responses > 0 || r.account.debug.begun > 0 {
		return r.quoted(plainText(r.terminal.stderr()))
	}
	return "; its screen showed: " + cmp.Or(r.lastOf(r.terminal.screen()), "nothing")
}

// exited explains a CLI that ended unasked.
func (r *interactiveRun) exited() error {
	if r.talk.settled() {
		r.resting = true
		return errFinished
	}
	r.shown = r.showing()
	if r.Resume != "" && !r.talk.prompted && (r.account.Sizes == nil || refusesSession(r.shown)) {
		return provider.Failf(provider.SessionLost, "Claude Code cannot resume the session %s", r.Resume)
	}
	return provider.Failf(provider.Crashed, "Claude Code ended without a reply")
}

func (r *interactiveRun) readFiles(now time.Time) {
	debug := &r.account.debug
	requests, logged := debug.requests, debug.tail.Offset
	r.refresh()
	if debug.tail.Offset != logged {
		r.lastLogged = now
	}
	if r.talk.withdrawReply() {
		r.resting, r.held = false, false
	}
	if debug.requests > requests {
		r.account.log.SetWaiting(r.resting)
		r.account.log.Alive()
	}
	// A transcript shows a response only once it is paid for, so the first one past a limit stands if it is the reply.
	if main := r.account.main; main.overrun != nil && (main.last.usedTools || main.words.cutOff || main.overruns > 1) {
		r.stop(main.overrun)
	}
	if debug.begun > 0 {
		r.watcher.Remove(r.path(debugFile))
	}
	if r.Settings.MaxRetries == 0 {
		return // the CLI ends the turn by itself, and a stop before that would leave its calls in doubt
	}
	if failure := cmp.Or(r.refusedCredential(debug.refusals), debug.askedInVain(r.Mask)); failure != nil {
		r.stop(failure)
	}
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
	talk, a := r.talk, r.account
	a.refresh()
	if r.held && a.ranOutAfterReply(ctx) {
		r.resting = true
		talk.warnings.Add(stopHookCutOff)
	}
	end := ending{prompted: talk.prompted, atRest: r.resting || talk.failure != nil || r.gate.halted}
	if failure := stopFailure(ctx, r.resting); failure != nil {
		end.failure = &provider.Failure{Reason: failure.Reason, Message: failure.Message + r.shown, ResetAt: failure.ResetAt, ModelOnly: failure.ModelOnly}
	}
	if r.resting {
		a.main.closeTools(time.Time{})
		a.log.Replied(a.main.words.reply(talk.reply))
	}
	limited := end.failure != nil && end.failure.Reason == provider.Quota
	if talk.quotaUsedUp() && !limited && a.main.responses > 0 {
		a.bill(usage.Metered) // only paid overage serves a window that is used up
	}
	r.reportQuota()
	if talk.prompted {
		for _, name := range append(r.account.debug.serversIn(serverDead), r.account.debug.serversIn(serverStarting)...) {
			talk.warnings.deadServer(name)
		}
	}
	if talk.replied {
		for _, task := range talk.tasks {
			if task.Type != teammate || !r.resting {
				talk.warnings.stopped(task.Description)
			}
		}
	}
	return r.conclude(end, exit, talk.warnings)
}

// reportQuota reports a limit that struck before the status line could show it.
func (r *interactiveRun) reportQuota() {
	if r.account.files.failure == nil {
		return
	}
	if windows := r.account.files.failure.limit.windows(); len(windows) > 0 {
		r.Observer.Quota(windows)
	}
}
