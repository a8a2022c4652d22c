package claude

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/provider/internal/reasons"
)

const (
	debugFile = "debug.log"
	// rotatedSuffix is added to the name of a log that has grown too large, and the CLI starts a new one.
	rotatedSuffix = ".1"
	// maxLogMessage is how much of a message is read. The rest may quote a tool.
	maxLogMessage = 300
	// maxLogError is how much is read of a message that quotes the API's error.
	maxLogError = 4096
)

// debugLog is what the CLI's debug log has said. It is the only record of every
// request, whichever part of the CLI sends it, and each is logged before it leaves.
type debugLog struct {
	tail intake.Tail
	file os.FileInfo // that tail's offset is in

	present  bool // it has lines of the level at which requests are logged
	requests int
	begun    int // responses that have had a first byte
	// sent counts each origin's requests, less those that are known to have been rejected.
	sent [originCount]int
	// waiting counts the requests that have neither an error nor a first byte.
	waiting int
	// lone is the origin of the waiting request, if nothing else can be meant by an error.
	lone       origin
	unstreamed bool // the next request will log no first byte
	broken     bool // a response broke off
	aborted    bool // the CLI gave one up
	firstTry   bool // the latest error was its request's first
	refusals   int  // of the credential, since the API last answered

	answer  reasons.Error // the last error, if the API has not answered since
	retried bool          // the CLI has asked again after it, or is about to

	// sidePending says that the main loop has not gone on since the last side call.
	sidePending bool
	// jobs has the sources of the background jobs that have called a model and not finished.
	jobs map[string]bool
	// forks has the usage of each compaction and job, until the account takes it.
	forks []pricing.Tokens

	agentEnds map[string]agentEnd
	// agentPending says that a sub-agent has sent a request since one last ended.
	agentPending bool
	// agentCut says that a sub-agent has been stopped. It may complete later, but not the call that it gave up.
	agentCut bool
	// lastSent is when the main loop last began a request.
	lastSent time.Time
	// lastEnd is when a sub-agent, a fork or a hook's call last ended.
	lastEnd time.Time
	// exitAt is when the CLI began to exit, just before it took its totals.
	exitAt time.Time

	// idleTeammates has when each teammate that waits for more work gave its answer, by its name.
	idleTeammates map[string]time.Time
	lateHooks     []string // that the CLI cut off
	// undecidedHooks counts the prompt hooks that have asked a model and have no answer. The CLI gives such a call up without a word.
	undecidedHooks int

	usedProfile bool // a Console profile has taken the place of any login

	servers map[string]serverState // MCP's
}

type agentEnd struct {
	at        time.Time
	completed bool
}

type serverState int

const (
	serverStarting serverState = iota
	serverReady
	serverDead
)

func newDebugLog(path string) debugLog {
	return debugLog{
		tail: intake.Tail{Path: path}, jobs: map[string]bool{}, agentEnds: map[string]agentEnd{},
		idleTeammates: map[string]time.Time{}, servers: map[string]serverState{},
	}
}

// refresh reads what the CLI has logged since the last call.
func (d *debugLog) refresh() {
	file, err := os.Stat(d.tail.Path)
	if err != nil {
		return
	}
	if !os.SameFile(file, d.file) {
		d.readAll(&intake.Tail{Path: d.tail.Path + rotatedSuffix, Offset: d.tail.Offset})
		d.tail, d.file = intake.Tail{Path: d.tail.Path}, file
	}
	d.readAll(&d.tail)
}

func (d *debugLog) readAll(tail *intake.Tail) {
	for line := range tail.Lines {
		d.read(line)
	}
}

func (d *debugLog) read(line []byte) {
	// A line is a time, a level in brackets and a message.
	head, message, _ := bytes.Cut(line, []byte("] "))
	stamp, level, _ := bytes.Cut(head, []byte(" ["))
	isDebug := string(level) == "DEBUG"
	d.present = d.present || isDebug
	switch text := string(message[:min(len(message), maxLogMessage)]); {
	case strings.HasPrefix(text, "[API REQUEST] /"):
		d.readRequest(text, stamp)
	case strings.HasPrefix(text, "[API:timing] first byte"):
		d.waiting, d.lone, d.refusals = max(0, d.waiting-1), unknownOrigin, 0
		d.answer, d.retried = reasons.Error{}, false
		d.begun++
	case match.HasAnyPrefix(text, "API error (attempt ", `"API error (attempt `): // quoted, if it has several lines
		d.readError(string(message[:min(len(message), maxLogError)]))
	case strings.HasPrefix(text, "Streaming aborted"):
		d.aborted = true
	case strings.HasPrefix(text, "Streaming endpoint returned 404"):
		d.unstreamed = true
	case !isDebug && tellsOfBreak(text):
		d.broken = true
		d.unstreamed = strings.Contains(text, "falling back to non-streaming")
	case strings.HasPrefix(text, "[Stall] agent_completion "):
		d.readAgentEnd(text, stamp)
	case strings.HasPrefix(text, teamLog):
		d.readTeammate(strings.TrimPrefix(text, teamLog), stamp)
	case match.HasAnyPrefix(text, "Hook ", "Hooks: ", `"Hooks: `):
		d.readHook(strings.TrimPrefix(text, `"`), message, stamp)
	case strings.HasPrefix(text, "Forked agent ["):
		d.readFork(text, stamp)
	case strings.HasPrefix(text, "[uds-messaging] Shutting down"):
		d.exitAt = parseTime(stamp)
	case strings.HasPrefix(text, "Using Anthropic profile auth"):
		d.usedProfile = true
	case strings.HasPrefix(text, `MCP server "`):
		name, news, _ := strings.Cut(strings.TrimPrefix(text, `MCP server "`), `": `)
		d.readServer(name, news)
	}
}

