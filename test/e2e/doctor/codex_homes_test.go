package doctor

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const (
	codexConfig = "home/.codex/config.toml"
	codexLogin  = "home/.codex/auth.json"
)

var (
	onCodex    = harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol"}
	onCodexKey = harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "authMode": "api-key"}
)

var codexHomes = []home{
	{
		name: "codex with a legacy profile", llm: onCodex, arrange: withCodexSettings("profile = 'work'\nprofiles.work.model = 'gpt-5.5'"),
		reason: "unavailable", says: []string{"is no longer supported", "delete `profile`"},
	},
	{
		name: "codex with broken TOML", llm: onCodex, arrange: withCodexSettings("token = dummy-secret"),
		reason: "unavailable", says: []string{"config.toml:7 is not valid TOML"},
	},
	{
		name: "codex with a value of the wrong type", llm: onCodex, arrange: withCodexSettings("model_verbosity = 1"),
		reason: "unavailable", says: []string{"model_verbosity", "correct that"},
	},
	{
		name: "codex with unknown and overridden keys", llm: onCodex, arrange: withCodexSettings("colour = 'blue'\nmodel = 'gpt-5.5'"),
		says: []string{"config.toml is overridden by the hop's model"},
	},
	{
		name: "codex with a model provider's key and header", llm: onCodex,
		arrange: func(w *harness.World) {
			withCodexGateway(w)
			w.UseAPIKeys()
			w.Env["TEAM"] = "blue"
		},
		after: func(w *harness.World, _ harness.Result) {
			if sent := w.API.Requests()[0]; sent.Credential != harness.OpenAIKey || sent.Header.Get("X-Team") != "blue" {
				w.T.Errorf("the gateway got the key %q and the headers %v", sent.Credential, sent.Header)
			}
		},
	},
	{
		name: "codex without a model provider's key", llm: onCodex, arrange: withCodexGateway,
		reason: "no_credential", says: []string{"OPENAI_API_KEY (its env_key)"},
	},
	{
		name: "codex with a key where a login is forced", llm: onCodexKey,
		arrange: func(w *harness.World) {
			withCodexSettings("forced_login_method = 'chatgpt'")(w)
			w.UseAPIKeys()
		},
		reason: "unavailable", says: []string{"forced_login_method", "authMode"},
	},
	{
		name: "codex in the forced workspace", llm: onCodex,
		arrange: withCodexSettings(fmt.Sprintf("forced_chatgpt_workspace_id = ['other', %q]", harness.CodexAccount)),
	},
	{
		name: "codex in a project that forces another workspace", llm: onCodex,
		arrange: func(w *harness.World) {
			withCodexSettings(fmt.Sprintf("projects.%q.trust_level = 'trusted'", w.Work))(w)
			w.Write("work/.codex/config.toml", "forced_chatgpt_workspace_id = 'other'")
		},
		reason: "unavailable", says: []string{"forced_chatgpt_workspace_id", "work/.codex/config.toml"},
	},
	{
		name: "codex under a rule that no file shows", llm: onCodex,
		arrange: func(w *harness.World) {
			wrapped := w.Write("wrapped-codex", w.Read("bin/codex"))
			w.Write("bin/codex", fmt.Sprintf("#!/bin/sh\n[ \"$1\" = exec ] && shift && set -- exec -c forced_login_method=api \"$@\"\nexec %s \"$@\"\n", wrapped))
		},
		reason: "unavailable", says: []string{"API key login is required"},
	},
	{
		name: "codex with a required MCP server that is gone", llm: onCodex,
		arrange: withCodexSettings("mcp_servers.docs = { command = '/no/such/server', required = true }"),
		reason:  "unavailable", says: []string{"required MCP servers failed to initialize: docs"},
	},
	{
		name: "codex with an MCP server that never answers", llm: onCodex,
		arrange: withCodexSettings("mcp_servers.docs = { command = 'sleep', args = ['600'] }"),
	},
	{
		name: "codex with an empty keyring or none", llm: onCodex, arrange: withCodexSettings("cli_auth_credentials_store = 'keyring'"),
		reason: "no_credential", says: []string{"keyring"},
	},
	{
		name: "codex with a schema and a system prompt beside legacy profiles", llm: onCodex,
		arrange: func(w *harness.World) {
			withCodexSettings("profiles.work.model = 'gpt-5.5'")(w)
			llm := harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "replySchema": harness.Map{
				"type": "object", "properties": harness.Map{"ok": harness.Map{"type": "boolean"}}, "required": []string{"ok"}, "additionalProperties": false,
			}}
			w.Character(harness.Map{"llm": llm, "personality": "Be brief."})
			w.API.Script(standin.OpenAI, standin.Reply(`{"ok":true}`))
		},
	},
	{
		// Docker makes a directory for a file that it is told to mount and cannot find.
		name: "codex with a directory for its installation_id", llm: onCodex,
		arrange: func(w *harness.World) { w.Write("home/.codex/installation_id/empty", "") },
		reason:  "unavailable", says: []string{"Is a directory", "installation_id"},
	},
	{
		name: "codex with sessions that it may not write", llm: onCodex,
		arrange: func(w *harness.World) { makeReadOnly(w, filepath.Dir(w.Write("home/.codex/sessions/empty", ""))) },
		reason:  "unavailable", says: []string{"cannot write", ".codex/sessions"}, rootRuns: true,
	},
	{
		name: "codex with read-only settings and login", llm: onCodex,
		arrange: func(w *harness.World) { makeReadOnly(w, codexConfig, codexLogin) },
		says:    []string{"may not renew its login"}, rootRuns: true,
	},
	{
		name: "codex with a key beside an expired login", llm: onCodexKey,
		arrange: func(w *harness.World) {
			expired := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1}`)) + ".unsigned"
			w.Write(codexLogin, strings.ReplaceAll(w.Read(codexLogin), standin.ChatGPTToken(harness.CodexAccount), expired))
			w.UseAPIKeys()
		},
	},
}

func withCodexSettings(lines string) func(*harness.World) {
	return func(w *harness.World) { w.Write(codexConfig, w.Read(codexConfig)+lines+"\n") }
}

func withCodexGateway(w *harness.World) {
	withCodexSettings(fmt.Sprintf(`model_provider = "gateway"
[model_providers.gateway]
name = "gateway"
base_url = "%s/v1"
env_key = "OPENAI_API_KEY"
env_http_headers = { X-Team = "TEAM" }`, w.API.URL))(w)
}

func makeReadOnly(w *harness.World, names ...string) {
	for _, name := range names {
		if err := os.Chmod(w.Path(name), 0o500); err != nil {
			w.T.Fatalf("%v", err)
		}
	}
}
