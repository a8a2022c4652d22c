package codex

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

// stream is what `codex exec --json` has said so far.
type stream struct {
	threadID  string
	started   bool // the turn, that is
	completed bool
	failed    bool
	// message is the latest error's, the turn's own once it has failed.
	message string
	total   tokenUsage // of the whole thread, without sub-agents and compaction
	notice  string     // the latest warning

	running int  // tools that started and have not ended
	busy    bool // one of them started since the agent last spoke
	// delegated says that the agent has called on a sub-agent.
	delegated bool

	replies   int
	replyLine []byte // decoded only when asked for
	skipped   bool   // it was over the line limit
	remarked  bool   // a tool has started since
}

// news is what a line of the stream may call for.
type news int

const (
	noNews news = iota
	threadStarted
	itemEnded
	toolStarted
	noticed
	errored
	turnEnded
)

type streamEvent struct {
	ThreadID string     `json:"thread_id"`
	Message  string     `json:"message"`
	Usage    tokenUsage `json:"usage"`
	Error    struct {
		Message string `json:"message"`
	} `json:"error"`
	Item struct {
		Type      string         `json:"type"`
		Text      string         `json:"text"`
		Message   string         `json:"message"`
		Command   string         `json:"command"`
		Server    string         `json:"server"`
		Tool      string         `json:"tool"`
		Query     string         `json:"query"`
		Arguments jsontext.Value `json:"arguments"`
		Changes   jsontext.Value `json:"changes"`
	} `json:"item"`
}

func decodeStreamEvent(line []byte) (streamEvent, bool) {
	var event streamEvent
	whole := intake.Decode(line, &event)
	return event, whole
}

func isItemEvent(kind []byte) bool {
	return string(kind) == "item.started" || string(kind) == "item.completed"
}

func (s *stream) read(line lines.Line) news {
	kind, itemKind := classify(line.Text, "item", isItemEvent)
	switch string(kind) {
	case "item.started":
		if isTool(itemKind) {
			s.running++
			s.remarked = true
			s.busy, s.delegated = true, s.delegated || string(itemKind) == "collab_tool_call"
			return toolStarted
		}
	case "item.completed":
		return s.readItem(itemKind, line)
	case "turn.started":
		s.started = true
	case "thread.started", "error", "turn.completed", "turn.failed":
		if event, whole := decodeStreamEvent(line.Text); whole {
			return s.readTurnEvent(string(kind), event)
		}
	}
	return noNews
}

func (s *stream) readTurnEvent(kind string, event streamEvent) news {
	switch kind {
	case "thread.started":
		if s.threadID != "" || event.ThreadID == "" {
			return noNews
		}
		s.threadID = event.ThreadID
		return threadStarted
	case "error":
		s.message = event.Message
		return errored
	case "turn.completed":
		s.completed, s.failed, s.total = true, false, event.Usage
	default:
		s.completed, s.failed, s.message = false, true, cmp.Or(event.Error.Message, s.message)
	}
	s.busy = false
	return turnEnded
}

func (s *stream) readItem(kind []byte, line lines.Line) news {
	switch {
	case string(kind) == "error":
		event, _ := decodeStreamEvent(line.Text)
		s.notice = event.Item.Message
		return noticed
	case string(kind) == "agent_message":
		s.replies++
		s.busy, s.remarked, s.skipped, s.replyLine = false, false, line.TooLong, s.replyLine[:0]
		if !line.TooLong {
			s.replyLine = append(s.replyLine, line.Text...)
		}
	case isTool(kind):
		s.running = max(0, s.running-1)
		s.busy = s.busy && s.running > 0
	}
	return itemEnded
}

func isTool(itemKind []byte) bool {
	switch string(itemKind) {
	case "command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call":
		return true
	}
	return false
}

// words is the agent's latest message.
func (s *stream) words() string {
	event, _ := decodeStreamEvent(s.replyLine)
	return event.Item.Text
}

// reply is as much of the reply as the stream shows.
func (s *stream) reply() reply {
	if s.remarked {
		return reply{}
	}
	return reply{final: []string{s.words()}, tooLong: s.skipped}
}

// streamedTool describes the tool of an item.started line, in the rollout's terms.
func streamedTool(line []byte) provider.ToolCall {
	event, _ := decodeStreamEvent(line)
	switch item := event.Item; item.Type {
	case "command_execution":
		return newToolCall(shellTool, item.Command)
	case "file_change":
		return newToolCall(patchTool, string(item.Changes))
	case "mcp_tool_call":
		return newToolCall(strings.Join([]string{"mcp", item.Server, item.Tool}, "__"), string(item.Arguments))
	default:
		return newToolCall(cmp.Or(item.Tool, item.Type), item.Query)
	}
}

// rerouteIn reads the notice "model rerouted: A -> B (why)".
func rerouteIn(notice string) (from, to string, found bool) {
	_, err := fmt.Sscanf(plaintext.Head(notice, maxQuoted), "model rerouted: %s -> %s", &from, &to)
	return from, to, err == nil
}
