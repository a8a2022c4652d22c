package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzProbe holds that the report has what both answers gave, whatever else a wrapper prints around them.
func FuzzProbe(f *testing.F) {
	f.Add(opus, "ANTHROPIC_API_KEY", "helper", `{"type":"system","subtype":"status"}`)
	f.Add("", "", "", "Starting…\n{\"type\":")
	f.Add(opus, "none", "a \"b\"\n", "null")
	f.Add(opus, "none", "", "null and more")
	const (
		started = `{"type":"control_response","response":{"request_id":"1","response":{"account":{"apiKeySource":%s},"current_permission_mode":"plan"}}}`
		loaded  = `{"type":"control_response","response":{"request_id":"2","response":{"sources":[{"source":"userSettings","settings":{"apiKeyHelper":"own"}},` +
			`{"source":"policySettings","settings":{"apiKeyHelper":%s}}],"applied":{"model":%s}}}}`
	)
	f.Fuzz(func(t *testing.T, model, keySource, helper, noise string) {
		if !utf8.ValidString(model+" "+keySource+" "+helper) || strings.Contains(noise, "response") || strings.Contains(noise, `\u`) {
			return // JSON cannot carry it, or the noise may be an answer
		}
		quote := func(text string) []byte {
			quoted, err := json.Marshal(text)
			must(t, err)
			return quoted
		}
		output := []string{noise, fmt.Sprintf(started, quote(keySource)), noise, fmt.Sprintf(loaded, quote(helper), quote(model)), noise}
		got, err := readReport([]byte(strings.Join(output, "\n")))
		if model == "" {
			same(t, "with no model, it is no report", errors.Is(err, errNoReport), true)
			return
		}
		must(t, err)
		same(t, "the report", [4]string{got.Applied.Model, got.Account.KeySource, got.policy().APIKeyHelper, got.PermissionMode},
			[4]string{model, keySource, helper, "plan"})
	})
}

// FuzzDoctor holds that a skipped entry is read whole, and that nothing is taken from another section or of an MCP server.
func FuzzDoctor(f *testing.F) {
	f.Add("Running: native\n- Path: /bin/claude\n", `/w/.claude/settings.json › permissions.allow: "Bash(" is malformed`, "Warnings\n- No keychain\n")
	f.Fuzz(func(t *testing.T, before, entry, after string) {
		entry = strings.TrimSpace(entry)
		if entry == "" || strings.Contains(entry, "\n") || strings.Contains(entry, "mcp") || strings.Contains(before, "Invalid settings") {
			return
		}
		output := before + "\nInvalid settings\n- /w/.mcp.json: no command\n- " + entry + "\n  Suggested fix: remove it\n\n" + after
		same(t, "the entries", readSkipped(output), []string{entry})
		same(t, "with no such section", readSkipped(before), nil)
	})
}
