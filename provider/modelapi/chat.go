package modelapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const maxChatTools = 128

func chatCompletions() *api {
	return &api{
		name:            "openai-api",
		vendor:          "openai",
		efforts:         []string{noReasoning, "minimal", "low", "medium", "high", "xhigh", "max"},
		maxTools:        maxChatTools,
		baseURL:         "https://api.openai.com/v1",
		vendorDomain:    "api.openai.com",
		baseURLVariable: "OPENAI_BASE_URL",
		keyVariables:    []string{"OPENAI_API_KEY"},
		endpoint: func(basePath string) string {
			const path = "/chat/completions"
			return cmp.Or(strings.TrimSuffix(basePath, path), "/v1") + path
		},
		headers: func(key credential) http.Header {
			if key.secret == "" {
				return http.Header{}
			}
			return http.Header{"Authorization": {"Bearer " + key.secret}}
		},
		// A model takes a temperature only while it does not reason.
		takesTemperature: func(model pricing.Model, effort string) bool {
			offByDefault := model.DefaultEffort == "" && slices.Contains(model.Efforts, noReasoning)
			return len(model.Efforts) == 0 || effort == noReasoning || (effort == "" && offByDefault)
		},
		open:         openChat,
		strictSchema: (*replyschema.Schema).ForOpenAI,
		stream:       streamFormat{addChunk, tidyChunks},
	}
}

type chat struct {
	messages []chatMessage
}

type chatRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	Tools               []chatTool    `json:"tools,omitempty"`
	ReasoningEffort     string        `json:"reasoning_effort,omitzero"`
	Temperature         *float64      `json:"temperature,omitzero"`
	MaxTokens           int           `json:"max_tokens,omitzero"`
	MaxCompletionTokens int           `json:"max_completion_tokens,omitzero"`
	ResponseFormat      chatFormat    `json:"response_format,omitzero"`
	Stream              bool          `json:"stream,omitzero"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
}

type chatFormat struct {
	Type   string     `json:"type"`
	Schema chatSchema `json:"json_schema"`
}

type chatSchema struct {
	Name   string         `json:"name"`
	Strict bool           `json:"strict"`
	Schema jsontext.Value `json:"schema"`
}

type chatTool struct {
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	Parameters  any    `json:"parameters"`
}

type chatResponse struct {
	Model       string `json:"model"`
	ServiceTier string `json:"service_tier"`
	Choices     []struct {
		FinishReason string         `json:"finish_reason"`
		Error        jsontext.Value `json:"error"`
		Message      chatMessage    `json:"message"`
	} `json:"choices"`
	Error jsontext.Value `json:"error"`
	Usage jsontext.Value `json:"usage"`
}

type chatUsage struct {
	Prompt     int64 `json:"prompt_tokens"` // cache reads and writes included
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"` // on some servers, only this counts the reasoning
	Details    struct {
		Cached    int64          `json:"cached_tokens"`
		Written   int64          `json:"cache_write_tokens"`
		Created   int64          `json:"cache_creation_tokens"`
		Lifetimes cacheLifetimes `json:"cache_creation_token_details"`
	} `json:"prompt_tokens_details"`

	// A gateway passes on some of Anthropic's fields.
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	servedOn
}

func (u chatUsage) tokens() pricing.Tokens {
	read, written := cmp.Or(u.Details.Cached, u.CacheRead), cmp.Or(u.Details.Written, u.Details.Created, u.CacheWrite)
	tokens := pricing.Tokens{
		Input:           u.Prompt - read - written,
		Output:          u.Completion,
		CacheRead:       read,
		CacheWriteShort: written - u.Details.Lifetimes.Hour,
		CacheWriteLong:  u.Details.Lifetimes.Hour,
	}
	if u.Prompt > 0 && u.Total > u.Prompt+u.Completion {
		tokens.Output = u.Total - u.Prompt
	}
	return tokens
}

func openChat(request provider.Request, images []image) conversation {
	c := &chat{}
	if system := request.Agent.SystemPrompt; system != "" {
		c.messages = append(c.messages, chatMessage{Role: "system", Content: quoted(system)})
	}
	for _, said := range dialogue(request) {
		c.messages = append(c.messages, chatMessage{Role: said.Role, Content: quoted(said.Content)})
	}
	if len(images) > 0 {
		c.messages[len(c.messages)-1].Content = chatPrompt(request.Prompt, images)
	}
	return c
}

func (c *chat) request(fields parameters, tools []tool) any {
	body := chatRequest{Model: fields.model, Messages: c.messages, ReasoningEffort: fields.effort, Temperature: fields.temperature}
	body.Stream, body.StreamOptions.IncludeUsage = !fields.unstreamed, !fields.unstreamed
	if fields.format != nil {
		body.ResponseFormat = chatFormat{"json_schema", chatSchema{Name: "reply", Strict: true, Schema: fields.format}}
	}
	if fields.standardMessages {
		body.Messages = withoutExtensions(c.messages)
	}
	if fields.completionLimit {
		body.MaxCompletionTokens = fields.maxTokens
	} else {
		body.MaxTokens = fields.maxTokens
	}
	for _, offered := range tools {
		body.Tools = append(body.Tools, chatTool{"function", chatFunction{offered.name, offered.description, offered.schema}})
	}
	return body
}

func (c *chat) read(body []byte) (reply, error) {
	var response chatResponse
	if err := decode(body, &response); err != nil {
		return reply{}, err
	}
	used := decodeOrZero[chatUsage](response.Usage)
	used.ServiceTier = cmp.Or(response.ServiceTier, used.ServiceTier)
	answer := reply{
		used:    usage.Call{Model: response.Model, Tokens: used.tokens(), WebSearches: used.ServerTools.WebSearches, Terms: used.terms()},
		problem: present(response.Error),
	}
	if len(response.Choices) == 0 {
		return answer, errors.New("it has no choices")
	}
	choice := response.Choices[0]
	answer.stopReason = choice.FinishReason
	parts, err := chatParts(choice.Message.Content)
	if err != nil {
		return answer, err
	}
	answer.addContent(parts)
	if present(choice.Message.Extensions["refusal"]) != nil {
		answer.stopReason = "refusal"
	}
	if problem := present(choice.Error); problem != nil {
		answer.problem = problem
	}
	if answer.ending() == endedInError {
		return answer, nil
	}

	said := choice.Message.asSentBack(&answer, len(c.messages))
	answer.extended = said.isExtended()
	c.messages = append(c.messages, said)
	return answer, nil
}

// chatParts reads a content that is a string or, from some servers, a list of parts.
func chatParts(content jsontext.Value) (parts []contentPart, err error) {
	if content.Kind() != '[' {
		return []contentPart{{Text: plainText(content)}}, nil
	}
	err = decode(content, &parts)
	return parts, err
}

func (c *chat) answer(results []toolResult) {
	for _, result := range results {
		c.messages = append(c.messages, chatMessage{Role: "tool", ToolCallID: result.id, Content: quoted(result.content)})
	}
}

func (c *chat) say(text string) {
	c.messages = append(c.messages, chatMessage{Role: "user", Content: quoted(text)})
}
