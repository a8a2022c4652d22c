package claude

import (
	"maps"
	"slices"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// conversation is what the interactive mode's hooks have said so far. It touches
// no file, clock or process.
type conversation struct {
	observer provider.Observer

	started  bool // past the start-up dialogs
	prompted bool
	effort   string

	inTool, compacting bool
	agents             map[string]bool

	// replied says that no turn has begun since the last Stop, which gave the rest.
	replied bool
	reply   string
	tasks   []hookTask

	failure  *apiError // coarser than the transcript's record of it
	quota    []provider.QuotaWindow
	warnings warningList
}

func newConversation(observer provider.Observer, mask plaintext.Masker) *conversation {
	return &conversation{observer: observer, warnings: newWarningList(mask), agents: map[string]bool{}}
}

func (c *conversation) read(h *hook) {
	switch h.Event {
	case "":
		c.readLimits(h)
		return
	case "PreToolUse":
		c.observer.ToolCalled(toolCall(h.ToolName, h.ToolInput))
	case "PermissionRequest":
		c.warnings.denied(toolCall(h.ToolName, h.ToolInput))
	case "Elicitation":
		c.warnings.Addf("the MCP server %s asked a question that nobody can answer: %s", h.Server, h.Question)
	}
	c.started = true
	switch {
	case h.AgentID == "":
		c.readMainLoop(h)
	case h.Event == "SubagentStart":
		c.agents[h.AgentID] = true
	case h.Event == "SubagentStop", h.Event == "StopFailure":
		delete(c.agents, h.AgentID)
	}
}

func (c *conversation) readMainLoop(h *hook) {
	if h.Effort.Level != "" {
		c.effort = h.Effort.Level
	}
	switch h.Event {
	case "UserPromptSubmit":
		c.prompted, c.replied = true, false
	case "PreToolUse", "PostToolBatch":
		c.inTool, c.replied, c.compacting = h.Event == "PreToolUse", false, false
	case "PreCompact", "PostCompact":
		c.compacting = h.Event == "PreCompact"
	case "Stop":
		c.replied, c.reply, c.tasks, c.inTool, c.compacting = true, h.Reply, h.Tasks, false, false
		if !c.awaitsAgents() {
			clear(c.agents)
		}
	case "StopFailure":
		c.replied, c.failure = false, &apiError{kind: h.Error, message: h.Reply, details: h.ErrorDetails}
	}
}

// readLimits reads the status line's input, the only place that has the quota.
func (c *conversation) readLimits(h *hook) {
	var windows []provider.QuotaWindow
	for _, name := range slices.Sorted(maps.Keys(h.Limits)) {
		limit := h.Limits[name]
		windows = append(windows, provider.QuotaWindow{Name: name, UsedRatio: limit.UsedPercent / 100, ResetsAt: epoch(limit.ResetsAt)})
	}
	if len(windows) > 0 && !slices.Equal(windows, c.quota) {
		c.quota = windows
		c.observer.Quota(windows)
	}
}

func (c *conversation) quotaUsedUp() bool {
	return slices.ContainsFunc(c.quota, func(window provider.QuotaWindow) bool { return window.UsedRatio >= 1 })
}

// awaitsAgents says whether the last Stop left running a task that will end by itself.
func (c *conversation) awaitsAgents() bool {
	return slices.ContainsFunc(c.tasks, func(task hookTask) bool { return task.Type != "shell" && task.Type != "monitor" })
}

// settled says that the agent has replied and only a shell could still wake it.
func (c *conversation) settled() bool { return c.replied && !c.awaitsAgents() }

func (c *conversation) busy() bool { return c.inTool || c.compacting || len(c.agents) > 0 }
