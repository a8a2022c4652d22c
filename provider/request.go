package provider

import (
	"encoding/json"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// Request is everything that one attempt needs.
type Request struct {
	Settings Settings
	Agent    Agent

	Prompt  string
	History []Message // earlier messages; never set with Resume
	Resume  string    // the session to continue, or empty for a new one
	Images  []Image   // shown with the prompt; only to a provider whose Traits take them
	// SentBack counts the replies that earlier attempts on this hop have had
	// sent back for missing the replySchema.
	SentBack int

	Workdir string   // absolute
	Environ []string // the environment to start from, as NAME=value
	// Withheld has the credentials that were taken out of Environ as not this
	// hop's. No child gets one, unless the config asks for it as ${NAME}.
	Withheld map[string]string
	// ForTools names the variables that tools must see even if their CLI filters
	// their environment. None is a secret.
	ForTools []string

	// Scratch is a private directory that is removed after the attempt. Only
	// Run may use it; to Describe it is just a name.
	Scratch string
	// Cache is a directory that outlives the run, for facts that are slow to
	// learn. It is empty when there is none.
	Cache string
	// Marker tags the attempt's processes, so that they can be found and ended.
	Marker string

	// OverBudget, if set, says whether an attempt that has made these calls has
	// used up the run's budget. It must then stop, with reason Budget, unless
	// it has already given its reply.
	OverBudget func([]usage.Call) bool
	// Prices tells what the launcher knows about a model.
	Prices *pricing.Table

	// Mask, if set, hides the run's secrets in a text. The run masks all that
	// it shows, but cannot know half a secret: call Mask before cutting a text.
	Mask func(string) string

	Observer Observer // never nil in Run
}

// Agent is what a character gives to every hop.
type Agent struct {
	SystemPrompt string
	Tools        []HTTPTool
	MCPServers   map[string]MCPServer
}

// HTTPTool is a web service whose endpoints the API providers offer as tools.
type HTTPTool struct {
	URL       string     `json:"url"`
	Endpoints []Endpoint `json:"endpoints"`
}

// Endpoint is one tool of an HTTPTool.
type Endpoint struct {
	Method      string `json:"method"`
	Path        string `json:"path"`
	Description string `json:"description"`
}

// MCPServer is a stdio server (Command) or a remote one (URL).
type MCPServer struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Image is a file that the run has found to be a picture.
type Image struct {
	Path      string // absolute
	MediaType string // image/png, image/jpeg, image/gif or image/webp
}

// Message is one earlier message of a conversation.
type Message struct {
	Role    string `json:"role"` // "user" or "assistant"
	Content string `json:"content"`
}

// Observer hears of an attempt as it runs. Its methods may be called from any
// goroutine until Run returns.
type Observer interface {
	// Alive reports a sign of life; it is cheap enough to call for each line.
	// While busy (a tool, sub-agent or compaction runs), silence is not idleness.
	Alive(busy bool)
	// Checkpoint gives the session's id, if known, and what Recover would need.
	// It is first called before the CLI starts, and again when either changes.
	Checkpoint(session string, checkpoint json.RawMessage)
	// Progress gives the main loop's model calls so far, and its latest words.
	// Those are asked for before Progress returns, or not at all.
	Progress(turns int, words func() string)
	// ToolCalled reports a tool call as it starts, a sub-agent's too.
	ToolCalled(ToolCall)
	// Quota reports the account's usage windows when they change.
	Quota([]QuotaWindow)
	// Notice is a line for the operator's log.
	Notice(message string)
}

// ToolObserver is an Observer that also hears how each tool call ended, from
// the providers that run tools themselves.
type ToolObserver interface {
	ToolEnded(name string, failed bool, took time.Duration)
}

// ToolCall is a tool's name and a short form of its input.
type ToolCall struct {
	Name  string `json:"name"`
	Input string `json:"input"`
}
