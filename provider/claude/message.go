package claude

import (
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
)

// message is a model's response, as the stream and the transcript both give it.
type message struct {
	ID         string       `json:"id"`
	Model      string       `json:"model"`
	StopReason string       `json:"stop_reason"`
	Content    []block      `json:"content"`
	Usage      messageUsage `json:"usage"`
}

// synthetic says that the CLI made the message up, as it does for an API error.
func (m *message) synthetic() bool { return m.Model == "<synthetic>" }

func (m *message) text() string { return skim.New(m.quotedText()).Text() }

// quotedText is the last text that is not empty, as JSON, or nil.
func (m *message) quotedText() (quoted []byte) {
	for _, b := range m.Content {
		if len(b.Text) > len(`""`) && b.Text[0] == '"' {
			quoted = b.Text
		}
	}
	return quoted
}

type block struct {
	Type    string         `json:"type"`
	Text    jsontext.Value `json:"text"`
	ID      string         `json:"id"`
	Answers string         `json:"tool_use_id"`
	Name    string         `json:"name"`
	Input   jsontext.Value `json:"input"`
}

type messageUsage struct {
	Input      int64  `json:"input_tokens"`
	Output     int64  `json:"output_tokens"`
	CacheRead  int64  `json:"cache_read_input_tokens"`
	CacheWrite int64  `json:"cache_creation_input_tokens"`
	Speed      string `json:"speed"`
	Lifetimes  struct {
		Hour int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

func (u messageUsage) tokens() pricing.Tokens {
	hour := max(0, min(u.Lifetimes.Hour, u.CacheWrite))
	return atLeast(pricing.Tokens{}, pricing.Tokens{
		Input: u.Input, Output: u.Output, CacheRead: u.CacheRead,
		CacheWriteShort: u.CacheWrite - hour, CacheWriteLong: hour,
	})
}

const maxToolInput = 2000

// toolCall gives a shell call as its command, and any other as its JSON input.
// The input is bounded but not masked: most are never shown.
func toolCall(name string, input jsontext.Value) provider.ToolCall {
	var shell struct {
		Command string `json:"command"`
	}
	if name == "Bash" && intake.Decode(input, &shell) && shell.Command != "" {
		return provider.ToolCall{Name: name, Input: plaintext.Head(shell.Command, maxToolInput)}
	}
	return provider.ToolCall{Name: name, Input: plaintext.Head(string(input), maxToolInput)}
}
