package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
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
}

type resultLine struct {
	Subtype    string   `json:"subtype"`
	Turns      *int     `json:"num_turns"`
	IsError    bool     `json:"is_error"`
	Text       string   `json:"result"`
	Errors     []string `json:"errors"`
	StopReason string   `json:"stop_reason"`
	Terminal   string   `json:"terminal_reason"`
	APICode    string   `json:"api_error"`
	APIStatus  int      `json:"api_error_status"`

	Totals    totals `json:"modelUsage"`
	SinceLast totals `json:"model_usage_since_last_result"`
	Denials   []struct {
		Tool  string         `json:"tool_name"`
		Input jsontext.Value `json:"tool_input"`
	} `json:"permission_denials"`
}

// stream is what print mode's output has said so far. It touches no file, clock
// or process.
type stream struct {
	observer provider.Observer
	mask     plaintext.Masker

	line     envelope // reused, to spare allocations
	names    skim.Names
	warnings warningList

	started        bool
	model, version string
	keySource      string
	overage        bool
	limit          limitInfo

	tally     tally
	words     []byte    // the latest, as JSON
	receiving *response // the main loop's response that is not yet whole
	cut       bool      // some response never ended
	errorKind string    // of the main loop's last response
	refusals  int       // of the credential, for the request under way

	compacting bool
	tools      map[string]bool
	tasks      map[string]task

	result  *resultLine // the last one
	replied bool        // no turn has begun since
	thisRun totals      // nil from versions that give only the session's
}

type task struct {
	description string
	shell       bool
}

func newStream(observer provider.Observer, mask plaintext.Masker) *stream {
	return &stream{observer: observer, mask: mask, warnings: newWarningList(mask), tools: map[string]bool{}, tasks: map[string]task{}}
}

// read takes one line, or the start of an overlong one.
func (s *stream) read(text []byte) {
	line := &s.line
	switch line.skim(text, &s.names); line.Type {
	case "assistant":
		s.readResponse(line)
	case "user":
		for _, b := range line.Message.Content {
			delete(s.tools, b.Answers)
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

func (s *stream) count(r response) {
	if r.main && s.receiving != nil && s.receiving.id != r.id {
		s.tally.retract(s.receiving.id)
		s.cut, s.receiving = true, nil
	}
	if s.tally.add(r) && r.main {
		// A new response means that every tool has ended, seen or not.
		clear(s.tools)
		s.replied, s.compacting, s.errorKind, s.refusals = false, false, "", 0
	}
}

func (s *stream) readResponse(line *envelope) {
	m, main := &line.Message, line.Parent == ""
	if line.Error != "" || m.synthetic() {
		if main {
			s.errorKind = line.Error
		}
		return
	}
	s.count(responseOf(m, main))
	for _, b := range m.Content {
		if b.Type != "tool_use" {
			continue
		}
		if main && len(s.tools) < maxOpen {
			s.tools[b.ID] = true
		}
		s.observer.ToolCalled(toolCall(b.Name, b.Input))
	}
	if main {
		if quoted := m.quotedText(); quoted != nil {
			s.words = append(s.words[:0], quoted...)
		}
		s.observer.Progress(s.tally.turns, func() string { return skim.New(s.words).Text() })
	}
}

func (s *stream) readEvent(line *envelope) {
	if line.Parent != "" {
		return
	}
	switch event := &line.Event; {
	case event.Type == "message_start":
		opening := responseOf(&event.Message, true)
		s.count(opening)
		s.cut, s.receiving = s.cut || s.receiving != nil, &opening
	case event.Type == "message_delta" && s.receiving != nil:
		s.receiving.Tokens.Output = max(0, event.Usage.Output)
		s.count(*s.receiving)
		s.receiving = nil
	}
}

func (s *stream) readSystem(system *systemLine, errorKind string) {
	switch system.Subtype {
	case "init":
		s.started, s.replied = true, false
		s.model, s.version, s.keySource = system.Model, system.Version, system.KeySource
		for _, server := range system.Servers {
			if server.Status == "failed" || server.Status == "needs-auth" {
				s.warnings.deadServer(server.Name)
			}
		}
	case "status":
		s.compacting = system.Status == "compacting"
	case "api_retry":
		if errorKind == "authentication_failed" {
			s.refusals = system.Attempt
		}
	case "task_started":
		if len(s.tasks) < maxOpen {
			s.tasks[system.TaskID] = task{description: plaintext.Head(system.Description, maxMessage), shell: system.TaskType == "local_bash"}
		}
	case "task_notification":
		if ended, known := s.tasks[system.TaskID]; known && s.replied && system.Status == "stopped" {
			s.warnings.stopped(ended.description)
		}
		delete(s.tasks, system.TaskID)
	}
}

func (s *stream) readLimit(limit limitInfo) {
	s.limit, s.overage = limit, s.overage || limit.UsingOverage
	if windows := limit.windows(); len(windows) > 0 {
		s.observer.Quota(windows)
	}
}

func (s *stream) readResult(result *resultLine) {
	s.result, s.replied, s.compacting = result, true, false
	clear(s.tools)
	if result.SinceLast != nil && s.thisRun == nil {
		s.thisRun = totals{}
	}
	for model, added := range result.SinceLast {
		s.thisRun[model] = s.thisRun[model].plus(1, added)
	}
	for _, denial := range result.Denials {
		s.warnings.denied(toolCall(denial.Tool, denial.Input))
	}
}

// billing corrects what the launcher expected by what the CLI has said.
func (s *stream) billing(expected usage.Billing) usage.Billing {
	// The CLI names a Console login's key even when it sends a subscription's token.
	unused := s.keySource == "/login managed key" && expected == usage.Subscription
	spentKey := s.keySource != "" && s.keySource != "none" && !unused
	if s.overage || spentKey {
		return usage.Metered
	}
	return expected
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

func (s *stream) busy() bool { return s.replied || s.compacting || len(s.tools) > 0 || s.hasAgents() }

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
func (s *stream) failure(maxTurns int, hasCredential bool) *provider.Failure {
	result := s.result
	problems := strings.Join(result.Errors, "; ")
	switch {
	case result.Subtype == "error_max_turns":
		return turnLimit(cmp.Or(maxTurns, s.tally.turns))
	case result.Subtype == "error_max_budget_usd":
		return budgetSpent()
	case refusesSession(problems):
		return provider.Failf(provider.SessionLost, "%s", s.mask.Excerpt(problems, maxMessage))
	case result.IsError, strings.HasPrefix(result.Subtype, "error"), result.StopReason == "refusal":
		failed := apiError{
			kind: s.errorKind, code: cmp.Or(result.APICode, result.Terminal), status: result.APIStatus,
			stopReason: result.StopReason, message: cmp.Or(result.Text, problems), limit: s.limit,
		}
		return failed.failure(hasCredential, s.mask)
	case s.tally.turns == 0 && result.Turns != nil && *result.Turns == 0:
		// The text is the CLI's own, such as a hook's objection, and ends by repeating the prompt.
		note, _, _ := strings.Cut(s.mask.Excerpt(result.Text, maxMessage), "\n\n")
		return provider.Failf(provider.Crashed, "%s: %s", notAsked, note)
	}
	return nil
}
