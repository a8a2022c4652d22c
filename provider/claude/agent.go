package claude

import (
	"strings"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/steps"
)

// agent is a sub-agent, which has a transcript of its own.
type agent struct {
	*loop
	id           string
	tail         intake.Tail
	open, failed bool
	copying      bool // its lines are those of the loop that it was forked from

	prompt     string // that it was last sent to work with
	identified bool   // its step has its type and its parent
}

// reopen opens its step, as it starts or is sent back to work. line is the prompt's, if there is one.
func (a *agent) reopen(at time.Time, line []byte) {
	if a.open {
		return
	}
	a.prompt, a.identified = promptOf(line), false
	task, parent := a.readMeta()
	a.step, a.open = a.account.log.OpenAgent(task, parent, at), true
}

// identify reads again what may be written after a sub-agent's first line: its own details, and the call that started it.
func (a *agent) identify() {
	if a.open && !a.identified {
		task, parent := a.readMeta()
		a.account.log.SetTool(a.step, task)
		a.account.log.SetParent(a.step, parent)
	}
}

func (a *agent) readMeta() (task provider.ToolCall, parent steps.ID) {
	meta := agentMetaOf(a.tail.Path)
	parent = a.account.spawners[meta.Call]
	a.identified = meta.Type != "" && (meta.Depth <= 1 || parent != steps.Main)
	return meta.task(a.prompt), parent
}

// agentMeta is what the CLI notes of a sub-agent, beside its transcript.
type agentMeta struct {
	Call        string `json:"toolUseId"`
	Depth       int    `json:"spawnDepth"`
	Type        string `json:"agentType"`
	Description string `json:"description"`
}

func agentMetaOf(transcript string) (meta agentMeta) {
	readJSON(strings.TrimSuffix(transcript, ".jsonl")+".meta.json", &meta)
	return meta
}

func (m agentMeta) task(prompt string) provider.ToolCall {
	return provider.ToolCall{Name: plaintext.Head(m.Type, maxMessage), Input: steps.JoinWords(plaintext.Head(m.Description, maxMessage), prompt)}
}

// ended gives the debug log's word of its end, unless it has gone on since.
func (a *agent) ended() (agentEnd, bool) {
	end, ended := a.account.debug.endOf(a.id)
	return end, ended && !end.at.Before(a.lastAt)
}

func (a *agent) hasAnswered() bool { return a.last.stopReason == "end_turn" && !a.inputSince }

func (a *agent) close(at time.Time, failed bool) {
	if a.open {
		a.identify()
		a.end(a.last.at)
		a.endWords()
		a.closeTools(at)
		a.account.log.Close(a.step, at, failed)
		a.open, a.failed, a.prompt = false, failed, ""
		a.account.agentsEnded++
	}
}
