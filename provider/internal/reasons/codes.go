package reasons

import (
	"slices"

	"rig.internal/launcher/provider"
)

// meaning is the reason for some codes. A test holds these tables against the vendors' own lists.
type meaning struct {
	reason provider.Reason
	// broad codes only name a class, as a status does, so the status and plain words come first.
	broad bool
	codes []string
}

// vague stands for the reason of codes that leave it to the status and the words. With neither, it is a crash.
const vague provider.Reason = ""

// apiCodes has the error types and codes of Anthropic, OpenAI and the servers that speak as they do.
var apiCodes = []meaning{
	{reason: provider.Quota, codes: []string{
		// Anthropic
		"billing_error", "enforced_spend_limit_reached", "contract_spend_limit_reached",
		"linked_organization_billing_unavailable", "linked_organization_spend_limit_reached",
		// OpenAI
		UsageLimit, "usage_limit_exceeded", "usage_not_included", "insufficient_quota", "credit_balance_exhausted",
		"billing_hard_limit_reached", "billing_not_active", "organization_usage_limit_exceeded",
		"api_key_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_spend_limit_exceeded",
		// LiteLLM
		"budget_exceeded",
	}},
	{reason: provider.Auth, codes: []string{
		// Anthropic
		"organization_on_hold", "claude_code_key_creator_not_member", "organization_type_not_supported", "parent_organization_required",
		"linked_billing_required", "inference_geo_required", "cmek_key_disabled", "cmek_key_network_blocked", "cmek_not_approved",
		"sandbox_egress_restricted", "organization_url_fetch_disabled", "organization_media_urls_disabled", "workspace_human_review_disabled",
		// OpenAI
		"invalid_api_key", "account_deactivated", "data_residency_mismatch",
		// LiteLLM. Without a database, the last is its answer to any key but its master key.
		"expired_key", "token_not_found_in_db", "no_db_connection",
	}},
	{reason: provider.Auth, broad: true, codes: []string{"authentication_error", "permission_error"}},
	{reason: provider.RateLimit, codes: []string{"ramp_limit_exceeded", "schema_compilation_rate_limit_exceeded"}},
	{reason: provider.RateLimit, broad: true, codes: []string{"rate_limit_error", "rate_limit_exceeded"}},
	{reason: provider.Overloaded, codes: []string{
		// Anthropic
		"overloaded_error", "cmek_context_unavailable", "cmek_key_unreachable", "storage_not_ready", "compaction_unavailable",
		// OpenAI
		"server_overloaded", "server_is_overloaded", "flex_unavailable", "policy_capacity_unavailable",
	}},
	{reason: provider.Overloaded, broad: true, codes: []string{"api_error", "timeout_error", "server_error", "internal_error", "vector_store_timeout"}},
	{reason: provider.Network, broad: true, codes: []string{"connection_failed", "request_timeout"}},
	{reason: provider.ModelUnavailable, codes: []string{
		// Anthropic. The account's other models work without credits.
		CreditsRequired, "claude_code_version_too_old",
		// OpenAI
		"model_not_found", "unsupported_access_program",
		// LiteLLM, which sends these as 401
		"key_model_access_denied", "team_model_access_denied", "user_model_access_denied", "org_model_access_denied", "project_model_access_denied",
	}},
	{reason: provider.ModelUnavailable, broad: true, codes: []string{"not_found_error", "resource_not_found"}},
	{reason: provider.ContextOverflow, codes: []string{
		"request_too_large", "request_body_too_large_after_decoding", "request_json_values_limit_exceeded", "document_text_limit_exceeded",
		"context_length_exceeded", "exceed_context_size_error",
	}},
	{reason: provider.SessionLost, codes: []string{
		"compaction_block_ambiguous", "compaction_block_misplaced", "compaction_content_mismatch", "compaction_signature_invalid",
		"compaction_tool_changes_mismatch", "tool_reference_unresolved",
		"thread_not_found", "thread_already_continued", "thread_fingerprint_mismatch", "invalid_encrypted_content",
	}},
	{reason: provider.Refusal, codes: []string{
		"content_filter", "content_policy_violation", "image_content_policy_violation", "invalid_prompt",
		"cyber_policy", "bio_policy", "misalignment_policy_violation",
	}},
	{reason: provider.BadReply, codes: []string{"max_output_tokens"}},
	{reason: vague, codes: []string{
		// Anthropic
		"invalid_request_error", "conflict_error", "memory_path_conflict_error", "memory_precondition_failed_error",
		"request_body_encoding_invalid", "request_body_encoding_unsupported", "unsupported_charset", "skill_name_taken",
		"available_tools_limit_exceeded", "tool_name_conflict", "thread_continue_in_flight", "thread_unsupported_request",
		"compaction_incomplete_turn", "compaction_nothing_to_summarize", "compaction_too_many_tool_references",
		"image_dimensions_too_large", "media_download_failed", "media_processing_failed",
		// OpenAI
		"invalid_request", "session_budget_exceeded", "sandbox_error", "executor_version_incompatible", "active_turn_not_steerable",
		"invalid_image", "invalid_image_format", "invalid_image_mode", "invalid_image_url", "invalid_base64_image", "empty_image_file",
		"image_too_large", "image_too_small", "image_file_too_large", "image_file_not_found", "image_parse_error",
		"unsupported_image_media_type", "failed_to_download_image",
	}},
}

