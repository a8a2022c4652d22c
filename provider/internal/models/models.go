// Package models has what the providers of one vendor both know of its models.
package models

import "rig.internal/launcher/pricing"

// Prefixes is Traits.ModelPrefixes for a vendor of the built-in price table.
func Prefixes(vendor string) []string {
	switch vendor {
	case pricing.Anthropic:
		return []string{"claude-"}
	case pricing.OpenAI:
		return []string{"gpt-", "chatgpt-", "codex-", "o1-", "o3-", "o4-"}
	}
	return nil
}
