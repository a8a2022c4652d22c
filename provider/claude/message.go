package claude

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/usage"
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

// text is the last text of a message.
func (m *message) text() (text string) {
	for _, b := range m.Content {
		text = cmp.Or(skim.New(b.Text).Text(), text)
	}
	return text
}

type block struct {
	Type    string         `json:"type"`
	Text    jsontext.Value `json:"text"`
	ID      string         `json:"id"`
	Answers string         `json:"tool_use_id"`
	Name    string         `json:"name"`
	Input   jsontext.Value `json:"input"`
	Result  jsontext.Value `json:"content"`
	Failed  bool           `json:"is_error"`
}

// isDenial says that a tool's result is the CLI's refusal to run it.
func (b *block) isDenial() bool {
	return b.Failed && match.HasAnyPrefix(skim.New(b.Result).Head(maxMessage), "Permission to use ", "Permission for this ")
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
	Region      string `json:"inference_geo"`
	Tier        string `json:"service_tier"`
	ServerTools struct {
		Searches int64 `json:"web_search_requests"`
	} `json:"server_tool_use"`

	// Iterations are the parts of a response for which the API called a model. Only they have a Type and a Model.
	Iterations []messageUsage `json:"iterations"`
	Type       string         `json:"type"`
	Model      string         `json:"model"`
}

// merge adds a later report of the same response, whose counts only grow.
func (u *messageUsage) merge(next *messageUsage) {
	u.Input, u.Output, u.CacheRead = max(u.Input, next.Input), max(u.Output, next.Output), max(u.CacheRead, next.CacheRead)
	u.CacheWrite, u.Lifetimes.Hour = max(u.CacheWrite, next.CacheWrite), max(u.Lifetimes.Hour, next.Lifetimes.Hour)
	u.ServerTools.Searches = max(u.ServerTools.Searches, next.ServerTools.Searches)
	u.Speed, u.Region, u.Tier = cmp.Or(next.Speed, u.Speed), cmp.Or(next.Region, u.Region), cmp.Or(next.Tier, u.Tier)
	if len(next.Iterations) > 0 {
		u.Iterations = next.Iterations
	}
}

func (u *messageUsage) call(model string) usage.Call {
	call := usage.Call{Model: model, Tokens: u.tokens(), Fast: u.Speed == "fast", WebSearches: u.ServerTools.Searches}
	if u.Region != "" || u.Tier != "" && u.Tier != "standard" {
		call.Terms = "inference_geo=" + u.Region + ",service_tier=" + u.Tier
	}
	return call
}

func (u *messageUsage) tokens() pricing.Tokens {
	return total{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Long: u.Lifetimes.Hour}.tokens()
}
