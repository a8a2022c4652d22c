package claude

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/usage"
)

// loop turns the messages of the main loop, or of one sub-agent, into steps.
// The stream and the transcripts give them alike: a line for each block of a response.
type loop struct {
	account *account
	step    steps.ID // the parent of its steps

	last      response
	call      steps.ID // of the last response, until that is whole
	responses int
	whole     int // responses that are known to have ended
	// inputSince says that the model has been given something since the last response began.
	inputSince bool
	lastAt     time.Time // of its last message, if the CLI gave one

	tools map[string]openTool // that are open, by the model's id
	// toolTurns counts the responses that called tools, and gated those that the gate has seen.
	toolTurns, gated int
	// reached is the limit that the main loop stood at after its last response. overrun is that
	// limit once a further response has begun, which no hook of the gate has stopped.
	reached, overrun *provider.Failure
	overruns         int // such responses

	words words
	tries tries
}

type openTool struct {
	step steps.ID
	call provider.ToolCall
}

// response is what is known of one.
type response struct {
	id, model  string
	asked      string // the model's name in the request, if known
	usage      messageUsage
	stopReason string
	began, at  time.Time
	usedTools  bool
	lastTool   string // the id of its last tool call
	// step takes its words, which may come after it has closed.
	step steps.ID
	full bool // of words
}

func newLoop(a *account, step steps.ID) *loop {
	return &loop{account: a, step: step, tools: map[string]openTool{}}
}

// continues says whether a line is a further block of the last response. The id
// alone cannot say: a gateway may give every response the same, or none.
func (l *loop) continues(line *envelope) bool {
	if l.responses == 0 || line.Message.ID != l.last.id {
		return false
	}
	unstreamed := len(line.Block) == 0 && line.Message.StopReason != ""
	return !l.inputSince || string(line.Block) != "0" && !unstreamed
}

// begin opens a response, which means that the last one and its tools have ended.
func (l *loop) begin(m *message, asked, effort string, at time.Time) {
	l.end(l.last.at)
	if l.overrun = l.reached; l.overrun != nil {
		l.overruns++
	}
	l.endWords()
	l.closeTools(at)
	l.words.begin()
	l.tries.begin()
	l.whole = l.responses
	l.responses++
	l.last, l.inputSince = response{id: m.ID, model: l.account.rowName(cmp.Or(m.Model, asked)), asked: asked, at: at}, false
	l.last.began = at
	if at.IsZero() {
		l.last.began = time.Now()
	}
	l.call = l.account.log.Open(provider.CallStep, l.step, l.last.began)
	l.last.step = l.call
	l.account.log.SetEffort(l.call, effort)
	l.count(&m.Usage)
}

// awaitWords is for a response that is whole before its blocks are read.
func (l *loop) awaitWords() { l.account.log.Withhold(l.last.step) }

// endWords undoes awaitWords.
func (l *loop) endWords() { l.account.log.Release(l.last.step, l.last.at) }

func (l *loop) count(used *messageUsage) {
	if l.call != 0 {
		l.last.usage.merge(used)
		l.account.log.Count(l.call, l.last.usage.call(l.last.model))
	}
}

// stop notes the reason with which the last response ended.
func (l *loop) stop(reason string, at time.Time) {
	l.last.stopReason, l.whole = reason, l.responses
	l.words.cutOff = reason == "max_tokens" || reason == "model_context_window_exceeded" || reason == "pause_turn"
	l.end(at)
}

// end closes the last response, if it is open.
func (l *loop) end(at time.Time) {
	if l.call == 0 {
		return
	}
	log := l.account.log
	for _, part := range l.last.usage.Iterations {
		if part.Type == "advisor_message" { // it is in no other count of the response
			advice := part.call(l.account.rowName(cmp.Or(part.Model, l.last.model)))
			id := log.Open(provider.CallStep, l.call, at)
			log.Count(id, advice)
			log.Close(id, at, false)
			l.account.explained.add(part.Model, advice)
		}
	}
	log.Close(l.release(), at, false)
	l.noteLimit()
}

func (l *loop) noteLimit() {
	if l.step == steps.Main {
		l.reached = l.account.log.Limit(steps.Main)
	}
}