// claudeCodeKinds has the errors of Claude Code's messages, its reasons for ending a turn, and its finer "api_error".
var claudeCodeKinds = []meaning{
	{reason: provider.NoCredential, codes: []string{"no_credential"}},
	{reason: provider.Quota, codes: []string{"billing_error", UsageLimit, "five_hour_line_reached"}},
	{reason: provider.Auth, codes: []string{
		"oauth_org_not_allowed", "account_on_hold", "verification_required", "cloud_credential_error",
		"org_disabled_credential", "invalid_credential_header", "gateway_session_expired", "gateway_signin_required",
	}},
	{reason: provider.Auth, broad: true, codes: []string{"authentication_failed"}},
	{reason: provider.RateLimit, broad: true, codes: []string{"rate_limit"}},
	{reason: provider.Overloaded, broad: true, codes: []string{"overloaded"}},
	{reason: provider.Network, codes: []string{"network_edge_blocked"}},
	// A server error with no status is a connection that failed.
	{reason: provider.Network, broad: true, codes: []string{"server_error", "connection_failed", "request_timeout"}},
	{reason: provider.ModelUnavailable, broad: true, codes: []string{"model_not_found"}},
	{reason: provider.ContextOverflow, codes: []string{"prompt_too_long", "blocking_limit", "rapid_refill_breaker"}},
	{reason: provider.SessionLost, codes: []string{"tool_history_mismatch"}},
	{reason: provider.Refusal, codes: []string{"refusal"}},
	{reason: provider.BadReply, codes: []string{"max_output_tokens", "malformed_tool_use_exhausted", "structured_output_retry_exhausted"}},
	{reason: provider.MaxTurns, codes: []string{"max_turns"}},
	{reason: provider.Budget, codes: []string{"budget_exhausted"}},
	{reason: vague, codes: []string{
		"invalid_request", "unknown", "api_error", "model_error", "image_error", "turn_setup_failed", "aborted_streaming", "aborted_tools",
		"stop_hook_prevented", "hook_stopped", "tool_deferred", "tool_deferred_unavailable", "background_requested", "conversation_ended", "completed",
	}},
}

// codexKinds has Codex's CodexErrorInfo, as its rollouts spell it.
var codexKinds = []meaning{
	{reason: provider.Quota, codes: []string{
		"usage_limit_exceeded", "api_key_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_spend_limit_exceeded",
	}},
	{reason: provider.Auth, codes: []string{"unauthorized"}},
	{reason: provider.RateLimit, broad: true, codes: []string{"rate_limit_exceeded"}},
	{reason: provider.Overloaded, codes: []string{"server_overloaded", "internal_server_error", "flex_unavailable", "policy_capacity_unavailable"}},
	{reason: provider.Network, broad: true, codes: []string{"http_connection_failed", "response_stream_connection_failed", "response_stream_disconnected"}},
	{reason: provider.ModelUnavailable, codes: []string{"model_not_found"}},
	{reason: provider.ContextOverflow, codes: []string{"context_window_exceeded"}},
	// Another hop must not do what a workspace's policy has just forbidden.
	{reason: provider.Refusal, codes: []string{
		"cyber_policy", "bio_policy", "invalid_prompt", "misalignment_policy_violation", "inference_hook_denied", "too_many_denials",
	}},
	{reason: vague, codes: []string{
		"other", "bad_request", "response_too_many_failed_attempts", "session_budget_exceeded",
		"sandbox_error", "thread_rollback_failed", "active_turn_not_steerable",
	}},
}

func kindsOf(from Source) []meaning {
	switch from {
	case ClaudeCode:
		return claudeCodeKinds
	case Codex:
		return codexKinds
	}
	return nil
}

func exact(table []meaning, codes []string) provider.Reason { return lookUp(table, codes, false) }

func broad(table []meaning, codes []string) provider.Reason { return lookUp(table, codes, true) }

// lookUp gives the reason of the first code that has one.
func lookUp(table []meaning, codes []string, isBroad bool) provider.Reason {
	for _, code := range codes {
		for _, row := range table {
			if row.reason != vague && row.broad == isBroad && slices.Contains(row.codes, code) {
				return row.reason
			}
		}
	}
	return ""
}
