package modelapi

import (
	"slices"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// reply is one answer of a model.
type reply struct {
	text      string
	toolCalls []toolCall
	// stopReason is in the API's own words.
	stopReason string
	// problem is the error that came in place of the rest of the answer, as JSON.
	problem []byte

	used usage.Call
	// besides is what else the server ran for this answer, each at its own price.
	besides    []serverCall
	viaGateway bool // it has a field that only a gateway adds
}

type serverCall struct {
	kind provider.StepKind
	used usage.Call
}

// ending is what a stop reason means.
type ending int

const (
	endedUnknown ending = iota
	endedWhole
	endedForTools
	endedCutOff
	endedPaused // the model goes on when it is sent its own answer
	endedRefused
	endedInvalid // the server says to discard the answer
	endedInError
)

// endings has the stop reasons of both APIs, as a gateway may pass on either's.
var endings = map[string]ending{
	"": endedWhole, "stop": endedWhole, "end_turn": endedWhole, "stop_sequence": endedWhole, "eos": endedWhole, "eos_token": endedWhole,
	"tool_calls": endedForTools, "tool_use": endedForTools, "function_call": endedForTools,
	"length": endedCutOff, "max_tokens": endedCutOff, "model_length": endedCutOff, "model_context_window_exceeded": endedCutOff,
	"pause_turn": endedPaused, "compaction": endedPaused,
	"refusal": endedRefused, "content_filter": endedRefused,
	"schema_enforcement_failed": endedInvalid, "malformed_function_call": endedInvalid,
	"error": endedInError, "abort": endedInError, "server_timeout": endedInError, "insufficient_system_resource": endedInError,
}

func (r reply) ending() ending {
	if r.problem != nil {
		return endedInError
	}
	return endings[strings.ToLower(r.stopReason)]
}

// lacksOutputCount says that the usage counts the prompt, but not what the model wrote.
func (r reply) lacksOutputCount() bool {
	return r.used.Tokens.Prompt() > 0 && r.used.Tokens.Output == 0 && (r.text != "" || len(r.toolCalls) > 0)
}

// servedOn is how a server says that it served a request, where that may change the price.
type servedOn struct {
	ServiceTier  string `json:"service_tier"`
	InferenceGeo string `json:"inference_geo"`
	Speed        string `json:"speed"`
	ServerTools  struct {
		WebSearches int64 `json:"web_search_requests"`
	} `json:"server_tool_use"`
}

func (s servedOn) terms() string {
	return joinTerms(term("service_tier", s.ServiceTier), term("inference_geo", s.InferenceGeo), term("speed", s.Speed))
}

func term(name, value string) string {
	if value == "" {
		return ""
	}
	return name + "=" + value
}

func joinTerms(terms ...string) string {
	return strings.Join(slices.DeleteFunc(terms, func(term string) bool { return term == "" }), ",")
}
