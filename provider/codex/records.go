package codex

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/match"
)

const (
	shellTool = "exec_command"
	patchTool = "apply_patch"
	// scriptTool runs JavaScript, from which a model in code mode calls the other tools.
	scriptTool = "exec"
)

// payload returns a rollout line's payload, as far as it reads: the start of an
// overlong line still has its ids.
func payload[T any](line []byte) T {
	var record rolloutLine[T]
	intake.Decode(line, &record)
	return record.Payload
}

type rolloutLine[T any] struct {
	Payload T `json:"payload"`
}

// tokenUsage is OpenAI's count, whose input includes the cache's reads and writes.
type tokenUsage struct {
	Input   uint32 `json:"input_tokens"`
	Cached  uint32 `json:"cached_input_tokens"`
	Written uint32 `json:"cache_write_input_tokens"`
	Output  uint32 `json:"output_tokens"`
}

func (u tokenUsage) tokens() pricing.Tokens {
	read, written := int64(u.Cached), int64(u.Written)
	return pricing.Tokens{Input: max(0, int64(u.Input)-read-written), Output: int64(u.Output), CacheRead: read, CacheWriteShort: written}
}

type sessionMeta struct {
	Session string `json:"session_id"`
	Parent  string `json:"parent_thread_id"`
	Role    string `json:"agent_role"`
	// Path names a sub-agent's task, whose words are encrypted. Older models' sub-agents have the words and no path.
	Path string `json:"agent_path"`
}

type usageRecord struct {
	RootTurn string     `json:"root_turn_id"`
	Response string     `json:"response_id"`
	Model    string     `json:"model"`
	Usage    tokenUsage `json:"usage"`
}

type turnContext struct {
	Model  string `json:"model"`
	Effort string `json:"effort"`
}

type settingsApplied struct {
	Settings struct {
		ServiceTier string `json:"service_tier"`
	} `json:"thread_settings"`
}

type taskStarted struct {
	Turn        string `json:"turn_id"`
	RootTurn    string `json:"root_turn_id"`
	Attribution struct {
		Trigger string `json:"turn_trigger"`
	} `json:"turn_attribution"`
}

type taskComplete struct {
	Error turnError `json:"error"`
}

type turnError struct {
	Message string `json:"message"`
	// Info is a code, or {code: {"http_status_code": n}}.
	Info jsontext.Value `json:"codex_error_info"`
}

func (e turnError) code() (code string, status int) {
	if intake.DecodeAll(e.Info, &code) {
		return code, 0
	}
	var detailed map[string]struct {
		Status int `json:"http_status_code"`
	}
	intake.Decode(e.Info, &detailed) // with no code, the message decides
	for code, detail := range detailed {
		return code, detail.Status
	}
	return "", 0
}

type message struct {
	Phase   string `json:"phase"`
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`
}

func (m message) text() string {
	var text strings.Builder
	for _, part := range m.Content {
		text.WriteString(part.Text)
	}
	return text.String()
}

// toolItem is a tool's call.
type toolItem struct {
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Arguments any    `json:"arguments"`
	Input     string `json:"input"`
}

// describe also counts the calls that a script is seen to make.
func (t toolItem) describe() (provider.ToolCall, int) {
	arguments, _ := t.Arguments.(string)
	var shell struct {
		Command string `json:"cmd"`
	}
	if t.Name == shellTool && intake.DecodeAll([]byte(arguments), &shell) {
		arguments = cmp.Or(shell.Command, arguments)
	}
	input, calls := cmp.Or(arguments, t.Input), 0
	switch t.Name {
	case patchTool:
		input = patchedFiles(input)
	case scriptTool:
		input, calls = readScript(input)
	}
	name := cmp.Or(t.Name, "tool_search") // the one call that has none
	if strings.HasPrefix(t.Namespace, "mcp__") {
		name = strings.TrimSuffix(t.Namespace, "__") + "__" + name
	}
	return newToolCall(name, input), calls
}

// delegates says whether the call may start or wake a sub-agent.
func (t toolItem) delegates() bool {
	return match.ContainsAny(t.Namespace+" "+t.Name+" "+t.Input, "collaboration", "_agent")
}

// makesImage says whether the call may reach an image model, whose tokens no record has.
func (t toolItem) makesImage() bool {
	return t.Namespace == "image_gen" || t.Name == scriptTool && strings.Contains(t.Input, "tools.image_gen__")
}

type tokenCount struct {
	Info struct {
		Last struct {
			Total int64 `json:"total_tokens"`
		} `json:"last_token_usage"`
		Window int64 `json:"model_context_window"`
	} `json:"info"`
	Limits rateLimits `json:"rate_limits"`
}

// nearlyFull says that Codex compacts before its next call.
func (t tokenCount) nearlyFull() bool {
	const compactsAt = 0.9
	return t.Info.Window > 0 && float64(t.Info.Last.Total) >= compactsAt*float64(t.Info.Window)
}

type rateLimits struct {
	ID        string      `json:"limit_id"`
	Name      string      `json:"limit_name"`
	Primary   limitWindow `json:"primary"`
	Secondary limitWindow `json:"secondary"`
	Credits   struct {
		Available bool `json:"has_credits"`
		Unlimited bool `json:"unlimited"`
	} `json:"credits"`
}

type limitWindow struct {
	UsedPercent float64 `json:"used_percent"`
	Minutes     int     `json:"window_minutes"`
	ResetsAt    int64   `json:"resets_at"`
}

func (r rateLimits) modelOnly() bool { return r.ID != "codex" && r.Name != "" }

// isPlans says that these are the windows of the plan as a whole.
func (r rateLimits) isPlans() bool { return cmp.Or(r.ID, "codex") == "codex" && len(r.windows()) > 0 }

func (r rateLimits) windows() []provider.QuotaWindow {
	var windows []provider.QuotaWindow
	for _, w := range []limitWindow{r.Primary, r.Secondary} {
		if w == (limitWindow{}) {
			continue
		}
		window := provider.QuotaWindow{Name: windowName(w.Minutes), UsedRatio: w.UsedPercent / 100}
		if r.modelOnly() || cmp.Or(r.ID, "codex") != "codex" {
			window.Name += "_" + cmp.Or(r.Name, r.ID)
		}
		if w.ResetsAt > 0 {
			window.ResetsAt = time.Unix(w.ResetsAt, 0).UTC()
		}
		windows = append(windows, window)
	}
	return windows
}

// exhausted says whether some window is full, and when the last such one resets.
func (r rateLimits) exhausted() (full bool, reset time.Time) {
	for _, window := range r.windows() {
		if window.UsedRatio >= 1 {
			full = true
			if window.ResetsAt.After(reset) {
				reset = window.ResetsAt
			}
		}
	}
	return full, reset
}

func windowName(minutes int) string {
	switch time.Duration(minutes) * time.Minute {
	case 5 * time.Hour:
		return "five_hour"
	case 7 * 24 * time.Hour:
		return "seven_day"
	}
	return fmt.Sprintf("%d_minute", minutes)
}
