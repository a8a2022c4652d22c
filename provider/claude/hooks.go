package claude

import (
	"bufio"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/go-json-experiment/json/jsontext"
)

// hookScript hands its input to the launcher and waits for the answer. While it
// waits, the CLI makes no further model call, which is how a limit binds exactly.
// It opens its answer pipe before it writes its pid to the fifo, so that answering never blocks.
const hookScript = `dir=${0%/*}
[ -e "$dir/pass" ] && command -p cat >/dev/null && exit 0
command -p cat >"$dir/$$.json" && command -p mkfifo "$dir/$$.answer" || exit 0
exec 3<>"$dir/$$.answer"
echo $$ >"$dir/fifo"
read -r answer <&3
printf '%s' "$answer"
`

const (
	hookDir  = "hooks"
	hookFile = "hook.sh"
	passFile = "pass" // while it is there, hooks go on without asking
)

// The answers to a hook.
const (
	goOn    = ""
	halt    = `{"continue":false}`
	decline = `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"deny","message":"Nobody is here to answer. Go on without it."}}}`
	noInput = `{"hookSpecificOutput":{"hookEventName":"Elicitation","action":"decline"}}`
)

// hook is the input of a hook, or of the status line if Event is empty.
type hook struct {
	Event   string `json:"hook_event_name"`
	AgentID string `json:"agent_id"` // empty in the main loop
	Effort  struct {
		Level string `json:"level"`
	} `json:"effort"`

	ToolName  string         `json:"tool_name"`
	ToolInput jsontext.Value `json:"tool_input"`
	ToolCalls []hookToolCall `json:"tool_calls"`

	Server   string `json:"mcp_server_name"`
	Question string `json:"message"`

	Reply        string     `json:"last_assistant_message"`
	Tasks        []hookTask `json:"background_tasks"`
	Error        string     `json:"error"`
	ErrorDetails string     `json:"error_details"`

	Limits map[string]struct {
		UsedPercent float64 `json:"used_percentage"`
		ResetsAt    float64 `json:"resets_at"`
	} `json:"rate_limits"`
}

type hookToolCall struct {
	ID       string         `json:"tool_use_id"`
	Name     string         `json:"tool_name"`
	Response jsontext.Value `json:"tool_response"`
}

type hookTask struct {
	Type        string `json:"type"`
	Description string `json:"description"`
}

// hookEvents lists the hooks that the attempt needs. A plain run in print mode
// needs none.
func (l *launch) hookEvents() []string {
	gates := []string{"UserPromptSubmit", "PostToolBatch", "Stop"}
	switch {
	case l.interactive:
		return append(gates, "SessionStart", "PermissionRequest", "Elicitation", "StopFailure", "PreCompact", "PostCompact")
	case l.hasLimits():
		return gates
	}
	return nil
}

func (l *launch) hookCommand() map[string]any {
	return map[string]any{"type": "command", "command": "exec /bin/sh " + shellescape.Quote(filepath.Join(l.path(hookDir), hookFile))}
}

// hooksWith returns the config's own hooks, with the launcher's beside them.
func (l *launch) hooksWith(events []string) map[string]any {
	hooks := map[string]any{}
	stated, _ := l.Settings.CLISettings["hooks"].(map[string]any)
	maps.Copy(hooks, stated)
	add := func(event string, command map[string]any) {
		others, _ := hooks[event].([]any)
		hooks[event] = append(slices.Clone(others), map[string]any{"hooks": []any{command}})
	}
	for _, event := range events {
		add(event, l.hookCommand())
	}
	if l.Settings.ReadOnly {
		add(subagentStart, l.subagentContextHook())
	}
	return hooks
}

// hookServer receives the calls of hookScript, each of which writes its pid to the fifo.
type hookServer struct {
	dir     string
	fifo    *os.File
	calls   chan hookCall // closed by close
	passing bool
}

// hookCall is a hook that waits for its answer.
type hookCall struct {
	hook
	pipe string
}

func startHookServer(dir string) (*hookServer, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, hookFile), []byte(hookScript), 0o600); err != nil {
		return nil, err
	}
	fifo, err := openPipe(filepath.Join(dir, "fifo"))
	if err != nil {
		return nil, err
	}
	s := &hookServer{dir: dir, fifo: fifo, calls: make(chan hookCall)}
	go s.listen()
	return s, nil
}

// openPipe makes a named pipe and holds both its ends.
func openPipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

const closeRequest = "close"

func (s *hookServer) listen() {
	defer close(s.calls)
	for pids := bufio.NewScanner(s.fifo); pids.Scan() && pids.Text() != closeRequest; {
		if _, err := strconv.Atoi(pids.Text()); err != nil {
			continue
		}
		caller := filepath.Join(s.dir, pids.Text())
		call := hookCall{pipe: caller + ".answer"}
		readJSON(caller+".json", &call.hook)
		_ = os.Remove(caller + ".json")
		s.calls <- call
	}
}

// setPassing lets hooks go on without waking the launcher, or ends that.
func (s *hookServer) setPassing(passing bool) {
	path := filepath.Join(s.dir, passFile)
	if passing && !s.passing {
		s.passing = os.WriteFile(path, nil, 0o600) == nil
	} else if !passing && s.passing {
		s.passing = os.Remove(path) != nil
	}
}

// close stops listening, and tells the hooks that still wait to halt.
func (s *hookServer) close() {
	// On macOS, closing a named pipe does not wake its reader.
	_, _ = s.fifo.WriteString("\n" + closeRequest + "\n")
	for call := range s.calls {
		call.answer(halt)
	}
	_ = s.fifo.Close()
}

func (c hookCall) answer(text string) {
	pipe, err := os.OpenFile(c.pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	_ = os.Remove(c.pipe)
	if err == nil { // else the hook has been killed
		_, _ = pipe.WriteString(text + "\n")
		_ = pipe.Close()
	}
}
