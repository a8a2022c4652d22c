package claude

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/usage"
)

// maxAgents bounds the sub-agents that are followed.
const maxAgents = 10_000

// The result of a shell command that the CLI ends as it exits starts as that of
// any killed one. Newer versions go on to say why it was killed.
const (
	killedCommand    = `"Exit code 137`
	killedByShutdown = "killed while Claude Code was shutting down"
)

// transcript is what the session's own file has said of an attempt, other than its steps.
type transcript struct {
	tail  intake.Tail // its path is empty until the file is found
	line  envelope    // reused, to spare allocations
	names skim.Names

	messages    int // in it and in those of sub-agents
	prompted    bool
	version     string
	compactions int
	retried     bool      // a response may have broken off
	diedInTool  bool      // the CLI's exit ended a shell command of the main loop
	failure     *apiError // of the main loop's last request

	totals totals // cumulative; nil until the CLI has written them, as it exits
	// respondedSince says that a response of the main loop follows them. Its time cannot tell:
	// that is its content's, and its counts may have come later.
	respondedSince bool
}

func newTranscript(from checkpoint) transcript {
	return transcript{tail: intake.Tail{Offset: from.Sizes[from.Session+".jsonl"]}, prompted: from.Sizes != nil}
}

type costState struct {
	ModelUsage totals `json:"modelUsage"`
}

// streamedEffort is that of the main loop's calls, or "" if it is unknown. The stream never names it.
func (a *account) streamedEffort() string {
	if a.files.version == "" { // the transcript has shown no response yet
		a.readMainTranscript()
	}
	if a.files.version == "" && a.effortCapped {
		return ""
	}
	return a.Effort
}

func (a *account) readMainTranscript() (found bool) {
	main := &a.files.tail
	if _, err := os.Stat(main.Path); err != nil {
		if main.Path = findTranscript(a.ConfigDir, a.Workdir, a.Session); main.Path == "" {
			return false
		}
		a.log.Transcript(main.Path)
	}
	for text := range main.Lines {
		a.readMainLine(text)
	}
	return true
}

func (a *account) readTranscripts() {
	if !a.readMainTranscript() {
		return
	}
	if !a.streamed {
		a.main.endWords() // a response's lines are written together once it is whole
	}
	for _, path := range sessionFiles(a.files.tail.Path)[1:] {
		if agent := a.agentOf(path); agent != nil {
			for text := range agent.tail.Lines {
				a.readAgentLine(agent, text)
			}
			agent.endWords()
			agent.identify()
		}
	}
}

// agentOf returns nil for the file of an earlier run's sub-agent, unless this run has added to it.
func (a *account) agentOf(path string) *agent {
	name := filepath.Base(path)
	id := strings.TrimSuffix(strings.TrimPrefix(name, "agent-"), ".jsonl")
	if known := a.agents[id]; known != nil {
		return known
	}
	tail := intake.Tail{Path: path, Offset: a.Sizes[name]}
	if !tail.Grown() {
		return nil
	}
	if len(a.agents) >= maxAgents {
		a.log.Doubt(usage.RecordsMissing)
		return nil
	}
	a.agents[id] = &agent{loop: newLoop(a, steps.Main), id: id, tail: tail}
	return a.agents[id]
}

// skimLine returns nil for a line of an earlier run, which a fork or a compaction copies with its time.
func (a *account) skimLine(text []byte) (*envelope, time.Time) {
	line := &a.files.line
	line.skim(text, &a.files.names)
	at := line.time()
	if !at.IsZero() && at.Before(a.Began) {
		return nil, at
	}
	if line.Type == "assistant" || line.Type == "user" {
		a.files.messages++
	}
	if line.Subtype == "compact_boundary" {
		a.files.compactions++
	}
	return line, at
}

func (a *account) readMainLine(text []byte) {
	t := &a.files
	switch line, at := a.skimLine(text); {
	case line == nil, line.Sidechain:
	case line.Type == "assistant":
		t.prompted, t.version = true, cmp.Or(line.Version, t.version)
		a.readMainResponse(line, text, at)
	case line.Type == "user":
		t.prompted = true
		if !a.streamed {
			a.readMainInput(line, text, at)
		}
	case line.Type == "cost-state":
		var state costState
		if intake.Decode(text, &state) {
			t.totals, t.respondedSince = state.ModelUsage, false
		}
	case line.Type == "api-request-route":
		if billing := billingOfRoute(text); billing != "" {
			a.bill(billing)
		}
	case line.Subtype == "api_error":
		t.retried = !a.streamed
	}
}

