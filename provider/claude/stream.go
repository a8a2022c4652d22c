package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/usage"
)

// maxOpen bounds the tools and tasks that are remembered as running.
const maxOpen = 1000

type systemLine struct {
	Subtype   string `json:"subtype"`
	Model     string `json:"model"`
	Version   string `json:"claude_code_version"`
	KeySource string `json:"apiKeySource"`
	Servers   []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`

	Status      string `json:"status"`
	TaskID      string `json:"task_id"`
	TaskType    string `json:"task_type"`
	Description string `json:"description"`
	Attempt     int    `json:"attempt"`
	ErrorStatus int    `json:"error_status"`
	Ambient     bool   `json:"ambient"` // the task is the CLI's housekeeping
	Patch       struct {
		Status string `json:"status"`
	} `json:"patch"`

	Lost      []string `json:"lost"`
	ErrorCode string   `json:"error_code"`
}

type resultLine struct {
	Subtype    string         `json:"subtype"`
	Turns      *int           `json:"num_turns"`
	IsError    bool           `json:"is_error"`
	Text       string         `json:"result"`
	Structured jsontext.Value `json:"structured_output"`
	Errors     []string       `json:"errors"`
	StopReason string         `json:"stop_reason"`
	Terminal   string         `json:"terminal_reason"`
	APICode    string         `json:"api_error"`
	APIStatus  int            `json:"api_error_status"`
	ErrorCode  string         `json:"api_error_code"`
	Startup    string         `json:"startup_failure_reason"`
	ErrorType  string         `json:"api_error_type"`

	Totals    totals `json:"modelUsage"`
	SinceLast totals `json:"model_usage_since_last_result"`
	Denials   []struct {
		Tool  string         `json:"tool_name"`
		Input jsontext.Value `json:"tool_input"`
	} `json:"permission_denials"`
}

// aborted says that a signal ended the turn, wherever it had got to.
func (r *resultLine) aborted() bool { return strings.HasPrefix(r.Terminal, "aborted") }

func (r *resultLine) failed() bool {
	return r.IsError || strings.HasPrefix(r.Subtype, "error") || r.StopReason == "refusal"
}

// stream is what print mode's output has said so far. It gives the account the main loop.
type stream struct {
	account *account
	mask    plaintext.Masker

	line     envelope // reused, to spare allocations
	names    skim.Names
	warnings warningList
	latest   func() string // the main loop's words

	started bool
	version string
	limit   limitInfo

	errorKind string // of the main loop's last response
	refusals  int    // of the credential, for the request under way
	tasks     map[string]task
	compacted bool // the next prompt is a summary

	result  *resultLine // the last one
	replied bool        // no turn has begun since
	thisRun totals      // nil from versions that give only the session's
}

type task struct {
	description string
	shell       bool
}

func newStream(a *account, mask plaintext.Masker) *stream {
	a.streamed = true
	return &stream{account: a, mask: mask, warnings: newWarningList(mask), latest: a.main.words.latestText, tasks: map[string]task{}}
}

// read takes one line, or the start of an overlong one, which has been skimmed into s.line.
func (s *stream) read(text []byte) {
	line := &s.line
	if line.Parent != "" {
		return // the stream has only some of a sub-agent's messages, and its transcript has all
	}
	switch line.Type {
	case "assistant":
		s.readResponse(line)
	case "user":
		main := s.account.main
		if main.lastAt = line.time(); main.readInput(&line.Message, main.lastAt) {
			main.words.readPrompt(text)
			main.tries.readPrompt(text)
			if s.compacted {
				s.account.readSummary(text)
			}
			s.compacted = false
		}
	case "stream_event":
		s.readEvent(line)
	case "system":
		var system systemLine
		intake.Decode(text, &system)
		s.readSystem(&system, line.Error)
	case "rate_limit_event":
		var event struct {
			Limit limitInfo `json:"rate_limit_info"`
		}
		intake.Decode(text, &event)
		s.readLimit(event.Limit)
	case "result":
		if result := new(resultLine); intake.Decode(text, result) {
			s.readResult(result)
		}
	}
}

func (s *stream) beginResponse(m *message) {
	a := s.account
	a.main.breakOff()
	a.setCompacting(false)
	a.noteResponse(time.Now())
	a.main.begin(m, a.Model, a.streamedEffort(), a.main.lastAt) // the request follows soon on its input
	a.main.lastAt, a.main.last.at = time.Time{}, time.Time{}
	s.errorKind, s.refusals = "", 0
	s.setReplied(false)
}

func (s *stream) endResponse(stopReason string) {
	s.account.lastEnd = time.Now()
	s.account.log.SetEffort(s.account.main.call, s.account.streamedEffort())
	s.account.main.stop(stopReason, s.account.main.last.at)
}

func (s *stream) setReplied(replied bool) {
	s.replied = replied
	s.account.log.SetWaiting(replied)
}

func (s *stream) readResponse(line *envelope) {
	m, main := &line.Message, s.account.main
	if line.Error != "" || m.synthetic() {
		s.errorKind = line.Error
		return
	}
	arriving := main.call != 0
	if arriving && m.ID != main.last.id || !arriving && !main.continues(line) { // it was not streamed
		s.beginResponse(m)
		main.awaitWords()
		s.endResponse(m.StopReason)
	}
	main.last.at = line.time()
	main.readBlocks(m.Content, main.last.at)
	turns := s.account.log.Turns()
	if main.call != 0 {
		turns++
	}
	s.account.request.Observer.Progress(turns, s.latest)
}

func (s *stream) readEvent(line *envelope) {
	switch event, main := &line.Event, s.account.main; {
	case event.Type == "message_start":
		s.beginResponse(&event.Message)
	case event.Type == "message_delta" && main.call != 0:
		main.count(&event.Usage)
		if event.Delta.StopReason != "" {
			s.endResponse(event.Delta.StopReason)
		} else {
			main.whole = main.responses // unless more follows
		}
	case event.Type == "message_stop" && main.whole < main.responses:
		main.endBroken()
	case event.Type == "message_stop":
		main.end(time.Time{})
	}
}

func (s *stream) readSystem(system *systemLine, errorKind string) {
	switch a := s.account; system.Subtype {
	case "init":
		s.started, s.version, a.Model = true, system.Version, cmp.Or(system.Model, a.Model)
		s.setReplied(false)
		a.log.Prompted()
		// The CLI names a Console login's key even when it sends a subscription's token.
		unused := system.KeySource == "/login managed key" && a.Billing == usage.Subscription
		if system.KeySource != "" && system.KeySource != "none" && !unused {
			a.bill(usage.Metered)
		}
		for _, server := range system.Servers {
			if server.Status == "failed" || server.Status == "needs-auth" {
				s.warnings.deadServer(server.Name)
			}
		}
	case "status":
		a.setCompacting(system.Status == "compacting")
	case "compact_boundary":
		s.compacted = true
	case "api_retry":
		answer := a.debug.lastAnswer(system.ErrorStatus)
		a.debug.retried = true
		// The CLI takes a proxy's 401 for the API's too. The log, if it has the answer, tells them apart.
		if errorKind == "authentication_failed" && (a.debug.refusals > 0 || answer.Status == 0) {
			s.refusals = system.Attempt
		}
	case "task_started":
		if len(s.tasks) < maxOpen && !system.Ambient {
			s.tasks[system.TaskID] = task{description: plaintext.Head(system.Description, maxMessage), shell: system.TaskType == "local_bash"}
		}
	case "task_updated":
		if system.Patch.Status == "completed" || system.Patch.Status == "failed" {
			delete(s.tasks, system.TaskID)
		}
	case "session_writes_lost":
		s.warnings.Addf("Claude Code could not save its %s (%s), so a resume may miss a part of this run", strings.Join(system.Lost, " and "), system.ErrorCode)
	case "task_notification":
		if ended, known := s.tasks[system.TaskID]; known && s.replied && system.Status == "stopped" {
			s.warnings.stopped(ended.description)
		}
		delete(s.tasks, system.TaskID)
	}
}

func (s *stream) readLimit(limit limitInfo) {
	s.limit = limit
	if limit.UsingOverage || limit.OverageInUse {
		s.account.bill(usage.Metered)
	}
	if windows := limit.windows(); len(windows) > 0 {
		s.account.request.Observer.Quota(windows)
	}
}

func (s *stream) readResult(result *resultLine) {
	s.result = result
	s.account.main.endWords()
	s.setReplied(true)
	if a := s.account; !result.aborted() {
		a.main.endBroken()
		a.main.closeTools(time.Time{})
		a.setCompacting(false)
		switch {
		case s.errorKind == outputLimit:
			a.log.Replied(a.main.words.reply(""))
		case result.Structured.Kind() == '{':
			a.log.Replied(steps.Reply{Text: string(result.Structured)})
		case !result.failed():
			a.log.Replied(a.main.words.reply(result.Text))
		}
	}
	if result.SinceLast != nil && s.thisRun == nil {
		s.thisRun = totals{}
	}
	for model, added := range result.SinceLast {
		s.thisRun[model] = s.thisRun[model].plus(1, added)
	}
	for _, denial := range result.Denials {
		call, _ := toolOf(denial.Tool, denial.Input)
		s.warnings.denied(s.account.request.Settings, call)
	}
}

// takeReply takes the last response for the reply, when the time ran out before the CLI gave its result.
func (s *stream) takeReply() {
	if !s.replied || s.result.aborted() {
		s.readResult(&resultLine{})
	}
	s.warnings.Add(stopHookCutOff)
}

// hasAgents says whether a sub-agent runs, or any task but a shell.
func (s *stream) hasAgents() bool {
	for _, running := range s.tasks {
		if !running.shell {
			return true
		}
	}
	return false
}

// settled says that the agent has replied and only a shell could still wake it.
func (s *stream) settled() bool { return s.replied && !s.hasAgents() }

// end returns the warnings, once there is no more to read.
func (s *stream) end() warningList {
	for _, id := range slices.Sorted(maps.Keys(s.tasks)) {
		if s.replied {
			s.warnings.stopped(s.tasks[id].description)
		}
	}
	return s.warnings
}

// failure is what the last result says, or nil if it is a reply.
func (s *stream) failure(hasCredential bool) *provider.Failure {
	result := s.result
	problems := strings.Join(result.Errors, "; ")
	switch {
	case result.Subtype == "error_max_turns":
		return provider.Failf(provider.MaxTurns, "stopped at maxTurns, after %d model calls", s.account.log.Turns())
	case result.Subtype == "error_max_budget_usd":
		return provider.Failf(provider.Budget, "stopped at the run's budget")
	case result.Subtype == "error_max_structured_output_retries":
		return missedSchema()
	case refusesSession(problems):
		return provider.Failf(provider.SessionLost, "%s", s.mask.Excerpt(problems, maxMessage))
	case result.Startup != "":
		return provider.Failf(provider.Unavailable, "Claude Code does not start: %s", s.mask.Excerpt(cmp.Or(problems, result.Startup), maxMessage))
	case s.errorKind == outputLimit:
		return nil
	case result.failed():
		failed := apiError{
			kind: s.errorKind, code: cmp.Or(result.APICode, result.Terminal), status: result.APIStatus,
			stopReason: result.StopReason, message: problems, limit: s.limit,
			apiCode: result.ErrorCode, apiType: result.ErrorType, answer: s.account.debug.answer,
		}
		// The text is the agent's own, unless the API failed.
		if s.errorKind != "" || result.APIStatus != 0 || s.account.main.words.latest == nil {
			failed.message = cmp.Or(result.Text, problems)
		}
		return failed.failure(hasCredential, s.mask)
	case s.account.main.responses == 0 && result.Turns != nil && *result.Turns == 0:
		// The text is the CLI's own, such as a hook's objection, and ends by repeating the prompt.
		note, _, _ := strings.Cut(s.mask.Excerpt(result.Text, maxMessage), "\n\n")
		return provider.Failf(provider.Crashed, "%s: %s", notAsked, note)
	}
	return nil
}
