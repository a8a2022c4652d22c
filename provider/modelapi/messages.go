package modelapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const bearerVariable = "ANTHROPIC_AUTH_TOKEN"

func messages() *api {
	return &api{
		name:            "anthropic",
		aliases:         []string{"anthropic-sdk"},
		vendor:          "anthropic",
		efforts:         []string{"low", "medium", "high", "xhigh", "max"},
		maxTokens:       16384, // the API demands a limit, and thinking counts against it
		baseURL:         "https://api.anthropic.com",
		vendorDomain:    "api.anthropic.com",
		baseURLVariable: "ANTHROPIC_BASE_URL",
		keyVariables:    []string{"ANTHROPIC_API_KEY", bearerVariable},
		endpoint: func(basePath string) string {
			return strings.TrimSuffix(strings.TrimSuffix(basePath, "/messages"), "/v1") + "/v1/messages"
		},
		headers: messagesHeaders,
		// Opus 4.7 brought in xhigh and did away with sampling, as has each model since.
		takesTemperature: func(model pricing.Model, _ string) bool { return !slices.Contains(model.Efforts, "xhigh") },
		open:             openThread,
	}
}

func messagesHeaders(key credential) http.Header {
	header := http.Header{"Anthropic-Version": {"2023-06-01"}}
	switch {
	case key.secret == "":
	case key.isSubscription():
		header.Set("Authorization", "Bearer "+key.secret)
		header.Set("Anthropic-Beta", "oauth-2025-04-20")
	case key.variable == bearerVariable:
		header.Set("Authorization", "Bearer "+key.secret)
	default:
		header.Set("X-Api-Key", key.secret)
	}
	return header
}

// thread is a conversation on the Messages API.
type thread struct {
	system   string
	messages []threadMessage
	// paused holds the words of a turn that the server has paused.
	paused string
}

