package check

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWithheldCredentialsAreNamed(t *testing.T) {
	llm := "{provider: claude-cli, model: claude-opus-5-5, fallbackProviders: [openai-api], providers: {openai-api: {model: gpt-6.1-sol, apiKeyEnv: MINE}}}"
	report := checkTree(t, tree{"a.yaml": release("dev", llm, "extraEnv: [{name: MINE, value: k}, {name: OPENAI_API_KEY, value: k}]")})
	want := map[string][]string{"claude-cli": {"MINE"}, "openai-api": {"CLAUDE_CODE_OAUTH_TOKEN"}}
	if diff := cmp.Diff(want, report.Agents[0].Withheld); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if text := report.Text(); !strings.Contains(text, "claude-cli  MINE\n") {
		t.Errorf("the text is\n%s", text)
	}
}

func TestVariablesThatAProviderWithholdsAreNamed(t *testing.T) {
	extraEnv := "extraEnv: [{name: CLAUDE_CODE_USE_BEDROCK, value: '1'}, {name: MAX_THINKING_TOKENS, value: '0'}, {name: HARMLESS, value: a}]"
	report := checkTree(t, tree{"a.yaml": release("dev", "{provider: claude-cli, model: claude-opus-5-5}", extraEnv)})
	want := map[string][]string{"claude-cli": {"CLAUDE_CODE_USE_BEDROCK", "MAX_THINKING_TOKENS"}}
	if diff := cmp.Diff(want, report.Agents[0].Withheld); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
