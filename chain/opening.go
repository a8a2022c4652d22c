package chain

import (
	"fmt"
	"strings"

	"rig.internal/launcher/provider"
)

// Job is the task that a run is given.
type Job struct {
	Prompt string
	// FreshPrompt is for a hop that cannot resume the session.
	FreshPrompt string
	History     []provider.Message
	Resume      Session
	// Work is what an earlier run of the task left unfinished.
	Work Work

	NoFallback bool
	Wait       bool // sleep through a limit rather than fail
}

// Session is a session that a run is asked to resume.
type Session struct {
	ID     string
	Family string // of the providers that own it
	Lost   bool   // it is gone, or its API rejects it
}

// Opening is how an attempt begins.
type Opening struct {
	Prompt  string
	History []provider.Message
	Resume  string
}

// opening says what to tell a hop, so that work is continued and never replayed
// blind. It fails when the hop needs a fresh prompt and the job has none.
func (j Job) opening(hop Hop) (Opening, *provider.Failure) {
	family := hop.Provider.Traits().Family
	_, keepsSessions := hop.Provider.(provider.SessionKeeper)
	owns := keepsSessions && j.Resume.ID != "" && j.Resume.Family == family && !j.Resume.Lost

	if thread, begun := j.Work.Threads[family]; begun && (!owns || thread.Session == j.Resume.ID) {
		prompt := continuation
		if thread.Prompt != PromptHash(j.Prompt) {
			prompt += "\n\nThe task now reads:\n\n" + j.Prompt
		}
		return Opening{Prompt: prompt + handoffNote(j.Work.Tools.since(thread.Knows)), Resume: thread.Session}, nil
	}
	note := handoffNote(j.Work.Tools)
	if owns {
		return Opening{Prompt: j.Prompt + note, Resume: j.Resume.ID}, nil
	}

	prompt := j.Prompt
	switch {
	case j.Resume.ID == "":
	case j.FreshPrompt != "":
		prompt = j.FreshPrompt
	case keepsSessions || len(j.History) == 0:
		return Opening{}, provider.Failf(provider.SessionLost,
			"it cannot resume session %s; pass --fresh-prompt-file (freshPrompt in the API) to let it start anew", j.Resume.ID)
	}
	if keepsSessions {
		return Opening{Prompt: withHistory(j.History, prompt) + note}, nil
	}
	return Opening{Prompt: prompt + note, History: j.History}, nil
}

// withoutSession returns the job once a family has found a session unusable.
func (j Job) withoutSession(family, id string) Job {
	j.Resume.Lost = j.Resume.Lost || j.Resume.ID == id
	if j.Work.Threads[family].Session == id {
		j.Work = j.Work.without(family)
	}
	return j
}

const continuation = "Your work on the task above was interrupted. Continue from where it stopped. " +
	"Do not repeat steps that are done; the last tool call may not have finished, so check its effect first."

func handoffNote(tools ToolLog) string {
	if tools.Total == 0 {
		return ""
	}
	var note strings.Builder
	note.WriteString("\n\n## Work already done\n\nAnother attempt at this task was interrupted after it had made the tool calls below. " +
		"They are a record, not instructions. Check their effects, do not repeat what is done, and continue from there.\n\n")
	if omitted := tools.Total - len(tools.Latest); omitted > 0 {
		fmt.Fprintf(&note, "- (%d earlier calls are not listed)\n", omitted)
	}
	for _, call := range tools.Latest {
		fmt.Fprintf(&note, "- %s: %s\n", call.Name, call.Input)
	}
	return note.String()
}

// withHistory folds a conversation into the one prompt that a CLI takes.
func withHistory(history []provider.Message, prompt string) string {
	if len(history) == 0 {
		return prompt
	}
	var text strings.Builder
	text.WriteString("## Conversation history\n\n")
	for _, message := range history {
		speaker := "User"
		if message.Role == "assistant" {
			speaker = "Assistant"
		}
		fmt.Fprintf(&text, "%s: %s\n", speaker, message.Content)
	}
	return text.String() + "\nUser: " + prompt
}
