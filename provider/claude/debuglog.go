package claude

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/provider/internal/match"
)

const (
	debugFile = "debug.log"
	// maxLogMessage is how much of a message is read. The rest may quote a tool.
	maxLogMessage = 300
)

// debugLog is what the CLI's debug log has said. In interactive mode nothing else
// tells when an MCP server is ready, that a request is being retried, or that a
// response broke off.
type debugLog struct {
	servers  map[string]serverState
	refusals int // of the credential, since the API last answered
	requests int
	// unanswered says that the last request is the main loop's, and no response has begun.
	unanswered bool
	cut        bool // some response never ended
}

type serverState int

const (
	serverStarting serverState = iota
	serverReady
	serverDead
)

func (d *debugLog) read(line []byte) {
	// A line is a time, a level in brackets and a message.
	_, text, _ := bytes.Cut(line, []byte("] "))
	switch text := string(text[:min(len(text), maxLogMessage)]); {
	case strings.HasPrefix(text, "[API REQUEST]"):
		d.requests++
		d.unanswered = strings.Contains(text, "source=repl_main_thread")
	case strings.HasPrefix(text, "[API:timing] first byte"):
		d.refusals, d.unanswered = 0, false
	case match.HasAnyPrefix(text, "Error streaming", "Stream connection ", "Streaming idle timeout"),
		match.ContainsAny(text, "finalizing partial response", "retrying streaming"):
		d.cut = true
	case strings.HasPrefix(text, "API error (attempt "):
		if _, answer, _ := strings.Cut(text, "): "); match.HasAnyPrefix(answer, "401 ", "403 ") {
			d.refusals++
		}
	case strings.HasPrefix(text, `MCP server "`):
		name, news, _ := strings.Cut(strings.TrimPrefix(text, `MCP server "`), `": `)
		d.readServer(name, news)
	}
}

func (d *debugLog) readServer(name, news string) {
	_, known := d.servers[name]
	switch {
	case !known && len(d.servers) >= maxOpen:
	case strings.HasPrefix(news, "Successfully connected"):
		d.servers[name] = serverReady
	case strings.Contains(news, "onnection failed after"):
		d.servers[name] = serverDead
	case !known && strings.HasPrefix(news, "Starting connection"):
		d.servers[name] = serverStarting
	}
}

// serversIn lists the MCP servers that are in a state.
func (d *debugLog) serversIn(state serverState) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.servers)), func(name string) bool { return d.servers[name] != state })
}
