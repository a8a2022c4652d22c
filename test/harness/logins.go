package harness

import (
	"os"

	"rig.internal/launcher/test/standin"
)

// The dummy credentials, as the stand-in reports them in Request.Credential.
const (
	ClaudeToken  = "sk-ant-oat01-dummy-subscription-token"
	AnthropicKey = "sk-ant-api03-dummy-metered-key-for-tests"
	OpenAIKey    = "sk-dummy-metered-openai-key-for-tests"
)

// CodexAccount is the account that a world's Codex is logged in to.
const CodexAccount = "dummy-account"

// UseAPIKeys sets both vendors' API keys, beside the logins.
func (w *World) UseAPIKeys() {
	w.Env["ANTHROPIC_API_KEY"], w.Env["OPENAI_API_KEY"] = AnthropicKey, OpenAIKey
}

// LogOutClaude removes Claude's subscription token.
func (w *World) LogOutClaude() { delete(w.Env, "CLAUDE_CODE_OAUTH_TOKEN") }

// LogOutCodex removes Codex's login.
func (w *World) LogOutCodex() {
	w.T.Helper()
	check(w.T, os.Remove(w.CodexHome+"/auth.json"))
}

// LogInCodex writes a subscription login, and returns its access token.
func (w *World) LogInCodex(account string) string {
	w.T.Helper()
	w.Write(w.CodexHome+"/auth.json", standin.CodexLogin(account))
	return standin.ChatGPTToken(account)
}