// endBroken closes a response that will never be whole, and that the CLI does not ask for again.
func (l *loop) endBroken() {
	l.breakOff()
	l.noteLimit()
}

// breakOff closes a response that will never be whole. A limit does not bar its retry.
func (l *loop) breakOff() {
	if l.call != 0 {
		l.account.log.Break(l.release(), time.Time{})
		l.account.doubt(usage.BrokenResponse)
		l.words.broken = true
		l.whole = l.responses
	}
}

// release returns the open call, whose counts will change no more.
func (l *loop) release() steps.ID {
	call, used := l.call, l.last.usage.call(l.last.model)
	l.call = 0
	l.account.explained.add(l.last.asked, used)
	if l.last.stopReason == "" {
		l.account.noteShort(used)
	}
	return call
}

func (l *loop) readBlocks(blocks []block, at time.Time) {
	for i := range blocks {
		switch b := &blocks[i]; b.Type {
		case "text":
			if l.step == steps.Main {
				l.words.add(b.Text)
			}
			if !l.last.full {
				l.last.full = !l.account.log.Say(l.last.step, skim.New(b.Text).Head(provider.MaxStepText))
			}
		case "server_tool_use":
			l.words.clear()
		case "tool_use":
			l.words.clear()
			l.endWords()
			l.openTool(b, at)
		}
	}
}

func (l *loop) openTool(b *block, at time.Time) {
	if !l.last.usedTools {
		l.last.usedTools = true
		l.toolTurns++
	}
	l.last.lastTool = b.ID
	if b.Name == replyTool && l.step == steps.Main { // a reply, and no work
		l.tries.call = b.ID
		return
	}
	log := l.account.log
	if earlier, open := l.tools[b.ID]; open { // a gateway has repeated the id
		l.abandon(earlier, at)
	}
	call, command := toolOf(b.Name, b.Input)
	tool := steps.Tool{ToolCall: call, Shell: command != "" && command == call.Input, CallsModel: b.Name == "WebSearch" || b.Name == "WebFetch"}
	if command != "" && !tool.Shell {
		log.RanCommand(command)
	}
	if !at.IsZero() && at.Before(l.last.began) { // a streamed response is dated when it is read, which may be late
		at = l.last.began
	}
	if id := log.OpenTool(tool, l.step, at); len(l.tools) < maxOpen {
		l.tools[b.ID] = openTool{id, call}
	}
	l.account.noteTool(b, tool, l.step)
}

// readInput reads what the model is given: the results of tools, or a prompt. It says whether it is a prompt.
func (l *loop) readInput(m *message, at time.Time) (isPrompt bool) {
	l.inputSince, isPrompt = true, true
	l.endWords()
	for i := range m.Content {
		if b := &m.Content[i]; b.Type == "tool_result" {
			isPrompt = false
			l.tries.readResult(b)
			if tool, open := l.tools[b.Answers]; open {
				delete(l.tools, b.Answers)
				l.closeTool(tool, b, at)
			}
		}
	}
	return isPrompt
}

func (l *loop) closeTool(tool openTool, result *block, at time.Time) {
	a := l.account
	if result.endedByStop() && a.stopping() {
		a.log.SetUnfinished(tool.step)
	}
	a.log.SetOutput(tool.step, a.outputOf(result))
	a.log.Close(tool.step, at, result.Failed)
	if a.onDenied != nil && result.isDenial() {
		a.onDenied(tool.call)
	}
}

// hasCalled says whether the response that made these tool calls is on record, and new to the gate.
func (l *loop) hasCalled(calls []hookToolCall) bool {
	isLast := l.last.lastTool == "" || slices.ContainsFunc(calls, func(call hookToolCall) bool { return call.ID == l.last.lastTool })
	return isLast && l.last.usedTools && l.toolTurns > l.gated && (l.call == 0 || l.step != steps.Main)
}

func (l *loop) closeTools(at time.Time) {
	for _, tool := range l.tools {
		l.abandon(tool, at)
	}
	clear(l.tools)
}

// abandon closes a tool whose result was not seen.
func (l *loop) abandon(tool openTool, at time.Time) {
	l.account.log.SetUnfinished(tool.step)
	l.account.log.Close(tool.step, at, false)
}
