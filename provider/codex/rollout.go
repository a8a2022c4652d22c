package codex

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

// tally is what a session's rollouts say about one run. It does no I/O.
type tally struct {
	main      thread
	subagents []*thread
	roots     []string // this run's turn ids, which every record of it names

	applied turnContext
	calls   []usage.Call
	turns   int
	damaged bool // a usage record could not be read
	overage bool // credits paid for a call beyond the plan's limit

	limits    rateLimits
	failure   turnError
	tools     []toolCall // for the reader to take
	usedTools bool
	delegated bool
	warnings  warnings.List

	sandboxed bool
}

type toolCall struct {
	provider.ToolCall
	bySubagent bool
}

// thread is the state of the main loop or a sub-agent, each of which has a rollout.
type thread struct {
	model, tier string

	inRun   bool // its latest turn is part of this run
	running bool // that turn has not ended
	aborted bool

	// Of the response that is arriving:
	answering, spoke, called bool
	// Of the last whole one:
	response                   string
	replied, continues, served bool

	pending    map[string]provider.ToolCall // calls with no output yet, by id
	commandRan bool                         // since the last call
	compacting bool
}

// awaiting says that a request may be on its way or partly answered.
func (t *thread) awaiting() bool {
	return t.inRun && (t.running || t.aborted) && (t.answering || len(t.pending) == 0 && !t.replied)
}

// answer notes a part of a response. The first shows that every earlier call has had its output.
func (t *thread) answer() {
	if !t.answering {
		t.answering = true
		clear(t.pending)
	}
}

func hasSubkind(kind []byte) bool {
	return string(kind) == "event_msg" || string(kind) == "response_item"
}

// read takes a line of a thread's rollout. Of a line that an earlier run wrote,
// it takes only the settings, which last until Codex records a change.
func (t *tally) read(th *thread, line []byte, earlier bool) {
	kind, subkind := classify(line, "payload", hasSubkind)
	switch {
	case string(kind) == "turn_context":
		context := payload[turnContext](line)
		th.model = context.Model
		if th == &t.main && th.inRun {
			t.applied = context
		}
	case string(subkind) == "thread_settings_applied":
		applied := payload[settingsApplied](line)
		th.tier = applied.Settings.ServiceTier
	case earlier:
	case string(subkind) == "task_started":
		t.startTurn(th, line)
	case string(kind) == "token_usage_record":
		t.count(th, line)
	case !th.inRun:
	case string(kind) == "compacted":
		t.compact(th, line)
	case string(kind) == "response_item":
		t.readItem(th, string(subkind), line)
	case string(kind) == "event_msg":
		t.readEvent(th, string(subkind), line)
	}
}

// startTurn takes the main thread's first turn as the run's, with those that
// Codex then starts by itself. A later `exec` is another run.
func (t *tally) startTurn(th *thread, line []byte) {
	started := payload[taskStarted](line)
	inRun := slices.Contains(t.roots, started.RootTurn)
	if th == &t.main {
		trigger := started.Attribution.Trigger
		startedByCodex := th.inRun && trigger != "" && trigger != "exec"
		inRun = len(t.roots) == 0 || startedByCodex
		if inRun {
			t.roots = append(t.roots, started.Turn)
		}
	}
	*th = thread{model: th.model, tier: th.tier, inRun: inRun, running: inRun, pending: map[string]provider.ToolCall{}}
}

func (t *tally) count(th *thread, line []byte) {
	var parsed rolloutLine[usageRecord]
	if !intake.DecodeAll(line, &parsed) {
		t.damaged = true
		return
	}
	record := parsed.Payload
	if !slices.Contains(t.roots, record.RootTurn) {
		return
	}
	// A record's own model is wrong for a compaction that precedes a change of model.
	model := cmp.Or(th.model, record.Model)
	t.calls = append(t.calls, usage.Call{Model: model, Tokens: record.Usage.tokens(), Fast: th.tier == "priority" || th.tier == "fast"})
	if !slices.Contains([]string{"", "default", "auto", "priority", "fast"}, th.tier) {
		t.warnings.Addf("service tier %q has no rates in the price table; its tokens are priced at the standard ones", th.tier)
	}
	if th == &t.main {
		t.turns++
	}
	th.response, th.served = record.Response, true
	th.replied, th.continues = th.spoke && !th.called, th.called
	th.answering, th.spoke, th.called, th.compacting = false, false, false, false
}

