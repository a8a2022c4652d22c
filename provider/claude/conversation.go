package claude

import (
	"maps"
	"slices"
	"time"

	"rig.internal/launcher/provider"
)

// conversation is what the interactive mode's hooks have said so far.
type conversation struct {
	account *account

	started  bool // past the start-up dialogs
	prompted bool

	// replied says that no turn has begun since the last Stop, which gave the rest.
	replied bool
	reply   string
	tasks   []hookTask
	// repliedAt is when that hook came. The CLI waits for its answer, so any later request is a new one.
	repliedAt time.Time

	failure  *apiError // coarser than the transcript's record of it
	quota    []provider.QuotaWindow
	warnings warningList
}

func (c *conversation) read(h *hook) {
	switch h.Event {
	case "":
		c.readLimits(h)
		return
	case "PermissionRequest":
		call, _ := toolOf(h.ToolName, h.ToolInput)
		c.denied(call)
	case "Elicitation":
		c.warnings.Addf("the MCP server %s asked a question that nobody can answer: %s", h.Server, h.Question)
	}
	c.started = true
	if h.AgentID == "" {
		c.readMainLoop(h)
	}
}

func (c *conversation) denied(call provider.ToolCall) {
	c.warnings.denied(c.account.request.Settings, call)
}

func (c *conversation) readMainLoop(h *hook) {
	a := c.account
	if a.main.responses == 0 && h.Effort.Level != "" {
		a.Effort = h.Effort.Level
	}
	a.setCompacting(h.Event == "PreCompact")
	switch h.Event {
	case "UserPromptSubmit":
		c.prompted, c.replied = true, false
		a.log.Prompted()
	case "PostToolBatch":
		c.replied = false
	case "Stop":
		c.replied, c.repliedAt, c.reply, c.tasks = true, time.Now(), h.Reply, h.Tasks
	case "StopFailure":
		if c.replied = h.Error == outputLimit; c.replied {
			c.repliedAt, c.reply = time.Now(), ""
		} else {
			c.failure = &apiError{kind: h.Error, message: h.Reply, details: h.ErrorDetails}
		}
	}
}

// withdrawReply forgets a reply after which the main loop has called the model again, and says whether it did.
// No hook tells of that when a user's Stop hook sends the agent back to work, or when the hook is lost.
func (c *conversation) withdrawReply() bool {
	withdrawn := c.replied && c.account.debug.lastSent.After(c.repliedAt)
	if withdrawn {
		c.replied, c.reply = false, ""
	}
	return withdrawn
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
		c.account.request.Observer.Quota(windows)
	}
}

func (c *conversation) quotaUsedUp() bool {
	return slices.ContainsFunc(c.quota, func(window provider.QuotaWindow) bool { return window.UsedRatio >= 1 })
}

// hasShells says whether the last Stop left running a task that may never end.
func (c *conversation) hasShells() bool { return slices.ContainsFunc(c.tasks, hookTask.isShell) }

func (t hookTask) isShell() bool { return t.Type == "shell" || t.Type == "monitor" }

// awaitsAgents says whether the last Stop left running a task that will end by itself, or a teammate that is at work.
func (c *conversation) awaitsAgents() bool {
	endsByItself := func(task hookTask) bool { return !task.isShell() && task.Type != teammate }
	return slices.ContainsFunc(c.tasks, endsByItself) || c.teammates() > len(c.account.debug.idleTeammates)
}

// settled says that the agent has replied and only a shell could still wake it.
func (c *conversation) settled() bool { return c.replied && !c.awaitsAgents() }