// tellsOfBreak reads a warning or an error. The CLI has many wordings for a
// response that broke off, so all that are about a stream count, but for the harmless ones.
func tellsOfBreak(text string) bool {
	aboutStream := match.HasAnyPrefix(text, "Stream ", "Streaming ", "Error streaming", "Mid-stream")
	aboutRetry := match.ContainsAny(text, "finalizing partial response", "retrying streaming")
	harmless := match.ContainsAny(text, "Streaming stall detected", "Streaming idle warning", "Streaming completed with", "response already complete")
	return (aboutStream || aboutRetry) && !harmless
}

// field is the value of a message's name=value.
func field(text, name string) string {
	_, rest, _ := strings.Cut(text, " "+name+"=")
	value, _, _ := strings.Cut(rest, " ")
	return value
}

func (d *debugLog) readRequest(text string, stamp []byte) {
	path, _, _ := strings.Cut(strings.TrimPrefix(text, "[API REQUEST] "), " ")
	// Anthropic's, Bedrock's and Vertex's paths for a model call. Counting tokens is free.
	callsModel := strings.HasSuffix(path, "/messages") || match.ContainsAny(path, "/invoke", "awPredict")
	if !callsModel || strings.Contains(path, "count-tokens") {
		return
	}
	source := field(text, "source")
	from := originOf(source)
	d.requests++
	d.sent[from]++
	// The CLI drops an agent hook's last response once it has the verdict, and does not say whether its counts had come.
	d.aborted = d.aborted || source == "hook_agent"
	switch from {
	case mainLoop:
		d.sidePending, d.lastSent = false, parseTime(stamp)
	case subagent:
		d.agentPending = true
	case compaction, sideCall:
		d.sidePending = true
	case background:
		if len(d.jobs) < maxOpen {
			d.jobs[source] = true
		}
	default:
		return // it logs no answer
	}
	d.lone = unknownOrigin
	if d.waiting == 0 {
		d.lone = from
	}
	if !d.unstreamed {
		d.waiting++
	}
	d.unstreamed = false
}

// lastAnswer is the API's last error. The CLI writes its log in the background, so it can
// be a moment behind the news of an error with that status.
func (d *debugLog) lastAnswer(status int) reasons.Error {
	const patience, interval = 400 * time.Millisecond, 5 * time.Millisecond // it waits longer than that to retry
	deadline := time.Now().Add(patience)
	for d.refresh(); status != 0 && d.answer.Status != status && d.file != nil && time.Now().Before(deadline); d.refresh() {
		time.Sleep(interval)
	}
	return d.answer
}

// readError reads the end of a request that got no response.
func (d *debugLog) readError(text string) {
	attempt, answer, _ := strings.Cut(text, "): ")
	number, body, _ := strings.Cut(answer, " ")
	status, _ := strconv.Atoi(number) // "undefined" if there was no answer
	d.answer = reasons.Read(reasons.ClaudeCode, status, []byte(strings.TrimPrefix(body, number+" ")))
	d.firstTry = strings.Contains(attempt, "attempt 1/")
	d.retried = !d.firstTry
	switch {
	case (status == http.StatusUnauthorized || status == http.StatusForbidden) && d.answer.Reason() == provider.Auth:
		d.refusals++
	case strings.HasPrefix(answer, "undefined ") && match.ContainsAny(answer, "timed out", "aborted"):
		d.aborted = true // the API may have been at work on it
	}
	d.sent[d.lone]--
	d.waiting, d.lone = max(0, d.waiting-1), unknownOrigin
}

func (d *debugLog) readAgentEnd(text string, stamp []byte) {
	d.lastEnd, d.agentPending = parseTime(stamp), false
	completed := field(text, "exitPath") == "completed"
	if !completed {
		d.agentCut = true
		d.aborted = d.aborted || field(text, "finalStopReason") == "null"
	}
	if len(d.agentEnds) < maxAgents {
		d.agentEnds[field(text, "agentId")] = agentEnd{at: d.lastEnd, completed: completed}
	}
}

func (d *debugLog) readFork(text string, stamp []byte) {
	label, news, _ := strings.Cut(strings.TrimPrefix(text, "Forked agent ["), "] ")
	_, counts, finished := strings.Cut(news, "totalUsage: ")
	if !finished {
		return
	}
	delete(d.jobs, label)
	d.lastEnd = parseTime(stamp)
	var used pricing.Tokens
	_, _ = fmt.Sscanf(counts, "input=%d output=%d cacheRead=%d cacheCreate=%d", &used.Input, &used.Output, &used.CacheRead, &used.CacheWriteShort)
	if !strings.HasPrefix(news, "finished: 0 messages") {
		d.forks = append(d.forks, used)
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

// parseTime is zero for what is no time.
func parseTime(stamp []byte) (at time.Time) {
	if len(stamp) > 0 {
		_ = at.UnmarshalText(stamp)
	}
	return at
}
