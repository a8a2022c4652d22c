package reasons

import (
	"net/http"

	"rig.internal/launcher/provider"
)

// wording is the reason for some phrases, in lower case. The first row that matches decides.
type wording struct {
	reason  provider.Reason
	from    Source // if only this one means that by them
	status  int    // if they mean that only with this one
	phrases []string
}

// plainWords cannot be mistaken, and come with a status that says something else.
var plainWords = []wording{
	{reason: provider.ModelUnavailable, phrases: []string{
		"requires usage credits", "usage credits are required", "not allowed to access model",
	}},
	{reason: provider.Quota, phrases: []string{
		// Anthropic
		"credit balance is too low", "api usage limits", "you've hit your", "you've reached your", "out of extra usage", "out of usage",
		"seat type doesn't include", "usage allocation has been disabled", "usage limit is set to $0",
		// OpenAI
		"exceeded your current quota", "insufficient_quota", "quota exceeded. check your plan", "to use codex with", "out of credits",
		"hit your spend cap", "reached its spend limit",
		// LiteLLM
		"budget has been exceeded", "exceededbudget", "crossed budget",
	}},
	{reason: provider.Auth, phrases: []string{
		"organization has been disabled", "disabled organization", "disabled for your org", "account has been deactivated",
		"incorrect api key provided", "api key not valid", "invalid x-api-key", "access token could not be refreshed",
	}},
	// One request is larger than the limit for a whole minute, so no wait helps.
	{reason: provider.ContextOverflow, phrases: []string{"request too large for"}},
}

// briefLimitWords mark a limit that lifts in moments, though Google calls it a quota.
var briefLimitWords = []string{"rate limit", "rate-limits", "per min", "retry in", "concurren"}

// proxyWords are in what a proxy says for itself, where that is no web page.
var proxyWords = []string{"blocked by cloudflare", "error code: 10", "rbac: access denied"}

// looseWords are for an error whose codes and status say no more than that it is one.
var looseWords = []wording{
	{reason: provider.SessionLost, from: Codex, phrases: []string{
		"invalid_encrypted_content", "encrypted content", "no tool output found for", "no tool call found for",
		"was provided without its required", "items are not persisted",
	}},
	{reason: provider.Quota, from: Codex, phrases: []string{"hit your usage limit", "quota exceeded"}},
	{reason: provider.RateLimit, from: Codex, phrases: []string{"rate limit"}},
	{reason: provider.Overloaded, from: Codex, phrases: []string{
		"at capacity", "capacity unavailable", "capacity is unavailable", "high demand", "overloaded", "an error occurred while processing",
	}},
	// Codex loses its network policy when the login changes under it.
	{reason: provider.Auth, from: Codex, phrases: []string{"application network policy is unavailable"}},
	{reason: provider.ContextOverflow, phrases: []string{
		"prompt is too long", "context length", "context window", "context limit", "context_length_exceeded", "contextwindowexceeded",
		"maximum model length", "max_tokens must be at least 1", "ran out of room",
	}},
	{reason: provider.Quota, from: ClaudeCode, phrases: []string{"credit balance", "usage limit"}},
	{reason: provider.ModelUnavailable, phrases: []string{
		"model is not supported", "model does not exist", "model_not_found", "requires a newer version of codex",
		"not a chat model", "only supported in v1/responses", "function tools with reasoning_effort", "tool-call-parser",
		"invalid model name", "no healthy deployments",
	}},
	{reason: provider.Refusal, from: Codex, phrases: []string{"flagged for possible", "flagged as potentially violating", "content_filter"}},
	{reason: provider.BadReply, from: Codex, phrases: []string{"reason: max_output_tokens"}},
	// These come last of Codex's, as it wraps any cause in "stream disconnected".
	{reason: provider.Network, from: Codex, phrases: []string{
		"stream disconnected", "waiting for network", "connection failed", "error sending request", "timed out",
	}},
	{reason: provider.Network, from: ClaudeCode, phrases: []string{"empty or malformed response"}},
	// Claude Code writes valid requests, so what the API refuses in one is the history or the model.
	{reason: provider.SessionLost, from: ClaudeCode, status: http.StatusBadRequest, phrases: []string{
		"messages.", "signature", "tool_use", "tool use concurrency", "thinking` block",
	}},
	{reason: provider.ModelUnavailable, from: ClaudeCode, status: http.StatusBadRequest, phrases: []string{"model"}},
}
