package harness

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"time"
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

// LogInCodex writes a subscription login with new tokens, and returns the
// access token.
func (w *World) LogInCodex(account string) string {
	w.T.Helper()
	now := time.Now().UTC()
	token := w.unsignedJWT(Map{
		"exp": now.AddDate(1, 0, 0).Unix(), "jti": fmt.Sprint(now.UnixNano()), "email": "test@example.com",
		"https://api.openai.com/auth": Map{"chatgpt_plan_type": "pro", "chatgpt_account_id": account},
	})
	login, err := json.Marshal(Map{
		"auth_mode": "chatgpt", "last_refresh": now.Format(time.RFC3339),
		"tokens": Map{"id_token": token, "access_token": token, "refresh_token": "dummy-refresh-token", "account_id": account},
	})
	check(w.T, err)
	w.Write(w.CodexHome+"/auth.json", string(login))
	return token
}

func (w *World) unsignedJWT(claims Map) string {
	payload, err := json.Marshal(claims)
	check(w.T, err)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none","typ":"JWT"}`)) + "." + encode(payload) + "." + encode([]byte("unsigned"))
}

// PointCodexAt writes Codex's config.toml for a model API at url. It has only
// dotted keys, so a test can append its own.
func (w *World) PointCodexAt(url string) {
	w.T.Helper()
	w.Write(w.CodexHome+"/config.toml", fmt.Sprintf(`openai_base_url = "%[1]s/v1"
chatgpt_base_url = "%[1]s/backend-api"
check_for_update_on_startup = false
analytics.enabled = false
features.enable_request_compression = false
features.apps = false
features.plugins = false
`, url))
}

func (w *World) setUpCodex() {
	w.T.Helper()
	w.PointCodexAt(w.API.URL)
	w.LogInCodex(CodexAccount)
}
