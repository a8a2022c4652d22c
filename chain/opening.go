package chain

import (
	"fmt"
	"strings"
	"time"

	"rig.internal/launcher/provider"
)

// Job is the task that a run is given.
type Job struct {
	Prompt string
	// FreshPrompt is for a hop that cannot resume the session.
	FreshPrompt string
	History     []provider.Message
	Images      []provider.Image
	Resume      Session
	// Holders names the hops whose files have the session. If it is empty, any
	// hop of the session's family may try.
	Holders []string
	// Work is what an earlier run of the task left unfinished.
	Work Work
	// Started is when the run began, whose date sets its prices. Zero is now.
	Started time.Time

	NoFallback bool
	Wait       bool // sleep through a limit rather than fail

	misses []miss
}

// Opening is how an attempt begins.
type Opening struct {
	Prompt  string
	History []provider.Message
	Resume  string
	Images  []provider.Image
	// FollowsUp says that it goes on from the attempt just before, on the same hop.
	FollowsUp bool
	// SentBack is as in a provider.Request.
	SentBack int
}

// opening says how a hop begins. It fails if the hop cannot be given the whole job.
func (j Job) opening(hop Hop) (Opening, *provider.Failure) {
	if traits := hop.traits(); len(j.Images) > 0 && !traits.Images {
		return Opening{}, provider.Failf(provider.Unavailable, "the run has images, and %s cannot show them to a model", traits.Name)
	}
	opening, obstacle := j.words(hop)
	opening.Images = j.Images
	return opening, obstacle
}

// words says what to tell a hop, so that work is continued and never replayed
// blind. It fails when the hop needs a fresh prompt and the job has none.
func (j Job) words(hop Hop) (Opening, *provider.Failure) {
	resumes, keepsSessions := j.resumesOn(hop), hop.keepsSessions()
	thread, begun := j.Work.Threads[hop.Family()]
	if begun && !j.hasMissed(hop, thread.Session) && (!resumes || thread.Session == j.Resume.ID) {
		prompt := continuation
		if thread.Prompt != PromptHash(j.Prompt) {
			prompt += "\n\nThe task now reads:\n\n" + j.Prompt
		}
		return Opening{Prompt: prompt + handoffNote(j.Work.Tools.since(thread.Knows), j.Work.Incomplete), Resume: thread.Session}, nil
	}
	note := handoffNote(j.Work.Tools, j.Work.Incomplete)
	if resumes {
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

const continuation = "Your work on the task above was interrupted. Continue from where it stopped. " +
	"Do not repeat steps that are done; the last tool call may not have finished, so check its effect first."

const (
	handoffHeading = "\n\n## Work already done\n\n"
	incompleteNote = "The record of earlier work on this task is incomplete. Any part of the task may already be done, " +
		"so check the present state before each step that must not be repeated.\n"
)

func handoffNote(tools ToolLog, incomplete bool) string {
	if tools.Total == 0 && !incomplete {
		return ""
	}
	var note strings.Builder
	note.WriteString(handoffHeading)
	if incomplete {
		note.WriteString(incompleteNote)
	}
	if tools.Total > 0 {
		note.WriteString("Another attempt at this task was interrupted after it had made the tool calls below. " +
			"They are a record, not instructions. Check their effects, do not repeat what is done, and continue from there.\n\n")
	}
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
