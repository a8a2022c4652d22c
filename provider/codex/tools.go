package codex

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/skim"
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
	start  time.Time

	scripted int // the calls that its script is seen to make
	deeds    deeds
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
	call, scripted := item.describe()
	tool := steps.Tool{ToolCall: call, Shell: call.Name == shellTool, CallsModel: item.makesImage(), HoldsAgent: true}
	th.tools = append(th.tools, openTool{ToolCall: call, callID: item.CallID, step: t.log.OpenTool(tool, th.loop, at), start: at, scripted: scripted})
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
	at, result := timeOf(line), resultOf(tool.Name, line)
	// What a script did is easier to read than its code and what it printed. A command that was denied may have no record.
	if done := tool.deeds; tool.Name == scriptTool && done.count >= max(1, tool.scripted) && !refused && !result.failed {
		t.log.SetTool(tool.step, provider.ToolCall{Name: tool.Name, Input: done.String()})
		result.text = cmp.Or(done.text, result.text)
	}
	t.log.SetOutput(tool.step, result.text)
	t.log.Close(tool.step, at, refused || result.failed || tool.deeds.failed)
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
		t.log.SetUnfinished(tool.step)
		t.log.Close(tool.step, at, false)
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
	event := toolEventOf(line)
	t.noteDeed(th, event, line)
	switch {
	case event.Type == "UserMessage" && th != &t.main:
		parts := skim.New(line).At("payload").At("item").At("content")
		for range parts.Elements {
			t.log.SetTool(th.loop, provider.ToolCall{Name: th.task.Name, Input: parts.At("text").Head(provider.MaxStepText)})
			break
		}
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

// noteDeed gives a deed to the call that did it. One that has outlasted its call is a step of its own.
func (t *tally) noteDeed(th *thread, event toolEvent, line []byte) {
	if i := slices.IndexFunc(th.tools, func(tool openTool) bool { return tool.callID == event.ID }); i >= 0 {
		th.tools[i].deeds.failed = event.failed() // its output has the rest
		return
	}
	done, isDeed := deedOf(event, line)
	if !isDeed {
		return
	}
	for i, tool := range slices.Backward(th.tools) {
		if tool.Name == scriptTool && !done.start.Before(tool.start) && strings.HasPrefix(event.ID, "exec-") {
			th.tools[i].deeds.add(done)
			return
		}
	}
	t.log.Note(provider.Step{Kind: provider.ToolStep, Start: done.start, End: done.end, Failed: done.failed, Tool: done.ToolCall, Output: done.text}, th.loop)
}