func (t *tally) compact(th *thread, line []byte) {
	if compaction := payload[compacted](line); compaction.Response == th.response && th.response != "" {
		if th == &t.main {
			t.turns--
		}
		th.response, th.replied = "", false
	}
}

func (t *tally) readItem(th *thread, kind string, line []byte) {
	switch kind {
	case "reasoning":
		th.answer()
	case "message":
		type message struct {
			Role string `json:"role"`
		}
		if m := payload[message](line); m.Role == "assistant" {
			th.answer()
			th.spoke = true
		}
	case "function_call", "custom_tool_call", "tool_search_call":
		item := payload[toolItem](line)
		call := item.describe()
		th.answer()
		th.called, th.commandRan, th.pending[item.CallID] = true, false, call
		t.usedTools, t.delegated = true, t.delegated || item.delegates()
		if call.Name != "" {
			t.tools = append(t.tools, toolCall{call, th != &t.main})
		}
	case "function_call_output", "custom_tool_call_output", "tool_search_output":
		t.endTool(th, line)
	}
}

func (t *tally) endTool(th *thread, line []byte) {
	head := line[:min(len(line), 64<<10)]
	if bytes.Contains(head, []byte("aborted by user")) && !th.commandRan {
		return // Codex is stopping, and will send the output to no model
	}
	item := payload[toolItem](head)
	call, known := th.pending[item.CallID]
	delete(th.pending, item.CallID)
	if known && t.sandboxed && denied(call.Name, string(head), th.commandRan) {
		t.warnings.Addf("Codex's sandbox denied %s: %s", call.Name, call.Input)
	}
}

// denied reads a tool's output, as a denial has no record of its own. Codex
// leaves out the command's record too, but only if it failed at once.
func denied(tool, output string, recorded bool) bool {
	if !slices.Contains([]string{shellTool, "write_stdin", "exec", "apply_patch"}, tool) {
		return false
	}
	if recorded {
		return strings.Contains(output, "Read-only file system") && !match.ContainsAny(output, "exited with code 0", `exit_code\":0`)
	}
	return match.ContainsAny(output, "Read-only file system", "Operation not permitted", "Permission denied", "patch rejected", "approval policy is")
}

func (t *tally) readEvent(th *thread, kind string, line []byte) {
	switch kind {
	case "item_completed":
		th.commandRan = th.commandRan || bytes.Contains(line[:min(len(line), 1<<10)], []byte(`"CommandExecution"`))
	case "token_count":
		count := payload[tokenCount](line)
		full, _ := count.Limits.exhausted()
		t.overage = t.overage || th.served && full && count.Limits.Credits.Available
		th.served, th.compacting = false, count.nearlyFull()
		if len(count.Limits.windows()) > 0 && (th == &t.main || t.main.running) {
			t.limits = count.Limits
		}
	case "task_complete":
		th.running = false
		if complete := payload[taskComplete](line); th == &t.main {
			t.failure = complete.Error
		}
	case "turn_aborted":
		th.running, th.aborted = false, true
	}
}

// busy says that a tool, a compaction or a sub-agent is at work.
func (t *tally) busy() bool {
	return t.main.running && (len(t.main.pending) > 0 || t.main.compacting) ||
		slices.ContainsFunc(t.subagents, func(th *thread) bool { return th.running })
}

// lostResponse says that some response may have been served and left no record.
func (t *tally) lostResponse() bool {
	return t.main.awaiting() || t.main.answering || slices.ContainsFunc(t.subagents, (*thread).awaiting)
}
