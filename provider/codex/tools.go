package codex

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/usage"
)

const (
	// headSize is as much of a tool's output as is looked at.
	headSize = 64 << 10
	// maxOpenTools bounds the calls of one response that are remembered.
	maxOpenTools = 1024
)

// openTool is a tool call that has had no output yet.
type openTool struct {
	provider.ToolCall
	callID string
	step   steps.ID
}

func (t *tally) startTool(th *thread, line []byte) {
	item, at := payload[toolItem](line), timeOf(line)
	t.notePart(th, at)
	t.openCall(th)
	th.response.called, th.commandRan = true, false
	t.usedTools, t.delegated = true, t.delegated || item.delegates()
	t.dropRemarks(th)
	if len(th.tools) == maxOpenTools {
		t.closeTools(th, at)
	}
	call := item.describe()
	tool := steps.Tool{ToolCall: call, Shell: call.Name == shellTool, CallsModel: item.makesImage(), HoldsAgent: true}
	th.tools = append(th.tools, openTool{call, item.CallID, t.log.OpenTool(tool, th.loop, at)})
}

// dropRemarks forgets the words that came before a tool call.
func (t *tally) dropRemarks(th *thread) {
	th.response.words = reply{}
	if th == &t.main {
		t.reply = reply{}
	}
}

func (t *tally) endTool(th *thread, line []byte) {
	if len(th.tools) == 0 {
		return
	}
	head := line[:min(len(line), headSize)]
	id := payloadWord(head, "call_id")
	i := max(0, slices.IndexFunc(th.tools, func(tool openTool) bool { return tool.callID == id }))
	tool := th.tools[i]
	th.tools = slices.Delete(th.tools, i, i+1)
	refused := t.sandbox.denied(tool.Name, string(head), th.commandRan)
	if refused {
		t.warnings.Addf("Codex's sandbox denied %s: %s (%s)", tool.Name, tool.Input, t.sandbox.remedy(string(head)))
	}
	at := timeOf(line)
	t.log.Close(tool.step, at, refused)
	if !th.response.begun() {
		th.response.start = at
	}
}

// isAbort says whether a tool's output is the one that Codex writes as it stops, and sends to no model.
func isAbort(line []byte) bool {
	const words, maxSize = "aborted by user", 2 << 10
	if len(line) > maxSize || !bytes.Contains(line, []byte(words)) {
		return false
	}
	output := payload[struct {
		Output string `json:"output"`
	}](line).Output
	first, rest, _ := strings.Cut(output, "\n")
	return strings.HasPrefix(first, words+" after ") || strings.HasPrefix(first, "Wall time") && rest == words
}

// closeTools closes the tools whose output was not seen.
func (t *tally) closeTools(th *thread, at time.Time) {
	for _, tool := range th.tools {
		t.log.Close(tool.step, at, true)
	}
	th.tools = th.tools[:0]
}

// noteHostedSearch takes a search that the API ran as part of a response.
func (t *tally) noteHostedSearch(th *thread, line []byte) {
	action, at := payload[toolEvent](line).Action, timeOf(line)
	t.notePart(th, at)
	t.dropRemarks(th)
	t.log.Close(t.log.OpenTool(steps.Tool{ToolCall: newToolCall("web_search", action.Query)}, th.loop, at), at, false)
	if action.hasFee() {
		th.response.usage.WebSearches++
	}
}

// readToolEvent takes the record of what a tool did, which for a script is all that shows it.
func (t *tally) readToolEvent(th *thread, line []byte) {
	switch event := toolEventOf(line[:min(len(line), headSize)]); {
	case event.Type == "CommandExecution":
		th.commandRan = true
		t.log.RanCommand(event.script())
	case event.Type == "SubAgentActivity" && event.Kind == "completed" && !slices.Contains(t.finished, event.Agent):
		t.finished = append(t.finished, event.Agent)
	case event.Kind == "web.search" && event.Action.hasFee():
		at := timeOf(line)
		t.log.Unattributed(usage.Call{Model: t.notes.answering(th.turn, th.model, at), WebSearches: 1}, at)
	case strings.HasPrefix(event.Kind, "image_gen.") && event.Status != "failed":
		t.log.Doubt(usage.UnrecordedCalls)
	}
}