// billingOfRoute reads which kind of credential the CLI has sent. Older versions do not say, and a login may be of either kind.
func billingOfRoute(text []byte) usage.Billing {
	r := skim.New(text)
	for name := range r.Members {
		if string(name) != "credential" {
			continue
		}
		if credential := string(r.Word()); credential == "key" || credential == "token" {
			return usage.Metered
		}
	}
	return ""
}

func (a *account) readMainResponse(line *envelope, text []byte, at time.Time) {
	m := &line.Message
	if m.synthetic() {
		var failed struct {
			IsError bool      `json:"isApiErrorMessage"`
			Code    string    `json:"apiError"`
			APICode string    `json:"apiErrorCode"`
			APIType string    `json:"apiErrorType"`
			Status  int       `json:"apiErrorStatus"`
			Details string    `json:"errorDetails"`
			Limit   limitInfo `json:"quotaLimits"`
		}
		intake.Decode(text, &failed)
		if failed.IsError {
			a.files.failure = &apiError{
				kind: line.Error, code: failed.Code, status: failed.Status, stopReason: m.StopReason,
				message: m.text(), details: failed.Details, limit: failed.Limit,
				apiCode: failed.APICode, apiType: failed.APIType,
			}
		}
		return
	}
	a.Effort, a.files.failure = line.Effort, nil
	if a.streamed {
		return
	}
	a.files.respondedSince = a.files.totals != nil
	a.noteResponse(at)
	a.readResponse(a.main, line, cmp.Or(line.Asked, a.Model), at)
	if m.StopReason == "end_turn" && !a.main.last.usedTools {
		a.log.Replied(a.main.words.reply(""))
	}
	a.request.Observer.Progress(a.log.Turns(), a.main.words.latestText)
}

func (a *account) readMainInput(line *envelope, text []byte, at time.Time) {
	if line.Summary {
		a.readSummary(text)
	}
	m := &line.Message
	if len(m.Content) > 0 {
		// Order alone proves nothing: lines are written late, and the totals at once.
		result := m.Content[0].Result
		a.files.diedInTool = bytes.HasPrefix(result, []byte(killedCommand)) && (a.files.totals != nil || bytes.Contains(result, []byte(killedByShutdown)))
	}
	if !a.files.diedInTool && a.readInput(a.main, m, at) {
		a.log.Prompted()
		a.main.words.readPrompt(text)
	}
}

func (a *account) readAgentLine(agent *agent, text []byte) {
	switch line, at := a.skimLine(text); {
	case line == nil:
	case line.Type == "fork-context-ref":
		agent.copying = true
	case line.Type == "user":
		agent.copying = false
		agent.reopen(at, text)
		if line.Summary { // nothing else shows a sub-agent's compaction
			a.log.Note(provider.Step{Kind: provider.CompactionStep, Start: agent.lastAt, End: at, Words: summaryOf(text)}, agent.step)
		}
		a.readInput(agent.loop, &line.Message, at)
	case line.Type == "assistant" && !agent.copying && !line.Message.synthetic():
		agent.reopen(at, nil)
		a.readResponse(agent.loop, line, line.Asked, at)
	}
}

func (a *account) readInput(l *loop, m *message, at time.Time) (isPrompt bool) {
	l.end(l.last.at)
	l.lastAt = later(l.lastAt, at)
	return l.readInput(m, at)
}

func (a *account) readResponse(l *loop, line *envelope, asked string, at time.Time) {
	m := &line.Message
	if !at.IsZero() && at.Before(l.last.at) {
		return // a copy
	}
	if !l.continues(line) {
		l.begin(m, asked, line.Effort, cmp.Or(l.lastAt, at)) // the start is not recorded, but comes soon after the input
		l.awaitWords()
	}
	l.last.at, l.lastAt, a.lastEnd = at, later(l.lastAt, at), later(a.lastEnd, at)
	l.count(&m.Usage)
	if m.StopReason != "" {
		l.stop(m.StopReason, at)
	}
	l.readBlocks(m.Content, at)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