type threadRequest struct {
	Model        string          `json:"model"`
	MaxTokens    int             `json:"max_tokens"`
	System       string          `json:"system,omitzero"`
	Messages     []threadMessage `json:"messages"`
	Tools        []threadTool    `json:"tools,omitempty"`
	Temperature  *float64        `json:"temperature,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
	CacheControl struct {
		Type string `json:"type"`
	} `json:"cache_control,omitzero"`
}

type threadMessage struct {
	Role    string `json:"role"`
	Content any    `json:"content"` // a string, or blocks
}

type threadTool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	InputSchema any    `json:"input_schema"`
}

type threadToolResult struct {
	Type      string `json:"type"`
	ToolUseID string `json:"tool_use_id"`
	Content   string `json:"content"`
	IsError   bool   `json:"is_error,omitzero"`
}

type threadResponse struct {
	Model      string           `json:"model"`
	StopReason string           `json:"stop_reason"`
	Content    []jsontext.Value `json:"content"`
	Error      jsontext.Value   `json:"error"`
	Usage      jsontext.Value   `json:"usage"`
}

type threadUsage struct {
	threadCounts
	servedOn
	// Iterations are the model calls that the server made for this one request.
	Iterations []struct {
		Type  string `json:"type"`
		Model string `json:"model"`
		threadCounts
	} `json:"iterations"`
}

type threadCounts struct {
	Input      int64          `json:"input_tokens"`
	Output     int64          `json:"output_tokens"`
	CacheRead  int64          `json:"cache_read_input_tokens"`
	CacheWrite int64          `json:"cache_creation_input_tokens"` // both lifetimes
	Lifetimes  cacheLifetimes `json:"cache_creation"`
}

type cacheLifetimes struct {
	Hour int64 `json:"ephemeral_1h_input_tokens"`
}

func (c threadCounts) tokens() pricing.Tokens {
	return pricing.Tokens{
		Input:           c.Input,
		Output:          c.Output,
		CacheRead:       c.CacheRead,
		CacheWriteShort: c.CacheWrite - c.Lifetimes.Hour,
		CacheWriteLong:  c.Lifetimes.Hour,
	}
}

// calls returns the call that wrote the answer, and the server's other ones.
// The top-level counts leave out compaction, an advisor and a model that
// declined, and their sum hides which size tier each call took.
func (u threadUsage) calls(model string) (last usage.Call, besides []serverCall) {
	var answering []serverCall
	var sum pricing.Tokens
	for _, iteration := range u.Iterations {
		call := serverCall{provider.CallStep, usage.Call{Model: cmp.Or(iteration.Model, model), Tokens: iteration.tokens(), Terms: u.terms()}}
		switch iteration.Type {
		case "message", "fallback_message":
			answering, sum = append(answering, call), sum.Add(call.used.Tokens)
			continue
		case "compaction":
			call.kind = provider.CompactionStep
		}
		besides = append(besides, call)
	}
	last = usage.Call{Model: model, Tokens: u.tokens(), Terms: u.terms(), WebSearches: u.ServerTools.WebSearches}
	if n := len(answering); n > 1 && sum.Total() >= last.Tokens.Total() {
		last.Tokens, besides = answering[n-1].used.Tokens, append(besides, answering[:n-1]...)
	}
	return last, besides
}

func openThread(request provider.Request) conversation {
	t := &thread{system: request.Agent.SystemPrompt}
	said := dialogue(request)
	// A window of recent messages can open on a reply, which not every route to Claude accepts.
	if said[0].Role != "user" {
		t.messages = append(t.messages, threadMessage{"user", "(Earlier messages are left out.)"})
	}
	for _, message := range said {
		t.messages = append(t.messages, threadMessage{message.Role, message.Content})
	}
	return t
}

func (t *thread) request(fields parameters, tools []tool) any {
	body := threadRequest{Model: fields.model, MaxTokens: fields.maxTokens, System: t.system, Messages: t.messages, Temperature: fields.temperature}
	body.OutputConfig.Effort = fields.effort
	for _, offered := range tools {
		body.Tools = append(body.Tools, threadTool{offered.name, offered.description, offered.schema})
	}
	// A cache write costs extra, and only a tool loop is likely to read it back.
	if len(tools) > 0 && !fields.uncached {
		body.CacheControl.Type = "ephemeral"
	}
	return body
}

func (t *thread) read(body []byte) (reply, error) {
	var response threadResponse
	if err := decode(body, &response); err != nil {
		return reply{}, err
	}
	answer := reply{stopReason: response.StopReason, problem: present(response.Error)}
	answer.used, answer.besides = decodeOrZero[threadUsage](response.Usage).calls(response.Model)
	if answer.ending() == endedInError {
		return answer, nil
	}
	if response.Content == nil && response.StopReason == "" {
		return answer, errors.New("it has no content")
	}
	// Blocks go back as they came: thinking is signed.
	var kept []jsontext.Value
	parts := make([]contentPart, len(response.Content))
	for i, raw := range response.Content {
		if err := decode(raw, &parts[i]); err != nil {
			return answer, err
		}
		// The API writes blank blocks, but does not take them back.
		if parts[i].Type != "text" || strings.TrimSpace(parts[i].Text) != "" {
			kept = append(kept, raw)
		}
	}
	answer.text, t.paused = t.paused, ""
	answer.addContent(parts)
	if answer.ending() == endedPaused && len(answer.toolCalls) == 0 {
		t.paused = answer.text
	}
	if len(kept) > 0 {
		t.messages = append(t.messages, threadMessage{"assistant", kept})
	}
	return answer, nil
}

func (t *thread) answer(results []toolResult) {
	blocks := make([]threadToolResult, len(results))
	for i, result := range results {
		blocks[i] = threadToolResult{"tool_result", result.id, result.content, result.failed}
	}
	t.messages = append(t.messages, threadMessage{"user", blocks})
}
